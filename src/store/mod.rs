//! A results folder. docs/results.md gives its layout.

mod coverage;
mod findings;
mod kept;
mod log;
mod trial;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::error::{bad_input, suggest};
use crate::record::{Manifest, NEWEST_FORMAT_VERSION, Probe};
use crate::text;
pub use coverage::{CoverageWriter, read_packed, write_packed};
pub use findings::{Evidence, Findings};
pub use kept::KeptTrial;
pub use trial::{TrialFolder, TrialWriter, pack};

const MANIFEST: &str = "manifest.json";
const TRIALS_CSV: &str = "trials.csv";
const PROBES: &str = "probes.json.gz";

pub struct Store {
    root: PathBuf,
    pub manifest: Manifest,
}

#[derive(Deserialize)]
struct Versioned {
    format_version: u32,
}

impl Store {
    /// Says early whether [`Store::create`] will refuse `root`.
    pub fn check_unused(root: &Path) -> Result<()> {
        let unusable = |error: std::io::Error| {
            bad_input!(
                "cannot put results in {}: {error}; choose another --out",
                root.display()
            )
        };
        match root.read_dir().map(|mut entries| entries.next().is_some()) {
            Ok(true) => return Err(taken(root)),
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(unusable(error)),
            _ => {}
        }
        let nearest = root
            .ancestors()
            .find(|folder| folder.exists())
            .unwrap_or(Path::new("."));
        rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK)
            .map_err(|error| unusable(error.into()))
    }

    pub fn create(root: &Path, manifest: Manifest) -> Result<Self> {
        Self::check_unused(root)?;
        let unwritable = |error| {
            bad_input!(
                "cannot make {}: {error}; choose another --out",
                root.display()
            )
        };
        std::fs::create_dir_all(root).map_err(unwritable)?;
        // Of two runs that race for one folder, only one can make this.
        std::fs::create_dir(root.join("findings")).map_err(|error| {
            if error.kind() == ErrorKind::AlreadyExists {
                taken(root)
            } else {
                unwritable(error)
            }
        })?;
        write_json(&root.join(MANIFEST), &manifest)?;
        Ok(Self {
            root: root.to_owned(),
            manifest,
        })
    }

    pub fn open(root: &Path) -> Result<Self> {
        let path = root.join(MANIFEST);
        check_version(&path, NEWEST_FORMAT_VERSION)?;
        let manifest = read_json(&path)?.ok_or_else(|| {
            bad_input!(
                "{} has no {MANIFEST}; name a folder that `clozebench run` wrote",
                root.display()
            )
        })?;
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

    /// None if the run made none, or was stopped before it had them all.
    pub fn probes(&self) -> Result<Vec<Probe>> {
        let path = self.root.join(PROBES);
        let has_trials = self.root.join("trials").exists();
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
                coverage::LINES,
                "trials",
                "findings",
            ]
            .iter()
            .any(|part| path.starts_with(root.join(part)))
        })
    }

    /// Where the manifest lists the fuzzer of that name.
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

    /// `fuzzer` is a position in the manifest. It leads the folder's name, because two names can
    /// have the same slug.
    pub fn trial(&self, fuzzer: usize, trial: u32) -> TrialFolder {
        let name = format!(
            "{}-{}",
            fuzzer + 1,
            slug(&self.manifest.fuzzers[fuzzer].name)
        );
        TrialFolder::new(self.root.join("trials").join(name).join(trial.to_string()))
    }

    pub fn findings(&self) -> Findings {
        Findings::new(self.root.join("findings"))
    }
}

fn check_version(path: &Path, newest: u32) -> Result<()> {
    match read_json(path)? {
        Some(Versioned { format_version }) if format_version > newest => Err(bad_input!(
            "{} has format version {format_version}, and this clozebench reads up to {newest}; upgrade it",
            path.display()
        )),
        _ => Ok(()),
    }
}

fn taken(root: &Path) -> anyhow::Error {
    bad_input!(
        "{} already exists and is not empty, and results are never overwritten; choose another --out",
        root.display()
    )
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

fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    text::write_atomically(
        path,
        (serde_json::to_string_pretty(value)? + "\n").as_bytes(),
    )
}

/// `None` if there is no such file.
fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    if !path.exists() {
        return Ok(None);
    }
    serde_json::from_str(&text::read(path, 256 << 20)?)
        .map_err(|error| damaged(path, error.line(), &error))
}

fn damaged(path: &Path, line: usize, problem: &dyn std::fmt::Display) -> anyhow::Error {
    bad_input!(
        "{}:{line}: this file is damaged ({problem}); restore it from a copy",
        path.display()
    )
}
