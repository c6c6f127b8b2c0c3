//! Operators that change only comments and white space.

use std::ops::Range;

use ra_ap_parser::SyntaxKind::*;

use super::parsed_program::ParsedProgram;
use super::rewrite::{Rewrite, pieces};
use crate::language::rust::directives;
use crate::language::rust::syntax::{self, Node, TokenKind};

const WIDTH: usize = 100;

pub fn remove_comments(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    let text = parsed.text;
    let is_comment = |token: &syntax::Token| {
        matches!(token.kind, TokenKind::LineComment | TokenKind::BlockComment)
    };
    let directives = directives::places(text);
    let comments = syntax::tokens(text)
        .into_iter()
        .filter(is_comment)
        .map(|token| token.range);
    let macros: Vec<Range<usize>> = parsed
        .all(TOKEN_TREE)
        .map(|body| parsed.bytes(body))
        .collect();
    // Documentation is an attribute: a lint can demand it, a macro can match it, and where it has
    // nothing to document it is an error.
    let matters = |comment: &Range<usize>| {
        let source = parsed.source();
        let next = || {
            source
                .all()
                .find(|&token| source.range(token).start >= comment.end)
        };
        !syntax::words(&text[comment.clone()]).is_empty()
            && (parsed.mentions("missing_docs")
                || parsed.mentions("unused_doc_comments")
                || !parsed.parses()
                || macros.iter().any(|body| body.contains(&comment.start))
                || next().is_none_or(|token| !source.is_ident(token) && source.word(token) != "#"))
    };
    let mut done = 0;
    for comment in rewrite.found(comments.filter(|comment| !directives.contains(comment))) {
        if matters(&comment) {
            continue;
        }
        let (before, after) = (
            text[..comment.start].trim_end_matches([' ', '\t']),
            &text[comment.end..],
        );
        let ends_its_line = after.is_empty() || after.starts_with('\n');
        let is_alone = after.starts_with('\n') && (before.is_empty() || before.ends_with('\n'));
        let end = comment.end + usize::from(is_alone);
        match ends_its_line {
            true => rewrite.replace(before.len().max(done)..end, Vec::new()),
            false => rewrite.replace(comment, pieces![" "]),
        }
        done = end;
    }
}

/// The white space before a token, unless there is a comment in it.
fn gap_before(parsed: &ParsedProgram, token: usize) -> Option<Range<usize>> {
    let source = parsed.source();
    let gap = source.range(token.checked_sub(1)?).end..source.range(token).start;
    parsed.text[gap.clone()].trim().is_empty().then_some(gap)
}

/// Joins each pair of brackets that fits on a line, and drops blank lines and half of each indent.
pub fn compact(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    let (source, text) = (parsed.source(), parsed.text);
    let fits = |open: usize| {
        let (close, mut width) = (
            source.closer_of(open)?,
            parsed.indent_at(source.range(open).start).len(),
        );
        for token in open + 1..=close {
            width += gap_before(parsed, token)?.len().min(1) + source.word(token).len();
            if width > WIDTH * 3 / 4 {
                return None;
            }
        }
        Some(close)
    };
    let mut joined_until = 0;
    for token in source.all().skip(1) {
        let gap = source.range(token - 1).end..source.range(token).start;
        if token > joined_until {
            joined_until = fits(token - 1).unwrap_or(0);
        }
        let Some(line_feed) = text[gap.clone()].rfind('\n') else {
            continue;
        };
        rewrite.has_construct |= token <= joined_until
            || text[gap.clone()].contains("\n\n")
            || gap.start + line_feed + 1 < gap.end;
        if token <= joined_until {
            let omits_space = matches!(source.word(token - 1), "(" | "[")
                || matches!(source.word(token), ")" | "]");
            rewrite.replace(gap, pieces![if omits_space { "" } else { " " }]);
            continue;
        }
        let space = gap.start + text[gap.clone()].trim_end().len()..gap.end;
        if let Some((_, indent)) = text[space.clone()].rsplit_once('\n') {
            rewrite.replace(
                space,
                pieces![format!("\n{}", " ".repeat(indent.len() / 2))],
            );
        }
    }
}

/// Puts each statement, field, arm, parameter and opening brace of a list on its own line, with a
/// blank line between statements.
pub fn expand(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    let is_list = |node: &Node| match node.kind() {
        STMT_LIST | ITEM_LIST | ASSOC_ITEM_LIST | EXTERN_ITEM_LIST | RECORD_FIELD_LIST
        | VARIANT_LIST | MATCH_ARM_LIST => true,
        PARAM_LIST => node.parent().is_some_and(|owner| owner.kind() == FN),
        _ => false,
    };
    let lists = parsed.nodes().filter(|node| {
        (is_list(node) || node.kind() == SOURCE_FILE)
            && node.parts().count() > usize::from(node.kind() == SOURCE_FILE)
    });
    let mut broken = std::collections::HashSet::new();
    for list in rewrite.found(lists) {
        let outer = list.ancestors().filter(is_list).count();
        let mut break_before = |token: usize, lines: usize, depth: usize| {
            if let Some(gap) = gap_before(parsed, token).filter(|_| broken.insert(token)) {
                let (bytes, space) = (
                    parsed.source().range(token),
                    "\n".repeat(lines) + &"    ".repeat(depth),
                );
                rewrite.replace(gap.start..bytes.end, pieces![space, bytes]);
            }
        };
        if let Some(opener) = list.child(L_CURLY) {
            break_before(opener.first_token(), 1, outer);
        }
        let has_blank_lines = matches!(
            list.kind(),
            STMT_LIST | ITEM_LIST | ASSOC_ITEM_LIST | SOURCE_FILE
        );
        for (index, part) in list.parts().filter(|part| part.kind() != ERROR).enumerate() {
            let lines = 1 + usize::from(has_blank_lines && (index > 0 || !is_list(&list)));
            break_before(
                part.first_token(),
                lines,
                outer + usize::from(is_list(&list)),
            );
        }
        if let Some(closer) = list.child(R_CURLY).or(list.child(R_PAREN)) {
            break_before(closer.first_token(), 1, outer);
        }
    }
}
