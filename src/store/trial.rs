//! One trial's files. Logs are append-only, except that a resume cuts off a partly written tail.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::log::Log;
use super::{cannot_write_in, read_json, write_json};
use crate::record::{CpuUse, Program, Record, SIGNATURE_VERSION, TrialEnd, short_hash};
use crate::util::error::bad_input;
use crate::util::interrupt;
use crate::util::lock::{appending, locked};

pub(super) const RECORDS: &str = "records.jsonl";
/// Each program is one gzip member, so `zcat` prints them all and a record can point at its own.
const PROGRAMS: &str = "programs.gz";
pub(super) const END: &str = "end.json";
const WRITTEN: &str = "written.json";
/// A power cut loses at most this much work.
const SYNC_EVERY: Duration = Duration::from_secs(30);

pub struct TrialFolder {
    pub(super) path: PathBuf,
    /// Records are read, and must be written, with the signatures of this version.
    pub signature_version: u32,
}

pub struct TrialWriter {
    path: PathBuf,
    records: File,
    programs: File,
    stored: u64,
    synced: Instant,
    /// How far the trial had come when it was opened.
    pub resume_point: ResumePoint,
}

/// The end of the intact records, from which a trial resumes.
#[derive(Clone, Copy, Default)]
pub struct ResumePoint {
    pub programs: u64,
    /// The trial's time at its last verdict. Work after that is repeated, so it does not count.
    pub seconds: f64,
    /// Its processor time at that verdict.
    pub cpu: Option<CpuUse>,
    record_bytes: u64,
    program_bytes: u64,
}

/// Compresses a program for [`TrialWriter::append`]. Workers call this, to keep the writer quick.
pub fn pack(program: &Program) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(program.to_file().as_bytes())?;
    Ok(encoder.finish()?)
}

/// The names of the files in `folder`, without hidden ones, which are unfinished writes.
pub(super) fn files_in(folder: &Path) -> std::io::Result<Vec<OsString>> {
    let mut names = Vec::new();
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_file() && !entry.file_name().as_encoded_bytes().starts_with(b".") {
            names.push(entry.file_name());
        }
    }
    Ok(names)
}

impl TrialFolder {
    pub fn new(path: PathBuf) -> Self {
        Self {
            path,
            signature_version: SIGNATURE_VERSION,
        }
    }

    pub fn has_begun(&self) -> bool {
        self.path.is_dir()
    }

    /// Starts the trial's files, or prepares them for a resume.
    pub fn open(&self) -> Result<TrialWriter> {
        let unwritable = || cannot_write_in(&self.path);
        std::fs::create_dir_all(&self.path).with_context(unwritable)?;
        // A requeued Slurm task may start while its previous process is still exiting.
        let records = locked(&self.path.join(RECORDS))?;
        if !self.path.join(PROGRAMS).exists() && self.programs_so_far() > 0 {
            return Err(self.lost_programs("missing"));
        }
        let programs = appending(&self.path.join(PROGRAMS)).with_context(unwritable)?;
        let resume_point = self.resume_point()?;
        self.remove(END)
            .and_then(|()| records.set_len(resume_point.record_bytes))
            .and_then(|()| programs.set_len(resume_point.program_bytes))
            .with_context(unwritable)?;
        Ok(TrialWriter {
            path: self.path.clone(),
            records,
            programs,
            stored: resume_point.program_bytes,
            synced: Instant::now(),
            resume_point,
        })
    }

    /// Stops at the first record that is partly written, lacks its program, or follows a gap. An
    /// interrupt leaves gaps, since it keeps every finished compile, and a power cut leaves zeros.
    fn resume_point(&self) -> Result<ResumePoint> {
        let (mut log, mut resume_point) = (self.records()?, ResumePoint::default());
        while let Some(record) = log.next() {
            if log.was_never_written() {
                break;
            }
            let record = record?;
            let program_bytes = record.stored_at.0.saturating_add(record.stored_at.1);
            let follows = record.index == resume_point.programs && self.program(&record).is_ok();
            let Some(record_bytes) = log.whole_bytes().filter(|_| follows) else {
                break;
            };
            resume_point = ResumePoint {
                programs: resume_point.programs + 1,
                seconds: resume_point.seconds.max(record.elapsed_seconds),
                cpu: match record.elapsed_seconds >= resume_point.seconds {
                    true => record.cpu,
                    false => resume_point.cpu,
                },
                record_bytes,
                program_bytes,
            };
        }
        Ok(resume_point)
    }

    pub(super) fn remove(&self, name: &str) -> std::io::Result<()> {
        match std::fs::remove_file(self.path.join(name)) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }

    /// How the trial ended, if it finished and still has all its records.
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

