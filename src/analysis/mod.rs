//! From records to figures. It reads the store and nothing else, so it gives the same answer on
//! any machine.

mod aliases;
pub mod bugs;
pub mod claims;
mod clusters;
pub mod contamination;
mod contrast;
mod corpora;
mod coverage;
pub mod detection;
pub mod findings;
pub mod frames;
mod fuzzer;
mod metric;
mod paired;
mod ranking;
pub mod regression;
mod samples;
mod sightings;
mod signatures;
mod starvation;
mod survival;
mod targets;
mod trial;

use std::collections::BTreeMap;

use anyhow::Result;

use crate::record::{Budget, Manifest, Probe, Record, Targets};
use crate::stats::Spread;
use crate::store::Store;
pub use contrast::{Contrast, Pairing, Significance};
pub use coverage::{Coverage, TrialCoverage, union};
pub use fuzzer::FuzzerSummary;
use metric::Tested;
pub use metric::{Better, Centre, Column, LeastChange, Metric, Needs, Scale};
pub use paired::Paired;
use samples::{Samples, Side};
pub use signatures::SignatureSummary;
use signatures::tally;
pub use targets::TargetResult;
pub use trial::{Moment, TrialSummary};

pub struct Analysis {
    pub manifest: Manifest,
    /// Every trial that began, fuzzer by fuzzer.
    pub trials: Vec<TrialSummary>,
    pub fuzzers: Vec<FuzzerSummary>,
    /// New signatures come first.
    pub signatures: Vec<SignatureSummary>,
    pub coverage: Option<Coverage>,
    pub probes: Vec<Probe>,
}

impl Analysis {
    pub fn of(store: &Store) -> Result<Self> {
        Self::before_triage(store)?.triaged(store)
    }

    pub fn triaged(mut self, store: &Store) -> Result<Self> {
        self.apply_triage(store)?;
        self.count_other_known();
        Ok(self)
    }

    /// Counts signatures as the run recorded them.
    pub fn before_triage(store: &Store) -> Result<Self> {
        let (manifest, coverage) = (store.manifest.clone(), Coverage::open(store)?);
        let (mut trials, mut fuzzers, mut signatures) = (Vec::new(), Vec::new(), BTreeMap::new());
        let mut aliases = aliases::Aliases::default();
        for (position, info) in manifest.fuzzers.iter().enumerate() {
            let first = trials.len();
            let holes_per_seed = manifest
                .masking(position)
                .unwrap_or_default()
                .holes_per_seed
                .clamp(1, 1 << 20) as u64;
            for number in 1..=manifest.trials {
                let folder = store.trial(position, number);
                if folder.has_begun() {
                    let on_fault = |place, fault: &mut Record| {
                        let signature = &mut fault.verdict.signature;
                        *signature = signature.as_ref().map(|own| aliases.resolve(place, own));
                        tally(&mut signatures, fault);
                    };
                    trials.push(TrialSummary::read(
                        &folder,
                        (&info.name, number),
                        &manifest,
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
        let mut analysis = Self {
            manifest,
            trials,
            fuzzers,
            signatures,
            coverage,
            probes: store.probes()?,
        };
        analysis.count_other_known();
        Ok(analysis)
    }

    /// A row's finished trials, which are the only ones that statistical tests use.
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
        self.row_named(&self.manifest.suite.reference).unwrap_or(0)
    }

    /// Whether the budget is one of time or of processor time.
    pub fn has_time_budget(&self) -> bool {
        self.manifest.suite.budget.is_timed()
    }

    /// Whether the run measured what the metric needs.
    pub fn has(&self, metric: Metric) -> bool {
        match (metric.needs, &self.coverage) {
            (Needs::Records, _) => true,
            (Needs::Targets, _) => self.manifest.targets.is_some(),
            (Needs::KnownSignatures, _) => {
                self.manifest.known.len() > self.targets().len()
                    || self.trials.iter().any(|trial| trial.other_known > 0)
            }
            (Needs::Focus, Some(coverage)) => coverage.focus.is_some(),
            (_, coverage) => coverage.is_some(),
        }
    }

    /// The metrics that rows are tested on. The first is the one that ranks them.
    pub fn tested_metrics(&self) -> Vec<Metric> {
        let is_tested = |metric: &Metric| match metric.tested {
            Tested::Always => true,
            Tested::IfAboveZeroInSomeTrial => self
                .trials
                .iter()
                .any(|trial| trial.is_finished() && metric.of(trial) > Some(0.0)),
            Tested::UnderTimeBudget => self.has_time_budget(),
            Tested::WithEnoughTargets => {
                (self.manifest.targets.as_ref()).is_some_and(Targets::are_enough_to_rank)
            }
            Tested::Never => false,
        };
        let chosen = self.chosen_metric();
        let others = Metric::all().filter(|&metric| self.has(metric) && Some(metric) != chosen);
        chosen.into_iter().chain(others.filter(is_tested)).collect()
    }

    /// The suite's `metric`.
    pub fn chosen_metric(&self) -> Option<Metric> {
        let metric = Metric::named(self.manifest.suite.metric.as_ref()?).ok();
        metric.filter(|&metric| self.has(metric))
    }

    /// The median and range over the trials that a fuzzer's figures rest on.
    pub fn spread(&self, fuzzer: &FuzzerSummary, metric: Metric) -> Option<Spread> {
        Spread::of(self.scored(fuzzer).map(|trial| metric.of(trial)))
    }

    fn scored(&self, fuzzer: &FuzzerSummary) -> impl Iterator<Item = &TrialSummary> {
        let is_scored = |trial: &&TrialSummary| {
            trial.fuzzer == fuzzer.info.name && fuzzer.scored.contains(&trial.trial)
        };
        self.trials.iter().filter(is_scored)
    }

    /// The coverage of a fuzzer's scored trials. For a trial that was cut short, this is the part
    /// that had been measured.
    pub fn coverage_of(&self, fuzzer: &FuzzerSummary) -> Vec<&TrialCoverage> {
        self.scored(fuzzer)
            .filter_map(|trial| trial.coverage.as_ref())
            .filter(|coverage| coverage.measured > 0 || !fuzzer.is_partial)
            .collect()
    }

    pub fn planned_trials(&self) -> usize {
        self.manifest
            .fuzzers
            .iter()
            .filter(|fuzzer| fuzzer.installed)
            .map(|fuzzer| fuzzer.trials(self.manifest.trials) as usize)
            .sum()
    }

    /// A trial that runs until it is stopped is never finished, and that is no shortfall.
    pub fn is_unfinished(&self) -> bool {
        self.finished_trials() < self.planned_trials()
            && self.manifest.suite.budget != Budget::UntilStopped
    }

    pub fn finished_trials(&self) -> usize {
        self.trials
            .iter()
            .filter(|trial| trial.is_finished())
            .count()
    }
}
