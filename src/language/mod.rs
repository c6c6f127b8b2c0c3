//! Everything that depends on the language of the programs under test.

pub mod gleam;
pub mod rust;

use std::ops::{Deref, Range};

use crate::record::{Hole, LanguageId};
use rust::directives::Revision;
use rust::syntax::TooDeep;

/// What corpora and fuzzers ask of a language. Every method takes any text, whether or not it parses.
pub trait Language: Sync {
    /// Where each token of code is, without white space and comments.
    fn tokens(&self, text: &str) -> Vec<Range<usize>>;

    /// The tokens that the compiler's parser sees.
    fn words<'a>(&self, text: &'a str) -> Vec<&'a str>;

    /// Every pair of brackets, in the order in which they open.
    fn holes(&self, text: &str) -> Result<Vec<Hole>, TooDeep>;

    /// The ways in which a file asks to be compiled. There is at least one.
    fn revisions(&self, file: &str, default_edition: u16) -> Vec<Revision>;

    /// The file without the comments that ask for them.
    fn without_directives(&self, file: &str) -> String;

    fn facts(&self) -> Facts;
}

pub struct Facts {
    pub empty_program: &'static str,
    /// Keywords, punctuation, and the starts and ends of literals, with white space between them.
    pub vocabulary: &'static str,
    pub grammar: tree_sitter::Language,
    /// The grammar's `node-types.json`.
    pub node_types: &'static str,
}

/// What is stored is a language's name, and the name stands for the language wherever it is used.
impl Deref for LanguageId {
    type Target = dyn Language;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Rust => &rust::Rust,
            Self::Gleam => &gleam::Gleam,
        }
    }
}

impl dyn Language {
    /// Whether two texts differ only in what the compiler's parser does not see.
    pub fn same_tokens(&self, a: &str, b: &str) -> bool {
        a == b || self.words(a) == self.words(b)
    }

    /// The code of each line that has any, from its first token to its last.
    pub fn line_holes(&self, text: &str) -> Vec<Hole> {
        Hole::of_lines(text, self.tokens(text))
    }
}
