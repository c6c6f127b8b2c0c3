//! Each sample's code for the page, with the labelled lines and those that detectors named.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::{Value, context};

use crate::analysis::detection::DetectionAnalysis;
use crate::record::detection::{Answer, Response, Sample};
use crate::util::choice::Choice;

/// A longer sample is shown in excerpts.
const WHOLE_LINES: usize = 120;
const CONTEXT_LINES: usize = 2;
/// In excerpts, each detector has at most this many of its lines shown.
const MOST_PREDICTED: usize = 8;
const LINE_CHARS: usize = 200;

/// The answers are those of each row's first finished trial.
pub fn all(analysis: &DetectionAnalysis) -> Vec<Value> {
    let trials = Vec::from_iter(
        analysis
            .rows()
            .into_iter()
            .filter_map(|row| analysis.trials_of(row).next()),
    );
    let sample = |(index, sample): (usize, &Sample)| {
        let responses = Vec::from_iter(trials.iter().map(|trial| &trial.answers[index].0.response));
        let answers = trials.iter().zip(1..).map(|(trial, number)| {
            let (record, tally) = &trial.answers[index];
            context! { number, name => record.detector.clone(), is_right => tally.is_right(), said => said(&record.response) }
        });
        context! {
            id => sample.id.clone(),
            split => sample.split.name(),
            labels => in_words(&sample.labels),
            answers => Vec::from_iter(answers),
            files => files(sample, &responses),
        }
    };
    analysis.samples.iter().enumerate().map(sample).collect()
}

fn in_words(answer: &Answer) -> String {
    let verdict = if answer.is_vulnerable {
        "vulnerable"
    } else {
        "not vulnerable"
    };
    let (functions, lines) = (
        answer.vulnerable_functions.values().flatten(),
        answer.vulnerable_lines.values().flatten(),
    );
    let lines = match Vec::from_iter(lines.map(i64::to_string)) {
        lines if lines.is_empty() => None,
        lines if lines.len() > MOST_PREDICTED => Some(format!("{} lines", lines.len())),
        lines => Some(format!("line {}", lines.join(", "))),
    };
    let more = functions.clone().nth(3).map(|_| "…".to_owned());
    let parts = [verdict.to_owned()]
        .into_iter()
        .chain(answer.cwe_type.iter().take(8).cloned());
    format!(
        "{:.600}",
        Vec::from_iter(
            parts
                .chain(lines)
                .chain(functions.take(3).cloned())
                .chain(more)
        )
        .join("; ")
    )
}

fn said(response: &Response) -> String {
    let words = (response.answer.as_ref())
        .map_or_else(|| response.problem.clone().unwrap_or_default(), in_words);
    match response.advisories_named[..] {
        [] => words,
        _ => format!(
            "{words} (it named {})",
            response.advisories_named.join(", ")
        ),
    }
}

fn files(sample: &Sample, responses: &[&Response]) -> Vec<Value> {
    let is_whole = sample
        .rust_files()
        .map(|(_, text)| text.lines().count())
        .sum::<usize>()
        <= WHOLE_LINES;
    // For each place, the detectors that named it.
    let (mut named, mut centres) = (
        BTreeMap::<_, BTreeSet<usize>>::new(),
        BTreeSet::from_iter(places(&sample.labels)),
    );
    let labelled = centres.clone();
    for (answer, number) in responses
        .iter()
        .zip(1..)
        .filter_map(|(response, number)| Some((response.answer.as_ref()?, number)))
    {
        centres.extend(places(answer).take(MOST_PREDICTED));
        for place in places(answer) {
            named.entry(place).or_default().insert(number);
        }
    }
    let file = |(path, text): (&String, &String)| {
        let (path, mut lines, mut last) = (&**path, Vec::new(), 0);
        for (code, number) in text.lines().zip(1..) {
            let near =
                (path, number - CONTEXT_LINES as i64)..=(path, number + CONTEXT_LINES as i64);
            if is_whole || centres.range(near).next().is_some() {
                let by = named
                    .get(&(path, number))
                    .into_iter()
                    .flatten()
                    .map(usize::to_string);
                lines.push(context! {
                    number,
                    code => format!("{code:.LINE_CHARS$}"),
                    follows_a_gap => number > std::mem::replace(&mut last, number) + 1,
                    is_labelled => labelled.contains(&(path, number)),
                    by => Vec::from_iter(by).join(","),
                });
            }
        }
        (!lines.is_empty()).then(|| context! { path => path.to_owned(), lines })
    };
    sample.rust_files().filter_map(file).collect()
}

fn places(answer: &Answer) -> impl Iterator<Item = (&str, i64)> {
    let files = answer.vulnerable_lines.iter();
    files.flat_map(|(path, lines)| {
        lines
            .iter()
            .map(move |&line| (path.trim_start_matches("./"), line))
    })
}
