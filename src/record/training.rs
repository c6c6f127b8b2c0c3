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
    /// The version of the compiler that judged the fills.
    pub compiler: Option<String>,
    pub figures: Vec<BeforeAndAfter>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HeldOutMetric {
    /// The mean loss per token of the holes' true contents.
    Loss,
    /// The share of all fills that do not close their hole.
    Unclosed,
    Unchanged,
    /// The share of all fills that compile, counting those that equal the original.
    Compiles,
    /// The share that compile among the fills that are closed and changed, as a run counts it.
    Accepted,
    /// Like `Accepted`, but only in seeds that compile unchanged.
    AcceptedInValidSeeds,
}

#[derive(Serialize)]
pub struct BeforeAndAfter {
    pub figure: HeldOutMetric,
    pub before: Option<Estimate>,
    pub after: Option<Estimate>,
    pub change: Option<Estimate>,
    /// The denominator before and after training: tokens for the loss, and fills for the rest.
    pub out_of: [u64; 2],
}
