//! Language models: run in process with candle, served by another program, or trained.
//! docs/models.md describes the fast path.

mod answer;
mod batch;
mod chat;
mod config;
mod config_keys;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda_driver;
mod device;
mod draft;
mod example;
mod files;
mod filler;
mod forks;
mod format;
mod gguf;
mod hub;
mod infill;
mod integrity;
mod kv;
mod linear;
mod network;
mod ops;
mod positions;
mod prompt;
mod row;
mod sampling;
mod served;
mod shortlist;
mod stepwise;
mod stopping;
mod tensor_cache;
#[cfg(test)]
mod tests;
pub mod train;
mod vocabulary;
mod weights;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::record::{ModelInfo, Sampling};
use crate::suite::{DeviceChoice, Filling, ModelChoice, Precision, PromptFormat};
use crate::util::choice::Choice;
use crate::util::error::bad_input;
pub use answer::{Question, Reply};
use config::Config;
use device::ComputeDevice;
pub use device::describe_build;
use files::ModelFiles;
pub use filler::{Fill, FillFilter, FillRequest, Filler, Objection, Shortcuts};
use infill::Infiller;
use network::Network;
use prompt::Window;
pub use served::{BYTES_PER_TOKEN as SERVED_BYTES_PER_TOKEN, Conversation, Server};
use stepwise::Stepwise;
use vocabulary::Vocabulary;
use weights::Weights;

/// A model that is ready to fill holes.
#[derive(Clone)]
pub enum Engine {
    Local(Arc<Model>),
    Served(Arc<Server>),
}

impl Engine {
    /// A server is probed with `sampling`. Relative paths start at `base`.
    pub fn start(
        choice: &ModelChoice,
        sampling: Sampling,
        base: &Path,
        threads: usize,
    ) -> Result<Self> {
        if choice.endpoint.is_some() {
            return Ok(Self::Served(Arc::new(Server::reach(choice, sampling)?)));
        }
        let devices = ComputeDevice::all(choice.device, choice.precision)?;
        if (choice.device, choice.precision) == (DeviceChoice::Auto, Precision::Int8)
            && device::is_built_for_gpu()
        {
            eprintln!(
                "note: `{}` runs on the CPU, since its precision is \"int8\"; name a `--device` to use a GPU",
                choice.model
            );
        }
        let model = Model::load(
            &ModelFiles::fetch(choice, base)?,
            choice.prompt,
            devices,
            threads,
        )?;
        Ok(Self::Local(Arc::new(model)))
    }

    /// Describes the model that `choice` names, without a download or a request.
    pub fn describe(choice: &ModelChoice, base: &Path) -> Result<String> {
        let name = &choice.model;
        let view = |is_prefix_only| {
            if is_prefix_only {
                " (sees only the prefix)"
            } else {
                ""
            }
        };
        if choice.endpoint.is_some() {
            let server = Server::new(choice)?;
            return Ok(format!(
                "{name} at {}{}",
                server.info.device,
                view(server.info.prefix_only)
            ));
        }
        ComputeDevice::all(choice.device, choice.precision)?;
        let Some(files) = ModelFiles::local(choice, base)? else {
            return Ok(format!("{name}, to be downloaded"));
        };
        let format = prompt_format(
            choice.prompt,
            &files,
            &Vocabulary::read(&files.tokenizer, &files.config)?,
        )?;
        Ok(format!("{name}{}", view(format == PromptFormat::Prefix)))
    }

    pub fn info(&self) -> &ModelInfo {
        match self {
            Self::Local(model) => &model.info,
            Self::Served(server) => &server.info,
        }
    }

    pub fn filler(&self, settings: &Filling) -> Result<Box<dyn Filler>> {
        Ok(match self {
            Self::Local(model) => Box::new(Infiller::new(Arc::clone(model), settings)?),
            Self::Served(server) => Box::new(served::Client::new(Arc::clone(server), settings)),
        })
    }
}

/// Whether the model is available without a download. An invalid name or config is an error.
pub fn is_cached(choice: &ModelChoice, base: &Path) -> Result<bool> {
    Ok(ModelFiles::local(choice, base)?.is_some())
}

pub fn content_hash(choice: &ModelChoice, base: &Path) -> Result<String> {
    ModelFiles::fetch(choice, base)?.hash()
}

pub struct Model {
    info: ModelInfo,
    config: Config,
    decoder: Decoder,
    /// Empty unless the format is `chat`.
    chat: chat::Frame,
    vocabulary: Vocabulary,
    format: PromptFormat,
    /// The tokens with which the model ends a fill.
    endings: Vec<u32>,
    threads: rayon::ThreadPool,
}

enum Decoder {
    /// One copy of the network on each device.
    Batched(Vec<Network>),
    Stepwise(Stepwise),
}

