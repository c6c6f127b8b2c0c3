//! Learns which seeds and mutators pay. It reads verdicts and never a clock, so that a trial repeats.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

use rand::Rng as _;
use rand::distr::Distribution;
use rand::distr::weighted::WeightedIndex;
use rand::seq::IndexedRandom;

use super::SUGGESTION;
use super::library::{MUTATORS, Method};
use crate::corpus::Seed;
use crate::fuzzer::{Descendant, JudgedProgram};
use crate::language::rust::diagnostics::CompileError;
use crate::language::rust::syntax;
use crate::record::{Outcome, Verdict};
use crate::util::random::Rng;

/// The errors of a name that does not resolve. A compiler does little after one.
const UNRESOLVED: [&str; 12] = [
    "E0261", "E0401", "E0404", "E0405", "E0411", "E0412", "E0423", "E0425", "E0428", "E0432",
    "E0433", "E0573",
];

const NEW_SIGNATURE: f64 = 10.0;
const NEW_LINES: f64 = 4.0;
const NEW_CODE: f64 = 2.0;
/// For a set of error codes that no program of the same seed has had.
const NEW_FOR_THE_SEED: f64 = 1.0;
/// For a program that got past name resolution.
const CHECKED: f64 = 0.1;
/// A seed that has given one crash is not much likelier to give another.
const MOST_REWARD_OF_SEED: f64 = 4.0;

/// The reward that is expected of an untried choice, and how many tries that guess is worth.
const PRIOR_REWARD: f64 = 0.4;
const PRIOR_TRIES_OF_SEED: f64 = 30.0;
const PRIOR_TRIES_OF_MUTATOR: f64 = 200.0;

const MOST_SHARE_OF_DESCENDANTS: f64 = 0.5;
const MOST_DESCENDANTS: usize = 16;
/// A descendant may outgrow its seed by this many bytes.
const MOST_GROWTH: usize = 1500;
/// A seed of this size takes about twice as long to compile as an empty one.
const DOUBLING_BYTES: f64 = 1500.0;

#[derive(Clone, Copy, Default)]
struct Returns {
    tries: f64,
    reward: f64,
}

impl Returns {
    fn add(&mut self, reward: f64) {
        (self.tries, self.reward) = (self.tries + 1.0, self.reward + reward);
    }

    fn rate(self, prior_tries: f64) -> f64 {
        (self.reward + PRIOR_REWARD * prior_tries) / (self.tries + prior_tries)
    }
}

/// A program that is mutated: a seed, or one that was made from it.
#[derive(Default)]
pub struct Parent {
    pub descendant: Option<Arc<Descendant>>,
    /// The compiler is asked for them when they are first needed.
    pub errors: OnceLock<Vec<CompileError>>,
}

/// A seed, and the programs made from it that are worth mutating further.
#[derive(Default)]
struct Lineage {
    returns: Returns,
    /// What its programs have cost in hangs and in crashes that were already known.
    waste: f64,
    answers: HashSet<blake3::Hash>,
    /// The texts that following a suggestion has given.
    repairs: HashSet<blake3::Hash>,
    seed: Arc<Parent>,
    /// Each with its weight.
    descendants: Vec<(Arc<Parent>, f64)>,
}

/// How promising each seed looks before it has been tried.
pub struct SeedPriors(Vec<f64>);

impl SeedPriors {
    /// Unstable features have most of a compiler's crashes, and a small program compiles sooner.
    pub fn of(seeds: &[Seed], unusable_gates: &BTreeSet<String>) -> Self {
        let prior = |seed: &Seed| {
            let (text, gates) = (&seed.program.text, syntax::features(&seed.program.text));
            let promise = match gates.iter().any(|gate| unusable_gates.contains(gate)) {
                true => 0.5,
                false if gates.is_empty() => 1.0,
                false => 2.0,
            };
            promise / (1.0 + text.len() as f64 / DOUBLING_BYTES)
        };
        Self(seeds.iter().map(prior).collect())
    }
}

pub struct Schedule<'a> {
    seeds: &'a [Seed],
    priors: &'a SeedPriors,
    has_model: bool,
    lineages: Vec<Lineage>,
    mutators: Vec<Returns>,
    signatures: HashSet<String>,
    codes: HashSet<String>,
    /// The weights of the seeds and of the mutators. `None` after feedback.
    weights: Option<[WeightedIndex<f64>; 2]>,
}

impl<'a> Schedule<'a> {
    pub fn new(seeds: &'a [Seed], priors: &'a SeedPriors, has_model: bool) -> Self {
        Self {
            seeds,
            priors,
            has_model,
            lineages: seeds.iter().map(|_| Lineage::default()).collect(),
            mutators: vec![Returns::default(); MUTATORS.len()],
            signatures: HashSet::new(),
            codes: HashSet::new(),
            weights: None,
        }
    }

