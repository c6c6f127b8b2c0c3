//! What the rest of the crate knows about Rust source text.
//!
//! Everything here accepts any UTF-8, whether or not it parses, and gives byte offsets into the
//! text as it was passed in.

mod features;
mod fill;
mod fill_parser;
mod holes;
mod lexer;
mod outline;
mod parser;
mod parser_input;
mod scopes;
mod source;
mod stack;
mod statements;
mod tree;
mod variables;

pub use features::{feature_spans, features};
pub use fill::fill_end;
pub use fill_parser::FillParser;
pub use holes::holes;
pub use lexer::{Token, TokenKind, is_keyword, same_tokens, tokens, without_comments, words};
pub use parser::ParsedFile;
pub use source::{MAX_DEPTH, OpenBrackets, Source, TooDeep};
pub use statements::statement_lists;
pub use tree::{Class, Node};
pub use variables::{Spelling, Variables};

/// Texts made of the pieces most likely to mislead a lexer or a parser.
#[cfg(test)]
pub fn token_soup() -> impl proptest::strategy::Strategy<Value = String> {
    use proptest::prelude::*;

    const PIECES: &str = "( ) [ ] { } < > ( ) { } < > :: , ; : = - & | ! # $ . ' \" \\ / * // /* */ \
        r# b 'a 1 0.1 x T é \u{feff} \r\n \n fn let impl for as if match struct use dyn async try m!";
    let pieces: Vec<_> = PIECES.split(' ').collect();
    let piece = (
        prop::sample::select(pieces),
        prop::sample::select(vec!["", " "]),
    );
    prop::collection::vec(piece, 0..40)
        .prop_map(|pieces| pieces.into_iter().flat_map(<[&str; 2]>::from).collect())
}
