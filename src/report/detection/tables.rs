//! The tables of a detection run.

use std::collections::BTreeSet;

use crate::analysis::detection::{Change, Comparison, Contrast, DetectionAnalysis, Score, Slice};
use crate::record::Estimate;
use crate::record::detection::{AnswerRecord, Sample, Split};
use crate::report::table::{Cell, Table, Unit};
use crate::report::tables::plain;
use crate::util::choice::Choice;

const INTERVALS: &str = "In brackets, 95% intervals from resampling advisories, if there are at least 10. Trials are pooled.";
const TESTS: &str = "Differences are in percentage points. p is from a permutation test that swaps the two sides within each advisory, with Holm's correction. In a test, a sample without an answer always costs recall.";
const ALL: &str = "all";

fn level_name(slice: Slice) -> &'static str {
    slice.level.map_or(ALL, Choice::name)
}

/// Each split of each row, as a whole or level by level.
fn lines(analysis: &DetectionAnalysis, by_level: bool) -> Vec<(usize, Slice)> {
    let levels = if by_level {
        analysis.levels().into_iter().map(Some).collect()
    } else {
        vec![None]
    };
    let mut lines = Vec::new();
    for row in analysis.rows() {
        for &split in &analysis.manifest.splits {
            lines.extend(levels.iter().map(|&level| {
                (
                    row,
                    Slice {
                        split: Some(split),
                        level,
                    },
                )
            }));
        }
    }
    lines
}

fn of_scores(
    analysis: &DetectionAnalysis,
    title: &str,
    lines: &[(usize, Slice)],
    scores: &[Score],
    cell: fn(Option<Estimate>) -> Cell,
) -> Table {
    let mut table = Table::titled(format!("{title}, %"));
    table.add("detector", "detector", lines, |(row, _)| {
        plain(analysis.name(*row))
    });
    table.add("split", "split", lines, |(_, slice)| {
        plain(slice.split.map(Choice::name))
    });
    if lines.iter().any(|(_, slice)| slice.level.is_some()) {
        table.add("level", "level", lines, |(_, slice)| {
            plain(level_name(*slice))
        });
    }
    for &score in scores {
        table.add(score.key, score.label, lines, |&(row, slice)| {
            cell(analysis.estimate(row, slice, score))
        });
    }
    table
}

fn with_intervals(
    analysis: &DetectionAnalysis,
    title: &str,
    lines: &[(usize, Slice)],
    scores: &[Score],
) -> Table {
    let mut table = of_scores(analysis, title, lines, scores, |estimate| {
        Cell::Estimate(estimate, Unit::Share)
    });
    table.notes.push(INTERVALS.into());
    table
}

pub fn overview(analysis: &DetectionAnalysis) -> Table {
    let scores = [&Score::TASKS[..], &[Score::PAIRS_RIGHT], &Score::FAILURES].concat();
    let value = |estimate: Option<Estimate>| {
        Cell::Number(estimate.map(|estimate| estimate.value), Unit::Share)
    };
    of_scores(
        analysis,
        &analysis.manifest.name,
        &lines(analysis, false),
        &scores,
        value,
    )
}

pub fn scores(analysis: &DetectionAnalysis) -> Table {
    with_intervals(
        analysis,
        "RustMizan's four tasks",
        &lines(analysis, false),
        &Score::TASKS,
    )
    .named("scores")
}

pub fn further_scores(analysis: &DetectionAnalysis) -> Table {
    let scores = [&Score::FURTHER[..], &Score::FAILURES].concat();
    let mut table = with_intervals(analysis, "Further scores", &lines(analysis, false), &scores);
    table.notes.push("A pair is right if its vulnerable and its patched version both are. Success@1 is the share of the vulnerable samples with any hit, however many guesses it took.".into());
    table.named("further-scores")
}

pub fn levels(analysis: &DetectionAnalysis) -> Table {
    let lines = if analysis.levels().len() > 1 {
        lines(analysis, true)
    } else {
        Vec::new()
    };
    let scores = [
        &Score::TASKS[..],
        &[Score::BALANCED_ACCURACY, Score::PAIRS_RIGHT],
        &Score::FAILURES,
    ]
    .concat();
    with_intervals(analysis, "By level", &lines, &scores).named("levels")
}

