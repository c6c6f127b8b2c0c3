//! What `run --dry-run` prints.

use std::path::Path;

use crate::record::{Amounts, Differential};
use crate::report::Table;
use crate::runner::Plan;
use crate::util::text::counted;

pub fn describe(plan: &Plan, out: &Path) -> Table {
    let Plan {
        suite,
        oracle,
        meter,
        corpus,
        own_corpora,
        uses,
        ..
    } = plan;
    let trials = (suite.fuzzers.iter().zip(uses)).map(|(row, uses)| {
        if uses.is_some() {
            row.trials(suite.trials)
        } else {
            0
        }
    });
    let rows = suite
        .fuzzers
        .iter()
        .zip(uses)
        .zip(trials.clone())
        .map(|((row, uses), trials)| {
            vec![
                row.name.clone(),
                row.kind.to_string(),
                trials.to_string(),
                uses.as_deref().unwrap_or("not installed").to_owned(),
            ]
        });
    let mut table = Table::of_text(
        &format!("Plan of {}", suite.name),
        &["fuzzer", "kind", "trials", "uses"],
        rows,
    );
    table.notes = vec![
        format!(
            "{} of {} each, with {}",
            counted(trials.sum::<u32>(), "trial"),
            suite.budget,
            counted(oracle.jobs(), "job")
        ),
        format!(
            "compiler: {}, confinement: {}",
            oracle.compiler.version,
            oracle.confinement()
        ),
    ];
    let corpora = [(&suite.corpus.source, corpus)]
        .into_iter()
        .chain(own_corpora);
    for (sources, corpus) in
        corpora.filter(|(sources, corpus)| !sources.is_empty() && !corpus.seeds.is_empty())
    {
        table.notes.push(format!(
            "corpus: {} from {}, before screening",
            counted(corpus.seeds.len(), "seed"),
            sources.join(", ")
        ));
        let skips = corpus.skipped.iter();
        table
            .notes
            .extend(skips.map(|(reason, count)| format!("left out: {count} {reason}")));
    }
    table.notes.extend(
        plan.other_oracles
            .iter()
            .map(|other| format!("also compiled by: {}", other.compiler.version)),
    );
    table.notes.extend(
        suite
            .differential
            .as_ref()
            .map(Differential::describe_levels),
    );
    table.notes.extend(
        suite
            .draw
            .as_ref()
            .map(|draw| draw.describe() + ", if the compiler knows them"),
    );
    table.notes.extend(meter.iter().map(|meter| {
        let lines = Amounts::of_all(&meter.map.totals()).lines;
        format!(
            "coverage: {} in {}",
            counted(lines, "line"),
            meter.subject.scope()
        )
    }));
    table.notes.extend(plan.focus.iter().map(|focus| {
        format!(
            "focus: {} in {}",
            counted(focus.lines.count_ones(..), "line"),
            suite.coverage.focus.join(", ")
        )
    }));
    table.notes.extend(plan.lack_of_power());
    table
        .notes
        .push(format!("results would go to {}", out.display()));
    table
}
