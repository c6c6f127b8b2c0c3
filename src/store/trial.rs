//! One trial's files. Its logs are only appended to, once what a dead run left torn is cut off.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::claim::{appending, locked};
use super::log::Log;
use super::{cannot_write_in, read_json, write_json};
use crate::record::{Program, Record, TrialEnd, short_hash};
use crate::util::error::bad_input;

pub(super) const RECORDS: &str = "records.jsonl";
/// A gzip member a program, so `zcat` prints them all and a record can point at its own.
const PROGRAMS: &str = "programs.gz";
pub(super) const END: &str = "end.json";
/// The most that a power cut can cost.
const SYNC_EVERY: Duration = Duration::from_secs(30);

pub struct TrialFolder {
    pub(super) path: PathBuf,
}

pub struct TrialWriter {
    path: PathBuf,
    records: File,
    programs: File,
    stored: u64,
    synced: Instant,
    /// What the trial had when it was opened.
    pub past: Past,
}

/// The records that a trial can go on from.
#[derive(Clone, Copy, Default)]
pub struct Past {
    pub programs: u64,
    /// On the trial's clock. What ran after the last verdict is done again, so it does not count.
    pub seconds: f64,
    record_bytes: u64,
    program_bytes: u64,
}

/// A program as [`TrialWriter::append`] takes it. Workers do this, to keep the writer quick.
pub fn pack(program: &Program) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(program.to_file().as_bytes())?;
    Ok(encoder.finish()?)
}

impl TrialFolder {
    pub fn new(path: PathBuf) -> Self {
        Self { path }
    }

    pub fn has_begun(&self) -> bool {
        self.path.is_dir()
    }

    /// Begins the trial, or readies it to go on.
    pub fn open(&self) -> Result<TrialWriter> {
        let unwritable = || cannot_write_in(&self.path);
        std::fs::create_dir_all(&self.path).with_context(unwritable)?;
        // A task that was put back in a queue may start while its earlier self is still dying.
        let records = locked(&self.path.join(RECORDS))?;
        if !self.path.join(PROGRAMS).exists() && self.programs_so_far() > 0 {
            return Err(bad_input!(
                "{} is missing; restore it from a copy, or remove its folder to run that trial again",
                self.path.join(PROGRAMS).display()
            ));
        }
        let programs = appending(&self.path.join(PROGRAMS)).with_context(unwritable)?;
        let past = self.past()?;
        self.remove(END)
            .and_then(|()| records.set_len(past.record_bytes))
            .and_then(|()| programs.set_len(past.program_bytes))
            .with_context(unwritable)?;
        Ok(TrialWriter {
            path: self.path.clone(),
            records,
            programs,
            stored: past.program_bytes,
            synced: Instant::now(),
            past,
        })
    }

    /// Up to the first record that is torn, lacks its program, or follows a gap. An interrupt leaves
    /// gaps, since it keeps every compile that had finished, and a power cut leaves zeros.
    fn past(&self) -> Result<Past> {
        let (mut log, mut past) = (self.records()?, Past::default());
        while let Some(record) = log.next() {
            if log.was_never_written() {
                break;
            }
            let record = record?;
            let program_bytes = record.stored_at.0.saturating_add(record.stored_at.1);
            let follows = record.index == past.programs && self.program(&record).is_ok();
            let Some(record_bytes) = log.whole_bytes().filter(|_| follows) else {
                break;
            };
            past = Past {
                programs: past.programs + 1,
                seconds: past.seconds.max(record.elapsed_seconds),
                record_bytes,
                program_bytes,
            };
        }
        Ok(past)
    }

    pub(super) fn remove(&self, name: &str) -> std::io::Result<()> {
        match std::fs::remove_file(self.path.join(name)) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }

