//! A fuzzer's figures over its trials.

use super::TrialSummary;
use crate::record::{FuzzerInfo, TrialStatus};

pub struct FuzzerSummary {
    pub info: FuzzerInfo,
    /// The numbers of the trials that the figures are computed from.
    pub scored: Vec<u32>,
    /// No trial finished, so the figures are those of one that was cut short.
    pub is_partial: bool,
    pub exhausted: usize,
    pub failed: usize,
}

impl FuzzerSummary {
    /// A trial that failed or was cut short would drag the medians down, so it is left out.
    pub(super) fn of(info: &FuzzerInfo, trials: &[TrialSummary]) -> Self {
        let with_status = |status| {
            trials
                .iter()
                .filter(|trial| trial.status == Some(status))
                .count()
        };
        let mut scored: Vec<&TrialSummary> =
            trials.iter().filter(|trial| trial.is_finished()).collect();
        let none_finished = scored.is_empty();
        if none_finished {
            scored.extend(
                trials.iter().filter(|trial| {
                    trial.status != Some(TrialStatus::Failed) && trial.programs > 0
                }),
            );
        }

        Self {
            info: info.clone(),
            scored: scored.iter().map(|trial| trial.trial).collect(),
            is_partial: none_finished && !scored.is_empty(),
            exhausted: with_status(TrialStatus::Exhausted),
            failed: with_status(TrialStatus::Failed),
        }
    }
}
