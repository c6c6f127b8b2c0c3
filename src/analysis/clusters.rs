//! Shares of programs, in groups that are independent of each other. The holes of one seed fare
//! alike, so a test that took each program as a unit would be far too sure of itself.

use std::collections::BTreeMap;

use super::{Metric, TrialSummary};
use crate::record::{Discards, Record, TrialEnd};
use crate::stats::{self, Estimate, Pair, Test};

/// Groups are merged down to this many, which keeps them independent and the tests quick.
const MOST: u16 = 1024;

/// Each try in its order: its group, and whether it was a hit.
type Tries = Vec<(u16, bool)>;

pub struct Clusters {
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
    pub(super) fn of(
        trial: u32,
        records: &[Record],
        end: Option<&TrialEnd>,
        holes_per_seed: u64,
    ) -> Self {
        let at = |place: u64| group(&format!("{trial} {place}"));
        let accepted = |record: &Record| {
            (
                record
                    .parent
                    .as_deref()
                    .map_or_else(|| at(record.index), group),
                record.verdict.outcome.is_accepted(),
            )
        };
        let misses = |discards: &Discards| (0..discards.values().sum::<u64>()).map(|_| false);
        let attempts = records
            .iter()
            .flat_map(|record| misses(&record.discards).chain([true]))
            .chain(end.into_iter().flat_map(|end| misses(&end.discards)));
        Self {
            accepted: records.iter().map(accepted).collect(),
            usable: (0..)
                .map(|place| at(place / (2 * holes_per_seed)))
                .zip(attempts)
                .collect(),
        }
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
