use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What a run was made of. It holds no path that the suite did not spell out, so it can be shared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u32,
    pub clozebench_version: String,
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
    pub corpus: CorpusInfo,
    pub fuzzers: Vec<FuzzerInfo>,
    pub hardware: Hardware,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<super::CoverageInfo>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contamination: Option<super::ContaminationInfo>,
    /// Mutants that broke the compiler where their originals did not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mutant_findings: Vec<super::Record>,
}

impl Manifest {
    pub fn compilers(&self) -> impl Iterator<Item = &CompilerInfo> {
        [&self.compiler].into_iter().chain(&self.other_compilers)
    }

    /// How the row at that position masks holes, if it does.
    pub fn masking(&self, row: usize) -> Option<super::Masking> {
        self.suite.rows.get(row)?.masking()
    }

    /// The one that gave a finding's verdict, and its place in the suite.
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
    /// In a suite with several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The first line of `rustc -vV`.
    pub version: String,
    pub host: String,
    pub hash: String,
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
    /// The same for each script or archive among its arguments.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub script_hashes: BTreeMap<String, String>,
    /// Its trials end here, whatever the budget.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_programs: Option<u64>,
    #[serde(flatten)]
    pub role: Role,
    /// If it has seeds of its own, before any mutation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub corpus: Option<CorpusInfo>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mutants: Option<super::Mutants>,
}

/// What a row stands for among the others.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Role {
    /// The row of which it is an ablation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// The settings that it changes, as the suite has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<String>,
    /// Its counterpart in the ClozeMaster paper.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub published: Option<String>,
    /// The row whose `checkpoints` list it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub series: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelInfo {
    pub name: String,
    /// Of its files; empty for a served model.
    pub hash: String,
    /// For a served model, the server.
    pub device: String,
    /// The model is shown nothing of what follows the hole.
    pub prefix_only: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// `None` if its weights are used as they were saved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub precision: Option<String>,
    /// If it was named by a training configuration.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tuned: Option<Tuned>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tuned {
    /// The model that it began as.
    pub from: String,
    /// In words.
    pub recipe: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hardware {
    pub os: String,
    pub cpu: String,
    pub cores: usize,
    pub memory_bytes: Option<u64>,
}
