//! Two samples whose values come in pairs, compared by the ranks of their differences.

use super::Test;
use super::ranks::{MOST_FOR_EXACT, doubled_ranks};

/// The smallest p-value for this many pairs, reached when one side wins them all.
pub(super) fn smallest_paired_p(pairs: usize) -> f64 {
    (2.0 * 0.5_f64.powf(pairs as f64)).min(1.0)
}

/// Wilcoxon's two-sided signed-rank test, and whether `a` tends to be above `b`. Equal pairs are
/// left out, and tied differences share a rank.
pub fn signed_rank(a: &[f64], b: &[f64]) -> (Test, bool) {
    // Rounded, so that 3/60 - 1/60 and 5/60 - 3/60 are a tie.
    let differences = a.iter().zip(b).map(|(a, b)| ((a - b) * 1e9).round());
    let (sizes, are_above): (Vec<f64>, Vec<bool>) = differences
        .filter(|&difference| difference != 0.0)
        .map(|difference| (difference.abs(), difference > 0.0))
        .unzip();
    let ranks = doubled_ranks(&sizes, &[]);
    let [above, below] = [true, false].map(|side| {
        let own = ranks.iter().zip(&are_above).filter(|pair| *pair.1 == side);
        own.map(|(rank, _)| rank).sum::<usize>()
    });
    let tail = match ranks.len() <= MOST_FOR_EXACT {
        true => exact_tail(&ranks, above.min(below)),
        false => normal_tail(&ranks, above.abs_diff(below)),
    };
    let test = Test {
        p: (2.0 * tail).min(1.0),
        smallest_p: smallest_paired_p(a.len()),
    };
    (test, above > below)
}

/// The chance that the ranks which win a fair toss add up to at most `most`.
fn exact_tail(ranks: &[usize], most: usize) -> f64 {
    let mut ways = vec![0.0; most + 1];
    ways[0] = 1.0;
    for &rank in ranks {
        for sum in (rank..=most).rev() {
            ways[sum] += ways[sum - rank];
        }
    }
    ways.iter().sum::<f64>() * 0.5_f64.powi(ranks.len() as i32)
}

/// The normal approximation, corrected for continuity. `lead` is the difference between the two
/// sides' sums of doubled ranks, which makes it four times one side's distance from its mean.
fn normal_tail(ranks: &[usize], lead: usize) -> f64 {
    let variance: f64 = ranks.iter().map(|&rank| (rank as f64 / 4.0).powi(2)).sum();
    libm::erfc((lead as f64 / 4.0 - 0.5) / (2.0 * variance).sqrt()) / 2.0
}
