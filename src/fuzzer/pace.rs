//! When a trial's fuzzer may work. The trial's clock sets this, and the fuzzer obeys it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, RwLockReadGuard};
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::process::Slots;
use crate::util::error::Interrupted;
use crate::util::interrupt;

const POLL: Duration = Duration::from_millis(5);

pub struct Pace {
    slots: Arc<Slots>,
    pub has_deadline: bool,
    is_over: AtomicBool,
    is_held: AtomicBool,
}

impl Pace {
    pub fn new(slots: Arc<Slots>, has_deadline: bool) -> Arc<Self> {
        Arc::new(Self {
            slots,
            has_deadline,
            is_over: AtomicBool::new(false),
            is_held: AtomicBool::new(false),
        })
    }

    /// Stops the fuzzer for good, and kills any process that it is running.
    pub fn end(&self) {
        self.is_over.store(true, Ordering::Relaxed);
    }

    pub fn is_over(&self) -> bool {
        self.is_over.load(Ordering::Relaxed)
    }

    /// For [`Job::cancel`](crate::process::Job::cancel).
    pub(super) fn cancel_flag(&self) -> &AtomicBool {
        &self.is_over
    }

    /// While it is held, the fuzzer gets no turn.
    pub fn hold(&self, is_held: bool) {
        self.is_held.store(is_held, Ordering::Relaxed);
    }

    /// Fails with [`Interrupted`] once the fuzzer must stop.
    pub(super) fn check(&self) -> Result<()> {
        ensure!(!self.is_over(), Interrupted);
        interrupt::check()
    }

    /// Waits until the fuzzer may do a short piece of work in this process. No hang is confirmed
    /// until the guard is dropped, so nothing is generated while the trial's clock is stopped.
    pub(super) fn turn(&self) -> Result<RwLockReadGuard<'_, ()>> {
        while self.is_held.load(Ordering::Relaxed) {
            self.check()?;
            std::thread::sleep(POLL);
        }
        let turn = self.slots.beside();
        self.check().map(|()| turn)
    }
}
