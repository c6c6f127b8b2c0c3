//! The results folder of a detection run. docs/detection.md gives its layout.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::log::Log;
use super::{
    MANIFEST, TRIALS, check_version, read_json, read_packed, slug, study_in, write_json,
    write_packed,
};
use crate::record::TrialStatus;
use crate::record::detection::{AnswerRecord, FORMAT_VERSION, Manifest, STUDY, Sample, TrialEnd};
use crate::util::choice::Choice;
use crate::util::error::bad_input;
use crate::util::{lock, text};

pub(super) const SAMPLES: &str = "samples.json.gz";
pub(super) const SCORES: &str = "detection.csv";
const ANSWERS: &str = "answers.jsonl";
const END: &str = "end.json";

pub struct DetectionStore {
    root: PathBuf,
    pub manifest: Manifest,
}

impl DetectionStore {
    pub fn is_at(root: &Path) -> bool {
        study_in(root).is_some_and(|study| study == STUDY)
    }

    /// The caller must hold the folder's lock. The manifest is written last.
    pub fn create(root: &Path, manifest: Manifest, samples: &[Sample]) -> Result<Self> {
        write_packed(&root.join(SAMPLES), &samples)?;
        write_json(&root.join(MANIFEST), &manifest)?;
        Ok(Self {
            root: root.to_owned(),
            manifest,
        })
    }

    pub fn open(root: &Path) -> Result<Self> {
        let path = root.join(MANIFEST);
        let manifest = match Self::is_at(root) {
            true => check_version(&path, FORMAT_VERSION).and_then(|()| read_json(&path))?,
            false => read_json::<serde_json::Value>(&path)?.and(None),
        };
        let manifest = manifest.ok_or_else(|| {
            bad_input!(
                "{} holds no detection run; name a folder that does",
                root.display()
            )
        })?;
        Ok(Self {
            root: root.to_owned(),
            manifest,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The samples of every split, as the detectors saw them.
    pub fn samples(&self) -> Result<Vec<Sample>> {
        read_packed(&self.root.join(SAMPLES))
    }

    pub fn write_scores(&self, csv: &str) -> Result<()> {
        text::write_atomically(&self.root.join(SCORES), csv.as_bytes())
    }

    /// `detector` is an index in the manifest.
    pub fn trial(&self, detector: usize, trial: u32) -> AnswersFolder {
        let name = format!(
            "{}-{}",
            detector + 1,
            slug(&self.manifest.detectors[detector].name)
        );
        AnswersFolder(self.root.join(TRIALS).join(name).join(trial.to_string()))
    }
}

/// One trial of one detector.
pub struct AnswersFolder(PathBuf);

pub struct AnswerWriter<'a> {
    folder: &'a AnswersFolder,
    /// It is locked for as long as this lives.
    file: File,
}

impl AnswersFolder {
    pub fn end(&self) -> Result<Option<TrialEnd>> {
        read_json(&self.0.join(END))
    }

    pub fn is_complete(&self) -> Result<bool> {
        Ok(self
            .end()?
            .is_some_and(|end| end.status == TrialStatus::Complete))
    }

    pub fn answers(&self) -> Result<Vec<AnswerRecord>> {
        Log::open(&self.0.join(ANSWERS), false)?.collect()
    }

    /// Returns the answers so far too. A last line that was cut off is dropped.
    pub fn open(&self) -> Result<(AnswerWriter<'_>, Vec<AnswerRecord>)> {
        std::fs::create_dir_all(&self.0).with_context(|| super::cannot_write_in(&self.0))?;
        let file = lock::locked(&self.0.join(ANSWERS))?;
        let (mut log, mut answers, mut whole) =
            (Log::open(&self.0.join(ANSWERS), true)?, Vec::new(), 0);
        while let Some(answer) = log.next() {
            if answer.is_err() && log.was_never_written() {
                break;
            }
            let (answer, Some(bytes)) = (answer?, log.whole_bytes()) else {
                break;
            };
            answers.push(answer);
            whole = bytes;
        }
        file.set_len(whole)?;
        Ok((AnswerWriter { folder: self, file }, answers))
    }

    pub fn write_end(&self, end: &TrialEnd) -> Result<()> {
        std::fs::create_dir_all(&self.0).with_context(|| super::cannot_write_in(&self.0))?;
        write_json(&self.0.join(END), end)
    }
}

impl AnswerWriter<'_> {
    /// `alias` is the sample's, and names its transcript.
    pub fn append(&mut self, record: &AnswerRecord, alias: &str) -> Result<()> {
        let folder = &self.folder.0;
        if !record.response.transcript.is_empty() {
            let transcripts = folder.join("transcripts");
            std::fs::create_dir_all(&transcripts)
                .with_context(|| super::cannot_write_in(folder))?;
            let transcript = serde_json::json!({
                "format_version": FORMAT_VERSION,
                "sample": record.sample,
                "split": record.split,
                "advisories_named": record.response.advisories_named,
                "messages": record.response.transcript,
            });
            write_json(
                &transcripts.join(format!("{}-{alias}.json", record.split.name())),
                &transcript,
            )?;
        }
        let line = serde_json::to_string(record)? + "\n";
        self.file
            .write_all(line.as_bytes())
            .with_context(|| super::cannot_write_in(folder))
    }

    pub fn finish(self, end: &TrialEnd) -> Result<()> {
        self.file.sync_data()?;
        self.folder.write_end(end)
    }
}