    /// Its end, if it has finished and still has all its records.
    pub fn finished(&self) -> Result<Option<TrialEnd>> {
        match self.end()?.filter(|end| end.status.is_finished()) {
            Some(end)
                if self
                    .records()?
                    .try_fold(0, |count, record| record.map(|_| count + 1))?
                    == end.programs =>
            {
                Ok(Some(end))
            }
            _ => Ok(None),
        }
    }

    /// How many programs it has so far, by a glance at its last record.
    pub fn programs_so_far(&self) -> u64 {
        let glance = || {
            let file = File::open(self.path.join(RECORDS)).ok()?;
            let length = file.metadata().ok()?.len();
            let mut tail = vec![0; length.min(64 << 10) as usize];
            let start = length - tail.len() as u64;
            file.read_exact_at(&mut tail, start).ok()?;
            let mut lines = tail.rsplit(|&byte| byte == b'\n');
            lines.find_map(|line| serde_json::from_slice::<Record>(line).ok())
        };
        glance().map_or(0, |last| last.index.saturating_add(1))
    }

    /// `None` if it still runs or was killed.
    pub fn end(&self) -> Result<Option<TrialEnd>> {
        read_json(&self.path.join(END))
    }

    pub fn records(&self) -> Result<Log<Record>> {
        Log::open(&self.path.join(RECORDS), false)
    }

    /// Hands over each record, and returns the trial's end, whose count they must have.
    pub fn each_record(
        &self,
        mut take: impl FnMut(Record) -> Result<()>,
    ) -> Result<Option<TrialEnd>> {
        let end = self.end()?;
        let (mut log, mut count) = (Log::open(&self.path.join(RECORDS), end.is_some())?, 0);
        for record in &mut log {
            take(record?)?;
            count += 1;
        }
        match &end {
            // It has been resumed while it was read.
            Some(read) if read.programs != count && self.end()? != end => Ok(None),
            Some(end) if end.programs != count => Err(log.damaged(format!(
                "{count} records where the trial wrote {}",
                end.programs
            ))),
            _ => Ok(end),
        }
    }

    /// The file of a record's program, checked against its hash.
    pub fn program(&self, record: &Record) -> Result<String> {
        let path = self.path.join(PROGRAMS);
        let read = || {
            let (file, (offset, length)) = (File::open(&path)?, record.stored_at);
            ensure!(
                offset.saturating_add(length) <= file.metadata()?.len(),
                "it is cut short"
            );
            let mut member = vec![0; length as usize];
            file.read_exact_at(&mut member, offset)?;
            let text = std::io::read_to_string(GzDecoder::new(&member[..]))?;
            ensure!(
                short_hash(blake3::hash(text.as_bytes())) == record.hash,
                "its hash is not the record's"
            );
            Ok(text)
        };
        read().with_context(|| {
            format!(
                "cannot read program {} from {}",
                record.index,
                path.display()
            )
        })
    }
}

impl TrialWriter {
    /// Says in the record where [`TrialWriter::append`] will put its program.
    pub fn place(&self, record: &mut Record, packed: &[u8]) {
        record.stored_at = (self.stored, packed.len() as u64);
    }

    /// Stores the program first, so that a record never points at nothing.
    pub fn append(&mut self, record: &Record, packed: &[u8]) -> Result<()> {
        let line = serde_json::to_string(record)? + "\n";
        let written = self
            .programs
            .write_all(packed)
            .and_then(|()| self.records.write_all(line.as_bytes()));
        self.stored += packed.len() as u64;
        written.with_context(|| cannot_write_in(&self.path))?;
        if self.synced.elapsed() >= SYNC_EVERY {
            self.sync()?;
        }
        Ok(())
    }

    fn sync(&mut self) -> Result<()> {
        self.synced = Instant::now();
        let synced = self
            .programs
            .sync_data()
            .and_then(|()| self.records.sync_data());
        synced.with_context(|| cannot_write_in(&self.path))
    }

    pub fn end(mut self, end: &TrialEnd) -> Result<()> {
        self.sync()?;
        write_json(&self.path.join(END), end)
    }
}
