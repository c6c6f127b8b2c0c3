//! The main experiment: every row fuzzes the compiler, trial after trial.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::contamination::{self, Probing};
use super::training::{self, TunedModel};
use super::{bugs, triage};
use crate::corpus::Originals;
use crate::fuzzer::{FuzzerContext, LoadedFuzzer};
use crate::oracle::{CompilerSet, Oracle};
use crate::record::{KnownSignatures, Manifest, Program, Targets};
use crate::runner::mutants::MutantFinding;
use crate::runner::{
    Judging, Part, Plan, ScreenedCorpora, SeedCoverage, Study, Trials, manifest, resume, support,
};
use crate::store::Store;
use crate::suite::Suite;
use crate::util::error::bad_input;

pub struct Fuzzing;

/// The run's targets, and every signature that is not to count as new.
fn known_bugs(
    suite: &Suite,
    corpora: &ScreenedCorpora,
    oracle: &Oracle,
) -> Result<(Option<Targets>, KnownSignatures)> {
    let mut known = KnownSignatures::default();
    let targets = corpora.targets(suite.corpus.targets, oracle, &mut known)?;
    if targets.is_none() && suite.corpus.targets.is_some() {
        return Err(bad_input!(
            "the suite {} sets `corpus.targets`, but none of its seeds is a near miss of that part; name a corpus from `clozebench setup bugs`, or remove the key",
            suite.name
        ));
    }
    for source in &suite.known {
        triage::add_known(source, &suite.folder, oracle, &mut known)?;
    }
    Ok((targets, known))
}

impl Study for Fuzzing {
    fn plan(&self, suite: Suite, jobs: usize) -> Result<Plan> {
        let plan = Plan::new(suite, jobs, training::describe_model)?;
        if let Some(settings) = &plan.suite.contamination {
            contamination::check_split(settings, &plan.corpus, &plan.suite.folder)?;
        }
        for source in &plan.suite.known {
            bugs::crashes_in(source, &plan.suite.folder)?;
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
        if let Some(store) = &earlier {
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
                let mut seeds = meter
                    .as_ref()
                    .map(|meter| corpora.coverage(meter))
                    .transpose()?;
                if let Some((seeds, focus)) = seeds.as_mut().zip(focus.as_ref()) {
                    seeds.aim_at(focus, &corpora)?;
                }
                let (targets, known) = known_bugs(&suite, &corpora, &oracle)?;
                mark_known(&mut mutant_findings, &known);
                let manifest = Manifest {
                    targets,
                    known,
                    draw: (suite.draw.as_ref())
                        .map(|draw| support::known_part(draw, &compilers))
                        .transpose()?,
                    coverage: seeds
                        .as_ref()
                        .map(|seeds| seeds.info(&suite.coverage.levels))
                        .transpose()?,
                    contamination: probing.as_ref().map(|probing| probing.info.clone()),
                    mutant_findings: mutant_findings
                        .iter()
                        .map(|(record, _)| record.clone())
                        .collect(),
                    ..manifest::new(&suite, &compilers, &corpora, infos)?
                };
                Store::create(out, manifest, seeds.map(|seeds| seeds.line_table()))?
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
            let context = FuzzerContext::new(seeds, suite.seed, Arc::clone(&slots));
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
