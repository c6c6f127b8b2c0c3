//! A model across its checkpoints.

use super::table::{Cell, Table, Unit, heading};
use super::tables::{model_notes, plain};
use crate::analysis::regression::{self, Decision};
use crate::analysis::{Analysis, Metric};
use crate::stats;

/// The rows of each list of checkpoints.
pub fn series(analysis: &Analysis) -> Vec<Vec<usize>> {
    let series = |row: &usize| &analysis.fuzzers[*row].info.role.series;
    let rows: Vec<usize> = (0..analysis.fuzzers.len())
        .filter(|row| series(row).is_some())
        .collect();
    rows.chunk_by(|a, b| series(a) == series(b))
        .map(<[usize]>::to_vec)
        .collect()
}

pub fn metrics(analysis: &Analysis) -> Vec<Metric> {
    let mut metrics = analysis.tested_metrics();
    if !metrics.contains(&Metric::SHARE_USABLE) {
        metrics.push(Metric::SHARE_USABLE);
    }
    metrics
}

/// Each checkpoint's row, with the decision of `compare` against the previous checkpoint.
pub fn decisions(analysis: &Analysis) -> Vec<(usize, Option<Decision>)> {
    let step = |pair: &[usize]| {
        (
            pair[1],
            Some(
                regression::compare(
                    analysis,
                    analysis,
                    &[[pair[0], pair[1]]],
                    Default::default(),
                )
                .decision,
            ),
        )
    };
    series(analysis)
        .iter()
        .flat_map(|rows| {
            [(rows[0], None)]
                .into_iter()
                .chain(rows.windows(2).map(step))
        })
        .collect()
}

pub fn history(analysis: &Analysis, rows: &[(usize, Option<Decision>)]) -> Table {
    let info = |row: usize| &analysis.fuzzers[row].info;
    let hash = |row| info(row).model.as_ref().map(|model| &*model.hash);
    let mut table =
        Table::titled("Checkpoints: medians over trials, on the same holes and random streams");
    table.add("fuzzer", "checkpoint", rows, |&(row, _)| {
        plain(&*info(row).name)
    });
    table.add("step", "", rows, |&(row, _)| plain(info(row).role.step));
    table.add("hash", "", rows, |&(row, _)| plain(hash(row)));
    table.add("", "hash", rows, |&(row, _)| {
        plain(hash(row).and_then(|hash| hash.get(..8)))
    });
    for metric in metrics(analysis) {
        table.add(metric.key, &heading(metric), rows, |&(row, _)| {
            Cell::Estimate(
                stats::median_estimate(&analysis.values(row, metric)),
                Unit::of(metric),
            )
        });
    }
    table.add(
        "verdict",
        "against the one before",
        rows,
        |(_, decision)| plain(decision.map(Decision::name)),
    );
    table.notes = model_notes(analysis);
    table
}
