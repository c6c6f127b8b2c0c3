//! Enforces a limit on a process group's processor time, so that machine load causes no timeouts.

use std::time::Duration;

/// A group that used no processor time for this long is blocked, not starved.
const STALL: Duration = Duration::from_secs(1);
/// Reading all of `/proc` is too slow to do at every tick.
const SAMPLE_EVERY: Duration = Duration::from_millis(100);
/// The wall-clock limit as a multiple of the CPU limit. It ends a group that uses little processor
/// time but never blocks for long, such as one that polls.
const WALL_FACTOR: u32 = 10;

pub struct CpuWatch {
    group: i32,
    /// The time that does not count. `None` until the first sample, if that decides it.
    earlier: Option<Duration>,
    used: Duration,
    sampled_at: Duration,
    advanced_at: Duration,
}

impl CpuWatch {
    pub fn new(group: i32) -> Self {
        Self {
            group,
            earlier: Some(Duration::ZERO),
            used: Duration::ZERO,
            sampled_at: Duration::ZERO,
            advanced_at: Duration::ZERO,
        }
    }

    /// For a group that has been running. Its time counts from the first sample, since most work ends before that.
    pub fn from_now_on(group: i32) -> Self {
        Self {
            earlier: None,
            ..Self::new(group)
        }
    }

    pub fn is_over(&mut self, limit: Duration, elapsed: Duration) -> bool {
        if elapsed - self.sampled_at < SAMPLE_EVERY {
            return false;
        }
        self.sampled_at = elapsed;
        let total = used_by(self.group);
        let used = total.saturating_sub(*self.earlier.get_or_insert(total));
        if used > self.used {
            (self.used, self.advanced_at) = (used, elapsed);
        }
        let blocked = elapsed >= limit && elapsed - self.advanced_at >= STALL;
        self.used >= limit || blocked || elapsed >= limit.saturating_mul(WALL_FACTOR).max(STALL)
    }
}

/// Without `/proc` every group seems blocked, which leaves the limit to the wall clock.
fn used_by(group: i32) -> Duration {
    let activities = super::activity::of_groups(&[group]).into_values();
    activities.map(|activity| activity.used).sum()
}
