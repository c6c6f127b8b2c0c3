//! The one table that a terminal shows. Its columns come in the order of their importance, since a
//! narrow terminal drops the last ones.

use super::table::{Cell, Table, Unit, heading};
use super::tables::{self, plain, status};
use crate::analysis::{Analysis, Column, Metric};

const ALWAYS_SHOWN: [Metric; 5] = [
    Metric::NEW_SIGNATURES,
    Metric::SHARE_ACCEPTED,
    Metric::ERROR_CODES,
    Metric::PROGRAMS,
    Metric::PROGRAMS_PER_SECOND,
];

pub fn table(analysis: &Analysis) -> Table {
    let (tested, fuzzers) = (analysis.tested_metrics(), &analysis.fuzzers);
    let (ranking, contrasts) = (
        analysis.ranking(tested[0]),
        analysis.against_reference(tested[0]),
    );
    let ranked = ranking
        .ranked
        .iter()
        .map(|&(row, _)| row)
        .chain(ranking.set_apart);
    let missing = (0..fuzzers.len()).filter(|&row| !fuzzers[row].info.installed);
    let rows = Vec::from_iter(ranked.chain(missing));
    let contrast = |row: &usize| contrasts.iter().find(|contrast| contrast.row == *row);

    let mut table = Table::titled(format!(
        "{}: median over trials (least–most)",
        analysis.manifest.name
    ));
    table.add("", "fuzzer", &rows, |&row| plain(&*fuzzers[row].info.name));
    table.add("", &heading(tested[0]), &rows, |&row| {
        Cell::Spread(
            analysis.spread(&fuzzers[row], tested[0]),
            Unit::of(tested[0]),
        )
    });
    if fuzzers.len() > 1 || fuzzers.iter().any(|fuzzer| status(fuzzer) != "ok") {
        table.add("", "verdict", &rows, |row| match status(&fuzzers[*row]) {
            "ok" => plain(contrast(row).map_or("reference", |own| own.significance().name())),
            other => plain(other),
        });
    }
    let p = |row: &usize| Some(contrast(row)?.test?.p);
    if rows.iter().any(|row| p(row).is_some()) {
        table.add("", "p", &rows, |row| Cell::Number(p(row), Unit::PValue));
    }
    let untested = ALWAYS_SHOWN
        .iter()
        .filter(|metric| !tested.contains(metric));
    for &metric in tested[1..].iter().chain(untested) {
        let heading = match metric.column {
            Some(Column::MainTable { heading, .. }) => heading.to_owned(),
            _ => heading(metric),
        };
        table.add("", &heading, &rows, |&row| {
            let spread = analysis.spread(&fuzzers[row], metric);
            Cell::Number(spread.map(|spread| spread.median), Unit::of(metric))
        });
    }
    table.notes = tables::trial_notes(analysis);
    table
}
