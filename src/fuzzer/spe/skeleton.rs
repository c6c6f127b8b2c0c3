//! Skeletal program enumeration (Zhang, Sun and Su, PLDI 2017).
//!
//! Each use of a variable is a hole. Variables of one scope and mutability that fit exactly the
//! same holes form a pool, and fillings that differ only by renaming within pools count as one.

mod part;

use std::collections::{BTreeMap, HashMap};

use num_bigint::BigUint;

use self::part::{Part, Pool};
use crate::language::rust::syntax::Variables;

/// A program with its uses of variables taken out.
#[derive(Debug)]
pub struct Skeleton {
    variables: Variables,
    /// Groups of holes that are filled independently of each other.
    parts: Vec<Part>,
    count: BigUint,
}

impl Skeleton {
    /// Text that nests too deeply has no holes.
    pub fn of(text: &str) -> Self {
        let variables = Variables::of(text);
        let parts: Vec<_> = linked_holes(&variables, pools(&variables))
            .into_iter()
            .flat_map(|(holes, pools)| match Part::new(&holes, pools) {
                Some(part) => vec![part],
                // Too many states to count: no two variables are taken to be interchangeable.
                None => holes
                    .iter()
                    .map(|&(hole, fits)| Part::free(hole, fits))
                    .collect(),
            })
            .collect();
        let count = parts.iter().map(Part::count).product();
        Self {
            variables,
            parts,
            count,
        }
    }

    /// The number of distinct programs. The original is one of them, so it is at least 1.
    pub fn count(&self) -> BigUint {
        self.count.clone()
    }

    /// The program of this rank, which must be less than the count. Distinct ranks give distinct
    /// programs.
    pub fn nth(&self, rank: &BigUint) -> String {
        assert!(*rank < self.count, "the rank is not less than the count");
        let mut filling = self.variables.original_filling();
        let mut rest = rank.clone();
        for part in &self.parts {
            part.fill(&rest % part.count(), &mut filling);
            rest /= part.count();
        }
        self.variables.render(&filling)
    }
}

/// An occurrence, and the variables that fit it.
type Hole<'a> = (usize, &'a [usize]);

fn holes(variables: &Variables) -> impl Iterator<Item = Hole<'_>> {
    let candidates = variables
        .occurrences
        .iter()
        .map(|it| it.candidates.as_slice());
    candidates
        .enumerate()
        .filter(|(_, candidates)| !candidates.is_empty())
}

/// The pools of two or more variables.
fn pools(variables: &Variables) -> Vec<Pool> {
    let mut holes_of = vec![Vec::new(); variables.declared.len()];
    let mut first_use = vec![usize::MAX; variables.declared.len()];
    for (hole, candidates) in holes(variables) {
        candidates
            .iter()
            .for_each(|&variable| holes_of[variable].push(hole));
        let original = variables.occurrences[hole].variable;
        first_use[original] = first_use[original].min(hole);
    }
    let mut alike: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, (holes, variable)) in holes_of.into_iter().zip(&variables.declared).enumerate() {
        alike
            .entry((holes, variable.scope, variable.mutable))
            .or_default()
            .push(index);
    }
    alike
        .into_iter()
        .filter(|((holes, ..), members)| !holes.is_empty() && members.len() > 1)
        .map(|((holes, ..), mut members)| {
            // Ordering by first use makes the original program the canonical one among its
            // renamings.
            members.sort_by_key(|&variable| first_use[variable]);
            Pool { members, holes }
        })
        .collect()
}

/// Groups the holes that share a pool, directly or through others, and gives each group its pools.
fn linked_holes(variables: &Variables, pools: Vec<Pool>) -> Vec<(Vec<Hole<'_>>, Vec<Pool>)> {
    let mut links = HashMap::new();
    for pool in &pools {
        for &hole in &pool.holes {
            let (one, other) = (
                find_root(&mut links, hole),
                find_root(&mut links, pool.holes[0]),
            );
            if one != other {
                links.insert(one, other);
            }
        }
    }
    let mut groups: BTreeMap<usize, (Vec<Hole>, Vec<Pool>)> = BTreeMap::new();
    for hole in holes(variables).filter(|(_, candidates)| candidates.len() > 1) {
        groups
            .entry(find_root(&mut links, hole.0))
            .or_default()
            .0
            .push(hole);
    }
    for pool in pools {
        groups
            .entry(find_root(&mut links, pool.holes[0]))
            .or_default()
            .1
            .push(pool);
    }
    groups.into_values().collect()
}

/// The hole that stands for a group, found by union-find with path halving.
fn find_root(links: &mut HashMap<usize, usize>, mut hole: usize) -> usize {
    while let Some(&parent) = links.get(&hole) {
        let grandparent = links.get(&parent).copied().unwrap_or(parent);
        links.insert(hole, grandparent);
        hole = grandparent;
    }
    hole
}

#[cfg(test)]
mod tests;
