//! One row against another, over their trials.

use super::{Analysis, Metric};
use crate::record::Estimate;
use crate::stats::{self, Test};

pub struct Contrast {
    pub row: usize,
    pub against: usize,
    /// The change in the median.
    pub change: Option<Estimate>,
    pub a12: Option<f64>,
    /// Corrected for the other contrasts of its family.
    pub test: Option<Test>,
    is_unequal: bool,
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

impl Contrast {
    /// The p-value is not yet corrected for multiple tests.
    pub(super) fn of([row, against]: [usize; 2], values: &[f64], others: &[f64]) -> Self {
        let has_both = !values.is_empty() && !others.is_empty();
        Self {
            row,
            against,
            change: stats::median_change(others, values),
            a12: has_both.then(|| stats::a12(values, others)),
            test: has_both.then(|| stats::mann_whitney(values, others)),
            is_unequal: false,
        }
    }

    pub(super) fn correct<'a>(family: impl IntoIterator<Item = &'a mut Self>) {
        stats::holm(
            family
                .into_iter()
                .filter_map(|contrast| contrast.test.as_mut()),
        );
    }

    pub fn significance(&self) -> Significance {
        match self.test {
            Some(test) => Significance::of(test, self.a12 > Some(0.5)),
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
        let contrast = |pair: [usize; 2]| {
            let [values, others] = pair.map(|row| self.values(row, metric));
            match self.are_comparable(pair, metric) {
                true => Contrast::of(pair, &values, &others),
                false => Contrast {
                    is_unequal: !values.is_empty(),
                    ..Contrast::of(pair, &[], &[])
                },
            }
        };
        let mut family: Vec<Contrast> = pairs.into_iter().map(contrast).collect();
        Contrast::correct(&mut family);
        family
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
