//! Two rows' values, one for each finished trial, and whether those trials come in pairs.

use super::{Analysis, Metric, TrialSummary};

/// A row of a run.
pub type Side<'a> = (&'a Analysis, usize);

#[derive(Default)]
pub struct Samples {
    /// Each row's values, in the order of its trials.
    pub values: [Vec<f64>; 2],
    /// Both rows have values for the same trials, and worked on much the same seeds in each.
    pub share_seeds: bool,
}

impl Samples {
    pub fn of(sides: [Side; 2], metric: Metric) -> Self {
        Self::read(sides, |trial| metric.of(trial))
    }

    pub fn read(sides: [Side; 2], value: impl Fn(&TrialSummary) -> Option<f64>) -> Self {
        let [(first, values), (second, others)]: [(Vec<&TrialSummary>, Vec<f64>); 2] =
            sides.map(|(analysis, row)| {
                let trials = analysis.finished(row).into_iter();
                trials
                    .filter_map(|trial| Some((trial, value(trial)?)))
                    .unzip()
            });
        let number = |trial: &&TrialSummary| trial.trial;
        let (analysis, row) = sides[0];
        let has_several_seeds = (analysis.corpus_of(row)).is_some_and(|corpus| {
            analysis
                .seeds_picked(corpus)
                .is_none_or(|picked| picked > 1)
                && corpus.seeds > 1
        });
        Self {
            values: [values, others],
            share_seeds: have_one_order_of_seeds(sides)
                && has_several_seeds
                && first.iter().map(number).eq(second.iter().map(number))
                && has_mostly_seeds_of(&first, &second)
                && has_mostly_seeds_of(&second, &first),
        }
    }

    pub fn has_both(&self) -> bool {
        self.values.iter().all(|values| !values.is_empty())
    }
}

/// The order of seeds in a trial follows from the corpus, the suite's seed and the trial's number.
pub(super) fn have_one_order_of_seeds(sides: [Side; 2]) -> bool {
    let [first, second] = sides.map(|(analysis, row)| {
        Some((&analysis.corpus_of(row)?.hash, analysis.manifest.suite.seed))
    });
    first.is_some() && first == second
}

/// A row that takes one program from each seed soon leaves behind a row that takes eight, so one
/// order of seeds does not yet make trials alike. No outcome is read here, or the choice of a test
/// would bias it.
fn has_mostly_seeds_of(trials: &[&TrialSummary], others: &[&TrialSummary]) -> bool {
    let shared = |(trial, other): (&&TrialSummary, &&TrialSummary)| {
        (trial.clusters.accepted).with_seed_in(&other.clusters.accepted) as u64
    };
    let shared: u64 = trials.iter().zip(others).map(shared).sum();
    shared > 0 && 2 * shared >= trials.iter().map(|trial| trial.programs).sum()
}
