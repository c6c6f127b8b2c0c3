//! Keeps `gleam` loaded for the many small programs that a reduction compiles one at a time, as
//! docs/warm-compiler.md describes for rustc. A program's outcome never comes from it.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::tools::Tools;
use crate::oracle::warm::move_contents;
use crate::oracle::{OUTPUT_BYTES, Oracle};
use crate::process::{Exit, Finished, WarmProcess, WarmSettings};
use crate::record::CompileMode;
use crate::util::interrupt;

/// A compile that takes longer is done again by a fresh process, whose limit is on processor time.
const LONGEST_COMPILE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct WarmGleam {
    process: Option<WarmProcess>,
    /// A `gleam` that is a script, or is linked statically, cannot be kept warm.
    is_impossible: bool,
}

impl WarmGleam {
    /// Runs `gleam` in `package`. `None` unless it accepted or rejected that.
    pub fn compile(
        &mut self,
        package: &Path,
        arguments: &[&str],
        tools: &Tools,
        oracle: &Oracle,
    ) -> Result<Option<Finished>> {
        let Some(mut process) = self.process.take().or_else(|| self.start(tools, oracle)) else {
            return Ok(None);
        };
        move_contents(package, process.folder())?;
        let finished = process.run(arguments, LONGEST_COMPILE).ok();
        move_contents(process.folder(), package)?;
        interrupt::check()?;
        let exited = finished.filter(|finished| matches!(finished.exit, Exit::Code(_)));
        self.process = exited.is_some().then_some(process);
        Ok(exited.filter(|finished| matches!(finished.exit, Exit::Code(0 | 1))))
    }

    fn start(&mut self, tools: &Tools, oracle: &Oracle) -> Option<WarmProcess> {
        if self.is_impossible || oracle.settings.mode == CompileMode::Fresh {
            return None;
        }
        let settings = WarmSettings {
            executable: tools.gleam.clone(),
            env: Vec::new(),
            memory: oracle.settings.memory,
            output: OUTPUT_BYTES,
            sandbox: oracle.sandbox.clone(),
            counter_files: Vec::new(),
        };
        let answers = |process: &mut WarmProcess| {
            process
                .run(&["--version"], LONGEST_COMPILE)
                .is_ok_and(|finished| finished.stdout.starts_with(b"gleam "))
        };
        // The second answer shows that the first one's changes to memory were undone.
        let process = WarmProcess::start(settings).ok().and_then(|mut process| {
            (answers(&mut process) && answers(&mut process)).then_some(process)
        });
        self.is_impossible = process.is_none();
        process
    }
}
