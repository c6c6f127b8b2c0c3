//! The tables of a run.

use serde_json::Value;

use super::processor;
use super::table::{Cell, Table, Unit};
use crate::analysis::{Analysis, Column, FuzzerSummary, Metric, TrialSummary};
use crate::record::{
    Differential, Discard, Draw, FuzzerInfo, Machine, Manifest, Novelty, Outcome, TrialStatus,
};
use crate::util::choice::Choice;
use crate::util::text::{counted, listed};

pub(super) fn plain(value: impl Into<Value>) -> Cell {
    Cell::Plain(value.into())
}

/// Whether each compiler was warm or fresh, if the run recorded that.
fn modes(analysis: &Analysis) -> Option<String> {
    let modes = Vec::from_iter(analysis.manifest.modes.iter().map(|mode| mode.name()));
    let mut fact = format!("compiler mode: {}", modes.join(", "));
    if let Some(reason) = analysis
        .trials
        .iter()
        .find_map(|trial| trial.went_fresh.as_ref())
    {
        fact += &format!("; then fresh, because {reason}");
        if analysis.manifest.suite.budget.is_timed() {
            fact += ". Later trials were slower, so run it again with `compiler.mode = \"fresh\"`";
        }
    }
    if let Some(mode) = analysis
        .manifest
        .coverage
        .as_ref()
        .and_then(|info| info.mode)
    {
        fact += &format!("; instrumented: {}", mode.name());
    }
    let mut trials = analysis.trials.iter();
    if let Some(reason) = trials.find_map(|trial| trial.instrumented_went_fresh.as_ref()) {
        fact += &format!(", then fresh, because {reason}");
    }
    (!modes.is_empty()).then_some(fact)
}

/// What differs between the parts of a run that was extended or merged.
fn other_machines(manifest: &Manifest) -> Vec<String> {
    let mut facts = Vec::new();
    for Machine {
        hardware,
        jobs,
        clozebench_hash,
    } in &manifest.also_ran_on
    {
        if (&hardware.cpu, *jobs) != (&manifest.hardware.cpu, manifest.jobs) {
            let jobs = counted(*jobs, "job");
            facts.push(format!(
                "some trials ran with {jobs} on {}, so speeds cannot be compared",
                hardware.cpu
            ));
        }
        if *clozebench_hash != manifest.clozebench_hash {
            facts.push("some trials were run by another build of clozebench".into());
        }
    }
    facts.sort();
    facts.dedup();
    facts
}

/// What was run, and on what.
pub fn facts(analysis: &Analysis) -> Vec<String> {
    let manifest = &analysis.manifest;
    let hardware = &manifest.hardware;
    let mut facts = vec![
        format!(
            "compiler: {}, confinement: {}",
            manifest.compiler.version, manifest.confinement
        ),
        format!(
            "budget: {} of {} each",
            counted(manifest.trials, "trial"),
            manifest.budget
        ),
        format!(
            "machine: {}, {}, {}",
            hardware.cpu,
            counted(hardware.cores, "core"),
            counted(manifest.jobs, "job")
        ),
    ];
    facts.extend(other_machines(&analysis.manifest));
    facts.extend(modes(analysis));
    facts.extend(manifest.draw.as_ref().map(Draw::describe));
    facts.extend(super::targets::fact(analysis));
    facts.extend(
        manifest
            .other_compilers
            .iter()
            .map(|info| format!("also compiled by: {}", info.version)),
    );
    facts.extend(
        manifest
            .suite
            .differential
            .as_ref()
            .map(Differential::describe_levels),
    );
    facts.extend(
        manifest
            .suite
            .scale
            .map(|scale| format!("scale: {scale} of the suite's own budget")),
    );
    facts.splice(1..1, corpus_facts(analysis));
    if !manifest.compiler.inherited_limits.is_empty() {
        let limits = manifest.compiler.describe_inherited_limits();
        facts.push(format!("LOWERED LIMITS: each compile ran under {limits}"));
    }
    facts.extend(processor::fact(analysis));
    let (finished, planned) = (analysis.finished_trials(), analysis.planned_trials());
    if analysis.is_unfinished() {
        facts.push(format!(
            "UNFINISHED: {finished} of {} finished",
            counted(planned, "trial")
        ));
    }
    facts
}

