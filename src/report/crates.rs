//! Coverage by crate.

use super::coverage::Tables;
use super::table::{Cell, Table, Unit};
use super::tables::{plain, row_notes};
use crate::analysis::TrialCoverage;
use crate::record::{Amounts, ByCrate};
use crate::stats::Spread;

type Pick = fn(&Amounts) -> u64;
const KINDS: [(&str, Pick); 3] = [
    ("lines", |amounts| amounts.lines),
    ("regions", |amounts| amounts.regions),
    ("functions", |amounts| amounts.functions),
];

fn spread(trials: &[&TrialCoverage], name: &str, pick: Pick) -> Option<Spread> {
    Spread::of(
        trials
            .iter()
            .map(|trial| Some(pick(trial.crates.as_ref()?.get(name)?) as f64)),
    )
}

/// Lines, regions and functions in percent.
fn percents(total: &Amounts, covered: impl Fn(Pick) -> Option<f64>) -> Cell {
    let percent = |(_, pick): (_, Pick)| {
        Some(format!(
            "{:.1}",
            100.0 * covered(pick)? / pick(total) as f64
        ))
    };
    let percents: Option<Vec<String>> = KINDS.into_iter().map(percent).collect();
    plain(percents.map(|percents| percents.join(" / ")))
}

impl Tables<'_> {
    pub fn crates(&self) -> Table {
        let (total, seeds) = (&self.coverage.table.total, &self.coverage.table.seeds);
        let mut table = Table {
            title: "Lines / regions / functions covered in each crate, %: median over trials"
                .into(),
            notes: row_notes(self.analysis),
            ..Table::default()
        };
        table.push("", "crate", total.keys().map(|name| plain(&**name)));
        table.push(
            "",
            "lines",
            total.values().map(|amounts| plain(amounts.lines)),
        );
        let of_seeds =
            |(name, total)| percents(total, |pick| Some(pick(seeds.get::<String>(name)?) as f64));
        table.push("", "all seeds", total.iter().map(of_seeds));
        for (fuzzer, trials) in self.analysis.fuzzers.iter().zip(&self.trials) {
            let cell = |(name, total): (&String, _)| {
                percents(total, |pick| Some(spread(trials, name, pick)?.median))
            };
            table.push("", &fuzzer.info.name, total.iter().map(cell));
        }
        table
    }

    /// A row for each fuzzer and crate.
    pub fn crates_as_data(&self) -> Table {
        let fuzzers = self.analysis.fuzzers.iter().zip(&self.trials);
        let rows = fuzzers.flat_map(|fuzzer| {
            self.coverage
                .table
                .total
                .iter()
                .map(move |one| (fuzzer, one))
        });
        let mut table = Table::default();
        table.push(
            "fuzzer",
            "",
            rows.clone()
                .map(|((fuzzer, _), _)| plain(&*fuzzer.info.name)),
        );
        table.push(
            "crate",
            "",
            rows.clone().map(|(_, (name, _))| plain(&**name)),
        );
        for (kind, pick) in KINDS {
            let covered = rows.clone().map(|((_, trials), (name, _))| {
                Cell::Spread(spread(trials, name, pick), Unit::Count)
            });
            table.push(&format!("{kind}_covered"), "", covered);
            table.push(
                &format!("{kind}_total"),
                "",
                rows.clone().map(|(_, (_, total))| plain(pick(total))),
            );
        }
        table
    }
}

/// The coverage of one set of programs: a row for each crate if `by_crate`, then the total.
pub fn covered(title: &str, covered: &ByCrate, total: &ByCrate, by_crate: bool) -> Table {
    let crates = total.iter().filter(|_| by_crate);
    let mut rows: Vec<_> = crates
        .map(|(name, total)| (Some(&**name), covered[name], *total))
        .collect();
    rows.push((None, Amounts::of_all(covered), Amounts::of_all(total)));
    let mut table = Table {
        title: title.to_owned(),
        ..Table::default()
    };
    table.push("crate", "", rows.iter().map(|row| plain(row.0)));
    table.push(
        "",
        "crate",
        rows.iter().map(|row| plain(row.0.unwrap_or("all"))),
    );
    for (kind, pick) in KINDS {
        let pairs = rows
            .iter()
            .map(|(_, covered, total)| (pick(covered), pick(total)));
        let in_words = |(covered, total)| {
            format!(
                "{covered} of {total} ({:.2}%)",
                100.0 * covered as f64 / total as f64
            )
        };
        table.push("", kind, pairs.clone().map(in_words).map(plain));
        table.push(
            &format!("{kind}_covered"),
            "",
            pairs.clone().map(|pair| plain(pair.0)),
        );
        table.push(
            &format!("{kind}_total"),
            "",
            pairs.map(|pair| plain(pair.1)),
        );
    }
    table
}
