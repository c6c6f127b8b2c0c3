//! Starts a child with its limits already in force, and ends its whole group.
//!
//! `std::process::Command` can only set limits in a `pre_exec` hook, which makes it `fork`: the
//! page tables of a process that holds a model would be copied for every compile. On Linux the
//! child here borrows our memory until it calls `execve`, as `posix_spawn`'s does.

use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::io::{self, PipeWriter};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::process::{Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions};

use super::confine::Restriction;
use super::signals::BlockedSignals;
use super::watchdog::Watchdog;
use super::{Exit, Job, limits, usage};

pub struct Child {
    pid: Pid,
    reaped: bool,
}

/// Everything the child needs, made beforehand because it must not allocate.
struct Launch<'a> {
    argv: &'a [*const c_char],
    envp: &'a [*const c_char],
    folder: &'a CString,
    stdio: [RawFd; 3],
    limits: &'a [(Resource, Rlimit)],
    restriction: &'a Restriction<'a>,
    watchdog: Option<&'a Watchdog>,
    signals: &'a BlockedSignals,
    errno: AtomicI32,
}

impl Child {
    pub fn start(job: &Job, stdin: OwnedFd, output: [PipeWriter; 2]) -> anyhow::Result<Self> {
        let restriction = Restriction::new(job.sandbox, &job.folder)?;
        let command = restriction.launcher().iter().map(|word| word.as_os_str());
        let command = command
            .chain([job.program.as_os_str()])
            .chain(job.args.iter().map(|arg| &**arg));
        let argv = command.map(c_string).collect::<io::Result<Vec<_>>>()?;
        let envp = job
            .env
            .iter()
            .map(|(key, value)| c_string(&[&**key, value].join(OsStr::new("="))));
        let envp = envp.collect::<io::Result<Vec<_>>>()?;
        let limits = limits::of_child(job.memory);
        let (watchdog, folder) = (Watchdog::get(), c_string(job.folder.as_os_str())?);
        let blocked = BlockedSignals::all();
        let launch = Launch {
            argv: &pointers(&argv),
            envp: &pointers(&envp),
            folder: &folder,
            stdio: [
                stdin.as_raw_fd(),
                output[0].as_raw_fd(),
                output[1].as_raw_fd(),
            ],
            limits: &limits,
            restriction: &restriction,
            watchdog,
            signals: &blocked,
            errno: AtomicI32::new(0),
        };
        let pid =
            Pid::from_raw(start_child(&launch).max(0)).ok_or_else(io::Error::last_os_error)?;

        usage::began(pid);
        let child = Self { pid, reaped: false };
        match launch.errno.load(Ordering::Acquire) {
            0 => Ok(child),
            errno => Err(io::Error::from_raw_os_error(errno).into()),
        }
    }

    pub fn group(&self) -> i32 {
        self.pid.as_raw_pid()
    }

    /// Leaves the child unreaped, so that its group's id cannot be reused before we kill it.
    pub fn has_exited(&self) -> io::Result<bool> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        Ok(rustix::process::waitid(WaitId::Pid(self.pid), options)?.is_some())
    }

    /// Kills whatever is left of the group, and says how its leader ended.
    pub fn finish(&mut self) -> io::Result<Exit> {
        self.reaped = true;
        // These calls fail only when there is nothing left to kill.
        let _ = rustix::process::kill_process_group(self.pid, Signal::KILL);
        let _ = rustix::process::kill_process(self.pid, Signal::KILL);
        Watchdog::get().inspect(|watchdog| watchdog.ended(self.group()));
        let status = usage::reap(self.pid)?;
        Ok(match status.terminating_signal() {
            Some(signal) => Exit::Signal(signal),
            None => Exit::Code(status.exit_status().unwrap_or(-1)),
        })
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.reaped {
            let _ = self.finish();
        }
    }
}

fn c_string(text: &OsStr) -> io::Result<CString> {
    Ok(CString::new(text.as_bytes())?)
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings
        .iter()
        .map(|string| string.as_ptr())
        .chain([std::ptr::null()])
        .collect()
}

#[cfg(target_os = "linux")]
fn start_child(launch: &Launch) -> libc::pid_t {
    let mut stack = Box::<[u128]>::new_uninit_slice(4096);
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    let launch = std::ptr::from_ref(launch).cast_mut().cast();
    // SAFETY: this thread sleeps until the child has called `execve` or exited, so `stack` and
    // `launch` outlive the child's use of them. Signals are blocked, so no handler runs in the child.
    unsafe {
        libc::clone(
            exec_in_child,
            stack.as_mut_ptr_range().end.cast(),
            flags,
            launch,
        )
    }
}

#[cfg(not(target_os = "linux"))]
fn start_child(launch: &Launch) -> libc::pid_t {
    // SAFETY: the child makes only system calls before `execve`.
    match unsafe { libc::fork() } {
        0 => exec_in_child(std::ptr::from_ref(launch).cast_mut().cast()),
        pid => pid,
    }
}

/// Runs in the child. It may make system calls, but must not allocate, lock or unwind.
extern "C" fn exec_in_child(launch: *mut c_void) -> c_int {
    // SAFETY: `start_child` passes a live `Launch`, whose pointer arrays end in null.
    unsafe {
        let launch = &*launch.cast::<Launch>();
        let succeeded = |status: c_int| {
            if status < 0 {
                Err(io::Error::last_os_error())
            } else {
                Ok(())
            }
        };
        let attempt = || -> io::Result<()> {
            succeeded(libc::setpgid(0, 0))?;
            launch
                .watchdog
                .inspect(|watchdog| watchdog.began(rustix::process::getpid().as_raw_pid()));
            #[cfg(target_os = "linux")]
            rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;

            for (target, source) in (0..).zip(launch.stdio) {
                succeeded(libc::dup2(source, target))?;
            }
            succeeded(libc::chdir(launch.folder.as_ptr()))?;
            launch.restriction.enter()?;
            for &(resource, limit) in launch.limits {
                rustix::process::setrlimit(resource, limit)?;
            }
            launch.signals.release_in_child();
            succeeded(libc::execve(
                launch.argv[0],
                launch.argv.as_ptr(),
                launch.envp.as_ptr(),
            ))
        };
        let errno = attempt().err().and_then(|error| error.raw_os_error());
        launch
            .errno
            .store(errno.unwrap_or(libc::EINVAL), Ordering::Release);
        libc::_exit(127)
    }
}
