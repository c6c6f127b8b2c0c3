//! Shares of programs, in groups that are independent of each other. The holes of one seed fare
//! alike, so a test that took each program as a unit would be far too sure of itself.

use crate::record::Record;

/// Groups are merged down to this many, which keeps them independent and the tests quick.
const MOST: u16 = 1024;
/// Far more than any fuzzer has in a row, so that a damaged count cannot fill the memory.
const MOST_MISSES: u64 = 1 << 20;

/// Each try in its order: its group, and whether it was a hit.
pub type Tries = Vec<(u16, bool)>;

pub struct Clusters {
    trial: u32,
    holes_per_seed: u64,
    /// Programs that were accepted, grouped by their seed.
    pub(super) accepted: Tries,
    /// Attempts that gave a program. A record does not say which seed a discarded one had, so they
    /// are grouped by their place in the trial, two seeds' worth at a time.
    pub(super) usable: Tries,
}

fn group(name: &str) -> u16 {
    let hash = blake3::hash(name.as_bytes());
    u16::from_le_bytes([hash.as_bytes()[0], hash.as_bytes()[1]]) % MOST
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
        (0..count.min(MOST_MISSES)).for_each(|_| self.add_attempt(false));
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
