//! Whether a fuzzer has got worse. docs/checkpoints.md gives the rules.

use serde::Serialize;
use serde_json::Value;

use super::contrast::Contrast;
use super::{Analysis, Metric, Paired};
use crate::record::{FuzzerInfo, Manifest};
use crate::stats::{self, Estimate, Test};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Regressed,
    Improved,
    Equivalent,
    Inconclusive,
    Incomparable,
}

/// A row of a run.
pub type Side<'a> = (&'a Analysis, usize);

pub struct Comparison {
    pub verdict: Verdict,
    /// What keeps the runs from being compared.
    pub differences: Vec<String>,
    pub changes: Vec<Change>,
    pub notes: Vec<String>,
}

pub struct Change {
    pub fuzzer: String,
    pub metric: Metric,
    /// Old and new.
    pub values: [Option<f64>; 2],
    pub change: Option<Estimate>,
    /// A smaller change does not count, however sure.
    pub minimum: f64,
    pub test: Option<Test>,
    is_identical: bool,
}

impl Verdict {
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

/// Each metric's minimum: a share of the old value, and the least that it can be.
const JUDGED: [(Metric, f64, f64); 7] = [
    (Metric::LinesBeyondSeeds, 0.1, 5.0),
    (Metric::LinesCovered, 0.02, 0.0),
    (Metric::NEW_SIGNATURES, 0.1, 0.1),
    (Metric::ErrorCodes, 0.1, 2.0),
    (Metric::ShareAccepted, 0.1, 0.02),
    (Metric::ShareUsable, 0.1, 0.02),
    (Metric::Programs, 0.1, 1.0),
];

impl Change {
    fn of(
        sides: [Side; 2],
        (metric, share, least): (Metric, f64, f64),
        minimum: Option<f64>,
    ) -> Self {
        let [old, new] = sides.map(|(analysis, row)| analysis.values(row, metric));
        let trials = sides.map(|(analysis, row)| analysis.finished(row));
        let (values, change, test, is_identical) =
            match Paired::of([&trials[0], &trials[1]], metric) {
                Some(paired) => (
                    paired.shares.map(Some),
                    Some(paired.change),
                    Some(paired.test),
                    paired.is_identical,
                ),
                None => {
                    let Contrast { change, test, .. } = Contrast::of([1, 0], &new, &old);
                    // Most trials find no signature, so the median would stay at zero as the last ones were lost.
                    let (centres, change) = match metric {
                        Metric::NEW_SIGNATURES => (
                            [&old, &new].map(stats::mean),
                            stats::mean_change(&old, &new),
                        ),
                        _ => ([&old, &new].map(stats::median), change),
                    };
                    let is_constant = !old.is_empty()
                        && !new.is_empty()
                        && old.iter().chain(&new).all(|&value| value == old[0]);
                    (
                        centres.map(|centre| Some(centre).filter(|centre| centre.is_finite())),
                        change,
                        test,
                        old == new || is_constant,
                    )
                }
            };
        let old = values[0].unwrap_or(0.0);
        Self {
            fuzzer: sides[1].0.fuzzers[sides[1].1].info.name.clone(),
            minimum: minimum.map_or((share * old).max(least), |share| share * old),
            change: if is_identical {
                change.map(|_| Estimate::exactly(0.0))
            } else {
                change
            },
            // There is nothing to test, and the other tests need not pay for it.
            test: test.filter(|_| !is_identical),
            metric,
            values,
            is_identical,
        }
    }

    pub fn verdict(&self) -> Verdict {
        let is_significant = self.test.is_some_and(Test::is_significant);
        match self.change {
            _ if self.is_identical => Verdict::Equivalent,
            Some(change) if is_significant && change.value < -self.minimum => Verdict::Regressed,
            Some(change) if is_significant && change.value > self.minimum => Verdict::Improved,
            // As a gate needs it: no loss above the minimum is left open.
            Some(Estimate {
                interval: Some([low, _]),
                ..
            }) if low >= -self.minimum => Verdict::Equivalent,
            _ => Verdict::Inconclusive,
        }
    }

