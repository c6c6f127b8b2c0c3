//! Where crashing programs come from.

use std::path::Path;

use anyhow::Result;

use crate::corpus::{CRASH_TESTS, Corpus, Seed, holds_ui_tests};
use crate::language::rust::directives;
use crate::process;
use crate::store::{Findings, Store};

/// The programs of `source` that may crash a compiler: a run's findings, the `tests/crashes` of a
/// checkout, the crashes that came with a stored corpus, or else all of its seeds. The ordinary
/// tests beside a `tests/crashes` come second.
pub fn crashes_in(source: &str, base: &Path) -> Result<(Corpus, Vec<Seed>)> {
    let path = process::resolve(source, base);
    if Store::is_at(&path) {
        return Ok((findings_of(&Store::open(&path)?), Vec::new()));
    }
    let load = |source: &str, base| Corpus::load(&[source.to_owned()], base);
    if path.join(CRASH_TESTS).is_dir() {
        let tests = holds_ui_tests(&path).then(|| load(source, base));
        let tests = tests.transpose()?.unwrap_or_default().seeds;
        return Ok((load(CRASH_TESTS, &path)?, tests));
    }
    let (mut corpus, mut tests) = (load(source, base)?, Vec::new());
    if !corpus.crash_tests.is_empty() {
        tests = std::mem::replace(&mut corpus.seeds, std::mem::take(&mut corpus.crash_tests));
        corpus.skipped.clear();
    } else if !corpus.near_misses.is_empty() {
        let near_misses = std::mem::take(&mut corpus.near_misses);
        for seed in &mut corpus.seeds {
            if let Some(own) = near_misses.iter().find(|own| own.seed == seed.name) {
                (seed.name, seed.program) = (own.origin.clone(), own.original.clone());
            }
        }
    }
    Ok((corpus, tests))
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
        })
    });
    Corpus {
        seeds: seeds.collect(),
        ..Corpus::default()
    }
}
