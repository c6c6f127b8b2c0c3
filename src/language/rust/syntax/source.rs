//! A file as a list of code tokens, with its `()`, `[]` and `{}` paired up.

use std::fmt;
use std::ops::Range;

use ra_ap_rustc_lexer::TokenKind as Raw;

use super::lexer::{Lexeme, lex_file};
use crate::record::HoleKind;

/// The most levels that brackets, or the nodes of a syntax tree, may nest.
pub const MAX_DEPTH: usize = 16_384;

/// The text nests further than this crate will follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TooDeep {
    line: usize,
}

impl TooDeep {
    pub fn at(text: &str, offset: usize) -> Self {
        Self {
            line: 1 + text[..offset].matches('\n').count(),
        }
    }
}

impl fmt::Display for TooDeep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "line {} nests deeper than the limit of {MAX_DEPTH} levels",
            self.line
        )
    }
}

impl std::error::Error for TooDeep {}

pub(super) fn opener(kind: Raw) -> Option<HoleKind> {
    match kind {
        Raw::OpenParen => Some(HoleKind::Paren),
        Raw::OpenBracket => Some(HoleKind::Bracket),
        Raw::OpenBrace => Some(HoleKind::Brace),
        _ => None,
    }
}

pub(super) fn closer(kind: Raw) -> Option<HoleKind> {
    match kind {
        Raw::CloseParen => Some(HoleKind::Paren),
        Raw::CloseBracket => Some(HoleKind::Bracket),
        Raw::CloseBrace => Some(HoleKind::Brace),
        _ => None,
    }
}

/// The positions of the brackets that are still open, by kind.
#[derive(Default)]
pub struct OpenBrackets([Vec<usize>; HoleKind::ALL.len()]);

impl OpenBrackets {
    pub fn open(&mut self, kind: HoleKind, position: usize) {
        self.0[kind as usize].push(position);
    }

    /// Closes the innermost bracket of this kind, and gives up on any left open inside it.
    pub fn close(&mut self, kind: HoleKind) -> Option<usize> {
        let position = self.0[kind as usize].pop()?;
        for positions in &mut self.0 {
            while positions.pop_if(|inner| *inner > position).is_some() {}
        }
        Some(position)
    }

    pub fn depth(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }
}

/// A file's code tokens, addressed by index. An index past the last token reads as end of file.
pub struct Source<'a> {
    pub text: &'a str,
    code: Vec<Lexeme>,
    closers: Vec<Option<usize>>,
    first_too_deep: Option<usize>,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str) -> Self {
        let is_code = |lexeme: &Lexeme| {
            !matches!(
                lexeme.kind,
                Raw::Whitespace
                    | Raw::LineComment { .. }
                    | Raw::BlockComment { .. }
                    | Raw::Frontmatter { .. }
            )
        };
        let code: Vec<_> = lex_file(text).filter(is_code).collect();
        let mut closers = vec![None; code.len()];
        let mut first_too_deep = None;
        let mut brackets = OpenBrackets::default();
        for (token, lexeme) in code.iter().enumerate() {
            if let Some(kind) = opener(lexeme.kind) {
                brackets.open(kind, token);
                if brackets.depth() > MAX_DEPTH {
                    first_too_deep.get_or_insert(token);
                }
            } else if let Some(open) = closer(lexeme.kind).and_then(|kind| brackets.close(kind)) {
                closers[open] = Some(token);
            }
        }
        Self {
            text,
            code,
            closers,
            first_too_deep,
        }
    }

    pub fn check_bracket_depth(&self) -> Result<(), TooDeep> {
        self.first_too_deep
            .map_or(Ok(()), |token| Err(self.too_deep_at(token)))
    }

    pub fn too_deep_at(&self, token: usize) -> TooDeep {
        TooDeep::at(self.text, self.range(token).start)
    }

    pub fn all(&self) -> Range<usize> {
        0..self.code.len()
    }

    pub fn kind(&self, token: usize) -> Raw {
        self.code.get(token).map_or(Raw::Eof, |lexeme| lexeme.kind)
    }

    pub fn range(&self, token: usize) -> Range<usize> {
        let end = self.text.len();
        self.code
            .get(token)
            .map_or(end..end, |lexeme| lexeme.range.clone())
    }

    pub fn word(&self, token: usize) -> &'a str {
        &self.text[self.range(token)]
    }

    /// The token's text without the `r#` of a raw identifier.
    pub fn name(&self, token: usize) -> &'a str {
        let word = self.word(token);
        if self.kind(token) == Raw::RawIdent {
            &word[2..]
        } else {
            word
        }
    }

    pub fn is_ident(&self, token: usize) -> bool {
        matches!(self.kind(token), Raw::Ident | Raw::RawIdent)
    }

    pub fn touches_next(&self, token: usize) -> bool {
        self.range(token).end == self.range(token + 1).start
    }

    /// The bracket that closes this one, if it is an opening bracket and is ever closed.
    pub fn closer_of(&self, token: usize) -> Option<usize> {
        self.closers.get(token).copied().flatten()
    }

    /// The tokens between this bracket and the one that closes it.
    pub fn inside(&self, open: usize) -> Option<Range<usize>> {
        self.closer_of(open).map(|close| open + 1..close)
    }

    /// The tokens in `range` that no pair of brackets in it encloses. A pair shows as its opener.
    pub fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let next = |&token: &usize| Some(self.closer_of(token).unwrap_or(token) + 1);
        std::iter::successors(Some(range.start), next).take_while(move |&token| token < range.end)
    }
}
