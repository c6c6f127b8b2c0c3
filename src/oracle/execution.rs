//! Links a program and runs it, as confined as the compiler is.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::{BINARY, OUTPUT_BYTES, Oracle};
use crate::process::{Exit, Finished, Job, TimeLimit};
use crate::record::{CompilerSettings, Emit, Program};

const LONGEST_RUN: Duration = Duration::from_secs(10);

#[derive(Debug, PartialEq, Eq)]
pub struct Execution {
    pub exit: Exit,
    pub stdout: Vec<u8>,
}

impl Oracle {
    /// Builds the program and runs it `times` times. Empty if it is a library or does not build.
    pub fn execute(&self, program: &Program, times: usize) -> Result<Vec<Execution>> {
        let invocation = self.invocation(program, &self.linking(self.settings.clone()));
        if !invocation.assumes_binary {
            return Ok(Vec::new());
        }
        let _slot = self.slots.one();
        let (built, folder) =
            self.compile_quickly(&invocation, TimeLimit::Cpu(self.settings.timeout))?;
        if built.exit != Exit::Code(0) || !folder.path().join(BINARY).is_file() {
            return Ok(Vec::new());
        }
        let run = |_| {
            let finished = self.run(
                folder.path(),
                program,
                self.settings.timeout.min(LONGEST_RUN),
            )?;
            Ok(Execution {
                exit: finished.exit,
                stdout: finished.stdout,
            })
        };
        (0..times).map(run).collect()
    }

    /// Changes `settings` so that the compile links [`BINARY`].
    pub(super) fn linking(&self, mut settings: CompilerSettings) -> CompilerSettings {
        if self.compiler.descriptor.is_none() {
            // Without std's debug information the linker is much faster.
            settings
                .flags
                .extend(["-Cstrip=debuginfo", "-o", BINARY].map(String::from));
        }
        CompilerSettings {
            emit: Emit::Link,
            ..settings
        }
    }

    /// Runs the binary of `program` that is in `folder`. The caller must hold a slot.
    pub(super) fn run(
        &self,
        folder: &Path,
        program: &Program,
        limit: Duration,
    ) -> Result<Finished> {
        let job = Job {
            program: folder.join(BINARY),
            args: program.options.arguments.iter().map(Into::into).collect(),
            env: vec![("TMPDIR".into(), folder.into())],
            folder: folder.into(),
            time: TimeLimit::Cpu(limit),
            memory: Some(self.settings.memory),
            output: OUTPUT_BYTES,
            sandbox: self.sandbox.as_deref(),
            cancel: None,
        };
        job.run()
            .context("cannot run a compiled program; is TMPDIR mounted `noexec`?")
    }
}
