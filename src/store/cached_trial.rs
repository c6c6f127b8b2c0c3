//! A finished trial in the cache, which a later run can copy instead of running it again.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::trial::{END, RECORDS, files_in};
use super::{Findings, Store, TrialFolder, write_json};
use crate::record::{Record, TrialEnd};
use crate::util::{cache, text};

pub struct CachedTrial {
    path: PathBuf,
    /// The temporary folder in which the entry is built while the trial runs.
    draft: TempDir,
    /// A lock on the draft, which tells other runs that it is not left over from a killed one.
    _lock: File,
}

impl CachedTrial {
    /// `key` is a hash of all that the trial depends on. `None` if the cache is not writable.
    pub fn new(key: &str) -> Option<Self> {
        let folder = cache::folder("trials").ok()?;
        std::fs::create_dir_all(&folder).ok()?;
        for leftover in text::temporary_files(&folder, 1) {
            if File::open(&leftover).is_ok_and(|draft| draft.try_lock().is_ok()) {
                let _ = std::fs::remove_dir_all(leftover);
            }
        }
        let draft = tempfile::tempdir_in(&folder).ok()?;
        let lock = File::open(draft.path()).ok()?;
        // On a file system without locks, no other run can lock the draft either.
        let _ = lock.try_lock();
        Some(Self {
            draft,
            _lock: lock,
            path: folder.join(key),
        })
    }

    /// The entry needs findings of its own: the run keeps one program for each signature, and that
    /// program may come from another trial.
    pub fn findings(&self) -> Findings {
        Findings::new(self.draft.path().join("findings"), Vec::new())
    }

    /// Errors are ignored, since the cache only saves time.
    pub fn save(&self, trial: &TrialFolder) {
        let _ = std::fs::remove_dir_all(&self.path);
        let _ = copy_files(&trial.path, self.draft.path(), &[])
            .and_then(|()| std::fs::rename(self.draft.path(), &self.path));
    }

    /// Copies the cached trial into the run, under the name of the fuzzer at `position`. `None` if
    /// the entry is missing or incomplete.
    pub fn reuse(&self, store: &Store, position: usize, number: u32) -> Result<Option<TrialEnd>> {
        let (cached, mut records) = (TrialFolder::new(self.path.clone()), Vec::new());
        let read = cached.each_record(|record| {
            records.push(record);
            Ok(())
        });
        let Ok(Some(end)) = read else {
            return Ok(None);
        };
        let faults = records.iter().flat_map(Record::faults);
        let signatures: BTreeSet<String> = faults
            .flat_map(|(_, fault)| fault.verdict.signature)
            .collect();
        let findings = Findings::new(self.path.join("findings"), Vec::new());
        let findings: Option<Vec<_>> = signatures
            .into_iter()
            .map(|signature| findings.get(&signature))
            .collect();
        let has_programs = records.iter().all(|record| cached.program(record).is_ok());
        let has_coverage = store.manifest.coverage.as_ref().is_none_or(|info| {
            cached
                .read_coverage(info.total.lines as usize, (records.len(), true), drop)
                .is_ok()
        });
        let Some(findings) = findings.filter(|_| has_programs && has_coverage) else {
            return Ok(None);
        };
        let (name, to) = (
            &store.manifest.fuzzers[position].name,
            store.trial(position, number).path,
        );
        let renamed = |record| Record {
            fuzzer: name.clone(),
            cached: true,
            ..record
        };
        for (record, evidence) in findings {
            store.findings().offer(&renamed(record), &evidence)?;
        }
        let lines = records
            .into_iter()
            .map(|record| Ok(serde_json::to_string(&renamed(record))? + "\n"));
        text::write_atomically(
            &to.join(RECORDS),
            lines.collect::<Result<String>>()?.as_bytes(),
        )?;
        copy_files(&self.path, &to, &[RECORDS, END])
            .with_context(|| super::cannot_write_in(&to))?;
        write_json(&to.join(END), &end).map(|()| Some(end))
    }
}

fn copy_files(from: &Path, to: &Path, except: &[&str]) -> std::io::Result<()> {
    for name in files_in(from)? {
        if !except.iter().any(|excepted| name == *excepted) {
            std::fs::copy(from.join(&name), to.join(name))?;
        }
    }
    Ok(())
}
