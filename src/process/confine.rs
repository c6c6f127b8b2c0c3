//! Keeps an untrusted program from the user's files and from the network.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::landlock::Landlock;
use super::{Exit, Job};

#[cfg(target_os = "linux")]
use crate::record::Confinement;
use crate::util::error::bad_input;

/// What any dynamically linked program, or a wrapper script, needs in order to start.
const SYSTEM: &[&str] = &[
    "/bin",
    "/lib",
    "/lib64",
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/libexec",
    "/usr/local/bin",
    "/usr/local/lib",
    "/nix/store",
    "/etc/alternatives",
    "/etc/ld.so.cache",
];

pub enum Sandbox {
    #[cfg(target_os = "linux")]
    Landlock(Landlock),
    /// The start of `bwrap`'s command line.
    Bubblewrap(Vec<OsString>),
}

impl Sandbox {
    /// A sandbox in which only the system's programs and libraries and `readable` can be read.
    pub fn new(wanted: Confinement, readable: &[PathBuf]) -> Result<Option<Self>> {
        let paths = SYSTEM
            .iter()
            .map(PathBuf::from)
            .chain(readable.iter().cloned());
        let paths: Vec<PathBuf> = paths.filter(|path| path.exists()).collect();
        let missing = |name: &str, cure: &str| {
            bad_input!(
                "{name} does not work on this machine; {cure}, or choose another `confinement`"
            )
        };
        Ok(match wanted {
            Confinement::Auto => Self::landlock(&paths).or_else(|| Self::bubblewrap(&paths)),
            Confinement::Landlock => {
                Some(Self::landlock(&paths).ok_or_else(|| {
                    missing("Landlock", "use Linux 5.13 or later with it enabled")
                })?)
            }
            Confinement::Bubblewrap => Some(
                Self::bubblewrap(&paths)
                    .ok_or_else(|| missing("bubblewrap", "install it and allow user namespaces"))?,
            ),
            Confinement::None => None,
        })
    }

    pub fn name(&self) -> &'static str {
        match self {
            #[cfg(target_os = "linux")]
            Self::Landlock(_) => "landlock",
            Self::Bubblewrap(_) => "bubblewrap",
        }
    }

    #[cfg(target_os = "linux")]
    fn landlock(readable: &[PathBuf]) -> Option<Self> {
        Self::Landlock(Landlock::new(readable).ok()?).if_it_works()
    }

    #[cfg(not(target_os = "linux"))]
    fn landlock(_: &[PathBuf]) -> Option<Self> {
        None
    }

    fn bubblewrap(readable: &[PathBuf]) -> Option<Self> {
        let mut command = vec![super::locate("bwrap", Path::new("."))?.into_os_string()];
        // `/proc` is the sandbox's own; the loader needs it to find rustc's libraries.
        let isolate = "--unshare-all --die-with-parent --cap-drop ALL --proc /proc --dev /dev";
        command.extend(isolate.split(' ').map(OsString::from));
        for path in readable {
            command.extend(["--ro-bind".into(), path.into(), path.into()]);
        }
        Self::Bubblewrap(command).if_it_works()
    }

    /// Keeps the sandbox only if a test child runs in it: containers often forbid what the kernel
    /// offers.
    fn if_it_works(self) -> Option<Self> {
        let folder = super::scratch().ok()?;
        let mut job = Job::trusted(
            "/bin/sh".into(),
            folder.path().into(),
            Duration::from_secs(30),
        );
        job.args = vec!["-c".into(), ":".into()];
        job.sandbox = Some(&self);
        (job.run().ok()?.exit == Exit::Code(0)).then_some(self)
    }
}

/// A sandbox, made ready for one child and its writable folder.
pub(super) enum Restriction<'a> {
    #[cfg(target_os = "linux")]
    Landlock(&'a Landlock, std::os::fd::OwnedFd),
    Launcher(std::borrow::Cow<'a, [OsString]>),
}

impl<'a> Restriction<'a> {
    pub fn new(sandbox: Option<&'a Sandbox>, writable: &Path) -> Result<Self> {
        Ok(match sandbox {
            #[cfg(target_os = "linux")]
            Some(Sandbox::Landlock(landlock)) => {
                Self::Landlock(landlock, landlock.ruleset(writable)?)
            }
            Some(Sandbox::Bubblewrap(command)) => {
                let mut command = command.clone();
                command.extend(["--bind".into(), writable.into(), writable.into()]);
                command.extend(["--remount-ro", "/", "--"].map(OsString::from));
                Self::Launcher(command.into())
            }
            None => Self::Launcher(Default::default()),
        })
    }

    /// What goes before the program on the command line.
    pub fn launcher(&self) -> &[OsString] {
        match self {
            #[cfg(target_os = "linux")]
            Self::Landlock(..) => &[],
            Self::Launcher(command) => command,
        }
    }

    /// Restricts the calling process. It makes system calls and nothing else.
    pub fn enter(&self) -> std::io::Result<()> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Landlock(landlock, ruleset) => landlock.enter(ruleset),
            Self::Launcher(_) => Ok(()),
        }
    }
}
