//! candle-transformers' networks, behind one trait.

use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use candle_core::{DType, Device, Shape, Tensor};
use candle_nn::var_builder::SimpleBackend;
use candle_nn::{Init, VarBuilder};
use candle_transformers::models::{
    gemma, gemma2, gemma3, mistral, phi, phi3, quantized_llama, quantized_qwen2, quantized_qwen3,
    qwen3,
};
use serde::Deserialize;

use crate::model::files::ModelFiles;
use crate::model::gguf::Gguf;
use crate::model::weights::Weights;
use crate::suite::Architecture;

pub trait Network: Send {
    /// Adds `tokens` to the cache, from `position` on. Gives the logits that follow the last.
    fn read(&mut self, tokens: &Tensor, position: usize) -> candle_core::Result<Tensor>;

    fn forget(&mut self);
}

macro_rules! networks {
    ($($network:ty),*) => {$(
        impl Network for $network {
            fn read(&mut self, tokens: &Tensor, position: usize) -> candle_core::Result<Tensor> {
                self.forward(tokens, position)
            }

            fn forget(&mut self) {
                self.clear_kv_cache();
            }
        }
    )*};
}

networks!(
    qwen3::ModelForCausalLM,
    gemma::Model,
    gemma2::Model,
    gemma3::Model,
    phi3::Model,
    mistral::Model,
    quantized_llama::ModelWeights,
    quantized_qwen2::ModelWeights,
    quantized_qwen3::ModelWeights
);

impl Network for phi::Model {
    fn read(&mut self, tokens: &Tensor, _: usize) -> candle_core::Result<Tensor> {
        self.forward(tokens)
    }

    fn forget(&mut self) {
        self.clear_kv_cache();
    }
}

/// candle's Gemma 3 fails to cache several tokens at once if it has several heads for keys.
struct TokenByToken(gemma3::Model);

impl Network for TokenByToken {
    fn read(&mut self, tokens: &Tensor, position: usize) -> candle_core::Result<Tensor> {
        let last = tokens.dim(1)? - 1;
        for at in 0..last {
            self.0.forward(&tokens.narrow(1, at, 1)?, position + at)?;
        }
        self.0.forward(&tokens.narrow(1, last, 1)?, position + last)
    }

    fn forget(&mut self) {
        self.0.clear_kv_cache();
    }
}

pub fn load(files: &ModelFiles, device: &Device) -> Result<Box<dyn Network>> {
    let Some(settings) = &files.config.stepwise else {
        return load_gguf(files, device);
    };
    let (weights, refusal) = (Weights::open(&files.weights)?, Mutex::default());
    let source = Source {
        weights: &weights,
        is_tied: files.config.is_tied,
        refusal: &refusal,
    };
    let builder = VarBuilder::from_backend(Box::new(source), DType::F32, device.clone());
    let build = || -> Result<Box<dyn Network>> {
        Ok(match files.config.architecture {
            Architecture::Qwen3 => Box::new(qwen3::ModelForCausalLM::new(
                &Deserialize::deserialize(settings)?,
                builder,
            )?),
            Architecture::Gemma => Box::new(gemma::Model::new(
                false,
                &Deserialize::deserialize(settings)?,
                builder,
            )?),
            Architecture::Gemma2 => Box::new(gemma2::Model::new(
                false,
                &Deserialize::deserialize(settings)?,
                builder,
            )?),
            Architecture::Gemma3 => {
                let network =
                    gemma3::Model::new(false, &Deserialize::deserialize(settings)?, builder)?;
                match files.config.kv_heads {
                    1 => Box::new(network),
                    _ => Box::new(TokenByToken(network)),
                }
            }
            Architecture::Phi => Box::new(phi::Model::new(
                &Deserialize::deserialize(settings)?,
                builder,
            )?),
            Architecture::Phi3 => Box::new(phi3::Model::new(
                &Deserialize::deserialize(settings)?,
                builder,
            )?),
            Architecture::Mistral => Box::new(mistral::Model::new(
                &Deserialize::deserialize(settings)?,
                builder,
            )?),
            other => bail!("{other:?} is a batched architecture"),
        })
    };
    let network = build().map_err(|error| {
        let mut refusal = refusal.lock().unwrap_or_else(PoisonError::into_inner);
        refusal.take().unwrap_or(error)
    })?;
    weights.refuse_unread()?;
    Ok(network)
}

fn load_gguf(files: &ModelFiles, device: &Device) -> Result<Box<dyn Network>> {
    let path = &files.weights[0];
    let content = Gguf::open(path)?.for_candle(&files.config);
    let mut file =
        std::fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let build = || -> candle_core::Result<Box<dyn Network>> {
        Ok(match files.config.architecture {
            Architecture::Qwen2 => Box::new(quantized_qwen2::ModelWeights::from_gguf(
                content, &mut file, device,
            )?),
            Architecture::Qwen3 => Box::new(quantized_qwen3::ModelWeights::from_gguf(
                content, &mut file, device,
            )?),
            _ => Box::new(quantized_llama::ModelWeights::from_gguf(
                content, &mut file, device,
            )?),
        })
    };
    build().map_err(|error| crate::model::gguf::unreadable(path, &error))
}

/// Hands out tensors through [`Weights`], which checks their shapes and notes which were read.
struct Source<'a> {
    weights: &'a Weights,
    is_tied: bool,
    /// Our own error, which candle would turn into text.
    refusal: &'a Mutex<Option<anyhow::Error>>,
}

impl SimpleBackend for Source<'_> {
    fn get(
        &self,
        shape: Shape,
        name: &str,
        _: Init,
        dtype: DType,
        device: &Device,
    ) -> candle_core::Result<Tensor> {
        let name = match name {
            "lm_head.weight" if self.is_tied => "model.embed_tokens.weight",
            name => name,
        };
        let tensor =
            crate::util::interrupt::check().and_then(|()| self.weights.shaped(name, shape.dims()));
        let tensor = tensor.map_err(|error| {
            *self.refusal.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
            candle_core::Error::msg("a tensor was refused")
        })?;
        tensor.to_dtype(dtype)?.to_device(device)
    }

    fn get_unchecked(&self, name: &str, _: DType, _: &Device) -> candle_core::Result<Tensor> {
        candle_core::bail!("`{name}` was asked for without its shape")
    }

    fn contains_tensor(&self, name: &str) -> bool {
        self.weights.names().any(|own| own == name)
    }
}
