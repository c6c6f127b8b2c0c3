//! Finds the pairs of brackets whose content a fuzzer may mask.

use super::lexer;
use crate::language::rust::syntax::{MAX_DEPTH, OpenBrackets, TooDeep};
use crate::record::{Hole, HoleKind};

/// Every `()`, `[]`, `{}` and `<<>>` pair. Brackets that match nothing are passed over.
pub fn holes(text: &str) -> Result<Vec<Hole>, TooDeep> {
    let (mut holes, mut brackets) = (Vec::new(), OpenBrackets::default());
    for span in lexer::tokens(text).map(|token| token.span) {
        let word = &text[span.clone()];
        let kind = match word {
            "(" | ")" => HoleKind::Paren,
            "[" | "]" => HoleKind::Bracket,
            "{" | "}" => HoleKind::Brace,
            "<<" | ">>" => HoleKind::Angle,
            _ => continue,
        };
        if matches!(word, "(" | "[" | "{" | "<<") {
            brackets.open(kind, span.end);
            if brackets.depth() > MAX_DEPTH {
                return Err(TooDeep::at(text, span.start));
            }
        } else if let Some(start) = brackets.close(kind) {
            holes.push(Hole {
                kind,
                start,
                end: span.start,
            });
        }
    }
    holes.sort_by_key(|hole| hole.start);
    Ok(holes)
}
