//! Shares of programs, in groups that are independent of each other. The holes of one seed fare
//! alike, so a test that took each program as a unit would be far too sure of itself.

use std::collections::BTreeMap;

use super::{Metric, TrialSummary};
use crate::record::Record;
use crate::stats::{self, Estimate, Pair, Test};

/// Groups are merged down to this many, which keeps them independent and the tests quick.
const MOST: u16 = 1024;
/// Far more than any fuzzer has in a row, so that a damaged count cannot fill the memory.
const MOST_MISSES: u64 = 1 << 20;

/// Each try in its order: its group, and whether it was a hit.
type Tries = Vec<(u16, bool)>;

pub struct Clusters {
    trial: u32,
    holes_per_seed: u64,
    /// Programs that were accepted, grouped by their seed.
    accepted: Tries,
    /// Attempts that gave a program. A record does not say which seed a discarded one had, so they
    /// are grouped by their place in the trial, two seeds' worth at a time.
    usable: Tries,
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

/// A share in two rows, with the same seeds set against each other.
pub struct Paired {
    pub shares: [f64; 2],
    pub change: Estimate,
    pub test: Test,
    /// The two agree in every group.
    pub is_identical: bool,
}

impl Paired {
    /// Over the trials that both have, each as far as both got: only sides of one size can be
    /// swapped. `None` if `metric` is no share of programs, or that leaves nothing.
    pub fn of([first, second]: [&[&TrialSummary]; 2], metric: Metric) -> Option<Self> {
        let mut groups = BTreeMap::<u16, Pair>::new();
        for trials in first
            .iter()
            .filter_map(|&one| Some([one, *second.iter().find(|other| other.trial == one.trial)?]))
        {
            let [first, second] = match metric {
                Metric::ShareAccepted => trials.map(|trial| &trial.clusters.accepted),
                Metric::ShareUsable => trials.map(|trial| &trial.clusters.usable),
                _ => return None,
            };
            for (side, &(group, is_hit)) in first
                .iter()
                .zip(second)
                .flat_map(|(one, other)| [(0, one), (1, other)])
            {
                let sum = &mut groups.entry(group).or_default()[side];
                *sum = [sum[0] + f64::from(is_hit), sum[1] + 1.0];
            }
        }
        let groups: Vec<Pair> = groups.into_values().collect();
        let (change, test) = stats::paired_shares(&groups)?;
        let total =
            |side: usize, part: usize| groups.iter().map(|pair| pair[side][part]).sum::<f64>();
        Some(Self {
            shares: [0, 1].map(|side| total(side, 0) / total(side, 1)),
            change,
            test,
            is_identical: groups.iter().all(|[a, b]| a == b),
        })
    }
}
