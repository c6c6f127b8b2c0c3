//! Where a fill ends.

use crate::language::rust::syntax::{self, TokenKind};
use crate::record::HoleKind;

/// In tokens. A shorter repetition may be real code, such as `[0, 0, 0, 0]`.
const SHORTEST_LOOP: usize = 24;
const MIN_REPEATS: usize = 3;

/// Cuts the fill out of a model's output. The flag says whether the fill is complete: the model
/// wrote the bracket that closes the hole, or signalled that it `is_done`.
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

/// Whether `tokens` end in a repeating cycle. Such fills would otherwise run to the token limit and
/// take most of the time.
pub fn is_looping(tokens: &[u32]) -> bool {
    (1..=tokens.len() / MIN_REPEATS).any(|period| {
        let Some(start) = tokens
            .len()
            .checked_sub((period * MIN_REPEATS).max(SHORTEST_LOOP))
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
    fn a_fill_is_complete_at_its_bracket_or_when_the_model_says_so() {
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
