//! What each compiler made of each fuzzer's programs, where there is more to it than one compile.

use super::table::Table;
use super::tables::plain;
use crate::analysis::{Analysis, TrialSummary};
use crate::record::Outcome;

pub fn table(analysis: &Analysis) -> Table {
    let (manifest, mut table) = (
        &analysis.manifest,
        Table::titled("Outcomes, over all finished trials"),
    );
    let is_differential = !manifest.suite["differential"].is_null();
    if !is_differential && manifest.other_compilers.is_empty() {
        return table;
    }
    let fuzzers = (0..analysis.fuzzers.len()).filter(|&row| !analysis.finished(row).is_empty());
    let rows: Vec<_> = fuzzers
        .flat_map(|row| {
            manifest
                .compilers()
                .enumerate()
                .map(move |(place, info)| (row, place, info))
        })
        .collect();
    table.add("fuzzer", "fuzzer", &rows, |&(row, ..)| {
        plain(&*analysis.fuzzers[row].info.name)
    });
    table.add("compiler", "compiler", &rows, |(.., info)| {
        plain(info.name.as_deref().unwrap_or(&info.version))
    });
    for outcome in Outcome::ALL {
        let heading = if is_differential || !outcome.is_of_a_run() {
            outcome.name()
        } else {
            ""
        };
        table.add(outcome.name(), heading, &rows, |&(row, place, _)| {
            let count = |trial: &TrialSummary| match place {
                0 => trial.outcomes[&outcome],
                _ => trial
                    .other_outcomes
                    .get(&(place, outcome))
                    .copied()
                    .unwrap_or(0),
            };
            plain(analysis.finished(row).into_iter().map(count).sum::<u64>())
        });
    }
    if is_differential {
        table.notes.push("Only the programs of generators, and of commands marked deterministic, are run. What comes of that stands under the first compiler.".into());
    }
    table
}
