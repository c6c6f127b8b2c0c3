//! A GGUF file's header: its configuration, tokenizer and chat template.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::{Context, Result};
use candle_core::quantized::gguf_file::{Content, Value};
use candle_core::quantized::tokenizer::TokenizerFromGguf;
use serde_json::json;
use tokenizers::Tokenizer;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::digits::Digits;
use tokenizers::pre_tokenizers::sequence::Sequence;

use super::chat::Template;
use super::config::Config;
use super::config_keys::SERVE_IT;
use crate::suite::Architecture;
use crate::util::choice::Choice;
use crate::util::error::bad_input;

/// The length of candle-transformers' rotary table for Llama.
const LONGEST_LLAMA: usize = 4096;

pub fn is_gguf(path: impl AsRef<Path>) -> bool {
    (path.as_ref().extension()).is_some_and(|ending| ending.eq_ignore_ascii_case("gguf"))
}

pub fn unreadable(path: &Path, error: &candle_core::Error) -> anyhow::Error {
    // candle appends a backtrace when RUST_BACKTRACE is set.
    let error = error.to_string();
    bad_input!(
        "{} is damaged, or quantised in a way that is not supported ({}); get it again, as F16, Q8_0 or a K-quant",
        path.display(),
        error.lines().next().unwrap_or_default()
    )
}

pub struct Gguf<'a> {
    path: &'a Path,
    content: Content,
}

