//! Runs a command once for a whole trial, and takes its programs as they come.
//!
//! It is paused whenever no program is wanted of it. So it works only while it holds a slot, as every
//! other generator does, and spends nothing on programs that the trial will never compile.

mod inbox;
mod settings;
mod verdicts;

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use tempfile::TempDir;

use super::backend::PATIENCE_OF_FAST;
use super::placeholders::{self, CORPUS, OUT, SEED, TRIAL};
use super::tool::Tool;
use super::{Attempt, Candidate, Fuzzer, JudgedProgram, TrialContext};
use crate::process::{self, Exit, Finished, Resident};
use crate::util::clock;
use inbox::{Arrivals, FolderInbox, Inbox, StreamInbox};
pub use settings::{Protocol, ResidentSettings};
use verdicts::VerdictLines;

/// The longest that a command may take to give all its programs at once, under a budget of time.
const FREE_WORK: Duration = Duration::from_secs(1);

pub struct ResidentFuzzer<'a> {
    tool: Tool,
    settings: &'a ResidentSettings,
    trial: TrialContext<'a>,
    /// The attempts that the trial had made before it was resumed.
    skipped: u64,
    /// How many of those gave a program.
    stored: u64,
    state: State,
    arrivals: Arrivals,
    has_given: bool,
    verdicts: Option<VerdictLines>,
}

enum State {
    NotStarted,
    Running(Box<Running>),
    Ended(Finished),
}

struct Running {
    process: Resident,
    inbox: Box<dyn Inbox>,
    /// Dropped last, when the process can write there no more.
    _scratch: TempDir,
}

impl<'a> ResidentFuzzer<'a> {
    pub fn new(tool: Tool, settings: &'a ResidentSettings, trial: TrialContext<'a>) -> Self {
        Self {
            tool,
            settings,
            trial,
            skipped: 0,
            stored: 0,
            state: State::NotStarted,
            arrivals: Arrivals::new(),
            has_given: false,
            verdicts: (settings.verdicts).then(|| VerdictLines::new(settings.verdict_batch)),
        }
    }

    fn launch(&self) -> Result<Running> {
        let scratch = process::scratch()?;
        let (corpus, out) = (scratch.path().join("corpus"), scratch.path().join("out"));
        if self.tool.takes(CORPUS) {
            self.write_seeds(&corpus)?;
        }
        let (inbox, stdout): (Box<dyn Inbox>, _) = match self.settings.protocol {
            Protocol::Folder => (Box::new(FolderInbox::new(&out, self.trial.language)?), None),
            _ => StreamInbox::new().map(|(inbox, stdout)| (Box::new(inbox) as _, Some(stdout)))?,
        };
        // After a resume it gets another number, or it would write its first programs again.
        let number = placeholders::seed_number(self.trial.own.at(self.skipped));
        let mut values = vec![
            (SEED, number.to_string()),
            (TRIAL, self.trial.number.to_string()),
            (CORPUS, corpus.to_string_lossy().into_owned()),
            (OUT, out.to_string_lossy().into_owned()),
        ];
        values.retain(|(name, _)| self.settings.protocol.placeholders().contains(name));
        let job = self.tool.job(&values, scratch.path());
        Ok(Running {
            process: Resident::start(&job, self.settings.verdicts, stdout)?,
            inbox,
            _scratch: scratch,
        })
    }

    fn write_seeds(&self, folder: &Path) -> Result<()> {
        std::fs::create_dir(folder)?;
        for (index, seed) in self.trial.seeds.iter().enumerate() {
            self.trial.pace.check()?;
            std::fs::write(
                folder.join(seed.language.file_name(&format!("{index:06}"))),
                seed.program.to_file(),
            )?;
        }
        Ok(())
    }

    /// Lets the fuzzer run until a program has arrived or it has ended. Returns how long that took.
    fn work(&mut self, limit: Duration, key: &str) -> Result<Duration> {
        let (_slot, started) = (self.trial.slots.one(), clock::now());
        let waited = self.wait_for_a_program(limit, key);
        self.set_paused(true);
        waited.map(|()| clock::since(started))
    }

    fn set_paused(&self, is_paused: bool) {
        if let State::Running(running) = &self.state {
            running.process.set_paused(is_paused);
        }
    }

