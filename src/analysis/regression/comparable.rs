//! Whether two runs were set up alike enough to be compared.

use serde_json::{Value, json};

use crate::analysis::{Analysis, Needs};
use crate::record::{CorpusInfo, Difference};
use crate::util::choice::Choice;
use crate::util::settings::changes;

/// Whether both runs measured what a metric `needs`, against the same seeds if those matter.
pub fn is_measured_alike(old: &Analysis, new: &Analysis, needs: Needs) -> bool {
    let has_coverage = old.coverage.is_some() && new.coverage.is_some();
    match needs {
        Needs::Records => true,
        Needs::Targets => !old.targets().is_empty() && old.targets() == new.targets(),
        Needs::KnownSignatures => old.manifest.known == new.manifest.known,
        Needs::Coverage => has_coverage,
        Needs::Focus => {
            let [old, new] = [old, new].map(|run| run.manifest.describe_focus());
            old.is_some() && old == new
        }
        Needs::SeedCoverage => has_coverage && old.manifest.has_the_seeds_of(&new.manifest),
    }
}

/// Each difference that keeps the runs, or these `pairs` of their rows, from being compared.
pub fn differences(old: &Analysis, new: &Analysis, pairs: &[[usize; 2]]) -> Vec<String> {
    let mut found = Vec::new();
    let mut note = |what: &str, [old, new]: [String; 2]| {
        found
            .extend((old != new).then(|| format!("{what}: {old} in the old run, {new} in the new")))
    };
    let runs = [&old.manifest, &new.manifest];
    for Difference { what, values } in runs[0].differences_from(runs[1]) {
        note(&what, values);
    }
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
        note("corpus", runs.map(|run| run.corpus.describe()));
    }
    note("budget", runs.map(|run| run.budget.clone()));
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
            note(
                &format!("corpus of {}", rows[1].name),
                corpora.map(CorpusInfo::describe),
            );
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
