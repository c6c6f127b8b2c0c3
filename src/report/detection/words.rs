//! The sentences of a detection report.

use std::collections::BTreeSet;

use crate::analysis::detection::{Against, Contrast, DetectionAnalysis, Slice};
use crate::record::detection::{Outcome, Protocol, Response};
use crate::report::table::Unit;
use crate::util::choice::Choice;
use crate::util::text::{counted, listed};

type Condition = fn(&Response) -> bool;

const PUBLISHED: &str = "This run has the published protocol, whose figures can mislead. Package names and versions are kept, and may tell the label. \
    Only vulnerable samples get insertions and new names. Signatures must match as text. An invalid answer costs no recall, except in tests. \
    It differs from RustMizan's own harness too: the prompts and the operators are clozebench's, an insertion may be anywhere in a sample, \
    and path dependencies are supplied.";

pub fn against(analysis: &DetectionAnalysis, against: Against) -> String {
    match against {
        Against::Row(row) => analysis.name(row).to_owned(),
        Against::ConstantCwes => "the best constant CWEs".to_owned(),
        Against::Splits([from, to], meaning) => {
            format!("{} to {} ({meaning})", from.name(), to.name())
        }
    }
}

pub fn verdict(
    analysis: &DetectionAnalysis,
    controls: &[Contrast],
    splits: &[Contrast],
) -> Vec<String> {
    let mut sentences = Vec::new();
    let unfinished = analysis.unfinished_trials();
    sentences.extend((unfinished > 0).then(|| {
        format!(
            "The run is unfinished: it lacks {}, and only finished trials are scored.",
            counted(unfinished, "trial")
        )
    }));
    let (control_rows, rows) = analysis.controls_and_others();
    for &row in &rows {
        let (name, own) = (
            analysis.name(row),
            controls.iter().filter(|own| own.row == row),
        );
        let higher = Vec::from_iter(
            own.clone()
                .filter(|own| own.is_higher())
                .map(|own| own.score.label),
        );
        sentences.extend(match higher[..] {
            _ if own.clone().next().is_none() => None,
            [] if own.clone().all(|own| own.test.is_underpowered()) => Some(format!(
                "{name} is no better than a control, as far as so few advisories can show."
            )),
            [] => Some(format!(
                "{name} is no better than a control: it is significantly higher in no task."
            )),
            _ => Some(format!(
                "{name} is better than every control in {}.",
                listed(&higher)
            )),
        });
        let moved = splits
            .iter()
            .filter(|own| own.row == row && own.test.is_significant());
        sentences.extend(moved.map(|own| {
            let verb = if own.change.value < 0.0 {
                "falls"
            } else {
                "rises"
            };
            let points = Unit::Share.show(own.change.value.abs());
            format!(
                "From {}, the {} of {name} {verb} by {points} points.",
                against(analysis, own.against),
                own.score.label
            )
        }));
    }
    let mut measured = splits
        .iter()
        .filter(|own| rows.contains(&own.row))
        .peekable();
    if measured.peek().is_some() && measured.all(|own| !own.test.is_significant()) {
        sentences.push("No split makes a significant difference to a detector.".into());
    }
    if !analysis
        .manifest
        .detectors
        .iter()
        .any(|info| info.is_control)
    {
        sentences.push("The suite has no control, so a score may mean nothing; add the detectors `always` and `unsafe-lines`.".into());
    } else if rows.is_empty() && !control_rows.is_empty() {
        sentences.push("Only controls were scored.".into());
    }
    sentences
}

