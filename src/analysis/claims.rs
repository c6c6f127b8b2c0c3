//! The ClozeMaster paper's claims, tested on a run.

use super::contrast::Member;
use super::{Analysis, Contrast, Metric, Samples, Significance, TrialSummary};
use crate::record::TrialStatus;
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
    let mut all = Vec::new();
    for claims in Paper::get()
        .claim
        .chunk_by(|a, b| (&a.row, a.by) == (&b.row, b.by))
    {
        let (mut family, members): (Vec<_>, Vec<_>) =
            claims.iter().map(|claim| measure(analysis, claim)).unzip();
        let measured = Vec::from_iter((0..members.len()).filter(|&at| members[at].is_some()));
        let contrasts = Contrast::family(members.into_iter().flatten().collect());
        for (at, contrast) in measured.into_iter().zip(contrasts) {
            family[at].contrast = Some(contrast);
        }
        all.append(&mut family);
    }
    all
}

/// The claim without its contrast, and what to make that from if the run measured it.
fn measure(analysis: &Analysis, claim: &'static Claim) -> (TestedClaim, Option<Member>) {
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
        return (tested, None);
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
        tested.obstacle = "the rows begin from different models";
        return (tested, None);
    }
    if claim.by == Measure::Bugs && !analysis.has_time_budget() {
        tested.obstacle = "it needs a budget of time";
        return (tested, None);
    }
    let limit = common_limit(analysis, pair);
    let samples = match (claim.by, limit) {
        (Measure::Coverage, _) if analysis.coverage.is_none() => return (tested, None),
        (Measure::Coverage, None) => analysis.comparable_samples(pair, Metric::LINES_COVERED),
        (Measure::Coverage, Some(limit)) => {
            Some(Samples::read(pair.map(|row| (analysis, row)), |trial| {
                let coverage = trial.whole_coverage()?;
                Some(
                    coverage
                        .after(limit)
                        .unwrap_or(coverage.last())
                        .lines_covered as f64,
                )
            }))
        }
        (Measure::Bugs, _) => analysis.comparable_samples(pair, Metric::NEW_SIGNATURES),
    };
    let needed = Paper::get()
        .figures(&claim.row)
        .and_then(|figures| figures.programs);
    let is_enough = |trial: &TrialSummary| match claim.by {
        Measure::Coverage => needed.is_some_and(|needed| trial.programs >= needed),
        Measure::Bugs => trial.budget_seconds >= DAY,
    };
    tested.has_full_budget = limit.is_none()
        && pair
            .iter()
            .flat_map(|&row| analysis.finished(row))
            .all(is_enough);
    tested.after = limit.filter(|_| samples.is_some());
    (tested, Some((pair, samples)))
}

/// If either row has `max_programs`, the most programs that every trial of both had the budget
/// for. Under a budget of time that can be fewer than the cap.
fn common_limit(analysis: &Analysis, pair: [usize; 2]) -> Option<u64> {
    let caps = pair.map(|row| analysis.fuzzers[row].info.max_programs);
    let cap = caps.into_iter().flatten().min()?;
    let trials = pair.into_iter().flat_map(|row| analysis.finished(row));
    let complete = trials.filter(|trial| trial.status == Some(TrialStatus::Complete));
    Some(complete.map(|trial| trial.programs).fold(cap, u64::min))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_that_were_cut_short_refute_nothing() {
        let (lower, higher) = ([1.0, 2.0, 3.0, 4.0, 5.0], [6.0, 7.0, 8.0, 9.0, 10.0]);
        let status = |after| {
            let samples = Samples {
                values: [lower.into(), higher.into()],
                share_seeds: false,
            };
            TestedClaim {
                claim: &Paper::get().claim[0],
                contrast: Contrast::family(vec![([0, 1], Some(samples))]).pop(),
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
