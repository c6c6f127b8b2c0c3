//! What a trial stores: a record for each program, its findings, and how it ended.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Budget, CompileOptions, CpuUse, Hole, Verdict};

/// Why an attempt gave nothing to compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Discard {
    /// The trial has already compiled this program.
    Duplicate,
    /// The fill equals what was masked.
    Unchanged,
    /// The model reached its token limit, looped or ended the text before closing the hole. Or
    /// `stop_unparsable` stopped it.
    Unclosed,
    /// An outside generator failed, ran out of time or printed no program.
    NoOutput,
}

impl Discard {
    pub const ALL: [Self; 4] = [
        Self::Duplicate,
        Self::Unchanged,
        Self::Unclosed,
        Self::NoOutput,
    ];

    pub const fn column(self) -> &'static str {
        match self {
            Self::Duplicate => "duplicates",
            Self::Unchanged => "unchanged",
            Self::Unclosed => "unclosed",
            Self::NoOutput => "no_output",
        }
    }
}

pub type Discards = BTreeMap<Discard, u64>;

/// What a model read and wrote. Its reasoning counts as written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    #[serde(rename = "in")]
    pub read: u64,
    #[serde(rename = "out")]
    pub written: u64,
}

impl Tokens {
    /// `total` stays `None` until some tokens are known.
    pub fn add_to(total: &mut Option<Self>, more: Option<Self>) {
        if let Some(more) = more {
            let total = total.get_or_insert_default();
            total.read = total.read.saturating_add(more.read);
            total.written = total.written.saturating_add(more.written);
        }
    }
}

/// Whether a signature counts as a new bug. If its programs differ, the earliest variant wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Novelty {
    New,
    /// A target of the run, or among the signatures that its suite names as known.
    Known,
    /// The parent seed gives the same signature.
    Inherited,
    /// New, but not of a kind that rustc's maintainers want reported.
    Unreportable,
}

impl Novelty {
    pub const ALL: [Self; 4] = [Self::New, Self::Known, Self::Inherited, Self::Unreportable];

    pub fn name(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Known => "known",
            Self::Inherited => "inherited",
            Self::Unreportable => "unreportable",
        }
    }
}

/// One compiled program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub fuzzer: String,
    pub trial: u32,
    pub index: u64,
    pub parent: Option<String>,
    /// The index of the earlier program of this trial that was masked or mutated, if it was not the
    /// seed itself. `parent` is then the seed that both descend from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent_index: Option<u64>,
    pub hole: Option<Hole>,
    /// The mutators that made the program from its parent, in order, if its fuzzer names them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mutators: Vec<String>,
    pub hash: String,
    /// Set if the suite's `[draw]` changed the program's options.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undrawn: Option<Undrawn>,
    #[serde(flatten)]
    pub verdict: Verdict,
    pub inherited: bool,
    /// The verdicts of the suite's other compilers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_compilers: Vec<OtherVerdict>,
    /// In a finding: the compiler that gave the verdict, unless it is the suite's first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compiler: Option<String>,
    pub generate_seconds: f64,
    /// The program came from a cache, so the trial's time does not measure the fuzzer's speed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cached: bool,
    pub compile_seconds: f64,
    /// The time from the start of the trial to this verdict.
    pub elapsed_seconds: f64,
    /// The processor time from the start of the trial to this verdict.
    #[serde(flatten)]
    pub cpu: Option<CpuUse>,
    /// What a generator's directives asked for and the compile did not get, such as a flag that is
    /// not on the allow-list.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored_directives: Vec<String>,
    /// Attempts that were discarded between the previous program and this one.
    #[serde(default, skip_serializing_if = "Discards::is_empty")]
    pub discards: Discards,
    /// For the program and for those attempts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Tokens>,
    /// Offset and length of the program's member in the trial's `programs.gz`.
    pub stored_at: (u64, u64),
}

/// A program's hash and options as its fuzzer gave it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Undrawn {
    pub hash: String,
    #[serde(flatten)]
    pub options: CompileOptions,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OtherVerdict {
    pub compiler: String,
    #[serde(flatten)]
    pub verdict: Verdict,
    pub inherited: bool,
}

