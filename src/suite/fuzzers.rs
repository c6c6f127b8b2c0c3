//! A `[[fuzzer]]` row: the kinds, and the settings of each.

use std::fmt;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use serde::Serialize;

use super::model::{DeviceChoice, Endpoint, Filling, ModelChoice};
use super::section::{Section, Value};
use super::{Operator, Paper, choice_name, parse, units};
use crate::error::suggest;
use crate::record::{HoleKind, Role};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// ClozeMaster: a language model refills what stood between a pair of brackets
    Cloze,
    /// Control: the same holes, filled from other holes of the same kind
    Splice,
    /// Control: the seeds, unchanged
    Seeds,
    /// Skeletal program enumeration
    Spe,
    /// Ours: type-directed programs in safe Rust, which print a checksum
    Smith,
    /// Ours: programs in custom MIR, which print a checksum
    Mir,
    /// tree-splicer: subtrees of one seed put into another
    TreeSplicer,
    /// Damage to the tokens and bytes of seeds, for the parser
    Bytes,
    /// RustSmith, as you installed it
    Rustsmith,
    /// Rustlantis, as you installed it
    Rustlantis,
    /// Any command that prints a program
    Command,
    /// Added through the library, under this name.
    #[value(skip)]
    #[serde(untagged)]
    Custom(&'static str),
}

impl Kind {
    /// With those that were added through the library.
    pub fn all() -> impl Iterator<Item = Self> {
        let added = crate::extension::added()
            .iter()
            .map(|fuzzer| Self::Custom(fuzzer.name));
        Self::value_variants().iter().copied().chain(added)
    }

    pub fn named(word: &str) -> Option<Self> {
        Self::all().find(|kind| kind.to_string().eq_ignore_ascii_case(word.trim()))
    }

    fn read(value: &Value) -> Result<Self> {
        let word = value.string()?;
        Self::named(&word).ok_or_else(|| {
            let names: Vec<String> = Self::all().map(|kind| kind.to_string()).collect();
            let names: Vec<&str> = names.iter().map(String::as_str).collect();
            value.error(format!("unknown kind `{word}`"), suggest(&word, &names))
        })
    }

    /// Whether its programs owe nothing to a corpus. Those of such a kind are made to be run.
    pub fn is_generative(self) -> bool {
        matches!(
            self,
            Self::Smith | Self::Mir | Self::Rustsmith | Self::Rustlantis
        )
    }

