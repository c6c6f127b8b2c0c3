//! Crashes that are already known, from an earlier run or from a folder of programs.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::finding::StoredFinding;
use crate::oracle::Oracle;
use crate::record::DEFAULT_EDITION;
use crate::runner::screening;
use crate::store::Store;
use crate::study::check_file::read_programs;
use crate::util::error::bad_input;
use crate::util::text::counted;

/// By signature, the files and runs that have it.
pub type Known = BTreeMap<String, BTreeSet<String>>;

/// The findings of an earlier run.
pub fn from_run(root: &Path) -> Result<Known> {
    let store = Store::open(root)?;
    let name = format!(
        "the run {} of {}",
        store.manifest.name, store.manifest.started
    );
    Ok(StoredFinding::all(&store)
        .into_iter()
        .map(|finding| (finding.identity(), BTreeSet::from([name.clone()])))
        .collect())
}

/// The signatures of the programs in a folder such as `tests/crashes`.
pub fn from_programs(root: &Path, oracle: &Oracle) -> Result<Known> {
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
    let (verdicts, mut known) = (
        screening::verdicts(programs.iter().map(|(_, program)| program), oracle)?,
        Known::new(),
    );
    for (name, program) in programs {
        if let Some(signature) = &verdicts[&program.hash()].signature {
            known.entry(signature.clone()).or_default().insert(name);
        }
    }
    eprintln!(
        "{} has {}",
        root.display(),
        counted(known.len(), "signature")
    );
    Ok(known)
}
