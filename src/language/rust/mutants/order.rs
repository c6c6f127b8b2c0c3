//! Operators that shuffle lists whose order means nothing.

use std::ops::Range;

use ra_ap_parser::SyntaxKind::*;
use rand::seq::SliceRandom;

use super::parsed_program::ParsedProgram;
use super::rewrite::{Rewrite, pieces};
use crate::language::rust::syntax::Node;

/// Shuffles the texts at `places`. The new order always differs from the original.
fn shuffle(places: Vec<Range<usize>>, rewrite: &mut Rewrite) {
    let (Some(first), Some(last)) = (places.first(), places.last()) else {
        return;
    };
    let mut moved = places.clone();
    moved.shuffle(&mut rewrite.rng);
    if moved == places {
        moved.rotate_left(1);
    }
    let gaps = places
        .windows(2)
        .map(|pair| pair[0].end..pair[1].start)
        .chain(std::iter::once(0..0));
    let with = moved
        .into_iter()
        .zip(gaps)
        .flat_map(|(item, gap)| pieces![item, gap]);
    rewrite.replace(first.start..last.end, with.collect());
}

fn shuffle_nodes<'t>(
    parsed: &ParsedProgram,
    lists: impl Iterator<Item = Vec<Node<'t>>>,
    rewrite: &mut Rewrite,
) {
    for list in rewrite.found(lists.filter(|list| list.len() >= 2)) {
        shuffle(
            list.into_iter().map(|node| parsed.bytes(node)).collect(),
            rewrite,
        );
    }
}

/// Searches tokens and not the tree, so that derives inside macros are found too.
pub fn derives(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    let source = parsed.source();
    let openers = source.all().skip(2).filter(|&token| {
        [token - 2, token - 1, token].map(|token| source.word(token)) == ["[", "derive", "("]
    });
    let traits = |inside: Range<usize>| {
        let tokens: Vec<usize> = inside.collect();
        let path = |path: &[usize]| Some(parsed.bytes_of(*path.first()?..path.last()? + 1));
        let is_plain = tokens
            .iter()
            .all(|&token| source.is_ident(token) || matches!(source.word(token), ":" | ","));
        tokens
            .split(|&token| source.word(token) == ",")
            .filter_map(path)
            .filter(|_| is_plain)
            .collect::<Vec<_>>()
    };
    let lists = openers.filter_map(|open| source.inside(open)).map(traits);
    for list in rewrite.found(lists.filter(|list| list.len() >= 2)) {
        shuffle(list, rewrite);
    }
}

pub fn bounds(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    let lists = parsed.all(TYPE_BOUND_LIST).map(|list| {
        let mut bounds: Vec<Node> = list.parts().collect();
        rewrite.has_construct |= bounds.len() >= 2;
        // A trait object without `dyn` cannot begin with just any bound.
        if list
            .parent()
            .is_some_and(|object| object.kind() == DYN_TRAIT_TYPE && !object.has(DYN_KW))
        {
            bounds.retain(|bound| !bound.has(LIFETIME));
        }
        bounds
    });
    let lists: Vec<_> = lists.collect();
    shuffle_nodes(parsed, lists.into_iter(), rewrite);
}

/// Shuffles the names inside `use` braces, and the `use` items within each module or block.
pub fn imports(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    let in_braces = parsed.all(USE_TREE_LIST).map(|list| list.parts().collect());
    let scopes = parsed
        .nodes()
        .filter(|node| matches!(node.kind(), SOURCE_FILE | ITEM_LIST | STMT_LIST));
    let siblings = scopes.flat_map(|scope| {
        let parts: Vec<Node> = scope.parts().collect();
        // A macro can be imported only below its definition.
        let groups = parts.split(|part| part.kind() == MACRO_RULES);
        groups
            .map(|group| {
                group
                    .iter()
                    .copied()
                    .filter(|part| part.kind() == USE)
                    .collect()
            })
            .collect::<Vec<_>>()
    });
    shuffle_nodes(parsed, in_braces.chain(siblings), rewrite);
}
