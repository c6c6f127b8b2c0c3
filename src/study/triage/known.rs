//! Crashes that are already known, from an earlier run or from a folder of programs.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::Result;

use super::finding::StoredFinding;
use crate::corpus::stored::RUSTC_TESTS;
use crate::corpus::{Corpus, Seed};
use crate::oracle::{Compiler, CompilerSet, Internals};
use crate::process;
use crate::record::{DEFAULT_EDITION, KnownSignatures, LanguageId, Program, Verdict};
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

/// The programs that a source of known bugs names.
pub fn known_programs(source: &str, base: &Path, language: LanguageId) -> Result<Vec<Seed>> {
    match language {
        LanguageId::Gleam if !Store::is_at(&process::resolve(source, base)) => {
            Ok(Corpus::load_in(language, &[source.to_owned()], base)?.seeds)
        }
        _ => Ok(bugs::crashes_in(source, base)?.seeds),
    }
}

/// The verdicts by program hash. Programs are run only if that can give a signature that names a bug.
fn verdicts<'a>(
    programs: impl Iterator<Item = &'a Program>,
    compilers: &CompilerSet,
) -> Result<HashMap<String, Verdict>> {
    let oracle = compilers.oracles[0];
    if !oracle.language().signs_wrong_code() {
        return screening::verdicts("crashing program", programs, oracle);
    }
    let judge = |program: &Program| {
        Ok((
            program.hash(),
            compilers
                .judge(program, Internals::Unexpected, true)?
                .remove(0)
                .verdict,
        ))
    };
    programs.map(judge).collect()
}

/// Adds the signatures of an earlier run, or those that the programs of `source` have on the first compiler.
pub fn add_known(
    source: &str,
    base: &Path,
    compilers: &CompilerSet,
    known: &mut KnownSignatures,
) -> Result<()> {
    let (path, oracle) = (process::resolve(source, base), compilers.oracles[0]);
    if Store::is_at(&path) {
        let (store, build) = (Store::open(&path)?, oracle.compiler.hash()?);
        let findings = StoredFinding::all(&store).into_iter();
        for finding in findings.filter(StoredFinding::signature_names_a_bug) {
            let is_own_build = store.manifest.compiler_of(&finding.record).1.hash == build;
            known.add(&finding.signature, is_own_build, &name_of_run(&store));
        }
    }
    let crashes = known_programs(source, base, oracle.language())?;
    if source.eq_ignore_ascii_case(RUSTC_TESTS) && crashes.iter().all(|own| !own.crash_test) {
        eprintln!(
            "warning: the corpus `{source}` has no tests/crashes, so those bugs will count as new; if its release has that folder, run `clozebench setup corpus` again"
        );
    }
    let verdicts = verdicts(crashes.iter().map(|own| &own.program), compilers)?;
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
pub fn mark_from_programs(
    findings: &[StoredFinding],
    root: &Path,
    compilers: &CompilerSet,
) -> Result<()> {
    let files = walkdir::WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let mut programs = Vec::new();
    for file in files.filter(|file| compilers.oracles[0].language().owns(file.path())) {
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
    let verdicts = verdicts(programs.iter().map(|(_, program)| program), compilers)?;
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
