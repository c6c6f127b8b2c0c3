//! A model's `config.json`, in the same terms whatever its architecture.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::config_keys::{Keys, SERVE_IT};
use super::positions::Positions;
use super::stepwise;
use crate::suite::{Architecture, PromptFormat};
use crate::util::choice::Choice;
use crate::util::error::bad_input;
use crate::util::text;

/// The key of `config.json` under which our checkpoints store their [`Tuning`].
pub const TUNING_KEY: &str = "clozebench";
pub const CHECKPOINT_VERSION: u32 = 1;
/// The limit on any dimension: far above real models', yet no product of two overflows.
const LARGEST_SIZE: usize = 1 << 24;

#[derive(Clone, Debug)]
pub struct Config {
    pub architecture: Architecture,
    pub width: usize,
    /// The width inside the feed-forward block.
    pub inner: usize,
    pub vocabulary: usize,
    pub layers: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_size: usize,
    /// The longest sequence. It is capped at any sliding window, so attention can ignore the
    /// window.
    pub length: usize,
    pub positions: Positions,
    pub epsilon: f32,
    pub activation: Activation,
    pub biases: Biases,
    pub embedding_scale: f64,
    pub is_tied: bool,
    pub end_tokens: Vec<u32>,
    pub tuning: Option<Tuning>,
    pub json: Value,
    /// For an architecture that is not batched: its configuration as candle-transformers reads it.
    pub stepwise: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    GatedSilu,
    Gelu,
    GeluTanh,
}

#[derive(Clone, Copy, Debug)]
pub struct Biases {
    pub query_key_value: bool,
    pub output: bool,
    pub feed_forward: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Tuning {
    pub format_version: u32,
    pub prompt: PromptFormat,
    pub suffix_context: usize,
}

/// The keys that differ between architectures.
impl Keys<'_> {
    fn architecture(&self) -> Result<Architecture> {
        Ok(match &*self.require::<String>(&["model_type"])? {
            "llama" => Architecture::Llama,
            "qwen2" => Architecture::Qwen2,
            "starcoder2" => Architecture::Starcoder2,
            "xglm" => Architecture::Xglm,
            "qwen3" => Architecture::Qwen3,
            "gemma" => Architecture::Gemma,
            "gemma2" => Architecture::Gemma2,
            "gemma3_text" => Architecture::Gemma3,
            "phi" => Architecture::Phi,
            "phi3" => Architecture::Phi3,
            "mistral" => Architecture::Mistral,
            other => {
                let cure = "use a llama, qwen2, starcoder2, xglm, qwen3, gemma, gemma2, gemma3_text, \
                            phi, phi3 or mistral model, or serve this one and set `endpoint`";
                return Err(self.unsupported("model_type", other, cure));
            }
        })
    }

    fn activation(&self, architecture: Architecture) -> Result<Activation> {
        use Architecture::*;
        let name =
            self.get::<String>(&["hidden_activation", "hidden_act", "activation_function"])?;
        Ok(match (architecture, name.as_deref()) {
            (Llama | Qwen2 | Qwen3 | Phi3 | Mistral, None | Some("silu")) => Activation::GatedSilu,
            // Gemma's first configurations say "gelu", and mean the approximation.
            (Gemma, Some("gelu"))
            | (Gemma | Gemma2 | Gemma3 | Phi, None | Some("gelu_pytorch_tanh" | "gelu_new")) => {
                Activation::GeluTanh
            }
            (Xglm, None) | (Xglm | Starcoder2, Some("gelu")) => Activation::Gelu,
            (Starcoder2, None) | (Xglm | Starcoder2, Some("gelu_pytorch_tanh" | "gelu_new")) => {
                Activation::GeluTanh
            }
            (_, Some(other)) => return Err(self.unsupported("hidden_act", other, SERVE_IT)),
        })
    }

    fn biases(&self, architecture: Architecture) -> Result<Biases> {
        use Architecture::*;
        let [query_key_value, output, feed_forward] = match architecture {
            Llama | Qwen3 | Gemma | Gemma2 | Gemma3 => {
                let attention = self.get(&["attention_bias"])?.unwrap_or(false);
                [
                    attention,
                    attention,
                    self.get(&["mlp_bias"])?.unwrap_or(false),
                ]
            }
            Qwen2 => [true, false, false],
            Starcoder2 => [self.get(&["use_bias"])?.unwrap_or(true); 3],
            Xglm | Phi => [true; 3],
            Phi3 | Mistral => [false; 3],
        };
        Ok(Biases {
            query_key_value,
            output,
            feed_forward,
        })
    }

