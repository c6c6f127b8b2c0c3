//! The oracle on a file that belongs to no trial.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::corpus::{CRASH_TEST_REASON, is_in_crash_tests};
use crate::language::rust::directives::IgnoredDirective;
use crate::oracle::{Compiler, CompilerSet, Internals};
use crate::record::{LanguageId, MAX_PROGRAM_BYTES, Program, Verdict};
use crate::util::text;

type NamedRevision = (Program, Option<String>);

pub struct FileVerdict {
    pub program: Program,
    pub verdict: Verdict,
    /// The index of the compiler that gave the verdict.
    pub place: usize,
    pub elapsed: Duration,
    pub stderr: String,
    pub revision: Option<String>,
    /// Directives of any revision that were not honoured.
    pub ignored: BTreeSet<IgnoredDirective>,
}

/// The file's program under each of its revisions, with the revision's name, and the directives
/// that were not honoured.
pub fn read_programs(
    file: &Path,
    default_edition: u16,
) -> Result<(Vec<NamedRevision>, BTreeSet<IgnoredDirective>)> {
    let text = text::read(file, MAX_PROGRAM_BYTES)?;
    let (mut programs, mut ignored) = (Vec::new(), BTreeSet::new());
    for revision in LanguageId::of_file(file).revisions(&text, default_edition) {
        let program = Program {
            text: text.clone(),
            options: revision.options,
        };
        programs.push((program, revision.name));
        ignored.extend(revision.ignored);
    }
    Ok((programs, ignored))
}

/// Compiles every revision of the file, and returns the worst verdict (the first, on a tie). With a
/// differential oracle, the user vouches that the program is deterministic.
pub fn check_file(
    compilers: &CompilerSet,
    file: &Path,
    default_edition: u16,
) -> Result<FileVerdict> {
    let (programs, ignored) = read_programs(file, default_edition)?;
    let mut all = Vec::new();
    for (program, revision) in &programs {
        let judgements = compilers.judge(program, Internals::Unexpected, true)?;
        all.extend(
            judgements
                .into_iter()
                .enumerate()
                .map(|(place, judged)| (judged, place, program, revision)),
        );
    }
    let severity = |verdict: &Verdict| (verdict.signature.is_some(), verdict.outcome);
    let (mut judged, place, program, revision) = all
        .into_iter()
        .rev()
        .max_by_key(|(judged, ..)| severity(&judged.verdict))
        .context("no revision")?;
    if is_in_crash_tests(file) {
        judged.verdict.mark_unreportable(CRASH_TEST_REASON);
    }
    Ok(FileVerdict {
        program: program.clone(),
        verdict: judged.verdict,
        place,
        elapsed: judged.elapsed,
        stderr: judged.stderr,
        revision: revision.clone(),
        ignored,
    })
}
