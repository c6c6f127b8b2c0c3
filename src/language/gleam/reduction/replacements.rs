//! Edits that put a value, or one of its own parts, in the place of an expression or a pattern.

use super::Kind::*;
use super::{Edit, Node, Place, Values, branches, literals, replace};
use crate::language::gleam::scopes::Sort;
use crate::language::gleam::tree::Role;

/// What an expression evaluated to, or else a guess, and then each expression within it.
pub fn of_expression(place: Place, values: &Values) -> Vec<Edit> {
    let (node, parent) = (place.node, place.parent());
    let is_called = matches!(parent.kind, Call) && parent.children[0].span == node.span;
    let is_step = matches!(parent.kind, Pipe | Use) && parent.last().span == node.span;
    if is_step || is_called && node.children.is_empty() {
        return Vec::new();
    }
    let known = values.of(node);
    let words = |words: &[&str]| Vec::from_iter(words.iter().map(|&word| word.to_owned()));
    let is_tested = matches!(parent.kind, Guard | Block | Unary)
        || parent.kind == Binary && matches!(parent.operator(), "&&" | "||");
    let mut texts = match known {
        _ if node.kind == Literal => literals::simpler(node.text),
        _ if place.is_within(Guard) && is_tested => words(&["True", "False"]),
        Some(known) => known.to_vec(),
        None if node.is_data() || node.kind == Panic => words(&["0"]),
        None if place.is_within(Guard) || place.is_within(Constant) => words(&["0", "\"\""]),
        None if node.kind == Echo => Vec::new(),
        None => words(&["panic", "0"]),
    };
    let mut inner = inner_expressions(node);
    inner.retain(|inner| {
        !(node.kind == Call && inner.span.start == node.span.start && inner.children.is_empty())
    });
    inner.retain(|inner| known.is_none() || !inner.is_data());
    inner.sort_by_key(|inner| std::cmp::Reverse(inner.text.len()));
    let is_operand = matches!(parent.kind, Binary | Pipe | Unary | Access | Segment);
    texts.extend(inner.into_iter().map(|inner| {
        if is_operand {
            inner.as_operand()
        } else {
            inner.name().to_owned()
        }
    }));
    texts.into_iter().map(|text| replace(node, text)).collect()
}

/// The expressions directly within a node, whatever else lies between.
fn inner_expressions<'a>(node: &'a Node<'a>) -> Vec<&'a Node<'a>> {
    let within = node.children.iter().flat_map(|child| match child.role {
        Role::Expression => vec![child],
        Role::Other => inner_expressions(child),
        Role::Pattern => Vec::new(),
    });
    within.collect()
}

pub fn of_pattern(place: Place) -> Vec<Edit> {
    let (node, symbols) = (place.node, place.symbols);
    let mut edits = match symbols
        .at(node)
        .filter(|symbol| symbol.sort == Sort::Variable)
    {
        Some(symbol) => vec![
            symbol
                .bindings
                .iter()
                .flat_map(|name| replace(name, "_"))
                .collect(),
        ],
        None if place.parent().kind == Call => Vec::new(),
        None => vec![replace(node, "_")],
    };
    match node.kind {
        Literal => edits.extend(
            literals::simpler(node.text)
                .into_iter()
                .map(|text| replace(node, text)),
        ),
        Alias | Prefix => edits.extend(node.children.iter().map(|part| replace(node, part.text))),
        _ => {}
    }
    edits.extend(branches::unwrapped(place));
    edits
}
