//! A pre-norm transformer over a ragged batch: every token of every run is one row. All four
//! batched architectures are this one network, and it serves both to fill holes and to train.

use candle_core::{Device, Result, Tensor};

use super::config::Config;
use super::cpu::PagedCache;
use super::device::{ComputeDevice, Kernels};
use super::kv::{Cache, Run};
use super::linear::{Linear, Stack};
use super::ops::{self, Norm};
use super::positions::Positions;
use super::tensor_cache::TensorCache;
use super::weights::Weights;
use crate::suite::Architecture;
use crate::util::interrupt;

const EMBEDDING: &str = "model.embed_tokens";

pub struct Layer {
    pub attention_norm: Norm,
    pub query_key_value: Linear,
    pub output: Linear,
    pub feed_forward_norm: Norm,
    pub up: Linear,
    pub down: Linear,
}

pub struct Network {
    pub config: Config,
    pub compute_device: ComputeDevice,
    /// On the CPU, the embedding stays in the precision of the weights file.
    embedding: Tensor,
    pub layers: Vec<Layer>,
    norm: Norm,
    pub head: Linear,
}

/// The tensor names that differ between architectures.
struct Names {
    norms: [&'static str; 3],
    output: &'static str,
    up: &'static [&'static str],
    down: &'static str,
}

impl Names {
    fn of(architecture: Architecture) -> Self {
        let llama = Self {
            norms: ["input_layernorm", "post_attention_layernorm", "norm"],
            output: "self_attn.o_proj",
            up: &["mlp.gate_proj", "mlp.up_proj"],
            down: "mlp.down_proj",
        };
        match architecture {
            Architecture::Starcoder2 => Self {
                up: &["mlp.c_fc"],
                down: "mlp.c_proj",
                ..llama
            },
            Architecture::Xglm => Self {
                norms: ["self_attn_layer_norm", "final_layer_norm", "layer_norm"],
                output: "self_attn.out_proj",
                up: &["fc1"],
                down: "fc2",
            },
            _ => llama,
        }
    }
}

impl Network {
    pub fn load(
        weights: &Weights,
        config: Config,
        compute_device: ComputeDevice,
    ) -> anyhow::Result<Self> {
        let Config {
            width,
            inner,
            biases,
            ..
        } = config;
        let embedding =
            weights.shaped(&format!("{EMBEDDING}.weight"), &[config.vocabulary, width])?;
        let (compute_device, names) = (
            compute_device.for_weights(embedding.dtype()),
            Names::of(config.architecture),
        );
        let (queries, keys) = (
            config.heads * config.head_size,
            config.kv_heads * config.head_size,
        );
        let norm = |name: String| {
            let get = |ending| {
                anyhow::Ok(
                    compute_device
                        .place(&weights.shaped(&format!("{name}.{ending}"), &[width])?)?,
                )
            };
            let has_bias = matches!(
                config.architecture,
                Architecture::Starcoder2 | Architecture::Xglm
            );
            anyhow::Ok(Norm {
                weight: get("weight")?,
                bias: has_bias.then(|| get("bias")).transpose()?,
                epsilon: config.epsilon,
                name,
            })
        };
        let layer = |index: usize| {
            interrupt::check()?;
            let full = |name: &str| format!("model.layers.{index}.{name}");
            let linear = |parts: &[(&str, usize)], inputs, has_bias| {
                let parts = parts
                    .iter()
                    .map(|&(name, outputs)| (full(name), outputs))
                    .collect();
                Linear::load(Stack { parts, inputs }, has_bias, weights, &compute_device)
            };
            let projections = [
                ("self_attn.q_proj", queries),
                ("self_attn.k_proj", keys),
                ("self_attn.v_proj", keys),
            ];
            let up: Vec<_> = names.up.iter().map(|&name| (name, inner)).collect();
            Ok(Layer {
                attention_norm: norm(full(names.norms[0]))?,
                query_key_value: linear(&projections, width, biases.query_key_value)?,
                output: linear(&[(names.output, width)], queries, biases.output)?,
                feed_forward_norm: norm(full(names.norms[1]))?,
                up: linear(&up, width, biases.feed_forward)?,
                down: linear(&[(names.down, width)], inner, biases.feed_forward)?,
            })
        };
        let head = if config.is_tied { EMBEDDING } else { "lm_head" };
        let head = Stack {
            parts: vec![(head.to_owned(), config.vocabulary)],
            inputs: width,
        };
        let head = Linear::load(head, false, weights, &compute_device)?;
        Ok(Self {
            layers: (0..config.layers)
                .map(layer)
                .collect::<anyhow::Result<_>>()?,
            norm: norm(format!("model.{}", names.norms[2]))?,
            embedding: match compute_device.kernels {
                Kernels::Packed => embedding,
                Kernels::Candle => compute_device.place(&embedding)?,
            },
            head,
            compute_device,
            config,
        })
    }

