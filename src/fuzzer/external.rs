//! Outside generators as fuzzers: a number in, a program on stdout.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

use anyhow::{Result, anyhow, bail};
use rand::Rng as _;

use super::output_cache::Output;
use super::rounds::Rounds;
use super::tool::{SILENCE, Tool};
use super::{Attempt, Candidate, Fuzzer};
use crate::corpus::Seed;
use crate::process::Slots;
use crate::random::Stream;
use crate::record::Discard;

/// Failures in a row that end a trial: before the tool has ever worked, and after.
const PATIENCE: (usize, usize) = (10, 50);

type Call = JoinHandle<Result<Output>>;

/// Keeps up to `--jobs` calls of a tool going, and gives their results in order.
pub struct Generator<'a> {
    tool: Arc<Tool>,
    seeds: &'a [Seed],
    rounds: Rounds,
    stream: Stream,
    slots: Arc<Slots>,
    cancel: Arc<AtomicBool>,
    running: VecDeque<(Option<usize>, Call)>,
    calls: u64,
    /// Why each call since the last program gave none.
    failures: Vec<String>,
    has_worked: bool,
}

impl<'a> Generator<'a> {
    pub fn new(
        tool: Arc<Tool>,
        seeds: &'a [Seed],
        slots: Arc<Slots>,
        shared: Stream,
        own: Stream,
    ) -> Self {
        Self {
            rounds: Rounds::new(if tool.takes_input() { seeds.len() } else { 0 }, shared),
            tool,
            seeds,
            stream: own,
            slots,
            cancel: Arc::default(),
            running: VecDeque::new(),
            calls: 0,
            failures: Vec::new(),
            has_worked: false,
        }
    }

    fn start_call(&mut self) {
        // 31 bits, which every language's generator takes as a seed.
        let number = self.stream.at(self.calls).rng().random::<u32>() >> 1;
        self.calls += 1;
        let parent = self.rounds.next().map(|(seed, _)| seed);
        let input = parent.map(|seed| self.seeds[seed].program.clone());
        let (tool, slots, cancel) = (
            Arc::clone(&self.tool),
            Arc::clone(&self.slots),
            Arc::clone(&self.cancel),
        );
        let call = std::thread::spawn(move || {
            let _slot = slots.one();
            tool.call(number, input.as_ref(), &cancel)
        });
        self.running.push_back((parent, call));
    }
}

impl Fuzzer for Generator<'_> {
    fn skip(&mut self) -> Result<()> {
        self.rounds.next();
        (self.calls, self.has_worked) = (self.calls + 1, true);
        Ok(())
    }

    fn next(&mut self, wanted: u64) -> Result<Option<Attempt>> {
        if self.failures.len()
            >= if self.has_worked {
                PATIENCE.1
            } else {
                PATIENCE.0
            }
        {
            let failure = self
                .failures
                .iter()
                .rfind(|reason| !self.has_worked || *reason != SILENCE);
            let Some(reason) = failure else {
                return Ok(None);
            };
            bail!(
                "it gave no program {} times in a row: {reason}",
                self.failures.len()
            );
        }
        while (self.running.len() as u64) < wanted.min(self.slots.total() as u64) {
            self.start_call();
        }
        let Some((parent, call)) = self.running.pop_front() else {
            return Ok(None);
        };
        let Output {
            program,
            time,
            cached,
        } = call
            .join()
            .map_err(|_| anyhow!("a generator's thread panicked"))??;
        let result = match program {
            Ok(program) => {
                self.has_worked = true;
                self.failures.clear();
                Ok(Candidate {
                    program,
                    parent,
                    cached,
                    ..Candidate::default()
                })
            }
            Err(reason) => {
                self.failures.push(reason);
                Err(Discard::NoOutput)
            }
        };
        Ok(Some(Attempt {
            result,
            time: Some(time),
        }))
    }
}

impl Drop for Generator<'_> {
    fn drop(&mut self) {
        self.cancel.store(true, Ordering::Relaxed);
        for (_, call) in self.running.drain(..) {
            // Its program is not wanted; waiting only makes sure that its process is gone.
            let _ = call.join();
        }
    }
}
