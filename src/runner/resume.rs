//! Checks that a resumed run has the inputs it began with, so its figures describe one experiment.

use std::path::Path;

use anyhow::{Error, Result};
use serde_json::{Value, json};

use super::Plan;
use crate::coverage::{Focus, Meter};
use crate::fuzzer::registry;
use crate::oracle::CompilerSet;
use crate::record::{
    Budget, CompileMode, CompilerInfo, CorpusInfo, FuzzerInfo, Manifest, ResolvedSuite, own_hash,
};
use crate::store::{Store, extension};
use crate::suite::{FuzzerRow, Suite};
use crate::util::error::bad_input;
use crate::util::settings::changes;

pub(super) fn refusal(out: &Path, change: &str) -> Error {
    let (verb, run) = extension::extended_by(out).map_or(("resume", out), |base| ("extend", base));
    bad_input!(
        "cannot {verb} {}: {change}; put it back, or begin a new run with another --out",
        run.display()
    )
}

/// Checks the suite against any run in `out`. Returns the number of jobs to use: the earlier run's
/// under a time budget, and otherwise `jobs`.
pub fn check_suite(suite: &Suite, jobs: Option<usize>, out: &Path) -> Result<Option<usize>> {
    if !Store::is_at(out) {
        return Ok(jobs);
    }
    let manifest = Store::open(out)?.manifest;
    check_resolved(&manifest.suite, suite, out)?;
    jobs_to_go_on_with(&manifest, jobs, out)
}

pub(super) fn jobs_to_go_on_with(
    manifest: &Manifest,
    jobs: Option<usize>,
    out: &Path,
) -> Result<Option<usize>> {
    if manifest.clozebench_hash != own_hash().ok() {
        eprintln!(
            "warning: another build of clozebench ({}) began this run, and its fuzzers may have given other programs",
            manifest.clozebench_version
        );
    }
    match (manifest.suite.budget, jobs) {
        (Budget::Programs(_) | Budget::Cpu(_) | Budget::UntilStopped, _) => Ok(jobs),
        (Budget::Time(_), Some(jobs)) if jobs != manifest.jobs => Err(refusal(
            out,
            &format!(
                "the number of jobs (--jobs, or `slurm.cpus`) was {} and is {jobs}, which changes what a budget of time buys",
                manifest.jobs
            ),
        )),
        (Budget::Time(_), _) => Ok(Some(manifest.jobs)),
    }
}

pub fn check_resolved(earlier: &ResolvedSuite, suite: &Suite, out: &Path) -> Result<()> {
    // As JSON, so that any setting that differs can be named.
    let (mut earlier, now) = (json!(earlier), json!(suite.resolved()?));
    let stored_rows = earlier["fuzzer"].as_array_mut().into_iter().flatten();
    for (was, row) in stored_rows.zip(&suite.fuzzers) {
        add_later_defaults(was, &json!(row.resolved()?), &defaults_of(row.kind)?);
    }
    match changes("", &earlier, &now) {
        changes if changes.is_empty() => Ok(()),
        changes => Err(refusal(
            out,
            &format!(
                "the suite has changed: {} (--extend takes further rows, trials and budget)",
                changes[..changes.len().min(5)].join("; ")
            ),
        )),
    }
}

pub fn check_compilers(
    manifest: &Manifest,
    compilers: &CompilerSet,
    meter: Option<&Meter>,
    out: &Path,
) -> Result<()> {
    let measured = manifest.coverage.as_ref().zip(meter);
    let pairs = manifest.compilers().zip(compilers.oracles.iter().copied());
    for (was, oracle) in pairs.chain(measured.map(|(info, meter)| (&info.compiler, &meter.oracle)))
    {
        let (is, name) = (oracle.info()?, |info: &CompilerInfo| {
            format!("{} with the hash {:.8}", info.version, info.hash)
        });
        if was.hash != is.hash {
            return Err(refusal(
                out,
                &format!("the compiler was {} and is {}", name(was), name(&is)),
            ));
        }
    }
    // A warm compiler changes what a budget of time buys.
    let timed = compilers
        .oracles
        .iter()
        .enumerate()
        .filter(|_| manifest.suite.budget.is_timed());
    for (place, oracle) in timed {
        if manifest.mode(place) == CompileMode::Fresh {
            oracle.stay_fresh();
        } else if let Some(reason) = oracle.why_fresh() {
            let change = format!("the compiler was warm and is fresh, because {reason}");
            return Err(refusal(out, &change));
        }
    }
    match measured {
        Some((info, meter)) if info.map_hash != meter.map.hash()? => {
            Err(refusal(out, "the lines that coverage counts have changed"))
        }
        _ => Ok(()),
    }
}

pub fn check_focus(manifest: &Manifest, focus: Option<&Focus>, out: &Path) -> Result<()> {
    let was = manifest
        .coverage
        .as_ref()
        .and_then(|info| info.focus.as_ref());
    match was.zip(focus) {
        Some((was, focus)) if was.hash != focus.hash()? => {
            Err(refusal(out, "the lines of `coverage.focus` have changed"))
        }
        _ => Ok(()),
    }
}

/// Only a process that compiles checks this. The node that submits to Slurm has limits of its own.
pub fn check_limits(manifest: &Manifest, compilers: &CompilerSet, out: &Path) -> Result<()> {
    for (was, oracle) in manifest.compilers().zip(&compilers.oracles) {
        let [was, is] = [was, &oracle.info()?].map(CompilerInfo::describe_inherited_limits);
        if was != is {
            let change = format!("the shell's limits on a compile were {was} and are {is}");
            return Err(refusal(out, &change));
        }
    }
    Ok(())
}

