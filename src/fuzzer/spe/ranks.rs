//! Draws numbers below a count of any size, uniformly and without repeats.

use std::collections::HashMap;

use num_bigint::BigUint;
use rand::Rng as _;

use crate::util::random::Rng;

/// A Fisher-Yates shuffle that stores only the places it has disturbed.
pub struct Ranks {
    left: BigUint,
    allowance: usize,
    moved: HashMap<BigUint, BigUint>,
}

impl Ranks {
    /// Gives at most `allowance` of the numbers below `count`.
    pub fn new(count: BigUint, allowance: usize) -> Self {
        Self {
            left: count,
            allowance,
            moved: HashMap::new(),
        }
    }

    pub fn is_spent(&self) -> bool {
        self.left == BigUint::ZERO || self.allowance == 0
    }

    pub fn draw(&mut self, rng: &mut Rng) -> Option<BigUint> {
        if self.is_spent() {
            return None;
        }
        // Sixteen spare bytes put the remainder's bias beyond measuring.
        let bytes: Vec<u8> = (0..self.left.bits() / 8 + 17)
            .map(|_| rng.random())
            .collect();
        let place = BigUint::from_bytes_le(&bytes) % &self.left;
        self.left -= 1u8;
        self.allowance -= 1;
        let last = self.moved.get(&self.left).unwrap_or(&self.left).clone();
        Some(self.moved.insert(place.clone(), last).unwrap_or(place))
    }
}
