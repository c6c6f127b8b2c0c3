//! Helpers for random choices, and the weighted choice of a grammar production.

use std::ops::RangeInclusive;

use rand::Rng as _;
use rand::seq::IndexedRandom;

use super::Smith;

/// Where a production may be used.
#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    Anywhere,
    /// Not in const code: the production needs something such as trait calls or the heap.
    RunTime,
}

/// A weight, a context, and a generator that gives `None` if the production does not apply.
pub type Production<Goal> = (u32, Context, fn(&mut Smith, &Goal) -> Option<String>);

impl Smith {
    pub(super) fn chance(&mut self, percent: u32) -> bool {
        self.rng.random_ratio(percent, 100)
    }

    pub(super) fn between(&mut self, range: RangeInclusive<usize>) -> usize {
        self.rng.random_range(range)
    }

    pub(super) fn one_of<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.random_range(..options.len())].clone()
    }

    pub(super) fn any_of<T: Clone>(&mut self, options: &[T]) -> Option<T> {
        options.choose(&mut self.rng).cloned()
    }

    pub(super) fn several<T>(
        &mut self,
        count: RangeInclusive<usize>,
        mut make: impl FnMut(&mut Self) -> T,
    ) -> Vec<T> {
        (0..self.between(count)).map(|_| make(self)).collect()
    }

    /// Draws up to six productions, and returns the text of the first that applies.
    pub(super) fn produce<Goal>(
        &mut self,
        productions: &[Production<Goal>],
        goal: &Goal,
    ) -> Option<String> {
        (0..6).find_map(|_| {
            let (_, context, make) = productions
                .choose_weighted(&mut self.rng, |production| production.0)
                .ok()?;
            if self.body.is_const && *context == Context::RunTime {
                return None;
            }
            make(self, goal)
        })
    }
}
