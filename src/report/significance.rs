//! The tables that say which differences can be trusted.

use super::table::{Cell, Table, Unit, heading};
use super::tables::{by_fuzzer, plain, row_notes};
use crate::analysis::{Analysis, Better, Contrast, Metric, Significance};
use crate::stats;

const METHOD: &str = "In brackets, 95% bootstrap intervals, from five trials up. p is from the exact Mann-Whitney test, with Holm's correction over the rows.";
const UNDERPOWERED: &str = "Underpowered: so few trials could not have shown any difference.";

fn name(analysis: &Analysis, row: usize) -> Cell {
    plain(&*analysis.fuzzers[row].info.name)
}

fn method_notes<'a>(
    analysis: &Analysis,
    mut contrasts: impl Iterator<Item = &'a Contrast>,
) -> Vec<String> {
    let lacks_power =
        contrasts.any(|contrast| contrast.significance() == Significance::Underpowered);
    let own = [METHOD]
        .into_iter()
        .chain(lacks_power.then_some(UNDERPOWERED));
    row_notes(analysis)
        .into_iter()
        .chain(own.map(String::from))
        .collect()
}

pub fn ranking(analysis: &Analysis, metric: Metric) -> Table {
    let (contrasts, rows, unit) = (
        analysis.against_reference(metric),
        analysis.ranked(metric),
        Unit::of(metric),
    );
    let contrast = |row: &usize| contrasts.iter().find(|contrast| contrast.row == *row);
    let mut table = Table::titled(format!(
        "Ranking by {}, against {}",
        heading(metric),
        analysis.fuzzers[analysis.reference()].info.name
    ));
    table.add("metric", "", &rows, |_| plain(metric.key));
    table.add("fuzzer", "fuzzer", &rows, |&row| name(analysis, row));
    table.add("trials", "trials", &rows, |&row| {
        plain(analysis.values(row, metric).len())
    });
    table.add("median", "median", &rows, |&row| {
        Cell::Estimate(stats::median_estimate(&analysis.values(row, metric)), unit)
    });
    table.add("change", "difference", &rows, |row| {
        Cell::Change(contrast(row).and_then(|contrast| contrast.change), unit)
    });
    table.add("a12", "A12", &rows, |row| {
        Cell::Number(
            contrast(row).and_then(|contrast| contrast.a12),
            Unit::Fixed(2),
        )
    });
    table.add("p", "p", &rows, |row| {
        Cell::Number(
            contrast(row).and_then(|contrast| Some(contrast.test?.p)),
            Unit::PValue,
        )
    });
    table.add("verdict", "verdict", &rows, |row| {
        plain(contrast(row).map_or("reference", |contrast| contrast.significance().name()))
    });
    table.notes = method_notes(analysis, contrasts.iter());
    table
}

pub fn matrix(analysis: &Analysis, metric: Metric) -> Table {
    let mut table = by_fuzzer(
        &format!(
            "A12 by {}: the chance that a trial of the row beats one of the column",
            metric.label
        ),
        analysis,
    );
    let values: Vec<Vec<f64>> = (0..analysis.fuzzers.len())
        .map(|row| analysis.values(row, metric))
        .collect();
    for (column, others) in values.iter().enumerate() {
        let cell = |(row, own): (usize, &Vec<f64>)| {
            let has_both = row != column
                && !own.is_empty()
                && !others.is_empty()
                && analysis.are_comparable([row, column], metric);
            Cell::Number(
                has_both.then(|| match metric.better {
                    Better::Higher => stats::a12(own, others),
                    Better::Lower => stats::a12(others, own),
                }),
                Unit::Fixed(2),
            )
        };
        table.push(
            "",
            &analysis.fuzzers[column].info.name,
            values.iter().enumerate().map(cell),
        );
    }
    table.notes.push("From 0.556 an effect is called small, from 0.638 medium and from 0.714 large. These are not tests.".into());
    table
}

