//! Whether two runs were set up alike enough to be compared.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::analysis::{Analysis, Needs};
use crate::record::{Budget, CompilerSettings, Manifest};
use crate::util::choice::Choice;
use crate::util::settings::changes;
use crate::util::text::counted;

/// Whether both runs measured what a metric `needs`, against the same seeds if those matter.
pub fn is_measured_alike(old: &Analysis, new: &Analysis, needs: Needs) -> bool {
    let has_coverage = old.coverage.is_some() && new.coverage.is_some();
    match needs {
        Needs::Records => true,
        Needs::Targets => !old.targets().is_empty() && old.targets() == new.targets(),
        Needs::KnownSignatures => old.manifest.known == new.manifest.known,
        Needs::Coverage => has_coverage,
        Needs::Focus => focus(&old.manifest).is_some_and(|old| Some(old) == focus(&new.manifest)),
        Needs::SeedCoverage => {
            has_coverage
                && old.manifest.corpus.hash == new.manifest.corpus.hash
                && further_seeds(&old.manifest) == further_seeds(&new.manifest)
        }
    }
}

fn focus(run: &Manifest) -> Option<String> {
    let focus = run.coverage.as_ref()?.focus.as_ref()?;
    Some(format!(
        "{} ({:.12})",
        counted(focus.lines, "line"),
        focus.hash
    ))
}

/// Identifies the seeds that rows have beside the suite's corpus, since the seeds' coverage counts
/// those too: each own corpus by its hash, and each set of mutants by its operators and random
/// seed.
fn further_seeds(run: &Manifest) -> BTreeSet<impl Ord + use<>> {
    let rows = run.fuzzers.iter().zip(&run.suite.rows);
    rows.filter(|(info, _)| info.corpus.is_some() || info.mutants.is_some())
        .map(|(info, row)| {
            (
                info.corpus.as_ref().map(|corpus| corpus.hash.clone()),
                info.mutants
                    .as_ref()
                    .map(|_| (row.mutate.clone(), run.suite.seed)),
            )
        })
        .collect()
}

/// The settings that can change a verdict, each by its key and as the manifest writes it.
fn limits_and_flags(settings: &CompilerSettings) -> [(&'static str, String); 4] {
    let timeout = humantime::format_duration(settings.timeout).to_string();
    [
        ("timeout", json!(timeout)),
        ("memory", json!(settings.memory)),
        ("emit", json!(settings.emit)),
        ("flags", json!(settings.flags)),
    ]
    .map(|(key, value)| (key, value.to_string()))
}

/// Each difference that keeps the runs, or these `pairs` of their rows, from being compared.
pub fn differences(old: &Analysis, new: &Analysis, pairs: &[[usize; 2]]) -> Vec<String> {
    let mut found = Vec::new();
    let mut note = |what: &str, [old, new]: [String; 2]| {
        found
            .extend((old != new).then(|| format!("{what}: {old} in the old run, {new} in the new")))
    };
    let runs = [&old.manifest, &new.manifest];
    let short = |hash: &str| hash.chars().take(12).collect::<String>();
    note(
        "compiler",
        runs.map(|run| format!("{} ({})", run.compiler.version, short(&run.compiler.hash))),
    );
    note(
        "limits of the shell",
        runs.map(|run| run.compiler.describe_inherited_limits()),
    );
    let [before, after] = runs.map(|run| limits_and_flags(&run.suite.compiler));
    for ((key, before), (_, after)) in before.into_iter().zip(after) {
        note(&format!("compiler.{key}"), [before, after]);
    }
    note(
        "other compilers",
        runs.map(|run| {
            let described = run
                .other_compilers
                .iter()
                .zip(&run.suite.other_compilers)
                .map(|(info, settings)| {
                    let settings = limits_and_flags(settings).map(|(_, value)| value);
                    format!(
                        "{} ({}; {})",
                        info.version,
                        short(&info.hash),
                        settings.join(" ")
                    )
                });
            format!("[{}]", described.collect::<Vec<_>>().join(", "))
        }),
    );
    note(
        "differential",
        runs.map(|run| json!(run.suite.differential).to_string()),
    );
    note("draw", runs.map(|run| json!(run.draw).to_string()));
    // They decide which signatures count as new.
    note("known signatures", runs.map(|run| run.known.describe()));
    let seeds = |corpus: &crate::record::CorpusInfo| {
        format!(
            "{} ({})",
            counted(corpus.seeds, "seed"),
            short(&corpus.hash)
        )
    };
    // The corpora of a pair of rows, if both read seeds, and whether those are the suites' own.
    let corpora_of = |&[before, after]: &[usize; 2]| {
        let is_suites =
            runs[0].fuzzers[before].corpus.is_none() && runs[1].fuzzers[after].corpus.is_none();
        Some(([old.corpus_of(before)?, new.corpus_of(after)?], is_suites))
    };
    if pairs
        .iter()
        .filter_map(corpora_of)
        .any(|(_, is_suites)| is_suites)
    {
        note("corpus", runs.map(|run| seeds(&run.corpus)));
    }
    note("budget", runs.map(|run| run.budget.clone()));
    if matches!(old.manifest.suite.budget, Budget::Cpu(_)) {
        note(
            "processor, under a budget of processor time",
            runs.map(|run| run.hardware.cpu.clone()),
        );
    } else if old.has_time_budget() {
        note(
            "machine, under a budget of time",
            runs.map(|run: &Manifest| format!("{} jobs on {}", run.jobs, run.hardware.cpu)),
        );
    }
    if old.manifest.suite.budget.is_timed() {
        let modes = |run: &Analysis| {
            let began =
                (0..run.manifest.compilers().count()).map(|place| run.manifest.mode(place).name());
            let changed = run.trials.iter().any(|trial| trial.went_fresh.is_some());
            Vec::from_iter(began.chain(changed.then_some("then fresh"))).join(", ")
        };
        note(
            "compiler.mode, under a budget of time (set it to the old run's)",
            [old, new].map(modes),
        );
    }
    if let [Some(old), Some(new)] = runs.map(|run| run.coverage.as_ref()) {
        note(
            "instrumented compiler",
            [old, new]
                .map(|info| format!("{} lines ({})", info.total.lines, short(&info.map_hash))),
        );
    }
    note(
        "coverage.focus",
        runs.map(|run| focus(run).unwrap_or("none".into())),
    );
    for pair in pairs {
        let rows = [0, 1].map(|side| &runs[side].fuzzers[pair[side]]);
        note(
            &format!("budget of {}", rows[1].name),
            rows.map(|row| {
                row.max_programs
                    .map_or("the suite's".into(), |most| format!("{most} programs"))
            }),
        );
        if let Some((corpora, false)) = corpora_of(pair) {
            note(&format!("corpus of {}", rows[1].name), corpora.map(seeds));
        }
    }
    found
}

/// The settings in which the rows of these `pairs` differ, which may be why their results do.
pub fn changed_settings(old: &Analysis, new: &Analysis, pairs: &[[usize; 2]]) -> Vec<String> {
    let settings = |run: &Analysis, row: usize| {
        let mut settings = json!(run.manifest.suite.rows.get(row));
        settings["name"] = Value::Null;
        settings
    };
    let of_pair = |&[before, after]: &[usize; 2]| {
        let name = &new.fuzzers[after].info.name;
        changes(name, &settings(old, before), &settings(new, after))
    };
    let [before, after] = [old, new].map(|run| json!(run.manifest.suite.seed));
    let of_rows = pairs.iter().flat_map(of_pair);
    of_rows.chain(changes("seed", &before, &after)).collect()
}
