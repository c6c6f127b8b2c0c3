//! Operators that move bounds between a list of generic parameters and a `where` clause.

use ra_ap_parser::SyntaxKind::*;

use super::parsed_program::{ParsedProgram, attributes};
use super::rewrite::{Piece, Rewrite, pieces};
use crate::language::rust::syntax::Node;

/// The items that can have both generic parameters and a `where` clause, each with its type and
/// lifetime parameters.
fn generic_items<'t>(parsed: &'t ParsedProgram) -> impl Iterator<Item = (Node<'t>, Vec<Node<'t>>)> {
    let items = parsed
        .nodes()
        .filter(|node| matches!(node.kind(), FN | IMPL | STRUCT | ENUM | UNION | TRAIT));
    items.filter_map(|item| {
        let parameters = item.child(GENERIC_PARAM_LIST)?.parts();
        Some((
            item,
            parameters
                .filter(|parameter| parameter.kind() != CONST_PARAM)
                .collect(),
        ))
    })
}

fn name_of(parameter: Node) -> Option<Node> {
    parameter.child(NAME).or(parameter.child(LIFETIME))
}

fn bounds_of(node: Node) -> Option<Node> {
    node.child(TYPE_BOUND_LIST)
        .filter(|bounds| bounds.parts().next().is_some())
}

fn joined(parts: impl IntoIterator<Item = Vec<Piece>>, between: &str) -> Vec<Piece> {
    Vec::from_iter(parts).join(&Piece::from(between))
}

pub fn bounds_to_where(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    for (item, parameters) in generic_items(parsed) {
        let bounded = parameters
            .into_iter()
            .filter_map(|parameter| Some((parameter, name_of(parameter)?, bounds_of(parameter)?)));
        let mut bounded = rewrite.found(bounded);
        // An attribute such as `cfg` on a parameter would not apply to its moved bounds.
        bounded.retain(|&(parameter, ..)| attributes(parameter).next().is_none());
        let (Some(last), false) = (item.children().last(), bounded.is_empty() || item.has(EQ))
        else {
            continue;
        };
        let mut predicates = Vec::new();
        for (_, name, bounds) in bounded {
            rewrite.replace(parsed.bytes(name).end..parsed.bytes(bounds).end, Vec::new());
            predicates.push(pieces![parsed.text_of(name), ": ", parsed.bytes(bounds)]);
        }
        let predicates = joined(predicates, ", ");
        match item
            .child(WHERE_CLAUSE)
            .and_then(|clause| clause.child(WHERE_KW))
        {
            Some(keyword) => rewrite.replace(
                parsed.bytes(keyword),
                [pieces!["where "], predicates, pieces![","]].concat(),
            ),
            None => {
                let end = parsed.source().range(last.first_token());
                let (before, after) = if last.kind() == SEMICOLON {
                    (" where ", "")
                } else {
                    ("where ", " ")
                };
                let space = if parsed.text[..end.start].ends_with(char::is_whitespace)
                    || after.is_empty()
                {
                    ""
                } else {
                    " "
                };
                rewrite.replace(
                    end.clone(),
                    [pieces![space, before], predicates, pieces![after, end]].concat(),
                );
            }
        }
    }
}

pub fn bounds_to_parameters(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    for (item, parameters) in generic_items(parsed) {
        let Some(clause) = item.child(WHERE_CLAUSE) else {
            continue;
        };
        let mut left: Vec<Node> = clause.parts().collect();
        let before = left.len();
        for parameter in parameters {
            let Some(name) = name_of(parameter) else {
                continue;
            };
            let is_about_it = |predicate: &mut Node| {
                predicate
                    .children()
                    .next()
                    .is_some_and(|first| parsed.text_of(first) == parsed.text_of(name))
                    && bounds_of(*predicate).is_some()
            };
            let moved: Vec<Node> = rewrite.found(left.extract_if(.., is_about_it));
            if moved.is_empty() {
                continue;
            }
            // Bound by bound, since a list may end in `+`.
            let lists = [parameter].into_iter().chain(moved).filter_map(bounds_of);
            let bounds = lists
                .flat_map(Node::parts)
                .map(|bound| pieces![parsed.bytes(bound)]);
            let end = parameter
                .child(TYPE_BOUND_LIST)
                .or(parameter.child(COLON))
                .unwrap_or(name);
            let written = parsed.bytes_of(name.first_token()..end.tokens().end);
            rewrite.replace(
                written,
                [pieces![parsed.text_of(name), ": "], joined(bounds, " + ")].concat(),
            );
        }
        if left.len() < before {
            let keyword = if left.is_empty() { "" } else { "where " };
            let left = left
                .into_iter()
                .map(|predicate| pieces![parsed.bytes(predicate)]);
            rewrite.replace(
                parsed.bytes(clause),
                [pieces![keyword], joined(left, ", ")].concat(),
            );
        }
    }
}

