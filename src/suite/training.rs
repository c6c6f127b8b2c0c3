//! The configuration of `clozebench train`. docs/training.md is its manual.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::section::{Section, Source, Value};
use super::{Filling, MAX_SUITE_BYTES, ModelChoice, parse};
use crate::record::{CompilerSettings, CorpusSettings};
use crate::util::choice::Choice;
use crate::util::text;

const KEYS: &[&str] = &[
    "out",
    "seed",
    "model",
    "revision",
    "architecture",
    "prompt",
    "device",
    "method",
    "layers",
    "rank",
    "steps",
    "batch",
    "holes_per_seed",
    "learning_rate",
    "warmup_steps",
    "decay",
    "weight_decay",
    "context",
    "suffix_context",
    "max_new_tokens",
    "context_weight",
    "checkpoint_every",
    "corpus",
    "augment",
    "held_out",
    "compiler",
];
const AUGMENT: &[&str] = &["share", "delete"];
const HELD_OUT: &[&str] = &["share", "holes", "compile", "temperature", "top_p", "top_k"];

#[derive(Clone, Debug, Serialize)]
pub struct Training {
    pub seed: u64,
    #[serde(flatten)]
    pub choice: ModelChoice,
    pub method: TuningMethod,
    /// How many of the last layers change; `None` is all.
    pub layers: Option<usize>,
    pub rank: usize,
    pub steps: u64,
    /// Holes in a step.
    pub batch: usize,
    pub holes_per_seed: usize,
    pub learning_rate: f32,
    pub warmup_steps: u64,
    /// Whether the learning rate decays linearly, to reach zero after the last step.
    pub decay: bool,
    pub weight_decay: f32,
    /// The context window, the longest fill to train on, and the sampling for held-out holes.
    pub filling: Filling,
    /// The loss weight of a token around the hole. A token of the fill has weight 1.
    pub context_weight: f32,
    pub corpus: CorpusSettings,
    pub augment: Augment,
    pub held_out: HeldOut,
    pub compiler: CompilerSettings,
    #[serde(skip)]
    pub checkpoint_every: u64,
    #[serde(skip)]
    pub out: PathBuf,
    /// Where relative paths start.
    #[serde(skip)]
    pub folder: PathBuf,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, EnumMessage, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum TuningMethod {
    /// Every weight of the last layers, as in the ClozeMaster paper
    LastLayers,
    /// A low-rank change to each matrix
    Lora,
}

impl Choice for TuningMethod {}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Augment {
    /// The share of training programs that are augmented.
    pub share: f32,
    /// The chance that a token is deleted, in a program that loses tokens.
    pub delete: f32,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct HeldOut {
    /// The share of the seeds that is held out.
    pub share: f32,
    /// How many held-out holes are evaluated.
    pub holes: usize,
    pub compile: bool,
}

impl Training {
    pub fn load(path: &Path) -> Result<Self> {
        let text = text::read(path, MAX_SUITE_BYTES)?;
        let source = Source { path, text: &text };
        let table = source.parse()?;
        let root = Section::root(&source, table.get_ref());
        root.allow(KEYS, |key| {
            (key == "fuzzer").then(|| "this is a suite; give it to `clozebench run`".to_owned())
        })?;
        let method = root
            .get("method")
            .map_or(Ok(TuningMethod::Lora), |value| value.choice())?;
        let mut training = Self::new(method, ModelChoice::read(&root)?, source.folder()?);
        let mut out = format!(
            "checkpoints/{}",
            path.file_stem().unwrap_or_default().to_string_lossy()
        );
        root.set("out", &mut out, Value::string)?;
        training.out = crate::process::resolve(&out, &training.folder);
        training.read_schedule(&root)?;
        training.read_data(&root)?;
        Ok(training)
    }

    /// Whether a suite's `model` names a training configuration.
    pub fn is_config_path(model: &str) -> bool {
        model.to_ascii_lowercase().ends_with(".toml")
    }

    pub fn checkpoint_name(step: u64) -> String {
        format!("step-{step:06}")
    }

