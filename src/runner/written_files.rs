//! Tells a file that a fuzzer writes, such as its log, from one that it only reads. A resume refuses
//! a change to the second kind alone.

use std::time::SystemTime;

use anyhow::Result;

use crate::fuzzer::NamedFile;
use crate::store::TrialFolder;

/// The files on a fuzzer's command line, each with when it last changed before the trial began.
#[derive(Default)]
pub struct WatchedFiles(Vec<(NamedFile, Option<SystemTime>)>);

fn last_change(file: &NamedFile) -> Option<SystemTime> {
    file.path.metadata().and_then(|data| data.modified()).ok()
}

impl WatchedFiles {
    pub fn new(files: Vec<NamedFile>) -> Self {
        let changes = Vec::from_iter(files.iter().map(last_change));
        Self(files.into_iter().zip(changes).collect())
    }

    /// Stores the names of those that have changed, and watches no more. It is called after the
    /// fuzzer's first program, since a later change could as well be a person's edit.
    pub fn note_changes(&mut self, folder: &TrialFolder) -> Result<()> {
        let changed = self
            .0
            .drain(..)
            .filter(|(file, before)| last_change(file) != *before);
        match Vec::from_iter(changed.map(|(file, _)| file.name)) {
            names if names.is_empty() => Ok(()),
            names => folder.add_written_files(names),
        }
    }
}
