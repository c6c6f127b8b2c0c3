//! A clock that stands still while this process is suspended, by Ctrl-Z or by a scheduler.

use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

const HEARTBEAT: Duration = Duration::from_millis(50);
/// A longer gap between readings counts as a suspension: load alone does not delay the heartbeat
/// thread this long.
const SUSPENSION: Duration = Duration::from_millis(500);

/// When the clock was last read, and the total time spent suspended.
static STATE: LazyLock<Mutex<(Instant, Duration)>> = LazyLock::new(|| {
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(HEARTBEAT);
            now();
        }
    });
    Mutex::new((Instant::now(), Duration::ZERO))
});

pub fn now() -> Instant {
    let mut state = STATE.lock().unwrap_or_else(PoisonError::into_inner);
    let ((last, lost), now) = (&mut *state, Instant::now());
    let gap = now - std::mem::replace(last, now);
    if gap > SUSPENSION {
        *lost += gap - HEARTBEAT;
    }
    now - *lost
}

/// The time since `earlier`, which must come from [`now`].
pub fn since(earlier: Instant) -> Duration {
    now() - earlier
}