    pub fn checkpoint_steps(&self) -> impl Iterator<Item = u64> {
        let (every, last) = (self.checkpoint_every, self.steps);
        (1..=last.div_ceil(every)).map(move |count| last.min(count * every))
    }

    /// The default settings for `method`, following the ClozeMaster artifact.
    pub fn new(method: TuningMethod, choice: ModelChoice, folder: PathBuf) -> Self {
        let is_lora = method == TuningMethod::Lora;
        Self {
            seed: 1,
            choice,
            method,
            layers: (!is_lora).then_some(3),
            rank: 16,
            steps: 1000,
            batch: 16,
            holes_per_seed: 4,
            learning_rate: if is_lora { 1e-3 } else { 1e-5 },
            warmup_steps: if is_lora { 10 } else { 0 },
            decay: is_lora,
            weight_decay: 0.01,
            filling: Filling::default(),
            context_weight: 0.0,
            corpus: CorpusSettings::default(),
            augment: Augment {
                share: 0.75,
                delete: 0.2,
            },
            held_out: HeldOut {
                share: 0.1,
                holes: 200,
                compile: true,
            },
            compiler: CompilerSettings {
                timeout: std::time::Duration::from_secs(20),
                ..CompilerSettings::default()
            },
            checkpoint_every: 100,
            out: PathBuf::new(),
            folder,
        }
    }

    fn read_schedule(&mut self, root: &Section) -> Result<()> {
        const MANY: u64 = 100_000_000;
        root.set("seed", &mut self.seed, |value| value.integer(0..=u64::MAX))?;
        root.set("layers", &mut self.layers, |value| {
            value.integer(1..=1_000).map(Some)
        })?;
        root.set("rank", &mut self.rank, |value| match self.method {
            TuningMethod::Lora => value.integer(1..=1_024),
            TuningMethod::LastLayers => {
                Err(value.error("`rank` is a setting of `method = \"lora\"`", "remove it"))
            }
        })?;
        root.set("steps", &mut self.steps, |value| value.integer(1..=MANY))?;
        root.set("batch", &mut self.batch, |value| value.integer(1..=65_536))?;
        root.set("learning_rate", &mut self.learning_rate, |value| {
            value.number(1e-9..=1.0)
        })?;
        root.set("warmup_steps", &mut self.warmup_steps, |value| {
            value.integer(0..=MANY)
        })?;
        root.set("decay", &mut self.decay, Value::boolean)?;
        root.set("weight_decay", &mut self.weight_decay, |value| {
            value.number(0.0..=1.0)
        })?;
        root.set("checkpoint_every", &mut self.checkpoint_every, |value| {
            value.integer(1..=MANY)
        })
    }

    fn read_data(&mut self, root: &Section) -> Result<()> {
        self.filling.read_window(root)?;
        root.set("holes_per_seed", &mut self.holes_per_seed, |value| {
            value.integer(1..=64)
        })?;
        root.set("context_weight", &mut self.context_weight, |value| {
            value.number(0.0..=1.0)
        })?;
        root.set("corpus", &mut self.corpus, |value| {
            let section = value.section()?;
            section.allow(&["source", "sample"], |_| None)?;
            parse::corpus(&section)
        })?;
        if let Some(value) = root.get("compiler") {
            self.compiler = super::compilers::read(&value.section()?, self.compiler.clone())?;
        }
        if let Some(value) = root.get("augment") {
            let section = value.section()?;
            section.allow(AUGMENT, |_| None)?;
            section.set("share", &mut self.augment.share, |value| {
                value.number(0.0..=1.0)
            })?;
            section.set("delete", &mut self.augment.delete, |value| {
                value.number(0.0..=0.9)
            })?;
        }
        if let Some(value) = root.get("held_out") {
            let section = value.section()?;
            section.allow(HELD_OUT, |_| None)?;
            section.set("share", &mut self.held_out.share, |value| {
                value.number(0.001..=0.9)
            })?;
            section.set("holes", &mut self.held_out.holes, |value| {
                value.integer(1..=1_000_000)
            })?;
            section.set("compile", &mut self.held_out.compile, Value::boolean)?;
            self.filling.sampling.read(&section)?;
        }
        Ok(())
    }
}
