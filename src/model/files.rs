//! A model's files, from a folder or from the Hugging Face Hub.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::config::Config;
use super::hub::{self, Hub};
use crate::process;
use crate::record::short_hash;
use crate::suite::ModelChoice;
use crate::util::error::bad_input;
use crate::util::{interrupt, text};

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
/// The names of weights files, in order of preference.
pub const WEIGHTS: [&str; 2] = ["model.safetensors", "pytorch_model.bin"];

pub struct ModelFiles {
    pub name: String,
    pub config: Config,
    config_path: PathBuf,
    pub tokenizer: PathBuf,
    pub weights: Vec<PathBuf>,
}

#[derive(Deserialize)]
struct ShardIndex {
    weight_map: BTreeMap<String, String>,
}

impl ModelFiles {
    /// `choice` names a folder, relative to `base`, or else a hub id. Cached files are used without
    /// asking the hub, so a model stays the same from run to run and works offline.
    pub fn fetch(choice: &ModelChoice, base: &Path) -> Result<Self> {
        if let Some(files) = Self::local(choice, base)? {
            return Ok(files);
        }
        if hub::is_offline() {
            return Err(bad_input!(
                "the model `{}` is not in the cache, and HF_HUB_OFFLINE is set; unset it for one run",
                full_name(choice)
            ));
        }
        let choice = choice.clone();
        interrupt::run_interruptibly(move || {
            let hub = Hub::new(&choice)?;
            if hub.get(CONFIG)?.is_none() {
                return Err(hub.no_such_model());
            }
            Self::gather(&choice, |file| hub.get(file))
        })
    }

    /// The files from a folder or the hub's cache. `None` if the model has to be downloaded.
    pub fn local(choice: &ModelChoice, base: &Path) -> Result<Option<Self>> {
        let name = &choice.model;
        let folder = process::resolve(name, base);
        if folder.is_dir() {
            if choice.revision.is_some() {
                return Err(bad_input!(
                    "`{name}` is a folder, which has no revisions; remove `revision`"
                ));
            }
            return Self::gather(choice, |file| {
                Ok(Some(folder.join(file)).filter(|path| path.is_file()))
            })
            .map(Some);
        }
        let is_part = |part: &str| {
            part.starts_with(char::is_alphanumeric)
                && part
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if folder.exists() || name.split('/').count() > 2 || !name.split('/').all(is_part) {
            return Err(bad_input!(
                "no model `{name}`: {} is not a folder; name a folder with a config.json, or a hub id such as \
                 \"HuggingFaceTB/SmolLM2-135M\"",
                folder.display()
            ));
        }
        if let Some(revision) = choice
            .revision
            .as_ref()
            .filter(|revision| !revision.split('/').all(is_part))
        {
            return Err(bad_input!(
                "`{revision}` is not a revision; name a commit, a branch or a tag"
            ));
        }
        let hub = Hub::new(choice)?;
        if let Some(config) = hub.cached(CONFIG) {
            Config::read(&config, choice.architecture)?;
        }
        Ok(Self::gather(choice, |file| Ok(hub.cached(file))).ok())
    }

    fn gather(
        choice: &ModelChoice,
        find: impl Fn(&str) -> Result<Option<PathBuf>>,
    ) -> Result<Self> {
        let name = full_name(choice);
        let lacking = |file: &str| {
            bad_input!(
                "the model `{name}` has no {file}; name a folder or a hub id with {CONFIG}, {TOKENIZER} and the weights"
            )
        };
        let require = |file: &str| find(file)?.ok_or_else(|| lacking(file));
        let config_path = require(CONFIG)?;
        // Refuse an architecture that we cannot run before fetching gigabytes of it.
        let config = Config::read(&config_path, choice.architecture)?;
        let tokenizer = require(TOKENIZER)?;
        for whole in WEIGHTS {
            let weights = if let Some(file) = find(whole)? {
                vec![file]
            } else if let Some(index) = find(&format!("{whole}.index.json"))? {
                shards(&index)?
                    .iter()
                    .map(|shard| require(shard))
                    .collect::<Result<_>>()?
            } else {
                continue;
            };
            return Ok(Self {
                name,
                config,
                config_path,
                tokenizer,
                weights,
            });
        }
        Err(lacking(&WEIGHTS.join(" or ")))
    }

    /// An optional file that only other tools need, such as `tokenizer_config.json`. `None` if the
    /// model lacks it or the download fails.
    pub fn companion(&self, choice: &ModelChoice, file: &str) -> Option<PathBuf> {
        let beside = Some(self.config_path.with_file_name(file)).filter(|path| path.is_file());
        let is_from_hub = self
            .config_path
            .ancestors()
            .any(|folder| folder.ends_with("snapshots"));
        beside.or_else(|| {
            Hub::new(choice)
                .ok()
                .filter(|_| is_from_hub && !hub::is_offline())?
                .get(file)
                .ok()?
        })
    }

    pub fn hash(&self) -> Result<String> {
        let mut hasher = blake3::Hasher::new();
        for path in [&self.config_path, &self.tokenizer]
            .into_iter()
            .chain(&self.weights)
        {
            std::fs::File::open(path)
                .and_then(|file| hasher.update_reader(file).map(drop))
                .with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(short_hash(hasher.finalize()))
    }
}

fn full_name(choice: &ModelChoice) -> String {
    match &choice.revision {
        Some(revision) => format!("{}@{revision}", choice.model),
        None => choice.model.clone(),
    }
}

fn shards(index: &Path) -> Result<BTreeSet<String>> {
    let damaged =
        |problem: String| bad_input!("{} is damaged ({problem}); get it again", index.display());
    let shards: ShardIndex = serde_json::from_str(&text::read(index, 64 << 20)?)
        .map_err(|error| damaged(error.to_string()))?;
    if shards.weight_map.is_empty() || shards.weight_map.values().any(|shard| shard.contains('/')) {
        return Err(damaged("it must name files in its own folder".into()));
    }
    Ok(shards.weight_map.into_values().collect())
}
