//! The processor time of this process and of every child that it has started, running or ended.
//!
//! The kernel adds a child's time to ours only once we have reaped it. Until then, the time is
//! known from a [`Sampler`].

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, WaitId, WaitIdOptions, WaitOptions, WaitStatus};

use super::activity::{self, ThreadId};

/// A thread of ours whose time has not grown in this many samples only polls. On a busy machine it
/// often waits for a processor, but no work is delayed by that.
const POLLING_AFTER: u32 = 5;

static LEDGER: Mutex<Ledger> = Mutex::new(Ledger {
    is_on: false,
    running: BTreeMap::new(),
    unreaped: Duration::ZERO,
    disowned: BTreeMap::new(),
    sampling: Duration::ZERO,
});

struct Ledger {
    is_on: bool,
    /// The time of each running process group, when it was last sampled.
    running: BTreeMap<i32, Duration>,
    /// Time that was seen in groups that have ended, and that reaping did not bring to us.
    unreaped: Duration,
    /// The time of each of our threads that does not count: when it was disowned, and now.
    disowned: BTreeMap<ThreadId, (Duration, Duration)>,
    sampling: Duration,
}

fn ledger() -> MutexGuard<'static, Ledger> {
    LEDGER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts counting the descendants that nobody waits for, such as a compiler under bubblewrap, or
/// the children of a script that we kill. From now on they pass to us when their parent ends.
pub fn count_orphans() {
    ledger().is_on = true;
    // Should this fail, such a descendant counts only up to its last sample.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// The total so far. It is quick, because it takes running children from the last sample.
pub fn total() -> Duration {
    let ledger = ledger();
    let disowned = ledger.disowned.values().map(|&(then, now)| now - then);
    (reported(libc::RUSAGE_SELF)
        + reported(libc::RUSAGE_CHILDREN)
        + ledger.running.values().sum::<Duration>()
        + ledger.unreaped)
        .saturating_sub(ledger.sampling + disowned.sum::<Duration>())
}

/// Looks at the running children and at our other threads. It must have a thread to itself, whose
/// time does not count.
#[derive(Default)]
pub struct Sampler {
    /// Each of our threads' time, and the number of samples since that last grew.
    threads: BTreeMap<ThreadId, (Duration, u32)>,
    own_time: Duration,
}

impl Sampler {
    /// Updates the time of the running children. Returns how many of their threads and of ours are on
    /// a processor or waiting for one. `None` on a system that does not say.
    pub fn sample(&mut self) -> Option<usize> {
        #[cfg(target_os = "linux")]
        let own_time = reported(libc::RUSAGE_THREAD);
        #[cfg(not(target_os = "linux"))]
        let own_time = Duration::ZERO;
        let groups = Vec::from_iter(ledger().running.keys().copied());
        let (children, threads) = (activity::of_groups(&groups), activity::of_other_threads()?);
        let (mut ledger, mut runnable) = (ledger(), 0);
        ledger.sampling += own_time.saturating_sub(std::mem::replace(&mut self.own_time, own_time));
        for (group, activity) in children {
            runnable += activity.runnable;
            if let Some(used) = ledger.running.get_mut(&group) {
                *used = activity.used.max(*used);
            }
        }
        let earlier = std::mem::take(&mut self.threads);
        for (thread, activity) in threads {
            let quiet_for = match earlier.get(&thread) {
                Some(&(used, _)) if activity.used > used => 0,
                Some(&(_, quiet_for)) => POLLING_AFTER.min(quiet_for + 1),
                None => POLLING_AFTER,
            };
            self.threads.insert(thread, (activity.used, quiet_for));
            match ledger.disowned.get_mut(&thread) {
                Some((_, used)) => *used = activity.used.max(*used),
                None if quiet_for < POLLING_AFTER => runnable += activity.runnable,
                None => {}
            }
        }
        Some(runnable)
    }
}

/// For a thread that cannot be stopped: its further time does not count, and it runs only when
/// little else wants the processor.
pub fn disown(thread: ThreadId) {
    if let Some(activity) = activity::of_other_threads().and_then(|mut all| all.remove(&thread)) {
        let used = activity.used;
        ledger().disowned.insert(thread, (used, used));
        // On Linux each thread has its own priority, and lowering it is always allowed.
        let _ = rustix::process::setpriority_process(Pid::from_raw(thread.0), 19);
    }
}

pub(super) fn began(group: Pid) {
    ledger().running.insert(group.as_raw_pid(), Duration::ZERO);
}

/// Updates the time of one running group, as a [`Sampler`] does for all.
pub(super) fn sample_group(group: i32) {
    for (group, activity) in activity::of_groups(&[group]) {
        observed(group, activity.used);
    }
}

/// Notes the time that a running group has used in all.
pub(super) fn observed(group: i32, total: Duration) {
    if let Some(used) = ledger().running.get_mut(&group) {
        *used = total.max(*used);
    }
}

/// Waits for a group that has been killed, and returns how its leader ended.
pub(super) fn reap(leader: Pid) -> std::io::Result<WaitStatus> {
    let (mut sampled, is_on) = {
        let mut ledger = ledger();
        let sampled = ledger.running.remove(&leader.as_raw_pid());
        ledger.unreaped += sampled.unwrap_or_default();
        (sampled.unwrap_or_default(), ledger.is_on)
    };
    // The wait is outside the lock and the reaping inside it, so that no time is ever counted twice.
    let mut reap_one = |waited: WaitId, reap: &dyn Fn() -> Reaped| -> std::io::Result<_> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        rustix::io::retry_on_intr(|| rustix::process::waitid(waited.clone(), options))?;
        let (mut ledger, before) = (ledger(), reported(libc::RUSAGE_CHILDREN));
        let (_, status) = reap()?.ok_or(std::io::ErrorKind::WouldBlock)?;
        let brought = reported(libc::RUSAGE_CHILDREN).saturating_sub(before);
        ledger.unreaped -= brought.min(sampled);
        sampled = sampled.saturating_sub(brought);
        Ok(status)
    };
    let status = reap_one(WaitId::Pid(leader), &|| {
        rustix::process::waitpid(Some(leader), WaitOptions::NOHANG)
    })?;
    let reap_orphan = || rustix::process::waitpgid(leader, WaitOptions::NOHANG);
    while is_on && reap_one(WaitId::Pgid(Some(leader)), &reap_orphan).is_ok() {}
    Ok(status)
}

type Reaped = rustix::io::Result<Option<(Pid, WaitStatus)>>;

fn reported(whose: libc::c_int) -> Duration {
    // SAFETY: all zeroes is a valid `rusage`, and the pointer is to a live one.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(whose, &mut usage);
        usage
    };
    let duration = |time: libc::timeval| {
        Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64)
    };
    duration(usage.ru_utime) + duration(usage.ru_stime)
}
