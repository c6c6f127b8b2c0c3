//! The coverage of the programs so far. Counters are summed over programs before any region is
//! tested for zero, as in `llvm-profdata merge`: a region's count can be a difference of counters.

use fixedbitset::FixedBitSet;

use super::map::Map;
use crate::record::{ByCrate, LineSet, Runs};

pub struct Tally<'a> {
    pub(super) map: &'a Map,
    counters: Vec<u64>,
    spots: Vec<u64>,
    reached_spots: FixedBitSet,
    /// For each line, how many of the spots that decide it have been reached.
    reached_spots_of_line: Vec<u32>,
}

/// What one program did to the covered lines.
#[derive(Default)]
pub struct Change {
    pub reached: Runs,
    /// Lines that are no longer covered. A compile that unwinds or is killed leaves differences of
    /// counters that are off by one, so a sum can return to zero. llvm-cov then drops the line too.
    pub withdrawn: Runs,
}

impl<'a> Tally<'a> {
    pub(super) fn new(map: &'a Map) -> Self {
        let spots = map.lines_of_spot.len();
        Self {
            map,
            counters: vec![0; map.terms.len()],
            spots: vec![0; spots],
            reached_spots: FixedBitSet::with_capacity(spots),
            reached_spots_of_line: vec![0; map.lines],
        }
    }

    pub fn add(&mut self, counts: &[(u32, u64)]) -> Change {
        let mut touched = FixedBitSet::with_capacity(self.spots.len());
        for &(counter, count) in counts {
            let total = &mut self.counters[counter as usize];
            *total = total.wrapping_add(count);
            for &(region, factor) in self.map.terms.of(counter as usize) {
                let spot = self.map.spot_of_region[region as usize] as usize;
                self.spots[spot] = self.spots[spot].wrapping_add(times(count, factor));
                touched.insert(spot);
            }
        }
        let (gained, lost): (Vec<usize>, Vec<usize>) = touched
            .ones()
            .filter(|&spot| self.reached_spots[spot] != (self.spots[spot] != 0))
            .partition(|&spot| self.spots[spot] != 0);
        // Gains go first, so that a line which loses one spot and gains another is in neither list.
        Change {
            reached: self.toggle_spots(&gained, 1),
            withdrawn: self.toggle_spots(&lost, -1),
        }
    }

    /// Marks `spots` reached (`step` 1) or unreached (-1), and returns the lines that change state.
    fn toggle_spots(&mut self, spots: &[usize], step: i32) -> Runs {
        let mut changed = Vec::new();
        for &spot in spots {
            self.reached_spots.toggle(spot);
            for &line in self.map.lines_of_spot.of(spot) {
                let before = self.reached_spots_of_line[line as usize];
                self.reached_spots_of_line[line as usize] = before.wrapping_add_signed(step);
                if before == 0 || self.reached_spots_of_line[line as usize] == 0 {
                    changed.push(line);
                }
            }
        }
        changed.sort_unstable();
        Runs::from_iter(changed)
    }

    /// Adds what [`Tally::counters`] gave for the same compiler.
    pub fn add_counters(&mut self, counters: &[u64]) -> anyhow::Result<()> {
        anyhow::ensure!(
            counters.len() == self.counters.len(),
            "these are not the counters of this compiler"
        );
        let numbered = (0..).zip(counters.iter().copied());
        self.add(
            &numbered
                .filter(|&(_, count)| count != 0)
                .collect::<Vec<_>>(),
        );
        Ok(())
    }

    pub fn counters(&self) -> &[u64] {
        &self.counters
    }

    pub fn lines(&self) -> LineSet {
        let mut lines = LineSet::with_capacity(self.map.lines);
        lines.extend((0..self.map.lines).filter(|&line| self.reached_spots_of_line[line] > 0));
        lines
    }

    /// How often each line ran.
    pub(super) fn line_counts(&self) -> Vec<u64> {
        let mut counts = vec![0; self.map.lines];
        for spot in self.reached_spots.ones() {
            for &line in self.map.lines_of_spot.of(spot) {
                counts[line as usize] = self.spots[spot].max(counts[line as usize]);
            }
        }
        counts
    }

    pub fn amounts(&self) -> ByCrate {
        let mut regions = vec![0_u64; self.map.spot_of_region.len()];
        for (counter, &count) in self.counters.iter().enumerate() {
            for &(region, factor) in self.map.terms.of(counter) {
                let total = &mut regions[region as usize];
                *total = total.wrapping_add(times(count, factor));
            }
        }
        self.map.amounts(
            |line| self.reached_spots_of_line[line] > 0,
            |region| regions[region] != 0,
        )
    }
}

impl Map {
    /// The lines that one compile covers. It is quicker than a [`Tally`] of that compile alone.
    pub fn lines_of(&self, counts: &[(u32, u64)]) -> LineSet {
        let mut spots = vec![0_u64; self.lines_of_spot.len()];
        for &(counter, count) in counts {
            for &(region, factor) in self.terms.of(counter as usize) {
                let spot = &mut spots[self.spot_of_region[region as usize] as usize];
                *spot = spot.wrapping_add(times(count, factor));
            }
        }
        let (mut lines, reached) = (
            LineSet::with_capacity(self.lines),
            (0..spots.len()).filter(|&spot| spots[spot] != 0),
        );
        lines.extend(
            reached
                .flat_map(|spot| self.lines_of_spot.of(spot))
                .map(|&line| line as usize),
        );
        lines
    }
}

fn times(count: u64, factor: i32) -> u64 {
    count.wrapping_mul(i64::from(factor).cast_unsigned())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::coverage::map::Grouped;

    const SIZE: u32 = 5;

    proptest! {
        #![proptest_config(crate::util::testing::seeded_cases(256))]

        #[test]
        fn changes_add_up_to_the_lines_of_the_summed_counts(
            terms in vec((0..SIZE, (0..SIZE, -1..=1)), 0..12),
            deciders in vec((0..SIZE, 0..SIZE), 0..10),
            programs in vec(vec((0..SIZE, 1..3_u64), 0..4), 1..8),
        ) {
            let map = Map {
                files: Vec::new(),
                sources: Vec::new(),
                terms: Grouped::new(SIZE as usize, terms.clone()),
                spot_of_region: (0..SIZE).collect(),
                lines_of_spot: Grouped::new(SIZE as usize, deciders.clone()),
                functions: Vec::new(),
                lines: SIZE as usize,
            };
            let (mut tally, mut replayed) = (Tally::new(&map), BTreeSet::new());
            for (index, counts) in programs.iter().enumerate() {
                let change = tally.add(counts);
                prop_assert!(change.reached.iter().all(|line| replayed.insert(line)));
                prop_assert!(change.withdrawn.iter().all(|line| replayed.remove(&line)));
                let so_far = programs[..=index].concat();
                let sum = |counter| so_far.iter().filter(|count| count.0 == counter).map(|count| count.1 as i32).sum::<i32>();
                let of_spot = |spot| terms.iter().filter(|term| term.1.0 == spot).map(|term| sum(term.0) * term.1.1).sum::<i32>();
                let expected = deciders.iter().filter(|pair| of_spot(pair.0) != 0).map(|pair| pair.1 as usize);
                prop_assert_eq!(&replayed, &expected.collect());
                prop_assert_eq!(&replayed, &tally.lines().ones().collect());
                prop_assert_eq!(&replayed, &map.lines_of(&so_far).ones().collect());
            }
        }
    }
}
