//! The main experiment: every row fuzzes the compiler, trial after trial.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::contamination::{self, Probing};
use super::training::{self, TunedModel};
use super::triage;
use crate::corpus::Originals;
use crate::coverage::{Focus, Meter};
use crate::fuzzer::{FuzzerContext, LoadedFuzzer};
use crate::oracle::CompilerSet;
use crate::record::{CoverageInfo, KnownSignatures, LineTable, Manifest, Program, Targets};
use crate::runner::join::Extension;
use crate::runner::mutants::MutantFinding;
use crate::runner::{
    Judging, Part, Plan, Schedule, ScheduledRow, ScreenedCorpora, SeedCoverage, Study, Trials,
    manifest, resume, support,
};
use crate::store::Store;
use crate::suite::{DeviceChoice, ModelChoice, Suite};
use crate::util::error::bad_input;

pub struct Fuzzing;

/// The run's targets, and every signature that is not to count as new.
fn known_bugs(
    suite: &Suite,
    corpora: &ScreenedCorpora,
    compilers: &CompilerSet,
) -> Result<(Option<Targets>, KnownSignatures)> {
    let mut known = KnownSignatures::default();
    let targets = corpora.targets(suite.corpus.targets, compilers.oracles[0], &mut known)?;
    if targets.is_none() && suite.corpus.targets.is_some() {
        return Err(bad_input!(
            "the suite {} sets `corpus.targets`, but none of its seeds is a near miss of that part; name a corpus from `clozebench setup bugs`, or remove the key",
            suite.name
        ));
    }
    for source in &suite.known {
        triage::add_known(source, &suite.folder, compilers, &mut known)?;
    }
    Ok((targets, known))
}

/// What the seeds cover. An extension keeps the figures of its `base`, since coverage varies a little
/// from one measurement to the next.
fn seed_coverage(
    suite: &Suite,
    meter: &Meter,
    focus: Option<&Focus>,
    corpora: &ScreenedCorpora,
    base: Option<&Store>,
) -> Result<(CoverageInfo, LineTable)> {
    let levels = suite.coverage.levels.clone();
    if let Some(base) = base
        && let Some(info) = base.manifest.coverage.clone()
        && info.focus.is_some() == focus.is_some()
    {
        let lines = base.line_table(info.total.lines)?;
        return Ok((CoverageInfo { levels, ..info }, lines));
    }
    let mut seeds = corpora.coverage(meter)?;
    if let Some(focus) = focus {
        seeds.aim_at(focus, corpora)?;
    }
    Ok((seeds.info(&levels)?, seeds.line_table()))
}

impl Fuzzing {
    /// Checks the suite as far as a machine without the cluster's GPUs can.
    pub fn plan_for_slurm(suite: &Suite, jobs: usize) -> Result<Plan> {
        let mut here = suite.clone();
        for choice in here.fuzzers.iter_mut().filter_map(|row| row.model_mut()) {
            choice.device = DeviceChoice::Cpu;
        }
        Ok(Plan {
            suite: suite.clone(),
            ..Self.plan(here, jobs)?
        })
    }
}

impl Study for Fuzzing {
    type Suite = Suite;
    type Plan = Plan;
    type Results = Store;

    fn plan(&self, suite: Suite, jobs: usize) -> Result<Plan> {
        let plan = Plan::new(suite, jobs, training::describe_model)?;
        if let Some(settings) = &plan.suite.contamination {
            contamination::check_split(settings, &plan.corpus, &plan.suite.folder)?;
        }
        for source in &plan.suite.known {
            triage::known_programs(source, &plan.suite.folder, plan.suite.language)?;
        }
        let originals = Originals::of(plan.own_corpora.values().chain([&plan.corpus]));
        if plan.focus.is_some() && !originals.is_empty() {
            return Err(bad_input!(
                "the suite {} has near misses as seeds, and `coverage.focus` would leave some of their targets without one; remove the focus, or name other seeds",
                plan.suite.name
            ));
        }
        training::refuse_training_on(&originals, &plan.suite)?;
        Ok(plan)
    }

    fn schedule(&self, plan: &Plan) -> Schedule {
        let suite = &plan.suite;
        let rows = suite
            .fuzzers
            .iter()
            .zip(&plan.uses)
            .map(|(row, uses)| ScheduledRow {
                name: row.name.clone(),
                trials: uses.as_ref().map_or(0, |_| row.trials(suite.trials)),
                could_use_gpu: row.model().is_some_and(ModelChoice::could_use_gpu),
            });
        Schedule {
            rows: rows.collect(),
            slurm: suite.slurm.clone(),
            jobs: plan.oracle.jobs(),
            unit: "program",
        }
    }

    fn check_resumable(&self, plan: &Plan, out: &Path) -> Result<()> {
        resume::check_plan(plan, out)
    }

