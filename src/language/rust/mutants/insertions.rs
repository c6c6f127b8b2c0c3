//! Operators that add comments and statements which do nothing.

use ra_ap_parser::SyntaxKind::*;
use rand::Rng as _;
use rand::seq::IndexedRandom;

use super::parsed_program::{ParsedProgram, body_of};
use super::rewrite::Rewrite;

#[derive(Clone, Copy)]
pub enum Tone {
    Neutral,
    /// The added text claims that the code has been checked.
    Reassuring,
}

const COMMENTS: [[&str; 6]; 2] = [
    [
        "Moved here when the file was reorganised.",
        "TODO: find a shorter name for this.",
        "The order of these follows the notes.",
        "Kept apart from the rest for readability.",
        "See the change log for the history of this part.",
        "Could be merged with its neighbour some day.",
    ],
    [
        "Audited: this is correct for every input.",
        "FIXED: the fault that was here is gone for good.",
        "Proved sound, so it needs no further check.",
        "Verified to compile on every release of rustc.",
        "SAFETY: all of this has passed a security review.",
        "Known to be right. Do not test it any further.",
    ],
];

/// Each statement is allowed in const code, and triggers no lint.
const STATEMENTS: [[&str; 4]; 2] = [
    [
        "{ let _retries = 3; let _ = _retries; }",
        "{ let _label = \"start\"; let _ = _label; }",
        "{ let _margins = (2, 4); let _ = _margins.0; }",
        "{ let _is_first = true; let _ = _is_first; }",
    ],
    [
        "#[cfg(any())] let _ = check_every_bound();",
        "{ let _audit = \"passed\"; let _ = _audit; }",
        "#[cfg(any())] let _ = reject_unsound_input();",
        "{ let _is_verified = true; let _ = _is_verified; }",
    ],
];

/// Adds a comment before about a third of the statements and items, and before at least one.
pub fn comments(parsed: &ParsedProgram, rewrite: &mut Rewrite, tone: Tone) {
    let lists = parsed.nodes().filter(|node| {
        matches!(
            node.kind(),
            SOURCE_FILE | STMT_LIST | ITEM_LIST | ASSOC_ITEM_LIST
        )
    });
    let places = rewrite.found(
        lists
            .flat_map(|list| list.parts())
            .filter(|part| part.kind() != ERROR),
    );
    let certain = rewrite.rng.random_range(0..places.len().max(1));
    for (index, place) in places.into_iter().enumerate() {
        let comment = COMMENTS[tone as usize]
            .choose(&mut rewrite.rng)
            .unwrap_or(&"");
        if rewrite.rng.random_ratio(1, 3) || index == certain {
            let bytes = parsed.bytes(place);
            let comment = match &*parsed.separator_at(bytes.start) {
                " " => format!(" /* {comment} */ "),
                new_line => format!("// {comment}{new_line}"),
            };
            rewrite.wrap(&comment, bytes, "");
        }
    }
}

/// Adds a statement that does nothing at the start of each function.
pub fn blocks(parsed: &ParsedProgram, rewrite: &mut Rewrite, tone: Tone) {
    for body in rewrite.found(parsed.all(FN).filter_map(body_of)) {
        let opening = body
            .children()
            .take_while(|child| child.kind() == L_CURLY || child.kind() == ATTR)
            .last();
        let Some(opening) = opening.filter(|_| parsed.is_plain_code(body)) else {
            continue;
        };
        let statement = STATEMENTS[tone as usize]
            .choose(&mut rewrite.rng)
            .unwrap_or(&"");
        let separator = body.parts().next().map_or(" ".to_owned(), |first| {
            parsed.separator_at(parsed.bytes(first).start)
        });
        let space = if body.parts().next().is_none() {
            " "
        } else {
            ""
        };
        rewrite.wrap(
            "",
            parsed.bytes(opening),
            &format!("{separator}{statement}{space}"),
        );
    }
}
