//! Whether a fuzzer has got worse. docs/regressions.md gives the rules.

mod change;
mod comparable;
pub mod gate;

use serde::Serialize;

use super::{Analysis, LeastChange, Metric, Needs, Side};
use crate::stats;
use crate::util::text::listed;
pub use change::Change;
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
    /// In a gate, how often the runs have been compared, counting this time.
    pub look: Option<u32>,
}

pub struct Comparison {
    pub decision: Decision,
    /// What keeps the runs from being compared.
    pub differences: Vec<String>,
    pub changes: Vec<Change>,
    pub notes: Vec<String>,
    /// The rows that are compared, of the old run and of the new.
    pub pairs: Vec<[usize; 2]>,
    /// Some trial or row is missing, which more trials would not mend.
    pub has_gaps: bool,
}

impl Comparison {
    /// The inconclusive change that would take the most programs to settle, if that would settle all.
    pub fn hardest_to_settle(&self) -> Option<&Change> {
        let open =
            || (self.changes.iter()).filter(|change| change.decision() == Decision::Inconclusive);
        let can_settle = self.decision == Decision::Inconclusive
            && open().all(|change| change.trials_needed().is_some());
        open()
            .filter(|_| can_settle)
            .max_by_key(|change| change.trials_needed())
    }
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
        comparison.has_gaps |= side == 0;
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
        pairs: pairs.to_vec(),
        has_gaps: false,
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
        let change = |&judged| change_of(sides, judged, criteria, comparisons);
        comparison.changes.extend(judged.iter().map(change));
    }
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
    comparison.has_gaps = has_gaps || comparison.changes.is_empty();
    comparison.decision = match decide(&mut comparison.changes, criteria.look.is_some()) {
        _ if has_broken => Decision::Regressed,
        decision if comparison.has_gaps && decision != Decision::Regressed => {
            Decision::Inconclusive
        }
        decision => decision,
    };
    comparison
}

/// The old side comes first. This is one of at most `comparisons` changes that are tested.
fn change_of(
    sides: [Side; 2],
    (metric, least): (Metric, LeastChange),
    criteria: Criteria,
    comparisons: usize,
) -> Change {
    let (run, row) = sides[1];
    let programs = stats::mean(&run.values(row, Metric::PROGRAMS));
    let change = Change::unknown(&run.fuzzers[row].info.name, metric, programs);
    let change = match criteria.look {
        Some(look) => change.tested_at(look, &gate::pairs_of_trials(sides, metric)),
        None => change.tested_once(sides, comparisons),
    };
    change.with_minimum(least, criteria.minimum)
}

/// Corrects the tests as one family, and sums them up. A gate can run more trials, so it does not let a
/// gain in one metric pass while another is open.
fn decide(changes: &mut [Change], is_gate: bool) -> Decision {
    stats::holm(changes.iter_mut().filter_map(|change| change.test.as_mut()));
    let has = |decision| changes.iter().any(|change| change.decision() == decision);
    let is_open = has(Decision::Inconclusive);
    if has(Decision::Regressed) {
        Decision::Regressed
    } else if has(Decision::Improved)
        && !(is_open && is_gate)
        && !changes.iter().any(Change::may_be_a_loss)
    {
        Decision::Improved
    } else if is_open {
        Decision::Inconclusive
    } else {
        Decision::Equivalent
    }
}
