//! Measures how often the two tests of trials call a difference significant, when there is one and
//! when there is none. docs/statistics.md has the table that this prints.

use std::f64::consts::TAU;

use rand::Rng as _;

use super::{mann_whitney, signed_rank};
use crate::util::random::{Rng, Stream};

const RUNS: u32 = 4000;

/// Turns a trial's standard normal score into the value of a metric.
type Shape = fn(f64) -> f64;

const NORMAL: Shape = |score| score;
/// Zero in three trials of four, as counts of new signatures are.
const SPARSE: Shape = |score| (0.5 * score.exp()).floor();

/// By the Box-Muller transform.
fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.random::<f64>()).ln()).sqrt() * (TAU * rng.random::<f64>()).cos()
}

/// The percentage of runs that the paired and the unpaired test find significant. The two rows'
/// scores in a trial have this `correlation`, and their means are `shift` apart.
fn significant(shape: Shape, trials: usize, correlation: f64, shift: f64) -> [f64; 2] {
    let label = format!("{trials} {correlation} {shift}");
    let (mut rng, mut counts) = (Stream::new(1).named(&label).rng(), [0; 2]);
    for _ in 0..RUNS {
        let trial = |_| {
            let shared = correlation.sqrt() * normal(&mut rng);
            let mut score = || shared + (1.0 - correlation).sqrt() * normal(&mut rng);
            (shape(score() + shift), shape(score()))
        };
        let (a, b): (Vec<f64>, Vec<f64>) = (0..trials).map(trial).unzip();
        counts[0] += u32::from(signed_rank(&a, &b).0.is_significant());
        counts[1] += u32::from(mann_whitney(&a, &b).is_significant());
    }
    counts.map(|count| f64::from(100 * count) / f64::from(RUNS))
}

#[test]
fn pairing_keeps_false_alarms_to_five_percent_and_gains_power_where_trials_are_alike() {
    // Three standard errors above 5%.
    let most = 5.0 + 300.0 * (0.05 * 0.95 / f64::from(RUNS)).sqrt();
    for (name, shape, trials) in [
        ("normal", NORMAL, 6),
        ("normal", NORMAL, 10),
        ("sparse counts", SPARSE, 10),
    ] {
        for correlation in [0.0, 0.5, 0.9] {
            let [alarms, power] =
                [0.0, 1.0].map(|shift| significant(shape, trials, correlation, shift));
            println!(
                "| {name} | {trials} | {correlation} | {:.1} | {:.1} | {:.1} | {:.1} |",
                alarms[0], alarms[1], power[0], power[1]
            );
            assert!(alarms.iter().all(|&rate| rate <= most), "{alarms:?}");
            assert!(correlation < 0.9 || power[0] > power[1], "{power:?}");
        }
    }
}
