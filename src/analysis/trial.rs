//! The figures of one trial.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use polars::prelude::*;

use super::clusters::Clusters;
use crate::record::{Discards, Novelty, Outcome, Record, TrialEnd, TrialStatus};

pub struct TrialSummary {
    pub fuzzer: String,
    pub trial: u32,
    /// `None` if it still runs or was killed.
    pub status: Option<TrialStatus>,
    pub error: Option<String>,
    pub programs: u64,
    pub outcomes: BTreeMap<Outcome, u64>,
    /// By a further compiler's place in the suite.
    pub other_outcomes: BTreeMap<(usize, Outcome), u64>,
    /// Distinct signatures, each counted once, under its strongest claim.
    pub signatures: BTreeMap<Novelty, u64>,
    pub discards: Discards,
    pub seconds: f64,
    /// Some programs came from a cache, so `seconds` is not what they take.
    pub is_cached: bool,
    pub coverage: Option<super::TrialCoverage>,
    /// For each error code, the programs and the seconds that it took to meet it.
    pub codes_after: Vec<(u64, f64)>,
    /// The programs and the seconds that it took to meet a new signature.
    pub first_new: Option<(u64, f64)>,
    pub clusters: Clusters,
}

impl TrialSummary {
    pub(super) fn of(
        fuzzer: &str,
        trial: u32,
        records: &[Record],
        end: Option<TrialEnd>,
        holes_per_seed: u64,
    ) -> Result<Self> {
        let (mut outcomes, mut other_outcomes) = (
            BTreeMap::from(Outcome::ALL.map(|outcome| (outcome, 0))),
            BTreeMap::new(),
        );
        for record in records {
            *outcomes.entry(record.verdict.outcome).or_default() += 1;
            for (place, other) in (1..).zip(&record.other_compilers) {
                *other_outcomes
                    .entry((place, other.verdict.outcome))
                    .or_default() += 1;
            }
        }
        let found: Vec<Record> = records
            .iter()
            .flat_map(Record::faults)
            .map(|(_, fault)| fault)
            .collect();
        let faults = df!(
            "signature" => found.iter().map(|fault| fault.verdict.signature.as_deref()).collect::<Vec<_>>(),
            "novelty" => found.iter().map(|fault| fault.novelty().map(|novelty| novelty as u32)).collect::<Vec<_>>(),
        )?;
        let mut signatures = BTreeMap::from(Novelty::ALL.map(|novelty| (novelty, 0)));
        if faults.height() > 0 {
            for same_signature in faults.partition_by(["signature"], false)? {
                let strongest = same_signature
                    .column("novelty")?
                    .u32()?
                    .min()
                    .unwrap_or_default();
                *signatures
                    .entry(Novelty::ALL[strongest as usize])
                    .or_default() += 1;
            }
        }
        let (mut codes, mut codes_after) = (HashSet::new(), Vec::new());
        for record in records {
            codes_after.extend(
                record
                    .verdict
                    .codes
                    .iter()
                    .filter(|&code| codes.insert(code))
                    .map(|_| (record.index + 1, record.elapsed_seconds)),
            );
        }
        let clusters = Clusters::of(trial, records, end.as_ref(), holes_per_seed);
        let mut discards = Discards::new();
        for (discard, count) in records
            .iter()
            .map(|record| &record.discards)
            .chain(end.iter().map(|end| &end.discards))
            .flatten()
        {
            *discards.entry(*discard).or_default() += count;
        }
        let last_seen = || {
            records
                .iter()
                .map(|record| record.elapsed_seconds)
                .fold(0.0, f64::max)
        };
        Ok(Self {
            fuzzer: fuzzer.to_owned(),
            trial,
            status: end.as_ref().map(|end| end.status),
            seconds: end.as_ref().map_or_else(last_seen, |end| end.seconds),
            error: end.and_then(|end| end.error),
            programs: records.len() as u64,
            outcomes,
            other_outcomes,
            signatures,
            discards,
            is_cached: records.iter().any(|record| record.cached),
            coverage: None,
            codes_after,
            first_new: found
                .iter()
                .find(|record| record.novelty() == Some(Novelty::New))
                .map(|record| (record.index + 1, record.elapsed_seconds)),
            clusters,
        })
    }

    /// Its coverage, unless some of its programs were never measured.
    pub fn whole_coverage(&self) -> Option<&super::TrialCoverage> {
        self.coverage
            .as_ref()
            .filter(|coverage| coverage.measured == self.programs)
    }

    pub fn error_codes(&self) -> usize {
        self.codes_after.len()
    }

    pub fn is_finished(&self) -> bool {
        self.status.is_some_and(TrialStatus::is_finished)
    }
}
