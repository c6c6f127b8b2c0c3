//! The ways to make a program smaller, in the order in which they are worth trying.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use ra_ap_parser::SyntaxKind::*;

use super::chains::Chains;
use super::draft::Edit;
use crate::language::rust::syntax::{Class, Node, ParsedFile, Source};

/// How far below a node its replacement is looked for.
const HOIST_DEPTH: usize = 4;
/// Only an expression with more tokens than this is worth replacing by `loop{}`, which fits any
/// type.
const LOOP_TOKENS: usize = 6;

pub fn cut(tokens: Range<usize>) -> Edit {
    vec![(tokens, String::new())]
}

/// Cuts and replacements: the outermost first, and among those the largest.
pub fn cuts(file: &ParsedFile) -> Vec<Edit> {
    let (source, mut edits) = (&file.source, Vec::new());
    let chains = Chains::of(file);
    // The ends of the lists around the node at hand.
    let mut open_lists = Vec::new();
    for chain in &chains.all {
        let depth = chain
            .outermost()
            .ancestors()
            .filter(|outer| is_list(*outer))
            .count();
        edits.extend(chain.halvings().into_iter().map(|edit| (depth, edit)));
    }
    for node in file.tree.nodes().filter(|node| !node.tokens().is_empty()) {
        while open_lists
            .pop_if(|end| *end <= node.first_token())
            .is_some()
        {}
        let depth = open_lists.len();
        open_lists.extend(is_list(node).then_some(node.tokens().end));
        if chains.has_inside(node) {
            continue;
        }
        let own = removal(node, source)
            .into_iter()
            .chain(simplest(node))
            .chain(hoists(node));
        edits.extend(own.map(|edit| (depth, edit)));
        if is_list(node) {
            let members: Vec<Range<usize>> = members(node).collect();
            let join = |run: &[Range<usize>]| {
                cut(with_separator(run[0].start..run[run.len() - 1].end, source))
            };
            edits.extend(
                halvings(&members, 3)
                    .into_iter()
                    .map(|run| (depth + 1, join(run))),
            );
        }
    }
    let size = |edit: &Edit| edit.iter().map(|(tokens, _)| tokens.len()).sum::<usize>();
    edits.sort_by_key(|(depth, edit)| (*depth, Reverse((size(edit), edit[0].0.start))));
    edits
        .into_iter()
        .map(|(_, edit)| edit)
        .chain(name_removals(file))
        .collect()
}

/// A cut for each item and attribute of the file.
pub fn items(file: &ParsedFile) -> Vec<Edit> {
    let root = file.tree.nodes().filter(|node| node.kind() == SOURCE_FILE);
    root.flat_map(members).map(cut).collect()
}

fn is_list(node: Node) -> bool {
    matches!(
        node.kind(),
        SOURCE_FILE
            | ITEM_LIST
            | ASSOC_ITEM_LIST
            | EXTERN_ITEM_LIST
            | STMT_LIST
            | RECORD_FIELD_LIST
            | TUPLE_FIELD_LIST
            | VARIANT_LIST
            | MATCH_ARM_LIST
            | RECORD_EXPR_FIELD_LIST
            | PARAM_LIST
            | ARG_LIST
            | GENERIC_PARAM_LIST
            | GENERIC_ARG_LIST
            | WHERE_CLAUSE
            | USE_TREE_LIST
            | ARRAY_EXPR
            | TUPLE_EXPR
            | TOKEN_TREE
            | ERROR
    )
}

/// Whether `node` is an element of a list. In token trees and syntax errors, each token is one.
fn is_member(node: Node) -> bool {
    node.parent().is_some_and(|list| match list.kind() {
        TOKEN_TREE => !matches!(
            node.kind(),
            L_PAREN | R_PAREN | L_BRACK | R_BRACK | L_CURLY | R_CURLY | COMMA
        ),
        ERROR => true,
        _ => is_list(list) && !node.is_token(),
    })
}

