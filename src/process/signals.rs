//! Keeps signal handlers out of a child that still shares our memory.
//!
//! Until it calls `execve`, a child has copies of the parent's signal handlers. A handler that ran
//! in the child would change the parent's memory, and would run on the child's tiny stack.

use std::ptr;

/// Above the number of any signal on Linux and macOS.
const SIGNAL_LIMIT: libc::c_int = 65;

/// A guard that blocks every signal on this thread, and so in any child that the thread starts.
pub struct BlockedSignals {
    before: libc::sigset_t,
}

impl BlockedSignals {
    pub fn all() -> Self {
        // SAFETY: all zeroes is a valid `sigset_t`, and both pointers are to live ones.
        unsafe {
            let (mut all, mut before) = std::mem::zeroed();
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
            Self { before }
        }
    }

    /// For the child, just before `execve`: removes every handler, and then unblocks the signals.
    /// Ignored signals stay ignored, as `nohup` needs. It makes only system calls.
    pub fn release_in_child(&self) {
        for signal in 1..SIGNAL_LIMIT {
            // SAFETY: all zeroes is a valid `sigaction`, and a null new action only reads the current
            // one. The child has its own table of handlers, so the parent's stay as they are.
            unsafe {
                let mut current: libc::sigaction = std::mem::zeroed();
                libc::sigaction(signal, ptr::null(), &mut current);
                let has_handler = ![libc::SIG_DFL, libc::SIG_IGN].contains(&current.sa_sigaction);
                // Rust's runtime ignores SIGPIPE, which other programs do not expect.
                if has_handler || signal == libc::SIGPIPE {
                    libc::signal(signal, libc::SIG_DFL);
                }
            }
        }
        self.unblock();
    }

    fn unblock(&self) {
        // SAFETY: `before` is a set that the kernel filled in.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.before, ptr::null_mut()) };
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        self.unblock();
    }
}
