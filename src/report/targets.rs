//! The tables of a run on known bugs.

use serde_json::json;

use super::table::{Cell, Table, Unit};
use super::tables::{plain, row_notes};
use crate::analysis::findings::component;
use crate::analysis::{Analysis, Metric, TargetResult};
use crate::stats;
use crate::store::Findings;
use crate::util::choice::Choice;
use crate::util::text::counted;

/// The rows that finished a trial, with their names.
fn rows(analysis: &Analysis) -> impl Iterator<Item = (usize, &str)> {
    let names = analysis.fuzzers.iter().map(|fuzzer| &*fuzzer.info.name);
    names
        .enumerate()
        .filter(|&(row, _)| !analysis.finished(row).is_empty())
}

pub fn fact(analysis: &Analysis) -> Option<String> {
    let targets = analysis.manifest.targets.as_ref()?;
    let part = (analysis.manifest.suite.corpus.targets)
        .map_or(String::new(), |part| format!("{} ", part.name()));
    let near_misses: usize = targets.alive.iter().map(|target| target.seeds.len()).sum();
    Some(format!(
        "{part}targets: {} of {} alive on this compiler, with {} behind them",
        targets.alive.len(),
        targets.offered,
        counted(near_misses, "program")
    ))
}

/// How many targets the whole run found, or why they do not rank its rows.
pub fn sentence(analysis: &Analysis) -> Option<String> {
    let targets = analysis.manifest.targets.as_ref()?;
    if !targets.are_enough_to_rank() && analysis.chosen_metric().is_none() {
        return Some(format!(
            "This compiler has {} of the {}, too few to rank by, so the rows are ranked by {} instead.",
            targets.alive.len(),
            counted(targets.offered, "known bug"),
            analysis.tested_metrics()[0].label
        ));
    }
    Some(format!(
        "All trials together found {} of the {}, which are known bugs.",
        analysis.targets_found_at_all(),
        counted(targets.alive.len(), "target")
    ))
}

/// Two tables: one to display, with a column for each row, and one for JSON.
pub fn by_group(analysis: &Analysis) -> (Table, Table) {
    let mut groups = analysis.target_groups();
    groups.retain(|group| group.by != "part" || group.targets.len() < analysis.targets().len());
    let mean = |row, group: &_| {
        Cell::Number(
            Some(stats::mean(&analysis.found_of(row, group))),
            Unit::Fixed(1),
        )
    };
    let mut table = Table::titled("Targets found in a trial, on average, by kind of target");
    table.add("", "kind", &groups, |group| {
        plain(format!("{}: {}", group.by, group.name))
    });
    table.add("", "targets", &groups, |group| plain(group.targets.len()));
    for (row, name) in rows(analysis) {
        table.add("", name, &groups, |group| mean(row, group));
    }
    table.notes = row_notes(analysis);
    table.notes.push("The family is the kind of edit that took the crash away, and the distance is the number of edits. These are not tests.".into());
    let cells = Vec::from_iter(
        groups
            .iter()
            .flat_map(|group| rows(analysis).map(move |row| (group, row))),
    );
    let mut data = Table::default();
    data.add("by", "", &cells, |(group, _)| plain(group.by));
    data.add("group", "", &cells, |(group, _)| plain(&*group.name));
    data.add("fuzzer", "", &cells, |(_, (_, name))| plain(*name));
    data.add(Metric::TARGETS_TOTAL.key, "", &cells, |(group, _)| {
        plain(group.targets.len())
    });
    data.add("mean_found", "", &cells, |&(group, (row, _))| {
        mean(row, group)
    });
    data.add("found_in_each_trial", "", &cells, |&(group, (row, _))| {
        plain(analysis.found_of(row, group))
    });
    (table, data)
}

/// Targets by rows, likewise in two tables.
pub fn matrix(analysis: &Analysis) -> (Table, Table) {
    let targets = Vec::from_iter(analysis.targets().iter().enumerate());
    let describe = |table: &mut Table, targets: &[&crate::record::Target]| {
        table.add("target", "target", targets, |target| {
            plain(Findings::name(&target.signature))
        });
        table.add("signature", "", targets, |target| plain(&*target.signature));
        table.add("component", "component", targets, |target| {
            plain(component(&target.signature))
        });
        table.add("part", "", targets, |target| plain(target.part.name()));
        table.add("family", "family", targets, |target| {
            plain(target.family.map(Choice::name))
        });
        table.add("distance", "distance", targets, |target| {
            plain(target.distance)
        });
        table.add("near_misses", "near misses", targets, |target| {
            plain(target.seeds.len())
        });
    };
    let mut table =
        Table::titled("Each target: the trials that found it, and the median wait by Kaplan-Meier");
    describe(&mut table, &Vec::from_iter(analysis.targets()));
    for (row, name) in rows(analysis) {
        table.add("", name, &targets, |&(index, _)| {
            plain(in_words(&analysis.target_result(row, index)))
        });
    }
    table.notes = row_notes(analysis);
    table.notes.push("The wait is in programs, then in seconds of processor time. There is no median where the chance of finding the target stays under a half.".into());
    let cells = targets.iter().flat_map(|&(index, target)| {
        rows(analysis).map(move |(row, name)| (target, name, analysis.target_result(row, index)))
    });
    let (cells, mut data) = (Vec::from_iter(cells), Table::default());
    describe(
        &mut data,
        &Vec::from_iter(cells.iter().map(|(target, ..)| *target)),
    );
    data.add("fuzzer", "", &cells, |(_, name, _)| plain(*name));
    let results = Vec::from_iter(cells.iter().map(|(.., result)| result));
    data.add("trials", "", &results, |result| plain(result.trials));
    data.add("trials_found", "", &results, |result| {
        plain(result.found_in)
    });
    data.add("median_programs", "", &results, |result| {
        plain(result.programs.median())
    });
    data.add("median_cpu_seconds", "", &results, |result| {
        plain(result.cpu_seconds.median())
    });
    data.add("steps_in_programs", "", &results, |result| {
        plain(json!(result.programs.0))
    });
    data.add("steps_in_cpu_seconds", "", &results, |result| {
        plain(json!(result.cpu_seconds.0))
    });
    (table, data)
}

/// Such as `7/10 (412, 3.1 s)`.
fn in_words(result: &TargetResult) -> String {
    let medians = [
        result
            .programs
            .median()
            .map(|programs| programs.to_string()),
        result
            .cpu_seconds
            .median()
            .map(|seconds| format!("{seconds:.1} s")),
    ];
    let medians = Vec::from_iter(medians.into_iter().flatten()).join(", ");
    match result.found_in {
        0 => "-".into(),
        found if medians.is_empty() => format!("{found}/{}", result.trials),
        found => format!("{found}/{} ({medians})", result.trials),
    }
}
