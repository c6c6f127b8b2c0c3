//! Watches a running child's memory and call stack, to tell what a compiler that never ends is
//! doing. Stacks are read on x86-64 Linux, where `ptrace` is allowed, and memory on any Linux.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod binary;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod stopped;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod unwind;

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::util::clock;

/// The shortest time between two samples.
pub const INTERVAL: Duration = Duration::from_millis(5);
/// The interval grows to this fraction of the time run, so a long run has few more samples than a
/// short one.
const INTERVALS_PER_RUN: u32 = 400;

/// The child at one moment.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    /// How long the child had run.
    pub at: Duration,
    /// The bytes that it had asked for, whether or not it had used them.
    pub reserved: u64,
    /// The bytes in use, without those of its executable and libraries.
    pub resident: u64,
    pub threads: u64,
    /// The symbols on a running thread's stack, outermost first. A recursion is listed once. Empty
    /// if no thread was running, or the stack could not be read.
    pub stack: Vec<Arc<str>>,
}

#[derive(Default)]
pub struct Sampler {
    pub samples: Vec<Sample>,
    /// The time spent on taking samples.
    pause: Duration,
    due: Duration,
    #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
    unwinder: unwind::Unwinder,
}

impl Sampler {
    /// Takes a sample of the largest process in `group`, if one is due. Returns how long the group
    /// has run since it `started`, without the time for which samples held it up.
    pub fn tick(&mut self, group: i32, started: Instant) -> Duration {
        let at = clock::since(started).saturating_sub(self.pause);
        if at >= self.due {
            self.due = at + INTERVAL.max(at / INTERVALS_PER_RUN);
            let sample = self.sample(group, at);
            self.samples.extend(sample);
            self.pause = clock::since(started).saturating_sub(at);
        }
        at
    }

    #[cfg(target_os = "linux")]
    fn sample(&mut self, group: i32, at: Duration) -> Option<Sample> {
        let (process, pages) = super::activity::largest_member(group)?;
        let page = procfs::page_size();
        let sample = Sample {
            at,
            reserved: pages.data * page,
            resident: pages.resident.saturating_sub(pages.shared) * page,
            threads: process.stat().ok()?.num_threads.unsigned_abs(),
            stack: Vec::new(),
        };
        #[cfg(target_arch = "x86_64")]
        if let Some((stack, took)) = self.unwinder.running_stack(&process, group) {
            // A runaway recursion takes long to walk, and must not be stopped most of the time.
            self.due = self.due.max(at + took);
            return Some(Sample { stack, ..sample });
        }
        Some(sample)
    }

    #[cfg(not(target_os = "linux"))]
    fn sample(&mut self, _group: i32, _at: Duration) -> Option<Sample> {
        None
    }
}
