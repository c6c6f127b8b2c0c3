//! Tokens, from rustc's own lexer.

use std::ops::Range;

use ra_ap_rustc_lexer::{FrontmatterAllowed, TokenKind as Raw, strip_shebang, tokenize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A byte order mark at the start counts as whitespace.
    Whitespace,
    /// Includes doc comments. Excludes the line feed.
    LineComment,
    BlockComment,
    /// Includes keywords.
    Ident,
    Lifetime,
    Literal,
    /// Always one character.
    Punct,
    /// A shebang, frontmatter, or a character that Rust has no use for.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: TokenKind,
    pub range: Range<usize>,
}

/// A token with all that the lexer knows about it.
#[derive(Clone, Debug)]
pub(super) struct Lexeme {
    pub kind: Raw,
    pub range: Range<usize>,
}

impl Lexeme {
    pub fn token_kind(&self) -> TokenKind {
        match self.kind {
            Raw::Whitespace => TokenKind::Whitespace,
            Raw::LineComment { .. } => TokenKind::LineComment,
            Raw::BlockComment { .. } => TokenKind::BlockComment,
            Raw::Ident | Raw::RawIdent | Raw::InvalidIdent | Raw::UnknownPrefix => TokenKind::Ident,
            Raw::Lifetime { .. } | Raw::RawLifetime | Raw::UnknownPrefixLifetime => {
                TokenKind::Lifetime
            }
            Raw::Literal { .. } => TokenKind::Literal,
            Raw::Frontmatter { .. } | Raw::Unknown => TokenKind::Other,
            _ => TokenKind::Punct,
        }
    }
}

/// Splits `text` into tokens whose ranges cover it exactly.
pub fn tokens(text: &str) -> Vec<Token> {
    lex_file(text)
        .map(|lexeme| Token {
            kind: lexeme.token_kind(),
            range: lexeme.range,
        })
        .collect()
}

/// Whether two texts differ only in whitespace and in comments that are not documentation.
pub fn same_tokens(a: &str, b: &str) -> bool {
    a == b || words(a) == words(b)
}

/// `text` without its blank lines, and its comments that are not documentation.
pub fn without_comments(text: &str) -> String {
    let mut kept = String::new();
    for Lexeme { kind, range } in lex_file(text) {
        match kind {
            Raw::LineComment { doc_style: None } => {}
            Raw::BlockComment {
                doc_style: None, ..
            } => kept.push(' '),
            Raw::Whitespace if let Some((_, indent)) = text[range.clone()].rsplit_once('\n') => {
                kept.truncate(kept.trim_end().len());
                kept.extend(
                    (!kept.is_empty())
                        .then_some("\n")
                        .into_iter()
                        .chain([indent]),
                );
            }
            _ => kept += &text[range],
        }
    }
    kept
}

/// Whether `word` is a keyword since edition 2018. Words such as `union`, which can be names, are not.
pub fn is_keyword(word: &str) -> bool {
    ra_ap_parser::SyntaxKind::from_keyword(word, ra_ap_parser::Edition::Edition2021).is_some()
}

/// Lexes a whole file, which may begin with a byte order mark, a shebang and frontmatter.
pub(super) fn lex_file(text: &str) -> impl Iterator<Item = Lexeme> {
    let mark_end = text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len();
    let shebang_end = mark_end + strip_shebang(&text[mark_end..]).unwrap_or(0);
    let preamble = [
        Lexeme {
            kind: Raw::Whitespace,
            range: 0..mark_end,
        },
        Lexeme {
            kind: Raw::Frontmatter {
                has_invalid_preceding_whitespace: false,
                invalid_infostring: false,
            },
            range: mark_end..shebang_end,
        },
    ];
    let preamble = preamble
        .into_iter()
        .filter(|lexeme| !lexeme.range.is_empty());
    preamble.chain(lex_from(text, shebang_end, FrontmatterAllowed::Yes))
}

/// Lexes text from the middle of a file.
pub(super) fn lex_fragment(text: &str) -> impl Iterator<Item = Lexeme> {
    lex_from(text, 0, FrontmatterAllowed::No)
}

