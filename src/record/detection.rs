//! What a detection run stores: its samples, the answers to them, and its manifest.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::{Hardware, ModelInfo, Role, Tokens, TrialStatus};
use crate::util::choice::Choice;

/// The version of a detection run's folder.
pub const FORMAT_VERSION: u32 = 1;
/// The `study` in its manifest. The manifest of a fuzzing run has none.
pub const STUDY: &str = "detection";
pub const CARGO_TOML: &str = "Cargo.toml";

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[derive(EnumMessage, IntoStaticStr, VariantArray)]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum $name { $($variant),* }

        impl Choice for $name {}
    )*};
}

choices! {
    /// How much code stands around a vulnerability.
    Level { Function, File, Crate }
    /// The family of operators that a sample has been through.
    Split { Vanilla, Benign, Malignant, RustSpecific }
    Protocol { LeakFree, Published }
    /// What came of asking a detector about a sample.
    Outcome { Answered, Invalid, TooLong }
}

/// Text files, by their paths from the root of a crate.
pub type Files = BTreeMap<String, String>;

/// A sample's labels, or what a detector takes them to be. The fields are RustMizan's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub is_vulnerable: bool,
    pub cwe_type: Vec<String>,
    pub vulnerable_functions: BTreeMap<String, Vec<String>>,
    /// Lines count from 1. A detector may name any number.
    pub vulnerable_lines: BTreeMap<String, Vec<i64>>,
}

/// One variant of an advisory's code, in one split.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sample {
    /// Its `path_to_crate`, which may give the label away. No detector is shown it.
    pub id: String,
    /// A name that tells nothing, for files of answers.
    pub alias: String,
    pub advisory: String,
    pub level: Level,
    pub split: Split,
    pub files: Files,
    pub labels: Answer,
    pub mutation: Mutation,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mutation {
    /// The operators that changed the sample.
    pub applied: Vec<String>,
    /// The operators whose change was taken back, in some files or in all.
    pub rolled_back: Vec<String>,
    /// Why the sample, or its counterpart, fails `cargo check` as it is. It is then left unchanged.
    pub unchecked_because: Option<String>,
}

impl Sample {
    pub fn rust_files(&self) -> impl Iterator<Item = (&String, &String)> {
        self.files.iter().filter(|(path, _)| path.ends_with(".rs"))
    }
}

/// A line of `answers.jsonl`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AnswerRecord {
    pub detector: String,
    pub trial: u32,
    pub split: Split,
    pub sample: String,
    #[serde(flatten)]
    pub response: Response,
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Response {
    pub outcome: Outcome,
    pub answer: Option<Answer>,
    /// Why there is no answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// The model ran out of tokens, and its lists were closed after their last whole item.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_cut: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Tokens>,
    /// The advisories that the model named by their ids.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub advisories_named: Vec<String>,
    /// The messages to and from a model. They are stored in a file of their own.
    #[serde(skip)]
    pub transcript: Vec<Value>,
}

impl Response {
    pub fn answered(answer: Answer) -> Self {
        Self {
            outcome: Outcome::Answered,
            answer: Some(answer),
            problem: None,
            was_cut: false,
            tokens: None,
            advisories_named: Vec::new(),
            transcript: Vec::new(),
        }
    }

    pub fn unanswered(outcome: Outcome, problem: impl ToString) -> Self {
        Self {
            outcome,
            answer: None,
            problem: Some(problem.to_string()),
            ..Self::answered(Answer::default())
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TrialEnd {
    pub status: TrialStatus,
    pub error: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub study: String,
    pub format_version: u32,
    pub clozebench_version: String,
    pub started: String,
    pub name: String,
    pub trials: u32,
    pub protocol: Protocol,
    pub splits: Vec<Split>,
    /// The suite with every default filled in.
    pub suite: Value,
    pub dataset: DatasetInfo,
    /// The compiler that checked the mutants, if there are any.
    pub compiler: Option<String>,
    pub detectors: Vec<DetectorInfo>,
    pub hardware: Hardware,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DatasetInfo {
    /// As the suite writes it.
    pub source: String,
    /// The hash of the code and the labels of the samples that the run uses.
    pub hash: String,
    /// Who made the labels, in words.
    pub credit: String,
    /// Groups of samples that have the same Rust files.
    pub duplicates: Vec<Vec<String>>,
    /// Labels that do not quite fit their code, in words.
    pub label_problems: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DetectorInfo {
    pub name: String,
    pub kind: String,
    pub is_control: bool,
    pub model: Option<ModelInfo>,
    /// The hash of a command's executable and scripts, or of a file of answers.
    pub input_hash: Option<String>,
    /// What keeps an agent from the user's files and the network.
    pub confinement: Option<String>,
    #[serde(flatten)]
    pub role: Role,
}
