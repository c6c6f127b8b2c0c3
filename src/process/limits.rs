//! The resource limits of a child whose ending is judged, and what our own limits leave of them.
//!
//! A child inherits whatever `ulimit` has set. A soft limit can be raised again, but a hard one
//! cannot, and it may then end a compile that would have succeeded.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit};

/// The usual stack of a main thread. It decides which programs overflow theirs.
const STACK_BYTES: u64 = 8 << 20;
/// A compiler may use several threads, and an instrumented one gets ten times its time limit.
const CPU_SECONDS_PER_SECOND: u64 = 10;

/// The limits to set in a child that may use `memory` bytes. `None` is for the user's own tools.
pub(super) fn of_child(memory: Option<u64>) -> Vec<(Resource, Rlimit)> {
    let mut limits = vec![fixed(Resource::Core, 0)];
    if let Some(bytes) = memory {
        limits.extend([
            fixed(Resource::Fsize, bytes),
            soft(Resource::Stack, Some(STACK_BYTES)),
            soft(Resource::Cpu, None),
            soft(Resource::Data, None),
        ]);
        // macOS refuses any limit on address space.
        if cfg!(target_os = "linux") {
            limits.push(fixed(Resource::As, bytes));
        }
    }
    limits
}

/// A limit that the child may raise, as GCC does with its stack. `None` is as high as it can be.
fn soft(resource: Resource, wanted: Option<u64>) -> (Resource, Rlimit) {
    let maximum = getrlimit(resource).maximum;
    let current = wanted.into_iter().chain(maximum).min();
    (resource, Rlimit { current, maximum })
}

fn fixed(resource: Resource, wanted: u64) -> (Resource, Rlimit) {
    let current = soft(resource, Some(wanted)).1.current;
    let maximum = current;
    (resource, Rlimit { current, maximum })
}

/// Each of our hard limits that keeps a child from having `memory` and `timeout`: its value in
/// words, by the command that sets it. Warns of each, once.
pub fn inherited_limits(memory: u64, timeout: Duration) -> BTreeMap<String, String> {
    static WARNED: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let seconds = timeout.as_secs().max(1) * CPU_SECONDS_PER_SECOND;
    let mut found = BTreeMap::new();
    for (resource, command, what, needed) in [
        (Resource::As, "ulimit -v", "memory", memory),
        (Resource::Data, "ulimit -d", "data", memory),
        (Resource::Fsize, "ulimit -f", "file size", memory),
        (Resource::Stack, "ulimit -s", "stack", STACK_BYTES),
        (Resource::Cpu, "ulimit -t", "processor time", seconds),
    ] {
        let Some(limit) = getrlimit(resource).maximum.filter(|&limit| limit < needed) else {
            continue;
        };
        let [limit, needed] = [limit, needed].map(|amount| match resource {
            Resource::Cpu => format!("{amount} s"),
            _ => format!("{} KiB", amount.div_ceil(1024)),
        });
        let mut warned = WARNED.lock().unwrap_or_else(PoisonError::into_inner);
        if warned.insert(command) {
            eprintln!(
                "warning: `{command}` lowers a compile's {what} to {limit}, so programs may get \
                 other verdicts than they would elsewhere; raise it to {needed} or more"
            );
        }
        found.insert(command.to_owned(), limit);
    }
    found
}
