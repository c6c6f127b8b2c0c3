//! Operators on loops and branches.

use ra_ap_parser::SyntaxKind::*;

use super::parsed_program::{ParsedProgram, is_constant, part_after};
use super::rewrite::{Rewrite, pieces};
use crate::language::rust::syntax::Node;

/// The loop's label followed by a space, and the offset at which the loop begins, after its
/// attributes.
fn label_of(parsed: &ParsedProgram, node: Node) -> (String, usize) {
    let first = node
        .children()
        .find(|child| child.kind() != ATTR)
        .unwrap_or(node);
    let label = node
        .child(LABEL)
        .map(|label| format!("{} ", parsed.text_of(label)));
    (label.unwrap_or_default(), parsed.bytes(first).start)
}

/// Follows rustc's desugaring: the `match` keeps the iterable's temporaries alive, and `continue`
/// still takes the next item.
pub fn for_to_while(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    let items = parsed.fresh("items");
    for node in rewrite.found(parsed.all(FOR_EXPR)) {
        let traits = (
            parsed.prelude("iter::IntoIterator"),
            parsed.prelude("iter::Iterator"),
        );
        let ((Some(into), Some(iterator)), Some(pattern), Some(iterable), Some(body)) = (
            traits,
            part_after(node, FOR_KW),
            part_after(node, IN_KW),
            node.parts().last(),
        ) else {
            continue;
        };
        // A refutable pattern is an error in a `for` loop, but would compile in a `while let`.
        let may_fail = pattern.descendants().any(|part| {
            matches!(part.kind(), LITERAL_PAT | RANGE_PAT | PATH_PAT)
                || parsed.text_of(part) == "Some"
        });
        if is_constant(node) || may_fail || node.has(AWAIT_KW) {
            continue;
        }
        let (label, start) = label_of(parsed, node);
        rewrite.replace(
            start..parsed.bytes(node).end,
            pieces![
                format!("match {into}::into_iter("),
                parsed.bytes(iterable),
                format!(
                    ") {{ mut {items} => {label}while let {}(",
                    parsed.prelude("option::Option::Some").unwrap_or_default()
                ),
                parsed.bytes(pattern),
                format!(") = {iterator}::next(&mut {items}) "),
                parsed.bytes(body),
                " }",
            ],
        );
    }
}

/// The condition is not negated, so it can be a `let`.
pub fn while_to_loop(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    for node in rewrite.found(parsed.all(WHILE_EXPR)) {
        let Some(condition) = part_after(node, WHILE_KW) else {
            continue;
        };
        if condition
            .descendants()
            .any(|part| matches!(part.kind(), BREAK_EXPR | CONTINUE_EXPR))
        {
            continue;
        }
        let ((label, start), end) = (label_of(parsed, node), parsed.bytes(node).end);
        rewrite.replace(
            start..end,
            pieces![
                format!("{label}loop {{ if "),
                parsed.bytes(condition).start..end,
                " else { break; } }"
            ],
        );
    }
}

/// Whether `node` names its enclosing function, which returns `impl Trait`. What rustc knows about
/// the hidden type at such a recursive use depends on the order of the branches.
fn inference_depends_on_order(parsed: &ParsedProgram, node: Node) -> bool {
    let mut functions = node.ancestors().filter(|outer| outer.kind() == FN);
    functions.any(|function| {
        let is_opaque = function.child(RET_TYPE).is_some_and(|result| {
            result
                .descendants()
                .any(|part| part.kind() == IMPL_TRAIT_TYPE)
        });
        let is_its_name = |token| Some(parsed.source().name(token)) == parsed.name_of(function);
        is_opaque && node.tokens().any(is_its_name)
    })
}

pub fn swap_branches(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    let branches = parsed.all(IF_EXPR).filter_map(|node| {
        let [condition, then, otherwise] = node.parts().collect::<Vec<_>>().try_into().ok()?;
        let binds = condition.descendants().any(|part| part.kind() == LET_EXPR);
        (!binds).then_some((node, [condition, then, otherwise]))
    });
    for (node, [condition, then, otherwise]) in rewrite.found(branches) {
        // An attribute is allowed on some branches but not on others, so it must not move.
        let (head, tail) = (parsed.bytes(then).end, parsed.bytes(otherwise).start);
        let has_attribute = parsed.text[head..tail].contains(['#', '/'])
            || [then, otherwise].iter().any(|branch| branch.has(ATTR));
        if has_attribute || inference_depends_on_order(parsed, node) {
            continue;
        }
        // Negating a literal that is not a `bool` would change the error, and `no_core` has no `!`.
        if condition.kind() == LITERAL && !matches!(parsed.text_of(condition), "true" | "false")
            || parsed.mentions("no_core")
        {
            continue;
        }
        let binds_tightly = matches!(
            condition.kind(),
            LITERAL
                | PATH_EXPR
                | CALL_EXPR
                | METHOD_CALL_EXPR
                | FIELD_EXPR
                | PAREN_EXPR
                | PREFIX_EXPR
                | MACRO_EXPR
        );
        let (open, close) = if binds_tightly {
            ("!", "")
        } else {
            ("!(", ")")
        };
        let (enter, leave) = if otherwise.kind() == IF_EXPR {
            (" { ", " } else ")
        } else {
            (" ", " else ")
        };
        let [condition, then, otherwise] =
            [condition, then, otherwise].map(|part| parsed.bytes(part));
        rewrite.replace(
            condition.start..otherwise.end,
            pieces![open, condition, close, enter, otherwise, leave, then],
        );
    }
}