/// Each corpus in use, followed by what was left out of it.
fn corpus_facts(analysis: &Analysis) -> Vec<String> {
    let (corpora, mut facts) = (analysis.corpora(), Vec::new());
    for (corpus, rows) in &corpora {
        let sources = corpus.sources.join(", ");
        let purpose = match (rows.is_empty(), analysis.coverage.is_some()) {
            (true, true) => ", as the baseline of coverage".into(),
            (true, false) => ", for the probes of contamination".into(),
            (false, _) if corpora.len() > 1 => format!(", for {}", listed(rows)),
            (false, _) => String::new(),
        };
        let picked = (analysis.seeds_picked(corpus)).map_or(String::new(), |picked| {
            format!("; the focus picked {picked}")
        });
        facts.push(format!(
            "corpus: {} from {sources}{purpose}{picked}",
            counted(corpus.seeds, "seed")
        ));
        let skips = corpus.skipped.iter();
        let skips = Vec::from_iter(skips.map(|(reason, count)| format!("{count} {reason}")));
        match corpora.len() {
            _ if skips.is_empty() => {}
            1 => facts.push(format!("left out: {}", skips.join("; "))),
            _ => facts.push(format!("left out of {sources}: {}", skips.join("; "))),
        }
    }
    facts
}

pub fn main_table(analysis: &Analysis) -> Table {
    let fuzzers = &analysis.fuzzers;
    let mut table = by_fuzzer("Comparison: median over trials (least–most)", analysis);
    let mut column = |key, heading, cell: fn(&FuzzerSummary) -> Cell| {
        table.push(key, heading, fuzzers.iter().map(cell))
    };
    column("kind", "", |fuzzer| plain(&*fuzzer.info.kind));
    column("model", "", |fuzzer| Cell::Plain(model_name(&fuzzer.info)));
    column("model_sees", "", |fuzzer| {
        Cell::Plain(model_view(&fuzzer.info))
    });
    column("status", "", |fuzzer| plain(status(fuzzer)));
    column("trials", "", |fuzzer| plain(fuzzer.scored.len()));
    column("", "trials", trials_in_words);
    let mut columns = Vec::from_iter(Metric::all().filter_map(|metric| match metric.column {
        Some(Column::MainTable { place, heading }) if analysis.has(metric) => {
            Some((place, heading, metric))
        }
        _ => None,
    }));
    columns.sort_by_key(|&(place, ..)| place);
    for (_, heading, metric) in columns {
        add_spreads(&mut table, analysis, metric, heading);
    }
    table.notes.push(
        "new, inherited and unreportable count distinct signatures, which are not confirmed bugs."
            .into(),
    );
    table.notes.extend(trial_notes(analysis));
    table
}

/// What became of each row's trials, where that was not as planned.
pub(super) fn trial_notes(analysis: &Analysis) -> Vec<String> {
    let mut notes = Vec::new();
    for fuzzer in &analysis.fuzzers {
        let name = &fuzzer.info.name;
        if fuzzer.exhausted > 0 {
            let trials = counted(fuzzer.exhausted, "trial");
            notes.push(format!(
                "{name} had nothing more to give, and ended {trials} early."
            ));
        }
        if analysis
            .trials
            .iter()
            .any(|trial| trial.fuzzer == *name && trial.is_cached)
        {
            notes.push(format!(
                "{name} took programs from the cache or a folder; those trials have no speed."
            ));
        }
        notes.extend(ignored_directives(analysis, name));
        if fuzzer.is_partial {
            notes.push(format!(
                "{name} finished no trial: its figures are those of one that was cut short."
            ));
        }
        if let Some(error) = analysis
            .trials
            .iter()
            .find_map(|trial| trial.error.as_ref().filter(|_| trial.fuzzer == *name))
        {
            notes.push(format!(
                "{name} failed {}, not scored: {error}",
                counted(fuzzer.failed, "trial")
            ));
        }
    }
    notes
}

fn ignored_directives(analysis: &Analysis, name: &str) -> Option<String> {
    let trials = analysis.trials.iter().filter(|trial| trial.fuzzer == name);
    let ignored = trials.map(|trial| &trial.ignored_directives);
    let first = ignored.clone().find_map(|(_, first)| first.as_ref())?;
    Some(format!(
        "{name}'s programs were compiled without {} that cannot be honoured, such as `{first:.80}`.",
        counted(ignored.map(|(count, _)| count).sum::<u64>(), "directive")
    ))
}

fn model_name(fuzzer: &FuzzerInfo) -> Value {
    fuzzer.model.as_ref().map(|model| &*model.name).into()
}

fn model_view(fuzzer: &FuzzerInfo) -> Value {
    let view = |prefix_only| {
        if prefix_only {
            "prefix only"
        } else {
            "prefix and suffix"
        }
    };
    fuzzer
        .model
        .as_ref()
        .map(|model| view(model.prefix_only))
        .into()
}

