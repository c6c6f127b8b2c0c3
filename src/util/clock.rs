//! A clock that stands still while this process is suspended, by Ctrl-Z or by a scheduler.

use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

const BEAT: Duration = Duration::from_millis(50);
/// A thread that only sleeps and wakes is not kept waiting this long by mere load.
const SUSPENSION: Duration = Duration::from_millis(500);

/// When the clock was last read, and all the time that it has lost.
static STATE: LazyLock<Mutex<(Instant, Duration)>> = LazyLock::new(|| {
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(BEAT);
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
        *lost += gap - BEAT;
    }
    now - *lost
}

/// `earlier` is from [`now`].
pub fn since(earlier: Instant) -> Duration {
    now() - earlier
}
