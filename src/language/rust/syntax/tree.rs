//! A syntax tree in one flat list, so that neither building nor dropping it recurses.

use std::ops::Range;
use std::sync::LazyLock;

use ra_ap_parser::{Output, Step, SyntaxKind};

use super::parser_input::InputToken;
use super::source::{MAX_DEPTH, Source, TooDeep};

struct Entry {
    kind: SyntaxKind,
    is_token: bool,
    first_token: usize,
    /// One past its last token.
    end_token: usize,
    parent: Option<usize>,
    /// The index of the first entry that is not below this one.
    subtree_end: usize,
}

/// Nodes and tokens in the order in which they begin. Empty where the parser gave up.
#[derive(Default)]
pub struct Tree {
    entries: Vec<Entry>,
    pub errors: usize,
    /// How many input tokens the parser had taken when it first found an error.
    pub(super) first_error: Option<usize>,
    pub depth: usize,
}

impl Tree {
    pub fn unparsed() -> Self {
        Self {
            errors: usize::MAX,
            ..Self::default()
        }
    }

    pub(super) fn build(
        source: &Source,
        tokens: &[InputToken],
        output: &Output,
    ) -> Result<Self, TooDeep> {
        let mut tree = Self::default();
        let (mut open, mut position) = (Vec::new(), 0_usize);
        for step in output.iter() {
            let token_at = |position: usize| {
                tokens
                    .get(position)
                    .or(tokens.last())
                    .map_or(0, |input| input.token)
            };
            let (token, parent) = (token_at(position), open.last().copied());
            let mut exits = 0;
            match step {
                Step::Enter { kind } => {
                    open.push(tree.entries.len());
                    tree.push(kind, token..token, parent);
                    tree.errors += usize::from(kind == SyntaxKind::ERROR);
                    tree.depth = tree.depth.max(open.len());
                    if tree.depth > MAX_DEPTH {
                        return Err(source.too_deep_at(token));
                    }
                }
                Step::Exit => exits = 1,
                Step::Token {
                    kind,
                    n_input_tokens,
                } => {
                    position += usize::from(n_input_tokens);
                    tree.push(
                        kind,
                        token..token_at(position.saturating_sub(1)) + 1,
                        parent,
                    );
                }
                // The `0.1` of `x.0.1` stands for the ends of two field accesses.
                Step::FloatSplit { ends_in_dot } => {
                    tree.push(SyntaxKind::FLOAT_NUMBER, token..token + 1, parent);
                    position += 1;
                    exits = if ends_in_dot { 1 } else { 2 };
                }
                // An error's node may begin long before this, at the attributes of an item.
                Step::Error { .. } => {
                    tree.errors += 1;
                    tree.first_error.get_or_insert(position);
                }
            }
            let end = position.checked_sub(1).map_or(0, |last| token_at(last) + 1);
            (0..exits).for_each(|_| tree.close(open.pop(), end));
        }
        Ok(tree)
    }

    fn push(&mut self, kind: SyntaxKind, tokens: Range<usize>, parent: Option<usize>) {
        self.entries.push(Entry {
            kind,
            is_token: true,
            first_token: tokens.start,
            end_token: tokens.end,
            parent,
            subtree_end: self.entries.len() + 1,
        });
    }

    fn close(&mut self, node: Option<usize>, end_token: usize) {
        let subtree_end = self.entries.len();
        if let Some(entry) = node.map(|node| &mut self.entries[node]) {
            (entry.is_token, entry.subtree_end) = (false, subtree_end);
            entry.end_token = end_token.max(entry.first_token);
        }
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.entries.len()).map(|index| Node { tree: self, index })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Expression,
    Type,
    Pattern,
}

/// The parser does not group its node kinds, so a class is read from the end of the kind's name.
static CLASSES: LazyLock<Vec<Option<Class>>> = LazyLock::new(|| {
    let class = |kind: SyntaxKind| match format!("{kind:?}").rsplit('_').next() {
        Some("EXPR" | "LITERAL") => Some(Class::Expression),
        Some("TYPE") if kind != SyntaxKind::RET_TYPE => Some(Class::Type),
        Some("PAT") => Some(Class::Pattern),
        _ => None,
    };
    let kinds = (0..SyntaxKind::__LAST as u16).map(SyntaxKind::from);
    kinds.map(class).collect()
});

/// A node of a tree, or one of its tokens.
#[derive(Clone, Copy)]
pub struct Node<'t> {
    tree: &'t Tree,
    index: usize,
}

impl<'t> Node<'t> {
    fn entry(self) -> &'t Entry {
        &self.tree.entries[self.index]
    }

    pub fn kind(self) -> SyntaxKind {
        self.entry().kind
    }

    pub fn first_token(self) -> usize {
        self.entry().first_token
    }

    pub fn tokens(self) -> Range<usize> {
        self.entry().first_token..self.entry().end_token
    }

    pub fn parent(self) -> Option<Node<'t>> {
        self.entry().parent.map(|index| Node { index, ..self })
    }

    /// The node's ancestors, starting with its parent.
    pub fn ancestors(self) -> impl Iterator<Item = Node<'t>> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    /// The node itself and all that is below it.
    pub fn descendants(self) -> impl DoubleEndedIterator<Item = Node<'t>> {
        (self.index..self.entry().subtree_end).map(move |index| Node { index, ..self })
    }

    pub fn children(self) -> impl Iterator<Item = Node<'t>> {
        let Self { tree, index } = self;
        let end = self.entry().subtree_end;
        let within = move |index| (index < end).then_some(Node { tree, index });
        std::iter::successors(within(index + 1), move |child| {
            within(child.entry().subtree_end)
        })
    }

    pub fn child(self, kind: SyntaxKind) -> Option<Node<'t>> {
        self.children().find(|child| child.kind() == kind)
    }

    pub fn has(self, kind: SyntaxKind) -> bool {
        self.child(kind).is_some()
    }

    /// The children that are neither tokens nor attributes.
    pub fn parts(self) -> impl Iterator<Item = Node<'t>> {
        self.children()
            .filter(|child| !child.is_token() && child.kind() != SyntaxKind::ATTR)
    }

    pub fn class(self) -> Option<Class> {
        CLASSES[self.kind() as usize].filter(|_| !self.is_token())
    }

    pub fn is_token(self) -> bool {
        self.entry().is_token
    }

    /// The node's tokens, spelled with a space between each two.
    pub fn words(self, source: &Source) -> String {
        self.tokens()
            .map(|token| source.word(token))
            .collect::<Vec<_>>()
            .join(" ")
    }
}
