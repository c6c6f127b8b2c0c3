//! What a fuzzer is given to work with.

use std::any::Any;
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::Pace;
use super::rounds::Rounds;
use crate::corpus::Seed;
use crate::language::rust::diagnostics::CompileError;
use crate::model::Engine;
use crate::process::Slots;
use crate::record::{LanguageId, Program};
use crate::util::random::Stream;

/// Compiles a program, and gives its errors and the time of that compile.
pub type Diagnose<'a> = &'a (dyn Fn(&Program) -> Result<(Vec<CompileError>, Duration)> + Sync);

/// What all the trials on one corpus share.
pub struct FuzzerContext<'a> {
    language: LanguageId,
    seeds: &'a [Seed],
    stream: Stream,
    slots: Arc<Slots>,
    unusable_gates: BTreeSet<String>,
    diagnose: Option<Diagnose<'a>>,
    indexes: CorpusIndexes,
}

/// Where a row is to run.
#[derive(Clone, Copy)]
pub struct Host<'a> {
    /// The row's name, for error messages.
    pub row: &'a str,
    /// The folder that the row's relative paths are resolved against.
    pub folder: &'a Path,
    /// Such as `1.85.0`. `None` where no compiler is being checked.
    pub compiler_release: Option<&'a str>,
}

/// What one trial of one row starts from.
#[derive(Clone, Copy)]
pub struct TrialContext<'a> {
    /// From 1.
    pub number: u32,
    pub language: LanguageId,
    pub seeds: &'a [Seed],
    /// The random stream that all rows share in this trial. It chooses the seeds and holes.
    pub shared: Stream,
    /// The row's own random stream. It decides how each program is mutated or generated.
    pub own: Stream,
    /// The loaded model, if the row's settings name one.
    pub engine: Option<&'a Engine>,
    /// The `--jobs` limit. A fuzzer holds a slot for each process that it runs.
    pub slots: &'a Arc<Slots>,
    pub pace: &'a Arc<Pace>,
    pub host: Host<'a>,
    /// Feature gates that the compiler does not know, or that are internal.
    pub unusable_gates: &'a BTreeSet<String>,
    /// `None` where no compiler is being checked.
    pub diagnose: Option<Diagnose<'a>>,
    indexes: &'a CorpusIndexes,
}

/// An append-only linked list, so that references to its indexes stay valid as more are added.
#[derive(Default)]
struct CorpusIndexes(OnceCell<(Box<dyn Any>, Box<CorpusIndexes>)>);

impl<'a> FuzzerContext<'a> {
    pub fn new(
        language: LanguageId,
        seeds: &'a [Seed],
        suite_seed: u64,
        slots: Arc<Slots>,
    ) -> Self {
        Self {
            language,
            seeds,
            stream: Stream::new(suite_seed),
            slots,
            unusable_gates: BTreeSet::new(),
            diagnose: None,
            indexes: CorpusIndexes::default(),
        }
    }

    pub fn with_compiler(self, unusable_gates: BTreeSet<String>, diagnose: Diagnose<'a>) -> Self {
        Self {
            diagnose: Some(diagnose),
            unusable_gates,
            ..self
        }
    }

    /// The pace of one new trial.
    pub fn pace(&self, has_deadline: bool) -> Arc<Pace> {
        Pace::new(Arc::clone(&self.slots), has_deadline)
    }

    pub(super) fn for_trial<'b>(
        &'b self,
        stream_name: &str,
        trial: u32,
        engine: Option<&'b Engine>,
        pace: &'b Arc<Pace>,
        host: Host<'b>,
    ) -> TrialContext<'b> {
        TrialContext {
            number: trial,
            language: self.language,
            seeds: self.seeds,
            shared: self.stream.named("corpus").at(trial.into()),
            own: self
                .stream
                .named("fuzzer")
                .named(stream_name)
                .at(trial.into()),
            engine,
            slots: &self.slots,
            pace,
            host,
            unusable_gates: &self.unusable_gates,
            diagnose: self.diagnose,
            indexes: &self.indexes,
        }
    }
}

impl<'a> TrialContext<'a> {
    /// The order in which every row visits the seeds in this trial.
    pub fn rounds(&self) -> Rounds {
        Rounds::new(self.seeds.len(), self.shared)
    }

    /// Data that is derived from the whole corpus. It is built by the first trial that asks for its
    /// type, before that trial's clock starts.
    pub fn corpus_index<T: Any>(&self, build: impl FnOnce(&[Seed]) -> Result<T>) -> Result<&'a T> {
        let mut rest = self.indexes;
        while let Some((index, next)) = rest.0.get() {
            match index.downcast_ref() {
                Some(index) => return Ok(index),
                None => rest = next,
            }
        }
        let index = Box::new(build(self.seeds)?);
        let (index, _) = rest.0.get_or_init(|| (index, Box::default()));
        Ok(index.downcast_ref().expect("it was stored just now"))
    }
}