fn members(list: Node) -> impl Iterator<Item = Range<usize>> {
    list.children()
        .filter(|child| is_member(*child))
        .map(Node::tokens)
        .filter(|tokens| !tokens.is_empty())
}

/// The whole, its halves, their halves and so on, as long as they have at least `least` items.
pub fn halvings<T>(items: &[T], least: usize) -> Vec<&[T]> {
    let (mut runs, mut next) = (Vec::from_iter((items.len() >= least).then_some(items)), 0);
    while let Some(run) = runs.get(next) {
        let (front, back) = run.split_at(run.len() / 2);
        runs.extend(
            [back, front]
                .into_iter()
                .filter(|half| run.len() > 1 && half.len() >= least),
        );
        next += 1;
    }
    runs
}

/// Extends `tokens` over the separator next to them, or the token that introduces them.
fn with_separator(tokens: Range<usize>, source: &Source) -> Range<usize> {
    let before = tokens
        .start
        .checked_sub(1)
        .map_or("", |token| source.word(token));
    match (before, source.word(tokens.end)) {
        (":" | "=", "+") => tokens.start..tokens.end + 1,
        (":" | "=" | "else" | "as" | "+", _) => tokens.start - 1..tokens.end,
        (_, "," | "+") => tokens.start..tokens.end + 1,
        (",", _) => tokens.start - 1..tokens.end,
        _ => tokens,
    }
}

/// An edit that deletes `node`. Most such edits break the syntax, and so cost no compile.
fn removal(node: Node, source: &Source) -> Option<Edit> {
    let parent = node.parent()?;
    let is_whole_parent = node.tokens() == parent.tokens() && parent.parent().is_some();
    match node.kind() {
        _ if is_whole_parent => None,
        _ if is_member(node) => Some(cut(with_separator(node.tokens(), source))),
        NAME | NAME_REF | PATH_SEGMENT => None,
        PATH => Some(cut(
            node.tokens().start..(node.tokens().end + 2).min(parent.tokens().end)
        )),
        COMMA => matches!(source.word(node.tokens().end), ")" | "]" | "}" | ">" | "{")
            .then(|| cut(node.tokens())),
        kind if node.is_token() && kind.is_punct() => None,
        _ if node.is_token() => Some(cut(node.tokens())),
        _ if node.class().is_some()
            || node.kind() == TYPE_BOUND_LIST
            || node.kind() == TYPE_BOUND =>
        {
            Some(with_separator(node.tokens(), source))
                .filter(|tokens| *tokens != node.tokens() || node.kind() == TYPE_BOUND)
                .map(cut)
        }
        _ => Some(cut(node.tokens())),
    }
}

fn simplest(node: Node) -> Vec<Edit> {
    // No `loop{}` in a constant, where the compiler would evaluate it up to its step limit.
    let may_loop = || {
        let mut places = node
            .ancestors()
            .filter(|outer| matches!(outer.kind(), FN | CONST | STATIC | CONST_ARG | VARIANT));
        node.tokens().len() > LOOP_TOKENS
            && places
                .next()
                .is_some_and(|place| place.kind() == FN && place.child(CONST_KW).is_none())
    };
    let is_unit_body = || {
        node.parent()
            .is_some_and(|outer| outer.kind() == FN && outer.child(RET_TYPE).is_none())
    };
    let texts: &[&str] = match (node.kind(), node.class()) {
        (BLOCK_EXPR, _) if may_loop() && !is_unit_body() => &["{}", "{loop{}}"],
        (BLOCK_EXPR, _) => &["{}"],
        (PATH_EXPR, _) | (_, None) => &[],
        (_, Some(Class::Expression)) if may_loop() => &["0", "loop{}"],
        (_, Some(Class::Expression)) => &["0"],
        (_, Some(Class::Type)) => &["()"],
        (_, Some(Class::Pattern)) => &["_"],
    };
    texts
        .iter()
        .map(|&text| vec![(node.tokens(), text.to_owned())])
        .collect()
}

