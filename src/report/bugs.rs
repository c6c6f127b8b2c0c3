//! The tables of a run's signatures: what each is, and who found it.

use serde_json::{Value, json};

use super::significance::wait_unit;
use super::table::{Cell, Table, Unit};
use super::tables::{by_fuzzer, model_notes, plain, row_notes};
use crate::analysis::bugs::{Bugs, Finder};
use crate::analysis::{Analysis, SignatureSummary};
use crate::util::text::listed;

const WHAT_COUNTS: &str = "These count the new and known signatures of all trials together, finished or not. They grow with the number of trials, and are not tests.";

pub fn by_row(analysis: &Analysis, bugs: &Bugs) -> Table {
    let (mut table, rows) = (
        by_fuzzer("Signatures that each fuzzer found", analysis),
        &bugs.rows,
    );
    table.add("trials", "trials", rows, |row| plain(row.trials));
    table.add("signatures", "signatures", rows, |row| {
        plain(row.signatures)
    });
    table.add("new", "new", rows, |row| plain(row.new));
    table.add("only", "found by no other", rows, |row| plain(row.only));
    table.notes.push(WHAT_COUNTS.into());
    table
}

/// Two tables: a matrix to display, and one for JSON with a row for each pair.
pub fn overlap(analysis: &Analysis, bugs: &Bugs) -> (Table, Table) {
    let mut table = by_fuzzer(
        "Signatures that both the row and the column found",
        analysis,
    );
    let (count, name) = (bugs.rows.len(), |row: usize| {
        &*analysis.fuzzers[row].info.name
    });
    for other in 0..count {
        table.add("", name(other), &bugs.rows, |row| plain(row.shared[other]));
    }
    table.notes.push(WHAT_COUNTS.into());
    let pairs =
        Vec::from_iter((0..count).flat_map(|row| (row + 1..count).map(move |other| (row, other))));
    let mut data = Table::default();
    data.add("fuzzer", "", &pairs, |&(row, _)| plain(name(row)));
    data.add("other", "", &pairs, |&(_, other)| plain(name(other)));
    data.add("shared", "", &pairs, |&(row, other)| {
        plain(bugs.rows[row].shared[other])
    });
    (table, data)
}

/// Adds a column that is displayed only if some signature has a value in it.
fn add_sparse(
    table: &mut Table,
    key: &str,
    rows: &[&SignatureSummary],
    value: impl Fn(&SignatureSummary) -> Value,
) {
    let is_shown = rows.iter().any(|own| !value(own).is_null());
    let heading = if is_shown {
        key.replace('_', " ")
    } else {
        String::new()
    };
    table.add(key, &heading, rows, |own| plain(value(own)));
}

pub fn signatures(analysis: &Analysis, rows: &[&SignatureSummary]) -> Table {
    let mut table = Table::titled("Signatures, over all trials");
    table.add("finding", "in findings/", rows, |own| plain(own.name()));
    table.add("novelty", "", rows, |own| plain(own.novelty.name()));
    table.add("status", "status", rows, |own| plain(own.status.name()));
    table.add("component", "component", rows, |own| plain(own.component));
    add_sparse(&mut table, "first_affected", rows, |own| {
        json!(own.triage.versions().map(|own| own.first_affected))
    });
    add_sparse(&mut table, "fixed_in", rows, |own| {
        json!(own.triage.versions().and_then(|own| own.fixed_in))
    });
    add_sparse(&mut table, "issue", rows, |own| own.issue.into());
    table.add("found_by", "", rows, |own| {
        let entry = |((fuzzer, novelty), count)| json!({"fuzzer": fuzzer, "novelty": novelty, "programs": count});
        plain(Value::from_iter(own.programs.clone().into_iter().map(entry)))
    });
    table.add("", "programs", rows, |own| {
        plain(own.programs.values().sum::<u64>())
    });
    table.add("signature", "signature", rows, |own| plain(&*own.signature));
    table.add("unreportable_because", "", rows, |own| {
        plain(own.unreportable_because.as_deref())
    });
    table.add("known_as", "", rows, |own| {
        plain(own.triage.known_as.clone())
    });
    table.add("merged", "", rows, |own| plain(own.merged.clone()));
    table.notes = model_notes(analysis);
    table
        .notes
        .extend(rows.iter().copied().flat_map(triage_notes));
    table
}

/// Where else a signature is known from, and which others it stands for.
pub fn triage_notes(own: &SignatureSummary) -> impl Iterator<Item = String> + use<> {
    let (name, known_as) = (own.name(), &own.triage.known_as);
    [
        (!known_as.is_empty())
            .then(|| format!("{name} has the signature of {}.", first_few(known_as))),
        (!own.merged.is_empty()).then(|| {
            format!(
                "{name} also stands for {}, by triage.toml.",
                listed(&own.merged)
            )
        }),
    ]
    .into_iter()
    .flatten()
}

/// "a, b, c, d, e and 2 more".
pub fn first_few(names: &[String]) -> String {
    const MOST: usize = 5;
    let mut shown = Vec::from_iter(names.iter().take(MOST).cloned());
    shown.extend((names.len() > MOST).then(|| format!("{} more", names.len() - MOST)));
    listed(&shown)
}

pub fn finders(analysis: &Analysis, bugs: &Bugs, signatures: &[&SignatureSummary]) -> Table {
    let rows: Vec<(&SignatureSummary, &Finder)> = (signatures.iter())
        .flat_map(|&own| {
            bugs.finders[&own.signature]
                .iter()
                .map(move |finder| (own, finder))
        })
        .collect();
    let (unit, is_timed) = (wait_unit(analysis), analysis.has_time_budget());
    let number = if is_timed {
        Unit::Fixed(1)
    } else {
        Unit::Count
    };
    let mut table = Table::titled("Who found each signature, and how soon");
    table.add("finding", "in findings/", &rows, |(own, _)| {
        plain(own.name())
    });
    table.add("fuzzer", "fuzzer", &rows, |(_, finder)| {
        plain(&*analysis.fuzzers[finder.row].info.name)
    });
    table.add("trials_found", "trials", &rows, |(_, finder)| {
        plain(finder.trials)
    });
    table.add("trials", "of", &rows, |(_, finder)| {
        plain(bugs.rows[finder.row].trials)
    });
    table.add("first_programs", "", &rows, |(_, finder)| {
        plain(finder.first_programs)
    });
    table.add("first_seconds", "", &rows, |(_, finder)| {
        plain(finder.first_seconds)
    });
    table.add("", &format!("soonest, in {unit}"), &rows, |(_, finder)| {
        Cell::Number(
            if is_timed {
                finder.first_seconds
            } else {
                Some(finder.first_programs as f64)
            },
            number,
        )
    });
    table.add("unit", "", &rows, |_| plain(unit));
    table.add("median_wait", "median", &rows, |(_, finder)| {
        Cell::Number(finder.median_wait, number)
    });
    table.notes = row_notes(analysis);
    table.notes.push("The median is by Kaplan-Meier over the finished trials. There is none where the chance of finding the signature stays under a half.".into());
    table
}
