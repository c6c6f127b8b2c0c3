//! A run from its plan to its last trial, in a new folder or in one where it has begun.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::judging::Judging;
use super::measuring::Yardstick;
use super::probing::Probing;
use super::seedbed::Seedbeds;
use super::trials::Trials;
use super::{Plan, hardware, resume, training, triage};
use crate::fuzzer::{Setup, Workshop};
use crate::oracle::{Oracle, Panel};
use crate::record::{FORMAT_VERSION, FuzzerInfo, Manifest, NEWEST_FORMAT_VERSION, Tuned};
use crate::store::Store;
use crate::suite::{FuzzerRow, Suite};

/// How much of a run this process does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Whole,
    /// All that comes before the trials.
    Preparation,
    /// That trial of each of the plan's rows.
    Trial(u32),
}

/// Does what is left of `part` in `out`, which the caller has claimed. An interrupt or a failed trial
/// is no error here: the store says what became of each.
pub fn run(plan: Plan, out: &Path, part: Part) -> Result<Store> {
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
    let panel = Panel::of(&oracle, &other_oracles, suite.differential.as_ref());
    let earlier = Store::is_at(out).then(|| Store::open(out)).transpose()?;
    if let Some(store) = &earlier {
        resume::check_compilers(&store.manifest, &panel, meter.as_ref(), out)?;
    }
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
        .filter(|_| !earlier.as_ref().is_some_and(Store::is_prepared))
        .map(|settings| Probing::new(settings, &suite, &beds.all[0].corpus, &oracle, &mut faults))
        .transpose()?;
    let fuzzers = describe(&setups, origins, &beds)?;
    let store = match earlier {
        Some(store) => {
            resume::check_inputs(&store.manifest, &beds.all[0].info, &fuzzers, out)?;
            store
        }
        None => {
            let coverage = meter
                .as_ref()
                .map(|meter| beds.coverage(meter))
                .transpose()?;
            let manifest = Manifest {
                coverage: coverage
                    .as_ref()
                    .map(|coverage| coverage.info(&suite.coverage.levels))
                    .transpose()?,
                contamination: probing.as_ref().map(|probing| probing.info.clone()),
                mutant_findings: faults.iter().map(|(record, _)| record.clone()).collect(),
                ..manifest(&suite, &panel, &beds, fuzzers)?
            };
            Store::create(
                out,
                manifest,
                coverage.map(|coverage| coverage.line_table()),
            )?
        }
    };
    for (record, evidence) in &faults {
        store.findings().offer(record, evidence)?;
    }
    if let Some(probing) = &probing {
        store.write_probes(&probing.probe(&setups)?)?;
    }
    let numbers = match part {
        Part::Whole => 1..=suite.trials,
        Part::Trial(number) => number..=number,
        Part::Preparation => return Ok(store),
    };
    // From the store, so that every trial has the same, wherever and whenever it runs.
    let yardstick = match meter.as_ref().zip(store.manifest.coverage.as_ref()) {
        Some((meter, info)) => Some(Yardstick {
            meter,
            lines: store.line_table(info.total.lines)?.seed_set(),
        }),
        None => None,
    };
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
        coverage: yardstick.as_ref(),
        store: &store,
    };
    trials.run(&workshops.collect::<Vec<_>>(), numbers)?;
    if part == Part::Whole {
        triage::after_the_run(&store, &panel, suite.reduce_for)?;
    }
    Ok(store)
}

fn describe(
    setups: &[Setup],
    origins: Vec<Option<(String, Tuned)>>,
    beds: &Seedbeds,
) -> Result<Vec<FuzzerInfo>> {
    let mut fuzzers = setups.iter().map(Setup::info).collect::<Result<Vec<_>>>()?;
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
    Ok(fuzzers)
}

/// Of a run with no coverage, probes or mutants.
fn manifest(
    suite: &Suite,
    panel: &Panel,
    beds: &Seedbeds,
    fuzzers: Vec<FuzzerInfo>,
) -> Result<Manifest> {
    let (oracle, others) = (panel.oracles[0], &panel.oracles[1..]);
    Ok(Manifest {
        format_version: match suite.differential.is_some() || !others.is_empty() {
            true => NEWEST_FORMAT_VERSION,
            false => FORMAT_VERSION,
        },
        clozebench_version: env!("CARGO_PKG_VERSION").to_owned(),
        started: humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string(),
        name: suite.name.clone(),
        trials: suite.trials,
        budget: suite.budget.to_string(),
        jobs: oracle.jobs(),
        suite: suite.resolved()?,
        compiler: oracle.info()?,
        other_compilers: others
            .iter()
            .copied()
            .map(Oracle::info)
            .collect::<Result<_>>()?,
        confinement: oracle.confinement().to_owned(),
        corpus: beds.all[0].info.clone(),
        fuzzers,
        hardware: hardware::describe(),
        coverage: None,
        contamination: None,
        mutant_findings: Vec::new(),
    })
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
