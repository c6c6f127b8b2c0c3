//! Compares two figures that were measured on the same clusters, such as seeds.

use rand::Rng as _;

use super::Test;
use super::bootstrap::{of_clusters, total};
use crate::record::Estimate;
use crate::util::random::Stream;

/// Up to this many clusters that differ, every way to swap them is counted.
const MOST_FOR_EXACT: usize = 14;
const SWAPS: usize = 20_000;

/// A cluster's hits and tries, under the first treatment and under the second.
pub type Pair = [[f64; 2]; 2];

/// The second share minus the first, and the permutation test that swaps the treatments within each
/// cluster. `None` if either treatment has no tries.
pub fn paired_shares(clusters: &[Pair]) -> Option<(Estimate, Test)> {
    paired_sums(clusters, |[hits, tries]| hits / tries)
}

/// The same for any `statistic` of sums over the clusters.
pub fn paired_sums<const N: usize>(
    clusters: &[[[f64; N]; 2]],
    statistic: fn([f64; N]) -> f64,
) -> Option<(Estimate, Test)> {
    let change = |clusters: &mut dyn Iterator<Item = (&[[f64; N]; 2], bool)>| {
        let mut sums = [[0.0; N]; 2];
        for (pair, is_swapped) in clusters {
            for (side, numbers) in pair.iter().enumerate() {
                let sum = &mut sums[side ^ usize::from(is_swapped)];
                *sum = total([&*sum, numbers]);
            }
        }
        statistic(sums[1]) - statistic(sums[0])
    };
    let stream = Stream::new(0).named("pairs");
    let unswapped = |drawn: &[&[[f64; N]; 2]]| change(&mut drawn.iter().map(|&pair| (pair, false)));
    let estimate = of_clusters(clusters, unswapped, stream)?;
    let (differing, alike): (Vec<&[[f64; N]; 2]>, Vec<_>) =
        clusters.iter().partition(|[a, b]| a != b);
    let rest = [total(alike.iter().map(|[a, _]| a)); 2];
    let is_as_extreme = |swaps: &mut dyn FnMut(usize) -> bool| {
        let swapped = differing
            .iter()
            .enumerate()
            .map(|(at, &pair)| (pair, swaps(at)));
        let change = change(&mut swapped.chain([(&rest, false)]));
        change.is_nan() || change.abs() >= estimate.value.abs() - 1e-12
    };
    let (count, mut rng) = (differing.len(), stream.named("swaps").rng());
    let p = if count <= MOST_FOR_EXACT {
        let extreme = (0..1_u32 << count).filter(|way| is_as_extreme(&mut |at| way >> at & 1 == 1));
        extreme.count() as f64 / f64::from(1 << count)
    } else {
        let extreme = (0..SWAPS).filter(|_| is_as_extreme(&mut |_| rng.random()));
        (extreme.count() + 1) as f64 / (SWAPS + 1) as f64
    };
    let smallest_p = 0.5_f64
        .powi(clusters.len() as i32 - 1)
        .max(1.0 / (SWAPS + 1) as f64);
    Some((estimate, Test { p, smallest_p }))
}
