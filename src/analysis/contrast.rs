//! One row against another, over their trials.

use super::{Analysis, Centre, Metric, Samples};
use crate::record::Estimate;
use crate::stats::{self, Test};

/// A row, the one that it is set against, and their samples unless their budgets are unequal.
pub(super) type Member = ([usize; 2], Option<Samples>);

pub struct Contrast {
    pub row: usize,
    pub against: usize,
    /// The change in the median.
    pub change: Option<Estimate>,
    pub a12: Option<f64>,
    /// Corrected for the other contrasts of its family.
    pub test: Option<Test>,
    pub pairing: Pairing,
    /// The direction that the test found.
    pub(super) is_higher: bool,
    is_unequal: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairing {
    /// The rows share their seeds, and each trial is set against the one with its number.
    Paired,
    /// The rows share their seeds, but with fewer trials than this no paired test could be
    /// significant. The unpaired test needs fewer, and errs towards caution on such trials.
    NeedsTrials(usize),
    Independent,
}

impl Pairing {
    /// The test that is used.
    pub fn name(self) -> &'static str {
        match self {
            Self::Paired => "paired",
            Self::NeedsTrials(_) | Self::Independent => "unpaired",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Significance {
    Higher,
    Lower,
    NotSignificant,
    Underpowered,
    /// One of the two rows was limited to fewer programs.
    UnequalBudgets,
    NoTrials,
}

impl Significance {
    pub fn of(test: Test, is_higher: bool) -> Self {
        match test.is_significant() {
            true if is_higher => Self::Higher,
            true => Self::Lower,
            false if test.is_underpowered() => Self::Underpowered,
            false => Self::NotSignificant,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Higher => "higher",
            Self::Lower => "lower",
            Self::NotSignificant => "not significant",
            Self::Underpowered => "underpowered",
            Self::UnequalBudgets => "unequal budgets",
            Self::NoTrials => "no trials",
        }
    }
}

impl Centre {
    pub(super) fn of(self, values: &[f64]) -> f64 {
        match self {
            Self::Median => stats::median(values),
            Self::Mean => stats::mean(values),
        }
    }
}

impl Contrast {
    /// The first of the `samples` against the second, as one of this many `comparisons`. The p-value
    /// is not yet corrected for them.
    pub(super) fn of(
        [row, against]: [usize; 2],
        samples: &Samples,
        centre: Centre,
        comparisons: usize,
    ) -> Self {
        let ([values, others], needed) = (&samples.values, stats::pairs_needed(comparisons));
        let pairing = match samples.share_seeds {
            true if values.len() >= needed => Pairing::Paired,
            true => Pairing::NeedsTrials(needed),
            false => Pairing::Independent,
        };
        let a12 = samples.has_both().then(|| stats::a12(values, others));
        let tested = a12.map(|a12| match pairing {
            Pairing::Paired => stats::signed_rank(values, others),
            _ => (stats::mann_whitney(values, others), a12 > 0.5),
        });
        Self {
            row,
            against,
            change: match (pairing, centre) {
                (Pairing::Paired, _) => {
                    stats::paired_change(others, values, |values| centre.of(values))
                }
                (_, Centre::Median) => stats::median_change(others, values),
                (_, Centre::Mean) => stats::mean_change(others, values),
            },
            a12,
            test: tested.map(|(test, _)| test),
            pairing,
            is_higher: tested.is_some_and(|(_, is_higher)| is_higher),
            is_unequal: false,
        }
    }

    /// Contrasts of medians, corrected as one family.
    pub(super) fn family(members: Vec<Member>) -> Vec<Self> {
        let samples = members.iter().flat_map(|(_, samples)| samples);
        let size = samples.filter(|samples| samples.has_both()).count();
        let contrast = |(pair, samples): Member| Self {
            is_unequal: samples.is_none(),
            ..Self::of(pair, &samples.unwrap_or_default(), Centre::Median, size)
        };
        let mut family = Vec::from_iter(members.into_iter().map(contrast));
        stats::holm(family.iter_mut().filter_map(|member| member.test.as_mut()));
        family
    }

    pub fn significance(&self) -> Significance {
        match self.test {
            Some(test) => Significance::of(test, self.is_higher),
            None if self.is_unequal => Significance::UnequalBudgets,
            None => Significance::NoTrials,
        }
    }
}

impl Analysis {
    /// The `pairs`, each a row and the one that it is set against, are one family of tests.
    pub fn contrasts(
        &self,
        pairs: impl IntoIterator<Item = [usize; 2]>,
        metric: Metric,
    ) -> Vec<Contrast> {
        let member = |pair| (pair, self.comparable_samples(pair, metric));
        Contrast::family(pairs.into_iter().map(member).collect())
    }

    /// `None` if the rows have values that their budgets keep from being compared.
    pub(super) fn comparable_samples(&self, pair: [usize; 2], metric: Metric) -> Option<Samples> {
        Some(Samples::of(pair.map(|row| (self, row)), metric))
            .filter(|samples| self.are_comparable(pair, metric) || !samples.has_both())
    }

    /// A count grows with the number of programs, so comparing counts needs equal budgets.
    pub fn are_comparable(&self, pair: [usize; 2], metric: Metric) -> bool {
        let [one, other] = pair.map(|row| self.fuzzers[row].info.max_programs);
        metric.is_share() || one == other
    }

    pub fn against_reference(&self, metric: Metric) -> Vec<Contrast> {
        let reference = self.reference();
        self.contrasts(
            (0..self.fuzzers.len())
                .filter(|&row| row != reference)
                .map(|row| [row, reference]),
            metric,
        )
    }

    /// Contrasts each row that has a `base` with that base row.
    pub fn ablations(&self, metric: Metric) -> Vec<Contrast> {
        let pair = |(row, fuzzer): (usize, &super::FuzzerSummary)| {
            Some([row, self.row_named(fuzzer.info.role.base.as_ref()?)?])
        };
        self.contrasts(self.fuzzers.iter().enumerate().filter_map(pair), metric)
    }
}
