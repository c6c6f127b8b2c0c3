//! Confinement without a further process: Landlock for files, seccomp for sockets.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr,
    Scope,
};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

/// The Landlock version whose rights we restrict. An older kernel enforces the rights that it
/// knows.
const RIGHTS: ABI = ABI::V6;

pub struct Landlock {
    rules: Vec<(PathFd, BitFlags<AccessFs>)>,
    filter: BpfProgram,
}

impl Landlock {
    pub fn new(readable: &[PathBuf]) -> Result<Self> {
        let mut rules = vec![
            (
                PathFd::new("/dev/null")?,
                AccessFs::ReadFile | AccessFs::WriteFile,
            ),
            (PathFd::new("/dev/urandom")?, AccessFs::ReadFile.into()),
        ];
        for path in readable {
            let file = AccessFs::ReadFile | AccessFs::Execute;
            let rights = if path.is_dir() {
                file | AccessFs::ReadDir
            } else {
                file
            };
            rules.push((PathFd::new(path)?, rights));
        }
        // Landlock's own network rules leave out UDP and need a recent kernel, so no socket is
        // made at all. `setsid` and `setpgid` would take a process out of the group that we kill.
        let denied = [
            libc::SYS_socket,
            libc::SYS_io_uring_setup,
            libc::SYS_setsid,
            libc::SYS_setpgid,
        ];
        let filter = SeccompFilter::new(
            denied.into_iter().map(|call| (call, Vec::new())).collect(),
            SeccompAction::Allow,
            SeccompAction::Errno(libc::EPERM as u32),
            std::env::consts::ARCH.try_into()?,
        )?;
        Ok(Self {
            rules,
            filter: filter.try_into()?,
        })
    }

    pub fn ruleset(&self, writable: &Path) -> Result<OwnedFd> {
        let everything = AccessFs::from_all(RIGHTS);
        let mut ruleset = Ruleset::default()
            .handle_access(everything)?
            .scope(Scope::from_all(RIGHTS))?
            .create()?
            .add_rule(PathBeneath::new(PathFd::new(writable)?, everything))?;
        for (path, rights) in &self.rules {
            ruleset = ruleset.add_rule(PathBeneath::new(path, *rights))?;
        }
        Option::from(ruleset).context("this kernel has no Landlock")
    }

    /// Restricts the calling process. It makes system calls and nothing else.
    pub fn enter(&self, ruleset: &OwnedFd) -> io::Result<()> {
        rustix::thread::set_no_new_privs(true)?;
        // SAFETY: the call takes a descriptor and flags, and touches no memory.
        if unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) } != 0 {
            return Err(io::Error::last_os_error());
        }
        seccompiler::apply_filter(&self.filter).map_err(|_| io::Error::last_os_error())
    }
}