impl Model {
    fn load(
        files: &ModelFiles,
        format: Option<PromptFormat>,
        devices: Vec<ComputeDevice>,
        threads: usize,
    ) -> Result<Self> {
        let mut vocabulary = Vocabulary::read(&files.tokenizer, &files.config)?;
        let format = prompt_format(format, files, &vocabulary)?;
        if format == PromptFormat::Incoder && vocabulary.opening.is_empty() {
            vocabulary
                .opening
                .extend(vocabulary.sentinel("<|endoftext|>"));
        }
        let threads = rayon::ThreadPoolBuilder::new()
            .num_threads(threads.max(devices.len()))
            .build();
        let threads = threads.context("cannot start the model's threads")?;
        let chat = match &files.chat_template {
            Some(template) if format == PromptFormat::Chat => template.frame(&vocabulary)?,
            _ => chat::Frame::default(),
        };
        let mut compute_device = devices[0].clone();
        let decoder = if files.is_stepwise() {
            if !matches!(compute_device.precision, Precision::Auto | Precision::F32) {
                eprintln!(
                    "warning: `{}` is computed in f32, whatever its `precision`",
                    files.name
                );
            }
            compute_device.precision = Precision::Auto;
            Decoder::Stepwise(threads.install(|| Stepwise::load(files, &compute_device.device))?)
        } else {
            let weights = Weights::open(&files.weights)?;
            let load =
                |compute_device| Network::load(&weights, files.config.clone(), compute_device);
            let networks =
                threads.install(|| devices.into_iter().map(load).collect::<Result<Vec<_>>>())?;
            weights.refuse_unread()?;
            compute_device = networks[0].compute_device.clone();
            Decoder::Batched(networks)
        };
        let info = ModelInfo {
            name: files.name.clone(),
            hash: files.hash()?,
            device: compute_device.name().to_owned(),
            prefix_only: format == PromptFormat::Prefix,
            prompt: Some(format.name().to_owned()),
            precision: (compute_device.precision != Precision::Auto)
                .then(|| compute_device.precision.name().to_owned()),
            tuned: None,
            served: None,
            stepwise: files.is_stepwise(),
        };
        Ok(Self {
            endings: format::endings(format)
                .iter()
                .filter_map(|name| vocabulary.sentinel(name))
                .collect(),
            info,
            config: files.config.clone(),
            decoder,
            chat,
            vocabulary,
            format,
            threads,
        })
    }

    /// None, if the model is not batched.
    fn networks(&self) -> &[Network] {
        match &self.decoder {
            Decoder::Batched(networks) => networks,
            Decoder::Stepwise(_) => &[],
        }
    }

    /// The prompt window that `settings` ask for, shrunk if needed to leave room for a full fill.
    fn window(&self, settings: &Filling) -> Result<Window> {
        let (length, mut frame) = (self.config.length, self.vocabulary.opening.len());
        for piece in format::pieces(self.format) {
            frame += match piece {
                format::Piece::Sentinel(_) => 1,
                format::Piece::Text(text) => self.vocabulary.encode_continuation(text)?.len(),
                format::Piece::ChatOpening => self.chat.opening.len(),
                format::Piece::ChatClosing => self.chat.closing.len(),
                format::Piece::HeldBack => 1,
                _ => 0,
            };
        }
        let mut room = length.saturating_sub(settings.sampling.max_new_tokens + frame);
        if self.format == PromptFormat::Chat {
            // The hole's line is shown twice, and may be half of the prefix.
            room = room * 2 / 3;
        }
        let context = settings.context.min(room);
        if context < 4 {
            return Err(bad_input!(
                "`{}` holds only {length} tokens; lower `max_new_tokens`",
                self.info.name
            ));
        }
        let trained = self.config.tuning.map(|tuning| tuning.suffix_context);
        let suffix = match self.format {
            PromptFormat::Prefix => 0,
            _ => settings
                .suffix_context
                .or(trained)
                .unwrap_or(context / 4)
                .min(context / 2),
        };
        Ok(Window {
            prefix: context - suffix,
            suffix,
            language: settings.language,
        })
    }
}

/// The `wanted` format, else the one the model was fine-tuned in, else the one detected from its
/// sentinels.
fn prompt_format(
    wanted: Option<PromptFormat>,
    files: &ModelFiles,
    vocabulary: &Vocabulary,
) -> Result<PromptFormat> {
    let trained = files.config.tuning.map(|tuning| tuning.prompt);
    let format = wanted
        .or(trained)
        .unwrap_or_else(|| format::detect(|name| vocabulary.sentinel(name).is_some()));
    match format::sentinels(format).find(|name| vocabulary.sentinel(name).is_none()) {
        None => Ok(format),
        Some(name) => Err(bad_input!(
            "{} has no token `{name}`, which the prompt format `{}` needs; leave `prompt` out, or name another",
            files.tokenizer.display(),
            format.name()
        )),
    }
}
