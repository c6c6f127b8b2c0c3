//! How long a fuzzer takes to find its first new signature.

use super::{Analysis, TrialSummary};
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
    pub fn first_signature(&self, row: usize) -> FirstSignature {
        let wait = |trial: &TrialSummary| {
            let (programs, seconds) = trial.first_new.unwrap_or((trial.programs, trial.seconds));
            Wait {
                time: if self.has_time_budget() {
                    seconds
                } else {
                    programs as f64
                },
                came: trial.first_new.is_some(),
            }
        };
        let waits: Vec<Wait> = self.finished(row).into_iter().map(wait).collect();
        FirstSignature {
            trials: waits.len(),
            trials_with_one: waits.iter().filter(|wait| wait.came).count(),
            longest: waits.iter().map(|wait| wait.time).fold(0.0, f64::max),
            survival: Survival::of(&waits),
        }
    }
}
