//! A model across its checkpoints, and one run against another.

use serde_json::{Value, json};

use super::table::{Cell, Table, Unit, heading};
use super::tables::{model_notes, plain};
use super::{escape, render};
use crate::analysis::regression::{self, Comparison, Decision};
use crate::analysis::{Analysis, Centre, Metric};
use crate::record::FORMAT_VERSION;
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

#[derive(Clone, Copy)]
pub enum ComparisonFormat {
    Terminal,
    Markdown,
    Json,
}

pub fn comparison(comparison: &Comparison, format: ComparisonFormat, width: Option<u16>) -> String {
    let (mut table, rows) = (
        Table::titled("The new run against the old"),
        &comparison.changes,
    );
    table.add("fuzzer", "fuzzer", rows, |row| plain(&*row.fuzzer));
    table.add("metric", "", rows, |row| plain(row.metric.key));
    table.add("", "metric", rows, |row| match row.metric.centre {
        Centre::Mean => plain(format!("{}, mean", heading(row.metric))),
        Centre::Median => plain(heading(row.metric)),
    });
    table.add("old", "old", rows, |row| {
        Cell::Number(row.values[0], Unit::of(row.metric))
    });
    table.add("new", "new", rows, |row| {
        Cell::Number(row.values[1], Unit::of(row.metric))
    });
    table.add("change", "change", rows, |row| {
        Cell::Change(row.change, Unit::of(row.metric))
    });
    table.add("minimum", "minimum", rows, |row| {
        Cell::Number(Some(row.minimum), Unit::of(row.metric))
    });
    table.add("p", "p", rows, |row| {
        Cell::Number(row.test.map(|test| test.p), Unit::PValue)
    });
    table.add("test", "", rows, |row| plain(row.test.map(|_| row.method)));
    let lacks_power =
        |row: &regression::Change| row.test.is_some_and(|test| test.is_underpowered());
    table.add("underpowered", "", rows, |row| plain(lacks_power(row)));
    table.add("verdict", "", rows, |row| plain(row.decision().name()));
    table.add("", "verdict", rows, |row| match row.decision() {
        Decision::Inconclusive if lacks_power(row) => plain("inconclusive: underpowered"),
        decision => plain(decision.name()),
    });
    table.notes.push("A regression is a loss above the minimum with p under 0.05, after Holm's correction. In brackets, 95% intervals.".into());
    let (verdict, remarks) = (
        comparison.decision.name(),
        comparison.differences.iter().chain(&comparison.notes),
    );
    let drawn = |draw: &dyn Fn(&Table) -> String| {
        if rows.is_empty() {
            String::new()
        } else {
            format!("\n{}", draw(&table))
        }
    };
    match format {
        ComparisonFormat::Terminal => {
            let remarks: String = remarks
                .map(|remark| escape::printable(remark) + "\n")
                .collect();
            format!(
                "verdict: {verdict}\n{remarks}{}",
                drawn(&|table| render::terminal(table, width))
            )
        }
        ComparisonFormat::Markdown => {
            let remarks: String = remarks
                .map(|remark| format!("\n{}\n", escape::markdown(remark)))
                .collect();
            format!(
                "# clozebench: {verdict}\n{remarks}{}",
                drawn(&render::markdown)
            )
        }
        ComparisonFormat::Json => {
            let object: Value = json!({
                "verdict": verdict,
                "metrics": render::json(&table),
                "differences": comparison.differences,
                "notes": comparison.notes,
                "format_version": FORMAT_VERSION,
            });
            format!("{object}\n")
        }
    }
}
