//! A run as tidy polars frames: an observation in each row, and a variable in each column.

use polars::prelude::*;

use super::{Analysis, Metric, SignatureSummary, TrialSummary};
use crate::record::TrialStatus;

/// A column with a cell for each of the `rows`.
pub fn column<'a, R, T>(name: &str, rows: &'a [R], cell: impl Fn(&'a R) -> T) -> Column
where
    Series: NamedFrom<Vec<T>, [T]>,
{
    Column::new(name.into(), Vec::from_iter(rows.iter().map(cell)))
}

/// The frame of `columns`, after those that say which trial each of the `rows` is from.
fn by_trial<R>(
    rows: &[R],
    trial: impl Fn(&R) -> &TrialSummary,
    columns: Vec<Column>,
) -> PolarsResult<DataFrame> {
    let status = |row| trial(row).status.map_or("unfinished", TrialStatus::name);
    let keys = [
        column("fuzzer", rows, |row| &*trial(row).fuzzer),
        column("trial", rows, |row| i64::from(trial(row).trial)),
        column("trial_status", rows, status),
    ];
    DataFrame::new_infer_height(keys.into_iter().chain(columns).collect())
}

/// The value of a metric from some point of a trial on.
struct Step<'a> {
    trial: &'a TrialSummary,
    metric: Metric,
    programs: u64,
    seconds: Option<f64>,
    value: u64,
}

impl Analysis {
    /// Programs from a cache cost no time. A timed trial is cached only whole, with its times.
    fn clock_reading(&self, trial: &TrialSummary, seconds: f64) -> Option<f64> {
        (!trial.is_cached || self.has_time_budget()).then_some(seconds)
    }

    /// A row for each signature in each trial.
    pub fn sightings_frame(&self) -> PolarsResult<DataFrame> {
        let rows = Vec::from_iter(self.trials.iter().flat_map(|trial| {
            (trial.sightings.iter()).map(move |(signature, own)| (trial, signature, own))
        }));
        let columns = vec![
            column("signature", &rows, |(_, signature, _)| *signature),
            column("status", &rows, |(.., own)| own.novelty.name()),
            column("programs", &rows, |(.., own)| own.programs as i64),
            column("first_programs", &rows, |(.., own)| own.first.0 as i64),
            column("first_seconds", &rows, |(trial, _, own)| {
                self.clock_reading(trial, own.first.1)
            }),
        ];
        by_trial(&rows, |row| row.0, columns)
    }

    /// A row for each signature of the run.
    pub fn signatures_frame(&self) -> PolarsResult<DataFrame> {
        let rows = &self.signatures[..];
        let known_as = |own: &SignatureSummary| {
            Some(own.triage.known_as.join("; ")).filter(|text| !text.is_empty())
        };
        DataFrame::new_infer_height(vec![
            column("signature", rows, |own| &*own.signature),
            column("finding", rows, SignatureSummary::name),
            column("run_status", rows, |own| own.status.name()),
            column("target", rows, |own| self.is_target(&own.signature)),
            column("component", rows, |own| own.component),
            column("known_as", rows, known_as),
            column("first_affected", rows, |own| {
                Some(own.triage.versions()?.first_affected)
            }),
            column("fixed_in", rows, |own| own.triage.versions()?.fixed_in),
            column("issue", rows, |own| own.issue.map(|issue| issue as i64)),
        ])
    }

    /// Each sighting, with what is known of its signature.
    pub fn findings_frame(&self) -> PolarsResult<DataFrame> {
        let how = JoinArgs {
            maintain_order: MaintainOrderJoin::Left,
            ..JoinArgs::new(JoinType::Left)
        };
        (self.sightings_frame()?).join(
            &self.signatures_frame()?,
            ["signature"],
            ["signature"],
            how,
            None,
        )
    }

    /// A row for the start of each trial, for each change of a metric that grows, and for the end.
    pub fn growth_frame(&self) -> PolarsResult<DataFrame> {
        let rows = Vec::from_iter(self.trials.iter().flat_map(|trial| self.steps(trial)));
        let columns = vec![
            column("metric", &rows, |step| step.metric.key),
            column("programs", &rows, |step| step.programs as i64),
            column("seconds", &rows, |step| step.seconds),
            column("value", &rows, |step| step.value as i64),
        ];
        by_trial(&rows, |step| step.trial, columns)
    }

    fn steps<'a>(&self, trial: &'a TrialSummary) -> Vec<Step<'a>> {
        let counting = |mut efforts: Vec<(u64, f64)>| {
            efforts.sort_by_key(|effort| effort.0);
            // Verdicts arrive out of order, and a curve must not run backwards.
            let mut latest = 0.0_f64;
            Vec::from_iter(
                efforts
                    .into_iter()
                    .zip(1..)
                    .map(|((programs, seconds), count)| {
                        latest = latest.max(seconds);
                        (programs, latest, count)
                    }),
            )
        };
        let lines = |of: fn(&super::coverage::Point) -> u64| {
            let points = trial.coverage.iter().flat_map(|coverage| &coverage.growth);
            Vec::from_iter(
                points.map(|point| (point.programs, point.seconds.unwrap_or(0.0), of(point))),
            )
        };
        let targets = trial
            .targets
            .found()
            .map(|effort| (effort.programs, effort.seconds));
        let curves = [
            (
                Metric::SIGNATURES_FOUND,
                counting(trial.sightings.found().collect()),
            ),
            (Metric::TARGETS_FOUND, counting(targets.collect())),
            (Metric::ERROR_CODES, counting(trial.codes_after.clone())),
            (Metric::LINES_COVERED, lines(|point| point.lines_covered)),
            (
                Metric::LINES_BEYOND_SEEDS,
                lines(|point| point.lines_beyond_seeds),
            ),
        ];
        let mut steps = Vec::new();
        for (metric, changes) in curves.into_iter().filter(|(metric, _)| self.has(*metric)) {
            let end = (metric.of(trial))
                .map(|value| (trial.programs, trial.budget_seconds, value as u64));
            let mut points = Vec::from_iter([(0, 0.0, 0)].into_iter().chain(changes).chain(end));
            // Of several changes by one program, the last has the whole value.
            points.reverse();
            points.dedup_by_key(|point| point.0);
            steps.extend(
                points
                    .into_iter()
                    .rev()
                    .map(|(programs, seconds, value)| Step {
                        trial,
                        metric,
                        programs,
                        seconds: self.clock_reading(trial, seconds),
                        value,
                    }),
            );
        }
        steps
    }
}
