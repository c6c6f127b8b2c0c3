//! Names what a reduced program cannot do without. docs/gleam.md lists the constructs.
//!
//! A reduced program also holds whatever it takes to bring values to the bug, such as `let`, calls,
//! tuples and `case`. That differs between programs with one bug, so it is not named.

use std::collections::BTreeSet;

use super::parser;
use super::reduction::{is_plain, is_plainly_spelled};
use super::scopes::{Sort, Symbols};
use super::tree::Kind::*;
use super::tree::{Node, Role};

/// The constructs of the first rank that has any. Reduction changes a name, a spelling or an operator
/// without changing anything else, so one that is left is surely needed, whereas a value may only be at hand.
pub fn of(text: &str) -> BTreeSet<&'static str> {
    let Some(module) = parser::parse(text) else {
        return BTreeSet::new();
    };
    let named =
        |name: fn(&Node) -> Option<&'static str>| module.descendants().filter_map(name).collect();
    let ranks = [
        names_and_spellings(&module),
        named(operator_in_a_guard),
        named(construct),
        named(operation_or_value),
    ];
    ranks
        .into_iter()
        .find(|rank| !rank.is_empty())
        .unwrap_or_default()
}

fn names_and_spellings(module: &Node) -> BTreeSet<&'static str> {
    let (symbols, mut found) = (Symbols::of(module), BTreeSet::new());
    for symbol in &symbols.all {
        found.extend(symbols.is_namesake(symbol).then_some("reused name"));
        found.extend((!is_plain(symbol.name)).then_some(match symbol.sort {
            Sort::Variable => "name of a variable",
            Sort::Definition => "name of a function or constant",
            Sort::Constructor => "name of a constructor",
            Sort::Type => "name of a type",
            Sort::Label => "name of a label",
        }));
    }
    let literals = module
        .descendants()
        .filter(|node| node.kind == Literal && !is_plainly_spelled(node.text));
    found.extend(literals.map(|literal| match literal.text.starts_with('"') {
        true => "escape in a string",
        false => "spelling of a number",
    }));
    found
}

fn operator_in_a_guard(node: &Node) -> Option<&'static str> {
    let parts = node.descendants().take_while(|_| node.kind == Guard);
    parts
        .filter(|part| part.kind == Binary)
        .find_map(|part| match part.operator() {
            "/" | "%" | "/." => Some("division in a guard"),
            "||" => Some("`||` in a guard"),
            _ => None,
        })
}

fn construct(node: &Node) -> Option<&'static str> {
    Some(match node.kind {
        Guard => "guard",
        Clause if node.children_of(Alternative).count() > 1 => "alternatives",
        Prefix => "string prefix",
        BitArray if node.role == Role::Pattern => "bit array pattern",
        Segment if node.children[0].role == Role::Pattern => return segment(node),
        Argument if node.last().kind == Spread && !node.last().children.is_empty() => {
            "record update"
        }
        Placeholder => "capture",
        Pipe => "pipe",
        Use => "use",
        Assert => "assert",
        LetAssert => "let assert",
        Constant => "constant",
        Import => "import",
        _ => return None,
    })
}

fn operation_or_value(node: &Node) -> Option<&'static str> {
    match node.kind {
        Binary if matches!(node.operator(), "/" | "%" | "/.") => Some("division"),
        Binary if matches!(node.operator(), "==" | "!=") => Some("equality"),
        BitArray => Some("bit array"),
        Segment => segment(node),
        _ => None,
    }
}

fn segment(segment: &Node) -> Option<&'static str> {
    let value = segment.children[0].text;
    let has_option = |start: &str| {
        segment
            .children_of(SegmentOption)
            .any(|option| option.text.starts_with(start))
    };
    if has_option("utf") || value.starts_with('"') {
        return Some("string segment");
    }
    (has_option("float") || value.contains('.') && segment.children[0].kind == Literal)
        .then_some("float segment")
}
