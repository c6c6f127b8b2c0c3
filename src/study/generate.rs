//! A fuzzer without a compiler: its programs go to files.

use std::path::Path;

use anyhow::{Context, Result};

use crate::fuzzer::ProgramQueue;
use crate::record::{Discards, LanguageId};
use crate::util::error::bad_input;
use crate::util::progress;

/// Refuses a folder in which [`export`] would overwrite, or be mixed with, earlier programs.
pub fn check_no_programs(folder: &Path, language: LanguageId) -> Result<()> {
    let mut names = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name());
    let is_ours = |name: &str| {
        name.strip_suffix(&language.file_name(""))
            .is_some_and(|stem| stem.len() >= 6 && stem.parse::<u64>().is_ok())
    };
    match names.find(|name| name.to_str().is_some_and(is_ours)) {
        Some(name) => Err(bad_input!(
            "{} already exists; choose another --out",
            folder.join(name).display()
        )),
        None => Ok(()),
    }
}

pub struct Exported {
    pub programs: u64,
    pub discards: Discards,
    pub ignored_directives: Vec<String>,
}

/// Writes up to `count` programs.
pub fn export(
    mut queue: ProgramQueue,
    count: u64,
    folder: &Path,
    language: LanguageId,
) -> Result<Exported> {
    std::fs::create_dir_all(folder).map_err(|error| {
        bad_input!(
            "cannot make {}: {error}; choose another --out",
            folder.display()
        )
    })?;
    let bar = progress::items("generating", count);
    let (mut written, mut discards, mut ignored_directives) = (0, Discards::new(), Vec::new());
    let mut add = |more: Discards| {
        more.into_iter()
            .for_each(|(discard, count)| *discards.entry(discard).or_default() += count)
    };
    while written < count
        && let Some(queued) = queue.next(count - written)?
    {
        let path = folder.join(language.file_name(&format!("{written:06}")));
        std::fs::write(&path, queued.candidate.program.to_file())
            .with_context(|| format!("cannot write {}", path.display()))?;
        add(queued.discards);
        ignored_directives.extend(queued.candidate.ignored_directives);
        written += 1;
        bar.inc(1);
    }
    add(queue.discards);
    Ok(Exported {
        programs: written,
        discards,
        ignored_directives,
    })
}