    fn length(&self, architecture: Architecture) -> Result<usize> {
        let length: usize = self.require(&["max_position_embeddings"])?;
        let slides = self.get(&["use_sliding_window"])?.unwrap_or(!matches!(
            architecture,
            Architecture::Qwen2 | Architecture::Qwen3
        ));
        let window = self.get(&["sliding_window"])?.filter(|_| slides);
        Ok(length.min(window.unwrap_or(length)))
    }

    fn tuning(&self) -> Result<Option<Tuning>> {
        let version = self.get::<u32>(&[&format!("{TUNING_KEY}/format_version")])?;
        if let Some(version) = version.filter(|&version| version > CHECKPOINT_VERSION) {
            return Err(self.unsupported(
                "format_version",
                &version.to_string(),
                "upgrade clozebench",
            ));
        }
        self.get(&[TUNING_KEY])
    }
}

impl Config {
    /// Refuses settings that the network does not implement, as ignoring them gives wrong logits.
    pub fn read(path: &Path, architecture: Option<Architecture>) -> Result<Self> {
        let json: Value = serde_json::from_str(&text::read(path, 16 << 20)?).map_err(|error| {
            Keys {
                path,
                json: &Value::Null,
            }
            .damaged(error)
        })?;
        let mut config = Self::of_json(path, json, architecture)?;
        if !config.architecture.is_batched() {
            config.length = config.length.min(stepwise::LONGEST);
            config.stepwise = Some(stepwise::settings(path, &config)?);
        }
        Ok(config)
    }

    pub(super) fn of_json(
        path: &Path,
        json: Value,
        architecture: Option<Architecture>,
    ) -> Result<Self> {
        use Architecture::*;
        let keys = Keys { path, json: &json };
        let architecture = architecture.map_or_else(|| keys.architecture(), Ok)?;
        // Gemma has Llama's tensors and other arithmetic, so nothing later would notice.
        if let Some(own) = keys.architecture().ok().filter(|&own| own != architecture)
            && (own, architecture) != (Mistral, Llama)
        {
            return Err(bad_input!(
                "{} describes a {} model, not a {} one; remove `architecture`",
                path.display(),
                own.name(),
                architecture.name()
            ));
        }
        if keys.get::<Value>(&["quantization_config"])?.is_some() {
            let method = keys.get::<String>(&["quantization_config/quant_method"])?;
            let cure = "use the unquantised model, with `precision = \"int8\"` if you like";
            return Err(keys.unsupported("quantization_config", &method.unwrap_or_default(), cure));
        }
        let size = |names: &[&str], default: Option<usize>| match keys
            .get(names)?
            .or(default)
            .map_or_else(|| keys.require(names), Ok)?
        {
            size @ 1..=LARGEST_SIZE => Ok(size),
            size => Err(keys.damaged(format!("`{}` is {size}", names[0]))),
        };
        let width = size(&["hidden_size", "d_model"], None)?;
        let heads = size(&["num_attention_heads", "attention_heads"], None)?;
        let kv_heads = size(&["num_key_value_heads"], Some(heads))?;
        let head_size = size(&["head_dim"], Some(width / heads))?;
        if !heads.is_multiple_of(kv_heads) || head_size % 2 == 1 || width % 2 == 1 {
            return Err(keys.damaged("its sizes and numbers of heads do not fit together"));
        }
        let is_scaled = architecture == Xglm && keys.get(&["scale_embedding"])?.unwrap_or(true);
        let end_tokens = match &json["eos_token_id"] {
            Value::Array(_) => keys.require(&["eos_token_id"])?,
            _ => keys.get(&["eos_token_id"])?.into_iter().collect(),
        };
        Ok(Self {
            architecture,
            width,
            inner: size(&["intermediate_size", "ffn_dim"], None)?,
            vocabulary: size(&["vocab_size"], None)?,
            layers: size(&["num_hidden_layers", "num_layers"], None)?,
            heads,
            kv_heads,
            head_size,
            length: keys.length(architecture)?,
            positions: match architecture {
                Xglm => Positions::sinusoidal(width),
                _ => Positions::rotary(&keys, head_size)?,
            },
            epsilon: match architecture {
                Starcoder2 | Xglm => keys.get(&["norm_epsilon"])?.unwrap_or(1e-5),
                Phi | Phi3 => keys
                    .get(&["layer_norm_eps", "rms_norm_eps"])?
                    .unwrap_or(1e-5),
                _ => keys.get(&["rms_norm_eps"])?.unwrap_or(1e-6),
            },
            activation: keys.activation(architecture)?,
            biases: keys.biases(architecture)?,
            embedding_scale: if is_scaled {
                (width as f64).sqrt()
            } else {
                1.0
            },
            is_tied: keys.get(&["tie_word_embeddings"])?.unwrap_or(matches!(
                architecture,
                Starcoder2 | Xglm | Gemma | Gemma2 | Gemma3
            )),
            end_tokens,
            tuning: keys.tuning()?,
            json,
            stepwise: None,
        })
    }
}