pub(super) fn trials_in_words(fuzzer: &FuzzerSummary) -> Cell {
    match status(fuzzer) {
        "ok" => plain(fuzzer.scored.len()),
        other => plain(other),
    }
}

pub(super) fn status(fuzzer: &FuzzerSummary) -> &'static str {
    match fuzzer.scored.len() {
        _ if !fuzzer.info.installed => "not installed",
        _ if fuzzer.is_partial => "partial",
        0 if fuzzer.failed > 0 => "failed",
        0 => "not run",
        _ => "ok",
    }
}

pub fn discards(analysis: &Analysis) -> Table {
    let mut table = by_fuzzer(
        "Attempts that were not compiled: median over trials (least–most)",
        analysis,
    );
    for metric in Metric::all().filter(|metric| metric.column == Some(Column::Discards)) {
        add_spreads(
            &mut table,
            analysis,
            metric,
            &metric.label.replace('_', " "),
        );
    }
    table
}

pub fn times(analysis: &Analysis) -> Table {
    let title = "Seconds spent, over all jobs: median over trials (least–most)";
    costs(title, Column::Times, analysis)
}

pub fn tokens(analysis: &Analysis) -> Table {
    let title = "Tokens that the model read and wrote in a trial: median over trials (least–most)";
    costs(title, Column::Tokens, analysis)
}

fn costs(title: &str, column: Column, analysis: &Analysis) -> Table {
    let mut table = by_fuzzer(title, analysis);
    for metric in Metric::all().filter(|metric| metric.column == Some(column)) {
        let is_shown = analysis
            .trials
            .iter()
            .any(|trial| metric.of(trial).is_some());
        add_spreads(
            &mut table,
            analysis,
            metric,
            if is_shown { metric.label } else { "" },
        );
    }
    table
}

fn add_spreads(table: &mut Table, analysis: &Analysis, metric: Metric, heading: &str) {
    table.add(metric.key, heading, &analysis.fuzzers, |fuzzer| {
        Cell::Spread(analysis.spread(fuzzer, metric), Unit::of(metric))
    });
}

pub(super) fn by_fuzzer(title: &str, analysis: &Analysis) -> Table {
    let mut table = Table {
        title: title.to_owned(),
        notes: row_notes(analysis),
        ..Table::default()
    };
    table.push(
        "fuzzer",
        "fuzzer",
        analysis
            .fuzzers
            .iter()
            .map(|fuzzer| plain(&*fuzzer.info.name)),
    );
    table
}

/// What a reader must know of the rows before comparing them.
pub(super) fn row_notes(analysis: &Analysis) -> Vec<String> {
    let capped = analysis
        .fuzzers
        .iter()
        .filter(|fuzzer| fuzzer.info.installed)
        .filter_map(|fuzzer| {
            Some(format!(
                "{} was held to {} a trial, where the budget is {}.",
                fuzzer.info.name,
                counted(fuzzer.info.max_programs?, "program"),
                analysis.manifest.budget
            ))
        });
    let fewer_trials = analysis.fuzzers.iter().filter_map(|fuzzer| {
        let (info, trials) = (&fuzzer.info, analysis.manifest.trials);
        let own = Some(info.trials(trials)).filter(|&own| info.installed && own < trials)?;
        Some(format!(
            "{} was held to {}, of {trials}.",
            info.name,
            counted(own, "trial")
        ))
    });
    let capped = capped.chain(fewer_trials);
    let own_seeds = analysis
        .fuzzers
        .iter()
        .enumerate()
        .filter_map(|(row, fuzzer)| {
            let (name, corpus) = (
                &fuzzer.info.name,
                fuzzer.info.corpus.as_ref().and(analysis.corpus_of(row))?,
            );
            Some(match corpus.sources.is_empty() {
                true => format!("{name} has no seeds: its model writes the body of an empty main."),
                false => format!(
                    "{name} draws on {} from {}.",
                    analysis.seeds_drawn_on(corpus),
                    corpus.sources.join(", ")
                ),
            })
        });
    let mutated = analysis.fuzzers.iter().filter_map(|fuzzer| {
        let mutants = fuzzer.info.mutants.as_ref()?;
        Some(format!(
            "{} draws on checked mutants of {} of its {}; the rest are unchanged.",
            fuzzer.info.name,
            mutants.mutated,
            counted(mutants.seeds, "seed")
        ))
    });
    model_notes(analysis)
        .into_iter()
        .chain(processor::uncounted(analysis))
        .chain(processor::warning(analysis))
        .chain(capped)
        .chain(own_seeds)
        .chain(mutated)
        .collect()
}

