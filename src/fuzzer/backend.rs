//! The two traits that a kind of fuzzer implements.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::{Attempt, JudgedProgram, SpeVariant, TrialContext};
use crate::suite::FuzzerSettings;

/// The [`Fuzzer::patience`] of one whose attempts call a model or start a process.
pub const PATIENCE_OF_SLOW: u64 = 200;
const PATIENCE_OF_FAST: u64 = 5_000;

/// A kind of fuzzer, with one row's settings. It starts a [`Fuzzer`] for each trial.
pub trait Backend: FuzzerSettings {
    fn start<'a>(&'a self, trial: TrialContext<'a>) -> Result<Box<dyn Fuzzer + 'a>>;

    /// Refuses a host on which the row cannot run. Otherwise it says, for `--dry-run`, what the row
    /// will use. `None` means that the row is optional and its tool is not installed.
    fn check(&self, _host: &Host) -> Result<Option<String>> {
        Ok(Some("built in".into()))
    }

    /// Identifies any code from outside clozebench that writes the programs.
    fn hashes(&self, _host: &Host) -> Result<ToolHashes> {
        Ok(ToolHashes::default())
    }

    /// Applies those of `generate`'s flags that it has a use for, and takes them out of `flags`.
    fn take_flags(&mut self, _flags: &mut GenerateFlags) -> Result<()> {
        Ok(())
    }
}

/// A fuzzer during one trial.
pub trait Fuzzer {
    /// The next attempt, or `None` when there is nothing more to give.
    ///
    /// A fuzzer works at most `wanted` programs ahead. That must not change what it gives.
    fn next(&mut self, wanted: u64) -> Result<Option<Attempt>>;

    /// Moves past one attempt that a resumed trial has already stored. A slow fuzzer does so without
    /// making the attempt.
    fn skip(&mut self) -> Result<()> {
        self.next(1).map(drop)
    }

    /// Called for each of its programs in order, if its capabilities say that it takes feedback.
    fn feedback(&mut self, _program: &JudgedProgram) {}

    /// How many attempts in a row may be discarded before it counts as having nothing more to give.
    fn patience(&self) -> u64 {
        PATIENCE_OF_FAST
    }
}

/// Where a row is to run.
#[derive(Clone, Copy)]
pub struct Host<'a> {
    /// The row's name, for error messages.
    pub row: &'a str,
    /// Where the row's relative paths start.
    pub folder: &'a Path,
    /// Such as `1.85.0`. `None` where no compiler is being checked.
    pub compiler_release: Option<&'a str>,
}

/// A resumed run is refused if these have changed.
#[derive(Default)]
pub struct ToolHashes {
    pub executable: Option<String>,
    /// By the argument that names each script.
    pub scripts: BTreeMap<String, String>,
}

/// The flags of `clozebench generate` that only some kinds take.
pub struct GenerateFlags {
    pub variant: Option<SpeVariant>,
    pub command: Vec<String>,
}