/// `detection.csv`.
pub fn trials(analysis: &DetectionAnalysis) -> Table {
    let (levels, mut lines) = (
        Vec::from_iter(analysis.levels().into_iter().map(Some).chain([None])),
        Vec::new(),
    );
    for trial in &analysis.trials {
        for &split in &analysis.manifest.splits {
            let slices = levels.iter().map(|&level| Slice {
                split: Some(split),
                level,
            });
            lines.extend(slices.map(|slice| (trial, slice, analysis.total(trial, slice))));
        }
    }
    let mut table = Table::default();
    table.add("detector", "", &lines, |(trial, ..)| {
        plain(analysis.name(trial.row))
    });
    table.add("trial", "", &lines, |(trial, ..)| plain(trial.number));
    table.add("split", "", &lines, |(_, slice, _)| {
        plain(slice.split.map(Choice::name))
    });
    table.add("level", "", &lines, |(_, slice, _)| {
        plain(level_name(*slice))
    });
    table.add("samples", "", &lines, |(.., tally)| {
        plain(tally.samples as u64)
    });
    for score in [&Score::TASKS[..], &Score::FURTHER, &Score::FAILURES].concat() {
        table.add(score.key, "", &lines, |(.., tally)| plain(score.of(tally)));
    }
    table
}

pub fn answers(analysis: &DetectionAnalysis) -> Table {
    let lines = Vec::from_iter(
        analysis
            .trials
            .iter()
            .flat_map(|trial| analysis.samples.iter().zip(&trial.answers)),
    );
    let mut table = Table::default();
    let mut column = |key, cell: fn(&Sample, &AnswerRecord) -> Cell| {
        table.add(key, "", &lines, |(sample, (record, _))| {
            cell(sample, record)
        })
    };
    column("detector", |_, record| plain(&*record.detector));
    column("trial", |_, record| plain(record.trial));
    column("split", |sample, _| plain(sample.split.name()));
    column("level", |sample, _| plain(sample.level.name()));
    column("advisory", |sample, _| plain(&*sample.advisory));
    column("sample", |sample, _| plain(&*sample.id));
    column("label", |sample, _| {
        plain(if sample.labels.is_vulnerable {
            "vulnerable"
        } else {
            "patched"
        })
    });
    column("outcome", |_, record| plain(record.response.outcome.name()));
    column("seconds", |_, record| plain(record.seconds));
    table.add("right", "", &lines, |(_, (_, tally))| {
        plain(u8::from(tally.is_right()))
    });
    for (task, name) in ["cwe", "function", "line"].into_iter().enumerate() {
        for (count, kind) in ["tp", "fp", "fn"].into_iter().enumerate() {
            table.add(&format!("{name}_{kind}"), "", &lines, |(_, (_, tally))| {
                plain(tally.tasks[task][count] as u64)
            });
        }
    }
    table
}

fn of_contrasts(
    analysis: &DetectionAnalysis,
    title: String,
    contrasts: &[Contrast],
    against: &str,
) -> Table {
    let mut table = Table::titled(title);
    table.add("detector", "detector", contrasts, |own| {
        plain(analysis.name(own.row))
    });
    table.add(against, against, contrasts, |own| {
        plain(super::words::against(analysis, own.against))
    });
    table.add("metric", "", contrasts, |own| plain(own.score.key));
    table.add("", "score", contrasts, |own| plain(own.score.label));
    table.add("difference", "difference", contrasts, |own| {
        Cell::Change(Some(own.change), Unit::Share)
    });
    table.add("p", "p", contrasts, |own| {
        Cell::Number(Some(own.test.p), Unit::PValue)
    });
    table.add("verdict", "verdict", contrasts, |own| {
        plain(match own.test {
            _ if own.is_higher() => "higher",
            test if test.is_significant() => "lower",
            test if test.is_underpowered() => "underpowered",
            _ => "not significant",
        })
    });
    table.notes.extend([INTERVALS.into(), TESTS.into()]);
    table
}

