//! Makes one run out of the trials of others: `merge`, and the start of `run --extend`.

mod conflicts;
mod extend;
mod merge;

use std::collections::BTreeSet;

use anyhow::Result;

use crate::record::{Budget, FuzzerInfo, Manifest, TrialEnd, TrialStatus};
use crate::store::{Store, TrialFolder};
use crate::util::interrupt;
pub use extend::{Extension, check_extension};
pub use merge::merge;

/// The most programs that a trial of the row may have.
fn program_limit(budget: Budget, max_programs: Option<u64>) -> u64 {
    let most = max_programs.unwrap_or(u64::MAX);
    match budget {
        Budget::Programs(budget) => budget.min(most),
        _ => most,
    }
}

fn row_named<'a>(run: &'a Manifest, name: &str) -> Option<(usize, &'a FuzzerInfo)> {
    run.fuzzers
        .iter()
        .enumerate()
        .find(|(_, info)| info.name == name)
}

/// Notes in `joined` that some of its trials come from `source`.
fn note_source(joined: &mut Manifest, source: &Manifest) {
    joined.started = joined.started.clone().min(source.started.clone());
    joined.signature_version = joined.signature_version.min(source.signature_version);
    joined.format_version = joined.format_version.max(source.format_version);
    for record in &source.mutant_findings {
        if joined
            .mutant_findings
            .iter()
            .all(|held| held.hash != record.hash)
        {
            joined.mutant_findings.push(record.clone());
        }
    }
    for record in &mut joined.mutant_findings {
        *record = record.clone().signed_by(joined.signature_version);
    }
    for machine in source.machines() {
        if !joined.machines().contains(&machine) {
            joined.also_ran_on.push(machine);
        }
    }
}

/// A run whose trials are taken, except those of some rows.
struct Source<'a> {
    store: &'a Store,
    unusable_rows: Vec<String>,
}

/// A trial that a source has.
struct Held {
    folder: TrialFolder,
    /// `None` unless it is finished.
    end: Option<TrialEnd>,
    /// It is finished, but only by the source's smaller budget.
    must_go_on: bool,
}

impl Source<'_> {
    fn trial(&self, joined: &Manifest, row: &FuzzerInfo, number: u32) -> Result<Option<Held>> {
        let own = &self.store.manifest;
        let Some((position, was)) = row_named(own, &row.name) else {
            return Ok(None);
        };
        let folder = self.store.trial(position, number);
        if self.unusable_rows.contains(&row.name) || !folder.has_begun() {
            return Ok(None);
        }
        let end = folder.finished_and_whole()?;
        let must_go_on = end.as_ref().is_some_and(|end| {
            let met_its_limit = end.programs >= program_limit(own.suite.budget, was.max_programs);
            end.status == TrialStatus::Complete
                && end.programs < program_limit(joined.suite.budget, row.max_programs)
                && (met_its_limit || own.suite.budget != joined.suite.budget)
        });
        Ok(Some(Held {
            folder,
            end,
            must_go_on,
        }))
    }
}

/// Gives each trial of `joined` the copy of it that has come furthest, and the findings of those.
/// Returns how many trials more than one source had. With `may_link`, finished trials share their
/// files with the source.
fn take_trials(joined: &Store, sources: &[Source], may_link: bool) -> Result<usize> {
    let (manifest, mut signatures, mut doubled) = (&joined.manifest, BTreeSet::new(), 0);
    for (position, row) in manifest.fuzzers.iter().enumerate() {
        for number in 1..=row.trials(manifest.trials) {
            interrupt::check()?;
            let copies = sources
                .iter()
                .map(|source| source.trial(manifest, row, number));
            let copies: Vec<Held> = copies
                .filter_map(Result::transpose)
                .collect::<Result<_>>()?;
            doubled += usize::from(copies.len() > 1);
            // Of two finished copies the first is taken. Choosing by their results would bias them.
            let progress = |held: &&Held| match held.end.is_some() && !held.must_go_on {
                true => u64::MAX,
                false => held.folder.programs_so_far(),
            };
            let Some(held) = copies.iter().rev().max_by_key(progress) else {
                continue;
            };
            let folder = joined.trial(position, number);
            let stays_closed = held.end.is_some() && !held.must_go_on;
            held.folder.copy_to(&folder, may_link && stays_closed)?;
            if let Some(end) = held.end.as_ref().filter(|_| held.must_go_on) {
                folder.reopen(end.programs)?;
            }
            folder.each_record(|record| {
                signatures.extend(
                    record
                        .faults()
                        .flat_map(|(_, fault)| fault.verdict.signature),
                );
                Ok(())
            })?;
        }
    }
    let of_mutants = manifest.mutant_findings.iter();
    signatures.extend(of_mutants.flat_map(|record| record.verdict.signature.clone()));
    take_findings(joined, sources, &signatures)?;
    Ok(doubled)
}

fn take_findings(joined: &Store, sources: &[Source], signatures: &BTreeSet<String>) -> Result<()> {
    let mut offers = Vec::new();
    for source in sources {
        for (record, evidence) in source.store.findings().all() {
            let is_of_a_dropped_row = source.unusable_rows.contains(&record.fuzzer);
            offers.push((
                is_of_a_dropped_row,
                source.store.findings(),
                record,
                evidence,
            ));
        }
    }
    // The program of a dropped row is better than none, if a row that stays met its signature too.
    offers.sort_by_key(|offer| offer.0);
    let findings = joined.findings();
    for (is_of_a_dropped_row, source, record, evidence) in offers {
        let name_there = record.verdict.signature.clone().unwrap_or_default();
        let record = record.signed_by(joined.manifest.signature_version);
        let signature = record.verdict.signature.as_deref().unwrap_or_default();
        if signatures.contains(signature)
            && !(is_of_a_dropped_row && findings.get(signature).is_some())
        {
            findings.take_over(&source, &name_there, &record, &evidence)?;
        }
    }
    Ok(())
}
