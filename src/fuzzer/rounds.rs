//! The order in which a trial visits seeds.

use rand::seq::SliceRandom;

use crate::util::random::Stream;

/// Visits every seed once a round, in a new order each round, until every seed has been retired.
pub struct Rounds {
    stream: Stream,
    round: usize,
    waiting: Vec<usize>,
    visited: Vec<usize>,
}

impl Rounds {
    pub fn new(seeds: usize, stream: Stream) -> Self {
        Self {
            stream,
            round: 0,
            waiting: Vec::new(),
            visited: (0..seeds).collect(),
        }
    }

    /// Leaves the seed last visited out of later rounds.
    pub fn retire(&mut self) {
        self.visited.pop();
    }
}

impl Iterator for Rounds {
    /// A seed, and how many visits it has had before.
    type Item = (usize, usize);

    fn next(&mut self) -> Option<Self::Item> {
        if self.waiting.is_empty() {
            std::mem::swap(&mut self.waiting, &mut self.visited);
            self.waiting
                .shuffle(&mut self.stream.named("order").at(self.round as u64).rng());
            self.round += 1;
        }
        let seed = self.waiting.pop()?;
        self.visited.push(seed);
        Some((seed, self.round - 1))
    }
}
