//! The edits that make a Gleam program smaller or plainer, and the measure by which they do.
//!
//! Findings are told apart by what reduction leaves, so the edits do more than cut. They also rewrite
//! a construct as a more basic one, such as a pipe as a call, to see whether the bug needs it.

mod branches;
mod calls;
mod cuts;
mod literals;
mod names;
mod replacements;
mod rewrites;
mod trace;
mod weight;

use std::ops::Range;

use super::scopes::Symbols;
use super::tree::{Kind, Node};
use super::{Gleam, holes, parser, tidy};
use crate::language::Language;
pub(super) use literals::is_plainly_spelled;
pub(super) use names::is_plain;
pub use trace::{Trace, Values};

/// Ranges of the text that do not overlap, each with what replaces it.
pub type Edit = Vec<(Range<usize>, String)>;

/// Which edits are wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Grain {
    /// Only those that remove definitions, statements or annotations.
    Coarse,
    Fine,
}

/// A program, ready to be edited at one place after another.
pub struct Draft<'a> {
    text: &'a str,
    module: Option<Node<'a>>,
}

/// An edit is worth trying if it lowers `weight`, and leaves no more names without a definition.
#[derive(Clone, Copy)]
pub struct Measure {
    parses: bool,
    weight: usize,
    unbound: usize,
}

impl Measure {
    pub fn improves_on(self, other: Self) -> bool {
        match (self.parses, other.parses) {
            (true, true) => self.weight < other.weight && self.unbound <= other.unbound,
            (false, false) => self.weight < other.weight,
            (parses, _) => parses,
        }
    }
}

/// A node, with all that its edits depend on.
#[derive(Clone, Copy)]
struct Place<'a> {
    node: &'a Node<'a>,
    /// From the module down to the node's parent.
    ancestors: &'a [&'a Node<'a>],
    module: &'a Node<'a>,
    symbols: &'a Symbols<'a>,
}

impl<'a> Place<'a> {
    fn parent(self) -> &'a Node<'a> {
        self.ancestors.last().unwrap_or(&self.module)
    }

    fn is_within(self, kind: Kind) -> bool {
        self.ancestors.iter().any(|outer| outer.kind == kind)
    }

    /// The nodes that follow it in its parent.
    fn later_siblings(self) -> &'a [Node<'a>] {
        let siblings = &self.parent().children;
        &siblings[siblings.partition_point(|sibling| sibling.span.start <= self.node.span.start)..]
    }
}

impl<'a> Draft<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            module: parser::parse(text),
        }
    }

    pub fn measure(&self) -> Measure {
        match &self.module {
            Some(module) => {
                let symbols = Symbols::of(module);
                Measure {
                    parses: true,
                    weight: weight::of(module, &symbols),
                    unbound: symbols.unbound,
                }
            }
            None => Measure {
                parses: false,
                weight: self.text.len(),
                unbound: 0,
            },
        }
    }

    /// The edits at a place, best first, or `None` past the last place. Places go from the outside in
    /// and from the end to the start, so the uses of a name come before its definition.
    pub fn edits(&self, place: usize, grain: Grain, values: &Values) -> Option<Vec<Edit>> {
        let Some(module) = &self.module else {
            return Some(vec![token_cuts(self.text).nth(place)?]);
        };
        let node = module.descendants().nth(place)?;
        let (symbols, mut ancestors, mut outer) = (Symbols::of(module), Vec::new(), module);
        while !std::ptr::eq(outer, node) {
            ancestors.push(outer);
            outer = outer
                .children
                .iter()
                .find(|child| child.span.end >= node.span.end)?;
        }
        let place = Place {
            node,
            ancestors: &ancestors,
            module,
            symbols: &symbols,
        };
        let mut edits = cuts::of_statements(place);
        if grain == Grain::Fine {
            edits.extend(cuts::of_parts(place));
            edits.extend(rewrites::of(place, values));
            edits.extend(names::renamings(place));
        }
        Some(edits)
    }

    /// The edit that gives plain names in a fixed order, so that like programs become the same text.
    pub fn standard_names(&self) -> Option<Edit> {
        Some(names::in_order(&Symbols::of(self.module.as_ref()?)))
    }

    /// For each use of a variable, edits that print it instead of going on with its statement.
    pub fn echoes_of_variables(&self) -> Vec<Edit> {
        let lists = self
            .module
            .iter()
            .flat_map(Node::descendants)
            .filter(|node| matches!(node.kind, Kind::Body | Kind::Block));
        let echoes = lists.flat_map(|list| &list.children).flat_map(|statement| {
            let variables = statement
                .descendants()
                .filter(|node| node.kind == Kind::Variable);
            variables.flat_map(|variable| {
                // What the statement evaluates first may be what gives the variable its value.
                let first = statement
                    .children
                    .first()
                    .filter(|first| first.span.end <= variable.span.start);
                let befores = [String::new()]
                    .into_iter()
                    .chain(first.map(|first| lines([first])));
                befores
                    .map(|before| replace(statement, format!("{before}echo {}", variable.name())))
            })
        });
        echoes.collect()
    }

    /// For each guard, the edit that evaluates it where it can be traced.
    pub fn guards_as_statements(&self) -> Vec<Edit> {
        self.module
            .iter()
            .flat_map(Node::descendants)
            .filter_map(branches::guard_as_statement)
            .collect()
    }

    pub fn trace(&self) -> Option<Trace> {
        self.module.as_ref().map(Trace::of)
    }

    pub fn with(&self, edit: &Edit) -> String {
        let mut parts = Vec::from_iter(edit);
        parts.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut text, mut copied) = (String::new(), 0);
        for (range, new) in parts {
            if range.start >= copied {
                text.extend([&self.text[copied..range.start], new]);
            }
            copied = copied.max(range.end);
        }
        text += &self.text[copied..];
        if self.module.is_some() {
            tidy(&text)
        } else {
            text
        }
    }
}

/// Without a tree: ever shorter runs of tokens, and then what pairs of brackets hold.
fn token_cuts(text: &str) -> impl Iterator<Item = Edit> {
    let (holes, tokens) = (holes::holes(text).unwrap_or_default(), Gleam.tokens(text));
    let lengths = std::iter::successors(Some(tokens.len().next_power_of_two() / 2), |length| {
        Some(length / 2)
    });
    let runs = lengths
        .take_while(|&length| length > 0)
        .flat_map(move |length| {
            let runs = tokens.chunks(length).rev();
            Vec::from_iter(runs.map(|run| run[0].start..run[run.len() - 1].end))
        });
    let insides = holes.into_iter().map(|hole| hole.start..hole.end);
    runs.chain(insides)
        .map(|range| vec![(range, String::new())])
}

/// Puts `new` in the place of `node`. A name that is also a label leaves the label behind.
fn replace(node: &Node, new: impl Into<String>) -> Edit {
    let label = if node.is_shorthand() {
        format!("{} ", node.text)
    } else {
        String::new()
    };
    vec![(node.span.clone(), label + &new.into())]
}

/// The texts of `nodes`, each on a line of its own.
fn lines<'a>(nodes: impl IntoIterator<Item = &'a Node<'a>>) -> String {
    nodes
        .into_iter()
        .flat_map(|node| [node.text, "\n"])
        .collect()
}
