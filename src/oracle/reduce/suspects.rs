//! A first guess at the items that a fault lies in, from what the compiler said as it broke.

use std::collections::HashSet;

use ra_ap_parser::SyntaxKind::*;

use super::draft::Edit;
use crate::language::rust::syntax::{Node, ParsedFile};

/// Cuts every item but those that `clue` names, and those tied to them by a name.
pub fn all_others(file: &ParsedFile, clue: &str) -> Vec<Edit> {
    let source = &file.source;
    let root = file.tree.nodes().filter(|node| node.kind() == SOURCE_FILE);
    // What an import brings in is not known, so it stays.
    let items = root
        .flat_map(Node::children)
        .filter(|item| !item.is_token() && !matches!(item.kind(), ATTR | USE | EXTERN_CRATE));
    let mut others = Vec::from_iter(items);
    let defined: HashSet<&str> = others
        .iter()
        .filter_map(|item| Some(source.word(item.child(NAME)?.first_token())))
        .collect();
    let names_in = |item: &Node| {
        Vec::from_iter(
            item.tokens()
                .map(|token| source.word(token))
                .filter(|word| defined.contains(word)),
        )
    };
    let mut wanted: HashSet<&str> = clue
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| defined.contains(word))
        .collect();
    loop {
        let kept = Vec::from_iter(others.extract_if(.., |item| {
            names_in(item).iter().any(|name| wanted.contains(name))
        }));
        if kept.is_empty() {
            break;
        }
        wanted.extend(kept.iter().flat_map(names_in));
    }
    let edit: Edit = others
        .into_iter()
        .map(|item| (item.tokens(), String::new()))
        .collect();
    Vec::from_iter((!wanted.is_empty()).then_some(edit))
}
