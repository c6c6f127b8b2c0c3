//! Groups a trial's programs into independent clusters. Programs from one seed are correlated, so a
//! test that took each program as a unit would be overconfident.

use std::collections::HashSet;

use crate::record::Record;

/// Groups are merged down to this many, which keeps them independent and the tests quick.
const MAX_GROUPS: u32 = 1024;
/// A cap on consecutive discards, far above any real count, so that a damaged record cannot exhaust
/// memory.
const MAX_MISSES: u64 = 1 << 20;

/// One program or attempt. Its origin is kept as short hashes, since a run may have millions.
#[derive(Clone, Copy)]
pub struct Try {
    /// The seed or, if no seed is known, the place in the trial.
    pub cluster: u32,
    pub hole: u16,
    pub is_hit: bool,
}

#[derive(Default)]
pub struct Tries {
    pub in_order: Vec<Try>,
    /// Whether the clusters are seeds.
    pub has_seeds: bool,
}

pub struct Clusters {
    trial: u32,
    holes_per_seed: u64,
    /// Whether each program was accepted, grouped by its seed.
    pub(super) accepted: Tries,
    /// Whether each attempt gave a program. Records do not name the seed of a discarded attempt, so
    /// attempts are grouped by position in the trial, two seeds' worth at a time.
    pub(super) usable: Tries,
}

fn hash(bytes: &[u8]) -> u32 {
    let [a, b, c, d, ..] = *blake3::hash(bytes).as_bytes();
    u32::from_le_bytes([a, b, c, d])
}

/// The same offsets are another hole in a seed's descendant.
fn hole_of(record: &Record) -> u16 {
    record.hole.map_or(0, |hole| {
        let place = format!("{:?} {} {}", record.parent_index, hole.start, hole.end);
        hash(place.as_bytes()) as u16
    })
}

impl Try {
    pub fn group(self) -> u32 {
        self.cluster % MAX_GROUPS
    }
}

impl Tries {
    /// How many of these came from a seed that `other` has too.
    pub fn with_seed_in(&self, other: &Self) -> usize {
        if !self.has_seeds || !other.has_seeds {
            return 0;
        }
        let seeds: HashSet<u32> = other.in_order.iter().map(|one| one.cluster).collect();
        let own = self.in_order.iter();
        own.filter(|one| seeds.contains(&one.cluster)).count()
    }
}

impl Clusters {
    pub(super) fn new(trial: u32, holes_per_seed: u64) -> Self {
        Self {
            trial,
            holes_per_seed,
            accepted: Tries::default(),
            usable: Tries::default(),
        }
    }

    pub(super) fn add_program(&mut self, record: &Record) {
        let cluster = match &record.parent {
            Some(seed) => hash(seed.as_bytes()),
            None => self.cluster_at(record.index),
        };
        self.accepted.has_seeds |= record.parent.is_some();
        self.accepted.in_order.push(Try {
            cluster,
            hole: hole_of(record),
            is_hit: record.verdict.outcome.is_accepted(),
        });
        self.add_attempt(true);
    }

    pub(super) fn add_misses(&mut self, count: u64) {
        (0..count.min(MAX_MISSES)).for_each(|_| self.add_attempt(false));
    }

    fn add_attempt(&mut self, is_hit: bool) {
        let (place, size) = (self.usable.in_order.len() as u64, 2 * self.holes_per_seed);
        let cluster = match self.usable.in_order.last() {
            Some(last) if place % size > 0 => last.cluster,
            _ => self.cluster_at(place / size),
        };
        self.usable.in_order.push(Try {
            cluster,
            hole: 0,
            is_hit,
        });
    }

    fn cluster_at(&self, place: u64) -> u32 {
        hash(format!("{} {place}", self.trial).as_bytes())
    }
}
