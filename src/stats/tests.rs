//! Checks the statistics against SciPy, statsmodels and brute force.

use proptest::collection::vec;
use proptest::prelude::*;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::*;
use crate::record::Estimate;
use crate::util::random::Stream;

/// The reference cases that tests/statistics/expected.py wrote.
fn cases(name: &str) -> Vec<Value> {
    let all: Value =
        serde_json::from_str(include_str!("../../tests/statistics/expected.json")).unwrap();
    field(&all, name)
}

fn field<T: DeserializeOwned>(case: &Value, name: &str) -> T {
    serde_json::from_value(case[name].clone()).unwrap()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found}, not {expected}"
    );
}

#[test]
fn mann_whitney_and_a12_are_scipys_with_and_without_ties() {
    for case in cases("ranks") {
        let (a, b, p): (Vec<f64>, Vec<f64>, f64) =
            (field(&case, "a"), field(&case, "b"), field(&case, "p"));
        assert_near(mann_whitney(&a, &b).p, p, 1e-9 * p);
        assert_near(a12(&a, &b), field(&case, "a12"), 1e-12);
    }
}

#[test]
fn the_signed_rank_test_is_scipys_with_ties_and_equal_pairs() {
    for case in cases("signed_ranks") {
        let (a, b, p): (Vec<f64>, Vec<f64>, f64) =
            (field(&case, "a"), field(&case, "b"), field(&case, "p"));
        let (test, is_higher) = signed_rank(&a, &b);
        assert_near(test.p, p, 1e-9 * p);
        assert_eq!(is_higher, field::<bool>(&case, "is_higher"));
        // As shares, equal differences are no longer equal floats.
        let [a, b] = [a, b].map(|counts| Vec::from_iter(counts.iter().map(|count| count / 60.0)));
        assert_eq!(signed_rank(&a, &b).0, test);
    }
}

#[test]
fn paired_intervals_are_near_scipys() {
    for case in cases("paired_medians") {
        let (a, b): (Vec<f64>, Vec<f64>) = (field(&case, "a"), field(&case, "b"));
        let found = paired_change(&a, &b, |values| median(values)).unwrap();
        let ([low, high], ends): ([f64; 2], _) = (field(&case, "change"), found.interval.unwrap());
        assert_near(found.value, field(&case, "value"), 1e-12);
        assert_near(ends[0], low, 0.1 * (high - low));
        assert_near(ends[1], high, 0.1 * (high - low));
    }
}

#[test]
fn six_pairs_carry_one_comparison_and_ten_carry_twenty_five() {
    assert_eq!(
        [1, 2, 3, 4, 6, 7, 12, 13, 25, 26].map(pairs_needed),
        [6, 7, 7, 8, 8, 9, 9, 10, 10, 11]
    );
}

#[test]
fn kaplan_meier_is_scipys() {
    for case in cases("survival") {
        let (times, came): (Vec<f64>, Vec<bool>) = (field(&case, "times"), field(&case, "came"));
        let waits: Vec<Wait> = times
            .into_iter()
            .zip(came)
            .map(|(time, came)| Wait { time, came })
            .collect();
        let (found, expected) = (
            Survival::of(&waits),
            field::<Vec<(f64, f64)>>(&case, "steps"),
        );
        assert_eq!(found.0.len(), expected.len());
        for (found, expected) in found.0.iter().zip(&expected) {
            assert_eq!(found.0, expected.0);
            assert_near(found.1, expected.1, 1e-12);
        }
        assert_eq!(
            found.median(),
            expected
                .iter()
                .find(|step| step.1 < 0.500_001)
                .map(|step| step.0)
        );
    }
}

#[test]
fn holm_is_statsmodels() {
    for case in cases("holm") {
        let mut tests: Vec<Test> = field::<Vec<f64>>(&case, "p")
            .into_iter()
            .map(|p| Test { p, smallest_p: 0.0 })
            .collect();
        holm(&mut tests);
        for (test, expected) in tests.iter().zip(field::<Vec<f64>>(&case, "adjusted")) {
            assert_near(test.p, expected, 1e-12);
        }
    }
}

#[test]
fn the_paired_test_is_scipys() {
    for case in cases("paired") {
        let clusters: Vec<Pair> = field(&case, "clusters");
        let (change, test) = paired_shares(&clusters).unwrap();
        assert_near(change.value, field(&case, "change"), 1e-12);
        // Past 14 clusters our p-value is sampled, while SciPy's is still exact.
        assert_near(
            test.p,
            field(&case, "p"),
            if clusters.len() > 14 { 0.01 } else { 1e-12 },
        );
    }
}

