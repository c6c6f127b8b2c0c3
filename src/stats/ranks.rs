//! Two independent samples, compared by their ranks.

use super::Test;

/// Up to this many values in all, every way to split them is counted.
pub(super) const MOST_FOR_EXACT: usize = 200;

/// Vargha and Delaney's A12: the chance that a value of `a` is above one of `b`, with half for a tie.
pub fn a12(a: &[f64], b: &[f64]) -> f64 {
    let (ranks, size) = (doubled_ranks(a, b), a.len());
    let doubled_u = ranks[..size].iter().sum::<usize>() - size * (size + 1);
    doubled_u as f64 / (2 * size * b.len()) as f64
}

/// The smallest p-value for samples of sizes `a` and `b`, reached when they do not overlap.
pub fn smallest_p(a: usize, b: usize) -> f64 {
    (1..=a)
        .fold(2.0, |p, taken| p * taken as f64 / (b + taken) as f64)
        .min(1.0)
}

/// The two-sided Mann-Whitney test: twice the smaller tail of the rank sum, given the ties.
pub fn mann_whitney(a: &[f64], b: &[f64]) -> Test {
    let (fewer, more) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    let (ranks, size) = (doubled_ranks(fewer, more), fewer.len());
    let tail = match ranks.len() <= MOST_FOR_EXACT {
        true => exact_tail(&ranks, size),
        false => normal_tail(&ranks, size),
    };
    Test {
        p: (2.0 * tail).min(1.0),
        smallest_p: smallest_p(size, more.len()),
    }
}

/// Twice the ranks of `a`, then of `b`. Doubling makes integers of the mid-ranks that ties share.
pub(super) fn doubled_ranks(a: &[f64], b: &[f64]) -> Vec<usize> {
    let mut sorted = [a, b].concat();
    sorted.sort_by(f64::total_cmp);
    let rank = |value: &f64| {
        sorted.partition_point(|other| other < value)
            + sorted.partition_point(|other| other <= value)
            + 1
    };
    a.iter().chain(b).map(rank).collect()
}

fn exact_tail(ranks: &[usize], size: usize) -> f64 {
    let observed: usize = ranks[..size].iter().sum();
    // `ways[k][sum]`: the subsets of `k` of the ranks so far that have that sum.
    let mut ways: Vec<Vec<f64>> = (0..=size)
        .map(|taken| vec![0.0; 2 * ranks.len() * taken + 1])
        .collect();
    ways[0][0] = 1.0;
    for (seen, &rank) in ranks.iter().enumerate() {
        for taken in (0..size.min(seen + 1)).rev() {
            let (smaller, larger) = ways.split_at_mut(taken + 1);
            for (to, from) in larger[0][rank..].iter_mut().zip(&smaller[taken]) {
                *to += from;
            }
        }
    }
    let (sums, total) = (&ways[size], |part: &[f64]| part.iter().sum::<f64>());
    total(&sums[..=observed]).min(total(&sums[observed..])) / total(sums)
}

/// The normal approximation of the smaller tail, corrected for ties and for continuity.
fn normal_tail(ranks: &[usize], size: usize) -> f64 {
    let (all, size_f) = (ranks.len() as f64, size as f64);
    let centred = |&rank: &usize| (rank as f64 - all - 1.0) / 2.0;
    let squares: f64 = ranks.iter().map(|rank| centred(rank).powi(2)).sum();
    let variance = size_f * (all - size_f) * squares / (all * (all - 1.0));
    let distance = ranks[..size].iter().map(centred).sum::<f64>().abs() - 0.5;
    libm::erfc(distance / (2.0 * variance).sqrt()) / 2.0
}
