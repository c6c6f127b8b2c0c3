//! Where crashing programs come from.

use std::path::Path;

use anyhow::Result;

use crate::corpus::{CRASH_TESTS, Corpus, Seed, holds_ui_tests};
use crate::language::rust::directives;
use crate::process;
use crate::store::{Findings, Store};

/// The crashes of `source` that may become targets.
pub fn originals_in(source: &str, base: &Path) -> Result<Corpus> {
    let (mut crashes, path) = (crashes_in(source, base)?, process::resolve(source, base));
    let may_have_tests = match path.join(CRASH_TESTS).is_dir() {
        true => holds_ui_tests(&path),
        false => !Store::is_at(&path),
    };
    if may_have_tests {
        let whole = Corpus::load(&[source.to_owned()], base)?;
        // Otherwise its seeds are the crashes themselves.
        if !whole.crash_tests.is_empty() {
            crashes.drop_copies_of(&whole.seeds);
        }
    }
    Ok(crashes)
}

/// The programs of `source` that may crash a compiler: a run's findings, the `tests/crashes` of a
/// checkout, the crashes that came with a stored corpus, or else all of its seeds.
pub fn crashes_in(source: &str, base: &Path) -> Result<Corpus> {
    let path = process::resolve(source, base);
    if Store::is_at(&path) {
        return Ok(findings_of(&Store::open(&path)?));
    }
    if path.join(CRASH_TESTS).is_dir() {
        return Corpus::load(&[CRASH_TESTS.to_owned()], &path);
    }
    let mut corpus = Corpus::load(&[source.to_owned()], base)?;
    if !corpus.crash_tests.is_empty() {
        (corpus.seeds, corpus.skipped) =
            (std::mem::take(&mut corpus.crash_tests), Default::default());
    } else if !corpus.near_misses.is_empty() {
        let near_misses = std::mem::take(&mut corpus.near_misses);
        for seed in &mut corpus.seeds {
            if let Some(own) = near_misses.iter().find(|own| own.seed == seed.name) {
                (seed.name, seed.program) = (own.origin.clone(), own.original.clone());
            }
        }
    }
    Ok(corpus)
}

/// The reduced program of each finding, if it has one.
fn findings_of(store: &Store) -> Corpus {
    let findings = store.findings();
    let seeds = findings.all().into_iter().filter_map(|(record, evidence)| {
        let signature = record.verdict.signature?;
        let file = findings.reduced(&signature).unwrap_or(evidence.program);
        Some(Seed {
            name: Findings::name(&signature),
            program: directives::stored(&file),
            crash_test: false,
            original_holes: None,
            language: Default::default(),
        })
    });
    Corpus {
        seeds: seeds.collect(),
        ..Corpus::default()
    }
}
