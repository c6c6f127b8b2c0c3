//! Coverage guidance: chooses which descendant (a program that reached new lines) to mask next, and
//! at which holes. Each choice is weighted by its reward rate: the share of its fills in this trial
//! that reached new lines.

use std::collections::BTreeMap;

use rand::Rng as _;
use rand::seq::IndexedRandom;

use super::mask::Mask;
use crate::record::{Hole, HoleKind};
use crate::util::random::{Rng, Stream};

/// The prior reward rate of an untried choice is one in this many fills.
const PRIOR_FILLS: f64 = 10.0;
/// The extra weight of a hole that overlaps the fill which reached new lines.
const NEAR_THE_FILL: f64 = 4.0;

#[derive(Clone, Copy, Default)]
struct RewardStats {
    fills: u64,
    rewards: u64,
}

impl RewardStats {
    fn rate(self) -> f64 {
        (self.rewards as f64 + 1.0) / (self.fills as f64 + PRIOR_FILLS)
    }
}

struct DescendantState {
    fill: Hole,
    untried: Vec<Mask>,
    stats: RewardStats,
}

pub struct Guide {
    rng: Rng,
    /// Keyed by index in the trial. A descendant is removed once all its holes have been tried.
    descendants: BTreeMap<u64, DescendantState>,
    seed_stats: RewardStats,
    descendant_stats: RewardStats,
    kind_stats: BTreeMap<HoleKind, RewardStats>,
}

impl Guide {
    pub fn new(stream: Stream) -> Self {
        Self {
            rng: stream.rng(),
            descendants: BTreeMap::new(),
            seed_stats: RewardStats::default(),
            descendant_stats: RewardStats::default(),
            kind_stats: HoleKind::ALL
                .into_iter()
                .chain([HoleKind::Line])
                .map(|kind| (kind, RewardStats::default()))
                .collect(),
        }
    }

    pub fn note_tries(&mut self, mask: &Mask, fills: usize) {
        let descendant = mask.descendant.as_ref().map(|descendant| descendant.index);
        self.credit(descendant, mask.hole.kind, |stats| {
            stats.fills += fills as u64
        });
    }

    /// Records that program `index` reached new lines. It was made by writing `fill` into the
    /// descendant `parent`, or into a seed if that is `None`.
    pub fn admit(&mut self, index: u64, parent: Option<u64>, fill: Hole, masks: Vec<Mask>) {
        self.credit(parent, fill.kind, |stats| stats.rewards += 1);
        if !masks.is_empty() {
            let descendant = DescendantState {
                fill,
                untried: masks,
                stats: RewardStats::default(),
            };
            self.descendants.insert(index, descendant);
        }
    }

    fn credit(
        &mut self,
        descendant: Option<u64>,
        kind: HoleKind,
        change: impl Fn(&mut RewardStats),
    ) {
        self.kind_stats.entry(kind).and_modify(&change);
        match descendant {
            None => change(&mut self.seed_stats),
            Some(index) => {
                change(&mut self.descendant_stats);
                self.descendants
                    .entry(index)
                    .and_modify(|descendant| change(&mut descendant.stats));
            }
        }
    }

    /// Up to `most` masks of one descendant, or `None` if a seed should be masked next.
    pub fn take(&mut self, most: usize) -> Option<Vec<Mask>> {
        let (descendant_rate, seed_rate) = (self.descendant_stats.rate(), self.seed_stats.rate());
        if self.descendants.is_empty()
            || !self
                .rng
                .random_bool(descendant_rate / (descendant_rate + seed_rate))
        {
            return None;
        }
        let rates = self
            .descendants
            .iter()
            .map(|(&index, descendant)| (index, descendant.stats.rate()));
        let index = draw(rates, &mut self.rng)?;
        let DescendantState { fill, untried, .. } = self.descendants.get_mut(&index)?;
        let weight = |hole: Hole| {
            let is_near = hole.start <= fill.end && fill.start <= hole.end;
            self.kind_stats[&hole.kind].rate() * if is_near { NEAR_THE_FILL } else { 1.0 }
        };
        let next = || {
            let weights = untried.iter().map(|mask| weight(mask.hole)).enumerate();
            Some(untried.swap_remove(draw(weights, &mut self.rng)?))
        };
        let taken = std::iter::from_fn(next).take(most).collect();
        if untried.is_empty() {
            self.descendants.remove(&index);
        }
        Some(taken)
    }
}

fn draw<T: Copy>(weighted: impl Iterator<Item = (T, f64)>, rng: &mut Rng) -> Option<T> {
    let weighted: Vec<(T, f64)> = weighted.collect();
    Some(weighted.choose_weighted(rng, |choice| choice.1).ok()?.0)
}
