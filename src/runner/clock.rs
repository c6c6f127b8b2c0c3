//! The clock that a trial's time budget and speed are measured on.

use std::time::{Duration, Instant};

use crate::oracle::Compiler;
use crate::util::clock;

/// Pauses while a hang is being confirmed, which stops every job, and while coverage is measured.
/// Neither should count against a fuzzer's budget or speed.
pub struct TrialClock<'a> {
    compiler: &'a dyn Compiler,
    started: Instant,
    /// The time that the trial had used before it was resumed.
    spent: Duration,
    stopped_before: Duration,
    paused: Duration,
}

impl<'a> TrialClock<'a> {
    pub fn start(compiler: &'a dyn Compiler, seconds_spent: f64) -> Self {
        Self {
            compiler,
            started: clock::now(),
            spent: Duration::try_from_secs_f64(seconds_spent).unwrap_or_default(),
            stopped_before: compiler.time_confirming(),
            paused: Duration::ZERO,
        }
    }

    pub fn elapsed(&self) -> Duration {
        let stopped = self.compiler.time_confirming() - self.stopped_before;
        self.spent
            .saturating_add(clock::since(self.started).saturating_sub(stopped + self.paused))
    }

    pub fn paused_for<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let started = clock::now();
        let result = work();
        self.paused += clock::since(started);
        result
    }
}
