//! `manifest.json`: the suite, compilers, corpus, fuzzers and machine of a run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::CompileMode;

/// A run's inputs. The only paths in it are those written in the suite, so it can be shared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u32,
    pub clozebench_version: String,
    /// The rules by which the run's faults are signed and counted.
    #[serde(default = "first_version")]
    pub signature_version: u32,
    /// The hash of the executable that began the run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clozebench_hash: Option<String>,
    pub started: String,
    pub name: String,
    pub trials: u32,
    /// The budget of a trial, in words.
    pub budget: String,
    pub jobs: usize,
    /// The suite with every default filled in.
    pub suite: super::ResolvedSuite,
    pub compiler: CompilerInfo,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_compilers: Vec<CompilerInfo>,
    pub confinement: String,
    /// `Warm` or `Fresh` for each compiler, when the run began. Empty in a run from before warm
    /// compilers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub modes: Vec<CompileMode>,
    pub corpus: CorpusInfo,
    pub fuzzers: Vec<FuzzerInfo>,
    pub hardware: Hardware,
    /// If the run was extended or merged: where else some of its trials ran.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_ran_on: Vec<Machine>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<super::CoverageInfo>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contamination: Option<super::ContaminationInfo>,
    /// Mutants that broke the compiler where their originals did not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mutant_findings: Vec<super::Record>,
    /// Set if some seeds are near misses of known bugs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub targets: Option<super::Targets>,
    /// The targets, and the signatures of `findings.known`.
    #[serde(default, skip_serializing_if = "super::KnownSignatures::is_empty")]
    pub known: super::KnownSignatures,
    /// The part of the suite's `[draw]` that its first compiler knows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub draw: Option<super::Draw>,
}

fn first_version() -> u32 {
    1
}

impl Manifest {
    /// What is wrong with a manifest that parses, and would otherwise be read with defaults.
    pub fn damage(&self) -> Option<String> {
        if self.suite.rows.len() != self.fuzzers.len() {
            return Some("its suite and its `fuzzers` differ in their number of rows".into());
        }
        // A fuzzer from outside clozebench, which has a `tool_hash`, may name its keys as it likes.
        let mut rows = self.suite.rows.iter().zip(&self.fuzzers);
        let (row, _) =
            rows.find(|(row, info)| info.tool_hash.is_none() && row.has_damaged_masking())?;
        Some(format!(
            "the row `{}` lacks a key that says how it masks",
            row.name
        ))
    }

    /// Every machine that ran some of the trials, with the manifest's own first.
    pub fn machines(&self) -> Vec<Machine> {
        let own = Machine {
            hardware: self.hardware.clone(),
            jobs: self.jobs,
            clozebench_hash: self.clozebench_hash.clone(),
        };
        [own].into_iter().chain(self.also_ran_on.clone()).collect()
    }

    pub fn compilers(&self) -> impl Iterator<Item = &CompilerInfo> {
        [&self.compiler].into_iter().chain(&self.other_compilers)
    }

    /// The mode in which the compiler with this index began.
    pub fn mode(&self, place: usize) -> CompileMode {
        self.modes.get(place).copied().unwrap_or(CompileMode::Fresh)
    }

    /// The masking settings of the row with this index, if its fuzzer masks holes.
    pub fn masking(&self, row: usize) -> Option<super::Masking> {
        self.suite.rows.get(row)?.masking()
    }

    /// The compiler that gave a finding's verdict, and its index in the suite.
    pub fn compiler_of(&self, record: &super::Record) -> (usize, &CompilerInfo) {
        let named = self
            .compilers()
            .enumerate()
            .find(|(_, info)| info.name == record.compiler);
        named.unwrap_or((0, &self.compiler))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CompilerInfo {
    /// Set only if the suite has several compilers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The first line of `rustc -vV`.
    pub version: String,
    pub host: String,
    pub hash: String,
    /// The limits of the shell that left a compile less than the suite gives it, such as
    /// `"ulimit -v": "2097152 KiB"`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub inherited_limits: BTreeMap<String, String>,
}

impl CompilerInfo {
    /// "ulimit -t 30 s, ulimit -v 2097152 KiB", or "none".
    pub fn describe_inherited_limits(&self) -> String {
        let limits = self.inherited_limits.iter();
        let limits = Vec::from_iter(limits.map(|(command, limit)| format!("{command} {limit}")));
        match limits.is_empty() {
            true => "none".to_owned(),
            false => limits.join(", "),
        }
    }
}

/// How many files or seeds were left out, by reason.
pub type Skips = BTreeMap<String, u64>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CorpusInfo {
    pub sources: Vec<String>,
    pub seeds: usize,
    pub hash: String,
    pub skipped: Skips,
    /// Seeds that already break the compiler, each with its signature or outcome.
    pub set_aside: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FuzzerInfo {
    pub name: String,
    pub kind: String,
    pub installed: bool,
    pub model: Option<ModelInfo>,
    /// The content hash of an outside generator's executable.
    pub tool_hash: Option<String>,
    /// The content hash of each file that the generator's arguments name. It is empty for a file
    /// that the row lists under `writes`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub script_hashes: BTreeMap<String, String>,
    /// A trial of this fuzzer ends after this many programs, whatever the budget.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_programs: Option<u64>,
    /// It runs only this many of the run's trials.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_trials: Option<u32>,
    #[serde(flatten)]
    pub role: Role,
    /// The row's own corpus, before any mutation, if it does not use the suite's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub corpus: Option<CorpusInfo>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mutants: Option<super::Mutants>,
}

impl FuzzerInfo {
    /// How many trials it was to run in a run that has `trials`.
    pub fn trials(&self, trials: u32) -> u32 {
        self.max_trials.map_or(trials, |most| most.min(trials))
    }
}

/// How a row relates to other rows, and to the paper.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Role {
    /// The row that this row is an ablation of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// The settings that differ from `base`, as written in the suite.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<String>,
    /// The name of the matching row in the ClozeMaster paper.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub published: Option<String>,
    /// For a checkpoint, the name of the row whose `checkpoints` list it came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub series: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelInfo {
    pub name: String,
    /// The hash of the model's files; empty for a served model.
    pub hash: String,
    /// The device that the model runs on or, for a served model, the server.
    pub device: String,
    /// The model is shown nothing of what follows the hole.
    pub prefix_only: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// `None` if its weights are used as they were saved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub precision: Option<String>,
    /// Set if the suite named a training configuration as the model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tuned: Option<Tuned>,
    /// `None` in process, and in results from before dialects.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub served: Option<Served>,
    /// The model fills one hole at a time, which is slower than a batch.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stepwise: bool,
}

/// What the first request found out about a server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Served {
    pub dialect: String,
    /// The suite's keys that the server could not be given.
    pub unapplied: Vec<String>,
    pub reasoning_tokens: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tuned {
    /// The base model that was fine-tuned.
    pub from: String,
    /// The training settings, in words.
    pub recipe: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hardware {
    pub os: String,
    pub cpu: String,
    pub cores: usize,
    pub memory_bytes: Option<u64>,
}

/// A computer, how much of it a run used, and the build of clozebench that ran there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    pub hardware: Hardware,
    pub jobs: usize,
    pub clozebench_hash: Option<String>,
}