fn check_corpus(was: &CorpusInfo, hash: &str, seeds: usize, out: &Path) -> Result<()> {
    // A corpus without seeds is one that the run, or this part of it, has no use for.
    if was.hash == hash || was.seeds == 0 || seeds == 0 {
        return Ok(());
    }
    let how = match was.seeds == seeds {
        true => "a seed has been edited, renamed or replaced, or an older clozebench read its directives otherwise".to_owned(),
        false => format!("it had {} usable seeds, and has {seeds}", was.seeds),
    };
    Err(refusal(
        out,
        &format!("the corpus {} has changed ({how})", was.sources.join(", ")),
    ))
}

/// Checks the plan against any run in `out`, short of compiling a seed or loading a model.
pub fn check_plan(plan: &Plan, out: &Path) -> Result<()> {
    if !Store::is_at(out) {
        return Ok(());
    }
    let manifest = Store::open(out)?.manifest;
    check_compilers(&manifest, &plan.compilers(), plan.meter.as_ref(), out)?;
    check_focus(&manifest, plan.focus.as_ref(), out)?;
    let own = manifest.fuzzers.iter().filter_map(|row| {
        let was = row.corpus.as_ref()?;
        Some((was, plan.own_corpora.get(&was.sources)?))
    });
    for (was, corpus) in [(&manifest.corpus, &plan.corpus)].into_iter().chain(own) {
        let mut corpus = corpus.clone();
        corpus
            .seeds
            .retain(|seed| !was.set_aside.contains_key(&seed.name));
        check_corpus(was, &corpus.hash(), corpus.seeds.len(), out)?;
    }
    Ok(())
}

pub fn check_inputs(
    store: &Store,
    corpus: &CorpusInfo,
    fuzzers: &[FuzzerInfo],
    out: &Path,
) -> Result<()> {
    let manifest = &store.manifest;
    let same_corpus =
        |was: &CorpusInfo, is: &CorpusInfo| check_corpus(was, &is.hash, is.seeds, out);
    same_corpus(&manifest.corpus, corpus)?;
    for is in fuzzers {
        // A fuzzer that was not installed when the run began stays out of the run.
        let Some(was) = manifest
            .fuzzers
            .iter()
            .find(|was| was.name == is.name && was.installed)
        else {
            continue;
        };
        // A run may have recorded a corpus and mutants for a row that reads no seeds.
        if let Some((was, is)) = was.corpus.as_ref().zip(is.corpus.as_ref()) {
            same_corpus(was, is)?;
        }
        if let Some(change) = change_of_fuzzer(store, was, is)? {
            return Err(refusal(out, &change));
        }
    }
    Ok(())
}

/// How the model, the tool or the files of a row of `store` differ from what they were.
pub(super) fn change_of_fuzzer(
    store: &Store,
    was: &FuzzerInfo,
    is: &FuzzerInfo,
) -> Result<Option<String>> {
    let identity = |info: &FuzzerInfo| json!({"installed": info.installed, "the executable's hash": info.tool_hash, "model": info.model, "mutants": is.mutants.as_ref().and(info.mutants.as_ref())});
    let mut identities = [identity(was), identity(is)];
    // Older results do not say what the server was found to speak.
    if identities
        .iter()
        .any(|identity| identity["model"]["served"].is_null())
    {
        for model in identities
            .iter_mut()
            .filter_map(|identity| identity["model"].as_object_mut())
        {
            model.remove("served");
        }
    }
    if let Some(change) = changes("", &identities[0], &identities[1]).first() {
        return Ok(Some(format!(
            "the fuzzer `{}` has changed: {change}",
            is.name
        )));
    }
    // A file that did not exist when the run began is the fuzzer's output, and is not checked.
    for (name, hash) in &was.script_hashes {
        let now = is.script_hashes.get(name);
        let is_declared_written = hash.is_empty() || now.is_some_and(String::is_empty);
        if now == Some(hash) || is_declared_written || store.written_files()?.contains(name) {
            continue;
        }
        let change = if now.is_some() {
            "has changed"
        } else {
            "is gone"
        };
        return Ok(Some(format!(
            "the file {name}, which the fuzzer `{}` is given, {change} (if the fuzzer itself writes that file, add `writes = [{name:?}]` to its row)",
            is.name
        )));
    }
    Ok(None)
}

/// The settings of a row that names only its kind. Null if this build has no such kind.
pub(super) fn defaults_of(kind: &str) -> Result<Value> {
    let row = registry::named(kind).map(|entry| FuzzerRow::new(&entry.schema).resolved());
    Ok(json!(row.transpose()?))
}

/// A key that an earlier release did not have is no change, as long as it has its default.
pub(super) fn add_later_defaults(earlier: &mut Value, now: &Value, defaults: &Value) {
    let (Some(earlier), Some(now)) = (earlier.as_object_mut(), now.as_object()) else {
        return;
    };
    for (key, value) in now {
        match earlier.get_mut(key) {
            Some(was) => add_later_defaults(was, value, &defaults[key]),
            None if *value == defaults[key] => drop(earlier.insert(key.clone(), value.clone())),
            None => {}
        }
    }
}
