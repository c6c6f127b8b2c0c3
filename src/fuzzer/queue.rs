//! Turns a fuzzer's attempts into distinct programs, and counts the discarded attempts.

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::{Attempt, Candidate, Fuzzer, JudgedProgram, Pace};
use crate::record::{Discard, Discards, Record, Tokens};
use crate::util::{clock, interrupt};

pub struct ProgramQueue<'a> {
    fuzzer: Box<dyn Fuzzer + 'a>,
    pub pace: Arc<Pace>,
    seen: HashSet<u128>,
    /// The attempts that were discarded since the last program.
    pub discards: Discards,
    /// The time that they took.
    time: Duration,
    pub tokens: Option<Tokens>,
}

pub struct QueuedProgram {
    pub candidate: Candidate,
    pub hash: String,
    /// The attempts that were discarded between the previous program and this one.
    pub discards: Discards,
    /// The time spent generating this program, including the discarded attempts.
    pub time: Duration,
    pub tokens: Option<Tokens>,
}

impl<'a> ProgramQueue<'a> {
    pub fn new(fuzzer: Box<dyn Fuzzer + 'a>, pace: Arc<Pace>) -> Self {
        Self {
            fuzzer,
            pace,
            seen: HashSet::new(),
            discards: Discards::new(),
            time: Duration::ZERO,
            tokens: None,
        }
    }

    /// See [`Fuzzer::start_up`].
    pub fn start_up(&mut self) -> Result<Option<Duration>> {
        catching_panics(|| self.fuzzer.start_up())
    }

    pub fn feedback(&mut self, batch: &[JudgedProgram]) -> Result<()> {
        catching_panics(|| {
            batch
                .iter()
                .for_each(|program| self.fuzzer.feedback(program));
            self.fuzzer.end_feedback();
            Ok(())
        })
    }

    pub fn awaits_feedback(&self) -> bool {
        self.fuzzer.awaits_feedback()
    }

    /// On resume, advances the fuzzer past this record's program and the discards before it.
    pub fn skip_stored(&mut self, record: &Record) -> Result<()> {
        for _ in record
            .discards
            .values()
            .flat_map(|&count| 0..count)
            .chain([0])
        {
            interrupt::check()?;
            catching_panics(|| self.fuzzer.skip())?;
        }
        self.fuzzer.note_skipped(record.undrawn_hash());
        self.seen.insert(as_number(record.undrawn_hash()));
        Ok(())
    }

    /// The next new program, or `None` if there is none, time is up or the fuzzer awaits feedback.
    pub fn next(&mut self, wanted: u64) -> Result<Option<QueuedProgram>> {
        while self.discards.values().sum::<u64>() < self.fuzzer.patience()
            && !self.awaits_feedback()
        {
            let attempted = self.attempt(wanted);
            // Whatever comes after the deadline is no part of the trial, even a failure.
            if self.pace.is_over() {
                break;
            }
            let Some(attempt) = attempted? else { break };
            self.time += attempt.time.unwrap_or_default();
            Tokens::add_to(&mut self.tokens, attempt.tokens);
            let discard = match attempt.result {
                Ok(candidate) => {
                    let hash = candidate.program.hash();
                    if self.seen.insert(as_number(&hash)) {
                        return Ok(Some(QueuedProgram {
                            candidate,
                            hash,
                            discards: std::mem::take(&mut self.discards),
                            time: std::mem::take(&mut self.time),
                            tokens: self.tokens.take(),
                        }));
                    }
                    Discard::Duplicate
                }
                Err(discard) => discard,
            };
            *self.discards.entry(discard).or_default() += 1;
        }
        Ok(None)
    }

    /// The fuzzer's next attempt, with its time filled in.
    fn attempt(&mut self, wanted: u64) -> Result<Option<Attempt>> {
        let turn = self.pace.turn()?;
        let _turn = (!self.fuzzer.paces_itself()).then_some(turn);
        let started = clock::now();
        let attempt = catching_panics(|| self.fuzzer.next(wanted))?;
        Ok(attempt.map(|attempt| Attempt {
            time: attempt.time.or_else(|| Some(clock::since(started))),
            ..attempt
        }))
    }
}

/// A trial remembers millions of hashes, and as text each would take five times the memory.
pub(super) fn as_number(hash: &str) -> u128 {
    u128::from_str_radix(hash, 16).unwrap_or_default()
}

/// A fuzzer that panics fails its own trial, and is not called again.
pub(super) fn catching_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Err(anyhow!(
            "the fuzzer panicked: {}",
            message.unwrap_or("no message")
        ))
    })
}
