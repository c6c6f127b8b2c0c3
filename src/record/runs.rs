//! Sets of lines: a bit each in memory, and runs of consecutive numbers when stored.

use serde::{Deserialize, Serialize};

pub type LineSet = fixedbitset::FixedBitSet;

/// Ascending numbers, run-length encoded as (first number, length) pairs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Runs(Vec<(u32, u32)>);

impl Runs {
    pub fn of(lines: &LineSet) -> Self {
        lines.ones().map(|line| line as u32).collect()
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|&(_, count)| count as usize).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn are_below(&self, limit: usize) -> bool {
        let fits = |&(first, count): &(u32, u32)| first as usize + count as usize <= limit;
        self.0.iter().all(fits)
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let numbers =
            |&(first, count): &(u32, u32)| first as usize..first as usize + count as usize;
        self.0.iter().flat_map(numbers)
    }
}

impl FromIterator<u32> for Runs {
    fn from_iter<I: IntoIterator<Item = u32>>(numbers: I) -> Self {
        let mut runs: Vec<(u32, u32)> = Vec::new();
        for number in numbers {
            match runs.last_mut() {
                Some((first, count)) if *first + *count == number => *count += 1,
                _ => runs.push((number, 1)),
            }
        }
        Self(runs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn consecutive_numbers_are_stored_as_one_run() {
        let runs = Runs::from_iter([0, 1, 2, 7, 9, 10]);
        assert_eq!(serde_json::to_string(&runs).unwrap(), "[[0,3],[7,1],[9,2]]");
        assert_eq!(runs.iter().collect::<Vec<_>>(), [0, 1, 2, 7, 9, 10]);
        assert!(runs.len() == 6 && runs.are_below(11) && !runs.are_below(10));
    }
}
