//! The programs that a fuzzer produces, and the feedback that it receives.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use crate::corpus::Seed;
use crate::record::{
    CompileOptions, DEFAULT_EDITION, Discard, Hole, LanguageId, Program, Tokens, Verdict,
};
use crate::util::text;

/// One try at making a program.
pub struct Attempt {
    pub result: Result<Candidate, Discard>,
    /// Set by a fuzzer that works in batches or on other threads. If `None`, the queue times the
    /// call to `Fuzzer::next`.
    pub time: Option<Duration>,
    pub tokens: Option<Tokens>,
}

/// A program that is ready to be compiled.
#[derive(Default)]
pub struct Candidate {
    pub program: Program,
    /// The seed that the program derives from, as an index into the corpus.
    pub parent: Option<usize>,
    /// The program that was masked, if that was a descendant of the `parent` seed and not the seed
    /// itself.
    pub masked_descendant: Option<Arc<Descendant>>,
    pub hole: Option<Hole>,
    /// The mutators that made it, if the fuzzer names them.
    pub mutators: Vec<String>,
    /// The options that the run drew for it, in place of the program's own.
    pub drawn: Option<CompileOptions>,
    pub cached: bool,
    /// The parts of the program's directives that cannot be honoured.
    pub ignored_directives: Vec<String>,
}

/// A generated program that its fuzzer found promising, and so uses like a seed.
#[derive(Debug, PartialEq, Eq)]
pub struct Descendant {
    pub index: u64,
    pub program: Program,
}

impl Descendant {
    /// The program that is masked: `descendant` if there is one, else the seed.
    pub fn or_seed<'a>(descendant: &'a Option<Arc<Self>>, seed: &'a Seed) -> &'a Program {
        descendant
            .as_ref()
            .map_or(&seed.program, |descendant| &descendant.program)
    }
}

impl Candidate {
    /// The program as the compiler gets it.
    pub fn compiled(&self) -> Cow<'_, Program> {
        match self.drawn.clone() {
            Some(options) => Cow::Owned(Program {
                options,
                ..self.program.clone()
            }),
            None => Cow::Borrowed(&self.program),
        }
    }

    /// A file that a generator wrote, with its directives taken out as options.
    pub fn of_file(file: &str, language: LanguageId, default_edition: u16) -> Self {
        let first = language.revisions(file, default_edition).swap_remove(0);
        let ignored = first.ignored.into_iter();
        Self {
            program: Program {
                text: language.without_directives(file),
                options: first.options,
            },
            ignored_directives: ignored.map(|directive| directive.detail).collect(),
            ..Self::default()
        }
    }

    /// As [`Self::of_file`]. Discarded if it is blank, or no text.
    pub fn of_bytes(bytes: &[u8], language: LanguageId) -> Result<Self, Discard> {
        let file = text::decode(bytes)
            .ok()
            .filter(|file| !file.trim().is_empty());
        Ok(Self::of_file(
            &file.ok_or(Discard::NoOutput)?,
            language,
            DEFAULT_EDITION,
        ))
    }

    /// The `parent` seed with its whole text replaced. Discarded if no token differs.
    pub fn mutant(seeds: &[Seed], parent: usize, text: String) -> Result<Self, Discard> {
        let original = &seeds[parent].program;
        if seeds[parent].language.same_tokens(&original.text, &text) {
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
        Self {
            result,
            time: None,
            tokens: None,
        }
    }
}

/// A candidate with the compiler's verdict on it. This is a fuzzer's feedback.
pub struct JudgedProgram {
    /// The program's position in the trial, from 0.
    pub index: u64,
    pub candidate: Candidate,
    /// The verdict of the suite's first compiler.
    pub verdict: Verdict,
    /// The program covers a line that no seed and no earlier program of the trial covers, and does
    /// so again when it is compiled a second time. Never set for a program that breaks the
    /// compiler.
    pub reached_new_lines: bool,
}
