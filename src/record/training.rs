//! `evaluation.json`: how a model did on held-out seeds, before training and after.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Estimate;

#[derive(Serialize)]
pub struct Evaluation {
    pub format_version: u32,
    #[serde(skip)]
    pub checkpoint: PathBuf,
    pub steps: u64,
    pub holes: usize,
    pub families: usize,
    /// The one that judged the fills.
    pub compiler: Option<String>,
    pub figures: Vec<BeforeAndAfter>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HeldOutMetric {
    /// For a token of the holes' true contents.
    Loss,
    /// Of all fills.
    Unclosed,
    Unchanged,
    /// Of all fills, the unchanged ones too.
    Compiles,
    /// Of the fills that are closed and changed, as in a run.
    Accepted,
    /// The same, in seeds that compile as they are.
    AcceptedInValidSeeds,
}

#[derive(Serialize)]
pub struct BeforeAndAfter {
    pub figure: HeldOutMetric,
    pub before: Option<Estimate>,
    pub after: Option<Estimate>,
    pub change: Option<Estimate>,
    /// Its denominator before and after: tokens for the loss, and fills for the rest.
    pub out_of: [u64; 2],
}
