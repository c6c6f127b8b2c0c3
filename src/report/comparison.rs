//! One run against another.

use serde_json::{Value, json};

use super::bugs::first_few;
use super::table::{Cell, Table, Unit, heading};
use super::tables::plain;
use super::{escape, render, terminal};
use crate::analysis::Centre;
use crate::analysis::bugs::AcrossRuns;
use crate::analysis::regression::{Change, Comparison, Decision};
use crate::record::FORMAT_VERSION;
use crate::util::text::counted;

const TESTED_ONCE: &str = "A regression is a loss above the minimum with p under 0.05, after Holm's correction. In brackets, 95% intervals.";
const SEQUENTIAL: &str = "A regression is a loss above the minimum with p under 0.05, after Holm's correction. p and the intervals in brackets allow for every look that the gate took.";

#[derive(Clone, Copy)]
pub enum ComparisonFormat {
    Terminal,
    Markdown,
    Json,
}

fn changes(comparison: &Comparison) -> Table {
    let (mut table, rows) = (
        Table::titled("The new run against the old"),
        &comparison.changes,
    );
    table.add("fuzzer", "fuzzer", rows, |row| plain(&*row.fuzzer));
    table.add("metric", "", rows, |row| plain(row.metric.key));
    table.add("", "metric", rows, |row| match row.centre {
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
    let lacks_power = |row: &Change| row.test.is_some_and(|test| test.is_underpowered());
    table.add("underpowered", "", rows, |row| plain(lacks_power(row)));
    table.add("verdict", "", rows, |row| plain(row.decision().name()));
    table.add("", "verdict", rows, |row| match row.decision() {
        Decision::Inconclusive if lacks_power(row) => plain("inconclusive: underpowered"),
        decision => plain(decision.name()),
    });
    table.add("trials", "", rows, |row| plain(row.trials));
    table.add("trials_needed", "", rows, |row| plain(row.trials_needed()));
    table.add("programs_needed", "", rows, |row| {
        plain(row.programs_needed())
    });
    let is_sequential = rows.iter().any(Change::is_sequential);
    table.notes.push(
        if is_sequential {
            SEQUENTIAL
        } else {
            TESTED_ONCE
        }
        .into(),
    );
    table
}

/// `signatures` are `None` if the runs cannot be compared.
/// A comparison in Markdown if that is the `format`, or else for a terminal.
pub(super) fn for_reading(
    verdict: &str,
    remarks: &[&String],
    table: &Table,
    format: ComparisonFormat,
    width: Option<u16>,
) -> String {
    let (top, drawn) = match format {
        ComparisonFormat::Markdown => {
            let remarks = remarks
                .iter()
                .map(|remark| format!("\n{}\n", escape::markdown(remark)));
            (
                format!("# clozebench: {verdict}\n{}", String::from_iter(remarks)),
                render::markdown(table),
            )
        }
        _ => (
            format!("verdict: {verdict}\n{}", terminal::lines(remarks, width)),
            terminal::terminal(table, width),
        ),
    };
    if table.rows.is_empty() {
        top
    } else {
        format!("{top}\n{drawn}")
    }
}

pub fn comparison(
    comparison: &Comparison,
    signatures: Option<&AcrossRuns>,
    format: ComparisonFormat,
    width: Option<u16>,
) -> String {
    let (table, verdict, hardest) = (
        changes(comparison),
        comparison.decision.name(),
        comparison.hardest_to_settle(),
    );
    let notes = comparison
        .notes
        .iter()
        .cloned()
        .chain(hardest.and_then(what_would_settle));
    let notes = Vec::from_iter(notes.chain(signatures.and_then(in_words)));
    match format {
        ComparisonFormat::Terminal | ComparisonFormat::Markdown => {
            let remarks = Vec::from_iter(comparison.differences.iter().chain(&notes));
            for_reading(verdict, &remarks, &table, format, width)
        }
        ComparisonFormat::Json => {
            let object: Value = json!({
                "verdict": verdict,
                "metrics": render::json(&table),
                "differences": comparison.differences,
                "notes": notes,
                "trials_needed": hardest.and_then(Change::trials_needed),
                "programs_needed": hardest.and_then(Change::programs_needed),
                "signatures": signatures,
                "format_version": FORMAT_VERSION,
            });
            format!("{object}\n")
        }
    }
}

fn what_would_settle(change: &Change) -> Option<String> {
    Some(format!(
        "It would take about {} of each fuzzer in each run to settle this: `trials = {}`, where it is {}. The hardest to settle is {}, for {}.",
        counted(change.programs_needed()?, "program"),
        change.trials_needed()?,
        change.trials,
        change.metric.label,
        change.fuzzer
    ))
}

fn in_words(signatures: &AcrossRuns) -> Option<String> {
    let only = |names: &[String], run: &str| match names.len() {
        0 => format!("none only in the {run}"),
        count => format!("{count} only in the {run} ({})", first_few(names)),
    };
    let AcrossRuns {
        both,
        only_old,
        only_new,
    } = signatures;
    (both + only_old.len() + only_new.len() > 0).then(|| {
        format!(
            "Signatures, which are not judged one by one: {both} in both runs, {}, {}.",
            only(only_old, "old"),
            only(only_new, "new")
        )
    })
}
