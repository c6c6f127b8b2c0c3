//! Locks that keep two runs from writing to one folder.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::{LINES, SLURM, Store, extension};
use crate::util::error::bad_input;
use crate::util::lock::{appending, wait_for};

const LOCK: &str = ".lock";
/// How long to wait for the lock, since a run that was just killed may still hold it.
const GRACE: Duration = Duration::from_secs(1);

/// An exclusive lock on a results folder. Dropping it removes a new folder that got no results.
pub struct FolderLock {
    root: PathBuf,
    /// The folders that were created to take the lock, innermost first.
    made: Vec<PathBuf>,
    _lock: File,
}

/// Whether a run has begun in `root`, here or on a cluster.
pub fn has_run(root: &Path) -> bool {
    Store::is_at(root) || root.join(SLURM).is_dir() || root.join(extension::FINISHED).is_dir()
}

impl FolderLock {
    /// Makes the checks of [`FolderLock::acquire`] without taking the lock.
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
                ", or add --resume to go on with that run, or --extend to add to it"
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

    pub fn acquire(root: &Path, resume: bool) -> Result<Self> {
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

impl Drop for FolderLock {
    fn drop(&mut self) {
        if !has_run(&self.root) {
            let _ = std::fs::remove_file(self.root.join(LOCK));
            let _ = self.made.iter().try_for_each(std::fs::remove_dir);
        }
    }
}

/// Whether `path` was left by a run that was killed before it wrote its manifest.
fn is_leftover(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_empty = || {
        path.read_dir()
            .is_ok_and(|mut entries| entries.next().is_none())
    };
    path.with_file_name(LOCK).exists()
        && (name == LOCK
            || name == LINES
            || name == super::detection::SAMPLES
            || name.starts_with(".tmp")
            || name == "findings" && is_empty())
}
