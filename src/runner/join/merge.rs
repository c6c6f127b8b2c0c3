//! Joins runs that differ only in their rows and in their number of trials.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::conflicts::{self, reads_seeds, was_and_is};
use super::{Source, note_source, row_named, take_trials};
use crate::record::{HUNTING_FORMAT_VERSION, Manifest, Probe};
use crate::store::Store;
use crate::suite::TriageNotes;
use crate::util::error::bad_input;

/// Writes the joined run in `out`, which the caller has locked. Also returns how many trials were in
/// more than one of the `runs`.
pub fn merge(runs: &[Store], out: &Path) -> Result<(Store, usize)> {
    for (at, later) in runs.iter().enumerate() {
        for earlier in &runs[..at] {
            let found = conflicts_between(earlier, &later.manifest)?;
            if !found.is_empty() {
                return Err(bad_input!(
                    "cannot merge {} and {}: from the first to the second, {}; run one of them again with the other's settings, or with another `name` for a row that differs",
                    earlier.root().display(),
                    later.root().display(),
                    found.join("; ")
                ));
            }
        }
    }
    let mut manifest = runs[0].manifest.clone();
    for run in &runs[1..] {
        add(&mut manifest, &run.manifest);
    }
    let notes = runs.iter().map(|run| {
        let notes = run.triage_notes()?;
        match notes.is_empty() || run.manifest.signature_version == manifest.signature_version {
            true => Ok(notes),
            false => Err(bad_input!(
                "another run has the coarser signatures of version 1, so the findings that triage.toml in {} names would get other names; move that file away for the merge",
                run.root().display()
            )),
        }
    });
    let notes = TriageNotes::joined(&notes.collect::<Result<Vec<_>>>()?)?;
    let lines = (manifest.coverage.as_ref()).map(|info| runs[0].line_table(info.total.lines));
    let mut doubled = 0;
    let store = Store::create_with(out, manifest, lines.transpose()?, |store| {
        let sources = runs.iter().map(|store| Source {
            store,
            unusable_rows: Vec::new(),
        });
        doubled = take_trials(store, &Vec::from_iter(sources), false)?;
        if store.manifest.contamination.is_some() {
            store.write_probes(&probes_of(runs)?)?;
        }
        notes.map_or(Ok(()), |notes| store.write_triage_notes(&notes))
    })?;
    Ok((store, doubled))
}

fn conflicts_between(store: &Store, is: &Manifest) -> Result<Vec<String>> {
    let was = &store.manifest;
    let mut found =
        conflicts::in_suites([&was.suite, &is.suite], reads_seeds(was) && reads_seeds(is));
    found.extend(was_and_is(
        "`budget`",
        [was, is].map(|run| run.suite.budget.to_string()),
    ));
    if !found.is_empty() {
        return Ok(found);
    }
    found = conflicts::in_inputs(was, is);
    for row in is.fuzzers.iter().filter(|row| row.installed) {
        found.extend(conflicts::in_row(store, is, &row.name)?);
        if let Some((_, old)) = row_named(was, &row.name).filter(|(_, old)| old.installed) {
            let limits = [old, row].map(|row| {
                row.max_programs
                    .map_or("not set".into(), |most| most.to_string())
            });
            found.extend(was_and_is(&format!("`{}.max_programs`", row.name), limits));
        }
    }
    Ok(found)
}

/// Adds the rows and the trials of `other`.
fn add(joined: &mut Manifest, other: &Manifest) {
    note_source(joined, other);
    if joined.corpus.seeds == 0 && other.corpus.seeds > 0 || !reads_seeds(joined) {
        (joined.corpus, joined.suite.corpus) = (other.corpus.clone(), other.suite.corpus.clone());
    }
    joined.suite.metric = joined.suite.metric.take().or(other.suite.metric.clone());
    let rows = joined.fuzzers.iter();
    let mut trials = Vec::from_iter(rows.map(|row| row.trials(joined.trials)));
    for (info, settings) in other.fuzzers.iter().zip(&other.suite.rows) {
        let own_trials = info.trials(other.trials);
        match row_named(joined, &info.name).map(|(at, held)| (at, held.installed)) {
            None => {
                joined.fuzzers.push(info.clone());
                joined.suite.rows.push(settings.clone());
                trials.push(own_trials);
            }
            Some(_) if !info.installed => {}
            Some((at, true)) => trials[at] = trials[at].max(own_trials),
            Some((at, false)) => {
                (joined.fuzzers[at], joined.suite.rows[at]) = (info.clone(), settings.clone());
                trials[at] = own_trials;
            }
        }
    }
    joined.trials = joined.trials.max(other.trials);
    joined.suite.trials = joined.trials;
    for (row, trials) in joined.fuzzers.iter_mut().zip(trials) {
        row.max_trials = Some(trials).filter(|&own| own < joined.trials);
        if row.max_trials.is_some() {
            joined.format_version = joined.format_version.max(HUNTING_FORMAT_VERSION);
        }
    }
}

/// Each row's probes, from the first run that has them.
fn probes_of(runs: &[Store]) -> Result<Vec<Probe>> {
    let mut all: Vec<Probe> = Vec::new();
    for run in runs {
        let probed = BTreeSet::from_iter(all.iter().map(|probe| probe.fuzzer.clone()));
        all.extend(
            run.probes()?
                .into_iter()
                .filter(|probe| !probed.contains(&probe.fuzzer)),
        );
    }
    Ok(all)
}