    fn may_be_a_loss(&self) -> bool {
        self.verdict() == Verdict::Inconclusive
            && self
                .change
                .is_none_or(|change| change.value < -self.minimum)
    }
}

/// `pairs` are rows of `old` and of `new`. `minimum` is a share of the old value, for every metric.
pub fn compare(
    old: &Analysis,
    new: &Analysis,
    pairs: &[[usize; 2]],
    minimum: Option<f64>,
) -> Comparison {
    let mut comparison = Comparison {
        verdict: Verdict::Incomparable,
        differences: differences(old, new, pairs),
        changes: Vec::new(),
        notes: Vec::new(),
    };
    if !comparison.differences.is_empty() {
        return comparison;
    }
    let (mut has_broken, mut has_gaps) = (false, false);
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
            if finished < run.manifest.trials as usize && (was.info.installed || is.info.installed)
            {
                comparison.notes.push(format!(
                    "{} finished {finished} of its {} trials in the {which} run.",
                    fuzzer.info.name, run.manifest.trials
                ));
                has_gaps = true;
            }
        }
        if had == 0 || has == 0 {
            continue;
        }
        let judged = JUDGED
            .into_iter()
            .filter(|&(metric, ..)| is_measured_alike(old, new, metric));
        comparison
            .changes
            .extend(judged.map(|rule| Change::of([(old, before), (new, after)], rule, minimum)));
    }
    stats::holm(
        comparison
            .changes
            .iter_mut()
            .filter_map(|change| change.test.as_mut()),
    );
    if (old.coverage.is_some() || new.coverage.is_some())
        && !is_measured_alike(old, new, Metric::LinesBeyondSeeds)
    {
        comparison.notes.push("Lines beyond the seeds are not compared: one run has no coverage, or other seeds for some row.".into());
    }
    let has = |verdict| {
        comparison
            .changes
            .iter()
            .any(|change| change.verdict() == verdict)
    };
    comparison.verdict = if has_broken || has(Verdict::Regressed) {
        Verdict::Regressed
    } else if has_gaps || comparison.changes.is_empty() {
        Verdict::Inconclusive
    } else if has(Verdict::Improved) && !comparison.changes.iter().any(Change::may_be_a_loss) {
        Verdict::Improved
    } else if has(Verdict::Inconclusive) {
        Verdict::Inconclusive
    } else {
        Verdict::Equivalent
    };
    comparison
}

fn is_measured_alike(old: &Analysis, new: &Analysis, metric: Metric) -> bool {
    let yardstick = |run: &Analysis| {
        let rows = run.manifest.fuzzers.iter().zip(
            run.manifest.suite["fuzzer"]
                .as_array()
                .into_iter()
                .flatten(),
        );
        let own = rows.filter(|(info, _)| info.corpus.is_some() || info.mutants.is_some());
        let seeds = |(info, row): (&FuzzerInfo, &Value)| {
            (
                info.corpus.as_ref().map(|corpus| corpus.hash.clone()),
                info.mutants
                    .as_ref()
                    .map(|_| format!("{} {}", row["mutate"], run.manifest.suite["seed"])),
            )
        };
        own.map(seeds).collect::<std::collections::BTreeSet<_>>()
    };
    let has_coverage = old.coverage.is_some() && new.coverage.is_some();
    match metric {
        Metric::LinesCovered => has_coverage,
        Metric::LinesBeyondSeeds => has_coverage && yardstick(old) == yardstick(new),
        _ => true,
    }
}

fn differences(old: &Analysis, new: &Analysis, pairs: &[[usize; 2]]) -> Vec<String> {
    let mut found = Vec::new();
    let mut note = |what: &str, [old, new]: [String; 2]| {
        found
            .extend((old != new).then(|| format!("{what}: {old} in the old run, {new} in the new")))
    };
    let runs = [&old.manifest, &new.manifest];
    let short = |hash: &str| hash.chars().take(12).collect::<String>();
    note(
        "compiler",
        runs.map(|run| format!("{} ({})", run.compiler.version, short(&run.compiler.hash))),
    );
    for key in ["timeout", "memory", "emit", "flags"] {
        note(
            &format!("compiler.{key}"),
            runs.map(|run| run.suite["compiler"][key].to_string()),
        );
    }
    note(
        "other compilers",
        runs.map(|run| {
            let described = run.other_compilers.iter().enumerate().map(|(index, info)| {
                let settings = ["timeout", "memory", "emit", "flags"]
                    .map(|key| run.suite["other_compilers"][index][key].to_string());
                format!(
                    "{} ({}; {})",
                    info.version,
                    short(&info.hash),
                    settings.join(" ")
                )
            });
            format!("[{}]", described.collect::<Vec<_>>().join(", "))
        }),
    );
    note(
        "differential",
        runs.map(|run| run.suite["differential"].to_string()),
    );
    let seeds = |corpus: &crate::record::CorpusInfo| {
        format!("{} seeds ({})", corpus.seeds, short(&corpus.hash))
    };
    note("corpus", runs.map(|run| seeds(&run.corpus)));
    note("budget", runs.map(|run| run.budget.clone()));
    if old.has_time_budget() {
        note(
            "machine, under a budget of time",
            runs.map(|run: &Manifest| format!("{} jobs on {}", run.jobs, run.hardware.cpu)),
        );
    }
    if let [Some(old), Some(new)] = runs.map(|run| run.coverage.as_ref()) {
        note(
            "instrumented compiler",
            [old, new]
                .map(|info| format!("{} lines ({})", info.total.lines, short(&info.map_hash))),
        );
    }
    for pair in pairs {
        let rows = [0, 1].map(|side| &runs[side].fuzzers[pair[side]]);
        note(
            &format!("budget of {}", rows[1].name),
            rows.map(|row| {
                row.max_programs
                    .map_or("the suite's".into(), |most| format!("{most} programs"))
            }),
        );
        note(
            &format!("corpus of {}", rows[1].name),
            rows.map(|row| row.corpus.as_ref().map_or("the suite's".into(), seeds)),
        );
    }
    found
}
