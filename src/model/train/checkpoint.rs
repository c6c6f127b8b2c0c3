//! Checkpoints: a model's folder as transformers writes it, plus the state needed to resume.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use candle_core::Tensor;

use super::super::config::{CHECKPOINT_VERSION, TUNING_KEY, Tuning};
use super::super::files::{CONFIG, TOKENIZER, WEIGHTS};
use super::Trainer;
use crate::suite::Training;
use crate::util::choice::Choice;
use crate::util::error::bad_input;

const OPTIMIZER: &str = "optimizer.safetensors";
/// transformers needs these to rebuild the tokenizer.
const COMPANIONS: [&str; 3] = [
    "tokenizer_config.json",
    "special_tokens_map.json",
    "chat_template.jinja",
];
const UNFINISHED: &str = ".unfinished";

/// The last checkpoint in `out`, and its step.
pub fn latest(out: &Path) -> Option<(u64, PathBuf)> {
    let step = |path: PathBuf| {
        Some((
            path.file_name()?
                .to_str()?
                .strip_prefix("step-")?
                .parse()
                .ok()?,
            path,
        ))
    };
    out.read_dir()
        .ok()?
        .flatten()
        .filter_map(|entry| step(entry.path()))
        .max()
}

impl Trainer<'_> {
    /// Writes this step's checkpoint atomically, with a copy of each file in `notes`.
    pub fn save(&self, notes: &[PathBuf]) -> Result<PathBuf> {
        let out = &self.settings.out;
        let (draft, folder) = (
            out.join(UNFINISHED),
            out.join(Training::checkpoint_name(self.steps())),
        );
        let write = || -> Result<()> {
            std::fs::create_dir(&draft)?;
            self.write_model(&draft)?;
            write_tensors(self.optimizer.state(), &draft.join(OPTIMIZER))?;
            for note in notes {
                std::fs::copy(note, draft.join(note.file_name().unwrap_or_default()))?;
            }
            for file in draft.read_dir()? {
                File::open(file?.path())?.sync_all()?;
            }
            Ok(std::fs::rename(&draft, &folder)?)
        };
        // Remove the draft before writing, in case a killed run left one, and after a failure, to
        // free the space on a full disk.
        let clear = || drop(std::fs::remove_dir_all(&draft));
        clear();
        write()
            .inspect_err(|_| clear())
            .with_context(|| format!("cannot write {}", folder.display()))?;
        Ok(folder.canonicalize()?)
    }

    fn write_model(&self, folder: &Path) -> Result<()> {
        let mut config = self.files.config.json.clone();
        config[TUNING_KEY] = serde_json::to_value(Tuning {
            format_version: CHECKPOINT_VERSION,
            prompt: self.model.format,
            suffix_context: self.window.suffix,
        })?;
        config["model_type"] = self.files.config.architecture.name().into();
        // Set both the old key and the new, or transformers would round the trained weights.
        (config["torch_dtype"], config["dtype"]) = ("float32".into(), "float32".into());
        std::fs::write(folder.join(CONFIG), serde_json::to_string_pretty(&config)?)?;
        std::fs::write(
            folder.join(TOKENIZER),
            std::fs::read(&self.files.tokenizer)?,
        )?;
        for name in COMPANIONS {
            if let Some(path) = self.files.companion(&self.settings.choice, name) {
                std::fs::write(folder.join(name), std::fs::read(path)?)?;
            }
        }
        let mut tensors = self.tuned.tensors(&self.weights)?;
        tensors.retain(|name, _| !(self.files.config.is_tied && name == "lm_head.weight"));
        write_tensors(tensors, &folder.join(WEIGHTS[0]))
    }

    pub fn restore(&mut self, step: u64, checkpoint: &Path) -> Result<()> {
        let path = checkpoint.join(OPTIMIZER);
        let state = candle_core::safetensors::load(&path, self.model.networks()[0].device());
        state.map_err(Into::into).and_then(|state| self.optimizer.restore(state, step)).map_err(|error| {
            let error = error.to_string();
            bad_input!(
                "cannot go on from {} ({}); move that checkpoint away to go on from the one before",
                path.display(),
                error.lines().next().unwrap_or_default()
            )
        })
    }
}

fn write_tensors(tensors: impl IntoIterator<Item = (String, Tensor)>, path: &Path) -> Result<()> {
    let format = [("format".to_owned(), "pt".to_owned())];
    safetensors::serialize_to_file(tensors, Some(format.into()), path)?;
    // safetensors writes through a private temporary file, so copy the folder's permissions.
    let folder = path
        .parent()
        .context("a checkpoint is a folder")?
        .metadata()?;
    Ok(std::fs::set_permissions(
        path,
        PermissionsExt::from_mode(folder.permissions().mode() & 0o666),
    )?)
}
