//! Turns a suite's text into a [`Suite`].

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::keys::{BUDGET, CORPUS, FINDINGS, ROOT, misplaced_key_hint};
use super::section::{Section, Source, Value};
use super::{Contamination, FuzzerRow, FuzzerSchema, Slurm, Suite, compilers};
use crate::record::{
    Budget, CompilerSettings, CorpusSettings, CoverageSettings, Differential, Draw,
};
use crate::util::error::suggest;
use crate::util::units;

const REDUCE_FOR: Duration = Duration::from_secs(30);

pub fn suite(path: &Path, text: &str, schemas: &[&FuzzerSchema]) -> Result<Suite> {
    let source = Source { path, text };
    let table = source.parse()?;
    let root = Section::root(&source, table.get_ref());
    root.allow(ROOT, misplaced_key_hint)?;
    let language = super::language::read(&root)?;
    let mut coverage = CoverageSettings::default();
    root.set("coverage", &mut coverage, |value| {
        CoverageSettings::read(&value.section()?)
    })?;
    let fuzzers = super::rows::read(&root, language, &coverage, schemas)?;
    let mut suite = Suite {
        name: path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
        language,
        seed: 1,
        trials: 5,
        reference: fuzzers[0].name.clone(),
        metric: None,
        budget: Budget::Programs(100),
        compiler: CompilerSettings::default(),
        other_compilers: Vec::new(),
        differential: None,
        draw: None,
        known: Vec::new(),
        reduce_for: Some(REDUCE_FOR),
        slurm: Slurm::default(),
        corpus: CorpusSettings::default(),
        coverage,
        contamination: None,
        scale: None,
        unscaled_model: None,
        folder: source.folder()?,
        fuzzers,
    };
    root.set("name", &mut suite.name, Value::label)?;
    root.set("seed", &mut suite.seed, |value| value.integer(0..=u64::MAX))?;
    root.set("trials", &mut suite.trials, |value| {
        value.integer(1..=super::MAX_TRIALS)
    })?;
    root.set("metric", &mut suite.metric, |value| {
        value.string().map(Some)
    })?;
    root.set("reference", &mut suite.reference, |value| {
        reference(value, &suite.fuzzers)
    })?;
    root.set("budget", &mut suite.budget, |value| {
        budget(&value.section()?)
    })?;
    if let Some(list) = root.get("compiler") {
        (suite.compiler, suite.other_compilers) = compilers::read_all(&list)?;
    }
    root.set("differential", &mut suite.differential, |value| {
        Differential::read(value, 1 + suite.other_compilers.len())
    })?;
    root.set("draw", &mut suite.draw, Draw::read)?;
    if let Some(findings) = root.get("findings") {
        let section = findings.section()?;
        section.allow(FINDINGS, misplaced_key_hint)?;
        section.set("reduce", &mut suite.reduce_for, reduce_for)?;
        section.set("known", &mut suite.known, Value::strings)?;
    }
    root.set("slurm", &mut suite.slurm, |value| {
        Slurm::read(&value.section()?)
    })?;
    root.set("corpus", &mut suite.corpus, |value| {
        corpus(&value.section()?)
    })?;
    root.set("contamination", &mut suite.contamination, |value| {
        Contamination::read(&value.section()?, &suite.fuzzers).map(Some)
    })?;
    if !language.is_rust() {
        suite.compiler.gleam.get_or_insert_with(|| "gleam".into());
        suite
            .differential
            .iter_mut()
            .for_each(|settings| settings.levels.clear());
    } else if !suite.coverage.enabled && suite.compiler.descriptor.is_none() {
        suite.compiler.rustc = Some(suite.compiler.rustc().to_owned());
    }
    suite.drop_redundant_limits();
    refuse_cache_with_time_budget(&root, &suite)?;
    allow_one_endless_trial(&root, &mut suite)?;
    Ok(suite)
}

fn allow_one_endless_trial(root: &Section, suite: &mut Suite) -> Result<()> {
    let Some(budget) = root
        .get("budget")
        .filter(|_| suite.budget == Budget::UntilStopped)
    else {
        return Ok(());
    };
    if suite.fuzzers.len() > 1 || root.get("trials").is_some() && suite.trials > 1 {
        return Err(budget.error(
            "the first trial goes on until it is stopped, so no other would begin",
            "keep one fuzzer and one trial, or give a budget of `time`",
        ));
    }
    suite.trials = 1;
    Ok(())
}

fn reference(value: &Value, fuzzers: &[FuzzerRow]) -> Result<String> {
    let name = value.label()?;
    let names: Vec<&str> = fuzzers.iter().map(|row| &*row.name).collect();
    if !names.contains(&&*name) {
        return Err(value.error(
            format!("no fuzzer is named `{name}`"),
            suggest(&name, &names),
        ));
    }
    Ok(name)
}

fn budget(section: &Section) -> Result<Budget> {
    section.allow(BUDGET, misplaced_key_hint)?;
    let mut given = BUDGET.iter().filter_map(|key| section.get(key));
    match (given.next(), given.next()) {
        (Some(value), None) => match &*value.key() {
            "programs" => value.integer(1..=1_000_000_000).map(Budget::Programs),
            "time" => value.parsed(units::duration).map(Budget::Time),
            "cpu" => value.parsed(units::duration).map(Budget::Cpu),
            _ if value.boolean()? => Ok(Budget::UntilStopped),
            _ => Err(value.error(
                "the budget has no end",
                "replace this with `programs`, `time` or `cpu`",
            )),
        },
        (Some(first), Some(second)) => Err(second.error(
            format!(
                "the budget has both `{}` and `{}`",
                first.key(),
                second.key()
            ),
            "keep one of them",
        )),
        (None, _) => Err(section.error(
            "the budget is empty",
            "add `programs = 100`, `time = \"10m\"` or `cpu = \"10m\"`",
        )),
    }
}

fn reduce_for(value: &Value) -> Result<Option<Duration>> {
    match value.boolean() {
        Ok(is_wanted) => Ok(is_wanted.then_some(REDUCE_FOR)),
        Err(_) => value.parsed(units::duration).map(Some),
    }
}

pub(super) fn corpus(section: &Section) -> Result<CorpusSettings> {
    section.allow(CORPUS, misplaced_key_hint)?;
    let mut corpus = CorpusSettings::default();
    section.set("source", &mut corpus.source, Value::sources)?;
    section.set("sample", &mut corpus.sample, |value| {
        value.integer(1..=1_000_000_000).map(Some)
    })?;
    section.set("keep_crashing", &mut corpus.keep_crashing, Value::boolean)?;
    section.set("targets", &mut corpus.targets, |value| {
        value.choice().map(Some)
    })?;
    Ok(corpus)
}

/// Cached programs take no time, which would be unfair under a time budget.
fn refuse_cache_with_time_budget(root: &Section, suite: &Suite) -> Result<()> {
    let has_cache = |row: &&FuzzerRow| row.capabilities().caches_programs;
    match (
        suite.budget,
        suite.fuzzers.iter().find(has_cache),
        root.get("budget"),
    ) {
        (Budget::Time(_) | Budget::Cpu(_), Some(row), Some(budget)) => Err(budget.error(
            format!(
                "`{}` caches its programs or has them made beforehand, which a budget of time cannot allow for",
                row.name
            ),
            "give a budget of `programs`, or remove its `cache`",
        )),
        _ => Ok(()),
    }
}