/// Paired tests for the rows that mask the same seeds as the reference, in the same order.
pub fn paired(analysis: &Analysis) -> Table {
    let reference = analysis.reference();
    let rows = analysis.paired_with_reference();
    let mut table = Table::titled(format!(
        "Programs accepted over all trials, paired by seed with {}, %",
        analysis.fuzzers[reference].info.name
    ));
    table.add("fuzzer", "fuzzer", &rows, |(row, _)| name(analysis, *row));
    table.add("share_accepted", "accepted", &rows, |(_, paired)| {
        Cell::Number(Some(paired.shares[1]), Unit::Share)
    });
    table.add("change", "difference", &rows, |(_, paired)| {
        Cell::Change(Some(paired.change), Unit::Share)
    });
    table.add("p", "p", &rows, |(_, paired)| {
        Cell::Number(Some(paired.test.p), Unit::PValue)
    });
    table.add("verdict", "verdict", &rows, |(_, paired)| {
        plain(Significance::of(paired.test, paired.change.value > 0.0).name())
    });
    table.notes = row_notes(analysis);
    table.notes.push("Each trial counts as far as both rows got. A seed's holes stay together, in the 95% interval and in the permutation test. p has Holm's correction.".into());
    table
}

pub fn wait_unit(analysis: &Analysis) -> &'static str {
    if analysis.has_time_budget() {
        "seconds"
    } else {
        "programs"
    }
}

pub fn survival(analysis: &Analysis) -> Table {
    let rows: Vec<_> = (0..analysis.fuzzers.len())
        .map(|row| analysis.first_signature(row))
        .collect();
    let mut table = by_fuzzer(
        "The wait for a trial's first new signature, by Kaplan-Meier",
        analysis,
    );
    table.add("trials", "trials", &rows, |wait| plain(wait.trials));
    table.add("trials_with_one", "with one", &rows, |wait| {
        plain(wait.trials_with_one)
    });
    table.add("unit", "", &rows, |_| plain(wait_unit(analysis)));
    table.add(
        "median",
        &format!("median, in {}", wait_unit(analysis)),
        &rows,
        |wait| Cell::Number(wait.survival.median(), Unit::Count),
    );
    table.add("steps", "", &rows, |wait| {
        plain(serde_json::json!(wait.survival.0))
    });
    table
        .notes
        .push("There is no median where the chance of a signature stays under a half.".into());
    table
}

/// Two tables: one to display, with a column for each metric, and one for JSON, with a row for each
/// ablation and metric.
pub fn ablations(analysis: &Analysis) -> (Table, Table) {
    let metrics = analysis.tested_metrics();
    let families: Vec<Vec<Contrast>> = metrics
        .iter()
        .map(|&metric| analysis.ablations(metric))
        .collect();
    let changes =
        |contrast: &Contrast| plain(analysis.fuzzers[contrast.row].info.role.changes.join(", "));
    let mut table = Table::titled(
        "Ablations: each row's change in the median, from the row that it is based on",
    );
    table.add("", "fuzzer", &families[0], |contrast| {
        name(analysis, contrast.row)
    });
    table.add("", "base", &families[0], |contrast| {
        name(analysis, contrast.against)
    });
    table.add("", "changes", &families[0], changes);
    for (&metric, family) in metrics.iter().zip(&families) {
        table.add("", &heading(metric), family, |contrast| {
            let mark = match contrast.significance() {
                Significance::Higher | Significance::Lower => " *",
                Significance::Underpowered => ", underpowered",
                _ => "",
            };
            plain(Cell::Change(contrast.change, Unit::of(metric)).to_text() + mark)
        });
    }
    table.notes = method_notes(analysis, families.iter().flatten());
    table.notes.push("A star marks p under 0.05.".into());
    let rows: Vec<(Metric, &Contrast)> = metrics
        .iter()
        .zip(&families)
        .flat_map(|(&metric, family)| family.iter().map(move |contrast| (metric, contrast)))
        .collect();
    let mut data = Table::default();
    data.add("fuzzer", "", &rows, |(_, contrast)| {
        name(analysis, contrast.row)
    });
    data.add("base", "", &rows, |(_, contrast)| {
        name(analysis, contrast.against)
    });
    data.add("changes", "", &rows, |(_, contrast)| changes(contrast));
    data.add("metric", "", &rows, |(metric, _)| plain(metric.key));
    data.add("change", "", &rows, |(_, contrast)| {
        Cell::Change(contrast.change, Unit::Count)
    });
    data.add("a12", "", &rows, |(_, contrast)| plain(contrast.a12));
    data.add("p", "", &rows, |(_, contrast)| {
        plain(contrast.test.map(|test| test.p))
    });
    data.add("verdict", "", &rows, |(_, contrast)| {
        plain(contrast.significance().name())
    });
    (table, data)
}
