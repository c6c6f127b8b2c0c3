//! `--jobs` as a shared allowance: compilers and outside generators draw on the same slots, so
//! that no fuzzer gets more of the machine than another.

use std::sync::{
    Condvar, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard,
};
use std::time::{Duration, Instant};

use crate::util::clock;

pub struct Slots {
    total: usize,
    state: Mutex<State>,
    changed: Condvar,
    /// Read by work in this process, and written by whoever runs alone.
    in_process: RwLock<()>,
}

/// Requests are served in order of arrival, or a request for all the slots could starve.
#[derive(Default)]
struct State {
    taken: usize,
    next_ticket: u64,
    serving: u64,
    alone_since: Option<Instant>,
    alone_before: Duration,
}

pub struct Held<'a> {
    slots: &'a Slots,
    count: usize,
    in_process: Option<RwLockWriteGuard<'a, ()>>,
}

impl Slots {
    pub fn new(total: usize) -> Self {
        Self {
            total,
            state: Mutex::default(),
            changed: Condvar::new(),
            in_process: RwLock::default(),
        }
    }

    pub fn total(&self) -> usize {
        self.total
    }

    pub fn one(&self) -> Held<'_> {
        self.take(1)
    }

    /// For work in this process, such as a model's step. It takes no slot, but never overlaps with
    /// [`Slots::alone`]. Its holder must not wait for a slot.
    pub fn beside(&self) -> RwLockReadGuard<'_, ()> {
        let guard = self.in_process.read();
        guard.unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes every slot, so that no other child and no fuzzer runs until the guard is dropped.
    pub fn alone(&self) -> Held<'_> {
        let mut held = self.take(self.total);
        let guard = self.in_process.write();
        held.in_process = Some(guard.unwrap_or_else(PoisonError::into_inner));
        self.state().alone_since = Some(clock::now());
        held
    }

    /// The time spent in [`Slots::alone`] so far.
    pub fn time_alone(&self) -> Duration {
        let state = self.state();
        state.alone_before + state.alone_since.map_or(Duration::ZERO, clock::since)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, count: usize) -> Held<'_> {
        let mut state = self.state();
        let ticket = state.next_ticket;
        state.next_ticket += 1;
        while state.serving != ticket || state.taken + count > self.total {
            state = self
                .changed
                .wait(state)
                .unwrap_or_else(PoisonError::into_inner);
        }
        state.serving += 1;
        state.taken += count;
        self.changed.notify_all();
        Held {
            slots: self,
            count,
            in_process: None,
        }
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        let mut state = self.slots.state();
        state.taken -= self.count;
        if let Some(since) = state.alone_since.take() {
            state.alone_before += clock::since(since);
        }
        self.slots.changed.notify_all();
    }
}
