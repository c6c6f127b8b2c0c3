//! Whether a fuzzer has got worse. docs/checkpoints.md gives the rules.

mod comparable;

use serde::Serialize;

use super::contrast::Contrast;
use super::paired::Partner;
use super::{Analysis, Better, LeastChange, Metric, Needs, Paired, Samples, Side};
use crate::record::Estimate;
use crate::stats::{self, Test};
use crate::util::text::listed;
use comparable::{changed_settings, differences, is_measured_alike};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Regressed,
    Improved,
    Equivalent,
    Inconclusive,
    Incomparable,
}

/// What is judged, where that is not the default.
#[derive(Clone, Copy, Default)]
pub struct Criteria {
    /// The least change that counts, as a share of the old value, for every metric.
    pub minimum: Option<f64>,
    /// The one metric to judge, in place of the new suite's, or of all.
    pub metric: Option<Metric>,
}

pub struct Comparison {
    pub decision: Decision,
    /// What keeps the runs from being compared.
    pub differences: Vec<String>,
    pub changes: Vec<Change>,
    pub notes: Vec<String>,
}

pub struct Change {
    pub fuzzer: String,
    pub metric: Metric,
    /// The old value and the new value.
    pub values: [Option<f64>; 2],
    pub change: Option<Estimate>,
    /// A smaller change does not count, however significant it is.
    pub minimum: f64,
    pub test: Option<Test>,
    /// Which test it is.
    pub method: &'static str,
    /// The direction that the test found.
    is_higher: bool,
    is_identical: bool,
}

impl Decision {
    pub fn name(self) -> &'static str {
        match self {
            Self::Regressed => "regressed",
            Self::Improved => "improved",
            Self::Equivalent => "equivalent",
            Self::Inconclusive => "inconclusive",
            Self::Incomparable => "incomparable",
        }
    }
}

impl Change {
    /// The old side comes first. This is one of at most `comparisons` changes that are tested.
    fn of(
        sides: [Side; 2],
        (metric, least): (Metric, LeastChange),
        minimum: Option<f64>,
        comparisons: usize,
    ) -> Self {
        let fuzzer = sides[1].0.fuzzers[sides[1].1].info.name.clone();
        let paired = match metric.needs {
            Needs::Targets => Paired::by_target(sides),
            _ => Paired::of(sides, metric, Partner::ByPosition),
        };
        let mut change = match paired {
            Some(paired) => Self {
                fuzzer,
                metric,
                values: paired.shares.map(Some),
                change: Some(paired.change),
                minimum: 0.0,
                test: Some(paired.test),
                method: "permutation",
                is_higher: paired.change.value > 0.0,
                is_identical: paired.is_identical,
            },
            None => {
                let samples = Samples::of([sides[1], sides[0]], metric);
                let contrast = Contrast::of([1, 0], &samples, metric.centre, comparisons);
                let [new, old] = &samples.values;
                let is_constant =
                    samples.has_both() && old.iter().chain(new).all(|&value| value == old[0]);
                Self {
                    fuzzer,
                    metric,
                    values: [old, new].map(|values| {
                        Some(metric.centre.of(values)).filter(|centre| centre.is_finite())
                    }),
                    change: contrast.change,
                    minimum: 0.0,
                    test: contrast.test,
                    method: contrast.pairing.name(),
                    is_higher: contrast.is_higher,
                    is_identical: old == new || is_constant,
                }
            }
        };
        let old = change.values[0].unwrap_or(0.0);
        change.minimum = minimum.map_or((least.share_of_old * old).max(least.at_least), |share| {
            share * old
        });
        if change.is_identical {
            // Identical values need no test, and one would only make Holm's correction stricter.
            (change.change, change.test) = (change.change.map(|_| Estimate::exactly(0.0)), None);
        }
        change
    }

