//! A run is extended in a subfolder, which is a results folder of its own. Its files take the place
//! of the run's only when all its trials have finished, so a failure leaves the run as it was.

use std::fs::rename;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::trial::files_in;
use super::{FINDINGS, FolderLock, LINES, MANIFEST, PROBES, SLURM, Store, TRIALS, cannot_write_in};

const UNFINISHED: &str = "unfinished-extension";
/// An unfinished extension from which the next attempt takes what it can use.
const EARLIER: &str = ".earlier-extension";
/// An extension whose files are being moved into place.
pub(super) const FINISHED: &str = ".finished-extension";

/// The run that `folder` is an extension of.
pub fn extended_by(folder: &Path) -> Option<&Path> {
    let base = folder.parent().filter(|_| folder.ends_with(UNFINISHED))?;
    let base = if base.as_os_str().is_empty() {
        Path::new(".")
    } else {
        base
    };
    Store::is_at(base).then_some(base)
}

pub fn folder(base: &Path) -> PathBuf {
    base.join(UNFINISHED)
}

/// Clears the folder for an extension of `base`, which the caller has locked.
pub fn begin(base: &Path) -> Result<()> {
    let unfinished = folder(base);
    let clear = || match Store::is_at(&unfinished) {
        true => remove(&base.join(EARLIER)).and_then(|()| rename(&unfinished, base.join(EARLIER))),
        false if unfinished.exists() => remove(&unfinished),
        false => remove(&base.join(EARLIER)),
    };
    clear().with_context(|| cannot_write_in(base))
}

/// What an earlier attempt to extend `base` left.
pub fn earlier_attempt(base: &Path) -> Result<Option<Store>> {
    let folder = base.join(EARLIER);
    Store::is_at(&folder)
        .then(|| Store::open(&folder))
        .transpose()
}

pub fn forget_earlier_attempt(base: &Path) -> Result<()> {
    remove(&base.join(EARLIER)).with_context(|| cannot_write_in(base))
}

/// Puts the extension in the place of `base`, which the caller has locked.
pub fn finish(base: &Path) -> Result<()> {
    rename(folder(base), base.join(FINISHED)).with_context(|| cannot_write_in(base))?;
    complete(base)
}

/// Completes a [`finish`] that was killed.
pub fn recover(base: &Path) -> Result<()> {
    if !base.join(FINISHED).exists() {
        return Ok(());
    }
    let _lock = FolderLock::acquire(base, true)?;
    complete(base)
}

/// The run's own `findings/` stays, since the user may have worked there in the meantime.
fn complete(base: &Path) -> Result<()> {
    let finished = base.join(FINISHED);
    if finished.join(FINDINGS).exists() && Store::is_at(&finished) {
        let extension = Store::open(&finished)?;
        let source = extension.findings();
        let findings = Store {
            root: base.to_owned(),
            ..extension
        }
        .findings();
        for (record, evidence) in source.all() {
            let signature = record.verdict.signature.as_deref().unwrap_or_default();
            findings.take_over(&source, signature, &record, &evidence)?;
        }
    }
    move_into_place(base).with_context(|| cannot_write_in(base))
}

/// This can be repeated from any point. The manifest goes first and comes back last, so that nobody
/// reads a mixture of the two runs.
fn move_into_place(base: &Path) -> io::Result<()> {
    let finished = base.join(FINISHED);
    if Store::is_at(&finished) {
        if Store::is_at(base) {
            // The order on Slurm is for the smaller suite.
            remove(&base.join(SLURM).join("order.json"))?;
            remove(&base.join(MANIFEST))?;
        }
        for name in files_in(&finished.join(SLURM)).unwrap_or_default() {
            std::fs::create_dir_all(base.join(SLURM))?;
            rename(
                finished.join(SLURM).join(&name),
                base.join(SLURM).join(name),
            )?;
        }
        for part in [TRIALS, LINES, PROBES, MANIFEST] {
            if !finished.join(part).exists() {
                continue;
            }
            if base.join(part).exists() {
                rename(base.join(part), finished.join(format!("replaced-{part}")))?;
            }
            rename(finished.join(part), base.join(part))?;
        }
    }
    remove(&finished)
}

/// Removes a file or a folder, if there is one.
pub(super) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => std::fs::remove_dir_all(path),
        Ok(_) => std::fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kill_between_any_two_moves_is_recovered_from() {
        let parts = [TRIALS, LINES, MANIFEST];
        for moves in 0..=2 * parts.len() {
            let folder = tempfile::tempdir().unwrap();
            let (base, finished) = (folder.path(), folder.path().join(FINISHED));
            std::fs::create_dir(&finished).unwrap();
            for part in parts {
                std::fs::write(base.join(part), "old").unwrap();
                std::fs::write(finished.join(part), "new").unwrap();
            }
            let out = |part: &str| (base.join(part), finished.join(format!("replaced-{part}")));
            let back = |part: &str| (finished.join(part), base.join(part));
            let steps = [
                out(MANIFEST),
                out(TRIALS),
                back(TRIALS),
                out(LINES),
                back(LINES),
                back(MANIFEST),
            ];
            for (from, to) in &steps[..moves] {
                rename(from, to).unwrap();
            }
            recover(base).unwrap();
            let read = |part| std::fs::read_to_string(base.join(part)).unwrap();
            assert_eq!(parts.map(read), ["new"; 3], "after {moves} moves");
            assert!(!finished.exists());
        }
    }
}
