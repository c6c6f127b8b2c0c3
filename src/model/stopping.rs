//! Where a fill ends.

use crate::language::rust::syntax::{self, TokenKind};
use crate::record::HoleKind;

/// A shorter stretch may be an honest `[0, 0, 0, 0]`.
const SHORTEST_LOOP: usize = 24;
const ROUNDS: usize = 3;

/// The fill in what a model has written, and whether it is whole: the model has written the bracket
/// that closes the hole, or has said that it `is_done`.
pub fn cut(kind: HoleKind, written: &str, is_done: bool) -> (String, bool) {
    let ends_in_comment = || {
        syntax::tokens(written)
            .pop()
            .is_some_and(|last| last.kind == TokenKind::LineComment)
    };
    match syntax::fill_end(kind, written) {
        Some(end) => (written[..end].to_owned(), true),
        // The comment would swallow the hole's bracket.
        None if is_done && ends_in_comment() => (format!("{written}\n"), true),
        None => (written.to_owned(), is_done),
    }
}

/// Left alone, fills that repeat themselves take most of the time.
pub fn is_looping(tokens: &[u32]) -> bool {
    (1..=tokens.len() / ROUNDS).any(|period| {
        let Some(start) = tokens
            .len()
            .checked_sub((period * ROUNDS).max(SHORTEST_LOOP))
        else {
            return false;
        };
        tokens[start + period..] == tokens[start..tokens.len() - period]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fill_is_whole_at_its_bracket_or_when_the_model_says_so() {
        let cut = |written, is_done| cut(HoleKind::Paren, written, is_done);
        assert_eq!(cut("f(a)); g", false), ("f(a)".into(), true));
        assert_eq!(cut("f(a)", false), ("f(a)".into(), false));
        assert_eq!(cut("a // one", true), ("a // one\n".into(), true));
    }

    #[test]
    fn a_loop_is_three_rounds_over_at_least_24_tokens() {
        let rounds = |period: u32, length: u32| -> Vec<u32> {
            (100..105)
                .chain((0..length).map(|at| at % period))
                .collect()
        };
        assert!(is_looping(&rounds(2, 24)) && !is_looping(&rounds(2, 23)));
        assert!(is_looping(&rounds(10, 30)) && !is_looping(&rounds(10, 29)));
    }
}
