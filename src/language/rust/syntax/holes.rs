//! Finds the pairs of brackets whose content a fuzzer may mask.

use std::ops::Range;

use ra_ap_parser::T;
use ra_ap_rustc_lexer::TokenKind as Raw;

use super::parser::{Fragment, ParsedFile};
use super::source::{Source, TooDeep, opener};
use super::tree::Tree;
use crate::record::{Hole, HoleKind};

/// Every `()`, `[]`, `{}` and generic `<>` pair of `text`, in the order in which they open.
///
/// Any two are either apart or one inside the other. Brackets that match nothing are passed over.
pub fn holes(text: &str) -> Result<Vec<Hole>, TooDeep> {
    let file = ParsedFile::new(text)?;
    let source = &file.source;

    let mut closers: Vec<_> = source.all().map(|token| source.closer_of(token)).collect();
    let is_angle = |&token: &usize| source.kind(token) == Raw::Lt;
    let angles: Vec<usize> = source.all().filter(is_angle).collect();
    let has_angle = |body: &Range<usize>| {
        let next = angles.get(angles.partition_point(|&angle| angle < body.start));
        next.is_some_and(|angle| body.contains(angle))
    };
    let bodies = macro_bodies(source).filter(has_angle);
    let body_trees = bodies.filter_map(|body| read_generics_in(&file, body));
    let in_bodies = body_trees.flat_map(|tree| angle_pairs(&tree).collect::<Vec<_>>());
    let groups = enclosing_groups(source);
    for (open, close) in angle_pairs(&file.tree).chain(in_bodies) {
        // Error recovery can pair a `<` with a `>` on the far side of another bracket.
        if groups[open] == groups[close] {
            closers[open] = Some(close);
        }
    }

    let mut holes = Vec::new();
    let mut enclosing_ends: Vec<usize> = Vec::new();
    for (open, close) in closers.into_iter().enumerate() {
        let Some(close) = close else { continue };
        while enclosing_ends.pop_if(|end| *end < open).is_some() {}
        if enclosing_ends.last().is_none_or(|&end| close < end) {
            enclosing_ends.push(close);
            holes.push(Hole {
                kind: opener(source.kind(open)).unwrap_or(HoleKind::Angle),
                start: source.range(open).end,
                end: source.range(close).start,
            });
        }
    }
    Ok(holes)
}

/// For each token, the opener of the innermost `()`, `[]` or `{}` pair around it.
fn enclosing_groups(source: &Source) -> Vec<Option<usize>> {
    let mut open: Vec<usize> = Vec::new();
    let group_of = |token| {
        open.pop_if(|group| source.closer_of(*group) == Some(token));
        let group = open.last().copied();
        if source.closer_of(token).is_some() {
            open.push(token);
        }
        group
    };
    source.all().map(group_of).collect()
}

fn angle_pairs(tree: &Tree) -> impl Iterator<Item = (usize, usize)> {
    use ra_ap_parser::SyntaxKind::*;

    tree.nodes()
        .filter(|node| {
            matches!(
                node.kind(),
                GENERIC_ARG_LIST | GENERIC_PARAM_LIST | TYPE_ANCHOR | USE_BOUND_GENERIC_ARGS
            )
        })
        .filter_map(|node| {
            Some((
                node.child(T![<])?.first_token(),
                node.child(T![>])?.first_token(),
            ))
        })
}

/// The bodies of macro calls, and the right-hand sides of `macro_rules!` rules.
fn macro_bodies(source: &Source) -> impl Iterator<Item = Range<usize>> {
    let bangs = source
        .all()
        .skip(1)
        .filter(|&token| source.kind(token) == Raw::Bang);
    bangs.flat_map(|bang| {
        let mut openers = Vec::new();
        if source.word(bang - 1) == "macro_rules" {
            let rules = source.inside(bang + 2).unwrap_or_default();
            openers.extend(
                source
                    .outermost(rules)
                    .filter(|&t| source.kind(t - 1) == Raw::Gt),
            );
        } else if is_macro_name(source, bang - 1) {
            openers.push(bang + 1);
        }
        openers.into_iter().filter_map(|open| source.inside(open))
    })
}

/// Tells `name!(..)` from `if !(..)`.
fn is_macro_name(source: &Source, token: usize) -> bool {
    let keyword = ra_ap_parser::SyntaxKind::from_keyword;
    source.is_ident(token)
        && keyword(source.word(token), ra_ap_parser::Edition::Edition2015).is_none()
}

/// Expressions are tried first, so that `a < b, c > d` stays two comparisons.
fn read_generics_in(file: &ParsedFile, body: Range<usize>) -> Option<Tree> {
    [Fragment::Expressions, Fragment::Statements, Fragment::Types]
        .into_iter()
        .find_map(|fragment| file.parse_body(body.clone(), fragment))
}

#[cfg(test)]
mod tests;
