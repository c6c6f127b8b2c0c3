//! Provides enough stack for recursion whose depth depends on the input.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

/// The stack that any caller is assumed to have free: a quarter of a default thread's.
const SPARE_BYTES: usize = 512 << 10;

/// Runs `work` with at least `bytes` of stack, on a new thread if that exceeds `SPARE_BYTES`.
///
/// Gives `None` if `work` panics. If there is no memory for the stack, the process ends, as it does
/// for any other allocation: to go on would make a program's holes depend on the machine.
pub(super) fn with_stack<T: Send>(bytes: usize, work: impl FnOnce() -> T + Send) -> Option<T> {
    if bytes <= SPARE_BYTES {
        return catch_unwind(AssertUnwindSafe(work)).ok();
    }
    thread::scope(|scope| {
        let builder = thread::Builder::new()
            .name("syntax".into())
            .stack_size(bytes + SPARE_BYTES);
        let thread = builder.spawn_scoped(scope, work).unwrap_or_else(|error| {
            eprintln!(
                "error: cannot start a thread with {} of stack to parse a program ({error}); \
                 raise `ulimit -v`, `ulimit -d` or `ulimit -u`",
                bytesize::ByteSize(bytes as u64)
            );
            std::process::exit(1)
        });
        thread.join().ok()
    })
}
