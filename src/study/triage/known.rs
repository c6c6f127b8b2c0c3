//! Crashes that are already known, from an earlier run or from a folder of programs.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::finding::StoredFinding;
use crate::corpus::stored::RUSTC_TESTS;
use crate::oracle::Oracle;
use crate::process;
use crate::record::{DEFAULT_EDITION, KnownSignatures};
use crate::runner::screening;
use crate::store::Store;
use crate::study::bugs;
use crate::study::check_file::read_programs;
use crate::util::error::bad_input;
use crate::util::text::counted;

fn name_of_run(store: &Store) -> String {
    format!(
        "the run {} of {}",
        store.manifest.name, store.manifest.started
    )
}

/// Adds the signatures of an earlier run, or those that the programs of `source` have on `oracle`.
pub fn add_known(
    source: &str,
    base: &Path,
    oracle: &Oracle,
    known: &mut KnownSignatures,
) -> Result<()> {
    let path = process::resolve(source, base);
    if Store::is_at(&path) {
        let (store, build) = (Store::open(&path)?, oracle.compiler.hash()?);
        // A signature of wrong code says only which builds disagree.
        let findings = StoredFinding::all(&store).into_iter();
        for finding in findings.filter(|own| !own.record.verdict.outcome.is_from_execution()) {
            let is_own_build = store.manifest.compiler_of(&finding.record).1.hash == build;
            known.add(&finding.signature, is_own_build, &name_of_run(&store));
        }
    }
    let crashes = bugs::crashes_in(source, base)?.seeds;
    if source.eq_ignore_ascii_case(RUSTC_TESTS) && crashes.iter().all(|own| !own.crash_test) {
        eprintln!(
            "warning: the corpus `{source}` has no tests/crashes, so those bugs will count as new; if its release has that folder, run `clozebench setup corpus` again"
        );
    }
    let verdicts = screening::verdicts(
        "crashing program",
        crashes.iter().map(|own| &own.program),
        oracle,
    )?;
    for crash in &crashes {
        if let Some(signature) = &verdicts[&crash.program.hash()].signature {
            known.add(signature, true, &format!("{} of {source}", crash.name));
        }
    }
    Ok(())
}

/// Marks the findings that the run in `root` has too.
pub fn mark_from_run(findings: &[StoredFinding], root: &Path) -> Result<()> {
    let store = Store::open(root)?;
    let name = name_of_run(&store);
    let earlier = StoredFinding::all(&store);
    for finding in findings {
        if let Some(known) = earlier.iter().find(|known| finding.is_same_bug(known)) {
            let is_rough = known.is_coarse() && finding.record.verdict.signature_v1.is_some();
            let caveat = if is_rough {
                ", by that run's coarser rules"
            } else {
                ""
            };
            finding.mark_known(&BTreeSet::from([format!("{name}{caveat}")]))?;
        }
    }
    Ok(())
}

/// Marks the findings that share a signature with a program in a folder such as `tests/crashes`.
pub fn mark_from_programs(findings: &[StoredFinding], root: &Path, oracle: &Oracle) -> Result<()> {
    let files = walkdir::WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let mut programs = Vec::new();
    for file in files.filter(|file| {
        file.path()
            .extension()
            .is_some_and(|ending| ending.eq_ignore_ascii_case("rs"))
    }) {
        let name = file
            .path()
            .strip_prefix(root.parent().unwrap_or(root))
            .unwrap_or(file.path());
        let edition = if crate::corpus::is_in_crash_tests(file.path()) {
            2015
        } else {
            DEFAULT_EDITION
        };
        match read_programs(file.path(), edition) {
            Ok((revisions, _)) => programs.extend(
                revisions
                    .into_iter()
                    .map(|(program, _)| (name.display().to_string(), program)),
            ),
            Err(error) => eprintln!("warning: passed over: {error:#}"),
        }
    }
    if programs.is_empty() {
        return Err(bad_input!(
            "{} holds no program and no run; name a folder such as rustc's tests/crashes, or a results folder",
            root.display()
        ));
    }
    let verdicts = screening::verdicts(
        "crashing program",
        programs.iter().map(|(_, program)| program),
        oracle,
    )?;
    let known = Vec::from_iter(
        programs
            .iter()
            .map(|(name, program)| (name, &verdicts[&program.hash()])),
    );
    let signatures = BTreeSet::from_iter(known.iter().flat_map(|(_, verdict)| &verdict.signature));
    eprintln!(
        "{} has {}",
        root.display(),
        counted(signatures.len(), "signature")
    );
    for finding in findings {
        let alike = known
            .iter()
            .filter(|(_, verdict)| verdict.repeats(&finding.record.verdict));
        let names = BTreeSet::from_iter(alike.map(|(name, _)| String::clone(name)));
        if !names.is_empty() {
            finding.mark_known(&names)?;
        }
    }
    Ok(())
}
