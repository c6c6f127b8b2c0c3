//! A results folder. docs/results.md gives its layout.

mod cached_trial;
mod coverage;
mod detection;
pub mod extension;
mod findings;
mod lock;
mod log;
mod trial;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::record::{LineTable, Manifest, NEWEST_FORMAT_VERSION, Probe};
use crate::suite::TriageNotes;
use crate::util::error::{bad_input, damaged, suggest};
use crate::util::text;
pub use cached_trial::CachedTrial;
pub use coverage::{CoverageWriter, Measurements, read_packed, write_packed};
pub use detection::{AnswersFolder, DetectionStore};
pub use findings::Findings;
pub use lock::{FolderLock, has_run};
pub use trial::{ResumePoint, TrialFolder, TrialWriter, pack};

const MANIFEST: &str = "manifest.json";
const TRIALS: &str = "trials";
const FINDINGS: &str = "findings";
const TRIALS_CSV: &str = "trials.csv";
const LINES: &str = "lines.json.gz";
const PROBES: &str = "probes.json.gz";
const TRIAGE_NOTES: &str = "triage.toml";
/// The subfolder for the order and the logs of a run on Slurm.
pub const SLURM: &str = "slurm";

pub struct Store {
    root: PathBuf,
    pub manifest: Manifest,
}

#[derive(Deserialize)]
struct Versioned {
    format_version: u32,
}

impl Store {
    /// The caller must hold a [`FolderLock`] on `root`. The manifest is written last, so that its
    /// presence means the folder is fully set up.
    pub fn create(root: &Path, manifest: Manifest, lines: Option<LineTable>) -> Result<Self> {
        Self::create_with(root, manifest, lines, |_| Ok(()))
    }

