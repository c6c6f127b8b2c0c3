//! The tables that say which differences can be trusted.

use std::collections::BTreeSet;

use super::table::{Cell, Table, Unit, heading};
use super::tables::{by_fuzzer, plain, row_notes};
use crate::analysis::{Analysis, Better, Contrast, Metric, Pairing, Significance};
use crate::record::Budget;
use crate::stats;
use crate::util::text::{counted, listed};

const METHOD: &str = "In brackets, 95% bootstrap intervals, from five trials up. p is from the exact Mann-Whitney test, with Holm's correction over the rows.";
const UNDERPOWERED: &str = "Underpowered: so few trials could not have shown any difference.";

fn name(analysis: &Analysis, row: usize) -> Cell {
    plain(&*analysis.fuzzers[row].info.name)
}

fn method_notes(analysis: &Analysis, contrasts: &[&Contrast]) -> Vec<String> {
    let mut notes = row_notes(analysis);
    notes.push(METHOD.into());
    let names = |has: &dyn Fn(Pairing) -> bool| {
        let rows = contrasts.iter().filter(|contrast| has(contrast.pairing));
        let rows = BTreeSet::from_iter(rows.map(|contrast| contrast.row));
        let names = Vec::from_iter(rows.into_iter().map(|row| &analysis.fuzzers[row].info.name));
        (!names.is_empty()).then(|| listed(&names))
    };
    notes.extend(names(&|pairing| pairing == Pairing::Paired).map(|names| {
        format!("For {names}, both sides share their seeds in each trial, so trials are resampled in pairs and p is from Wilcoxon's signed-rank test instead.")
    }));
    let needed = contrasts
        .iter()
        .filter_map(|contrast| match contrast.pairing {
            Pairing::NeedsTrials(needed) => Some(needed),
            _ => None,
        });
    let too_few = names(&|pairing| matches!(pairing, Pairing::NeedsTrials(_)));
    notes.extend(too_few.zip(needed.max()).map(|(names, needed)| {
        format!("For {names}, both sides share their seeds in each trial, so {needed} trials would allow a paired test.")
    }));
    let lacks_power = |contrast: &&Contrast| contrast.significance() == Significance::Underpowered;
    notes.extend(
        contrasts
            .iter()
            .any(lacks_power)
            .then(|| UNDERPOWERED.into()),
    );
    notes
}

pub(super) fn test_name(contrast: &Contrast) -> Option<&'static str> {
    contrast.test.map(|_| contrast.pairing.name())
}

/// The rows with equal budgets, best first, and a table of the other rows, which may be empty.
pub fn ranking(analysis: &Analysis, metric: Metric) -> [Table; 2] {
    let (contrasts, ranking, unit) = (
        analysis.against_reference(metric),
        analysis.ranking(metric),
        Unit::of(metric),
    );
    let contrast = |row: &usize| contrasts.iter().find(|contrast| contrast.row == *row);
    let table = |title: String, rows: &[usize], budget_heading: &str| {
        let mut table = Table::titled(title);
        table.add("metric", "", rows, |_| plain(metric.key));
        table.add("fuzzer", "fuzzer", rows, |&row| name(analysis, row));
        table.add("", budget_heading, rows, |&row| {
            plain(match analysis.fuzzers[row].info.max_programs {
                Some(most) => counted(most, "program"),
                None => analysis.manifest.budget.clone(),
            })
        });
        table.add("trials", "trials", rows, |&row| {
            plain(analysis.values(row, metric).len())
        });
        table.add("median", "median", rows, |&row| {
            Cell::Estimate(stats::median_estimate(&analysis.values(row, metric)), unit)
        });
        table.add("change", "difference", rows, |row| {
            Cell::Change(contrast(row).and_then(|contrast| contrast.change), unit)
        });
        table.add("a12", "A12", rows, |row| {
            Cell::Number(
                contrast(row).and_then(|contrast| contrast.a12),
                Unit::Fixed(2),
            )
        });
        table.add("p", "p", rows, |row| {
            Cell::Number(
                contrast(row).and_then(|contrast| Some(contrast.test?.p)),
                Unit::PValue,
            )
        });
        table.add("verdict", "verdict", rows, |row| {
            plain(contrast(row).map_or("reference", |contrast| contrast.significance().name()))
        });
        table.add("rank", "", rows, |&row| plain(ranking.place(row)));
        table.add("test", "", rows, |row| {
            plain(contrast(row).and_then(test_name))
        });
        table.notes = method_notes(analysis, &Vec::from_iter(rows.iter().filter_map(contrast)));
        table
    };
    let (metric, reference) = (
        heading(metric),
        &analysis.fuzzers[analysis.reference()].info.name,
    );
    let ranked = Vec::from_iter(ranking.ranked.iter().map(|&(row, _)| row));
    [
        table(
            format!("Ranking by {metric}, against {reference}"),
            &ranked,
            "",
        ),
        table(
            format!("Not ranked, having another budget: {metric}"),
            &ranking.set_apart,
            "budget",
        ),
    ]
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
    table.add("pairs", "pairs", &rows, |(_, paired)| plain(paired.pairs));
    for (side, key, heading) in [
        (1, "left_out", "left out"),
        (0, "reference_left_out", "left out, reference"),
    ] {
        table.add(key, heading, &rows, |(_, paired)| {
            plain(paired.left_out[side])
        });
    }
    for (side, key, heading) in [
        (1, "share_accepted", "accepted"),
        (0, "reference_share_accepted", "accepted, reference"),
    ] {
        table.add(key, heading, &rows, |(_, paired)| {
            Cell::Number(Some(paired.shares[side]), Unit::Share)
        });
    }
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
    table.notes.push("A program's partner comes from the same trial and seed, and if possible the same hole. Programs without one are left out. A seed's holes stay together, in the 95% interval and in the permutation test. p has Holm's correction.".into());
    table
}

pub fn wait_unit(analysis: &Analysis) -> &'static str {
    match analysis.manifest.suite.budget {
        Budget::Programs(_) | Budget::UntilStopped => "programs",
        Budget::Time(_) => "seconds",
        Budget::Cpu(_) => "processor seconds",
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
                Significance::UnequalBudgets => return plain(Significance::UnequalBudgets.name()),
                _ => "",
            };
            plain(Cell::Change(contrast.change, Unit::of(metric)).to_text() + mark)
        });
    }
    table.notes = method_notes(analysis, &Vec::from_iter(families.iter().flatten()));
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
    data.add("test", "", &rows, |(_, contrast)| {
        plain(test_name(contrast))
    });
    (table, data)
}
