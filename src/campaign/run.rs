//! A run from its plan to its last trial.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde_json::json;

use super::judging::Judging;
use super::probing::Probing;
use super::seed_coverage::SeedCoverage;
use super::seedbed::Seedbeds;
use super::tracker::Tracker;
use super::trial::Trial;
use super::{Plan, hardware, training, triage};
use crate::fuzzer::{Setup, Workshop};
use crate::oracle::{Oracle, Panel};
use crate::record::{
    FORMAT_VERSION, FuzzerInfo, Manifest, NEWEST_FORMAT_VERSION, TrialStatus, Tuned, short_hash,
};
use crate::store::{KeptTrial, Store};
use crate::suite::{Budget, FuzzerRow, Suite};

/// Runs every trial into a new results folder. An interrupt or a failed trial is no error here:
/// the store says what became of each.
pub fn run(plan: Plan, out: &Path) -> Result<Store> {
    let Plan {
        suite,
        oracle,
        other_oracles,
        meter,
        slots,
        corpus,
        own_corpora,
        ..
    } = plan;
    let panel = Panel {
        oracles: [&oracle].into_iter().chain(&other_oracles).collect(),
        differential: suite.differential.as_ref(),
    };
    panel.self_test()?;
    let (rows, origins): (Vec<_>, Vec<_>) = suite
        .fuzzers
        .iter()
        .map(|row| with_its_model(row, &suite, slots.total()))
        .collect::<Result<_>>()?;
    let setups = Setup::all(&rows, &suite.folder, slots.total())?;
    let mut faults = Vec::new();
    let beds = Seedbeds::new(&suite, corpus, own_corpora, &oracle, &mut faults)?;
    let probing = suite
        .contamination
        .as_ref()
        .map(|settings| Probing::new(settings, &suite, &beds.all[0].corpus, &oracle, &mut faults))
        .transpose()?;
    let coverage = meter
        .as_ref()
        .map(|meter| beds.coverage(meter))
        .transpose()?;
    let mut fuzzers = setups
        .iter()
        .map(Setup::info)
        .collect::<Result<Vec<FuzzerInfo>>>()?;
    for ((info, origin), &bed) in fuzzers.iter_mut().zip(origins).zip(&beds.of_row) {
        let bed = &beds.all[bed];
        (info.corpus, info.mutants) = (
            Some(bed.info.clone()).filter(|own| *own != beds.all[0].info),
            bed.mutants.clone(),
        );
        if let (Some(model), Some((name, tuned))) = (&mut info.model, origin) {
            (model.name, model.tuned) = (name, Some(tuned));
        }
    }
    let manifest = Manifest {
        format_version: match suite.differential.is_some() || !other_oracles.is_empty() {
            true => NEWEST_FORMAT_VERSION,
            false => FORMAT_VERSION,
        },
        clozebench_version: env!("CARGO_PKG_VERSION").to_owned(),
        started: humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string(),
        name: suite.name.clone(),
        trials: suite.trials,
        budget: suite.budget.to_string(),
        jobs: slots.total(),
        // Through text, so that a temperature of 0.2 is not widened to 0.20000000298.
        suite: serde_json::from_str(&serde_json::to_string(&suite)?)?,
        compiler: oracle.info()?,
        other_compilers: other_oracles
            .iter()
            .map(Oracle::info)
            .collect::<Result<_>>()?,
        confinement: oracle.confinement().to_owned(),
        corpus: beds.all[0].info.clone(),
        fuzzers,
        hardware: hardware::describe(),
        coverage: coverage
            .as_ref()
            .map(|coverage| coverage.info(&suite.coverage.levels))
            .transpose()?,
        contamination: probing.as_ref().map(|probing| probing.info.clone()),
        mutant_findings: faults.iter().map(|(record, _)| record.clone()).collect(),
    };
    let store = Store::create(out, manifest)?;
    if let Some(coverage) = &coverage {
        store.write_line_table(&coverage.line_table())?;
    }
    for (record, evidence) in &faults {
        store.findings().offer(record, evidence)?;
    }
    if let Some(probing) = &probing {
        store.write_probes(&probing.probe(&setups)?)?;
    }
    let workshops = beds
        .all
        .iter()
        .map(|bed| Workshop::new(&bed.corpus.seeds, suite.seed, Arc::clone(&slots)));
    let trials = Trials {
        suite: &suite,
        setups: &setups,
        beds: &beds,
        oracle: &oracle,
        judgings: beds
            .all
            .iter()
            .map(|bed| Judging::new(&panel, &bed.corpus.seeds, &bed.verdicts))
            .collect(),
        coverage: coverage.as_ref(),
        store: &store,
    };
    trials.run(&workshops.collect::<Vec<_>>())?;
    triage::after_the_run(&store, &panel, suite.reduce_for)?;
    Ok(store)
}