impl Record {
    /// For each compiler that gave a signature: its index in the suite, and the record as if it
    /// were the only compiler. A signature that several compilers share is listed once, with its
    /// best [`Novelty`].
    pub fn faults(&self) -> impl Iterator<Item = (usize, Self)> {
        let mut faults = Vec::from_iter(self.faults_by_compiler());
        faults.sort_by_key(|(_, fault)| fault.novelty());
        let mut met = BTreeSet::new();
        // Each compiler is another build, with its own line numbers and offsets.
        faults.into_iter().filter(move |(_, fault)| {
            let signature = fault.verdict.signature.as_deref().unwrap_or_default();
            met.insert(super::across_builds(signature))
        })
    }

    fn faults_by_compiler(&self) -> impl Iterator<Item = (usize, Self)> {
        let others = self
            .other_compilers
            .iter()
            .map(|other| (Some(&other.compiler), &other.verdict, other.inherited));
        let all = [(self.compiler.as_ref(), &self.verdict, self.inherited)]
            .into_iter()
            .chain(others)
            .enumerate();
        all.filter(|(_, (_, verdict, _))| verdict.signature.is_some())
            .map(|(place, (compiler, verdict, inherited))| {
                (
                    place,
                    Self {
                        verdict: verdict.clone(),
                        inherited,
                        compiler: compiler.cloned(),
                        other_compilers: Vec::new(),
                        ..self.clone()
                    },
                )
            })
    }

    /// The hash by which the fuzzer knows the program.
    pub fn undrawn_hash(&self) -> &str {
        self.undrawn
            .as_ref()
            .map_or(&self.hash, |undrawn| &undrawn.hash)
    }

    /// Makes this the record that a run with these rules would have.
    pub fn signed_by(mut self, signature_version: u32) -> Self {
        if signature_version == 1 {
            self.verdict.revert_to_version_1(&mut self.inherited);
            for other in &mut self.other_compilers {
                other.verdict.revert_to_version_1(&mut other.inherited);
            }
        }
        self
    }

    pub fn novelty(&self) -> Option<Novelty> {
        self.verdict.signature.as_ref()?;
        Some(match (self.inherited, self.verdict.reportable) {
            (true, _) => Novelty::Inherited,
            _ if self.verdict.known => Novelty::Known,
            (false, true) => Novelty::New,
            (false, false) => Novelty::Unreportable,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrialStatus {
    /// The trial spent its whole budget.
    Complete,
    /// The fuzzer had nothing more to give.
    Exhausted,
    Interrupted,
    Failed,
}

impl TrialStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::Exhausted => "exhausted",
            Self::Interrupted => "interrupted",
            Self::Failed => "failed",
        }
    }

    pub fn is_finished(self) -> bool {
        matches!(self, Self::Complete | Self::Exhausted)
    }
}

/// How a trial ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrialEnd {
    pub status: TrialStatus,
    /// Programs recorded, so that a damaged record file is noticed.
    pub programs: u64,
    pub seconds: f64,
    /// How long a command that is started once took to give its first program, the last time that it
    /// was started. This is no part of `seconds`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub startup_seconds: Option<f64>,
    #[serde(flatten)]
    pub cpu: Option<CpuUse>,
    /// Attempts that were discarded after the last program.
    #[serde(default, skip_serializing_if = "Discards::is_empty")]
    pub discards: Discards,
    /// For those attempts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Tokens>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Why a compiler that began the run warm was fresh by the end of this trial.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub went_fresh: Option<String>,
    /// The same for the instrumented compiler, whose time is no part of a budget.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instrumented_went_fresh: Option<String>,
}

impl TrialEnd {
    pub fn cpu_share(&self) -> Option<f64> {
        self.cpu?.share(self.seconds)
    }

    /// Whether a lack of processor cut what the trial's budget bought.
    pub fn was_starved(&self, budget: Budget) -> bool {
        budget.starves(self.cpu_share())
    }
}

/// The program that stands for a signature in `findings/`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub format_version: u32,
    pub novelty: Novelty,
    #[serde(flatten)]
    pub record: Record,
}
