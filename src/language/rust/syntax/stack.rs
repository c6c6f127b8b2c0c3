//! Provides enough stack for recursion whose depth depends on the input.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

/// The stack that any caller is assumed to have free: a quarter of a default thread's.
const SPARE_BYTES: usize = 512 << 10;

/// Runs `work` with at least `bytes` of stack, on a new thread if that exceeds `SPARE_BYTES`.
///
/// Gives `None` if `work` panics, or if the thread cannot be started.
pub(super) fn with_stack<T: Send>(bytes: usize, work: impl FnOnce() -> T + Send) -> Option<T> {
    if bytes <= SPARE_BYTES {
        return catch_unwind(AssertUnwindSafe(work)).ok();
    }
    thread::scope(|scope| {
        let builder = thread::Builder::new()
            .name("syntax".into())
            .stack_size(bytes + SPARE_BYTES);
        builder.spawn_scoped(scope, work).ok()?.join().ok()
    })
}