    /// Like [`TrialFolder::finished`], but fails if a finished trial has lost any of its programs.
    pub fn finished_and_whole(&self) -> Result<Option<TrialEnd>> {
        let Some(end) = self.finished()? else {
            return Ok(None);
        };
        if !self.path.join(PROGRAMS).exists() && end.programs > 0 {
            return Err(self.lost_programs("missing"));
        }
        for record in self.records()? {
            let record = record?;
            interrupt::check()?;
            if let Err(error) = self.program(&record) {
                let state = format!(
                    "damaged at program {} ({})",
                    record.index,
                    error.root_cause()
                );
                return Err(self.lost_programs(&state));
            }
        }
        Ok(Some(end))
    }

    /// Copies the trial's files to `to`, which must not be in use. With `may_link`, they may be hard
    /// links instead, and neither trial may then be opened again.
    pub fn copy_to(&self, to: &Self, may_link: bool) -> Result<()> {
        let copy = || {
            if to.path.exists() {
                std::fs::remove_dir_all(&to.path)?;
            }
            std::fs::create_dir_all(&to.path)?;
            // The end comes first, so that a trial that ends meanwhile is not taken for a whole one.
            let mut names = files_in(&self.path)?;
            names.sort_by_key(|name| name != END);
            for name in names {
                let [from, to] = [self, to].map(|trial| trial.path.join(&name));
                if !may_link || std::fs::hard_link(&from, &to).is_err() {
                    let mut copy = File::create(to)?;
                    std::io::copy(&mut File::open(from)?, &mut copy)?;
                    copy.sync_data()?;
                }
            }
            std::io::Result::Ok(())
        };
        copy().with_context(|| {
            format!(
                "cannot copy {} to {}",
                self.path.display(),
                to.path.display()
            )
        })
    }

    /// Makes a trial that ended after this many `programs` unfinished, so that a resume goes on with it.
    pub fn reopen(&self, programs: u64) -> Result<()> {
        self.keep_measurements(programs)?;
        self.remove(END)
            .with_context(|| cannot_write_in(&self.path))
    }

    fn lost_programs(&self, state: &str) -> anyhow::Error {
        bad_input!(
            "{} is {state}; restore it from a copy, or remove its folder to run that trial again",
            self.path.join(PROGRAMS).display()
        )
    }

    /// The files on its command line that the trial's fuzzer was seen to write.
    pub fn written_files(&self) -> Result<BTreeSet<String>> {
        Ok(read_json(&self.path.join(WRITTEN))?.unwrap_or_default())
    }

    pub fn add_written_files(&self, names: Vec<String>) -> Result<()> {
        let mut all = self.written_files()?;
        all.extend(names);
        write_json(&self.path.join(WRITTEN), &all)
    }

    /// How many programs the trial has so far. Only the last record is read.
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

    /// `None` if the trial is still running or was killed.
    pub fn end(&self) -> Result<Option<TrialEnd>> {
        read_json(&self.path.join(END))
    }

    pub fn records(&self) -> Result<Log<Record>> {
        Log::open(&self.path.join(RECORDS), false)
    }

    /// Passes each record to `take`, and returns how the trial ended. Fails if the number of
    /// records differs from the count in `end.json`.
    pub fn each_record(
        &self,
        mut take: impl FnMut(Record) -> Result<()>,
    ) -> Result<Option<TrialEnd>> {
        let end = self.end()?;
        let (mut log, mut count) = (Log::open(&self.path.join(RECORDS), end.is_some())?, 0);
        for record in &mut log {
            let record: Record = record?;
            take(record.signed_by(self.signature_version))?;
            count += 1;
        }
        match &end {
            // The trial was resumed while its records were being read.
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
        self.program_at(record.index, record.stored_at, &record.hash)
    }

    /// [`Self::program`], from those fields of a record.
    pub fn program_at(
        &self,
        index: u64,
        (offset, length): (u64, u64),
        hash: &str,
    ) -> Result<String> {
        let path = self.path.join(PROGRAMS);
        let read = || {
            let file = File::open(&path)?;
            ensure!(
                offset.saturating_add(length) <= file.metadata()?.len(),
                "it is cut short"
            );
            let mut member = vec![0; length as usize];
            file.read_exact_at(&mut member, offset)?;
            let text = std::io::read_to_string(GzDecoder::new(&member[..]))?;
            ensure!(
                short_hash(blake3::hash(text.as_bytes())) == hash,
                "its hash is not the record's"
            );
            Ok(text)
        };
        read().with_context(|| format!("cannot read program {index} from {}", path.display()))
    }
}

impl TrialWriter {
    /// Sets `stored_at` to where [`TrialWriter::append`] will put the program.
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
