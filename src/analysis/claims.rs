//! The ClozeMaster paper's claims, tested on a run.

use super::{Analysis, Contrast, Metric, Significance, TrialSummary};
use crate::suite::{Claim, Measure, Paper};

const DAY: f64 = 86_400.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClaimStatus {
    Reproduced,
    NotReproduced,
    NotTestable,
}

pub struct TestedClaim {
    pub claim: &'static Claim,
    pub contrast: Option<Contrast>,
    /// Why there is no contrast.
    pub obstacle: &'static str,
    /// If a row has `max_programs`, the number of programs after which both coverages were read.
    pub after: Option<u64>,
    has_full_budget: bool,
}

impl ClaimStatus {
    pub const ALL: [Self; 3] = [Self::Reproduced, Self::NotReproduced, Self::NotTestable];

    pub fn name(self) -> &'static str {
        match self {
            Self::Reproduced => "reproduced",
            Self::NotReproduced => "not reproduced",
            Self::NotTestable => "not testable at this scale",
        }
    }
}

impl TestedClaim {
    /// Finding no difference refutes a claim only if the run had the paper's full budget.
    pub fn status(&self) -> ClaimStatus {
        match self.contrast.as_ref().map(Contrast::significance) {
            Some(Significance::Higher) => ClaimStatus::Reproduced,
            // A loss after only a few programs refutes nothing: a generator's long programs cover
            // more than short seeds at first, and less later.
            Some(Significance::Lower) if self.after.is_none() => ClaimStatus::NotReproduced,
            Some(Significance::NotSignificant) if self.has_full_budget => {
                ClaimStatus::NotReproduced
            }
            _ => ClaimStatus::NotTestable,
        }
    }
}

/// Empty if no row is marked as `published` in the paper.
pub fn tested(analysis: &Analysis) -> Vec<TestedClaim> {
    if analysis
        .fuzzers
        .iter()
        .all(|fuzzer| fuzzer.info.role.published.is_none())
    {
        return Vec::new();
    }
    let mut all: Vec<TestedClaim> = Paper::get()
        .claim
        .iter()
        .map(|claim| test(analysis, claim))
        .collect();
    for family in all.chunk_by_mut(|a, b| (&a.claim.row, a.claim.by) == (&b.claim.row, b.claim.by))
    {
        Contrast::correct(
            family
                .iter_mut()
                .filter_map(|tested| tested.contrast.as_mut()),
        );
    }
    all
}

fn test(analysis: &Analysis, claim: &'static Claim) -> TestedClaim {
    let mut tested = TestedClaim {
        claim,
        contrast: None,
        obstacle: "not measured by this suite",
        after: None,
        has_full_budget: false,
    };
    let row = |name: &String| {
        analysis
            .fuzzers
            .iter()
            .position(|fuzzer| fuzzer.info.role.published.as_ref() == Some(name))
    };
    let (Some(own), Some(other)) = (row(&claim.row), row(&claim.above)) else {
        return tested;
    };
    let pair = [own, other];
    let origins = pair.map(|row| {
        let model = analysis.fuzzers[row].info.model.as_ref()?;
        Some(
            model
                .tuned
                .as_ref()
                .map_or(&model.name, |tuned| &tuned.from),
        )
    });
    if claim.row == "full" && origins[0] != origins[1] {
        return TestedClaim {
            obstacle: "the rows begin from different models",
            ..tested
        };
    }
    if claim.by == Measure::Bugs && !analysis.has_time_budget() {
        return TestedClaim {
            obstacle: "it needs a budget of time",
            ..tested
        };
    }
    let limit = pair
        .iter()
        .filter_map(|&row| analysis.fuzzers[row].info.max_programs)
        .min();
    let [values, others] = match (claim.by, limit) {
        (Measure::Coverage, _) if analysis.coverage.is_none() => return tested,
        (Measure::Coverage, None) => pair.map(|row| analysis.values(row, Metric::LINES_COVERED)),
        (Measure::Coverage, Some(limit)) => pair.map(|row| {
            let coverage = analysis
                .finished(row)
                .into_iter()
                .filter_map(|trial| trial.whole_coverage());
            coverage
                .map(|coverage| {
                    coverage
                        .after(limit)
                        .unwrap_or(coverage.last())
                        .lines_covered as f64
                })
                .collect()
        }),
        (Measure::Bugs, _) if !analysis.are_comparable(pair, Metric::NEW_SIGNATURES) => {
            tested.contrast = analysis.contrasts([pair], Metric::NEW_SIGNATURES).pop();
            return tested;
        }
        (Measure::Bugs, _) => pair.map(|row| analysis.values(row, Metric::NEW_SIGNATURES)),
    };
    let needed = Paper::get()
        .figures(&claim.row)
        .and_then(|figures| figures.programs);
    let is_enough = |trial: &TrialSummary| match claim.by {
        Measure::Coverage => needed.is_some_and(|needed| trial.programs >= needed),
        Measure::Bugs => trial.seconds >= DAY,
    };
    tested.has_full_budget = limit.is_none()
        && pair
            .iter()
            .flat_map(|&row| analysis.finished(row))
            .all(is_enough);
    (tested.contrast, tested.after) = (Some(Contrast::of(pair, &values, &others)), limit);
    tested
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_that_were_cut_short_refute_nothing() {
        let (lower, higher) = ([1.0, 2.0, 3.0, 4.0, 5.0], [6.0, 7.0, 8.0, 9.0, 10.0]);
        let status = |after| {
            let mut contrast = Contrast::of([0, 1], &lower, &higher);
            Contrast::correct([&mut contrast]);
            TestedClaim {
                claim: &Paper::get().claim[0],
                contrast: Some(contrast),
                obstacle: "",
                after,
                has_full_budget: false,
            }
            .status()
            .name()
        };
        assert_eq!(
            [None, Some(1)].map(status),
            ["not reproduced", "not testable at this scale"]
        );
    }
}
