//! Edits of a syntax tree that may change what a program means: where they can go, and which names
//! are visible there.

pub mod near_misses;
mod scope;
mod site;
#[cfg(test)]
mod tests;

use std::ops::Range;

use ra_ap_parser::SyntaxKind::{self, *};

use super::syntax::{Node, ParsedFile};
pub use scope::{Constructor, Declaration, Fields, Generic, Member, Scope};
pub use site::{Site, Slot};

/// Replaces a range of a text's bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

impl Edit {
    pub fn new(range: Range<usize>, text: impl Into<String>) -> Self {
        let text = text.into();
        Self { range, text }
    }

    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self::new(at..at, text)
    }

    /// `None` if two of the edits overlap. Insertions at one place keep their order.
    pub fn apply_all(edits: &[Self], text: &str) -> Option<String> {
        let mut edits = Vec::from_iter(edits);
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        let (mut edited, mut copied) = (String::new(), 0);
        for edit in edits {
            edited += text.get(copied..edit.range.start)?;
            edited += &edit.text;
            copied = edit.range.end;
        }
        Some(edited + text.get(copied..)?)
    }
}

/// Words that qualify an item, a type, a bound or a binding, and that can be left out.
const QUALIFIERS: [SyntaxKind; 12] = [
    ASYNC_KW, AUTO_KW, CONST_KW, DEFAULT_KW, DYN_KW, GEN_KW, MOVE_KW, MUT_KW, QUESTION, REF_KW,
    STATIC_KW, UNSAFE_KW,
];

impl<'a> ParsedFile<'a> {
    /// The node's bytes.
    pub fn span(&self, node: Node) -> Range<usize> {
        self.span_of(node.tokens())
    }

    pub fn span_of(&self, tokens: Range<usize>) -> Range<usize> {
        let start = self.source.range(tokens.start).start;
        start
            ..tokens
                .last()
                .map_or(start, |last| self.source.range(last).end)
    }

    pub fn text_of(&self, node: Node) -> &'a str {
        &self.source.text[self.span(node)]
    }

    /// The name that an item, a field or a parameter declares.
    pub fn name_of(&self, node: Node) -> Option<&'a str> {
        Some(self.text_of(node.child(NAME)?))
    }

    /// The names that a `use` item brings into scope.
    pub fn imported(&self, item: Node) -> impl Iterator<Item = &'a str> {
        let source = &self.source;
        let is_last = |&token: &usize| {
            source.is_ident(token) && matches!(source.word(token + 1), "," | "}" | ";")
        };
        item.tokens()
            .filter(is_last)
            .map(|token| source.word(token))
    }

    pub fn nodes_of(&self, kinds: &[SyntaxKind]) -> Vec<Node<'_>> {
        let nodes = self.tree.nodes();
        Vec::from_iter(nodes.filter(|node| kinds.contains(&node.kind())))
    }

    /// Each member of a list, such as an item, a field or a bound, with the separator that stands
    /// between two of them.
    pub fn list_members(&self) -> Vec<(Node<'_>, &'static str)> {
        let member = |node| {
            let separator = match Node::parent(node)?.kind() {
                _ if node.is_token() || node.tokens().is_empty() => return None,
                // Without its gate, a program would only be refused.
                _ if node.kind() == ATTR && self.text_of(node).contains("feature") => return None,
                _ if node.kind() == ATTR => " ",
                SOURCE_FILE | ITEM_LIST | ASSOC_ITEM_LIST | EXTERN_ITEM_LIST | STMT_LIST
                | MATCH_ARM_LIST => "\n",
                TYPE_BOUND_LIST => " + ",
                ARG_LIST
                | GENERIC_ARG_LIST
                | GENERIC_PARAM_LIST
                | PARAM_LIST
                | PARENTHESIZED_ARG_LIST
                | RECORD_EXPR_FIELD_LIST
                | RECORD_FIELD_LIST
                | RECORD_PAT_FIELD_LIST
                | SLICE_PAT
                | TUPLE_EXPR
                | TUPLE_FIELD_LIST
                | TUPLE_PAT
                | TUPLE_TYPE
                | USE_BOUND_GENERIC_ARGS
                | USE_TREE_LIST
                | VARIANT_LIST
                | WHERE_CLAUSE => ", ",
                TUPLE_STRUCT_PAT if node.kind() != PATH => ", ",
                _ => return None,
            };
            Some((node, separator))
        };
        self.tree.nodes().filter_map(member).collect()
    }

    /// Edits that each remove a member of a list with its separator, or an optional part of an item.
    pub fn deletions(&self) -> Vec<Edit> {
        let member = |(node, separator): (Node, &str)| {
            let (mut span, tokens) = (self.span(node), node.tokens());
            let is_separator = |token: usize| self.source.word(token) == separator.trim();
            if is_separator(tokens.end) {
                span.end = self.source.range(tokens.end).end;
            } else if tokens.start > 0 && is_separator(tokens.start - 1) {
                span.start = self.source.range(tokens.start - 1).start;
            }
            Edit::new(span, "")
        };
        let optional = self.nodes_of(&[
            FOR_BINDER,
            GENERIC_ARG_LIST,
            GENERIC_PARAM_LIST,
            LET_ELSE,
            MATCH_GUARD,
            RET_TYPE,
            WHERE_CLAUSE,
        ]);
        let optional = optional
            .into_iter()
            .map(|node| Edit::new(self.span(node), ""));
        let members = self.list_members().into_iter().map(member);
        members.chain(optional).collect()
    }

    /// The qualifiers that the program has, such as `async`, `mut` and `pub`.
    pub fn qualifiers(&self) -> Vec<Node<'_>> {
        let is_qualifier = |node: &Node| {
            let parent = node.parent().map_or(ERROR, Node::kind);
            let names_its_parent = matches!(
                (node.kind(), parent),
                (CONST_KW, CONST | CONST_PARAM) | (STATIC_KW, STATIC) | (_, TOKEN_TREE | PTR_TYPE)
            );
            QUALIFIERS.contains(&node.kind()) && !names_its_parent || node.kind() == VISIBILITY
        };
        self.tree.nodes().filter(is_qualifier).collect()
    }

    /// The names that `node` uses: the first of each path, and lifetimes.
    pub fn uses_in<'t>(node: Node<'t>) -> impl Iterator<Item = Node<'t>> {
        node.descendants().filter(|node| match node.kind() {
            NAME_REF => node.parent().is_some_and(|segment| {
                let starts_path = |path: Node| path.first_token() == node.first_token();
                segment.kind() == PATH_SEGMENT && segment.parent().is_some_and(starts_path)
            }),
            LIFETIME => Site::Lifetime.holds(*node),
            _ => false,
        })
    }
}
