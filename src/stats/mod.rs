//! Statistics, as pure functions. docs/statistics.md says where each is used.

mod bootstrap;
mod paired;
mod ranks;
mod sequential;
mod signed_ranks;
#[cfg(test)]
mod simulation;
mod spread;
mod student;
mod survival;
#[cfg(test)]
mod tests;

pub use bootstrap::{
    FEWEST_FOR_A_MEDIAN, bootstrap, bootstrap_sums, bootstrap_two, mean, mean_change, median,
    median_change, median_estimate, paired_change, standard_error,
};
pub use paired::{Pair, paired_shares, paired_sums};
pub use ranks::{a12, mann_whitney, smallest_p};
pub use sequential::look_at;
pub use signed_ranks::signed_rank;
pub use spread::Spread;
pub use survival::{Survival, Wait};

/// The significance level of every test.
pub const ALPHA: f64 = 0.05;

/// A two-sided test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Test {
    pub p: f64,
    /// The smallest `p` that this number of observations could give.
    pub smallest_p: f64,
}

impl Test {
    pub fn is_significant(self) -> bool {
        self.p < ALPHA
    }

    pub fn is_underpowered(self) -> bool {
        !self.is_significant() && self.smallest_p >= ALPHA
    }
}

/// Holm's correction of a family of tests.
pub fn holm<'a>(family: impl IntoIterator<Item = &'a mut Test>) {
    let mut family: Vec<&mut Test> = family.into_iter().collect();
    family.sort_by(|a, b| a.p.total_cmp(&b.p));
    let (size, mut so_far) = (family.len(), 0.0_f64);
    let rejected = (family.iter().zip((1..=size).rev()))
        .take_while(|(test, left)| test.p * (*left as f64) < ALPHA)
        .count();
    for (rank, test) in family.into_iter().enumerate() {
        so_far = so_far.max(test.p * (size - rank) as f64).min(1.0);
        test.p = so_far;
        // The best case is that this test is the next to be rejected, so correct it at that rank.
        test.smallest_p = (test.smallest_p * (size - rejected.min(rank)) as f64).min(1.0);
    }
}

/// The fewest trials per row for which one of `comparisons` tests can be significant.
pub fn trials_needed(comparisons: usize) -> usize {
    let is_enough = |&trials: &usize| smallest_p(trials, trials) * (comparisons as f64) < ALPHA;
    (1..).find(is_enough).unwrap_or(usize::MAX)
}

/// The fewest pairs of trials for which one of `comparisons` paired tests can be significant.
pub fn pairs_needed(comparisons: usize) -> usize {
    let is_enough =
        |&pairs: &usize| signed_ranks::smallest_paired_p(pairs) * (comparisons as f64) < ALPHA;
    (1..).find(is_enough).unwrap_or(usize::MAX)
}
