//! Whether the detectors of one run do worse than those of another, on the samples that both have.

use std::collections::HashMap;

use super::{ByAdvisory, DetectionAnalysis, Score, Tally, paired};
use crate::analysis::regression::Decision;
use crate::record::Estimate;
use crate::record::detection::Sample;
use crate::stats::{Test, holm};
use crate::util::choice::Choice;
use crate::util::settings::changes;
use crate::util::text::counted;

/// The least change of a score that counts, unless the user gives one.
const LEAST_CHANGE: f64 = 0.05;

pub struct Comparison {
    pub decision: Decision,
    /// What keeps the runs from being compared.
    pub differences: Vec<String>,
    pub notes: Vec<String>,
    pub changes: Vec<Change>,
}

pub struct Change {
    pub detector: String,
    pub score: Score,
    /// The old value and the new one.
    pub values: [f64; 2],
    pub change: Estimate,
    pub minimum: f64,
    pub test: Test,
    /// No advisory differs.
    is_identical: bool,
}

impl Change {
    pub fn decision(&self) -> Decision {
        let is_large = self.test.is_significant() && self.change.value.abs() >= self.minimum;
        let rules_out_a_loss = self.is_identical
            || self
                .change
                .interval
                .is_some_and(|[low, high]| low < high && low > -self.minimum);
        match is_large {
            true if self.change.value < 0.0 => Decision::Regressed,
            true => Decision::Improved,
            false if rules_out_a_loss => Decision::Equivalent,
            false => Decision::Inconclusive,
        }
    }
}

/// `rows` is one old row and one new row; without it, rows are matched by name. `minimum` is a share of
/// the old value.
pub fn compare(
    runs: [&DetectionAnalysis; 2],
    rows: Option<[usize; 2]>,
    score: Option<Score>,
    minimum: Option<f64>,
) -> Comparison {
    let [old, new] = runs;
    let namesakes = new.rows().into_iter().filter_map(|row| {
        let was = old
            .rows()
            .into_iter()
            .find(|&was| old.name(was) == new.name(row))?;
        Some([was, row])
    });
    let mut pairs = rows.map_or_else(|| namesakes.collect(), |rows| vec![rows]);
    // Controls never change, so they would pass for a verdict on the rows that matter.
    if runs
        .iter()
        .any(|run| run.manifest.detectors.iter().any(|info| !info.is_control))
        && rows.is_none()
    {
        pairs.retain(|&[_, row]| !new.manifest.detectors[row].is_control);
    }
    let key = |sample: &Sample| (sample.split as usize, sample.id.clone());
    let [before, after] = runs.map(|run| {
        HashMap::<_, _>::from_iter(run.samples.iter().map(|sample| (key(sample), sample)))
    });
    let shared = Vec::from_iter(
        before
            .iter()
            .filter_map(|(key, was)| Some((*was, *after.get(key)?))),
    );
    let altered = shared
        .iter()
        .filter(|(was, is)| (&was.files, &was.labels) != (&is.files, &is.labels))
        .count();
    let [was, is] = runs.map(|run| run.manifest.protocol);
    let problems = [
        (was != is, format!("The protocol was {} and is {}.", was.name(), is.name())),
        (shared.is_empty(), "The runs have no sample in common.".into()),
        (altered > 0, format!("The code or the labels of {} differ; use the same data set, `seed` and `rustc`.", counted(altered, "sample"))),
        (pairs.is_empty(), "The runs have no detector of the same name, controls apart; name two with --old-detector and --new-detector.".into()),
        (runs.iter().any(|run| run.unfinished_trials() > 0), "A run is unfinished; resume it first.".into()),
    ];
    let differences = Vec::from_iter(
        problems
            .into_iter()
            .filter_map(|(holds, problem)| holds.then_some(problem)),
    );
    let mut comparison = Comparison {
        decision: Decision::Incomparable,
        differences,
        notes: Vec::new(),
        changes: Vec::new(),
    };
    if !comparison.differences.is_empty() {
        return comparison;
    }

    let is_shared =
        |sample: &Sample| before.contains_key(&key(sample)) && after.contains_key(&key(sample));
    comparison.notes.push(format!(
        "The scores are of the {} that both runs have, over all splits.",
        counted(shared.len(), "sample")
    ));
    for [was, is] in pairs {
        let (first, second) = (
            old.by_advisory(was, is_shared),
            new.by_advisory(is, is_shared),
        );
        let settings = changes(
            "",
            &old.manifest.suite["detectors"][was],
            &new.manifest.suite["detectors"][is],
        );
        comparison.notes.extend(
            (!settings.is_empty())
                .then(|| format!("In {}: {}.", new.name(is), settings.join("; "))),
        );
        let change = |score: Score| {
            let sums = |side: &ByAdvisory| {
                Vec::from_iter(side.values().map(|own| (score.sums)(&own.unforgiving())))
            };
            let ((change, test), values) = (
                paired(score, &first, &second)?,
                [value(score, &first)?, value(score, &second)?],
            );
            Some(Change {
                detector: new.name(is).to_owned(),
                score,
                values,
                change,
                minimum: minimum.map_or(LEAST_CHANGE, |share| share * values[0]),
                test,
                is_identical: sums(&first) == sums(&second),
            })
        };
        let scores = score.map_or(Score::TASKS.into(), |score| vec![score]);
        comparison
            .changes
            .extend(scores.into_iter().filter_map(change));
    }
    holm(comparison.changes.iter_mut().map(|change| &mut change.test));
    let is_given = |decision: &Decision| {
        comparison
            .changes
            .iter()
            .any(|change| change.decision() == *decision)
    };
    let by_weight = [
        Decision::Regressed,
        Decision::Inconclusive,
        Decision::Improved,
        Decision::Equivalent,
    ];
    comparison.decision = by_weight
        .into_iter()
        .find(is_given)
        .unwrap_or(Decision::Inconclusive);
    comparison
}

fn value(score: Score, advisories: &ByAdvisory) -> Option<f64> {
    let mut total = Tally::default();
    advisories
        .values()
        .for_each(|tally| total.add(tally.unforgiving(), 1.0));
    score.of(&total)
}
