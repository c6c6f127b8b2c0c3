//! Compiles a program on an instrumented compiler, to collect its coverage profile.

use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use super::output::Output;
use super::{Oracle, classify};
use crate::process::{self, CounterFile, Finished, TimeLimit};
use crate::record::{Outcome, Program};

pub struct Profiled<Counters> {
    pub counters: Counters,
    pub outcome: Outcome,
    pub elapsed: Duration,
}

impl<Counters> Profiled<Counters> {
    fn new(counters: Counters, finished: &Finished) -> Self {
        Self {
            counters,
            outcome: classify::outcome(finished.exit, &Output::parse(&finished.stderr)),
            elapsed: finished.elapsed,
        }
    }
}

pub enum WarmProfile {
    /// The counters that are not zero, numbered through the compiler's profiles, and the time that
    /// reading them took.
    Final(Profiled<Vec<(u32, u64)>>, Duration),
    /// The program needs a fresh compile, which is checked against the warm one if there was one.
    NeedsFresh(Option<Finished>),
}

impl Oracle {
    /// Lets the compiler be kept warm. With `pattern` as `LLVM_PROFILE_FILE` it must map its counters
    /// onto `files`.
    pub fn share_counters(&mut self, pattern: &'static str, files: Vec<CounterFile>) {
        self.warm.profiles = Some((pattern, files));
    }

    pub fn profile_warm(&self, program: &Program, limit: Duration) -> Result<WarmProfile> {
        let _slot = self.slots.one();
        let mut invocation = self.invocation(program, &self.settings);
        let mut warm = self.try_warm(&invocation, limit)?;
        if (warm.as_ref())
            .is_some_and(|warm| invocation.fall_back_to_library(&warm.finished.stderr))
        {
            warm = self.try_warm(&invocation, limit)?;
        }
        Ok(match warm {
            Some(warm) if self.needs_no_fresh_compile(&warm.finished, limit) => {
                WarmProfile::Final(Profiled::new(warm.counts, &warm.finished), warm.read_time)
            }
            doubtful => WarmProfile::NeedsFresh(doubtful.map(|warm| warm.finished)),
        })
    }

    /// Compiles in `folder`, and returns the folder that holds the raw profiles. `pattern` names them,
    /// as `LLVM_PROFILE_FILE` does. `warm` is how a warm compile of the program ended.
    pub fn profile_fresh(
        &self,
        program: &Program,
        mut folder: TempDir,
        pattern: &str,
        limit: Duration,
        warm: Option<Finished>,
    ) -> Result<Profiled<TempDir>> {
        let _slot = self.slots.one();
        let (mut invocation, time) = (
            self.invocation(program, &self.settings),
            TimeLimit::Cpu(limit),
        );
        let mut finished = self.compile_in(folder.path(), &invocation, &[], time, Some(pattern))?;
        if invocation.fall_back_to_library(&finished.stderr) {
            // Start in a new folder, to discard the counters of the failed attempt as a binary.
            folder = process::scratch()?;
            finished = self.compile_in(folder.path(), &invocation, &[], time, Some(pattern))?;
        }
        if let Some(warm) = warm {
            self.go_fresh_if_they_disagree(&warm, &finished, limit);
        }
        Ok(Profiled::new(folder, &finished))
    }

    pub fn profile_empty_program(&self, pattern: &str) -> Result<TempDir> {
        let program = Program::default().with_text("fn main() {}\n".to_owned());
        Ok(self
            .profile_fresh(
                &program,
                process::scratch()?,
                pattern,
                Duration::from_secs(60),
                None,
            )?
            .counters)
    }
}
