//! A share in two rows, compared seed by seed.

use std::collections::{BTreeMap, HashMap};

use super::clusters::Try;
use super::samples::have_one_order_of_seeds;
use super::{Analysis, Metric, Side};
use crate::record::Estimate;
use crate::stats::{self, Pair, Test};

/// A share in two rows, over the programs or attempts that have a partner in the other row.
pub struct Paired {
    pub shares: [f64; 2],
    pub change: Estimate,
    pub test: Test,
    pub pairs: u64,
    /// How many of each row's programs or attempts have no partner, and so were left out.
    pub left_out: [u64; 2],
    /// The two agree in every group.
    pub is_identical: bool,
}

/// How a try finds its partner in the same trial of the other row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Partner {
    /// From the same hole or seed. This says how two rows do on the same work.
    ByOrigin,
    /// At the same place in the trial. This says how two rows do overall: matching by origin would
    /// leave out just those programs that one row compiles and the other discards.
    ByPosition,
}

impl Paired {
    /// Every try gets one partner or none, because the permutation test swaps sides of equal size.
    /// `None` if `metric` is not a share, or no try has a partner.
    pub fn of(sides: [Side; 2], metric: Metric, partner: Partner) -> Option<Self> {
        let (tries, mut groups) = (metric.tries?, BTreeMap::<u32, Pair>::new());
        let mut count = |side: usize, one: Try| {
            let sum = &mut groups.entry(one.group()).or_default()[side];
            *sum = [sum[0] + f64::from(one.is_hit), sum[1] + 1.0];
        };
        let trials = sides.map(|(analysis, row)| analysis.finished(row));
        for one in &trials[0] {
            let Some(other) = trials[1].iter().find(|other| other.trial == one.trial) else {
                continue;
            };
            let both = [one, other].map(|trial| tries(&trial.clusters));
            if partner == Partner::ByOrigin && both.iter().all(|tries| tries.has_seeds) {
                // Rows discard different attempts, so equal positions soon hold different seeds.
                let mut left = both.map(|tries| tries.in_order.clone());
                take_partners(&mut left, |one| (one.cluster, one.hole), &mut count);
                take_partners(&mut left, |one| (one.cluster, 0), &mut count);
            } else {
                for (&one, &other) in both[0].in_order.iter().zip(&both[1].in_order) {
                    count(0, one);
                    count(1, other);
                }
            }
        }
        Self::of_groups(&Vec::from_iter(groups.into_values()), |side| {
            let sizes = (trials[side].iter()).map(|trial| tries(&trial.clusters).in_order.len());
            sizes.sum()
        })
    }

    /// `tries_of` counts all the tries of a side, whether or not they have a partner.
    pub(super) fn of_groups(groups: &[Pair], tries_of: impl Fn(usize) -> usize) -> Option<Self> {
        let (change, test) = stats::paired_shares(groups)?;
        let total =
            |side: usize, part: usize| groups.iter().map(|pair| pair[side][part]).sum::<f64>();
        let pairs = total(0, 1) as u64;
        Some(Self {
            shares: [0, 1].map(|side| total(side, 0) / total(side, 1)),
            change,
            test,
            pairs,
            left_out: [0, 1].map(|side| tries_of(side) as u64 - pairs),
            is_identical: groups.iter().all(|[a, b]| a == b),
        })
    }
}

/// For each `key`, takes as many of its earliest tries from each side as both sides have.
fn take_partners(
    sides: &mut [Vec<Try>; 2],
    key: impl Fn(Try) -> (u32, u16),
    mut take: impl FnMut(usize, Try),
) {
    let mut wanted = HashMap::<_, [u32; 2]>::new();
    for (side, tries) in sides.iter().enumerate() {
        for &one in tries {
            wanted.entry(key(one)).or_default()[side] += 1;
        }
    }
    for counts in wanted.values_mut() {
        *counts = [counts[0].min(counts[1]); 2];
    }
    for (side, tries) in sides.iter_mut().enumerate() {
        tries.retain(|&one| {
            let wanted = &mut wanted.entry(key(one)).or_default()[side];
            let has_partner = *wanted > 0;
            if has_partner {
                *wanted -= 1;
                take(side, one);
            }
            !has_partner
        });
    }
}

impl Analysis {
    /// The share of programs accepted, in each row that masks the same seeds as the reference,
    /// against the reference. The tests are corrected as one family.
    pub fn paired_with_reference(&self) -> Vec<(usize, Paired)> {
        let reference = self.reference();
        let sides = |row| [(self, reference), (self, row)];
        let masks = |row| self.manifest.masking(row).is_some();
        let alike = (0..self.fuzzers.len()).filter(|&row| {
            row != reference
                && masks(row)
                && masks(reference)
                && have_one_order_of_seeds(sides(row))
        });
        let paired = |row| Paired::of(sides(row), Metric::SHARE_ACCEPTED, Partner::ByOrigin);
        let pair = |row| Some((row, paired(row)?));
        let mut rows: Vec<(usize, Paired)> = alike.filter_map(pair).collect();
        stats::holm(rows.iter_mut().map(|(_, paired)| &mut paired.test));
        rows
    }
}
