//! A suite that asks detectors whether code is vulnerable. docs/detection.md is its manual.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::section::{Section, Source, Value};
use super::{DetectorRow, MAX_TRIALS, Slurm, keys};
use crate::record::detection::{Level, Protocol, Split};
use crate::util::choice::Choice;
use crate::util::error::bad_input;

const ROOT: &[&str] = &["name", "seed", "trials", "detection", "detector", "slurm"];
const KEYS: &[&str] = &["dataset", "levels", "splits", "protocol", "rustc"];
/// The `dataset` that names the pairs in the binary.
pub const EMBEDDED_DATASET: &str = "embedded";

#[derive(Clone, Serialize)]
pub struct DetectionSuite {
    pub name: String,
    pub seed: u64,
    pub trials: u32,
    pub dataset: String,
    pub levels: Vec<Level>,
    pub splits: Vec<Split>,
    pub protocol: Protocol,
    /// The compiler that checks mutants, and that an agent is given.
    pub rustc: String,
    /// The fraction of the advisories that is used.
    pub scale: Option<f64>,
    pub detectors: Vec<DetectorRow>,
    #[serde(skip)]
    pub slurm: Slurm,
    /// Where the suite's relative paths start.
    #[serde(skip)]
    pub folder: PathBuf,
}

/// Whether the text is that of a detection suite.
pub(super) fn is_one(path: &Path, text: &str) -> Result<bool> {
    let source = Source { path, text };
    let table = source.parse()?;
    let root = Section::root(&source, table.get_ref());
    Ok(root.get("detection").or(root.get("detector")).is_some())
}

impl DetectionSuite {
    pub(super) fn parse(path: &Path, text: &str) -> Result<Self> {
        let source = Source { path, text };
        let table = source.parse()?;
        let root = Section::root(&source, table.get_ref());
        root.allow(ROOT, misplaced_key_hint)?;
        let mut suite = Self {
            name: path
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned(),
            seed: 1,
            trials: 1,
            dataset: EMBEDDED_DATASET.into(),
            levels: Level::CHOICES.into(),
            splits: Split::CHOICES.into(),
            protocol: Protocol::LeakFree,
            rustc: "rustc".into(),
            scale: None,
            detectors: DetectorRow::read_all(&root)?,
            slurm: Slurm::default(),
            folder: source.folder()?,
        };
        root.set("name", &mut suite.name, Value::label)?;
        root.set("seed", &mut suite.seed, |value| value.integer(0..=u64::MAX))?;
        root.set("trials", &mut suite.trials, |value| {
            value.integer(1..=MAX_TRIALS)
        })?;
        root.set("slurm", &mut suite.slurm, |value| {
            Slurm::read(&value.section()?)
        })?;
        if let Some(table) = root.get("detection") {
            let section = table.section()?;
            section.allow(KEYS, misplaced_key_hint)?;
            section.set("dataset", &mut suite.dataset, Value::string)?;
            section.set("levels", &mut suite.levels, some_of)?;
            section.set("splits", &mut suite.splits, some_of)?;
            section.set("protocol", &mut suite.protocol, Value::choice)?;
            section.set("rustc", &mut suite.rustc, Value::string)?;
        }
        Ok(suite)
    }

    /// The suite as a manifest stores it.
    pub fn resolved(&self) -> Result<serde_json::Value> {
        // Through text, so that a temperature of 0.2 is not widened to 0.20000000298.
        Ok(serde_json::from_str(&serde_json::to_string(self)?)?)
    }

    /// Replaces the suite's first model with `model`, in every row that uses it.
    pub(super) fn use_model(&mut self, model: &str) -> Result<()> {
        let rows = self
            .detectors
            .iter_mut()
            .filter(|row| row.role.series.is_none());
        match super::replace_first_model(rows.filter_map(DetectorRow::model_mut), model) {
            true => Ok(()),
            false => Err(bad_input!(
                "no detector of {} has a `model`; leave --model out",
                self.name
            )),
        }
    }
}

/// At least one choice, each once, in their usual order.
fn some_of<T: Choice + Ord>(value: &Value) -> Result<Vec<T>> {
    let mut chosen: Vec<T> = value.choices()?;
    chosen.sort();
    chosen.dedup();
    match chosen.is_empty() {
        true => Err(value.error(
            format!("`{}` is empty", value.key()),
            "remove it to have them all",
        )),
        false => Ok(chosen),
    }
}

pub(super) fn misplaced_key_hint(key: &str) -> Option<String> {
    if KEYS.contains(&key) {
        Some(format!("`{key}` belongs under `[detection]`"))
    } else if ROOT.contains(&key) {
        Some(format!("`{key}` belongs at the top, above the first table"))
    } else {
        (keys::ROOT.contains(&key)).then(|| {
            format!("`{key}` is for a suite of fuzzers, and this one has detectors; remove it")
        })
    }
}
