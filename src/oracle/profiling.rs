//! Compiles a program on an instrumented compiler, to collect its coverage profile.

use std::time::Duration;

use anyhow::Result;
use tempfile::TempDir;

use super::output::Output;
use super::{Oracle, classify};
use crate::process::{self, TimeLimit};
use crate::record::{Outcome, Program};

pub struct Profiled {
    /// The scratch folder that holds the raw profiles.
    pub folder: TempDir,
    pub outcome: Outcome,
    pub elapsed: Duration,
}

impl Oracle {
    /// Compiles in `folder`. `pattern` names the profiles, as `LLVM_PROFILE_FILE` does.
    pub fn profile(
        &self,
        program: &Program,
        mut folder: TempDir,
        pattern: &str,
        limit: Duration,
    ) -> Result<Profiled> {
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
        Ok(Profiled {
            folder,
            outcome: classify::outcome(finished.exit, &Output::parse(&finished.stderr)),
            elapsed: finished.elapsed,
        })
    }

    pub fn profile_empty_program(&self, pattern: &str) -> Result<TempDir> {
        let program = Program::default().with_text("fn main() {}\n".to_owned());
        Ok(self
            .profile(
                &program,
                process::scratch()?,
                pattern,
                Duration::from_secs(60),
            )?
            .folder)
    }
}
