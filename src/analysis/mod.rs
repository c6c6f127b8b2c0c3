//! From records to figures. It reads the store and nothing else, so it gives the same answer on
//! any machine.

pub mod claims;
mod clusters;
pub mod contamination;
mod contrast;
mod coverage;
pub mod findings;
mod fuzzer;
pub mod regression;
mod trial;

use std::collections::BTreeMap;

use anyhow::Result;

use crate::record::{Manifest, Novelty, Probe, Record};
use crate::store::Store;
pub use clusters::Paired;
pub use contrast::{Contrast, Standing};
pub use coverage::{Coverage, TrialCoverage, union};
pub use fuzzer::{FuzzerSummary, Metric, Spread};
pub use trial::TrialSummary;

pub struct Analysis {
    pub manifest: Manifest,
    /// Every trial that began, fuzzer by fuzzer.
    pub trials: Vec<TrialSummary>,
    pub fuzzers: Vec<FuzzerSummary>,
    /// New ones first.
    pub signatures: Vec<SignatureSummary>,
    pub coverage: Option<Coverage>,
    pub probes: Vec<Probe>,
}

pub struct SignatureSummary {
    pub signature: String,
    /// The strongest claim of any program that gave it.
    pub novelty: Novelty,
    pub unreportable_because: Option<String>,
    /// Programs that gave it, by fuzzer and by what each counts as.
    pub programs: BTreeMap<(String, Novelty), u64>,
}

impl Analysis {
    pub fn of(store: &Store) -> Result<Self> {
        let (manifest, coverage) = (store.manifest.clone(), Coverage::open(store)?);
        let (mut trials, mut fuzzers, mut signatures) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (position, info) in manifest.fuzzers.iter().enumerate() {
            let first = trials.len();
            let holes_per_seed = manifest.suite["fuzzer"][position]["holes_per_seed"]
                .as_u64()
                .unwrap_or(8)
                .clamp(1, 1 << 20);
            for number in 1..=manifest.trials {
                let folder = store.trial(position, number);
                if folder.has_begun() {
                    let on_fault = |fault: &Record| tally(&mut signatures, fault);
                    trials.push(TrialSummary::read(
                        &folder,
                        (&info.name, number),
                        holes_per_seed,
                        coverage.as_ref(),
                        on_fault,
                    )?);
                }
            }
            fuzzers.push(FuzzerSummary::of(info, &trials[first..]));
        }
        for record in &manifest.mutant_findings {
            tally(&mut signatures, record);
        }
        let mut signatures: Vec<SignatureSummary> = signatures.into_values().collect();
        signatures.sort_by_key(|signature| signature.novelty);
        Ok(Self {
            manifest,
            trials,
            fuzzers,
            signatures,
            coverage,
            probes: store.probes()?,
        })
    }

    /// The trials that tests rest on.
    pub fn finished(&self, row: usize) -> Vec<&TrialSummary> {
        let name = &self.fuzzers[row].info.name;
        self.trials
            .iter()
            .filter(|trial| trial.fuzzer == *name && trial.is_finished())
            .collect()
    }

    pub fn values(&self, row: usize, metric: Metric) -> Vec<f64> {
        self.finished(row)
            .into_iter()
            .filter_map(|trial| metric.of(trial))
            .collect()
    }

    pub fn row_named(&self, name: &str) -> Option<usize> {
        self.fuzzers
            .iter()
            .position(|fuzzer| fuzzer.info.name == name)
    }

    pub fn reference(&self) -> usize {
        self.manifest.suite["reference"]
            .as_str()
            .and_then(|name| self.row_named(name))
            .unwrap_or(0)
    }

    pub fn has_time_budget(&self) -> bool {
        !self.manifest.suite["budget"]["time"].is_null()
    }

    /// The figures that rows are tested on. The first is the one that ranks them.
    pub fn tested_metrics(&self) -> Vec<Metric> {
        let has_new = self
            .trials
            .iter()
            .any(|trial| trial.is_finished() && trial.first_new.is_some());
        let metrics = [
            (Metric::LinesBeyondSeeds, self.coverage.is_some()),
            (Metric::LinesCovered, self.coverage.is_some()),
            (Metric::NEW_SIGNATURES, has_new),
            (Metric::ErrorCodes, true),
            (Metric::ShareAccepted, true),
            (Metric::Programs, self.has_time_budget()),
        ];
        metrics
            .into_iter()
            .filter_map(|(metric, is_tested)| is_tested.then_some(metric))
            .collect()
    }

    /// The coverage of the trials that a fuzzer's figures rest on. Of one that was cut short,
    /// that is the part which had been measured.
    pub fn coverage_of(&self, fuzzer: &FuzzerSummary) -> Vec<&TrialCoverage> {
        let own = self
            .trials
            .iter()
            .filter(|trial| trial.fuzzer == fuzzer.info.name);
        own.filter(|trial| fuzzer.scored.contains(&trial.trial))
            .filter_map(|trial| trial.coverage.as_ref())
            .filter(|coverage| coverage.measured > 0 || !fuzzer.is_partial)
            .collect()
    }

    pub fn planned_trials(&self) -> usize {
        self.manifest
            .fuzzers
            .iter()
            .filter(|fuzzer| fuzzer.installed)
            .count()
            * self.manifest.trials as usize
    }

    pub fn finished_trials(&self) -> usize {
        self.trials
            .iter()
            .filter(|trial| trial.is_finished())
            .count()
    }
}

fn tally(signatures: &mut BTreeMap<String, SignatureSummary>, record: &Record) {
    let (Some(signature), Some(novelty)) = (&record.verdict.signature, record.novelty()) else {
        return;
    };
    let reason = || record.verdict.unreportable_because.clone();
    let summary = signatures
        .entry(signature.clone())
        .or_insert_with(|| SignatureSummary {
            signature: signature.clone(),
            novelty,
            unreportable_because: reason(),
            programs: BTreeMap::new(),
        });
    if novelty < summary.novelty {
        (summary.novelty, summary.unreportable_because) = (novelty, reason());
    }
    *summary
        .programs
        .entry((record.fuzzer.clone(), novelty))
        .or_default() += 1;
}
