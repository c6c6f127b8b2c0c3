//! The table of outcomes by fuzzer and compiler, for a differential run or several compilers.

use super::table::Table;
use super::tables::plain;
use crate::analysis::{Analysis, TrialSummary};
use crate::record::Outcome;

pub fn table(analysis: &Analysis) -> Table {
    let (manifest, mut table) = (
        &analysis.manifest,
        Table::titled("Outcomes, over all finished trials"),
    );
    let is_differential = manifest.suite.differential.is_some();
    let is_rust = manifest.suite.language.is_rust();
    if is_rust && !is_differential && manifest.other_compilers.is_empty() {
        return table;
    }
    let fuzzers = (0..analysis.fuzzers.len()).filter(|&row| !analysis.finished(row).is_empty());
    // A mismatch between compilers belongs to none of them, so such outcomes get their own row.
    let has_row_of_runs = is_differential && !manifest.other_compilers.is_empty();
    let rows: Vec<_> = fuzzers
        .flat_map(|row| {
            let compilers = manifest.compilers().enumerate().map(Some);
            compilers
                .chain(has_row_of_runs.then_some(None))
                .map(move |compiler| (row, compiler))
        })
        .collect();
    table.add("fuzzer", "fuzzer", &rows, |&(row, ..)| {
        plain(&*analysis.fuzzers[row].info.name)
    });
    table.add("compiler", "compiler", &rows, |(_, compiler)| {
        plain(compiler.map_or("all, compared", |(_, info)| {
            info.name.as_deref().unwrap_or(&info.version)
        }))
    });
    let count = |row: usize, place: usize, outcome: Outcome| -> u64 {
        let count = |trial: &TrialSummary| match place {
            0 => trial.outcomes[&outcome],
            _ => trial
                .other_outcomes
                .get(&(place, outcome))
                .copied()
                .unwrap_or(0),
        };
        analysis.finished(row).into_iter().map(count).sum()
    };
    for outcome in Outcome::of(manifest.suite.language) {
        let heading = if is_differential || !outcome.is_from_execution() {
            outcome.name()
        } else {
            ""
        };
        table.add(outcome.name(), heading, &rows, |&(row, compiler)| {
            plain(match compiler {
                None => outcome.is_from_execution().then(|| {
                    (0..manifest.compilers().count())
                        .map(|place| count(row, place, outcome))
                        .sum()
                }),
                Some(_) if has_row_of_runs && outcome.is_from_execution() => None,
                Some((place, _)) if has_row_of_runs && outcome == Outcome::Accepted => Some(
                    Outcome::ALL
                        .into_iter()
                        .filter(|own| own.is_accepted())
                        .map(|own| count(row, place, own))
                        .sum(),
                ),
                Some((place, _)) => Some(count(row, place, outcome)),
            })
        });
    }
    if is_differential && is_rust {
        table.notes.push(
            "Only the programs of generators, and of commands marked deterministic, are run."
                .into(),
        );
    }
    table
}