    /// `key` is the one that sets `limit`.
    fn wait_for_a_program(&mut self, limit: Duration, key: &str) -> Result<()> {
        let started = clock::now();
        while let State::Running(running) = &mut self.state
            && self.arrivals.is_empty()
        {
            self.trial.pace.check()?;
            if clock::since(started) > limit {
                let limit = humantime::format_duration(limit);
                bail!(
                    "it gave no program in {limit}; {}, or raise `{key}`",
                    self.cure()
                );
            }
            // Each time, in case a child that was being forked has missed the signal.
            running.process.set_paused(false);
            running.process.wait_for(running.inbox.signal())?;
            let ending = running.process.ending()?;
            running.inbox.receive(&mut self.arrivals)?;
            if let Some(ending) = ending {
                if ending.exit == Exit::Code(0) {
                    running.inbox.receive_rest(&mut self.arrivals)?;
                }
                self.state = State::Ended(ending);
            }
        }
        Ok(())
    }

    fn cure(&self) -> String {
        let cure = match self.settings.protocol {
            Protocol::Folder => "write each program to a new `.rs` file directly in `{out}`",
            _ => "end each program with a NUL byte, and flush stdout",
        };
        match self.settings.verdict_batch {
            1 => cure.to_owned(),
            batch => format!("{cure}, and wait for verdicts only after every {batch} programs"),
        }
    }

    fn send(&mut self, lines: impl FnOnce(&mut VerdictLines) -> Vec<String>) {
        let lines = self.verdicts.as_mut().map(lines).unwrap_or_default();
        if let State::Running(running) = &mut self.state {
            lines.iter().for_each(|line| running.process.send(line));
        }
    }
}

impl Fuzzer for ResidentFuzzer<'_> {
    fn start_up(&mut self) -> Result<Option<Duration>> {
        if !matches!(self.state, State::NotStarted) {
            return Ok(None);
        }
        self.state = State::Running(Box::new(self.launch()?));
        let time = self.work(self.settings.start_timeout, "start_timeout")?;
        match &self.state {
            State::Running(running) => running.process.account_for_time(),
            _ if self.trial.pace.has_deadline && self.arrivals.len() > 1 && time > FREE_WORK => {
                bail!(
                    "it gave all its programs as it ended, so a budget of time cannot count its work; {}, or give a budget of `programs`",
                    self.cure()
                )
            }
            _ => {}
        }
        Ok(Some(time))
    }

    fn next(&mut self, _: u64) -> Result<Option<Attempt>> {
        self.start_up()?;
        if let State::Running(running) = &mut self.state
            && self.arrivals.is_empty()
        {
            running.inbox.receive(&mut self.arrivals)?;
        }
        let time = match self.arrivals.is_empty() {
            true => self.work(self.tool.timeout, "timeout")?,
            false => Duration::ZERO,
        };
        let Some(bytes) = self.arrivals.pop_front() else {
            return match &self.state {
                State::Ended(ending) if ending.exit != Exit::Code(0) => {
                    bail!("it ended with {}", ending.describe())
                }
                _ if !self.has_given => bail!("it ended without a program; {}", self.cure()),
                _ => Ok(None),
            };
        };
        let result = Candidate::of_bytes(&bytes, self.trial.language);
        self.has_given = true;
        if let Some(verdicts) = &mut self.verdicts {
            verdicts.expect(result.as_ref().ok().map(|own| own.program.hash()));
        }
        let time = Some(time);
        Ok(Some(Attempt {
            result,
            time,
            tokens: None,
        }))
    }

    fn skip(&mut self) -> Result<()> {
        (self.skipped, self.has_given) = (self.skipped + 1, true);
        Ok(())
    }

    fn note_skipped(&mut self, _: &str) {
        self.stored += 1;
    }

    fn feedback(&mut self, program: &JudgedProgram) {
        if program.index >= self.stored {
            self.send(|verdicts| verdicts.up_to(program));
        }
    }

    fn awaits_feedback(&self) -> bool {
        self.verdicts.as_ref().is_some_and(VerdictLines::are_due)
    }

    fn end_feedback(&mut self) {
        self.send(VerdictLines::of_the_rest);
    }

    /// One that ignores `{seed}` may have to get past all that it wrote before a resume.
    fn patience(&self) -> u64 {
        PATIENCE_OF_FAST + self.skipped
    }

    fn paces_itself(&self) -> bool {
        true
    }
}
