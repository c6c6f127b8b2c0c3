//! Percentile bootstrap intervals, at 95%.

use rand::seq::IndexedRandom;

use crate::record::Estimate;
use crate::util::random::{Rng, Stream};

const RESAMPLES: usize = 4000;

/// With fewer units than this, resampling them understates the uncertainty of a mean badly.
const FEWEST_UNITS: usize = 10;
/// The range of five values holds their population's median 94% of the time, and of four, 88%.
pub const FEWEST_FOR_A_MEDIAN: usize = 5;

fn resample<'a, T>(units: &'a [T], rng: &mut Rng) -> Vec<&'a T> {
    units.iter().filter_map(|_| units.choose(rng)).collect()
}

fn interval(stream: Stream, mut resampled: impl FnMut(&mut Rng) -> f64) -> Option<[f64; 2]> {
    let mut rng = stream.rng();
    let mut values: Vec<f64> = (0..RESAMPLES)
        .map(|_| resampled(&mut rng))
        .filter(|value| value.is_finite())
        .collect();
    values.sort_by(f64::total_cmp);
    let tail = values.len() / 40;
    Some([*values.get(tail)?, values[values.len() - 1 - tail]])
}

/// Estimates `statistic` by resampling independent `units`. `None` if the statistic is not finite.
/// There is no interval if the units are too few or all agree.
pub fn bootstrap<T>(
    units: &[T],
    statistic: impl Fn(&[&T]) -> f64,
    stream: Stream,
) -> Option<Estimate> {
    let Estimate { value, interval } = of_clusters(units, &statistic, stream)?;
    let informative = units
        .iter()
        .filter(|unit| statistic(&[unit]).is_finite())
        .count();
    let interval = interval.filter(|[low, high]| low < high && informative >= FEWEST_UNITS);
    Some(Estimate { value, interval })
}

/// Like [`bootstrap`], for a statistic that may be undefined on a single cluster.
pub(super) fn of_clusters<T>(
    clusters: &[T],
    statistic: impl Fn(&[&T]) -> f64,
    stream: Stream,
) -> Option<Estimate> {
    let value = statistic(&Vec::from_iter(clusters));
    let interval = (clusters.len() >= FEWEST_UNITS)
        .then(|| interval(stream, |rng| statistic(&resample(clusters, rng))));
    value.is_finite().then_some(Estimate {
        value,
        interval: interval.flatten(),
    })
}

/// Estimates a `statistic` of sums over independent `clusters`. Resamples that all agree give no interval.
pub fn bootstrap_sums<const N: usize>(
    clusters: &[[f64; N]],
    statistic: fn([f64; N]) -> f64,
    stream: Stream,
) -> Option<Estimate> {
    let estimate = of_clusters(
        clusters,
        |drawn| statistic(total(drawn.iter().copied())),
        stream,
    )?;
    let interval = estimate.interval.filter(|[low, high]| low < high);
    Some(Estimate {
        interval,
        ..estimate
    })
}

pub(super) fn total<'a, const N: usize>(rows: impl IntoIterator<Item = &'a [f64; N]>) -> [f64; N] {
    (rows.into_iter()).fold([0.0; N], |sum, row| {
        std::array::from_fn(|at| sum[at] + row[at])
    })
}

/// Estimates a statistic of two groups, resampling each at its own size.
pub fn bootstrap_two<T>(
    groups: [&[T]; 2],
    statistic: impl Fn(&[&T], &[&T]) -> f64,
    stream: Stream,
) -> Option<Estimate> {
    of_two(groups, statistic, FEWEST_UNITS, stream)
}

fn of_two<T>(
    [a, b]: [&[T]; 2],
    statistic: impl Fn(&[&T], &[&T]) -> f64,
    fewest: usize,
    stream: Stream,
) -> Option<Estimate> {
    let value = statistic(&Vec::from_iter(a), &Vec::from_iter(b));
    let resampled = |rng: &mut Rng| statistic(&resample(a, rng), &resample(b, rng));
    let interval = (a.len().min(b.len()) >= fewest)
        .then(|| interval(stream, resampled))
        .flatten();
    value.is_finite().then_some(Estimate { value, interval })
}

/// NaN if there are no values.
pub fn median<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().copied().collect();
    values.sort_by(f64::total_cmp);
    match values.len() {
        0 => f64::NAN,
        count => values[(count - 1) / 2].midpoint(values[count / 2]),
    }
}

/// A fixed stream, so that a report is the same whenever it is drawn.
fn for_medians() -> Stream {
    Stream::new(0).named("medians")
}

pub fn median_estimate(values: &[f64]) -> Option<Estimate> {
    let resampled = |rng: &mut Rng| median(resample(values, rng));
    let interval = (values.len() >= FEWEST_FOR_A_MEDIAN)
        .then(|| interval(for_medians(), resampled))
        .flatten();
    (!values.is_empty()).then(|| Estimate {
        value: median(values),
        interval,
    })
}

/// The median of `to` minus the median of `from`.
pub fn median_change(from: &[f64], to: &[f64]) -> Option<Estimate> {
    let change =
        |from: &[&f64], to: &[&f64]| median(to.iter().copied()) - median(from.iter().copied());
    of_two([from, to], change, FEWEST_FOR_A_MEDIAN, for_medians())
}

pub fn mean<'a>(values: impl IntoIterator<Item = &'a f64>) -> f64 {
    let (sum, count) = values
        .into_iter()
        .fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// Of the mean. NaN for fewer than two values.
pub fn standard_error(values: &[f64]) -> f64 {
    let (centre, count) = (mean(values), values.len() as f64);
    let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
    (squares / (count * (count - 1.0))).sqrt()
}

/// The mean of `to` minus the mean of `from`, for counts so sparse that medians say nothing.
pub fn mean_change(from: &[f64], to: &[f64]) -> Option<Estimate> {
    let change = |from: &[&f64], to: &[&f64]| mean(to.iter().copied()) - mean(from.iter().copied());
    of_two([from, to], change, FEWEST_FOR_A_MEDIAN, for_medians())
}

/// The `centre` of `to` minus that of `from`, where values at the same place are resampled together.
pub fn paired_change(from: &[f64], to: &[f64], centre: impl Fn(&[f64]) -> f64) -> Option<Estimate> {
    let pairs: Vec<[f64; 2]> = from.iter().zip(to).map(|(&from, &to)| [from, to]).collect();
    let change = |drawn: &[&[f64; 2]]| {
        let [from, to] =
            [0, 1].map(|side| centre(&Vec::from_iter(drawn.iter().map(|pair| pair[side]))));
        to - from
    };
    let interval = (pairs.len() >= FEWEST_FOR_A_MEDIAN)
        .then(|| interval(for_medians(), |rng| change(&resample(&pairs, rng))))
        .flatten();
    let value = change(&Vec::from_iter(&pairs));
    value.is_finite().then_some(Estimate { value, interval })
}