#[test]
fn intervals_of_medians_are_near_scipys() {
    for case in cases("medians") {
        let (a, b): (Vec<f64>, Vec<f64>) = (field(&case, "a"), field(&case, "b"));
        for (found, name) in [
            (median_estimate(&a), "interval"),
            (median_change(&a, &b), "change"),
        ] {
            let (found, [low, high]): (_, [f64; 2]) =
                (found.unwrap().interval.unwrap(), field(&case, name));
            assert_near(found[0], low, 0.1 * (high - low));
            assert_near(found[1], high, 0.1 * (high - low));
        }
    }
    assert_eq!(
        median_estimate(&[1.0, 2.0, 3.0, 9.0]),
        Some(Estimate {
            value: 2.5,
            interval: None
        })
    );
}

#[test]
fn the_interval_of_a_share_is_that_of_the_binomial() {
    let units: Vec<f64> = (0..400).map(|at| f64::from(at % 4 == 0)).collect();
    let mean = |units: &[&f64]| units.iter().copied().sum::<f64>() / units.len() as f64;
    let Estimate { value, interval } = bootstrap(&units, mean, Stream::new(1)).unwrap();
    let ([low, high], reach) = (interval.unwrap(), 1.96 * (0.25 * 0.75 / 400.0_f64).sqrt());
    assert_eq!(value, 0.25);
    assert_near(low, 0.25 - reach, 0.004);
    assert_near(high, 0.25 + reach, 0.004);
    assert_eq!(bootstrap(&[], mean, Stream::new(1)), None);
    for too_little in [&units[..9], &[0.0; 50]] {
        assert_eq!(
            bootstrap(too_little, mean, Stream::new(1))
                .unwrap()
                .interval,
            None
        );
    }
}

#[test]
fn five_trials_carry_six_comparisons_and_not_seven() {
    assert_eq!([1, 2, 6, 7].map(trials_needed), [4, 5, 5, 6]);
    for (rows, is_underpowered) in [(6, false), (7, true)] {
        let mut tests =
            vec![mann_whitney(&[1.0, 2.0, 3.0, 4.0, 5.0], &[6.0, 7.0, 8.0, 9.0, 10.0]); rows];
        holm(&mut tests);
        assert!(
            tests
                .iter()
                .all(|test| test.is_underpowered() == is_underpowered
                    && test.is_significant() != is_underpowered)
        );
    }
}

proptest! {
    #![proptest_config(crate::util::testing::seeded_cases(200))]

    #[test]
    fn the_signed_rank_test_equals_listing_every_swap(pairs in vec((0..5_i32, 0..5_i32), 1..10)) {
        let differences = Vec::from_iter(pairs.iter().map(|(a, b)| a - b).filter(|&difference| difference != 0));
        // The sum of the signed ranks, found without ranking: from the signs of the Walsh averages.
        let lead = |swaps: u32| {
            let signed = Vec::from_iter(differences.iter().enumerate().map(|(at, &one)| if swaps >> at & 1 == 1 { -one } else { one }));
            let sums = (0..signed.len()).flat_map(|x| (0..=x).map(move |y| (x, y)));
            sums.map(|(x, y)| (signed[x] + signed[y]).signum()).sum::<i32>()
        };
        let ways = 1_u32 << differences.len();
        let as_extreme = (0..ways).filter(|&swaps| lead(swaps).abs() >= lead(0).abs()).count();
        let (a, b): (Vec<f64>, Vec<f64>) = pairs.iter().map(|&(a, b)| (f64::from(a), f64::from(b))).unzip();
        let (test, is_higher) = signed_rank(&a, &b);
        assert_near(test.p, as_extreme as f64 / f64::from(ways), 1e-12);
        prop_assert_eq!(is_higher, lead(0) > 0);
        prop_assert!(test.p >= test.smallest_p);
    }

    #[test]
    fn rank_figures_equal_those_from_listing_every_split(a in vec(0..5_u8, 1..6), b in vec(0..5_u8, 1..6)) {
        let [a, b] = [a, b].map(|sample| sample.into_iter().map(f64::from).collect::<Vec<_>>());
        let all = [&a[..], &b[..]].concat();
        let wins = |side: u32| {
            let pairs = (0..all.len()).flat_map(|x| (0..all.len()).map(move |y| (x, y)));
            let across = pairs.filter(|&(x, y)| side >> x & 1 == 1 && side >> y & 1 == 0);
            across.map(|(x, y)| f64::from(all[x] > all[y]) + f64::from(all[x] == all[y]) / 2.0).sum::<f64>()
        };
        let splits: Vec<f64> = (0..1_u32 << all.len()).filter(|side| side.count_ones() as usize == a.len()).map(wins).collect();
        let observed = wins((1 << a.len()) - 1);
        let tail = splits.iter().filter(|&&u| u <= observed).count().min(splits.iter().filter(|&&u| u >= observed).count());
        let test = mann_whitney(&a, &b);
        assert_near(test.p, (2.0 * tail as f64 / splits.len() as f64).min(1.0), 1e-12);
        assert_near(a12(&a, &b), observed / (a.len() * b.len()) as f64, 1e-12);
        prop_assert!(test.p >= test.smallest_p - 1e-12);
    }
}