fn lex_from(
    text: &str,
    mut offset: usize,
    frontmatter: FrontmatterAllowed,
) -> impl Iterator<Item = Lexeme> {
    let mut raw_tokens = tokenize(&text[offset..], frontmatter);
    std::iter::from_fn(move || {
        let token = raw_tokens.next()?;
        let start = offset;
        // `#"` and `##` are reserved from edition 2024 on; before it they are two tokens.
        if token.kind == Raw::GuardedStrPrefix {
            offset += 1;
            raw_tokens = tokenize(&text[offset..], FrontmatterAllowed::No);
            return Some(Lexeme {
                kind: Raw::Pound,
                range: start..offset,
            });
        }
        offset += token.len as usize;
        Some(Lexeme {
            kind: token.kind,
            range: start..offset,
        })
    })
}

/// Each of these is a shorter operator plus one character, so tokens can be joined one at a time.
const COMPOUND_OPERATORS: [&str; 25] = [
    "::", "->", "<-", "=>", "==", "!=", "<=", ">=", "&&", "||", "<<", ">>", "+=", "-=", "*=", "/=",
    "%=", "^=", "&=", "|=", "<<=", ">>=", "..", "...", "..=",
];

/// The tokens that rustc's parser sees, with compound operators in one piece.
pub fn words(text: &str) -> Vec<&str> {
    let mut ranges: Vec<Range<usize>> = Vec::new();
    for Lexeme { kind, mut range } in lex_file(text) {
        match kind {
            Raw::Whitespace
            | Raw::LineComment { doc_style: None }
            | Raw::BlockComment {
                doc_style: None,
                terminated: true,
            } => continue,
            Raw::LineComment { .. } if text[range.clone()].ends_with('\r') => range.end -= 1,
            _ => {}
        }
        match ranges.last_mut() {
            Some(last) if COMPOUND_OPERATORS.contains(&&text[last.start..range.end]) => {
                last.end = range.end;
            }
            _ => ranges.push(range),
        }
    }
    ranges.into_iter().map(|range| &text[range]).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::TokenKind::*;
    use super::*;
    use crate::language::rust::syntax::token_soup;
    use crate::util::testing::seeded_cases;

    #[test]
    fn each_kind_is_told_apart() {
        let expected = [
            (Whitespace, "\u{feff}"),
            (Other, "#!/bin/run (x)"),
            (Whitespace, "\n"),
            (LineComment, "/// doc"),
            (Whitespace, "\n"),
            (Ident, "fn"),
            (BlockComment, "/* /* nested */ */"),
            (Ident, "r#é"),
            (Punct, "-"),
            (Punct, ">"),
            (Lifetime, "'a"),
            (Punct, "#"),
            (Literal, "\"(\""),
            (Other, "§"),
            (Literal, "1.5e3f32"),
        ];
        let text: String = expected.iter().map(|(_, text)| *text).collect();
        let found: Vec<_> = tokens(&text)
            .into_iter()
            .map(|t| (t.kind, &text[t.range]))
            .collect();
        assert_eq!(found, expected);
    }

    #[test]
    fn layout_and_plain_comments_do_not_matter() {
        for (a, b) in [
            ("f(a,-1)", " f ( a , - 1 ) // call"),
            ("x=&*y", "x /* is */ = & * y"),
            ("/// doc\r\nfn f();", "/// doc\nfn f();"),
            ("", "\n"),
        ] {
            assert!(same_tokens(a, b), "{a:?} and {b:?}");
        }
    }

    #[test]
    fn split_operators_docs_and_literals_matter() {
        for (a, b) in [
            ("a && b", "a & & b"),
            ("->", "- >"),
            ("->", "-/**/>"),
            ("a..=b", "a.. =b"),
            ("ab", "a b"),
            ("/// one\nx", "/// two\nx"),
            ("\"a b\"", "\"a  b\""),
            ("x", "x /* open"),
        ] {
            assert!(!same_tokens(a, b), "{a:?} and {b:?}");
        }
    }

    proptest! {
        #![proptest_config(seeded_cases(500))]

        #[test]
        fn tokens_are_lossless(text in token_soup()) {
            let joined: String = tokens(&text).into_iter().map(|token| &text[token.range]).collect();
            prop_assert_eq!(joined, text);
        }
    }
}
