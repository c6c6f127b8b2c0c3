//! A child that stays for long, is sent lines, and can be paused between its pieces of work.

use std::collections::VecDeque;
use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::BorrowedFd;
use std::time::Instant;

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};

use super::capture::Pipes;
use super::spawn::Child;
use super::{Finished, Job, SIGNAL_LAG, TICK, usage};
use crate::util::{clock, interrupt};

/// Its whole group is killed when this is dropped, or when the thread that started it ends.
pub struct Resident {
    child: Child,
    pipes: Pipes,
    /// We hold the child's end too, so that writing never raises SIGPIPE.
    stdin: Option<(PipeReader, PipeWriter)>,
    unsent: VecDeque<u8>,
    started: Instant,
}

impl Resident {
    /// The job's limit of time does not apply. Without `stdout`, what the child prints there is dropped.
    pub fn start(job: &Job, has_input: bool, stdout: Option<PipeWriter>) -> Result<Self> {
        let (pipes, [captured, stderr]) = Pipes::open(job.output)?;
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&writer, true)?;
        let output = [stdout.unwrap_or(captured), stderr];
        let child = Child::start(job, reader.try_clone()?.into(), output)
            .with_context(|| format!("cannot start {}", job.program.display()))?;
        Ok(Self {
            child,
            pipes,
            stdin: has_input.then_some((reader, writer)),
            unsent: VecDeque::new(),
            started: clock::now(),
        })
    }

    /// The line is written during [`Self::wait_for`], as the child makes room for it.
    pub fn send(&mut self, line: &str) {
        self.unsent.extend(line.bytes().chain([b'\n']));
    }

    /// Waits a short while, or until `readable` can be read.
    pub fn wait_for(&mut self, readable: Option<BorrowedFd>) -> Result<()> {
        while let Some((_, stdin)) = self.stdin.as_mut().filter(|_| !self.unsent.is_empty()) {
            match stdin.write(self.unsent.as_slices().0) {
                Ok(count) => drop(self.unsent.drain(..count)),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(error) => return Err(error.into()),
            }
        }
        match readable {
            Some(readable) => self.pipes.pump_until_readable(readable, TICK)?,
            None => self.pipes.pump(TICK)?,
        };
        Ok(())
    }

    pub(super) fn group(&self) -> i32 {
        self.child.group()
    }

    pub fn set_paused(&self, is_paused: bool) {
        let signal = if is_paused {
            Signal::STOP
        } else {
            Signal::CONT
        };
        // This fails only when nothing is left of the group.
        let _ = Pid::from_raw(self.child.group()).map(|group| kill_process_group(group, signal));
    }

    /// Adds the child's processor time so far to [`usage::total`], so that a clock which starts later
    /// leaves it out.
    pub fn account_for_time(&self) {
        usage::sample_group(self.child.group());
    }

    /// How the child ended, if it has. It must then be asked nothing more.
    pub fn ending(&mut self) -> Result<Option<Finished>> {
        if !self.child.has_exited()? {
            return Ok(None);
        }
        let exit = self.child.finish()?;
        // A scheduler or a shutdown signals every process, and may reach the child before us.
        if exit.fatal_signal().is_some() {
            interrupt::sleep(SIGNAL_LAG)?;
        }
        let elapsed = clock::since(self.started);
        Ok(Some(Finished::new(exit, self.pipes.drain()?, elapsed)))
    }
}
