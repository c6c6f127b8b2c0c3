//! Draws numbers below a count of any size, uniformly and without repeats.

use std::collections::HashMap;

use num_bigint::BigUint;
use rand::Rng as _;

use crate::util::random::Rng;

/// A lazy Fisher-Yates shuffle, which stores only the positions that it has swapped.
pub struct Ranks {
    left: BigUint,
    limit: usize,
    moved: HashMap<BigUint, BigUint>,
}

impl Ranks {
    /// Gives at most `limit` of the numbers below `count`.
    pub fn new(count: BigUint, limit: usize) -> Self {
        Self {
            left: count,
            limit,
            moved: HashMap::new(),
        }
    }

    pub fn is_exhausted(&self) -> bool {
        self.left == BigUint::ZERO || self.limit == 0
    }

    pub fn draw(&mut self, rng: &mut Rng) -> Option<BigUint> {
        if self.is_exhausted() {
            return None;
        }
        // Sixteen extra bytes make the modulo bias negligible.
        let bytes: Vec<u8> = (0..self.left.bits() / 8 + 17)
            .map(|_| rng.random())
            .collect();
        let place = BigUint::from_bytes_le(&bytes) % &self.left;
        self.left -= 1u8;
        self.limit -= 1;
        let last = self.moved.get(&self.left).unwrap_or(&self.left).clone();
        Some(self.moved.insert(place.clone(), last).unwrap_or(place))
    }
}
