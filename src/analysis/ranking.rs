//! The order of the rows by one metric.

use super::{Analysis, Better, Metric};
use crate::stats;

pub struct Ranking {
    /// The installed rows that have one budget, best first, each with its median. Those without a
    /// finished trial have no median, and come last.
    pub ranked: Vec<(usize, Option<f64>)>,
    /// The installed rows that have another budget, in the suite's order.
    pub set_apart: Vec<usize>,
}

impl Ranking {
    /// The row's place, from 1. Rows with equal medians share a place.
    pub fn place(&self, row: usize) -> Option<usize> {
        let median = self.ranked.iter().find(|ranked| ranked.0 == row)?.1?;
        let first = (self.ranked.iter()).position(|ranked| ranked.1 == Some(median))?;
        Some(first + 1)
    }
}

impl Analysis {
    /// Ranks the rows that have the budget of the reference, or the suite's whole budget if the
    /// reference finished no trial.
    pub fn ranking(&self, metric: Metric) -> Ranking {
        let (info, reference) = (|row: usize| &self.fuzzers[row].info, self.reference());
        let cap = (info(reference).max_programs).filter(|_| !self.finished(reference).is_empty());
        let (rows, set_apart): (Vec<usize>, Vec<usize>) = (0..self.fuzzers.len())
            .filter(|&row| info(row).installed)
            .partition(|&row| info(row).max_programs == cap);
        let with_median = |row| {
            let median = stats::median(&self.values(row, metric));
            (row, median.is_finite().then_some(median))
        };
        let score = |median: Option<f64>| match (median, metric.better) {
            (Some(median), Better::Higher) => median,
            (Some(median), Better::Lower) => -median,
            (None, _) => f64::NEG_INFINITY,
        };
        let mut ranked = Vec::from_iter(rows.into_iter().map(with_median));
        ranked.sort_by(|a, b| score(b.1).total_cmp(&score(a.1)));
        Ranking { ranked, set_apart }
    }
}
