//! A `[[fuzzer]]` row as a manifest stores it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::HoleKind;
use crate::util::choice::Choice;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResolvedRow {
    pub name: String,
    pub kind: String,
    pub max_programs: Option<u64>,
    /// The row's own sources of seeds, in place of the suite's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub corpus: Option<Vec<String>>,
    /// The names of the operators that mutate its seeds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mutate: Vec<String>,
    /// The settings specific to the row's kind. They are untyped because a program that links the
    /// library can add a kind, and the stock binary must still read its results.
    #[serde(flatten)]
    settings: Map<String, Value>,
}

impl ResolvedRow {
    /// `None` unless the row's fuzzer masks holes.
    pub fn masking(&self) -> Option<Masking> {
        self.settings_as()
    }

    /// `None` unless the row's fuzzer samples from a model.
    pub fn sampling(&self) -> Option<Sampling> {
        self.settings_as()
    }

    /// `None` unless the row's fuzzer has fills that can fail to close their hole.
    pub fn unclosed(&self) -> Option<Unclosed> {
        self.settings_as()
    }

    pub fn shortcuts(&self) -> ShortcutSettings {
        self.settings_as().unwrap_or_default()
    }

    /// Whether it has some of the keys of [`Masking`] and yet they cannot be read as one.
    pub fn has_damaged_masking(&self) -> bool {
        Masking::KEYS
            .iter()
            .any(|key| self.settings.contains_key(*key))
            && self.masking().is_none()
    }

    fn settings_as<T: DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(&self.settings).ok()
    }
}

/// Which holes are filled. Rows that agree on this fill the same holes in the same order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Masking {
    #[serde(default)]
    pub mask: MaskUnit,
    pub brackets: Vec<HoleKind>,
    /// Holes taken from a seed before moving to the next.
    pub holes_per_seed: usize,
    /// Fills of a hole in a `feature(...)` attribute.
    pub feature_fills: usize,
    /// Whether programs that reach new lines are masked too, like seeds.
    #[serde(default)]
    pub guided: bool,
}

impl Masking {
    pub const KEYS: &[&str] = &[
        "mask",
        "brackets",
        "holes_per_seed",
        "feature_fills",
        "guided",
    ];
}

impl Default for Masking {
    fn default() -> Self {
        Self {
            mask: MaskUnit::Brackets,
            brackets: HoleKind::ALL.to_vec(),
            holes_per_seed: 8,
            feature_fills: 4,
            guided: false,
        }
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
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
pub enum MaskUnit {
    #[default]
    Brackets,
    Lines,
    /// No seed: the model writes the body of an empty `main`
    None,
}

impl Choice for MaskUnit {}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sampling {
    /// Zero is greedy.
    pub temperature: f32,
    pub top_p: f32,
    pub top_k: usize,
    pub max_new_tokens: usize,
}

impl Default for Sampling {
    /// The values that the ClozeMaster artifact uses.
    fn default() -> Self {
        Self {
            temperature: 0.2,
            top_p: 0.95,
            top_k: 50,
            max_new_tokens: 128,
        }
    }
}

/// What becomes of a fill that does not close its hole.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Unclosed {
    /// Whether such a fill is compiled anyway.
    pub keep_unclosed: bool,
}

/// Ways to waste fewer of a model's fills. The paper has none of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ShortcutSettings {
    /// Whether a fill that gives the seed or an earlier program is drawn again.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub avoid_repeats: bool,
    /// Whether a fill is taken back to its first syntax error.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub stop_unparsable: bool,
    /// The most tokens that are guessed ahead from the seed's text.
    #[serde(skip_serializing_if = "num_traits::Zero::is_zero")]
    pub draft_tokens: usize,
}

impl ShortcutSettings {
    pub const KEYS: &[&str] = &["avoid_repeats", "stop_unparsable", "draft_tokens"];
}
