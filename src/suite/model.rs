//! Which model fills holes, and how.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::section::{Section, Value};
use crate::record::{LanguageId, Sampling};
use crate::util::choice::Choice;
use crate::util::units;

const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-135M";

/// Rows that agree on this share one copy of the model.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ModelChoice {
    /// A hub id, a folder, a GGUF file, or the name under which a server knows it.
    pub model: String,
    pub revision: Option<String>,
    /// With `None`, the architecture and the prompt format are read from the model's files.
    pub architecture: Option<Architecture>,
    pub prompt: Option<PromptFormat>,
    pub device: DeviceChoice,
    pub precision: Precision,
    #[serde(flatten)]
    pub endpoint: Option<Endpoint>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Endpoint {
    #[serde(rename = "endpoint")]
    pub url: String,
    #[serde(skip)]
    pub api: Api,
    /// The name of the environment variable that holds the key.
    pub key_variable: String,
    #[serde(with = "units::duration_text")]
    pub timeout: Duration,
    pub retries: u32,
    /// `None` follows the address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dialect: Option<Dialect>,
    /// The tokens that a chat model may spend on thinking, beside `max_new_tokens`. With `None`, a
    /// model gets some if it is seen to think.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_tokens: Option<usize>,
}

/// Whose variant of a protocol a server speaks.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, EnumMessage, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Dialect {
    Openai,
    OpenaiReasoning,
    Vllm,
    #[serde(rename = "llama.cpp")]
    #[strum(serialize = "llama.cpp")]
    LlamaCpp,
    Ollama,
}

