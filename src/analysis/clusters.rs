//! Groups a trial's programs into independent clusters. Programs from one seed are correlated, so a
//! test that took each program as a unit would be overconfident.

use crate::record::Record;

/// Groups are merged down to this many, which keeps them independent and the tests quick.
const MAX_GROUPS: u16 = 1024;
/// A cap on consecutive discards, far above any real count, so that a damaged record cannot exhaust
/// memory.
const MAX_MISSES: u64 = 1 << 20;

/// Each attempt, in order: its group, and whether it succeeded.
pub type Tries = Vec<(u16, bool)>;

pub struct Clusters {
    trial: u32,
    holes_per_seed: u64,
    /// Whether each program was accepted, grouped by its seed.
    pub(super) accepted: Tries,
    /// Whether each attempt gave a program. Records do not name the seed of a discarded attempt, so
    /// attempts are grouped by position in the trial, two seeds' worth at a time.
    pub(super) usable: Tries,
}

fn group(name: &str) -> u16 {
    let hash = blake3::hash(name.as_bytes());
    u16::from_le_bytes([hash.as_bytes()[0], hash.as_bytes()[1]]) % MAX_GROUPS
}

impl Clusters {
    pub(super) fn new(trial: u32, holes_per_seed: u64) -> Self {
        Self {
            trial,
            holes_per_seed,
            accepted: Tries::new(),
            usable: Tries::new(),
        }
    }

    pub(super) fn add_program(&mut self, record: &Record) {
        let group = record
            .parent
            .as_deref()
            .map_or_else(|| self.group_at(record.index), group);
        self.accepted
            .push((group, record.verdict.outcome.is_accepted()));
        self.add_attempt(true);
    }

    pub(super) fn add_misses(&mut self, count: u64) {
        (0..count.min(MAX_MISSES)).for_each(|_| self.add_attempt(false));
    }

    fn add_attempt(&mut self, is_hit: bool) {
        let (place, size) = (self.usable.len() as u64, 2 * self.holes_per_seed);
        let group = match self.usable.last() {
            Some(&(same, _)) if place % size > 0 => same,
            _ => self.group_at(place / size),
        };
        self.usable.push((group, is_hit));
    }

    fn group_at(&self, place: u64) -> u16 {
        group(&format!("{} {place}", self.trial))
    }
}
