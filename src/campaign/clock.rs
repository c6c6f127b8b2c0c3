//! A trial's own time.

use std::time::{Duration, Instant};

use crate::awake;
use crate::oracle::Oracle;

/// It stands still while a hang is being confirmed, which stops every job, and while coverage is
/// measured. A fuzzer must lose neither budget nor speed to either.
pub struct Clock<'a> {
    oracle: &'a Oracle,
    started: Instant,
    /// Before a resume.
    spent: Duration,
    stopped_before: Duration,
    paused: Duration,
}

impl<'a> Clock<'a> {
    pub fn start(oracle: &'a Oracle, seconds_spent: f64) -> Self {
        Self {
            oracle,
            started: awake::now(),
            spent: Duration::try_from_secs_f64(seconds_spent).unwrap_or_default(),
            stopped_before: oracle.time_confirming(),
            paused: Duration::ZERO,
        }
    }

    pub fn elapsed(&self) -> Duration {
        let stopped = self.oracle.time_confirming() - self.stopped_before;
        self.spent
            .saturating_add(awake::since(self.started).saturating_sub(stopped + self.paused))
    }

    pub fn paused_for<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let started = awake::now();
        let result = work();
        self.paused += awake::since(started);
        result
    }
}