    /// The change, with its sign turned if need be so that more is better.
    fn gain(&self) -> Option<Estimate> {
        self.change.map(|change| match self.metric.better {
            Better::Higher => change,
            Better::Lower => Estimate {
                value: -change.value,
                interval: change.interval.map(|[low, high]| [-high, -low]),
            },
        })
    }

    pub fn decision(&self) -> Decision {
        // A mean can fall because of one trial while the ranks rise, and then nothing is shown.
        let is_significant = self.test.is_some_and(Test::is_significant)
            && self
                .change
                .is_some_and(|change| (change.value > 0.0) == self.is_higher);
        match self.gain() {
            _ if self.is_identical => Decision::Equivalent,
            Some(change) if is_significant && change.value < -self.minimum => Decision::Regressed,
            Some(change) if is_significant && change.value > self.minimum => Decision::Improved,
            // The interval rules out any loss above the minimum, which is all that a gate needs to
            // know.
            Some(Estimate {
                interval: Some([low, _]),
                ..
            }) if low >= -self.minimum => Decision::Equivalent,
            _ => Decision::Inconclusive,
        }
    }

    fn may_be_a_loss(&self) -> bool {
        self.decision() == Decision::Inconclusive
            && self
                .gain()
                .is_none_or(|change| change.value < -self.minimum)
    }
}

/// Compares every row that the two runs share, and notes those that only one of them has.
pub fn compare_runs(old: &Analysis, new: &Analysis, criteria: Criteria) -> Comparison {
    let pairs = matching_rows(old, new);
    let mut comparison = compare(old, new, &pairs, criteria);
    if pairs.is_empty() {
        comparison.decision = Decision::Incomparable;
        comparison.differences.push("fuzzers: the runs have none of the same name; name two with --old-fuzzer and --new-fuzzer".into());
    }
    for (side, (run, which)) in [(old, "old"), (new, "new")].into_iter().enumerate() {
        let infos = &run.manifest.fuzzers;
        let is_compared = |row: usize| {
            let series = &infos[row].role.series;
            pairs.iter().any(|pair| {
                pair[side] == row || series.is_some() && infos[pair[side]].role.series == *series
            })
        };
        let left_out: Vec<&str> = (0..infos.len())
            .filter(|&row| !is_compared(row))
            .map(|row| &*infos[row].name)
            .collect();
        if left_out.is_empty() {
            continue;
        }
        // A row that the new run lacks might have regressed, so the run cannot pass.
        if side == 0
            && matches!(
                comparison.decision,
                Decision::Improved | Decision::Equivalent
            )
        {
            comparison.decision = Decision::Inconclusive;
        }
        comparison.notes.push(format!(
            "Only in the {which} run, and not compared: {}.",
            listed(&left_out)
        ));
    }
    comparison
}

/// Rows are matched by name. A list of checkpoints is represented by its last one. If each run has
/// a single fuzzer, those two are matched whatever their names.
fn matching_rows(old: &Analysis, new: &Analysis) -> Vec<[usize; 2]> {
    let names = |run: &Analysis| {
        let infos = run.manifest.fuzzers.iter().map(|info| {
            info.role
                .series
                .clone()
                .unwrap_or_else(|| info.name.clone())
        });
        infos
            .zip(0..)
            .collect::<std::collections::BTreeMap<String, usize>>()
    };
    let (old, new) = (names(old), names(new));
    let mut pairs: Vec<[usize; 2]> = match (old.len(), new.len()) {
        (1, 1) => old
            .values()
            .zip(new.values())
            .map(|(&old, &new)| [old, new])
            .collect(),
        _ => old
            .iter()
            .filter_map(|(name, &row)| Some([row, *new.get(name)?]))
            .collect(),
    };
    pairs.sort_unstable();
    pairs
}