/// Edits that replace `node` with one of its descendants.
fn hoists(node: Node) -> Vec<Edit> {
    let Range { start, end } = node.tokens();
    let keep = |kept: Range<usize>| [cut(start..kept.start), cut(kept.end..end)].concat();
    let inside =
        |list: Node| list.tokens().start + 1..list.tokens().end.max(list.tokens().start + 2) - 1;
    let body = match node.kind() {
        MODULE => node.child(ITEM_LIST),
        FN => node.child(BLOCK_EXPR),
        EXPR_STMT => node
            .descendants()
            .take(8)
            .find(|part| part.kind() == STMT_LIST),
        _ => None,
    };
    let mut kept: Vec<Range<usize>> = body.map(inside).into_iter().collect();
    let (mut level, class) = (vec![node], node.class());
    for _ in (0..HOIST_DEPTH).take_while(|_| class.is_some()) {
        let (alike, others) = level
            .iter()
            .flat_map(|outer| outer.parts())
            .partition::<Vec<_>, _>(|part| part.class() == class);
        kept.extend(alike.into_iter().map(Node::tokens));
        level = others
            .into_iter()
            .filter(|part| !matches!(part.kind(), EXPR_STMT | LET_STMT))
            .collect();
    }
    kept.into_iter()
        .filter(|kept| kept.start < kept.end && kept.end <= end)
        .map(keep)
        .collect()
}

/// The tokens of each name that the program defines.
fn names<'a>(file: &'a ParsedFile) -> BTreeMap<&'a str, Vec<Node<'a>>> {
    let word = |node: &Node| file.source.word(node.first_token());
    let defining = file
        .tree
        .nodes()
        .filter(|node| matches!(node.kind(), NAME | LIFETIME_PARAM | LABEL));
    let mut names: BTreeMap<_, _> = defining.map(|node| (word(&node), Vec::new())).collect();
    for token in file
        .tree
        .nodes()
        .filter(|node| matches!(node.kind(), IDENT | LIFETIME_IDENT))
    {
        names
            .entry(word(&token))
            .and_modify(|tokens| tokens.push(token));
    }
    names.retain(|name, tokens| *name != "main" && !tokens.is_empty());
    names
}

/// Removes a name's definition together with all its uses, neither of which can go alone.
fn name_removals(file: &ParsedFile) -> Vec<Edit> {
    let remove_name = |tokens: &Vec<Node>| {
        let members = tokens
            .iter()
            .filter_map(|token| token.ancestors().find(|outer| is_member(*outer)));
        members
            .flat_map(|member| cut(with_separator(member.tokens(), &file.source)))
            .collect()
    };
    names(file)
        .values()
        .filter(|tokens| tokens.len() > 1)
        .map(remove_name)
        .collect()
}

/// Edits that shorten names to one letter of the same case: all names at once, then ever fewer.
pub fn renamings(file: &ParsedFile) -> Vec<Edit> {
    let mut taken: HashSet<String> = file
        .source
        .all()
        .map(|token| file.source.word(token).to_owned())
        .collect();
    let rename = |(name, tokens): (&str, Vec<Node>)| {
        let (tick, bare) = name.split_at(usize::from(name.starts_with('\'')));
        let letters = if bare.starts_with(char::is_uppercase) {
            'A'..='Z'
        } else {
            'a'..='z'
        };
        let mut free = letters
            .filter(|_| bare.len() > 1)
            .map(|letter| format!("{tick}{letter}"));
        let short = free.find(|short| taken.insert(short.clone()))?;
        Some(
            tokens
                .iter()
                .map(|token| (token.tokens(), short.clone()))
                .collect(),
        )
    };
    let each: Vec<Edit> = names(file).into_iter().filter_map(rename).collect();
    halvings(&each, 1)
        .into_iter()
        .map(<[Edit]>::concat)
        .collect()
}
