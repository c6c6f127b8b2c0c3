//! Counts and unranks the fillings of holes that share pools.
//!
//! A hole takes a variable that an earlier hole took, or the next unused one of a pool. So what
//! remains to be counted depends only on how many of each pool are in use.

use std::collections::{HashMap, HashSet};

use num_bigint::BigUint;
use num_traits::{One, ToPrimitive};

use super::Hole;

/// The most state transitions that counting one part may take. This bounds time and memory.
const MAX_STEPS: usize = 1 << 18;

/// Counts get a few bits longer with each hole, so the cost of a transition rises by one for every
/// this many holes.
const HOLES_PER_WEIGHT: usize = 256;

/// Interchangeable variables.
#[derive(Debug)]
pub(super) struct Pool {
    pub members: Vec<usize>,
    /// The holes that they fit, in order.
    pub holes: Vec<usize>,
}

/// For each pool, how many of its members are in use.
///
/// States that leave the same choices are merged: a pool's last member never counts as used, and a
/// pool that no later hole can take from is reset to zero.
type State = Vec<u16>;

#[derive(Debug)]
struct Slot {
    hole: usize,
    /// The variables that fit and are in no pool.
    unpooled: Vec<usize>,
    pools: Vec<usize>,
}

#[derive(Debug)]
pub(super) struct Part {
    slots: Vec<Slot>,
    pools: Vec<Pool>,
    /// For each slot and one past the last, the ways to finish from each state that reaches it.
    completions: Vec<HashMap<State, BigUint>>,
}

impl Part {
    /// Gives `None` if counting would take more than `MAX_STEPS`.
    pub fn new(holes: &[Hole], pools: Vec<Pool>) -> Option<Self> {
        let pooled: HashSet<_> = pools.iter().flat_map(|pool| &pool.members).collect();
        let slot = |&(hole, candidates): &Hole| Slot {
            hole,
            unpooled: candidates
                .iter()
                .copied()
                .filter(|it| !pooled.contains(it))
                .collect(),
            pools: (0..pools.len())
                .filter(|&p| pools[p].holes.binary_search(&hole).is_ok())
                .collect(),
        };
        let slots = holes.iter().map(slot).collect();
        let mut part = Self {
            slots,
            pools,
            completions: Vec::new(),
        };
        part.completions = part.count_completions(part.reachable_states()?);
        Some(part)
    }

    /// One hole that takes any of `candidates`.
    pub fn free(hole: usize, candidates: &[usize]) -> Self {
        let ways = |count: usize| HashMap::from([(State::new(), count.into())]);
        Self {
            slots: vec![Slot {
                hole,
                unpooled: candidates.into(),
                pools: Vec::new(),
            }],
            pools: Vec::new(),
            completions: vec![ways(candidates.len()), ways(1)],
        }
    }

    pub fn count(&self) -> &BigUint {
        &self.completions[0][&self.start()]
    }

    /// Writes the filling of this rank into this part's holes.
    pub fn fill(&self, mut rank: BigUint, filling: &mut [usize]) {
        let mut state = self.start();
        for (slot, after) in self.slots.iter().zip(&self.completions[1..]) {
            for (variables, next) in self.steps(slot, &state) {
                let each = &after[&next];
                let all = each * variables.len();
                if rank < all {
                    let index = (&rank / each).to_usize().expect("it is less than a length");
                    filling[slot.hole] = variables[index];
                    rank %= each;
                    state = next;
                    break;
                }
                rank -= all;
            }
        }
    }

    fn start(&self) -> State {
        vec![0; self.pools.len()]
    }

    /// The variables that `slot` may take, in groups that lead to the same state.
    fn steps<'a>(&'a self, slot: &'a Slot, state: &State) -> Vec<(&'a [usize], State)> {
        let is_last_hole = |pool: usize| self.pools[pool].holes.last() == Some(&slot.hole);
        let mut unchanged = state.clone();
        for &pool in slot.pools.iter().filter(|&&pool| is_last_hole(pool)) {
            unchanged[pool] = 0;
        }
        let mut steps = vec![(&slot.unpooled[..], unchanged.clone())];
        for &pool in &slot.pools {
            let (members, used) = (&self.pools[pool].members, usize::from(state[pool]));
            if is_last_hole(pool) || used + 1 == members.len() {
                steps.push((&members[..=used], unchanged.clone()));
            } else {
                let mut one_more = unchanged.clone();
                one_more[pool] += 1;
                steps.push((&members[..used], unchanged.clone()));
                steps.push((&members[used..=used], one_more));
            }
        }
        steps.retain(|(variables, _)| !variables.is_empty());
        steps
    }

    fn reachable_states(&self) -> Option<Vec<HashSet<State>>> {
        let weight = 1 + (self.slots.len() + self.pools.len()) / HOLES_PER_WEIGHT;
        let mut budget = MAX_STEPS / weight;
        let mut layers = vec![HashSet::from([self.start()])];
        for (index, slot) in self.slots.iter().enumerate() {
            let mut reached = HashSet::new();
            for state in &layers[index] {
                let steps = self.steps(slot, state);
                budget = budget.checked_sub(steps.len())?;
                reached.extend(steps.into_iter().map(|(_, next)| next));
            }
            layers.push(reached);
        }
        Some(layers)
    }

    fn count_completions(&self, layers: Vec<HashSet<State>>) -> Vec<HashMap<State, BigUint>> {
        let mut completions: Vec<HashMap<State, BigUint>> = Vec::new();
        for (index, states) in layers.into_iter().enumerate().rev() {
            let ways_from = |state: &State| match completions.last() {
                None => BigUint::one(),
                Some(after) => {
                    let steps = self.steps(&self.slots[index], state);
                    steps
                        .iter()
                        .map(|(variables, next)| &after[next] * variables.len())
                        .sum()
                }
            };
            let layer = states.into_iter().map(|state| (ways_from(&state), state));
            completions.push(layer.map(|(ways, state)| (state, ways)).collect());
        }
        completions.reverse();
        completions
    }
}