pub fn against_controls(analysis: &DetectionAnalysis, contrasts: &[Contrast]) -> Table {
    let title = format!(
        "Against the controls, in the {} split",
        analysis.main_split().name()
    );
    let mut table = of_contrasts(analysis, title, contrasts, "control");
    table.notes.push("Each line has the control that is hardest to beat, so \"higher\" means higher than every control. For CWEs, the best constant list of them is a control too.".into());
    table.named("controls")
}

pub fn between_splits(analysis: &DetectionAnalysis, contrasts: &[Contrast]) -> Table {
    let (_, measured) = analysis.controls_and_others();
    let shown = contrasts
        .iter()
        .filter(|own| measured.is_empty() || measured.contains(&own.row));
    of_contrasts(
        analysis,
        "From split to split, on the samples that fit the context in both".into(),
        &Vec::from_iter(shown.cloned()),
        "splits",
    )
    .named("splits")
}

pub fn checkpoints(analysis: &DetectionAnalysis) -> Table {
    let title = format!(
        "Each checkpoint against the first, in the {} split",
        analysis.main_split().name()
    );
    of_contrasts(analysis, title, &analysis.along_checkpoints(), "first").named("checkpoints")
}

pub fn costs(analysis: &DetectionAnalysis) -> Table {
    let records = |row| {
        Vec::from_iter(
            analysis
                .trials_of(row)
                .flat_map(|trial| &trial.answers)
                .map(|(record, _)| record),
        )
    };
    let rows = Vec::from_iter(analysis.rows().into_iter().map(|row| (row, records(row))));
    let mut table = Table::titled("What the answers took, in all trials together");
    table.add("detector", "detector", &rows, |(row, _)| {
        plain(analysis.name(*row))
    });
    table.add("answers", "answers", &rows, |(_, records)| {
        plain(records.len())
    });
    table.add("seconds", "seconds", &rows, |(_, records)| {
        Cell::Number(
            Some(records.iter().map(|own| own.seconds).sum()),
            Unit::Fixed(1),
        )
    });
    let mut sum = |key, heading, count: fn(&AnswerRecord) -> Option<u64>| {
        table.add(key, heading, &rows, |(_, records)| {
            plain(
                records
                    .iter()
                    .filter_map(|own| count(own))
                    .reduce(|a, b| a + b),
            )
        });
    };
    sum("tokens_in", "tokens in", |own| {
        Some(own.response.tokens?.read)
    });
    sum("tokens_out", "tokens out", |own| {
        Some(own.response.tokens?.written)
    });
    sum("cut", "cut short", |own| Some(own.response.was_cut.into()));
    sum("named_an_advisory", "named an advisory", |own| {
        Some((!own.response.advisories_named.is_empty()).into())
    });
    table.named("costs")
}

fn mutated_splits(analysis: &DetectionAnalysis) -> Vec<(Split, Vec<&Sample>)> {
    let splits = analysis
        .manifest
        .splits
        .iter()
        .filter(|&&split| split != Split::Vanilla);
    splits
        .map(|&split| {
            (
                split,
                analysis
                    .samples
                    .iter()
                    .filter(|sample| sample.split == split)
                    .collect(),
            )
        })
        .collect()
}

pub fn mutation(analysis: &DetectionAnalysis) -> Table {
    let splits = mutated_splits(analysis);
    let mut table = Table::titled("How many samples each split changed");
    table.add("split", "split", &splits, |(split, _)| plain(split.name()));
    let mut count = |key, heading, holds: fn(&Sample) -> bool| {
        table.add(key, heading, &splits, |(_, samples)| {
            plain(samples.iter().filter(|sample| holds(sample)).count())
        });
    };
    count("samples", "samples", |_| true);
    count("changed", "changed", |sample| {
        !sample.mutation.applied.is_empty()
    });
    count("rolled_back", "partly rolled back", |sample| {
        !sample.mutation.rolled_back.is_empty()
    });
    count("unchecked", "could not be checked", |sample| {
        sample.mutation.unchecked_because.is_some()
    });
    table.notes.push("Every changed sample passes `cargo check`. A change that broke a sample was rolled back in it and in its counterpart.".into());
    table.named("mutation")
}