    pub fn device(&self) -> &Device {
        &self.compute_device.device
    }

    pub fn new_cache(&self) -> Box<dyn Cache> {
        match self.compute_device.kernels {
            Kernels::Packed => Box::new(PagedCache::new(&self.config)),
            Kernels::Candle => Box::new(TensorCache::new(&self.config, &self.compute_device)),
        }
    }

    /// The logits that follow the `wanted` tokens, which index the concatenated tokens of `runs`.
    pub fn forward(
        &self,
        runs: &[Run],
        wanted: &[u32],
        cache: &mut dyn Cache,
        pages: usize,
    ) -> Result<Tensor> {
        let Config {
            heads, kv_heads, ..
        } = self.config;
        cache.begin(runs, pages)?;
        let positions = runs.iter().flat_map(Run::positions);
        let (cos, sin) =
            self.config
                .positions
                .cos_sin(positions, self.compute_device.dtype(), self.device())?;
        let (mut hidden, is_rotary) = (
            self.embed(runs)?,
            matches!(self.config.positions, Positions::Rotary(_)),
        );
        if !is_rotary {
            hidden = (hidden + Tensor::cat(&[&sin, &cos], 1)?)?;
        }
        let rows = hidden.dim(0)?;
        for (index, layer) in self.layers.iter().enumerate() {
            let projected = layer
                .query_key_value
                .forward(&layer.attention_norm.forward(&hidden)?)?;
            let projected = projected.reshape((1, rows, heads + 2 * kv_heads, ()))?;
            let part = |first, count, is_rotated| {
                let part = projected.narrow(2, first, count)?.contiguous()?;
                if is_rotated {
                    ops::rotate(&part, &cos, &sin)?
                } else {
                    part
                }
                .squeeze(0)
            };
            let (queries, keys) = (
                part(0, heads, is_rotary)?,
                part(heads, kv_heads, is_rotary)?,
            );
            let values = part(heads + kv_heads, kv_heads, false)?;
            let mut attended = cache
                .attend(index, runs, &queries, &keys, &values)?
                .reshape((rows, ()))?;
            if index + 1 == self.layers.len() {
                // In the last layer, the other tokens were needed only for their keys and values.
                let wanted = Tensor::new(wanted, self.device())?;
                (hidden, attended) = (
                    hidden.index_select(&wanted, 0)?,
                    attended.index_select(&wanted, 0)?,
                );
            }
            hidden = (hidden + layer.output.forward(&attended)?)?;
            let inner = layer
                .up
                .forward(&layer.feed_forward_norm.forward(&hidden)?)?;
            let inner = ops::activate(&inner, self.config.activation, self.compute_device.kernels)?;
            hidden = (hidden + layer.down.forward(&inner)?)?;
        }
        self.head.forward(&self.norm.forward(&hidden)?)
    }

    fn embed(&self, runs: &[Run]) -> Result<Tensor> {
        let tokens = runs.iter().flat_map(|run| run.tokens.iter().copied());
        let rows = self
            .embedding
            .index_select(&Tensor::from_iter(tokens, self.device())?, 0)?;
        self.compute_device.place(&rows)? * self.config.embedding_scale
    }
}
