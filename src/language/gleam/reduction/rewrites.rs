//! Chooses the edits that rewrite a node, and has those for statements and constants.

use super::Kind::*;
use super::{Edit, Node, Place, Values, branches, calls, lines, replace, replacements};
use crate::language::gleam::tree::Role;

pub fn of(place: Place, values: &Values) -> Vec<Edit> {
    let node = place.node;
    let mut edits = match node.role {
        Role::Expression => replacements::of_expression(place, values),
        Role::Pattern => replacements::of_pattern(place),
        Role::Other => Vec::new(),
    };
    edits.extend(
        match node.kind {
            Pipe => vec![calls::pipe_as_call(node)],
            Use => vec![calls::use_as_call(place)],
            Call => vec![
                calls::capture_as_closure(node),
                calls::inlined_call(place),
                calls::without_labels(place),
            ],
            Let => vec![
                inlined_variable(place, Node::as_operand),
                as_echo(node),
                destructured(node),
            ],
            LetAssert => vec![as_echo(node), assertion_as_case(place)],
            Assert => vec![as_echo(node)],
            Clause => vec![branches::clause_for_each_alternative(node)],
            Constant => vec![
                inlined_variable(place, Node::as_operand),
                inlined_variable(place, |value| format!("{{ {} }}", value.text)),
                constant_as_function(place),
            ],
            Guard => vec![branches::guard_as_statement(place.parent())],
            Case => [branches::numbered_clauses(node)]
                .into_iter()
                .chain(branches::plain_cases(node))
                .collect(),
            Echo => vec![echo_within_block(place)],
            Block => vec![without_braces(place)],
            Variable | Binding if node.is_shorthand() => vec![Some(replace(node, node.name()))],
            _ => Vec::new(),
        }
        .into_iter()
        .flatten(),
    );
    edits
}

/// Puts the value of a `let` or a constant wherever it is used.
fn inlined_variable<'a>(place: Place<'a>, written: fn(&Node<'a>) -> String) -> Option<Edit> {
    let node = place.node;
    let symbol = place
        .symbols
        .at(node.child(Name).or(node.child(Binding))?)?;
    let value = written(node.children_as(Role::Expression).next()?);
    let uses = symbol.uses.iter().flat_map(|name| replace(name, &value));
    (!symbol.uses.is_empty()).then(|| uses.chain(replace(node, "")).collect())
}

/// `let #(a, b) = #(1, 2)` as one `let` for each element.
fn destructured(node: &Node) -> Option<Edit> {
    let (pattern, value) = (&node.children[0], node.last());
    let pairs = pattern.children.iter().zip(&value.children);
    let lets = pairs.map(|(pattern, value)| format!("let {} = {}\n", pattern.text, value.text));
    (pattern.kind == Tuple && value.kind == Tuple).then(|| replace(node, String::from_iter(lets)))
}

/// Prints the value of a statement, so that what follows it may go.
fn as_echo(statement: &Node) -> Option<Edit> {
    let value = statement.children_as(Role::Expression).next()?;
    Some(replace(statement, format!("echo {}", value.text)))
}

fn assertion_as_case(place: Place) -> Option<Edit> {
    let (node, rest) = (place.node, place.later_siblings());
    let (pattern, value) = (
        node.children[0].text,
        node.children_as(Role::Expression).next()?.text,
    );
    let then = if rest.is_empty() {
        "0".to_owned()
    } else {
        format!("{{\n{}}}", lines(rest))
    };
    let case = format!("case {value} {{\n{pattern} -> {then}\n_ -> panic\n}}");
    Some(vec![(
        node.span.start..rest.last().unwrap_or(node).span.end,
        case,
    )])
}

/// Moves the value of a constant that nothing uses into a function.
fn constant_as_function(place: Place) -> Option<Edit> {
    let (constant, name) = (place.node, place.node.child(Name)?);
    let function = format!("pub fn {}() {{\n{}\n}}", name.text, constant.last().text);
    place
        .symbols
        .at(name)?
        .uses
        .is_empty()
        .then(|| replace(constant, function))
}

/// The statement `echo { a b }` as `a` and `echo b`.
fn echo_within_block(place: Place) -> Option<Edit> {
    let (last, earlier) = place.node.child(Block)?.children.split_last()?;
    matches!(place.parent().kind, Body | Block)
        .then(|| replace(place.node, format!("{}echo {}", lines(earlier), last.text)))
}

fn without_braces(place: Place) -> Option<Edit> {
    let is_statement = matches!(place.parent().kind, Body | Block);
    (is_statement || place.node.children.len() == 1)
        .then(|| replace(place.node, lines(&place.node.children).trim_end()))
}
