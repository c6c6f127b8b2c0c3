//! Names the constructs that are left in a reduced program. docs/gleam.md lists them.

use std::collections::BTreeSet;

use super::parser;
use super::reduction::is_plain;
use super::scopes::{Sort, Symbols};
use super::tree::Kind::*;
use super::tree::{Node, Role};

pub fn of(text: &str) -> BTreeSet<&'static str> {
    let mut found = BTreeSet::new();
    let Some(module) = parser::parse(text) else {
        return found;
    };
    visit(&module, false, &mut found);
    let symbols = Symbols::of(&module);
    for symbol in &symbols.all {
        found.extend(symbols.is_namesake(symbol).then_some("reused name"));
        found.extend((!is_plain(symbol.name)).then_some(match symbol.sort {
            Sort::Variable => "name of a variable",
            Sort::Definition => "name of a function",
            Sort::Constructor => "name of a constructor",
            Sort::Type => "name of a type",
            Sort::Label => "name of a label",
        }));
    }
    found
}

fn visit(node: &Node, is_in_guard: bool, found: &mut BTreeSet<&'static str>) {
    found.extend(match (node.kind, node.role) {
        (Guard, _) => Some("guard"),
        (Prefix, _) => Some("string prefix"),
        (BitArray, Role::Pattern) => Some("bit array pattern"),
        (BitArray, _) => Some("bit array"),
        (Pipe, _) => Some("pipe"),
        (Use, _) => Some("use"),
        (Assert, _) => Some("assert"),
        (LetAssert, _) => Some("let assert"),
        (Constant, _) => Some("constant"),
        _ => None,
    });
    node.children
        .iter()
        .for_each(|child| visit(child, is_in_guard || node.kind == Guard, found));
}