impl<'a> Gguf<'a> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let length = file.metadata()?.len();
        let content =
            Content::read(&mut BufReader::new(file)).map_err(|error| unreadable(path, &error))?;
        let is_whole = content.tensor_infos.values().all(|tensor| {
            let kind = tensor.ggml_dtype;
            let values =
                (tensor.shape.dims().iter()).fold(1, |all: usize, &size| all.saturating_mul(size));
            let bytes = (values / kind.block_size()).saturating_mul(kind.type_size()) as u64;
            tensor.offset.saturating_add(bytes) <= length.saturating_sub(content.tensor_data_offset)
        });
        match is_whole {
            true => Ok(Self { path, content }),
            false => Err(bad_input!(
                "{} is truncated; delete it and get it again",
                path.display()
            )),
        }
    }

    fn text(&self, key: &str) -> Option<&str> {
        Some(self.content.metadata.get(key)?.to_string().ok()?)
    }

    fn integer(&self, key: &str) -> Option<u64> {
        self.content.metadata.get(key)?.to_u64().ok()
    }

    fn unsupported(&self, what: String) -> anyhow::Error {
        bad_input!(
            "{}: {what} is not supported in a GGUF file; {SERVE_IT}",
            self.path.display()
        )
    }

    /// Refuses what candle-transformers would silently ignore.
    pub fn config(&self, wanted: Option<Architecture>) -> Result<Config> {
        let kind = self.text("general.architecture").unwrap_or_default();
        if !["llama", "qwen2", "qwen3"].contains(&kind) {
            return Err(self.unsupported(format!("the architecture {kind:?}")));
        }
        if let Some(scaling) = self
            .text(&format!("{kind}.rope.scaling.type"))
            .filter(|&name| name != "none")
        {
            return Err(self.unsupported(format!("the rotary scaling {scaling:?}")));
        }
        if self.integer("split.count") > Some(1) {
            return Err(bad_input!(
                "{} is one part of a split model; join the parts with `llama-gguf-split --merge`",
                self.path.display()
            ));
        }
        let tensors = &self.content.tensor_infos;
        if let Some(name) = tensors.keys().filter(|name| !is_read(kind, name)).min() {
            return Err(self.unsupported(format!("the tensor `{name}`")));
        }
        let size = |key: &str| self.integer(&format!("{kind}.{key}"));
        let json = json!({
            "model_type": kind,
            "hidden_size": size("embedding_length"),
            "intermediate_size": size("feed_forward_length"),
            "num_hidden_layers": size("block_count"),
            "num_attention_heads": size("attention.head_count"),
            "num_key_value_heads": size("attention.head_count_kv"),
            "head_dim": size("attention.key_length"),
            "max_position_embeddings": size("context_length"),
            "sliding_window": size("attention.sliding_window").filter(|&window| window > 0),
            "vocab_size": tensors.get("token_embd.weight").and_then(|tensor| tensor.shape.dims().first()),
            "eos_token_id": self.integer("tokenizer.ggml.eos_token_id"),
        });
        let mut config = Config::of_json(self.path, json, wanted)?;
        if tensors.contains_key(&format!("blk.{}.attn_norm.weight", config.layers)) {
            return Err(self.unsupported("a layer beyond `block_count`".into()));
        }
        if kind != "qwen3" && config.head_size * config.heads != config.width {
            return Err(self.unsupported(format!("a head size of {}", config.head_size)));
        }
        let longest = if kind == "llama" {
            LONGEST_LLAMA
        } else {
            super::stepwise::LONGEST
        };
        config.length = config.length.min(longest);
        Ok(config)
    }

    /// The header, with the keys that llama.cpp can do without and candle-transformers cannot.
    pub fn for_candle(mut self, config: &Config) -> Content {
        let (kind, metadata) = (config.architecture.name(), &mut self.content.metadata);
        for (key, size) in [
            ("rope.dimension_count", config.head_size),
            ("attention.key_length", config.head_size),
            ("attention.head_count_kv", config.kv_heads),
        ] {
            metadata
                .entry(format!("{kind}.{key}"))
                .or_insert(Value::U32(size as u32));
        }
        metadata.insert(
            format!("{kind}.context_length"),
            Value::U32(config.length as u32),
        );
        // Zero is f32.
        metadata.insert("general.dtype".into(), Value::U32(0));
        self.content
    }

    /// Whether the file's own tokenizer is one that can be built exactly.
    pub fn has_tokenizer(&self) -> bool {
        let splitting = self.text("tokenizer.ggml.pre").unwrap_or_default();
        self.text("tokenizer.ggml.model") == Some("gpt2")
            && ["qwen2", "llama-bpe", "smollm"].contains(&splitting)
    }

    pub fn tokenizer(mut self) -> Result<Tokenizer> {
        let splitting = self
            .text("tokenizer.ggml.pre")
            .unwrap_or_default()
            .to_owned();
        if splitting == "llama-bpe" {
            let metadata = &mut self.content.metadata;
            metadata.insert("tokenizer.ggml.pre".into(), Value::String("llama3".into()));
            metadata.insert("tokenizer.ggml.ignore_merges".into(), Value::Bool(true));
            metadata
                .entry("tokenizer.ggml.add_bos_token".into())
                .or_insert(Value::Bool(true));
        }
        let mut tokenizer =
            Tokenizer::from_gguf(&self.content).map_err(|error| unreadable(self.path, &error))?;
        if splitting == "smollm" {
            // candle does not know that SmolLM splits numbers into digits.
            let steps = vec![
                Digits::new(true).into(),
                ByteLevel::new(false, true, true).into(),
            ];
            tokenizer.with_pre_tokenizer(Some(Sequence::new(steps)));
        }
        Ok(tokenizer)
    }

    pub fn chat_template(&self) -> Option<Template> {
        let token = |role: &str| {
            let id = self.integer(&format!("tokenizer.ggml.{role}_token_id"))?;
            let tokens = self
                .content
                .metadata
                .get("tokenizer.ggml.tokens")?
                .to_vec()
                .ok()?;
            tokens.get(id as usize)?.to_string().ok().cloned()
        };
        Some(Template {
            path: self.path.to_owned(),
            source: self.text("tokenizer.chat_template")?.to_owned(),
            bos_token: token("bos").unwrap_or_default(),
            eos_token: token("eos").unwrap_or_default(),
        })
    }
}

/// Whether candle-transformers' network of this kind reads a tensor of this name.
fn is_read(kind: &str, name: &str) -> bool {
    match name.split('.').collect::<Vec<_>>()[..] {
        ["token_embd" | "output_norm" | "output", "weight"] => true,
        ["blk", _, "attn_q" | "attn_k" | "attn_v", "bias"] => kind == "qwen2",
        ["blk", _, "attn_q_norm" | "attn_k_norm", "weight"] => kind == "qwen3",
        ["blk", _, part, "weight"] => {
            "attn_norm attn_q attn_k attn_v attn_output ffn_norm ffn_gate ffn_up ffn_down"
                .split(' ')
                .any(|own| own == part)
        }
        _ => false,
    }
}
