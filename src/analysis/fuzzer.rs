//! A fuzzer's figures over its trials.

use super::TrialSummary;
use crate::record::{Discard, FuzzerInfo, Novelty, TrialStatus};
use crate::stats;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Programs,
    ShareAccepted,
    ErrorCodes,
    Signatures(Novelty),
    ProgramsPerSecond,
    Discards(Discard),
    /// Of the attempts, those that gave a program.
    ShareUsable,
    LinesCovered,
    LinesBeyondSeeds,
}

impl Metric {
    pub const NEW_SIGNATURES: Self = Self::Signatures(Novelty::New);

    /// Its name for programs, and for people.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Programs => ("programs", "programs"),
            Self::ShareAccepted => ("share_accepted", "programs accepted"),
            Self::ShareUsable => ("share_usable", "attempts that gave a program"),
            Self::ErrorCodes => ("error_codes", "distinct error codes"),
            Self::Signatures(Novelty::New) => ("new_bugs", "new signatures"),
            Self::Signatures(Novelty::Inherited) => ("inherited_bugs", "inherited signatures"),
            Self::Signatures(Novelty::Unreportable) => {
                ("unreportable_bugs", "unreportable signatures")
            }
            Self::ProgramsPerSecond => ("programs_per_second", "programs a second"),
            Self::Discards(discard) => (discard.column(), discard.column()),
            Self::LinesCovered => ("lines_covered", "lines covered"),
            Self::LinesBeyondSeeds => ("lines_beyond_seeds", "lines beyond the seeds"),
        }
    }

    pub fn is_share(self) -> bool {
        matches!(self, Self::ShareAccepted | Self::ShareUsable)
    }

    /// `None` where it is undefined, as a share of no programs is.
    pub fn of(self, trial: &TrialSummary) -> Option<f64> {
        let programs = trial.programs as f64;
        match self {
            Self::Programs => Some(programs),
            Self::ShareAccepted => {
                let accepted = trial
                    .outcomes
                    .iter()
                    .filter(|(outcome, _)| outcome.is_accepted());
                (programs > 0.0)
                    .then(|| accepted.map(|(_, count)| count).sum::<u64>() as f64 / programs)
            }
            Self::ShareUsable => {
                Some(programs / (programs + trial.discards.values().sum::<u64>() as f64))
                    .filter(|share| share.is_finite())
            }
            Self::LinesCovered => Some(trial.whole_coverage()?.last().lines_covered as f64),
            Self::LinesBeyondSeeds => {
                Some(trial.whole_coverage()?.last().lines_beyond_seeds as f64)
            }
            Self::ErrorCodes => Some(trial.error_codes() as f64),
            Self::Signatures(novelty) => Some(trial.signatures[&novelty] as f64),
            Self::ProgramsPerSecond => {
                (trial.seconds > 0.0 && !trial.is_cached).then(|| programs / trial.seconds)
            }
            Self::Discards(discard) => {
                Some(trial.discards.get(&discard).copied().unwrap_or(0) as f64)
            }
        }
    }

    fn all() -> impl Iterator<Item = Self> {
        let plain = [
            Self::Programs,
            Self::ShareAccepted,
            Self::ErrorCodes,
            Self::ProgramsPerSecond,
        ];
        plain
            .into_iter()
            .chain(Novelty::ALL.map(Self::Signatures))
            .chain(Discard::ALL.map(Self::Discards))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub median: f64,
    pub min: f64,
    pub max: f64,
}

impl Spread {
    /// Of the values that there are.
    pub fn of(values: impl Iterator<Item = Option<f64>>) -> Option<Self> {
        let values: Vec<f64> = values.flatten().collect();
        Some(Self {
            median: stats::median(&values),
            min: values.iter().copied().reduce(f64::min)?,
            max: values.iter().copied().reduce(f64::max)?,
        })
    }
}

pub struct FuzzerSummary {
    pub info: FuzzerInfo,
    /// Trials that the figures rest on.
    pub scored: Vec<u32>,
    /// No trial finished, so the figures are those of one that was cut short.
    pub is_partial: bool,
    pub exhausted: usize,
    pub failed: usize,
    spreads: Vec<(Metric, Option<Spread>)>,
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
        let spread = |metric: Metric| {
            (
                metric,
                Spread::of(scored.iter().map(|trial| metric.of(trial))),
            )
        };
        Self {
            info: info.clone(),
            scored: scored.iter().map(|trial| trial.trial).collect(),
            is_partial: none_finished && !scored.is_empty(),
            exhausted: with_status(TrialStatus::Exhausted),
            failed: with_status(TrialStatus::Failed),
            spreads: Metric::all().map(spread).collect(),
        }
    }

    pub fn spread(&self, metric: Metric) -> Option<Spread> {
        self.spreads.iter().find(|(other, _)| *other == metric)?.1
    }
}
