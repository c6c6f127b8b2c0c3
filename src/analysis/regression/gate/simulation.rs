//! Runs gates on trials that are drawn from real ones. docs/regressions.md has the table that this prints.

use std::collections::{BTreeMap, HashMap};

use rand::Rng as _;
use rand::seq::IndexedRandom;

use super::{DEFAULT_MAX_PROGRAMS, FEWEST_TRIALS};
use crate::analysis::Metric;
use crate::analysis::regression::{Change, Comparison, Decision, decide};
use crate::stats;
use crate::util::random::{Rng, Stream};

/// 200 trials of `semantic` on the embedded seeds and rustc 1.95.0.
const TRIALS: &str = include_str!("../../../../tests/gate/semantic-trials.csv");
const PROGRAMS: f64 = 60.0;
const GATES: usize = 100;
/// All that a gate judges by default in a run without coverage or targets.
const METRICS: [Metric; 5] = [
    Metric::NEW_SIGNATURES,
    Metric::ERROR_CODES,
    Metric::SHARE_ACCEPTED,
    Metric::SHARE_USABLE,
    Metric::PROGRAMS,
];

type Trial = [f64; METRICS.len()];

fn real_trials() -> Vec<Trial> {
    let mut reader = csv::Reader::from_reader(TRIALS.as_bytes());
    let trial = |row: csv::Result<HashMap<String, f64>>| {
        let row = row.unwrap();
        let shares = ["accepted", "attempts"].map(|key| row[key]);
        [
            row["new_bugs"],
            row["error_codes"],
            shares[0] / PROGRAMS,
            PROGRAMS / shares[1],
            PROGRAMS,
        ]
    };
    reader.deserialize().map(trial).collect()
}

/// The chance of keeping each accepted program or error code, for a fuzzer that loses this many times
/// the least change.
fn chance_to_keep(pool: &[Trial], metric: usize, loss: f64) -> f64 {
    let (mean, least) = (
        stats::mean(pool.iter().map(|trial| &trial[metric])),
        METRICS[metric].least_change.unwrap(),
    );
    1.0 - loss * (least.share_of_old * mean).max(least.at_least) / mean
}

/// The verdict, and the programs of each run. The two runs share no seeds, which is the slower case.
fn gate(pool: &[Trial], (weakened, keep): (usize, f64), rng: &mut Rng) -> (Decision, f64) {
    let (mut trials, mut drawn) = (FEWEST_TRIALS, Vec::<[Trial; 2]>::new());
    let unit = if METRICS[weakened].is_share() {
        PROGRAMS
    } else {
        1.0
    };
    for look in 1.. {
        drawn.resize_with(trials as usize, || {
            let [old, mut new] = [(); 2].map(|()| *pool.choose(rng).unwrap());
            let kept = (0..(new[weakened] * unit).round() as u32).filter(|_| rng.random_bool(keep));
            new[weakened] = kept.count() as f64 / unit;
            [old, new]
        });
        let change = |(at, metric): (usize, Metric)| {
            let pairs = Vec::from_iter(drawn.iter().map(|pair| pair.map(|trial| trial[at])));
            let change = Change::unknown("semantic", metric, PROGRAMS).tested_at(look, &pairs);
            change.with_minimum(metric.least_change.unwrap(), None)
        };
        let mut changes = Vec::from_iter(METRICS.into_iter().enumerate().map(change));
        let comparison = Comparison {
            decision: decide(&mut changes, true),
            changes,
            differences: Vec::new(),
            notes: Vec::new(),
            pairs: Vec::new(),
            has_gaps: false,
        };
        match comparison.next_look(trials, DEFAULT_MAX_PROGRAMS) {
            Some(next) => trials = next,
            None => return (comparison.decision, f64::from(trials) * PROGRAMS),
        }
    }
    unreachable!()
}

/// How often each verdict comes, when `metric` loses this many times its least change.
fn verdicts(metric: Metric, loss: f64) -> impl Fn(Decision) -> usize {
    let (pool, weakened) = (
        real_trials(),
        METRICS.iter().position(|own| *own == metric).unwrap(),
    );
    let weakening = (weakened, chance_to_keep(&pool, weakened, loss));
    let mut rng = Stream::new(1)
        .named(&format!("{} {loss}", metric.key))
        .rng();
    let (decisions, programs): (Vec<Decision>, Vec<f64>) =
        (0..GATES).map(|_| gate(&pool, weakening, &mut rng)).unzip();
    let mut counts = BTreeMap::<&str, usize>::new();
    for decision in decisions {
        *counts.entry(decision.name()).or_default() += 1;
    }
    let (median, most) = (
        stats::median(&programs),
        programs.iter().copied().fold(0.0, f64::max),
    );
    println!(
        "{} loses {loss}: {counts:?}; programs: median {median}, most {most}",
        metric.key
    );
    move |decision| counts.get(decision.name()).copied().unwrap_or(0)
}

#[test]
fn a_fuzzer_is_equivalent_to_itself() {
    let count = verdicts(Metric::SHARE_ACCEPTED, 0.0);
    assert!(count(Decision::Equivalent) >= 90 && count(Decision::Regressed) <= 5);
}

#[test]
fn a_loss_of_twice_the_least_change_is_a_regression() {
    for metric in [Metric::SHARE_ACCEPTED, Metric::ERROR_CODES] {
        assert!(verdicts(metric, 2.0)(Decision::Regressed) >= 90);
    }
}

#[test]
fn a_loss_of_the_least_change_seldom_passes() {
    for metric in [Metric::SHARE_ACCEPTED, Metric::ERROR_CODES] {
        let count = verdicts(metric, 1.0);
        assert!(count(Decision::Equivalent) + count(Decision::Improved) <= 5);
    }
}

#[test]
fn a_few_trials_without_a_signature_do_not_show_that_none_was_lost() {
    let decision = |trials: usize| {
        let change =
            Change::unknown("a", METRICS[0], PROGRAMS).tested_at(1, &vec![[0.0; 2]; trials]);
        change
            .with_minimum(METRICS[0].least_change.unwrap(), None)
            .decision()
    };
    // By the rule of three, a rate of 0.1 is ruled out after about 30.
    assert_eq!(
        [20, 30].map(decision),
        [Decision::Inconclusive, Decision::Equivalent]
    );
}
