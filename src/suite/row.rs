//! A `[[fuzzer]]` row. This module reads the keys that all rows share. Each kind of fuzzer reads
//! its own, through [`FuzzerSettings`], so the suite's reader knows no kind by name.

use std::any::Any;

use anyhow::Result;
use dyn_clone::DynClone;
use serde::Serialize;

use super::section::{Section, Value};
use super::{Filling, ModelChoice, Paper, keys};
use crate::language::rust::mutants::Operator;
use crate::record::{Budget, LanguageId, ResolvedRow, Role};
use crate::util::error::suggest;

/// A kind of fuzzer from a library may have a key of this name, which then keeps its own meaning.
const MAX_TRIALS: &str = "max_trials";

const COMMON_KEYS: [&str; 9] = [
    "name",
    "kind",
    "max_programs",
    MAX_TRIALS,
    "corpus",
    "mutate",
    "base",
    "sweep",
    "published",
];

/// The settings of one kind of fuzzer. They are serialised into the manifest.
pub trait FuzzerSettings: Any + DynClone + erased_serde::Serialize + Send + Sync {
    /// Replaces each default with what the row's table says.
    fn read(&mut self, _section: &Section) -> Result<()> {
        Ok(())
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities::default()
    }

    /// The language model that the fuzzer needs, and how it is asked to fill holes.
    fn model(&self) -> Option<(&ModelChoice, &Filling)> {
        None
    }

    /// Lets checkpoints, training and `--model` replace the fuzzer's model.
    fn model_mut(&mut self) -> Option<&mut ModelChoice> {
        None
    }

    /// How many trials it has programs for, if that is limited.
    fn most_trials(&self) -> Option<u32> {
        None
    }

    /// If these settings leave `key` without effect, the words that follow "has no effect" in the
    /// error that refuses it.
    fn why_ignored(&self, _key: &str) -> Option<&'static str> {
        None
    }
}

dyn_clone::clone_trait_object!(FuzzerSettings);
erased_serde::serialize_trait_object!(FuzzerSettings);

/// All that the rest of the code may ask about a fuzzer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Capabilities {
    pub seeds: SeedUse,
    /// The fuzzer receives the verdicts on its programs, a batch at a time.
    pub takes_feedback: bool,
    /// Its feedback is of no use unless coverage is measured.
    pub needs_coverage: bool,
    /// Its programs always print the same and have no undefined behaviour, so their builds can be
    /// run and compared.
    pub is_deterministic: bool,
    /// The fuzzer works on many programs at once, as a model does, and yields them in bursts.
    pub works_in_batches: bool,
    /// Its programs need rustc's internal features, which then do not make a crash unreportable.
    pub uses_internal_features: bool,
    /// The fuzzer may take programs from a cache or a folder, at no cost in time.
    pub caches_programs: bool,
    /// The only language that it can write, if there is one.
    pub language: Option<LanguageId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SeedUse {
    #[default]
    Corpus,
    /// Its only seed is a program with an empty `main`.
    EmptyMain,
    /// It reads no seeds as it is set up, but its row may still name a corpus.
    Unread,
    None,
}

/// What the suite's reader knows of a kind of fuzzer.
pub struct FuzzerSchema {
    /// What a row gives as its `kind`.
    pub name: &'static str,
    /// The keys that this kind takes besides the common ones.
    pub keys: Vec<&'static str>,
    pub defaults: Box<dyn FuzzerSettings>,
}

impl FuzzerSchema {
    /// Whether `key` has the same meaning in every row, so that no kind may take it for itself.
    pub fn is_reserved(key: &str) -> bool {
        COMMON_KEYS.contains(&key) && key != MAX_TRIALS || key == "checkpoints"
    }

    fn named_by<'a>(value: &Value, schemas: &[&'a Self]) -> Result<&'a Self> {
        let word = value.string()?;
        let is_named = |schema: &&Self| schema.name.eq_ignore_ascii_case(word.trim());
        schemas.iter().copied().find(is_named).ok_or_else(|| {
            let names: Vec<&str> = schemas.iter().map(|schema| schema.name).collect();
            value.error(format!("unknown kind `{word}`"), suggest(&word, &names))
        })
    }
}

