//! A model's files, from a folder or from the Hugging Face Hub.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::chat::{self, Template};
use super::config::Config;
use super::gguf::{self, Gguf};
use super::hub::{self, Hub};
use crate::process;
use crate::record::short_hash;
use crate::suite::{ModelChoice, PromptFormat};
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
    /// Read only if the prompt format is `chat`.
    pub chat_template: Option<Template>,
}

#[derive(Deserialize)]
struct ShardIndex {
    weight_map: BTreeMap<String, String>,
}

impl ModelFiles {
    /// `choice` names a folder or a GGUF file, relative to `base`, or else a hub id. Cached files are used without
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
            if gguf_name(&choice).is_none() && hub.get(CONFIG)?.is_none() {
                return Err(hub.no_such_model());
            }
            Self::gather(&choice, |file| hub.get(file))
        })
    }

    /// The files from a folder or the hub's cache. `None` if the model has to be downloaded.
    pub fn local(choice: &ModelChoice, base: &Path) -> Result<Option<Self>> {
        let name = &choice.model;
        let folder = process::resolve(name, base);
        let is_gguf_file = gguf::is_gguf(name) && folder.is_file();
        if folder.is_dir() || is_gguf_file {
            if choice.revision.is_some() {
                return Err(bad_input!(
                    "`{name}` is a {}, which has no revisions; remove `revision`",
                    if is_gguf_file { "file" } else { "folder" }
                ));
            }
            let folder = if is_gguf_file {
                folder.with_file_name("")
            } else {
                folder
            };
            let find = |file: &str| Ok(Some(folder.join(file)).filter(|path| path.is_file()));
            let file = Path::new(name).file_name().and_then(|file| file.to_str());
            return match file.filter(|_| is_gguf_file) {
                Some(file) => Self::gather_gguf(choice, file, find),
                None => Self::gather_folder(choice, find),
            }
            .map(Some);
        }
        let is_part = |part: &str| {
            part.starts_with(char::is_alphanumeric)
                && part
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let parts = name.split('/').count();
        let fits_hub = if gguf::is_gguf(name) {
            parts == 3
        } else {
            parts <= 2
        };
        if folder.exists() || !fits_hub || !name.split('/').all(is_part) {
            return Err(bad_input!(
                "no model `{name}`: {} is not a folder or a GGUF file; name a folder with a config.json, a hub id \
                 such as \"HuggingFaceTB/SmolLM2-135M\", or \"owner/repository/file.gguf\"",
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
        if let Some(config) = hub.cached(CONFIG).filter(|_| !gguf::is_gguf(name)) {
            Config::read(&config, choice.architecture)?;
        }
        Ok(Self::gather(choice, |file| Ok(hub.cached(file))).ok())
    }

    fn gather(
        choice: &ModelChoice,
        find: impl Fn(&str) -> Result<Option<PathBuf>>,
    ) -> Result<Self> {
        match gguf_name(choice) {
            Some(file) => Self::gather_gguf(choice, file, find),
            None => Self::gather_folder(choice, find),
        }
    }

    fn gather_gguf(
        choice: &ModelChoice,
        file: &str,
        find: impl Fn(&str) -> Result<Option<PathBuf>>,
    ) -> Result<Self> {
        let name = full_name(choice);
        let path = find(file)?
            .ok_or_else(|| bad_input!("the hub has no file `{name}`; check its name"))?;
        let header = Gguf::open(&path)?;
        let config = header.config(choice.architecture)?;
        let tokenizer = match header.has_tokenizer() {
            true => path.clone(),
            false => find(TOKENIZER)?.ok_or_else(|| {
                bad_input!(
                    "the kind of tokenizer in {} is not supported; put the file in a folder with the original model's {TOKENIZER}",
                    path.display()
                )
            })?,
        };
        let chat_template = match choice.prompt {
            Some(PromptFormat::Chat) => Some(
                header
                    .chat_template()
                    .ok_or_else(|| no_chat_template(&name))?,
            ),
            _ => None,
        };
        Ok(Self {
            name,
            config,
            config_path: path.clone(),
            tokenizer,
            weights: vec![path],
            chat_template,
        })
    }

    pub fn is_stepwise(&self) -> bool {
        self.config.stepwise.is_some() || gguf::is_gguf(&self.config_path)
    }

    fn gather_folder(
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
        let mut chat_template = None;
        if choice.prompt.or(config.tuning.map(|tuning| tuning.prompt)) == Some(PromptFormat::Chat) {
            let settings = find(chat::SETTINGS_FILE)?.ok_or_else(|| no_chat_template(&name))?;
            let template = Template::read(&settings, find(chat::TEMPLATE_FILE)?.as_deref())?;
            chat_template = Some(template.ok_or_else(|| no_chat_template(&name))?);
        }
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
                chat_template,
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
        let others = [&self.config_path, &self.tokenizer].into_iter();
        for path in others
            .filter(|path| !self.weights.contains(path))
            .chain(&self.weights)
        {
            std::fs::File::open(path)
                .and_then(|file| hasher.update_reader(file).map(drop))
                .with_context(|| format!("cannot read {}", path.display()))?;
        }
        if let Some(template) = &self.chat_template {
            hasher.update(template.source.as_bytes());
        }
        Ok(short_hash(hasher.finalize()))
    }
}

/// The last part of `owner/repository/file.gguf`. No other name on the hub has three parts.
pub fn gguf_name(choice: &ModelChoice) -> Option<&str> {
    choice.model.splitn(3, '/').nth(2)
}

fn no_chat_template(name: &str) -> anyhow::Error {
    bad_input!(
        "the model `{name}` has no chat template; use its instruction-tuned variant, or leave `prompt` out"
    )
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
