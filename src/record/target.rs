//! Known bugs that fuzzers are ranked on. docs/known-bugs.md explains them.

use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use crate::util::choice::Choice;

/// With fewer live targets than this, a run that has lost most of them does not rank by them.
const FEWEST_TO_RANK: usize = 10;

/// The kind of edit that took the crash out of a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum EditFamily {
    Type,
    Expression,
    Deletion,
    Insertion,
    Name,
    Qualifier,
}

impl Choice for EditFamily {}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[derive(EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum TargetPart {
    Development,
    HeldOut,
}

impl Choice for TargetPart {}

impl TargetPart {
    /// A bug stays in its part whatever else the corpus holds, and when its line moves.
    pub fn of(signature: &str) -> Self {
        match blake3::hash(super::across_builds(signature).as_bytes()).as_bytes()[0] % 2 {
            0 => Self::Development,
            _ => Self::HeldOut,
        }
    }
}

/// A signature that one or more of a run's seeds are a small edit away from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub signature: String,
    pub part: TargetPart,
    /// `None` if its near misses differ in this, as those of two corpora may.
    pub family: Option<EditFamily>,
    /// How many edits separate a near miss from its crash, with `None` likewise.
    pub distance: Option<usize>,
    /// The names of its near misses, one for each crashing program that stands behind it.
    pub seeds: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Targets {
    /// How many the seeds had on the compiler that they were made for.
    pub offered: usize,
    /// Those that the run's compiler has, in the order of their signatures.
    pub alive: Vec<Target>,
}

impl Targets {
    pub fn are_enough_to_rank(&self) -> bool {
        self.alive.len() >= FEWEST_TO_RANK.min(self.offered.div_ceil(2)).max(1)
    }

    /// Unless `is_own_build`, the signature may be another compiler's, with other line numbers.
    pub fn include(&self, signature: &str, is_own_build: bool) -> bool {
        let is_alike =
            |target: &Target| super::portable(&target.signature) == super::portable(signature);
        self.position(signature).is_some() || !is_own_build && self.alive.iter().any(is_alike)
    }

    pub fn position(&self, signature: &str) -> Option<usize> {
        (self
            .alive
            .binary_search_by(|target| target.signature.as_str().cmp(signature)))
        .ok()
    }
}
