//! A share in two rows, compared seed by seed.

use std::collections::BTreeMap;

use super::{Analysis, Metric, TrialSummary};
use crate::record::Estimate;
use crate::stats::{self, Pair, Test};

/// A share in two rows, with the same seeds set against each other.
pub struct Paired {
    pub shares: [f64; 2],
    pub change: Estimate,
    pub test: Test,
    /// The two agree in every group.
    pub is_identical: bool,
}

impl Paired {
    /// Uses the trials that both rows have, each cut to the shorter of the two, because the
    /// permutation test swaps sides of equal size. `None` if `metric` is not a share, or no data is
    /// left.
    pub fn of([first, second]: [&[&TrialSummary]; 2], metric: Metric) -> Option<Self> {
        let (tries, mut groups) = (metric.tries?, BTreeMap::<u16, Pair>::new());
        for trials in first
            .iter()
            .filter_map(|&one| Some([one, *second.iter().find(|other| other.trial == one.trial)?]))
        {
            let [first, second] = trials.map(|trial| tries(&trial.clusters));
            for (side, &(group, is_hit)) in first
                .iter()
                .zip(second)
                .flat_map(|(one, other)| [(0, one), (1, other)])
            {
                let sum = &mut groups.entry(group).or_default()[side];
                *sum = [sum[0] + f64::from(is_hit), sum[1] + 1.0];
            }
        }
        let groups: Vec<Pair> = groups.into_values().collect();
        let (change, test) = stats::paired_shares(&groups)?;
        let total =
            |side: usize, part: usize| groups.iter().map(|pair| pair[side][part]).sum::<f64>();
        Some(Self {
            shares: [0, 1].map(|side| total(side, 0) / total(side, 1)),
            change,
            test,
            is_identical: groups.iter().all(|[a, b]| a == b),
        })
    }
}

impl Analysis {
    /// The share of programs accepted, in each row that masks the same seeds as the reference,
    /// against the reference. The tests are corrected as one family.
    pub fn paired_with_reference(&self) -> Vec<(usize, Paired)> {
        let reference = self.reference();
        let masked_corpus = |row: usize| {
            let own = self.fuzzers[row].info.corpus.as_ref();
            self.manifest
                .masking(row)
                .map(|_| own.map(|corpus| &corpus.hash))
        };
        let alike = (0..self.fuzzers.len()).filter(|&row| {
            row != reference
                && masked_corpus(row).is_some()
                && masked_corpus(row) == masked_corpus(reference)
        });
        let pair = |row| {
            let trials = [self.finished(reference), self.finished(row)];
            Some((
                row,
                Paired::of([&trials[0], &trials[1]], Metric::SHARE_ACCEPTED)?,
            ))
        };
        let mut rows: Vec<(usize, Paired)> = alike.filter_map(pair).collect();
        stats::holm(rows.iter_mut().map(|(_, paired)| &mut paired.test));
        rows
    }
}
