//! Locks on files. The kernel frees them when a process ends.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::interrupt;

pub fn appending(path: &Path) -> std::io::Result<File> {
    File::options().create(true).append(true).open(path)
}

/// Opens a file for appending, and waits for an exclusive lock on it.
pub fn locked(path: &Path) -> Result<File> {
    let file = appending(path).with_context(|| format!("cannot write {}", path.display()))?;
    wait_for(&file, Duration::MAX).map(|_| file)
}

/// Locks a file, unless it is locked already.
pub fn if_free(path: &Path) -> Result<Option<File>> {
    let file = appending(path).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(wait_for(&file, Duration::ZERO)?.then_some(file))
}

/// False if the lock was not free within `patience`.
pub fn wait_for(file: &File, patience: Duration) -> Result<bool> {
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
