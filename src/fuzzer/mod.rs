//! Fuzzers: each turns a corpus and a random stream into a sequence of programs.

mod baseline;
mod bytes;
mod cloze;
mod controls;
mod custom;
mod external;
mod generative;
mod guide;
mod masks;
mod mir;
mod output_cache;
mod rounds;
mod setup;
mod smith;
mod spe;
mod supply;
#[cfg(test)]
mod tests;
mod tool;
mod tree_splicer;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use crate::record::{Discard, Hole, Program};
pub use baseline::{Baseline, is_older};
pub use setup::{Setup, Workshop};
pub use supply::{Supplied, Supply};
pub use tool::find_tool;

/// One trial's worth of a fuzzer.
trait Fuzzer {
    /// The next attempt, or `None` when there is nothing more to give.
    ///
    /// A fuzzer works at most `wanted` programs ahead. That must not change what it gives.
    fn next(&mut self, wanted: u64) -> Result<Option<Attempt>>;

    /// Moves on by one attempt whose result is known from before a resume. Those that are slow do
    /// so without making it.
    fn skip(&mut self) -> Result<()> {
        self.next(1).map(drop)
    }

    /// Hears of one of its programs that reached new lines.
    fn reward(&mut self, _index: u64, _program: &Candidate) {}
}

struct Attempt {
    result: Result<Candidate, Discard>,
    /// For work done in a batch or on another thread. Otherwise the call is timed.
    time: Option<Duration>,
}

#[derive(Default)]
pub struct Candidate {
    pub program: Program,
    /// An index into the corpus.
    pub parent: Option<usize>,
    /// What was masked, if that is not the parent itself but one of its descendants.
    pub nearer_parent: Option<Arc<Descendant>>,
    pub hole: Option<Hole>,
    pub cached: bool,
}

/// A program of the trial that has joined the seeds.
#[derive(Debug, PartialEq, Eq)]
pub struct Descendant {
    pub index: u64,
    pub program: Program,
}

impl Descendant {
    /// The program that is masked: `descendant` if there is one, else the seed.
    pub fn or_seed<'a>(
        descendant: &'a Option<Arc<Self>>,
        seed: &'a crate::corpus::Seed,
    ) -> &'a Program {
        descendant
            .as_ref()
            .map_or(&seed.program, |descendant| &descendant.program)
    }
}

impl Candidate {
    /// `text` in place of a whole seed's, unless no token differs.
    fn mutant(seeds: &[crate::corpus::Seed], parent: usize, text: String) -> Result<Self, Discard> {
        let original = &seeds[parent].program;
        if crate::syntax::same_tokens(&original.text, &text) {
            return Err(Discard::Unchanged);
        }
        Ok(Self {
            program: original.with_text(text),
            parent: Some(parent),
            ..Self::default()
        })
    }
}

impl From<Result<Candidate, Discard>> for Attempt {
    fn from(result: Result<Candidate, Discard>) -> Self {
        Self { result, time: None }
    }
}
