//! The tables of `findings`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::bugs::triage_notes;
use super::table::Table;
use super::tables::plain;
use crate::analysis::findings::FindingDetails;
use crate::record::{Novelty, Replay, across_builds};

pub fn json(finding: &FindingDetails) -> Value {
    let FindingDetails {
        summary,
        record,
        triage,
        ..
    } = finding;
    let versions = triage.versions();
    json!({
        "finding": finding.summary.name(),
        "signature": summary.signature,
        "outcome": record.verdict.outcome,
        "status": finding.summary.status.name(),
        "novelty": summary.novelty,
        "reportable": record.verdict.reportable,
        "unreportable_because": summary.unreportable_because,
        "known_as": triage.known_as,
        "component": finding.summary.component,
        "features": finding.features(),
        "compiler": finding.compiler.version,
        "fuzzers": BTreeSet::from_iter(summary.programs.keys().map(|(fuzzer, _)| fuzzer)),
        "programs": summary.programs.values().sum::<u64>(),
        "reduced": finding.reduced.is_some(),
        "replays": triage.replays,
        "reduced_replays": triage.reduced_replays,
        "first_affected": versions.as_ref().map(|versions| versions.first_affected),
        "still_there": versions.as_ref().and_then(|versions| versions.is_still_there),
        "fixed_in": versions.and_then(|versions| versions.fixed_in),
        "issue": summary.issue,
        "merged": summary.merged,
        "report": finding.bug_report.to_string_lossy(),
    })
}

pub fn tables(findings: &[FindingDetails]) -> Vec<Table> {
    let mut list = Table::titled("Findings");
    list.add("", "in findings/", findings, |finding| {
        plain(finding.summary.name())
    });
    list.add("", "status", findings, |finding| {
        plain(finding.summary.status.name())
    });
    list.add("", "component", findings, |finding| {
        plain(finding.summary.component)
    });
    if findings
        .iter()
        .any(|finding| finding.summary.issue.is_some())
    {
        list.add("", "issue", findings, |finding| {
            plain(finding.summary.issue)
        });
    }
    list.add("", "programs", findings, |finding| {
        plain(finding.summary.programs.values().sum::<u64>())
    });
    list.add("", "lines", findings, |finding| {
        plain(finding.smallest()[0].lines().count())
    });
    list.add("", "signature", findings, |finding| {
        plain(&*finding.summary.signature)
    });
    list.notes.extend(
        findings
            .iter()
            .flat_map(|finding| triage_notes(finding.summary)),
    );
    list.notes
        .push("Each folder has a bug report, report.md. Nothing has been sent anywhere.".into());
    let gates = |finding: &FindingDetails| match finding.features() {
        features if features.is_empty() => vec!["(none)".to_owned()],
        features => Vec::from_iter(features),
    };
    let mut tables = vec![
        list,
        grouped("component", findings, |finding| {
            vec![finding.summary.component.to_owned()]
        }),
        grouped("feature gate", findings, gates),
        versions(findings),
    ];
    if findings.iter().any(|finding| !finding.language.is_rust()) {
        tables.retain(|table| !table.title.ends_with("feature gate"));
    }
    tables.retain(|table| !table.rows.is_empty());
    tables
}

fn grouped(
    heading: &str,
    findings: &[FindingDetails],
    groups_of: impl Fn(&FindingDetails) -> Vec<String>,
) -> Table {
    let mut groups = BTreeMap::<String, Vec<&str>>::new();
    for finding in findings {
        for group in groups_of(finding) {
            groups
                .entry(group)
                .or_default()
                .push(finding.summary.status.name());
        }
    }
    let mut rows = Vec::from_iter(groups);
    rows.sort_by_key(|(_, statuses)| std::cmp::Reverse(statuses.len()));
    let mut table = Table::titled(format!("Signatures by {heading}"));
    table.add("", heading, &rows, |(group, _)| plain(&**group));
    for status in Novelty::ALL.map(Novelty::name) {
        table.add("", status, &rows, |(_, statuses)| {
            plain(statuses.iter().filter(|&&own| own == status).count())
        });
    }
    table
}

/// A replay for each compiler that any of the findings was tried on, oldest first.
pub(super) fn compilers_tried<'a>(findings: &'a [FindingDetails]) -> Vec<&'a Replay> {
    let triages = findings.iter().map(|finding| &finding.triage);
    let replays = triages.flat_map(|triage| triage.replays.iter().chain(&triage.reduced_replays));
    let by_compiler = BTreeMap::from_iter(replays.map(|replay| (replay.sort_key(), replay)));
    by_compiler.into_values().collect()
}

/// What the compiler of `tried` did with the finding, said for each program if the two differ.
pub(super) fn replayed(finding: &FindingDetails, tried: &Replay) -> Option<String> {
    let in_words = |replays: &[Replay]| {
        let replay = replays
            .iter()
            .find(|replay| replay.sort_key() == tried.sort_key())?;
        Some(match (&replay.signature, &replay.obstacle) {
            (Some(signature), _)
                if across_builds(signature) != across_builds(&finding.summary.signature) =>
            {
                format!("another {}", replay.outcome)
            }
            (_, Some(obstacle)) => format!("{} ({obstacle})", replay.outcome),
            (_, None) => replay.outcome.to_string(),
        })
    };
    let (found, reduced) = (
        in_words(&finding.triage.replays),
        in_words(&finding.triage.reduced_replays),
    );
    if found == reduced || finding.reduced.is_none() {
        return found;
    }
    let [found, reduced] =
        [found, reduced].map(|words| words.unwrap_or_else(|| "not tried".into()));
    Some(format!("as found: {found}; reduced: {reduced}"))
}

fn versions(findings: &[FindingDetails]) -> Table {
    let rows: Vec<_> = findings
        .iter()
        .filter_map(|finding| Some((finding, finding.triage.versions()?)))
        .collect();
    let tried = compilers_tried(findings);
    let mut table = Table::titled("Affected versions");
    table.add("", "in findings/", &rows, |(finding, _)| {
        plain(finding.summary.name())
    });
    for compiler in &tried {
        let same_release = tried
            .iter()
            .filter(|other| other.release() == compiler.release());
        let build = if same_release.count() > 1 {
            &*compiler.hash
        } else {
            ""
        };
        table.add(
            "",
            format!("{} {build:.6}", compiler.release()).trim_end(),
            &rows,
            |(finding, _)| plain(replayed(finding, compiler)),
        );
    }
    table.add("", "first affected", &rows, |(_, versions)| {
        plain(versions.first_affected)
    });
    table.add("", "now", &rows, |(_, versions)| {
        plain(match (versions.fixed_in, versions.is_still_there) {
            (Some(release), _) => format!("fixed in {release}"),
            (None, Some(_)) => "still there".into(),
            (None, None) => "not known".into(),
        })
    });
    table.notes.push("Among the versions tried. Another signature counts as affected, since files and messages change. So does one that only the reduced program gives.".into());
    table
}