/// `pairs` are rows of `old` and of `new`.
pub fn compare(
    old: &Analysis,
    new: &Analysis,
    pairs: &[[usize; 2]],
    criteria: Criteria,
) -> Comparison {
    let mut comparison = Comparison {
        decision: Decision::Incomparable,
        differences: differences(old, new, pairs),
        changes: Vec::new(),
        notes: Vec::new(),
    };
    let chosen = criteria.metric.or(new.chosen_metric());
    if let Some(metric) = chosen.filter(|metric| !is_measured_alike(old, new, metric.needs)) {
        let key = metric.key;
        (comparison.differences).push(format!(
            "metric: the runs did not both measure `{key}`, or not in the same way"
        ));
    }
    if !comparison.differences.is_empty() {
        return comparison;
    }
    for (side, (run, which)) in [(old, "old"), (new, "new")].into_iter().enumerate() {
        let starvation = run.starvation(pairs.iter().map(|pair| pair[side]));
        let warning =
            starvation.map(|starvation| format!("STARVED in the {which} run: {starvation}"));
        comparison.notes.extend(warning);
    }
    let (mut has_broken, mut has_gaps) = (false, false);
    let measured = Metric::all()
        .filter(|metric| chosen.is_none_or(|chosen| chosen == *metric))
        .filter(|metric| is_measured_alike(old, new, metric.needs));
    let judged = Vec::from_iter(measured.filter_map(|metric| Some((metric, metric.least_change?))));
    for &[before, after] in pairs {
        let (was, is) = (&old.fuzzers[before], &new.fuzzers[after]);
        let (name, is_served) = (
            &is.info.name,
            is.info
                .model
                .as_ref()
                .is_some_and(|model| model.hash.is_empty()),
        );
        let (had, has) = (old.finished(before).len(), new.finished(after).len());
        if is.failed > 0 {
            let error = new
                .trials
                .iter()
                .find_map(|trial| trial.error.as_deref().filter(|_| trial.fuzzer == *name));
            comparison.notes.push(format!(
                "{name} failed {} of its trials in the new run: {}",
                is.failed,
                error.unwrap_or_default()
            ));
            // A server that is down says nothing of its model.
            has_broken |= has == 0 && had > 0 && was.failed == 0 && !is_served;
        }
        for (which, run, fuzzer, finished) in [("old", old, was, had), ("new", new, is, has)] {
            let planned = fuzzer.info.trials(run.manifest.trials);
            if finished < planned as usize && (was.info.installed || is.info.installed) {
                comparison.notes.push(format!(
                    "{} finished {finished} of its {planned} trials in the {which} run.",
                    fuzzer.info.name
                ));
                has_gaps = true;
            }
        }
        if had == 0 || has == 0 {
            continue;
        }
        let (sides, comparisons) = ([(old, before), (new, after)], judged.len() * pairs.len());
        let change = |&judged| Change::of(sides, judged, criteria.minimum, comparisons);
        comparison.changes.extend(judged.iter().map(change));
    }
    stats::holm(
        comparison
            .changes
            .iter_mut()
            .filter_map(|change| change.test.as_mut()),
    );
    if chosen.is_none()
        && (old.coverage.is_some() || new.coverage.is_some())
        && !is_measured_alike(old, new, Needs::SeedCoverage)
    {
        comparison.notes.push("Lines beyond the seeds are not compared: one run has no coverage, or the runs have other seeds.".into());
    }
    let changed = changed_settings(old, new, pairs);
    (comparison.notes).extend(
        (!changed.is_empty()).then(|| format!("Settings that differ: {}.", changed.join("; "))),
    );
    let has = |decision| {
        comparison
            .changes
            .iter()
            .any(|change| change.decision() == decision)
    };
    comparison.decision = if has_broken || has(Decision::Regressed) {
        Decision::Regressed
    } else if has_gaps || comparison.changes.is_empty() {
        Decision::Inconclusive
    } else if has(Decision::Improved) && !comparison.changes.iter().any(Change::may_be_a_loss) {
        Decision::Improved
    } else if has(Decision::Inconclusive) {
        Decision::Inconclusive
    } else {
        Decision::Equivalent
    };
    comparison
}