pub fn name_impl_traits(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    let source = parsed.source();
    for function in parsed.all(FN) {
        let (Some(list), Some(name)) = (function.child(PARAM_LIST), function.child(NAME)) else {
            continue;
        };
        let hidden = rewrite.found(
            list.descendants()
                .filter(|node| node.kind() == IMPL_TRAIT_TYPE),
        );
        let is_call = |token| {
            source.word(token) == parsed.text_of(name)
                && (source.word(token + 1), source.word(token + 3)) == (":", "<")
        };
        // A turbofish or a `use<..>` that lists the generic parameters would miss the new ones.
        let is_listed = || {
            source.all().any(is_call)
                || function
                    .descendants()
                    .any(|node| node.kind() == USE_BOUND_GENERIC_ARGS)
        };
        // A nested `impl Trait` is legal only as an associated type, and even there it may name a
        // lifetime of an enclosing `for<..>`, which a generic parameter cannot.
        let may_not_nest = |outer: Node| {
            outer.descendants().any(|part| {
                part.kind() == FOR_BINDER || part.kind() == TYPE_ARG && part.has(IMPL_TRAIT_TYPE)
            })
        };
        let is_plain = |&node: &Node| {
            let mut within = node.ancestors().take_while(|outer| outer.kind() != FN);
            let is_elided = |part: Node| {
                let is_in_call = part
                    .ancestors()
                    .take_while(|outer| outer.kind() != PARAM)
                    .any(|outer| {
                        matches!(
                            outer.kind(),
                            PARENTHESIZED_ARG_LIST | RET_TYPE | FN_PTR_TYPE
                        )
                    });
                !is_in_call
                    && (part.kind() == REF_TYPE && !part.has(LIFETIME)
                        || parsed.text_of(part) == "'_")
            };
            !within.any(|outer| {
                matches!(
                    outer.kind(),
                    FN_PTR_TYPE | PARENTHESIZED_ARG_LIST | RET_TYPE | TYPE_ANCHOR | CONST_ARG
                )
            }) && !node.descendants().any(is_elided)
                && node
                    .ancestors()
                    .filter(|outer| outer.kind() == IMPL_TRAIT_TYPE)
                    .all(|outer| !may_not_nest(outer))
        };
        if hidden.is_empty() || !hidden.iter().all(is_plain) || is_listed() {
            continue;
        }
        let mut added = Vec::new();
        for (node, letter) in hidden.into_iter().zip(1..) {
            let Some(bounds) = bounds_of(node) else {
                continue;
            };
            let parameter = parsed.fresh(&format!("Param{letter}"));
            rewrite.replace(parsed.bytes(node), pieces![&*parameter]);
            added.push(pieces![parameter, ": ", parsed.bytes(bounds)]);
        }
        let added = joined(added, ", ");
        match function
            .child(GENERIC_PARAM_LIST)
            .and_then(|list| list.child(R_ANGLE))
        {
            Some(close) => {
                let comma = if matches!(source.word(close.first_token() - 1), "," | "<") {
                    ""
                } else {
                    ", "
                };
                rewrite.replace(
                    parsed.bytes(close),
                    [pieces![comma], added, pieces![parsed.bytes(close)]].concat(),
                );
            }
            None => rewrite.replace(
                parsed.bytes(name),
                [pieces![parsed.bytes(name), "<"], added, pieces![">"]].concat(),
            ),
        }
    }
}