#[derive(Clone, Serialize)]
pub struct FuzzerRow {
    pub name: String,
    /// For showing to the user, and for finding the fuzzer in the registry. To learn what a fuzzer
    /// does, ask for its [`Capabilities`].
    pub kind: &'static str,
    /// A cap for a fuzzer too slow to spend the whole budget. `None` if it would never apply.
    pub max_programs: Option<u64>,
    /// A cap for a fuzzer too slow to run all of the suite's trials.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_trials: Option<u32>,
    /// The row's own sources of seeds, in place of the suite's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub corpus: Option<Vec<String>>,
    /// Applied to each seed, in this order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mutate: Vec<Operator>,
    /// The manifest stores this with the fuzzer's description, not with its settings.
    #[serde(skip)]
    pub role: Role,
    #[serde(flatten)]
    pub settings: Box<dyn FuzzerSettings>,
}

impl FuzzerRow {
    /// A row with its kind's defaults.
    pub fn new(schema: &FuzzerSchema) -> Self {
        Self {
            name: schema.name.to_owned(),
            kind: schema.name,
            max_programs: None,
            max_trials: None,
            corpus: None,
            mutate: Vec::new(),
            role: Role::default(),
            settings: schema.defaults.clone(),
        }
    }

    pub fn capabilities(&self) -> Capabilities {
        self.settings.capabilities()
    }

    pub fn model(&self) -> Option<&ModelChoice> {
        self.settings.model().map(|(choice, _)| choice)
    }

    pub fn model_mut(&mut self) -> Option<&mut ModelChoice> {
        self.settings.model_mut()
    }

    /// The most programs that one of its trials compiles, if there is such a number.
    pub fn program_limit(&self, budget: Budget) -> Option<u64> {
        match budget {
            Budget::Programs(count) => Some(self.max_programs.unwrap_or(count)),
            Budget::Time(_) | Budget::Cpu(_) | Budget::UntilStopped => self.max_programs,
        }
    }

    /// How many trials it runs in a suite that has `trials`.
    pub fn trials(&self, trials: u32) -> u32 {
        self.max_trials.map_or(trials, |most| most.min(trials))
    }

    /// The name of the row's random stream. All checkpoints of one model share a stream.
    pub fn stream_name(&self) -> &str {
        self.role.series.as_ref().unwrap_or(&self.name)
    }

    /// The row as a manifest stores it.
    pub fn resolved(&self) -> Result<ResolvedRow> {
        // Through text, so that a temperature of 0.2 is not widened to 0.20000000298.
        Ok(serde_json::from_str(&serde_json::to_string(self)?)?)
    }

    /// Refuses a key that `kind` does not take. Without a kind, it refuses one that no kind takes.
    pub(super) fn allow_keys(
        section: &Section,
        kind: Option<&str>,
        schemas: &[&FuzzerSchema],
    ) -> Result<()> {
        let own = schemas
            .iter()
            .filter(|schema| kind.is_none_or(|kind| kind == schema.name));
        let known: Vec<&str> = COMMON_KEYS
            .into_iter()
            .chain(own.flat_map(|schema| schema.keys.iter().copied()))
            .collect();
        section.allow(&known, |key| {
            match schemas.iter().find(|schema| schema.keys.contains(&key)) {
                Some(owner) => Some(format!(
                    "`{key}` is a setting of kind `{}`; remove it here",
                    owner.name
                )),
                None => keys::misplaced_key_hint(key),
            }
        })
    }

    pub(super) fn read(section: &Section, schemas: &[&FuzzerSchema]) -> Result<Self> {
        let schema = section
            .get("kind")
            .map(|value| FuzzerSchema::named_by(&value, schemas))
            .transpose()?;
        Self::allow_keys(section, schema.map(|schema| schema.name), schemas)?;
        let mut row = Self::new(schema.ok_or_else(|| {
            section.error(
                "this fuzzer has no `kind`",
                "add one, such as `kind = \"cloze\"`",
            )
        })?);
        section.set("name", &mut row.name, Value::label)?;
        section.set("max_programs", &mut row.max_programs, |value| {
            value.integer(1..=1_000_000_000).map(Some)
        })?;
        if !schema.is_some_and(|schema| schema.keys.contains(&MAX_TRIALS)) {
            section.set(MAX_TRIALS, &mut row.max_trials, |value| {
                value.integer(1..=1_000_000).map(Some)
            })?;
        }
        section.set("corpus", &mut row.corpus, |value| value.sources().map(Some))?;
        section.set("mutate", &mut row.mutate, Value::choices)?;
        section.set("published", &mut row.role.published, |value| {
            Paper::get().name_in(value).map(Some)
        })?;
        row.settings.read(section)?;
        row.max_trials = row
            .max_trials
            .into_iter()
            .chain(row.settings.most_trials())
            .min();
        Ok(row)
    }
}