/// The row with a checkpoint in place of any training configuration. With that come the model's
/// name in the suite, and how it was tuned.
fn with_its_model(
    row: &FuzzerRow,
    suite: &Suite,
    jobs: usize,
) -> Result<(FuzzerRow, Option<(String, Tuned)>)> {
    let (mut row, mut origin) = (row.clone(), None);
    if let Some(choice) = row.model().filter(|choice| training::is_trained(choice)) {
        let (folder, tuned) = training::checkpoint(choice, suite, jobs)?;
        let written = std::mem::replace(&mut choice.model, folder.to_string_lossy().into_owned());
        origin = Some((
            [written]
                .into_iter()
                .chain(choice.revision.take())
                .collect::<Vec<_>>()
                .join("@"),
            tuned,
        ));
    }
    Ok((row, origin))
}

struct Trials<'a> {
    suite: &'a Suite,
    setups: &'a [Setup<'a>],
    beds: &'a Seedbeds,
    oracle: &'a Oracle,
    /// For each seedbed.
    judgings: Vec<Judging<'a>>,
    coverage: Option<&'a SeedCoverage<'a>>,
    store: &'a Store,
}

impl Trials<'_> {
    /// Trial by trial, not fuzzer by fuzzer: a run that is cut short stays balanced, and a machine
    /// that slows down over the day slows every fuzzer alike.
    fn run(&self, workshops: &[Workshop]) -> Result<()> {
        let Self {
            suite,
            beds,
            oracle,
            coverage,
            store,
            ..
        } = *self;
        let installed = || {
            self.setups
                .iter()
                .enumerate()
                .filter(|(_, setup)| setup.is_installed())
        };
        let tracker = &Tracker::new(suite, installed().map(|(position, _)| position));
        let keys: Vec<Option<String>> = (0..self.setups.len())
            .map(|position| self.key(position))
            .collect::<Result<_>>()?;
        for number in 1..=suite.trials {
            for (position, setup) in installed() {
                let kept = keys[position]
                    .as_ref()
                    .and_then(|key| KeptTrial::new(&format!("{key}-{number}")));
                if let Some(end) = kept
                    .as_ref()
                    .map_or(Ok(None), |kept| kept.reuse(store, position, number))?
                {
                    tracker.begin(position, number);
                    tracker.reused(&end);
                    continue;
                }
                let bed = beds.of_row[position];
                let trial = Trial {
                    setup,
                    position,
                    number,
                    budget: suite.budget,
                    judging: &self.judgings[bed],
                    oracle,
                    coverage,
                    store,
                    kept: kept.as_ref(),
                    tracker,
                };
                if trial.run(workshops[bed].start(setup, number)?)? == TrialStatus::Interrupted {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// For a checkpoint, a name for all that its trials depend on. The model counts by its content.
    fn key(&self, position: usize) -> Result<Option<String>> {
        let (manifest, mut row) = (&self.store.manifest, self.setups[position].row.clone());
        let model = manifest.fuzzers[position]
            .model
            .as_ref()
            .filter(|model| !model.hash.is_empty());
        let (Some(series), Some(model)) = (row.role.series.clone(), model) else {
            return Ok(None);
        };
        row.name = series;
        if let Some(choice) = row.model() {
            (choice.model, choice.revision) = (model.hash.clone(), None);
        }
        let seeds = &self.beds.all[self.beds.of_row[position]].corpus.seeds;
        let mut parts = json!([
            (
                FORMAT_VERSION,
                &manifest.clozebench_version,
                self.oracle.fingerprint()?
            ),
            (
                self.suite.seed,
                self.suite.budget,
                &row,
                &model.device,
                &manifest.hardware.cpu
            ),
            short_hash(blake3::hash(&serde_json::to_vec(seeds)?)),
            manifest.coverage.as_ref().map(|info| (
                &info.compiler,
                &info.map_hash,
                row.is_guided().then_some(info.seeds)
            )),
            matches!(self.suite.budget, Budget::Time(_)).then_some(manifest.jobs),
        ]);
        if manifest.format_version > FORMAT_VERSION {
            parts = json!([
                parts,
                &self.suite.differential,
                &self.suite.other_compilers,
                &manifest.other_compilers
            ]);
        }
        Ok(Some(short_hash(blake3::hash(parts.to_string().as_bytes()))))
    }
}
