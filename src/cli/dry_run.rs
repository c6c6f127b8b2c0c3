//! What `run --dry-run` prints.

use std::path::Path;

use crate::campaign::Plan;
use crate::record::Amounts;
use crate::report::Table;
use crate::text::counted;

pub fn describe(plan: &Plan, out: &Path) -> Table {
    let Plan {
        suite,
        oracle,
        meter,
        corpus,
        means,
        ..
    } = plan;
    let rows = suite.fuzzers.iter().zip(means).map(|(row, means)| {
        let trials = if means.is_some() { suite.trials } else { 0 };
        vec![
            row.name.clone(),
            row.kind.to_string(),
            trials.to_string(),
            means.as_deref().unwrap_or("not installed").to_owned(),
        ]
    });
    let mut table = Table::of_text(
        &format!("Plan of {}", suite.name),
        &["fuzzer", "kind", "trials", "uses"],
        rows,
    );
    let trials = means.iter().flatten().count() * suite.trials as usize;
    table.notes = vec![
        format!(
            "{} of {} each, with {}",
            counted(trials, "trial"),
            suite.budget,
            counted(oracle.jobs(), "job")
        ),
        format!(
            "compiler: {}, confinement: {}",
            oracle.compiler.version,
            oracle.confinement()
        ),
        format!(
            "corpus: {} from {}, before screening",
            counted(corpus.seeds.len(), "seed"),
            suite.corpus.source.join(", ")
        ),
    ];
    table.notes.extend(
        plan.other_oracles
            .iter()
            .map(|other| format!("also compiled by: {}", other.compiler.version)),
    );
    table
        .notes
        .extend(suite.differential.iter().map(|settings| {
            format!(
                "levels compared: {}",
                Vec::from_iter(settings.levels.iter().map(|level| level.join(" "))).join("; ")
            )
        }));
    table.notes.extend(meter.iter().map(|meter| {
        let lines = Amounts::of_all(&meter.map.totals()).lines;
        format!(
            "coverage: {} in {}",
            counted(lines, "line"),
            meter.subject.scope()
        )
    }));
    table.notes.extend(
        corpus
            .skipped
            .iter()
            .map(|(reason, count)| format!("left out: {count} {reason}")),
    );
    table.notes.extend(plan.lack_of_power());
    table
        .notes
        .push(format!("results would go to {}", out.display()));
    table
}
