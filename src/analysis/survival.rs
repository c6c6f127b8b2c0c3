//! How long a fuzzer takes to find its first new signature.

use super::{Analysis, TrialSummary};
use crate::record::TrialStatus;
use crate::stats::{Survival, Wait};

/// A row's time to its first new signature: seconds under a time budget, and otherwise programs.
pub struct FirstSignature {
    pub trials: usize,
    pub trials_with_one: usize,
    /// The longest wait in any trial, counting trials that ended without a signature.
    pub longest: f64,
    pub survival: Survival,
}

impl Analysis {
    /// Of so many programs and seconds, the figure that the budget counts.
    pub(super) fn on_budget_clock(&self, (programs, seconds): (u64, f64)) -> f64 {
        match self.has_time_budget() {
            true => seconds,
            false => programs as f64,
        }
    }

    pub fn first_signature(&self, row: usize) -> FirstSignature {
        let on_clock = |effort| self.on_budget_clock(effort);
        let waits = waits(
            &self.finished(row),
            |trial| trial.sightings.first_new().map(on_clock),
            |trial| on_clock((trial.programs, trial.budget_seconds)),
        );
        FirstSignature {
            trials: waits.len(),
            trials_with_one: waits.iter().filter(|wait| wait.came).count(),
            longest: waits.iter().map(|wait| wait.time).fold(0.0, f64::max),
            survival: Survival::of(&waits),
        }
    }
}

/// Each trial's wait for an `event`, which is censored at the trial's `end` if it never came.
pub(super) fn waits(
    trials: &[&TrialSummary],
    event: impl Fn(&TrialSummary) -> Option<f64>,
    end: impl Fn(&TrialSummary) -> f64,
) -> Vec<Wait> {
    let last_end = trials.iter().map(|trial| end(trial)).fold(0.0, f64::max);
    let wait = |trial: &&TrialSummary| Wait {
        time: match event(trial) {
            Some(time) => time,
            // A fuzzer with nothing more to give would have found none later either. Censored at
            // its own end, it would be credited with the luck of the longer trials.
            None if trial.status == Some(TrialStatus::Exhausted) => last_end,
            None => end(trial),
        },
        came: event(trial).is_some(),
    };
    trials.iter().map(wait).collect()
}