    fn keys(self) -> Vec<&'static str> {
        const MASKING: &[&str] = &[
            "mask",
            "brackets",
            "holes_per_seed",
            "feature_fills",
            "guided",
        ];
        const EXTERNAL: &[&str] = &["command", "timeout", "optional", "cache"];
        match self {
            Self::Cloze => [
                ModelChoice::KEYS,
                Endpoint::KEYS,
                Filling::KEYS,
                &["keep_unclosed", "checkpoints"],
                MASKING,
            ]
            .concat(),
            Self::Splice => MASKING.to_vec(),
            Self::Seeds | Self::Smith | Self::Mir | Self::Custom(_) => Vec::new(),
            Self::TreeSplicer => vec!["mutations", "chaos", "deletions"],
            Self::Bytes => vec!["mutations"],
            Self::Spe => vec!["variant", "keep_unchanged"],
            Self::Rustsmith | Self::Rustlantis => [&["path"], EXTERNAL].concat(),
            Self::Command => [&["deterministic"], EXTERNAL].concat(),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct FuzzerRow {
    pub name: String,
    pub kind: Kind,
    /// For a fuzzer too slow to spend the whole budget. It is below any budget of programs.
    pub max_programs: Option<u64>,
    /// Its own sources of seeds, in place of the suite's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub corpus: Option<Vec<String>>,
    /// Applied to each seed, in this order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mutate: Vec<Operator>,
    /// The manifest has it beside the row.
    #[serde(skip)]
    pub role: Role,
    #[serde(flatten)]
    pub method: Method,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Method {
    Cloze(Cloze),
    Splice(Masking),
    Seeds {},
    Spe(Spe),
    Smith {},
    Mir {},
    TreeSplicer(Splicing),
    Bytes {
        /// The most changes to a seed.
        mutations: usize,
    },
    External(External),
    Custom {},
}

/// tree-splicer's own settings, under its names.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Splicing {
    /// A seed gets fewer changes than this.
    pub mutations: usize,
    /// The percentage of changes that take no heed of a node's kind.
    pub chaos: u8,
    /// The percentage that are deletions.
    pub deletions: u8,
}

/// Which holes are filled. Rows that agree on this fill the same holes in the same order.
#[derive(Clone, Debug, Serialize)]
pub struct Masking {
    pub mask: MaskUnit,
    pub brackets: Vec<HoleKind>,
    /// Holes taken from a seed before moving to the next.
    pub holes_per_seed: usize,
    /// Fills of a hole in a `feature(...)` attribute.
    pub feature_fills: usize,
    /// Programs that reach new lines are masked in their turn.
    pub guided: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum MaskUnit {
    Brackets,
    Lines,
    /// No seed: the model writes the body of an empty `main`
    None,
}

#[derive(Clone, Debug, Serialize)]
pub struct Cloze {
    #[serde(flatten)]
    pub choice: ModelChoice,
    #[serde(flatten)]
    pub filling: Filling,
    pub keep_unclosed: bool,
    #[serde(flatten)]
    pub masking: Masking,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Spe {
    pub variant: SpeVariant,
    /// Whether the seed itself, which is one of its own variants, is given too.
    pub keep_unchanged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum SpeVariant {
    /// Every filling that respects scope, type and mutability, up to renaming
    Skeletal,
    /// The ClozeMaster paper's baseline: permutations of the variable names
    Permutation,
}

#[derive(Clone, Debug, Serialize)]
pub struct External {
    /// The executable of a known tool, if it is not on `PATH`.
    pub path: Option<String>,
    /// A whole command line; empty for a known tool's usual one.
    pub command: Vec<String>,
    #[serde(serialize_with = "units::serialize_duration")]
    pub timeout: Duration,
    pub optional: bool,
    /// Keeps its programs for later runs.
    pub cache: bool,
    /// The user's word that its programs are free of undefined behaviour, and always print the same.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deterministic: bool,
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Custom(name) => formatter.pad(name),
            _ => formatter.pad(&choice_name(self)),
        }
    }
}

impl FuzzerRow {
    /// A row with its kind's defaults.
    pub fn new(kind: Kind) -> Self {
        let masking = Masking {
            mask: MaskUnit::Brackets,
            brackets: HoleKind::ALL.to_vec(),
            holes_per_seed: 8,
            feature_fills: 4,
            guided: false,
        };
        let method = match kind {
            Kind::Cloze => Method::Cloze(Cloze {
                choice: ModelChoice::default(),
                filling: Filling::default(),
                keep_unclosed: false,
                masking,
            }),
            Kind::Splice => Method::Splice(masking),
            Kind::Seeds => Method::Seeds {},
            Kind::Smith => Method::Smith {},
            Kind::Mir => Method::Mir {},
            Kind::Custom(_) => Method::Custom {},
            Kind::TreeSplicer => Method::TreeSplicer(Splicing {
                mutations: 16,
                chaos: 5,
                deletions: 5,
            }),
            Kind::Bytes => Method::Bytes { mutations: 4 },
            Kind::Spe => Method::Spe(Spe {
                variant: SpeVariant::Skeletal,
                keep_unchanged: false,
            }),
            Kind::Rustsmith | Kind::Rustlantis | Kind::Command => Method::External(External {
                path: None,
                command: Vec::new(),
                timeout: Duration::from_secs(60),
                optional: false,
                cache: false,
                deterministic: false,
            }),
        };
        Self {
            name: kind.to_string(),
            kind,
            max_programs: None,
            corpus: None,
            mutate: Vec::new(),
            role: Role::default(),
            method,
        }
    }

    pub fn masking(&self) -> Option<&Masking> {
        match &self.method {
            Method::Cloze(Cloze { masking, .. }) | Method::Splice(masking) => Some(masking),
            _ => None,
        }
    }

    /// Whether what its programs print says something of the compiler.
    pub fn is_deterministic(&self) -> bool {
        self.kind.is_generative()
            || matches!(&self.method, Method::External(tool) if tool.deterministic)
    }

    /// Whether it runs a model that a GPU could serve.
    pub fn could_use_gpu(&self) -> bool {
        matches!(&self.method, Method::Cloze(Cloze { choice, .. }) if choice.endpoint.is_none() && choice.device != DeviceChoice::Cpu)
    }

    pub fn is_guided(&self) -> bool {
        self.masking().is_some_and(|masking| masking.guided)
    }

    pub fn model(&mut self) -> Option<&mut ModelChoice> {
        match &mut self.method {
            Method::Cloze(cloze) => Some(&mut cloze.choice),
            _ => None,
        }
    }

    /// The name that its random choices depend on. Checkpoints share theirs.
    pub fn stream_name(&self) -> &str {
        self.role.series.as_ref().unwrap_or(&self.name)
    }

    /// `sweep` is checked like the row itself.
    pub(super) fn allow_keys(section: &Section, kind: Option<Kind>) -> Result<()> {
        let kinds = kind
            .as_ref()
            .map_or(Kind::value_variants(), std::slice::from_ref);
        let common = [
            "name",
            "kind",
            "max_programs",
            "corpus",
            "mutate",
            "base",
            "sweep",
            "published",
        ];
        let known: Vec<&str> = common
            .into_iter()
            .chain(kinds.iter().flat_map(|kind| kind.keys()))
            .collect();
        section.allow(&known, |key| {
            let owner = Kind::value_variants()
                .iter()
                .find(|kind| kind.keys().contains(&key));
            let owner = owner
                .map(|owner| format!("`{key}` is a setting of kind `{owner}`; remove it here"));
            owner.or_else(|| parse::home_of(key))
        })
    }

    pub(super) fn read(section: &Section) -> Result<Self> {
        let kind = section
            .get("kind")
            .map(|value| Kind::read(&value))
            .transpose()?;
        Self::allow_keys(section, kind)?;
        let kind = kind.ok_or_else(|| {
            section.error(
                "this fuzzer has no `kind`",
                "add one, such as `kind = \"cloze\"`",
            )
        })?;
        let mut row = Self::new(kind);
        section.set("name", &mut row.name, parse::label)?;
        section.set("max_programs", &mut row.max_programs, |value| {
            value.integer(1..=1_000_000_000).map(Some)
        })?;
        section.set("corpus", &mut row.corpus, |value| {
            parse::sources(value).map(Some)
        })?;
        section.set("mutate", &mut row.mutate, Value::choices)?;
        section.set("published", &mut row.role.published, |value| {
            Paper::get().name_in(value).map(Some)
        })?;
        match &mut row.method {
            Method::Cloze(cloze) => cloze.read(section)?,
            Method::Splice(masking) => masking.read(section)?,
            Method::Seeds {} | Method::Smith {} | Method::Mir {} | Method::Custom {} => {}
            Method::TreeSplicer(splicing) => {
                section.set("mutations", &mut splicing.mutations, |value| {
                    value.integer(2..=1_000)
                })?;
                section.set("chaos", &mut splicing.chaos, |value| value.integer(0..=100))?;
                section.set("deletions", &mut splicing.deletions, |value| {
                    value.integer(0..=100)
                })?;
            }
            Method::Bytes { mutations } => {
                section.set("mutations", mutations, |value| value.integer(1..=1_000))?
            }
            Method::Spe(spe) => {
                section.set("variant", &mut spe.variant, Value::choice)?;
                section.set("keep_unchanged", &mut spe.keep_unchanged, Value::boolean)?;
            }
            Method::External(external) => external.read(section, kind)?,
        }
        let is_unmasked = row
            .masking()
            .is_some_and(|masking| masking.mask == MaskUnit::None);
        if let Some(mask) = section
            .get("mask")
            .filter(|_| is_unmasked && kind != Kind::Cloze)
        {
            return Err(mask.error(
                "without a mask there is nothing to splice",
                "use \"brackets\" or \"lines\"",
            ));
        }
        Ok(row)
    }
}

impl Masking {
    fn read(&mut self, section: &Section) -> Result<()> {
        section.set("mask", &mut self.mask, Value::choice)?;
        section.set("brackets", &mut self.brackets, |value| {
            match value.choices()? {
                kinds if kinds.is_empty() => {
                    Err(value.error("`brackets` is empty", "name one, such as \"brace\""))
                }
                kinds => Ok(kinds),
            }
        })?;
        section.set("holes_per_seed", &mut self.holes_per_seed, |value| {
            value.integer(1..=1_000_000)
        })?;
        section.set("guided", &mut self.guided, Value::boolean)?;
        section.set("feature_fills", &mut self.feature_fills, |value| {
            value.integer(1..=1_000)
        })
    }
}

impl Cloze {
    fn read(&mut self, section: &Section) -> Result<()> {
        (self.choice, self.filling) = (ModelChoice::read(section)?, Filling::read(section)?);
        section.set("keep_unclosed", &mut self.keep_unclosed, Value::boolean)?;
        self.masking.read(section)
    }
}

impl External {
    fn read(&mut self, section: &Section, kind: Kind) -> Result<()> {
        section.set("path", &mut self.path, |value| value.string().map(Some))?;
        section.set("command", &mut self.command, Value::words)?;
        section.set("timeout", &mut self.timeout, |value| {
            value.parsed(units::duration)
        })?;
        section.set("optional", &mut self.optional, Value::boolean)?;
        section.set("cache", &mut self.cache, Value::boolean)?;
        section.set("deterministic", &mut self.deterministic, Value::boolean)?;
        if kind == Kind::Command && self.command.is_empty() {
            let cure = "add one, such as `command = [\"./my-fuzzer\", \"{seed}\"]`";
            return Err(section.error("this fuzzer has no `command`", cure));
        }
        if self.path.is_some() && !self.command.is_empty() {
            return Err(section.error(
                "this fuzzer has both `path` and `command`",
                "keep one of them",
            ));
        }
        Ok(())
    }
}