impl Choice for Dialect {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Infill,
    Completions,
    Chat,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Filling {
    /// How many holes are filled at once; `None` picks a number that suits the device.
    pub batch: Option<usize>,
    /// The most tokens of a seed that the model is shown.
    pub context: usize,
    /// How many of the `context` tokens follow the hole: at most half.
    pub suffix_context: Option<usize>,
    /// What a chat model is asked to write.
    #[serde(skip)]
    pub language: LanguageId,
    #[serde(flatten)]
    pub sampling: Sampling,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, EnumMessage, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Architecture {
    Llama,
    Qwen2,
    Starcoder2,
    Xglm,
    Qwen3,
    Gemma,
    Gemma2,
    Gemma3,
    Phi,
    Phi3,
    Mistral,
}

impl Choice for Architecture {}

impl Architecture {
    /// Whether our own network runs it. candle-transformers runs the others, one hole at a time.
    pub fn is_batched(self) -> bool {
        matches!(
            self,
            Self::Llama | Self::Qwen2 | Self::Starcoder2 | Self::Xglm
        )
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum PromptFormat {
    /// Only what comes before the hole
    Prefix,
    Incoder,
    Qwen,
    Starcoder,
    CodeLlama,
    DeepseekCoder,
    Codegemma,
    /// What follows the hole, in a comment; `train` teaches this to a plain model
    Comment,
    /// A request in words, through the model's own chat template
    Chat,
}

impl Choice for PromptFormat {}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DeviceChoice {
    Auto,
    Cpu,
    Cuda,
    Metal,
}

impl Choice for DeviceChoice {}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, EnumMessage, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Precision {
    Auto,
    F32,
    Bf16,
    F16,
    Int8,
}

impl Choice for Precision {}

impl Default for ModelChoice {
    fn default() -> Self {
        Self {
            model: DEFAULT_MODEL.into(),
            revision: None,
            architecture: None,
            prompt: None,
            device: DeviceChoice::Auto,
            precision: Precision::Auto,
            endpoint: None,
        }
    }
}

impl Default for Filling {
    fn default() -> Self {
        Self {
            batch: None,
            context: 512,
            suffix_context: None,
            language: LanguageId::default(),
            sampling: Sampling::default(),
        }
    }
}

impl ModelChoice {
    /// Whether the model runs on a GPU where there is one. `int8` is for the CPU alone.
    pub fn could_use_gpu(&self) -> bool {
        self.endpoint.is_none()
            && self.device != DeviceChoice::Cpu
            && self.precision != Precision::Int8
    }

    /// For `--device`, which overrules a precision that the device lacks.
    pub fn move_to(&mut self, device: DeviceChoice) {
        if self.endpoint.is_some() {
            return;
        }
        self.device = device;
        if self.precision == Precision::Int8
            && matches!(device, DeviceChoice::Cuda | DeviceChoice::Metal)
        {
            self.precision = Precision::Auto;
        }
    }

    pub const KEYS: &[&str] = &[
        "model",
        "prompt",
        "revision",
        "architecture",
        "device",
        "precision",
    ];

    pub fn read(section: &Section) -> Result<Self> {
        let mut choice = Self::default();
        section.set("model", &mut choice.model, Value::string)?;
        section.set("revision", &mut choice.revision, |value| {
            value.string().map(Some)
        })?;
        section.set("architecture", &mut choice.architecture, |value| {
            value.choice().map(Some)
        })?;
        section.set("prompt", &mut choice.prompt, |value| {
            value.choice().map(Some)
        })?;
        section.set("device", &mut choice.device, Value::choice)?;
        section.set("precision", &mut choice.precision, Value::choice)?;
        section.set("endpoint", &mut choice.endpoint, |value| {
            value.parsed(Endpoint::at).map(Some)
        })?;
        let (ineffective, reason) = match &mut choice.endpoint {
            Some(endpoint) => {
                endpoint.read(section)?;
                if let Some((key, problem, cure)) = endpoint.conflict(choice.prompt)
                    && let Some(value) = section.get(key)
                {
                    return Err(value.error(problem, cure));
                }
                let first = if endpoint.api == Api::Completions {
                    2
                } else {
                    1
                };
                (&Self::KEYS[first..], "is up to the server")
            }
            None => (Endpoint::KEYS, "needs an `endpoint`"),
        };
        match ineffective
            .iter()
            .find_map(|key| Some((key, section.get(key)?)))
        {
            Some((key, value)) => Err(value.error(format!("`{key}` {reason}"), "remove it")),
            None => Ok(choice),
        }
    }
}

impl Endpoint {
    pub const KEYS: &[&str] = &[
        "endpoint",
        "key_variable",
        "timeout",
        "retries",
        "dialect",
        "reasoning_tokens",
    ];

    /// An error has the form "problem; how to fix it".
    pub fn at(address: &str) -> Result<Self, String> {
        let url = url::Url::parse(address.trim()).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url
            .ok_or("this is no HTTP address; write one such as \"http://127.0.0.1:8080/infill\"")?;
        let is_secret = |name: &str| {
            ["key", "token", "secret"]
                .iter()
                .any(|word| name.to_lowercase().contains(word))
        };
        if !url.username().is_empty()
            || url.password().is_some()
            || url.query_pairs().any(|(name, _)| is_secret(&name))
        {
            return Err("an address is stored with the results, so it must hold no key; put the key in CLOZEBENCH_API_KEY".into());
        }
        let endings = [
            ("/infill", Api::Infill),
            ("/chat/completions", Api::Chat),
            ("/completions", Api::Completions),
            ("/api/generate", Api::Completions),
            ("/api/chat", Api::Chat),
        ];
        let known = endings
            .iter()
            .find(|(ending, _)| url.path().trim_end_matches('/').ends_with(ending));
        let (_, api) = known.ok_or("the address does not say which protocol to use; end it with /infill, /v1/completions or /v1/chat/completions")?;
        Ok(Self {
            url: url.into(),
            api: *api,
            key_variable: "CLOZEBENCH_API_KEY".into(),
            timeout: Duration::from_secs(120),
            retries: 4,
            dialect: None,
            reasoning_tokens: None,
        })
    }

    /// The only dialect that has this address's path, if there is just one.
    pub fn dialect_of_path(&self) -> Option<Dialect> {
        let path = self.url.split('?').next()?.trim_end_matches('/');
        match self.api {
            Api::Infill => Some(Dialect::LlamaCpp),
            _ if path.ends_with("/completions") => None,
            _ => Some(Dialect::Ollama),
        }
    }

    /// A key that does not suit the address: its name, the problem and the cure.
    pub fn conflict(
        &self,
        prompt: Option<PromptFormat>,
    ) -> Option<(&'static str, String, &'static str)> {
        if let Some((named, needed)) = self.dialect.zip(self.dialect_of_path())
            && named != needed
        {
            let problem = format!("only the dialect `{}` has this address", needed.name());
            return Some(("dialect", problem, "remove it"));
        }
        if self.reasoning_tokens.is_some() && self.api != Api::Chat {
            let problem = "only a chat model is given tokens for reasoning".into();
            return Some(("reasoning_tokens", problem, "remove it"));
        }
        (prompt == Some(PromptFormat::Chat) && self.api == Api::Completions).then(|| {
            let problem = "only the server has this model's chat template".into();
            (
                "prompt",
                problem,
                "remove it, and end the address with /v1/chat/completions",
            )
        })
    }

    fn read(&mut self, section: &Section) -> Result<()> {
        if section.get("model").is_none() {
            return Err(section.error(
                "a served model needs its name",
                "add `model`, as the server knows it",
            ));
        }
        section.set("key_variable", &mut self.key_variable, |value| {
            let name = value.string()?;
            // This also stops a key that is written here by mistake.
            match name
                .bytes()
                .all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
            {
                true => Ok(name),
                false => Err(value.error(
                    "this is not the name of an environment variable",
                    "write one such as \"OPENAI_API_KEY\", not the key itself",
                )),
            }
        })?;
        section.set("timeout", &mut self.timeout, |value| {
            value.parsed(units::duration)
        })?;
        section.set("dialect", &mut self.dialect, |value| {
            value.choice().map(Some)
        })?;
        section.set("reasoning_tokens", &mut self.reasoning_tokens, |value| {
            value.integer(0..=131_072).map(Some)
        })?;
        section.set("retries", &mut self.retries, |value| value.integer(0..=100))
    }
}

impl Filling {
    pub const KEYS: &[&str] = &[
        "batch",
        "context",
        "suffix_context",
        "temperature",
        "top_p",
        "top_k",
        "max_new_tokens",
    ];

    pub fn read(section: &Section) -> Result<Self> {
        let mut filling = Self::default();
        section.set("batch", &mut filling.batch, |value| {
            value.integer(1..=4_096).map(Some)
        })?;
        filling.read_window(section)?;
        filling.sampling.read(section)?;
        Ok(filling)
    }

    pub(super) fn read_window(&mut self, section: &Section) -> Result<()> {
        section.set("context", &mut self.context, |value| {
            value.integer(16..=131_072)
        })?;
        let most = self.context / 2;
        section.set("suffix_context", &mut self.suffix_context, |value| {
            value.integer(1..=most).map(Some)
        })?;
        section.set(
            "max_new_tokens",
            &mut self.sampling.max_new_tokens,
            |value| value.integer(1..=8_192),
        )
    }
}

impl Sampling {
    pub(super) fn read(&mut self, section: &Section) -> Result<()> {
        section.set("temperature", &mut self.temperature, |value| {
            value.number(0.0..=100.0)
        })?;
        section.set("top_p", &mut self.top_p, |value| value.number(0.0..=1.0))?;
        section.set("top_k", &mut self.top_k, |value| {
            value.integer(1..=1_000_000)
        })
    }
}