    /// Like [`Store::create`], for a run that `fill` gives its first trials. If that fails, they are
    /// removed again.
    pub fn create_with(
        root: &Path,
        manifest: Manifest,
        lines: Option<LineTable>,
        fill: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<Self> {
        let store = Self {
            root: root.to_owned(),
            manifest,
        };
        let write = || {
            std::fs::create_dir_all(root.join(FINDINGS)).with_context(|| cannot_write_in(root))?;
            lines.map_or(Ok(()), |table| write_packed(&root.join(LINES), &table))?;
            fill(&store)?;
            write_json(&root.join(MANIFEST), &store.manifest)
        };
        if let Err(error) = write() {
            for part in [
                TRIALS,
                FINDINGS,
                findings::LOCK,
                LINES,
                PROBES,
                TRIAGE_NOTES,
            ] {
                let _ = extension::remove(&root.join(part));
            }
            return Err(error);
        }
        Ok(store)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// What the user has written about the run's findings.
    pub fn triage_notes(&self) -> Result<TriageNotes> {
        TriageNotes::read(&self.root.join(TRIAGE_NOTES))
    }

    /// Fails if they cannot be read back.
    pub fn write_triage_notes(&self, text: &str) -> Result<()> {
        text::write_durably(&self.root.join(TRIAGE_NOTES), text.as_bytes())?;
        self.triage_notes().map(drop)
    }

    pub fn open(root: &Path) -> Result<Self> {
        let path = root.join(MANIFEST);
        if let Some(study) = study_in(root) {
            return Err(bad_input!(
                "{} holds a {study} run, and this needs a run of fuzzers; name another folder",
                root.display()
            ));
        }
        check_version(&path, NEWEST_FORMAT_VERSION)?;
        let manifest: Manifest = read_json(&path)?.ok_or_else(|| {
            let cure = match has_run(root) || root.join(".lock").exists() {
                true if root.join(extension::FINISHED).exists() => {
                    "it is being extended, so wait, or give `run --extend` again if that was killed"
                }
                true => {
                    "its run is unfinished and has begun no trial, so wait for it, or resume it"
                }
                false => "name a folder that `clozebench run` wrote",
            };
            bad_input!("{} has no {MANIFEST}; {cure}", root.display())
        })?;
        if let Some(damage) = manifest.damage() {
            return Err(damaged(&path, 1, &damage));
        }
        Ok(Self {
            root: root.to_owned(),
            manifest,
        })
    }

    pub fn is_at(root: &Path) -> bool {
        root.join(MANIFEST).is_file()
    }

    pub fn write_trials_csv(&self, csv: &str) -> Result<()> {
        text::write_atomically(&self.root.join(TRIALS_CSV), csv.as_bytes())
    }

    pub fn write_probes(&self, probes: &[Probe]) -> Result<()> {
        write_packed(&self.root.join(PROBES), &probes)
    }

    /// Whether every planned trial has finished.
    pub fn is_finished(&self) -> Result<bool> {
        let rows = self.manifest.fuzzers.iter().enumerate();
        for (position, row) in rows.filter(|(_, row)| row.installed) {
            for number in 1..=row.trials(self.manifest.trials) {
                if self.trial(position, number).finished()?.is_none() {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Whether all that comes before the trials is stored.
    pub fn is_prepared(&self) -> bool {
        self.manifest.contamination.is_none() || self.root.join(PROBES).exists()
    }

    /// Empty if the run has no contamination study, or was stopped before the probes were stored.
    pub fn probes(&self) -> Result<Vec<Probe>> {
        let path = self.root.join(PROBES);
        let has_trials = self.root.join(TRIALS).exists();
        if path.exists() || has_trials && self.manifest.contamination.is_some() {
            read_packed(&path)
        } else {
            Ok(Vec::new())
        }
    }

    /// Whether `path` is one of the files that some run wrote, or would lie among them.
    pub fn is_stored(path: &Path) -> bool {
        let Some(path) = path.ancestors().find_map(|part| part.canonicalize().ok()) else {
            return false;
        };
        let mut roots = path.ancestors().filter(|folder| Self::is_at(folder));
        roots.any(|root| {
            [
                MANIFEST,
                TRIALS_CSV,
                PROBES,
                LINES,
                TRIALS,
                FINDINGS,
                SLURM,
                TRIAGE_NOTES,
                detection::SAMPLES,
                detection::SCORES,
            ]
            .iter()
            .any(|part| path.starts_with(root.join(part)))
        })
    }

    /// The index in the manifest of the fuzzer with this name.
    pub fn position_of(&self, fuzzer: &str) -> Result<usize> {
        let names: Vec<&str> = self
            .manifest
            .fuzzers
            .iter()
            .map(|info| &*info.name)
            .collect();
        names
            .iter()
            .position(|name| *name == fuzzer)
            .ok_or_else(|| {
                bad_input!(
                    "{} has no fuzzer `{fuzzer}`; {}",
                    self.root.display(),
                    suggest(fuzzer, &names)
                )
            })
    }

    /// `fuzzer` is an index in the manifest. The folder's name starts with its number, because two
    /// names can have the same slug.
    pub fn trial(&self, fuzzer: usize, trial: u32) -> TrialFolder {
        let name = format!(
            "{}-{}",
            fuzzer + 1,
            slug(&self.manifest.fuzzers[fuzzer].name)
        );
        TrialFolder {
            path: self.root.join(TRIALS).join(name).join(trial.to_string()),
            signature_version: self.manifest.signature_version,
        }
    }

    /// The files on the fuzzers' command lines that some trial saw its fuzzer write.
    pub fn written_files(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for position in 0..self.manifest.fuzzers.len() {
            for number in 1..=self.manifest.trials {
                names.extend(self.trial(position, number).written_files()?);
            }
        }
        Ok(names)
    }

    pub fn findings(&self) -> Findings {
        let fuzzers = self.manifest.fuzzers.iter().map(|info| info.name.clone());
        Findings::new(self.root.join(FINDINGS), fuzzers.collect())
            .in_language(self.manifest.suite.language)
    }
}

/// The `study` of the manifest in `root`. `None` for a run of fuzzers, and where none can be read.
fn study_in(root: &Path) -> Option<String> {
    #[derive(Deserialize)]
    struct Named {
        study: String,
    }
    let named: Named = read_json(&root.join(MANIFEST)).ok()??;
    Some(named.study)
}

pub fn check_version(path: &Path, newest: u32) -> Result<()> {
    match read_json(path)? {
        Some(Versioned { format_version }) if format_version > newest => Err(bad_input!(
            "{} has format version {format_version}, and this clozebench reads up to {newest}; upgrade it",
            path.display()
        )),
        _ => Ok(()),
    }
}

fn cannot_write_in(folder: &Path) -> String {
    format!("cannot write in {}", folder.display())
}

/// A name that is safe as one part of a path.
pub fn slug(name: &str) -> String {
    let words = name
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let slug: String = words
        .collect::<Vec<_>>()
        .join("-")
        .to_lowercase()
        .chars()
        .take(40)
        .collect();
    if slug.is_empty() {
        "x".to_owned()
    } else {
        slug
    }
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    text::write_durably(
        path,
        (serde_json::to_string_pretty(value)? + "\n").as_bytes(),
    )
}

/// `None` if there is no such file.
pub fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    if !path.exists() {
        return Ok(None);
    }
    serde_json::from_str(&text::read(path, 256 << 20)?)
        .map_err(|error| damaged(path, error.line(), &error))
}