    fn weights(&mut self) -> &[WeightedIndex<f64>; 2] {
        self.weights.get_or_insert_with(|| {
            let seeds = (self.lineages.iter().zip(&self.priors.0)).map(|(lineage, prior)| {
                prior * lineage.returns.rate(PRIOR_TRIES_OF_SEED) / (1.0 + lineage.waste)
            });
            let mutators = MUTATORS
                .iter()
                .zip(&self.mutators)
                .map(|(mutator, returns)| match mutator.method {
                    Method::Model if !self.has_model => 0.0,
                    _ => mutator.weight * returns.rate(PRIOR_TRIES_OF_MUTATOR),
                });
            [WeightedIndex::new(seeds), WeightedIndex::new(mutators)]
                .map(|index| index.expect("a corpus has a seed, and weights are positive"))
        })
    }

    /// A seed's index, and the program of its lineage that is to be mutated.
    pub fn parent(&mut self, rng: &mut Rng) -> (usize, Arc<Parent>) {
        let seed = self.weights()[0].sample(rng);
        let lineage = &self.lineages[seed];
        let total: f64 = lineage.descendants.iter().map(|(_, weight)| weight).sum();
        let descendant = (lineage
            .descendants
            .choose_weighted(rng, |(_, weight)| *weight)
            .ok())
        .filter(|_| rng.random_bool(MOST_SHARE_OF_DESCENDANTS * total / (total + 1.0)));
        let parent = descendant.map_or(&lineage.seed, |(parent, _)| parent);
        (seed, Arc::clone(parent))
    }

    pub fn has_tried_repair(&self, seed: usize, text: &str) -> bool {
        self.lineages[seed]
            .repairs
            .contains(&blake3::hash(text.as_bytes()))
    }

    pub fn has_tried(&self, seed: usize) -> bool {
        self.lineages[seed].returns.tries > 0.0
    }

    /// An index into [`MUTATORS`].
    pub fn mutator(&mut self, rng: &mut Rng) -> usize {
        self.weights()[1].sample(rng)
    }

    pub fn learn(&mut self, judged: &JudgedProgram) {
        let (candidate, verdict) = (&judged.candidate, &judged.verdict);
        let Some(seed) = candidate.parent else { return };
        self.weights = None;
        let reward = self.reward(seed, verdict) + f64::from(judged.reached_new_lines) * NEW_LINES;
        for (mutator, returns) in MUTATORS.iter().zip(&mut self.mutators) {
            if candidate.mutators.contains(&mutator.name) {
                returns.add(reward);
            }
        }
        let lineage = &mut self.lineages[seed];
        lineage.returns.add(reward.min(MOST_REWARD_OF_SEED));
        let is_small =
            candidate.program.text.len() <= self.seeds[seed].program.text.len() + MOST_GROWTH;
        let is_repaired = candidate.mutators == [SUGGESTION];
        lineage
            .repairs
            .extend(is_repaired.then(|| blake3::hash(candidate.program.text.as_bytes())));
        // The mutants of a crash would mostly repeat it.
        if (reward >= NEW_FOR_THE_SEED || is_repaired) && verdict.outcome.is_answer() && is_small {
            if lineage.descendants.len() == MOST_DESCENDANTS {
                lineage.descendants.remove(0);
            }
            let descendant = Descendant {
                index: judged.index,
                program: candidate.program.clone(),
            };
            let parent = Parent {
                descendant: Some(Arc::new(descendant)),
                ..Parent::default()
            };
            // A program with fewer errors gets further into the compiler.
            let weight =
                if is_repaired { 4.0 } else { 1.0 } / (1 + verdict.codes.len()).pow(2) as f64;
            lineage.descendants.push((Arc::new(parent), weight));
        }
    }

    fn reward(&mut self, seed: usize, verdict: &Verdict) -> f64 {
        let lineage = &mut self.lineages[seed];
        if matches!(verdict.outcome, Outcome::Hang | Outcome::OutOfMemory) {
            lineage.waste += 2.0;
            return 0.0;
        }
        if let Some(signature) = &verdict.signature {
            let is_new = self.signatures.insert(signature.clone());
            lineage.waste += if is_new { 0.0 } else { 0.2 };
            return if is_new { NEW_SIGNATURE } else { 0.0 };
        }
        if verdict
            .codes
            .iter()
            .any(|code| UNRESOLVED.contains(&code.as_str()))
        {
            return 0.0;
        }
        let new_codes = verdict
            .codes
            .iter()
            .filter(|&code| self.codes.insert(code.clone()))
            .count();
        let answer = format!("{} {:?}", verdict.outcome, verdict.codes);
        match (
            new_codes,
            lineage.answers.insert(blake3::hash(answer.as_bytes())),
        ) {
            (1.., _) => NEW_CODE,
            (_, true) => NEW_FOR_THE_SEED,
            // An error without a code is most often the parser's.
            _ if verdict.outcome == Outcome::Rejected && verdict.codes.is_empty() => 0.0,
            _ => CHECKED,
        }
    }
}
