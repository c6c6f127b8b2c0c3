//! Long chains of nested nodes, such as `!!!!x`, `Vec<Vec<Vec<T>>>` or `a.b().c().d()`. They are
//! halved as lists are, since taking them apart one link at a time would cost a compile a link.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::draft::Edit;
use super::edits::{cut, halvings};
use crate::language::rust::syntax::{Node, ParsedFile};

/// The ordinary edits do well enough on a chain with fewer links.
const LEAST_LINKS: usize = 32;

/// Nodes that could stand in each other's place, each within the one before.
pub struct Chain<'a> {
    nodes: Vec<Node<'a>>,
}

pub struct Chains<'a> {
    pub all: Vec<Chain<'a>>,
    /// The tokens of each node between the two ends of a chain.
    interior: HashSet<Range<usize>>,
}

impl<'a> Chains<'a> {
    pub fn of(file: &'a ParsedFile) -> Self {
        let (mut all, mut interior) = (Vec::new(), HashSet::new());
        let mut tops = Vec::from_iter(file.tree.nodes().next());
        while let Some(top) = tops.pop() {
            // A chain runs along the largest part of each node, and the other parts may begin more.
            let path = Vec::from_iter(std::iter::successors(Some(top), |node| {
                let mut parts = Vec::from_iter(node.parts());
                let largest = (0..parts.len()).max_by_key(|&part| parts[part].tokens().len());
                let largest = largest.map(|part| parts.swap_remove(part));
                tops.extend(
                    parts
                        .into_iter()
                        .filter(|part| part.tokens().len() > LEAST_LINKS),
                );
                largest
            }));
            let places = commonest_alike(&path);
            if let [first, .., last] = places[..]
                && places.len() > LEAST_LINKS
            {
                interior.extend(path[first + 1..last].iter().map(|node| node.tokens()));
                let nodes = places.iter().map(|&place| path[place]).collect();
                all.push(Chain { nodes });
            }
        }
        Self { all, interior }
    }

    pub fn has_inside(&self, node: Node) -> bool {
        self.interior.contains(&node.tokens())
    }
}

/// The places in `path` of the nodes of its commonest class, or kind for nodes without a class.
fn commonest_alike(path: &[Node]) -> Vec<usize> {
    let mut groups = HashMap::<_, Vec<usize>>::new();
    for (place, node) in path.iter().enumerate() {
        let sort = node.class().map(|class| class as u8).ok_or(node.kind());
        groups.entry(sort).or_default().push(place);
    }
    let groups = groups.into_values();
    groups
        .max_by_key(|places| (places.len(), std::cmp::Reverse(places[0])))
        .unwrap_or_default()
}

impl<'a> Chain<'a> {
    pub fn outermost(&self) -> Node<'a> {
        self.nodes[0]
    }

    /// Edits that remove all links, each half of them, each quarter and so on.
    pub fn halvings(&self) -> Vec<Edit> {
        let links = Vec::from_iter(self.nodes.windows(2));
        let remove = |run: &[&[Node]]| {
            let (outer, inner) = (run[0][0].tokens(), run[run.len() - 1][1].tokens());
            [cut(outer.start..inner.start), cut(inner.end..outer.end)].concat()
        };
        halvings(&links, 1).into_iter().map(remove).collect()
    }
}
