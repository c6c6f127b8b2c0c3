//! What process groups and threads are doing with the processor, as `/proc` tells it.

use std::collections::BTreeMap;
use std::time::Duration;

#[derive(Clone, Copy, Default)]
pub struct Activity {
    /// Processor time. For a group, it includes the children that its processes have waited for.
    pub used: Duration,
    /// How many threads are on a processor or waiting for one.
    pub runnable: usize,
}

/// The kernel's number for one of this process's threads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ThreadId(pub(super) i32);

impl ThreadId {
    pub fn current() -> Self {
        #[cfg(target_os = "linux")]
        return Self(rustix::thread::gettid().as_raw_pid());
        #[cfg(not(target_os = "linux"))]
        Self(0)
    }
}

/// The processes of these groups.
#[cfg(target_os = "linux")]
fn members(groups: &[i32]) -> impl Iterator<Item = procfs::process::Process> {
    // Asking for each process's group is far quicker than reading its `stat`. This uses libc
    // because a kernel thread's group is 0, which rustix cannot represent.
    std::fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        // SAFETY: the call takes no pointer.
        .filter(|&pid| groups.contains(&unsafe { libc::getpgid(pid) }))
        .flat_map(procfs::process::Process::new)
}

/// The process of a group that has the most memory, and so is the compiler and not its launcher.
#[cfg(target_os = "linux")]
pub fn largest_member(group: i32) -> Option<(procfs::process::Process, procfs::process::StatM)> {
    members(&[group])
        .filter_map(|process| process.statm().ok().map(|pages| (process, pages)))
        .max_by_key(|(_, pages)| pages.resident)
}

/// An entry for each of the `groups` that still has a process.
#[cfg(target_os = "linux")]
pub fn of_groups(groups: &[i32]) -> BTreeMap<i32, Activity> {
    let mut found = BTreeMap::<i32, Activity>::new();
    for process in members(groups) {
        let Ok(stat) = process.stat() else { continue };
        let activity = found.entry(stat.pgrp).or_default();
        let ticks = (stat.utime + stat.stime).saturating_add_signed(stat.cutime + stat.cstime);
        activity.used += duration_of(ticks);
        activity.runnable += match stat.num_threads {
            1 => usize::from(stat.state == 'R'),
            _ => threads(&process).map(|(_, thread)| thread.runnable).sum(),
        };
    }
    found
}

/// Every thread of this process but the caller.
#[cfg(target_os = "linux")]
pub fn of_other_threads() -> Option<BTreeMap<ThreadId, Activity>> {
    let mut all = BTreeMap::from_iter(threads(&procfs::process::Process::myself().ok()?));
    all.remove(&ThreadId::current());
    Some(all)
}

#[cfg(target_os = "linux")]
fn threads(process: &procfs::process::Process) -> impl Iterator<Item = (ThreadId, Activity)> {
    let tasks = process.tasks().into_iter().flatten().flatten();
    tasks.flat_map(|task| task.stat()).map(|stat| {
        let activity = Activity {
            used: duration_of(stat.utime + stat.stime),
            runnable: usize::from(stat.state == 'R'),
        };
        (ThreadId(stat.pid), activity)
    })
}

#[cfg(target_os = "linux")]
fn duration_of(ticks: u64) -> Duration {
    Duration::from_secs_f64(ticks as f64 / procfs::ticks_per_second() as f64)
}

#[cfg(not(target_os = "linux"))]
pub fn of_groups(_groups: &[i32]) -> BTreeMap<i32, Activity> {
    BTreeMap::new()
}

#[cfg(not(target_os = "linux"))]
pub fn of_other_threads() -> Option<BTreeMap<ThreadId, Activity>> {
    None
}
