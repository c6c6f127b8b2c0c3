//! Rust: its syntax, the directives in rustc's tests, and mutants that keep a program's meaning.

pub mod diagnostics;
pub mod directives;
pub mod editing;
pub mod flags;
pub mod gates;
pub mod mutants;
mod platform;
pub mod signatures;
pub mod syntax;

use std::ops::Range;

use super::{Facts, Language};
use crate::record::Hole;
use directives::Revision;
pub use flags::edition;
use syntax::{Source, TooDeep};

pub struct Rust;

const VOCABULARY: &str = r##"as async await box break const continue crate do dyn else enum extern fn for
    gen if impl in let loop macro macro_rules! match mod move mut pub raw ref return safe self Self
    static struct super trait try type union unsafe use where while yield _ ( ) [ ] { } < > :: : ; ,
    . .. ... ..= -> => = == & && | || ! ? # #[ #![ $ @ ~ + - * / ^ << >> ' 'a 'static 'r#a " \ \u{
    \x r# r#" "# b' b" c" br" /* */ /** /// //! 0x 0b2 1e 1. 1.0.0 0_u256 <<<<<<< ======= >>>>>>>"##;

impl Language for Rust {
    fn tokens(&self, text: &str) -> Vec<Range<usize>> {
        let source = Source::new(text);
        source.all().map(|token| source.range(token)).collect()
    }

    fn words<'a>(&self, text: &'a str) -> Vec<&'a str> {
        syntax::words(text)
    }

    fn holes(&self, text: &str) -> Result<Vec<Hole>, TooDeep> {
        syntax::holes(text)
    }

    fn revisions(&self, file: &str, default_edition: u16) -> Vec<Revision> {
        directives::revisions(file, default_edition)
    }

    fn without_directives(&self, file: &str) -> String {
        directives::strip(file)
    }

    fn facts(&self) -> Facts {
        Facts {
            empty_program: "fn main() {}\n",
            vocabulary: VOCABULARY,
            grammar: tree_sitter_rust::LANGUAGE.into(),
            node_types: tree_sitter_rust::NODE_TYPES,
        }
    }
}
