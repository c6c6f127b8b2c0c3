//! When a gate looks at its runs, and when it stops. docs/regressions.md gives the method.

#[cfg(test)]
mod simulation;

use super::{Comparison, Decision};
use crate::analysis::{Metric, Side, TrialSummary};
use crate::suite::MAX_TRIALS;

/// The first look is at no fewer trials than this.
pub const FEWEST_TRIALS: u32 = 5;
pub const DEFAULT_MAX_PROGRAMS: u64 = 50_000;

/// The old and the new value in each trial that has both. Trials with one number share their seeds if
/// they can, and their differences are independent whether they do or not.
pub(super) fn pairs_of_trials(sides: [Side; 2], metric: Metric) -> Vec<[f64; 2]> {
    let [old, new] = sides.map(|(analysis, row)| analysis.finished(row));
    let pair = |own: &&TrialSummary| {
        let partner = new
            .binary_search_by_key(&own.trial, |other| other.trial)
            .ok()?;
        Some([metric.of(own)?, metric.of(new[partner])?])
    };
    old.iter().filter_map(pair).collect()
}

impl Comparison {
    /// How many trials the next look is at, after one at `trials`. `None` if the gate stops, because it
    /// has a verdict or because a row would pass `max_programs`.
    pub fn next_look(&self, trials: u32, max_programs: u64) -> Option<u32> {
        let programs = self.changes.iter().map(|change| change.programs_per_trial);
        let affordable = (max_programs as f64 / programs.fold(1.0, f64::max)) as u32;
        let next = (trials + trials.div_ceil(2))
            .min(affordable)
            .min(MAX_TRIALS);
        (self.decision == Decision::Inconclusive && !self.has_gaps && next > trials).then_some(next)
    }
}
