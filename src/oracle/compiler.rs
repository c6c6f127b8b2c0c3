//! A way to compile programs, as the trial loop sees it.

use std::time::Duration;

use anyhow::Result;

use crate::record::{Evidence, Program, Verdict};

/// Takes a program through every compiler of a suite. Its caller sees only verdicts, so it works
/// the same with real processes and with a fake.
pub trait Compiler: Sync {
    /// A judgement for each compiler, in the suite's order. If the program `is_deterministic`, its
    /// builds may also be run and compared. Up to [`Self::jobs`] threads call this at once.
    fn judge(
        &self,
        program: &Program,
        internals: Internals,
        is_deterministic: bool,
    ) -> Result<Vec<Judgement>>;

    /// How to judge many programs in one go, if that is faster.
    fn in_batches(&self) -> Option<Box<dyn BatchCompiler + '_>> {
        None
    }

    /// The name of the compiler with this index in the suite.
    fn name(&self, place: usize) -> &str;

    /// How many programs it compiles at once.
    fn jobs(&self) -> usize;

    /// How long all jobs have waited so far while hangs were being confirmed.
    fn time_confirming(&self) -> Duration;

    /// Why a compiler that began warm now starts afresh for each program, if one does.
    fn why_it_went_fresh(&self) -> Option<&str> {
        None
    }
}

/// A single compiler that costs more to start than a program does.
pub trait BatchCompiler {
    /// How many programs are worth judging in one go.
    fn batch_size(&self) -> usize;

    /// The judgement on each program is the one that it would get alone. Once it `is_late`, the last
    /// programs may be left without one.
    fn judge_all(
        &self,
        programs: &[&Program],
        is_late: &dyn Fn() -> bool,
    ) -> Result<Vec<Judgement>>;

    /// Drops what earlier trials have left that would make the next one faster.
    fn begin_trial(&self);
}

/// One compiler's verdict on a program, with what a bug report needs.
pub struct Judgement {
    pub verdict: Verdict,
    /// The duration of the compile that gave the verdict. A hang's first attempt is not counted.
    pub elapsed: Duration,
    /// What the compiler printed, as a person would see it; kept only with a signature.
    pub stderr: String,
    /// A shell command that repeats the compile.
    pub command: String,
}

/// Whether using rustc's internal features makes a program's fault unreportable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Internals {
    Unexpected,
    /// For generators of valid custom MIR, which cannot be written without internal features.
    Expected,
}

impl Judgement {
    /// `parent` is the program that `program` was made from.
    pub fn evidence(&self, program: &Program, parent: Option<&Program>) -> Evidence {
        Evidence {
            program: program.to_file(),
            parent: parent.map(Program::to_file),
            command: self.command.clone(),
            stderr: self.stderr.clone(),
        }
    }
}
