//! Guesses from the compiler's output which items cause a fault.

use std::collections::HashSet;

use ra_ap_parser::SyntaxKind::*;

use super::draft::Edit;
use crate::language::rust::syntax::{Node, ParsedFile};

/// Cuts every item except those that `hint` names, and those linked to them by a shared name.
pub fn all_others(file: &ParsedFile, hint: &str) -> Vec<Edit> {
    let source = &file.source;
    let root = file.tree.nodes().filter(|node| node.kind() == SOURCE_FILE);
    // Imports are kept, since the names that they bring in are not known.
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
    let mut wanted: HashSet<&str> = hint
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
