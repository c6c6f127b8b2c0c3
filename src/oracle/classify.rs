//! The outcome of a compile. The exit status decides; the output only tells a lack of memory
//! from the crash that it causes.

use std::path::Path;

use super::output::Output;
use crate::process::Exit;
use crate::record::Outcome;

pub fn outcome(exit: Exit, output: &Output) -> Outcome {
    match exit {
        Exit::Code(0) => Outcome::Accepted,
        Exit::Code(1) => Outcome::Rejected,
        Exit::TimedOut => Outcome::Hang,
        // SIGKILL comes from the kernel's OOM killer, and SIGXFSZ from our limit on file size.
        _ if matches!(exit.fatal_signal(), Some(libc::SIGKILL | libc::SIGXFSZ)) => {
            Outcome::OutOfMemory
        }
        _ if output.raw().any(reports_no_memory) => Outcome::OutOfMemory,
        Exit::Code(101) => Outcome::Ice,
        Exit::Code(_) | Exit::Signal(_) => Outcome::Crash,
    }
}

fn reports_no_memory(line: &str) -> bool {
    const STARTS: [&str; 7] = [
        "memory allocation of ",
        "terminate called after throwing an instance of 'std::bad_alloc'",
        "fatal runtime error: out of memory",
        "failed to spawn thread",
        "failed to spawn work thread",
        "failed to allocate an alternative stack",
        "failed to allocate stack",
    ];
    // These come after a prefix that depends on the release, or on which call failed.
    const QUOTES: [&str; 4] = [
        "LLVM ERROR: out of memory",
        "Cannot allocate memory",
        "mmap failed to allocate stack",
        "Resource temporarily unavailable",
    ];
    STARTS.iter().any(|start| line.starts_with(start))
        || QUOTES.iter().any(|quote| line.contains(quote))
}

/// On a full disk rustc exits as it does for an invalid program. The free space is checked too,
/// since a program can make rustc print any message.
pub fn disk_is_full(stderr: &str, folder: &Path) -> bool {
    const NEARLY_NOTHING: u64 = 64 << 20;
    stderr.contains("No space left on device")
        && rustix::fs::statvfs(folder)
            .is_ok_and(|disk| disk.f_bavail.saturating_mul(disk.f_frsize) < NEARLY_NOTHING)
}