pub fn operators(analysis: &DetectionAnalysis) -> Table {
    let (splits, mut lines) = (mutated_splits(analysis), Vec::new());
    for (split, samples) in &splits {
        let names = samples.iter().flat_map(|sample| {
            sample
                .mutation
                .applied
                .iter()
                .chain(&sample.mutation.rolled_back)
        });
        lines.extend(
            BTreeSet::from_iter(names)
                .into_iter()
                .map(|name| (split, name, samples)),
        );
    }
    let mut table = Table::titled("Samples, by operator");
    table.add("split", "split", &lines, |(split, ..)| plain(split.name()));
    table.add("operator", "operator", &lines, |(_, name, _)| {
        plain(&***name)
    });
    let mut count = |key, heading, names: fn(&Sample) -> &Vec<String>| {
        table.add(key, heading, &lines, |(_, name, samples)| {
            plain(
                samples
                    .iter()
                    .filter(|sample| names(sample).contains(name))
                    .count(),
            )
        });
    };
    count("changed", "changed", |sample| &sample.mutation.applied);
    count("rolled_back", "rolled back, in part or whole", |sample| {
        &sample.mutation.rolled_back
    });
    table.named("operators")
}

pub fn duplicates(analysis: &DetectionAnalysis) -> Table {
    let groups = Vec::from_iter(
        analysis
            .manifest
            .dataset
            .duplicates
            .iter()
            .zip(analysis.conflicts()),
    );
    let mut table = Table::titled("Samples with the same Rust files");
    table.add("count", "count", &groups, |(ids, _)| plain(ids.len()));
    table.add("verdicts", "verdicts", &groups, |(_, conflict)| {
        plain(if *conflict { "conflict" } else { "agree" })
    });
    table.add("samples", "samples", &groups, |(ids, _)| {
        plain(ids.join(", "))
    });
    table.named("duplicates")
}

pub fn label_problems(analysis: &DetectionAnalysis) -> Table {
    let unchecked = analysis
        .samples
        .iter()
        .filter_map(|sample| sample.mutation.unchecked_because.as_ref());
    let of_labels = analysis
        .manifest
        .dataset
        .label_problems
        .iter()
        .map(|problem| ("label", problem));
    let problems = Vec::from_iter(
        of_labels.chain(
            BTreeSet::from_iter(unchecked)
                .into_iter()
                .map(|error| ("cargo check", error)),
        ),
    );
    let mut table = Table::titled("Other problems of the data set");
    table.push("number", "", (1..=problems.len()).map(plain));
    table.add("kind", "kind", &problems, |(kind, _)| plain(*kind));
    table.add("problem", "problem", &problems, |(_, problem)| {
        plain(&***problem)
    });
    table.named("problems")
}

pub fn changes(comparison: &Comparison) -> Table {
    let (changes, mut table) = (
        &comparison.changes,
        Table::titled("The new run against the old, %"),
    );
    let mut column =
        |key, heading, cell: fn(&Change) -> Cell| table.add(key, heading, changes, cell);
    column("detector", "detector", |own| plain(&*own.detector));
    column("metric", "", |own| plain(own.score.key));
    column("", "score", |own| plain(own.score.label));
    column("old", "old", |own| {
        Cell::Number(Some(own.values[0]), Unit::Share)
    });
    column("new", "new", |own| {
        Cell::Number(Some(own.values[1]), Unit::Share)
    });
    column("change", "change", |own| {
        Cell::Change(Some(own.change), Unit::Share)
    });
    column("minimum", "minimum", |own| {
        Cell::Number(Some(own.minimum), Unit::Share)
    });
    column("p", "p", |own| Cell::Number(Some(own.test.p), Unit::PValue));
    column("verdict", "verdict", |own| plain(own.decision().name()));
    table.notes.extend([INTERVALS.into(), TESTS.into()]);
    table
}