/// A table that is copied out alone must still say which model it is about.
pub(super) fn model_notes(analysis: &Analysis) -> Vec<String> {
    let mut users: Vec<(String, Vec<&str>)> = Vec::new();
    for FuzzerInfo { name, model, .. } in &analysis.manifest.fuzzers {
        let Some(model) = model else { continue };
        let view = if model.prefix_only {
            ", which sees only the prefix of a hole"
        } else {
            ""
        };
        let origin = model
            .tuned
            .as_ref()
            .map(|tuned| format!("{} as tuned by ", tuned.from))
            .unwrap_or_default();
        let precision = model
            .precision
            .as_ref()
            .map(|name| format!(" in {name}"))
            .unwrap_or_default();
        let mut limits = String::new();
        if model.stepwise {
            limits += ", on the slower path that fills one hole at a time";
        }
        if let Some(served) = &model.served {
            if served.reasoning_tokens > 0 {
                limits += &format!(
                    ", with {} more tokens for reasoning",
                    served.reasoning_tokens
                );
            }
            if !served.unapplied.is_empty() {
                limits += &format!(", where {} could not be applied", listed(&served.unapplied));
            }
        }
        let model = format!(
            "{origin}{}{precision} on {}{view}{limits}",
            model.name, model.device
        );
        match users.iter_mut().find(|(other, _)| *other == model) {
            Some((_, names)) => names.push(name),
            None => users.push((model, vec![name])),
        }
    }
    let note = |(model, names): (String, Vec<&str>)| {
        format!(
            "{} {} {model}.",
            listed(&names),
            if names.len() == 1 { "uses" } else { "use" }
        )
    };
    users.into_iter().map(note).collect()
}

/// A failed trial's counts are what it recorded before failing; `status` tells it apart.
pub fn trials(analysis: &Analysis) -> Table {
    let mut table = Table::default();
    let mut column = |key: &str, value: &dyn Fn(&TrialSummary) -> Value| {
        table.push(
            key,
            "",
            analysis
                .trials
                .iter()
                .map(|trial| Cell::Plain(value(trial))),
        );
    };
    column("fuzzer", &|trial| trial.fuzzer.as_str().into());
    column("trial", &|trial| trial.trial.into());
    column("programs", &|trial| trial.programs.into());
    for outcome in
        Outcome::of(analysis.manifest.suite.language).filter(|outcome| !outcome.is_from_execution())
    {
        column(outcome.name(), &|trial| trial.outcomes[&outcome].into());
    }
    // A failed trial's scores are left empty, so that an average does not count them as zero.
    let score = |trial: &TrialSummary, count: u64| {
        (trial.status != Some(TrialStatus::Failed))
            .then_some(count)
            .into()
    };
    for novelty in [Novelty::New, Novelty::Inherited, Novelty::Unreportable] {
        column(&format!("{}_bugs", novelty.name()), &|trial| {
            score(trial, trial.sightings.count(novelty))
        });
    }
    column("error_codes", &|trial| {
        score(trial, trial.error_codes() as u64)
    });
    for discard in Discard::ALL {
        column(discard.column(), &|trial| {
            trial.discards.get(&discard).copied().unwrap_or(0).into()
        });
    }
    column("seconds", &|trial| trial.seconds.into());
    column("status", &|trial| {
        trial.status.map_or("unfinished", TrialStatus::name).into()
    });
    let info = |trial: &TrialSummary| {
        analysis
            .manifest
            .fuzzers
            .iter()
            .find(|info| info.name == trial.fuzzer)
    };
    column("model", &|trial| {
        info(trial).map_or(Value::Null, model_name)
    });
    column("model_sees", &|trial| {
        info(trial).map_or(Value::Null, model_view)
    });
    super::coverage::add_trial_columns(&mut table, analysis);
    // Last, so that the columns before them keep their places.
    for outcome in
        Outcome::of(analysis.manifest.suite.language).filter(|outcome| outcome.is_from_execution())
    {
        table.add(outcome.name(), "", &analysis.trials, |trial| {
            plain(trial.outcomes[&outcome])
        });
    }
    for metric in Metric::all().filter(|&metric| metric.adds_trial_column && analysis.has(metric)) {
        if table
            .columns
            .iter()
            .all(|column| column.key.as_deref() != Some(metric.key))
        {
            table.add(metric.key, "", &analysis.trials, |trial| {
                plain(
                    metric
                        .of(trial)
                        .filter(|_| trial.status != Some(TrialStatus::Failed)),
                )
            });
        }
    }
    table
}
