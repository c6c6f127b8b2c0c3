//! Edits that put something plainer in the place of an expression, a pattern or a statement.

use super::Kind::*;
use super::{Edit, Node, Place, Values, lines, literals, replace};
use crate::language::gleam::scopes::Sort;
use crate::language::gleam::tree::Role;

/// For a variable that an edit needs. If the program has the name already, the edit may just fail.
const NEW_NAME: &str = "z0";

pub fn of(place: Place, values: &Values) -> Vec<Edit> {
    let node = place.node;
    let mut edits = match node.role {
        Role::Expression => replacements(place, values),
        Role::Pattern => patterns(place),
        Role::Other => Vec::new(),
    };
    edits.extend(
        match node.kind {
            Pipe => vec![pipe_as_call(node)],
            Use => vec![use_as_call(place)],
            Call => vec![
                capture_as_closure(node),
                inlined_call(place),
                without_labels(place),
            ],
            Let => vec![
                inlined_variable(place, Node::as_operand),
                as_echo(node),
                destructured(node),
            ],
            LetAssert => vec![as_echo(node), assertion_as_case(place)],
            Assert => vec![as_echo(node)],
            Clause => vec![clause_for_each_alternative(node)],
            Constant => vec![
                inlined_variable(place, Node::as_operand),
                inlined_variable(place, |value| format!("{{ {} }}", value.text)),
                constant_as_function(place),
            ],
            Guard => vec![guard_as_statement(place.parent())],
            Case => [numbered_clauses(node)]
                .into_iter()
                .chain(plain_cases(node))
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

/// The expressions directly within a node, whatever else lies between.
fn inner_expressions<'a>(node: &'a Node<'a>) -> Vec<&'a Node<'a>> {
    let within = node.children.iter().flat_map(|child| match child.role {
        Role::Expression => vec![child],
        Role::Other => inner_expressions(child),
        Role::Pattern => Vec::new(),
    });
    within.collect()
}

/// What an expression evaluated to, or else a guess, and then each expression within it.
fn replacements(place: Place, values: &Values) -> Vec<Edit> {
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

fn patterns(place: Place) -> Vec<Edit> {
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
    edits.extend(unwrapped(place));
    edits
}

/// For a pattern within the only structure that a `case` matches, as in `Ok(p)`: matches the part itself.
fn unwrapped(place: Place) -> Option<Edit> {
    let [.., case, _, alternative] = place.ancestors else {
        return None;
    };
    let (outer, subject) = (place.node, &case.children[0]);
    if alternative.kind != Alternative
        || alternative.children.len() > 1
        || outer.kind != subject.kind
    {
        return None;
    }
    fn parts<'a>(whole: &'a Node<'a>) -> Vec<&'a Node<'a>> {
        let parts = whole.children.iter().skip((whole.kind == Call).into());
        parts
            .map(|part| {
                if part.kind == Argument {
                    part.last()
                } else {
                    part
                }
            })
            .collect()
    }
    matches!(outer.kind, Tuple | List | Call).then_some(())?;
    let (column, _) = parts(outer)
        .into_iter()
        .enumerate()
        .max_by_key(|(_, part)| part.text.len())?;
    let patterns = case
        .children
        .iter()
        .flat_map(|clause| clause.children_of(Alternative))
        .flat_map(|own| &own.children);
    let mut edit = replace(subject, parts(subject).get(column)?.name());
    for pattern in patterns.filter(|pattern| pattern.kind == outer.kind) {
        edit.extend(replace(
            pattern,
            parts(pattern).get(column).map_or("_", |part| part.name()),
        ));
    }
    Some(edit)
}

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

fn pipe_as_call(pipe: &Node) -> Option<Edit> {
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

fn use_as_call(place: Place) -> Option<Edit> {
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

fn capture_as_closure(call: &Node) -> Option<Edit> {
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

fn without_labels(place: Place) -> Option<Edit> {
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
fn inlined_call(place: Place) -> Option<Edit> {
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

/// Makes a `case` say only which clause it took.
fn numbered_clauses(case: &Node) -> Option<Edit> {
    let clauses = case.children_of(Clause).zip(0_u32..);
    Some(
        clauses
            .flat_map(|(clause, number)| replace(clause.last(), number.to_string()))
            .collect(),
    )
}

/// The same `case` on a number, with each clause in turn as the one that is taken.
fn plain_cases(case: &Node) -> Vec<Option<Edit>> {
    let clauses = Vec::from_iter(case.children_of(Clause));
    let taking = |(taken, keeps_guards): (usize, bool)| {
        let lines = clauses.iter().enumerate().map(|(place, clause)| {
            let pattern = if place + 1 == clauses.len() {
                "_"
            } else if place == taken {
                "0"
            } else {
                "1"
            };
            let guard = clause.child(Guard).filter(|_| keeps_guards);
            format!(
                "{pattern} {} -> {}\n",
                guard.map_or("", |guard| guard.text),
                clause.last().text
            )
        });
        Some(replace(
            case,
            format!("case 0 {{\n{}}}", String::from_iter(lines)),
        ))
    };
    (0..clauses.len())
        .filter(|_| clauses.len() <= 2)
        .flat_map(|taken| [(taken, false), (taken, true)])
        .map(taking)
        .collect()
}

fn clause_for_each_alternative(clause: &Node) -> Option<Edit> {
    let rest = &clause.text[clause.children_of(Alternative).last()?.span.end - clause.span.start..];
    let clauses = clause
        .children_of(Alternative)
        .map(|alternative| format!("{}{rest}\n", alternative.text));
    Some(replace(clause, String::from_iter(clauses)))
}

/// Evaluates the condition of a guard in the clause's value instead.
pub fn guard_as_statement(clause: &Node) -> Option<Edit> {
    let (guard, value) = (clause.child(Guard)?, clause.last());
    Some(
        [
            replace(guard, ""),
            replace(
                value,
                format!("{{\n{}\n{}\n}}", guard.last().text, value.text),
            ),
        ]
        .concat(),
    )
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
