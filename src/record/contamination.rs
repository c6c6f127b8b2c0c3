use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Hole;

/// What came of mutating some seeds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mutants {
    pub seeds: u64,
    /// Those that an operator changed, with the compiler's consent.
    pub mutated: u64,
    /// By operator, the seeds that it changed.
    pub applied: BTreeMap<String, u64>,
    /// By operator, the seeds whose mutant failed the check and was not used.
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
    /// No two are of one family.
    pub seed: String,
    pub seen: bool,
    /// In the original.
    pub hole: Hole,
    pub variant: Variant,
    /// Of the hole's content and what ends it, as the model spells them.
    pub tokens: usize,
    /// The mean log-probability of those tokens.
    pub likelihood: f64,
    /// The same over the least likely fifth of them, rounded up.
    pub min_k: f64,
    /// A greedy fill gave the content back.
    pub verbatim: bool,
    /// The share of the 13-grams touching the hole that the seen seeds have.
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
    /// Of those that it applied to, the ones whose output was compared too.
    pub run: usize,
    /// Mutants that broke the compiler where their originals did not.
    pub findings: usize,
}
