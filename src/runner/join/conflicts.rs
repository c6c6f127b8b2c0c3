//! The differences that keep the trials of two runs out of one results folder, each in words.

use anyhow::Result;
use serde_json::{Value, json};

use super::row_named;
use crate::record::{
    CompilerSettings, CorpusInfo, Difference, Manifest, ResolvedRow, ResolvedSuite,
};
use crate::runner::resume::{add_later_defaults, change_of_fuzzer, defaults_of};
use crate::store::Store;
use crate::util::choice::Choice;
use crate::util::settings::changes;

pub fn was_and_is(what: &str, [was, is]: [String; 2]) -> Option<String> {
    (was != is).then(|| format!("{what} was {was} and is {is}"))
}

pub fn reads_seeds(run: &Manifest) -> bool {
    corpora(run).next().is_some()
}

fn corpora(run: &Manifest) -> impl Iterator<Item = &CorpusInfo> {
    let own = run.fuzzers.iter().flat_map(|row| &row.corpus);
    [&run.corpus]
        .into_iter()
        .chain(own)
        .filter(|corpus| corpus.seeds > 0)
}

/// In the settings that bear on every row, apart from the budget. A compiler or a corpus may be
/// named by another path, so those are left to [`in_inputs`].
pub fn in_suites(suites: [&ResolvedSuite; 2], both_read_seeds: bool) -> Vec<String> {
    let compiler = |own: &CompilerSettings| {
        let timeout = humantime::format_duration(own.timeout).to_string();
        json!({"name": own.name, "descriptor": own.descriptor, "timeout": timeout, "memory": own.memory, "emit": own.emit, "flags": own.flags})
    };
    let [was, is] = suites.map(|suite| {
        let corpus = &suite.corpus;
        json!({
            "seed": suite.seed,
            "compiler": compiler(&suite.compiler),
            "other compilers": Value::from_iter(suite.other_compilers.iter().map(compiler)),
            "differential": suite.differential,
            "draw": suite.draw,
            "corpus": both_read_seeds.then(|| json!({"sample": corpus.sample, "keep_crashing": corpus.keep_crashing, "targets": corpus.targets})),
            "coverage": {"enabled": suite.coverage.enabled},
            "contamination": suite.contamination,
        })
    });
    changes("", &was, &is)
}

/// In the settings of two rows with one name, apart from their budgets.
pub fn in_settings(rows: [&ResolvedRow; 2]) -> Result<Vec<String>> {
    let [mut was, mut is] = rows.map(|row| json!(row));
    let defaults = defaults_of(&rows[1].kind)?;
    (was["max_programs"], is["max_programs"]) = (Value::Null, Value::Null);
    // A fuzzer from outside clozebench may have a setting of this name.
    if defaults.get("max_trials").is_none() {
        (was["max_trials"], is["max_trials"]) = (Value::Null, Value::Null);
    }
    add_later_defaults(&mut was, &is, &defaults);
    add_later_defaults(&mut is, &was, &defaults);
    Ok(changes(&rows[1].name, &was, &is))
}

/// In the compilers, seeds and machines that the runs really had.
pub fn in_inputs(was: &Manifest, is: &Manifest) -> Vec<String> {
    let differences = was.differences_from(is).into_iter();
    let mut found = Vec::from_iter(
        differences
            .flat_map(|Difference { what, values }| was_and_is(&format!("`{what}`"), values)),
    );
    if was.suite.budget.is_timed() {
        let modes = |run: &Manifest| {
            let places = 0..run.compilers().count();
            Vec::from_iter(places.map(|place| run.mode(place).name())).join(", ")
        };
        found.extend(was_and_is(
            "`compiler.mode`, under a budget of time,",
            [was, is].map(modes),
        ));
    }
    for (old, new) in corpora(was).flat_map(|old| corpora(is).map(move |new| (old, new))) {
        if old.sources == new.sources || *old == was.corpus && *new == is.corpus {
            let what = format!("the corpus {}", new.sources.join(", "));
            found.extend(was_and_is(&what, [old, new].map(CorpusInfo::describe)));
        }
    }
    found.dedup();
    if found.is_empty() && was.targets != is.targets {
        found.push("the runs have other targets, or other near misses of them".into());
    }
    if found.is_empty() && was.coverage.is_some() && !was.has_the_seeds_of(is) {
        found.push(
            "a row's own `corpus` or `mutate` changes which lines count as beyond the seeds".into(),
        );
    }
    found
}

/// In the settings, the model, the tool and the seeds of the row `name`, if it ran in both.
pub fn in_row(store: &Store, is: &Manifest, name: &str) -> Result<Vec<String>> {
    let was = &store.manifest;
    let rows = row_named(was, name).zip(row_named(is, name));
    let Some(((before, old), (after, new))) = rows.filter(|((_, old), _)| old.installed) else {
        return Ok(Vec::new());
    };
    let mut found = in_settings([&was.suite.rows[before], &is.suite.rows[after]])?;
    if found.is_empty() {
        found.extend(change_of_fuzzer(store, old, new)?);
    }
    Ok(found)
}