pub fn notes(analysis: &DetectionAnalysis) -> Vec<String> {
    let (manifest, mut notes) = (&analysis.manifest, Vec::new());
    notes.extend((manifest.protocol == Protocol::Published).then(|| PUBLISHED.to_owned()));
    let failures = BTreeSet::from_iter(&analysis.failures).into_iter();
    notes.extend(
        failures.map(|(row, error)| format!("A trial of {} failed: {error}", analysis.name(*row))),
    );
    for row in analysis.rows() {
        let responses = analysis
            .trials_of(row)
            .flat_map(|trial| &trial.answers)
            .map(|(record, _)| &record.response);
        let responses = Vec::from_iter(responses);
        let kinds: [(Condition, &str); 4] = [
            (
                |own| own.outcome == Outcome::TooLong,
                "did not fit its context, and count as wrong",
            ),
            (
                |own| own.outcome == Outcome::Invalid,
                "got an invalid answer or none, and count as wrong",
            ),
            (
                |own| own.was_cut,
                "met `max_new_tokens`, and their answers were closed after the last whole item",
            ),
            (
                |own| !own.advisories_named.is_empty(),
                "have a transcript that names an advisory, so the model may be recalling it",
            ),
        ];
        for (holds, what) in kinds {
            let count = responses.iter().filter(|own| holds(own)).count();
            notes.extend((count > 0).then(|| {
                format!(
                    "{}: {count} of {} samples {what}.",
                    analysis.name(row),
                    responses.len()
                )
            }));
        }
        let served = manifest.detectors[row]
            .model
            .as_ref()
            .and_then(|model| model.served.as_ref());
        let unapplied = served
            .map(|served| &served.unapplied)
            .filter(|keys| !keys.is_empty());
        notes.extend(unapplied.map(|keys| {
            format!(
                "{}: its server could not be given {}.",
                analysis.name(row),
                listed(keys)
            )
        }));
    }
    let (groups, conflicts) = (
        &manifest.dataset.duplicates,
        analysis.conflicts().into_iter().filter(|&is| is).count(),
    );
    notes.extend((!groups.is_empty()).then(|| {
        let (samples, groups) = (groups.iter().map(Vec::len).sum::<usize>(), counted(groups.len(), "group"));
        format!("{samples} samples are duplicates, in {groups} with the same Rust files. The labels conflict in {conflicts} of those.")
    }));
    let unchecked = analysis
        .samples
        .iter()
        .filter(|sample| sample.mutation.unchecked_because.is_some());
    let unchecked = BTreeSet::from_iter(unchecked.map(|sample| &sample.id)).len();
    notes.extend((unchecked > 0).then(|| {
        format!("Left unmutated: {}, since they or their counterparts fail `cargo check` as they are; see the table `problems`, and try another `detection.rustc`.", counted(unchecked, "sample"))
    }));
    notes
}

pub fn facts(analysis: &DetectionAnalysis) -> Vec<String> {
    let (manifest, slice) = (&analysis.manifest, Slice::of(analysis.main_split()));
    let samples = Vec::from_iter(analysis.samples.iter().filter(|sample| slice.has(sample)));
    let advisories = BTreeSet::from_iter(samples.iter().map(|sample| &sample.advisory)).len();
    let vulnerable = samples
        .iter()
        .filter(|sample| sample.labels.is_vulnerable)
        .count();
    let levels = Vec::from_iter(analysis.levels().into_iter().map(Choice::name));
    let mut facts = vec![
        format!(
            "data set: {}, {}",
            manifest.dataset.source, manifest.dataset.credit
        ),
        format!(
            "samples: {} in each split, {vulnerable} of them vulnerable; advisories: {advisories}; levels: {}",
            samples.len(),
            listed(&levels)
        ),
        format!(
            "protocol: {}, {}",
            manifest.protocol.name(),
            counted(manifest.trials, "trial")
        ),
    ];
    facts.extend(
        manifest
            .compiler
            .iter()
            .map(|version| format!("mutants checked with {version}")),
    );
    for (info, model) in manifest
        .detectors
        .iter()
        .filter_map(|info| Some((info, info.model.as_ref()?)))
    {
        let details = [
            model
                .precision
                .as_ref()
                .map(|precision| format!(", in {precision}")),
            info.confinement
                .as_ref()
                .map(|sandbox| format!(", with a shell in {sandbox}")),
            model
                .served
                .is_none()
                .then(|| ", held to valid JSON".into()),
        ];
        facts.push(format!(
            "{}: {} on {}{}",
            info.name,
            model.name,
            model.device,
            String::from_iter(details.into_iter().flatten())
        ));
    }
    facts.push(format!(
        "machine: {}, {}",
        manifest.hardware.cpu,
        counted(manifest.hardware.cores, "core")
    ));
    facts
}
