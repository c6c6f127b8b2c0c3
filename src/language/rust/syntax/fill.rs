//! Finds where a model's fill closes its hole, so that generation can stop there.

use ra_ap_rustc_lexer::TokenKind as Raw;

use super::lexer::{Lexeme, lex_fragment};
use super::source::{OpenBrackets, closer, opener};
use crate::record::HoleKind;

/// The offset of the bracket that ends `fill`, the text so far after a hole's opening bracket.
///
/// That is the hole's own closer, or any other that matches no opener in the fill. Once there is
/// an answer, appending to `fill` does not change it. A line ends at the line feed after its code.
pub fn fill_end(kind: HoleKind, fill: &str) -> Option<usize> {
    if kind == HoleKind::Line {
        let start = fill.len() - fill.trim_start().len();
        return fill[start..].find('\n').map(|length| start + length);
    }
    let mut brackets = OpenBrackets::default();
    let mut angles = 0_usize;
    let mut previous = Raw::Eof;
    for Lexeme { kind: token, range } in lex_fragment(fill) {
        if let Some(opened) = opener(token) {
            brackets.open(opened, range.start);
        } else if let Some(closed) = closer(token) {
            if brackets.close(closed).is_none() {
                return Some(range.start);
            }
        } else if kind == HoleKind::Angle && brackets.depth() == 0 {
            match token {
                Raw::Lt => angles += 1,
                Raw::Gt if matches!(previous, Raw::Minus | Raw::Eq) => {}
                Raw::Gt if angles == 0 => return Some(range.start),
                Raw::Gt => angles -= 1,
                _ => {}
            }
        }
        previous = token;
    }
    None
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::HoleKind::*;
    use super::*;
    use crate::language::rust::syntax::token_soup;
    use crate::util::testing::seeded_cases;

    /// `§` stands just before the bracket that ends the fill, if one does.
    #[track_caller]
    fn assert_end(kind: HoleKind, marked: &str) {
        assert_eq!(
            fill_end(kind, &marked.replace('§', "")),
            marked.find('§'),
            "{marked}"
        );
    }

    #[test]
    fn the_first_unmatched_closer_ends_it() {
        assert_end(Paren, "§)");
        assert_end(Paren, "é, f(b)[0] > c§); g()");
        assert_end(Brace, "if a { b } §}");
        assert_end(Bracket, "a; §} ]");
        assert_end(Paren, "{ a §) }");
        assert_end(Paren, "f([a)§]");
        assert_end(Paren, "f(a)");
    }

    #[test]
    fn literals_and_comments_hide_closers() {
        assert_end(Paren, "\")\", ')', b')', r#\"\")\"#, /* ) */ // )\n&'a x§)");
        assert_end(Paren, "&'a§)");
        for unfinished in ["\")", "')", "b')", "'\\')", "r#\"\")", "/* /* */ )", "// )"] {
            assert_end(Paren, unfinished);
        }
    }

    #[test]
    fn angles_nest_outside_other_brackets_only() {
        assert_end(Angle, "Vec<u8>§>");
        assert_end(Angle, "u8§>= x");
        assert_end(Angle, "F: Fn(u8) -> u8, 'a§>");
        assert_end(Angle, "{ a > b }, [u8; 1 << 2], <<T as A>::B>::C§>");
        assert_end(Angle, "a => b");
        assert_end(Angle, "Vec<u8§)");
    }

    proptest! {
        #![proptest_config(seeded_cases(1000))]

        #[test]
        fn every_prefix_agrees_with_the_whole(text in token_soup(), kind in 0..4_usize) {
            let kind = HoleKind::ALL[kind];
            let whole = fill_end(kind, &text);
            for (length, _) in text.char_indices() {
                prop_assert_eq!(fill_end(kind, &text[..length]), whole.filter(|&end| end < length));
            }
        }
    }
}
