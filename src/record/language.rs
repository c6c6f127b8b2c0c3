//! The languages whose compilers can be tested, by name.

use serde::{Deserialize, Serialize};
use std::path::Path;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use crate::util::choice::Choice;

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
pub enum LanguageId {
    #[default]
    Rust,
    Gleam,
}

impl Choice for LanguageId {}

impl LanguageId {
    /// The language that a file's ending names. Any other ending is Rust's.
    pub fn of_file(file: &Path) -> Self {
        let mut languages = Self::VARIANTS.iter().copied();
        languages
            .find(|language| language.owns(file))
            .unwrap_or_default()
    }

    /// Whether `file` has this language's ending, in any letter case.
    pub fn owns(self, file: &Path) -> bool {
        file.extension()
            .is_some_and(|ending| ending.eq_ignore_ascii_case(self.extension()))
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Rust => "rs",
            Self::Gleam => "gleam",
        }
    }

    pub fn file_name(self, stem: &str) -> String {
        format!("{stem}.{}", self.extension())
    }

    /// Its name in a sentence.
    pub fn title(self) -> &'static str {
        match self {
            Self::Rust => "Rust",
            Self::Gleam => "Gleam",
        }
    }

    /// Whether the signature of wrong code tells one bug from another. Rust's says only which builds
    /// disagree.
    pub fn signs_wrong_code(self) -> bool {
        self == Self::Gleam
    }

    pub fn is_rust(&self) -> bool {
        *self == Self::Rust
    }
}
