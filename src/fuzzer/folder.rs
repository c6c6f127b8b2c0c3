//! Programs that were made beforehand, and lie in a folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::{
    Attempt, Backend, Candidate, Entry, Fuzzer, GenerateFlags, Host, ToolHashes, TrialContext,
};
use crate::process;
use crate::record::{Discard, LanguageId, MAX_PROGRAM_BYTES, file_hash, short_hash};
use crate::suite::{Capabilities, FuzzerSettings, Section, SeedUse, Value};
use crate::util::error::bad_input;
use crate::util::{interrupt, text};

pub fn entry() -> Entry {
    Entry::new(
        "folder",
        "Programs that were made beforehand",
        &["path", "subfolders_are_trials"],
        Settings::default(),
    )
}

#[derive(Clone, Default, Serialize)]
struct Settings {
    path: String,
    subfolders_are_trials: bool,
    /// The files of each trial.
    #[serde(skip)]
    trials: Arc<Vec<Vec<PathBuf>>>,
}

impl FuzzerSettings for Settings {
    fn read(&mut self, section: &Section) -> Result<()> {
        let Some(value) = section.get("path") else {
            let cure = "add one, such as `path = \"programs\"`";
            return Err(section.error("this fuzzer has no `path`", cure));
        };
        self.path = value.string()?;
        section.set(
            "subfolders_are_trials",
            &mut self.subfolders_are_trials,
            Value::boolean,
        )?;
        let folder = process::resolve(&self.path, &value.folder()?);
        if !folder.is_dir() {
            return Err(value.error(
                format!("there is no folder {}", folder.display()),
                "correct the path",
            ));
        }
        let language = section.language;
        let programs = programs_in(&folder, language)?;
        if programs.is_empty() {
            let problem = format!("{} holds no program", folder.display());
            return Err(value.error(
                problem,
                format!("name a folder of `.{}` files", language.extension()),
            ));
        }
        if !self.subfolders_are_trials {
            self.trials = Arc::new(vec![programs]);
            return Ok(());
        }
        if let Some(loose) = programs.iter().find(|file| file.parent() == Some(&folder)) {
            let problem = format!("{} is in no subfolder, and so in no trial", loose.display());
            return Err(value.error(problem, "move it, or remove `subfolders_are_trials`"));
        }
        let depth = folder.components().count();
        let trials = programs.chunk_by(|one, next| one.iter().nth(depth) == next.iter().nth(depth));
        self.trials = Arc::new(trials.map(Vec::from).collect());
        Ok(())
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            seeds: SeedUse::None,
            caches_programs: true,
            ..Capabilities::default()
        }
    }

    /// The same programs in a second trial would pass for independent evidence.
    fn most_trials(&self) -> Option<u32> {
        self.trials.len().try_into().ok()
    }
}

impl Backend for Settings {
    fn start<'a>(&'a self, trial: TrialContext<'a>) -> Result<Box<dyn Fuzzer + 'a>> {
        let files = self.trials.get(trial.number as usize - 1);
        Ok(Box::new(Files(
            files.map_or(&[][..], Vec::as_slice).iter(),
            trial.language,
        )))
    }

    fn check(&self, _: &Host) -> Result<Option<String>> {
        let count = text::counted(self.trials.iter().map(Vec::len).sum::<usize>(), "program");
        Ok(Some(format!("{count} in {}", self.path)))
    }

    fn hashes(&self, _: &Host) -> Result<ToolHashes> {
        let mut hasher = blake3::Hasher::new();
        for files in self.trials.iter() {
            for file in files {
                interrupt::check()?;
                hasher.update(file_hash(file)?.as_bytes());
            }
            hasher.update(b"\n");
        }
        Ok(ToolHashes {
            executable: Some(short_hash(hasher.finalize())),
            ..ToolHashes::default()
        })
    }

    fn take_flags(&mut self, _: &mut GenerateFlags) -> Result<()> {
        Err(bad_input!(
            "`folder` generates nothing; name it in a suite, with a `path`"
        ))
    }
}

struct Files<'a>(std::slice::Iter<'a, PathBuf>, LanguageId);

impl Fuzzer for Files<'_> {
    fn next(&mut self, _: u64) -> Result<Option<Attempt>> {
        let Some(file) = self.0.next() else {
            return Ok(None);
        };
        let candidate = match file
            .metadata()
            .is_ok_and(|own| own.len() > MAX_PROGRAM_BYTES)
        {
            true => Err(Discard::NoOutput),
            false => Candidate::of_bytes(&text::read_bytes(file, MAX_PROGRAM_BYTES)?, self.1),
        };
        Ok(Some(Attempt {
            tokens: None,
            result: candidate.map(|own| Candidate {
                cached: true,
                ..own
            }),
            time: Some(Duration::ZERO),
        }))
    }

    fn skip(&mut self) -> Result<()> {
        self.0.next();
        Ok(())
    }

    fn patience(&self) -> u64 {
        u64::MAX
    }
}

/// A hidden file is an editor's or an archiver's, or one that is still being written.
pub(super) fn is_program(file: &Path, language: LanguageId) -> bool {
    language.owns(file) && !is_hidden(file)
}

fn is_hidden(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// The programs at any depth, by name. Numbers go by their value, so `9.rs` comes before `10.rs`.
pub(super) fn programs_in(folder: &Path, language: LanguageId) -> Result<Vec<PathBuf>> {
    let in_order = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().as_encoded_bytes();
        let pieces = name.chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit());
        let digits = |piece: &[u8]| {
            if piece[0].is_ascii_digit() {
                piece.len()
            } else {
                usize::MAX
            }
        };
        Vec::from_iter(pieces.map(|piece| (digits(piece), piece.to_vec())))
    };
    let walk = walkdir::WalkDir::new(folder)
        .follow_links(true)
        .sort_by_key(in_order);
    let mut programs = Vec::new();
    for entry in walk
        .into_iter()
        .filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.path()))
    {
        let entry = entry.map_err(|error| bad_input!("{error}; mend or remove it"))?;
        if entry.file_type().is_file() && is_program(entry.path(), language) {
            programs.push(entry.into_path());
        }
    }
    Ok(programs)
}
