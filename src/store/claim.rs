//! Who may write to a results folder. The locks are the kernel's, so they end with their process.

use std::fs::{File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::{SLURM, Store, coverage};
use crate::util::error::bad_input;
use crate::util::interrupt;

const LOCK: &str = ".lock";
/// A run that has just been killed may take a moment to let go.
const GRACE: Duration = Duration::from_secs(1);

/// A folder that no other run can have. One that never got results is removed again.
pub struct Claim {
    root: PathBuf,
    /// The folders that were made for it, innermost first.
    made: Vec<PathBuf>,
    _lock: File,
}

/// Whether a run has begun in `root`, here or on a cluster.
pub fn has_run(root: &Path) -> bool {
    Store::is_at(root) || root.join(SLURM).is_dir()
}

impl Claim {
    /// Says what [`Claim::take`] would, short of locking.
    pub fn check(root: &Path, resume: bool) -> Result<()> {
        let unusable = |error: std::io::Error| {
            bad_input!(
                "cannot put results in {}: {error}; choose another --out",
                root.display()
            )
        };
        let holds_more = match root.read_dir() {
            Ok(entries) => entries.flatten().any(|entry| !is_leftover(&entry.path())),
            Err(error) if error.kind() == ErrorKind::NotFound => false,
            Err(error) => return Err(unusable(error)),
        };
        if holds_more && !(resume && has_run(root)) {
            let other_cure = if has_run(root) {
                ", or add --resume to go on with that run"
            } else {
                ""
            };
            return Err(bad_input!(
                "{} already exists and is not empty, and results are never overwritten; choose another --out{other_cure}",
                root.display()
            ));
        }
        let nearest = root
            .ancestors()
            .find(|folder| folder.exists())
            .unwrap_or(Path::new("."));
        rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK)
            .map_err(|error| unusable(error.into()))
    }

    pub fn take(root: &Path, resume: bool) -> Result<Self> {
        Self::check(root, resume)?;
        let is_missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.exists();
        let made = root
            .ancestors()
            .take_while(is_missing)
            .map(Path::to_owned)
            .collect();
        let lock = std::fs::create_dir_all(root)
            .and_then(|()| appending(&root.join(LOCK)))
            .map_err(|error| {
                bad_input!(
                    "cannot make {}: {error}; choose another --out",
                    root.display()
                )
            })?;
        if !wait_for(&lock, GRACE)? {
            return Err(bad_input!(
                "another run is using {}; wait for it, stop it, or choose another --out",
                root.display()
            ));
        }
        // Another run may have come and gone in the meantime.
        Self::check(root, resume)?;
        Ok(Self {
            root: root.to_owned(),
            made,
            _lock: lock,
        })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if !has_run(&self.root) {
            let _ = std::fs::remove_file(self.root.join(LOCK));
            let _ = self.made.iter().try_for_each(std::fs::remove_dir);
        }
    }
}

/// What a run leaves that is killed before it has written its manifest.
fn is_leftover(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_empty = || {
        path.read_dir()
            .is_ok_and(|mut entries| entries.next().is_none())
    };
    path.with_file_name(LOCK).exists()
        && (name == LOCK
            || name == coverage::LINES
            || name.starts_with(".tmp")
            || name == "findings" && is_empty())
}

pub(super) fn appending(path: &Path) -> std::io::Result<File> {
    File::options().create(true).append(true).open(path)
}

/// Opens a file to append to, once no other process holds it so.
pub(super) fn locked(path: &Path) -> Result<File> {
    let file = appending(path).with_context(|| format!("cannot write {}", path.display()))?;
    wait_for(&file, Duration::MAX).map(|_| file)
}

fn wait_for(file: &File, patience: Duration) -> Result<bool> {
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(true),
            Err(TryLockError::WouldBlock) if started.elapsed() >= patience => return Ok(false),
            Err(TryLockError::WouldBlock) => interrupt::sleep(Duration::from_millis(20))?,
            Err(TryLockError::Error(error)) => {
                static WARNING: std::sync::Once = std::sync::Once::new();
                WARNING.call_once(|| {
                    eprintln!("warning: this file system has no locks ({error}), so nothing keeps a second run out");
                });
                return Ok(true);
            }
        }
    }
}
