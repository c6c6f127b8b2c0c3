//! Room for recursion whose depth the input decides.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

/// What any caller is taken to have free, even in a nested call: a quarter of a default stack.
const SPARE_BYTES: usize = 512 << 10;

/// Runs `work` with at least `bytes` of stack, on a thread of its own if that is much.
///
/// Gives `None` if `work` panics, or if the system has no such thread to give.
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
