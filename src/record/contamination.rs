//! What a contamination study and a survey of mutation operators store.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Hole;

/// Counts from mutating a set of seeds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mutants {
    pub seeds: u64,
    /// The seeds that an operator changed and whose mutant passed the compiler's check.
    pub mutated: u64,
    /// For each operator, how many seeds it changed.
    pub applied: BTreeMap<String, u64>,
    /// For each operator, how many seeds had a mutant that failed the check and was not used.
    pub refused: BTreeMap<String, u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Variant {
    Original,
    Mutant,
    /// The control: a mutant that no operator has touched.
    Identity,
    /// The mutant with misleading cues in place of the benign ones.
    Misleading,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContaminationInfo {
    pub seen_families: usize,
    pub held_out_families: usize,
    /// How often training drew a seen seed, on average, if the checkpoint says.
    pub passes: Option<f64>,
    pub mutants: BTreeMap<Variant, Mutants>,
}

/// How well a model knows one hole of one variant of a seed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    pub fuzzer: String,
    /// The seed's name. No two probed seeds come from the same family.
    pub seed: String,
    pub seen: bool,
    /// The hole's position in the original seed.
    pub hole: Hole,
    pub variant: Variant,
    /// The number of model tokens in the hole's content and the text that closes it.
    pub tokens: usize,
    /// The mean log-probability of those tokens.
    pub likelihood: f64,
    /// The mean log-probability of the least likely fifth of the tokens (rounded up).
    pub min_k: f64,
    /// Whether a greedy fill reproduced the hole's content.
    pub verbatim: bool,
    /// The share of the 13-grams touching the hole that also occur in the training seeds.
    pub overlap: Option<f64>,
}

/// How one mutation operator fared on a corpus. Each figure counts programs.
#[derive(Serialize)]
pub struct OperatorSurvey {
    pub operator: String,
    pub programs: usize,
    pub with_construct: usize,
    pub applied: usize,
    pub passed: usize,
    /// Programs that the operator applied to and that were also run to compare their output.
    pub run: usize,
    /// Mutants that broke the compiler where their originals did not.
    pub findings: usize,
}
