//! Gleam: its syntax, the values that `echo` prints, and the edits that make a program smaller.

pub mod by_design;
pub mod constructs;
pub mod echo;
mod holes;
mod layout;
mod lexer;
mod parser;
pub mod reduction;
mod scopes;
#[cfg(test)]
mod tests;
mod tree;

use std::ops::Range;

use super::rust::directives::Revision;
use super::rust::syntax::TooDeep;
use super::{Facts, Language};
use crate::record::{CompileOptions, Hole};
pub use layout::tidy;

pub struct Gleam;

const VOCABULARY: &str = r#"as assert auto case const delegate derive echo else fn if implement import let
    macro opaque panic pub test todo type use _ _a ( ) [ ] { } #( << >> , : . .. -> <- = == != < > <= >=
    <. >. <=. >=. + - * / % +. -. *. /. <> |> | || && ! @ @external( @target( @deprecated( @internal
    size( unit( utf8 utf16 utf8_codepoint bits bytes float signed little native True Nil Ok( gleam. "
    \ \u{ // /// //// 0x -0x1 0b2 0o 1e 1. 1.0e 1.0e999 0_ 1__0 .0 .99999999999999999999"#;

impl Language for Gleam {
    fn tokens(&self, text: &str) -> Vec<Range<usize>> {
        lexer::tokens(text).map(|token| token.span).collect()
    }

    fn words<'a>(&self, text: &'a str) -> Vec<&'a str> {
        lexer::tokens(text).map(|token| &text[token.span]).collect()
    }

    fn holes(&self, text: &str) -> Result<Vec<Hole>, TooDeep> {
        holes::holes(text)
    }

    fn revisions(&self, _: &str, _: u16) -> Vec<Revision> {
        vec![Revision {
            name: None,
            options: CompileOptions::default(),
            ignored: Vec::new(),
        }]
    }

    fn without_directives(&self, file: &str) -> String {
        file.to_owned()
    }

    fn facts(&self) -> Facts {
        Facts {
            empty_program: "pub fn main() { Nil }\n",
            vocabulary: VOCABULARY,
            grammar: tree_sitter_gleam::LANGUAGE.into(),
            node_types: tree_sitter_gleam::NODE_TYPES,
        }
    }
}

/// Whether the program has `@external` or `@target`, with which it gives each target its own code.
pub fn depends_on_the_target(text: &str) -> bool {
    (Gleam.words(text).windows(2)).any(|pair| matches!(pair, ["@", "external" | "target"]))
}

/// Whether the words import anything but the prelude, which is the only module that a lone file has.
pub fn imports_a_module(words: &[&str]) -> bool {
    let mut imports = (0..words.len()).filter(|&at| words[at] == "import");
    imports.any(|at| words.get(at + 1) != Some(&"gleam") || words.get(at + 2) == Some(&"/"))
}