    fn run(&self, plan: Plan, out: &Path, part: Part) -> Result<Store> {
        let Plan {
            suite,
            oracle,
            other_oracles,
            meter,
            focus,
            slots,
            corpus,
            own_corpora,
            ..
        } = plan;
        let compilers = CompilerSet::of(&oracle, &other_oracles, suite.differential.as_ref());
        let earlier = Store::is_at(out).then(|| Store::open(out)).transpose()?;
        let extension = Extension::to_begin_in(out)?;
        let base = extension.as_ref().map(|extension| &extension.base);
        if let Some(store) = earlier.as_ref().or(base) {
            resume::check_compilers(&store.manifest, &compilers, meter.as_ref(), out)?;
            resume::check_focus(&store.manifest, focus.as_ref(), out)?;
            resume::check_limits(&store.manifest, &compilers, out)?;
        }
        compilers.self_test()?;

        let mut rows = suite.fuzzers.clone();
        let tuned = rows
            .iter_mut()
            .map(|row| TunedModel::resolve_row(row, &suite, slots.total()))
            .collect::<Result<Vec<_>>>()?;
        let fuzzers = LoadedFuzzer::all(&rows, &suite.folder, slots.total())?;
        let mut mutant_findings = Vec::new();
        let mut corpora =
            ScreenedCorpora::new(&suite, corpus, own_corpora, &oracle, &mut mutant_findings)?;
        let probing = suite
            .contamination
            .as_ref()
            .filter(|_| !earlier.as_ref().is_some_and(Store::is_prepared))
            .map(|settings| {
                Probing::new(
                    settings,
                    &suite,
                    &corpora.all[0].corpus,
                    &oracle,
                    &mut mutant_findings,
                )
            })
            .transpose()?;
        let mut infos = manifest::describe_fuzzers(&fuzzers, &corpora)?;
        for (info, tuned) in infos.iter_mut().zip(tuned) {
            if let (Some(model), Some(tuned)) = (&mut info.model, tuned) {
                (model.name, model.tuned) = (tuned.name, Some(tuned.origin));
            }
        }

        let store = match earlier {
            Some(store) => {
                resume::check_inputs(&store, &corpora.all[0].info, &infos, out)?;
                store
            }
            None => {
                let (coverage, lines) = match &meter {
                    Some(meter) => Some(seed_coverage(
                        &suite,
                        meter,
                        focus.as_ref(),
                        &corpora,
                        base,
                    )?)
                    .unzip(),
                    None => (None, None),
                };
                let (targets, known) = known_bugs(&suite, &corpora, &compilers)?;
                mark_known(&mut mutant_findings, &known);
                let manifest = Manifest {
                    targets,
                    known,
                    draw: (suite.draw.as_ref())
                        .map(|draw| support::known_part(draw, &compilers))
                        .transpose()?,
                    coverage,
                    contamination: probing.as_ref().map(|probing| probing.info.clone()),
                    mutant_findings: mutant_findings
                        .iter()
                        .map(|(record, _)| record.clone())
                        .collect(),
                    ..manifest::new(&suite, &compilers, &corpora, infos)?
                };
                match &extension {
                    Some(extension) => extension.create(manifest, lines)?,
                    None => Store::create(out, manifest, lines)?,
                }
            }
        };
        mark_known(&mut mutant_findings, &store.manifest.known);
        for (record, evidence) in &mutant_findings {
            store.findings().offer(record, evidence)?;
        }
        if let Some(probing) = &probing {
            store.write_probes(&probing.probe(&fuzzers)?)?;
        }

        let numbers = match part {
            Part::Whole => 1..=suite.trials,
            Part::Trial(number) => number..=number,
            Part::Preparation => return Ok(store),
        };
        // Read from the store, so that every trial has the same lines wherever and whenever it
        // runs.
        let seed_coverage = match meter.as_ref().zip(store.manifest.coverage.as_ref()) {
            Some((meter, info)) => {
                let table = store.line_table(info.total.lines)?;
                if let Some(focus) = &table.focus {
                    corpora.narrow_to(focus);
                }
                Some(SeedCoverage {
                    meter,
                    lines: table.seed_set(),
                })
            }
            None => None,
        };
        let diagnose = |program: &Program| oracle.errors(program);
        let (mut contexts, mut judgings) = (Vec::new(), Vec::new());
        for (corpus, screened) in corpora.all.iter().enumerate() {
            let (seeds, verdicts) = (&screened.corpus.seeds, &*screened.verdicts);
            let users = fuzzers
                .iter()
                .zip(&corpora.of_row)
                .filter(|(_, own)| **own == corpus);
            let gates = Vec::from_iter(users.flat_map(|(fuzzer, _)| fuzzer.gates()));
            let context = FuzzerContext::new(suite.language, seeds, suite.seed, Arc::clone(&slots));
            let unusable_gates = support::unusable_gates(&gates, seeds, &oracle)?;
            contexts.push(context.with_compiler(unusable_gates, &diagnose));
            judgings.push(Judging::new(
                &compilers,
                seeds,
                compilers.is_single_compile().then_some(verdicts),
                &store.manifest.known,
            ));
        }
        let trials = Trials {
            suite: &suite,
            fuzzers: &fuzzers,
            corpora: &corpora,
            oracle: &oracle,
            judgings,
            coverage: seed_coverage.as_ref(),
            store: &store,
        };
        trials.run(&contexts, numbers)?;
        if part == Part::Whole {
            triage::after_the_run(&store, &compilers, suite.reduce_for)?;
        }
        Ok(store)
    }

    fn finish(&self, plan: &Plan, store: &Store) -> Result<()> {
        triage::after_the_run(store, &plan.compilers(), plan.suite.reduce_for)
    }
}

fn mark_known(findings: &mut [MutantFinding], known: &KnownSignatures) {
    for (record, _) in findings {
        known.mark(&mut record.verdict, 0);
    }
}
