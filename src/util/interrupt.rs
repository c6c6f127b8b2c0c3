//! Turns Ctrl-C and other stop signals into a flag, which long work polls so as to stop cleanly.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::util::error::Interrupted;

pub const EXIT_CODE: u8 = 130;
const POLL: std::time::Duration = std::time::Duration::from_millis(50);

static RAISED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Turns the stopping signals into the flag. Call it before the first child starts: children
/// have their own process groups, so the terminal's Ctrl-C does not reach them.
pub fn catch() -> Result<()> {
    let again = Arc::new(AtomicBool::new(false));
    let hangup = (!hangup_is_ignored()).then_some(SIGHUP);
    for signal in [SIGINT, SIGTERM, SIGQUIT].into_iter().chain(hangup) {
        signal_hook::flag::register(signal, Arc::clone(&RAISED))?;
        signal_hook::flag::register(signal, Arc::clone(&again))?;
    }
    // A second signal exits at once, for work that cannot poll, such as a blocked read. A signal
    // just after the first is ignored: `timeout` and `sudo` forward a duplicate.
    std::thread::spawn(move || {
        let wait_for = |flag: &AtomicBool| {
            while !flag.load(Ordering::Relaxed) {
                std::thread::sleep(POLL);
            }
        };
        wait_for(&RAISED);
        std::thread::sleep(POLL * 10);
        again.store(false, Ordering::Relaxed);
        wait_for(&again);
        std::process::exit(EXIT_CODE.into());
    });
    Ok(())
}

/// True under `nohup`. Installing a handler for SIGHUP would then defeat it.
fn hangup_is_ignored() -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and a null new action only reads the current one.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(SIGHUP, std::ptr::null(), &mut current);
        current.sa_sigaction == libc::SIG_IGN
    }
}

pub fn raised() -> bool {
    RAISED.load(Ordering::Relaxed)
}

pub fn check() -> Result<()> {
    if raised() {
        Err(Interrupted.into())
    } else {
        Ok(())
    }
}

pub fn sleep(time: std::time::Duration) -> Result<()> {
    let started = std::time::Instant::now();
    while let Some(left) = time.checked_sub(started.elapsed()) {
        check()?;
        std::thread::sleep(left.min(POLL));
    }
    check()
}

/// Makes `signal` interrupt the work too. The returned flag is set by that signal alone.
pub fn catch_also(signal: i32) -> Result<Arc<AtomicBool>> {
    let own = Arc::default();
    signal_hook::flag::register(signal, Arc::clone(&own))?;
    signal_hook::flag::register(signal, Arc::clone(&RAISED))?;
    Ok(own)
}

/// Runs blocking work that cannot poll the flag, such as a download, and abandons it on a signal.
pub fn run_interruptibly<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = crossbeam_channel::bounded(1);
    std::thread::spawn(move || sender.send(work()));
    loop {
        match receiver.recv_timeout(POLL) {
            Ok(result) => return result,
            Err(error) if error.is_timeout() => check()?,
            Err(_) => anyhow::bail!("a background thread panicked"),
        }
    }
}
