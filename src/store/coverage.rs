//! The coverage files of a run and of its trials.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::log::Log;
use super::{LINES, Store, TrialFolder, cannot_write_in, damaged, read_json, write_json};
use crate::record::{Amounts, ByCrate, FORMAT_VERSION, LineTable, ProgramCoverage};
use crate::util::lock::appending;
use crate::util::text;

const LOG: &str = "coverage.jsonl";
const CRATES: &str = "crates.json";
const COUNTERS: &str = "counters.json.gz";
const MEASURED: &str = "measured.json.gz";
/// [`Measurements::rewarded`] of a trial that has ended.
const REWARDED: &str = "rewarded.json";

/// How far an unfinished trial's coverage had come after its last whole batch.
#[derive(Default, Serialize, Deserialize)]
pub struct Measurements {
    format_version: u32,
    log_bytes: u64,
    pub programs: u64,
    /// Empty before the first program.
    pub counters: Vec<u64>,
    /// The indices of the programs that a guided fuzzer was told reached new lines, ascending.
    pub rewarded: Vec<u64>,
}

pub struct CoverageWriter {
    folder: PathBuf,
    log: File,
}

impl Store {
    /// `lines` is the total in the manifest, which the table must match.
    pub fn line_table(&self, lines: u64) -> Result<LineTable> {
        let path = self.root.join(LINES);
        let table: LineTable = read_packed(&path)?;
        let listed: usize = table.files.iter().map(|file| file.lines.len()).sum();
        let focus_fits = (table.focus.iter()).all(|focus| focus.lines.are_below(listed));
        if listed as u64 != lines || !table.seed_lines.are_below(listed) || !focus_fits {
            return Err(damaged(
                &path,
                1,
                &"its lines are not those of the manifest",
            ));
        }
        Ok(table)
    }
}

impl TrialFolder {
    /// Opens the coverage log of a trial that has `programs` records. Anything measured after the
    /// last save is dropped.
    pub fn open_coverage(&self, programs: u64) -> Result<(CoverageWriter, Measurements)> {
        let open = || {
            let log = appending(&self.path.join(LOG))?;
            let length = log.metadata()?.len();
            let saved = read_packed::<Measurements>(&self.path.join(MEASURED))
                .ok()
                .filter(|saved| {
                    saved.format_version == FORMAT_VERSION
                        && saved.programs <= programs
                        && saved.log_bytes <= length
                });
            let stale = [CRATES, COUNTERS, REWARDED]
                .into_iter()
                .chain(saved.is_none().then_some(MEASURED));
            for name in stale {
                self.remove(name)?;
            }
            let saved = saved.unwrap_or_default();
            log.set_len(saved.log_bytes)?;
            std::io::Result::Ok((
                CoverageWriter {
                    log,
                    folder: self.path.clone(),
                },
                saved,
            ))
        };
        open().with_context(|| cannot_write_in(&self.path))
    }

    /// Lets a finished trial of this many `programs` go on without measuring them again. That takes a
    /// file that older releases did not write.
    pub(super) fn keep_measurements(&self, programs: u64) -> Result<()> {
        let Some(rewarded) = read_json(&self.path.join(REWARDED))? else {
            return Ok(());
        };
        let measurements = Measurements {
            format_version: FORMAT_VERSION,
            log_bytes: self.path.join(LOG).metadata()?.len(),
            programs,
            counters: read_packed(&self.path.join(COUNTERS))?,
            rewarded,
        };
        write_packed(&self.path.join(MEASURED), &measurements)
    }

    /// Removes the saved progress, which a finished trial no longer needs.
    pub fn forget_measurements(&self) {
        let _ = self.remove(MEASURED);
    }

    /// Passes each program's entry to `take`, in order, and returns the trial's totals if it has
    /// ended. A trial that is `finished` must have an entry for each of its `programs`.
    pub fn read_coverage(
        &self,
        lines: usize,
        (programs, finished): (usize, bool),
        mut take: impl FnMut(ProgramCoverage),
    ) -> Result<Option<ByCrate>> {
        let (mut log, mut count, mut covered) =
            (Log::open(&self.path.join(LOG), finished)?, 0, 0_i64);
        while let Some(entry) = log.next() {
            let entry: ProgramCoverage = entry?;
            if entry.index != count as u64 {
                return Err(log.damaged("an entry is missing or doubled"));
            }
            if !entry.reached.are_below(lines) || !entry.withdrawn.are_below(lines) {
                return Err(log.damaged("it names lines that the compiler does not have"));
            }
            count += 1;
            covered += entry.reached.len() as i64 - entry.withdrawn.len() as i64;
            // A trial that still runs may have measured more than was read of its records.
            if count <= programs {
                take(entry);
            }
        }
        if finished && count != programs {
            return Err(log.damaged(format!("{count} entries for {programs} programs")));
        }
        let crates = self.path.join(CRATES);
        match read_json(&crates)? {
            None if finished => Err(damaged(&crates, 1, &"it is missing")),
            Some(totals) if finished && Amounts::of_all(&totals).lines as i64 != covered => Err(
                damaged(&crates, 1, &format!("its lines are not those of {LOG}")),
            ),
            totals => Ok(totals),
        }
    }

    /// The sum of each counter over a finished trial. As a check, `cover` must turn them into the
    /// totals that the trial stored.
    pub fn counters(&self, cover: impl FnOnce(&[u64]) -> Option<ByCrate>) -> Result<Vec<u64>> {
        let path = self.path.join(COUNTERS);
        let counters: Vec<u64> = read_packed(&path)?;
        match (cover(&counters), read_json(&self.path.join(CRATES))?) {
            (Some(found), Some(stored)) if found.eq(&stored) => Ok(counters),
            _ => Err(damaged(
                &path,
                1,
                &format!("it does not agree with {CRATES}"),
            )),
        }
    }
}

impl CoverageWriter {
    pub fn append(&mut self, entry: &ProgramCoverage) -> Result<()> {
        let line = serde_json::to_string(entry)? + "\n";
        let written = self.log.write_all(line.as_bytes());
        written.with_context(|| cannot_write_in(&self.folder))
    }

    /// `measurements` must cover every entry appended so far.
    pub fn save(&self, measurements: &mut Measurements) -> Result<()> {
        (measurements.format_version, measurements.log_bytes) =
            (FORMAT_VERSION, self.log.metadata()?.len());
        write_packed(&self.folder.join(MEASURED), measurements)
    }

    pub fn end(self, crates: &ByCrate, counters: &[u64], rewarded: &[u64]) -> Result<()> {
        let synced = self.log.sync_data();
        synced.with_context(|| cannot_write_in(&self.folder))?;
        write_packed(&self.folder.join(COUNTERS), &counters)?;
        write_json(&self.folder.join(REWARDED), &rewarded)?;
        write_json(&self.folder.join(CRATES), crates)
    }
}

/// Writes `value` as gzipped JSON.
pub fn write_packed(path: &Path, value: &impl Serialize) -> Result<()> {
    let mut packer = BufWriter::new(GzEncoder::new(Vec::new(), Compression::new(3)));
    serde_json::to_writer(&mut packer, value)?;
    text::write_durably(path, &packer.into_inner()?.finish()?)
}

pub fn read_packed<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = File::open(path).and_then(|file| std::io::read_to_string(GzDecoder::new(file)));
    let text = text.map_err(|error| damaged(path, 1, &error))?;
    serde_json::from_str(&text).map_err(|error| damaged(path, 1, &error))
}
