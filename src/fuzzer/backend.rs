//! The two traits that a kind of fuzzer implements.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::{Attempt, Host, JudgedProgram, NamedFile, SpeVariant, TrialContext};
use crate::suite::FuzzerSettings;

/// The [`Fuzzer::patience`] of a fuzzer whose attempts call a model or start a process.
pub const PATIENCE_OF_SLOW: u64 = 200;
pub const PATIENCE_OF_FAST: u64 = 5_000;

/// A kind of fuzzer, with one row's settings. It starts a [`Fuzzer`] for each trial.
pub trait Backend: FuzzerSettings {
    fn start<'a>(&'a self, trial: TrialContext<'a>) -> Result<Box<dyn Fuzzer + 'a>>;

    /// Fails if the row cannot run on `host`. Otherwise returns what the row will use, for
    /// `--dry-run` to print. `None` means that the row is optional and its tool is not installed.
    fn check(&self, _host: &Host) -> Result<Option<String>> {
        Ok(Some("built in".into()))
    }

    /// Identifies any code from outside clozebench that writes the programs.
    fn hashes(&self, _host: &Host) -> Result<ToolHashes> {
        Ok(ToolHashes::default())
    }

    /// The files on the command line of an outside generator, other than those that the row says it
    /// writes.
    fn named_files(&self, _host: &Host) -> Vec<NamedFile> {
        Vec::new()
    }

    /// The feature gates that the fuzzer may turn on. If there are any, it is told which of them, and
    /// of its seeds' gates, the compiler cannot use.
    fn gates(&self) -> Vec<&'static str> {
        Vec::new()
    }

    /// Applies the flags of `clozebench generate` that this kind uses, and removes them from
    /// `flags`.
    fn take_flags(&mut self, _flags: &mut GenerateFlags) -> Result<()> {
        Ok(())
    }
}

/// A fuzzer during one trial.
pub trait Fuzzer {
    /// The next attempt, or `None` when there is nothing more to give.
    ///
    /// A fuzzer may prepare up to `wanted` programs ahead. The sequence of attempts must not depend
    /// on `wanted`.
    fn next(&mut self, wanted: u64) -> Result<Option<Attempt>>;

    /// Gets ready, after any [`Self::skip`] and before the trial's clock starts. Returns how long that
    /// took, if it is to be reported.
    fn start_up(&mut self) -> Result<Option<Duration>> {
        Ok(None)
    }

    /// Moves past one attempt that a resumed trial has already stored. Slow fuzzers override this
    /// to avoid generating the program again.
    fn skip(&mut self) -> Result<()> {
        self.next(1).map(drop)
    }

    /// Follows the [`Self::skip`] of an attempt that gave a program, with that program's hash.
    fn note_skipped(&mut self, _hash: &str) {}

    /// Called for each program in order, if the fuzzer's capabilities say that it takes feedback.
    /// The trial's last batch is left out. The time that it takes counts against a budget of time.
    fn feedback(&mut self, _program: &JudgedProgram) {}

    /// Whether it can make no further attempt without feedback. That ends the batch early.
    fn awaits_feedback(&self) -> bool {
        false
    }

    /// Follows the [`Self::feedback`] on the last program of a batch.
    fn end_feedback(&mut self) {}

    /// How many attempts in a row may be discarded before the fuzzer counts as exhausted.
    fn patience(&self) -> u64 {
        PATIENCE_OF_FAST
    }

    /// Each attempt is one [turn](super::Pace::turn), unless this is true. A fuzzer that waits for a
    /// slot, or whose attempts are long, must take its own turns.
    fn paces_itself(&self) -> bool {
        false
    }
}

/// Hashes of a fuzzer's external code. A run cannot be resumed if they have changed.
#[derive(Default)]
pub struct ToolHashes {
    pub executable: Option<String>,
    /// The hash of each file on the command line, keyed by its name there. It is empty for a file that
    /// the row says its fuzzer writes.
    pub scripts: BTreeMap<String, String>,
}

/// The flags of `clozebench generate` that only some kinds take.
pub struct GenerateFlags {
    pub variant: Option<SpeVariant>,
    pub command: Vec<String>,
}
