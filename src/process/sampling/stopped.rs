//! Holds one thread of a child still with `ptrace`.

use std::ffi::{c_int, c_void};
use std::{io, mem, ptr};

/// A thread that stays stopped until this is dropped.
pub struct StoppedThread {
    thread: libc::pid_t,
    /// The exit of our own child is collected by the code that started it.
    is_our_child: bool,
    /// A signal that the thread was about to receive when it stopped, or 0.
    signal: usize,
}

impl StoppedThread {
    /// `None` if the thread has ended, or the system forbids tracing. `child` is the process that we
    /// started, which may be the thread itself or an ancestor of it.
    pub fn new(thread: libc::pid_t, child: libc::pid_t) -> Option<Self> {
        trace(libc::PTRACE_SEIZE, thread, ptr::null_mut()).then_some(())?;
        let mut stopped = Self {
            thread,
            is_our_child: thread == child,
            signal: 0,
        };
        trace(libc::PTRACE_INTERRUPT, thread, ptr::null_mut());
        let event = wait(thread, libc::WSTOPPED | libc::WEXITED | libc::WNOWAIT)?;
        (event.si_code == libc::CLD_TRAPPED).then_some(())?;
        // SAFETY: `waitid` fills in the status of every event.
        let status = unsafe { event.si_status() };
        // Our own interruption has an event number above the low byte, and a signal has none.
        stopped.signal = u8::try_from(status).map_or(0, usize::from);
        Some(stopped)
    }

    pub fn registers(&self) -> Option<libc::user_regs_struct> {
        // SAFETY: the struct holds only integers.
        let mut registers: libc::user_regs_struct = unsafe { mem::zeroed() };
        trace(
            libc::PTRACE_GETREGS,
            self.thread,
            (&raw mut registers).cast(),
        )
        .then_some(registers)
    }
}

impl Drop for StoppedThread {
    fn drop(&mut self) {
        let signal = ptr::without_provenance_mut(self.signal);
        // Detaching fails if the thread has died. Its process cannot end until we collect it.
        if !trace(libc::PTRACE_DETACH, self.thread, signal) && !self.is_our_child {
            wait(self.thread, libc::WEXITED);
        }
    }
}

/// Returns whether the request succeeded.
fn trace(request: impl Into<libc::c_long>, thread: libc::pid_t, data: *mut c_void) -> bool {
    // SAFETY: of the requests above only `PTRACE_GETREGS` uses memory, and it is given room.
    unsafe { libc::syscall(libc::SYS_ptrace, request.into(), thread, 0_usize, data) == 0 }
}

fn wait(thread: libc::pid_t, options: c_int) -> Option<libc::siginfo_t> {
    loop {
        // SAFETY: all zeroes is a valid `siginfo_t`, and the pointer is to a live one.
        let (status, event) = unsafe {
            let mut event = mem::zeroed();
            let (id, options) = (thread.cast_unsigned(), options | libc::__WALL);
            (libc::waitid(libc::P_PID, id, &mut event, options), event)
        };
        if status == 0 || io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return (status == 0).then_some(event);
        }
    }
}
