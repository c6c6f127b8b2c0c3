//! Edits that write pipes, `use`, captures and labels as plain calls, and that inline a call.

use super::Kind::*;
use super::{Edit, Node, Place, lines, replace};
use crate::language::gleam::scopes::Sort;
use crate::language::gleam::tree::Role;

/// For a variable that an edit needs. If the program has the name already, the edit may just fail.
const NEW_NAME: &str = "z0";

fn arguments<'a>(call: &'a Node<'a>) -> Vec<&'a str> {
    call.children_of(Argument)
        .map(|argument| argument.text)
        .collect()
}

fn placeholder<'a>(call: &'a Node<'a>) -> Option<&'a Node<'a>> {
    call.children_of(Argument)
        .find_map(|argument| argument.child(Placeholder))
}

/// The text of `outer`, with `new` in the place of `inner`.
fn text_with(outer: &Node, inner: &Node, new: &str) -> String {
    let (start, end) = (
        inner.span.start - outer.span.start,
        inner.span.end - outer.span.start,
    );
    [&outer.text[..start], new, &outer.text[end..]].concat()
}

pub fn pipe_as_call(pipe: &Node) -> Option<Edit> {
    let (value, step) = (pipe.children[0].text, pipe.last());
    let call = match (step.kind, placeholder(step)) {
        (Echo, _) => format!("{{ echo {value} }}"),
        (_, Some(placeholder)) => text_with(step, placeholder, value),
        (Call, None) => format!(
            "{}({})",
            step.children[0].text,
            [vec![value], arguments(step)].concat().join(", ")
        ),
        _ => format!("{}({value})", step.text),
    };
    Some(replace(pipe, call))
}

pub fn use_as_call(place: Place) -> Option<Edit> {
    let (node, rest) = (place.node, place.later_siblings());
    let (mut names, mut patterns) = (Vec::new(), String::new());
    for (number, parameter) in node.children_of(Parameter).enumerate() {
        if matches!(parameter.children[0].kind, Binding | Discard) {
            names.push(parameter.text.to_owned());
        } else {
            names.push(format!("{NEW_NAME}{number}"));
            patterns += &format!("let {} = {NEW_NAME}{number}\n", parameter.text);
        }
    }
    let callback = format!(
        "fn({}) {{\n{patterns}{}}}",
        names.join(", "),
        if rest.is_empty() {
            "panic\n".into()
        } else {
            lines(rest)
        }
    );
    let (function, mut given) = match node.last() {
        call if call.kind == Call => (call.children[0].text, arguments(call)),
        function => (function.text, Vec::new()),
    };
    // An argument without a label may not follow one with a label.
    let labelled = node
        .last()
        .children_of(Argument)
        .filter(|own| own.label().is_some())
        .count();
    given.insert(given.len() - labelled, &callback);
    Some(vec![(
        node.span.start..rest.last().unwrap_or(node).span.end,
        format!("{function}({})", given.join(", ")),
    )])
}

pub fn capture_as_closure(call: &Node) -> Option<Edit> {
    let body = text_with(call, placeholder(call)?, NEW_NAME);
    Some(replace(call, format!("fn({NEW_NAME}) {{ {body} }}")))
}

/// The function, closure or variant that `call` calls, and its arguments in the order of the parameters.
/// A pattern may leave some out.
fn callee<'a>(place: Place<'a>) -> Option<(&'a Node<'a>, Vec<Option<&'a Node<'a>>>)> {
    let (call, called) = (place.node, &place.node.children[0]);
    let callee = match called.kind {
        Closure => called,
        _ => {
            place
                .symbols
                .at(called)
                .filter(|symbol| symbol.sort != Sort::Variable)?
                .owner
        }
    };
    let given = || {
        call.children_of(Argument)
            .filter(|argument| argument.last().kind != Spread)
    };
    let mut unlabelled = given().filter(|argument| argument.label().is_none());
    let in_order = callee.children_of(Parameter).map(|parameter| {
        let labelled = given()
            .find(|argument| argument.label().is_some() && argument.label() == parameter.label());
        labelled.or_else(|| unlabelled.next()).map(Node::last)
    });
    Some((callee, in_order.collect()))
}

pub fn without_labels(place: Place) -> Option<Edit> {
    let (call, (_, arguments)) = (place.node, callee(place)?);
    let missing = (call.role == Role::Pattern).then_some("_");
    let arguments = arguments
        .into_iter()
        .map(|argument| argument.map(Node::name).or(missing));
    let arguments = arguments.collect::<Option<Vec<_>>>()?.join(", ");
    Some(replace(
        call,
        format!("{}({arguments})", call.children[0].text),
    ))
}

/// Puts the body of a closure, or of a function that is used once, in the place of its call.
pub fn inlined_call(place: Place) -> Option<Edit> {
    let (call, (function, arguments)) = (place.node, callee(place)?);
    let mut lets = String::new();
    for (parameter, argument) in function.children_of(Parameter).zip(arguments) {
        let name = &parameter.text
            [parameter.children_as(Role::Pattern).next()?.span.start - parameter.span.start..];
        lets += &format!("let {name} = {}\n", argument?.name());
    }
    let mut edit = replace(
        call,
        format!("{{\n{lets}{}}}", lines(&function.child(Body)?.children)),
    );
    if function.kind == Function {
        let is_used_once = place.symbols.at(&call.children[0])?.uses.len() == 1;
        (is_used_once && !function.span.contains(&call.span.start)).then_some(())?;
        edit.extend(replace(function, ""));
    }
    Some(edit)
}
