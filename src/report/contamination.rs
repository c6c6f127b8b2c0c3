//! The tables of a contamination study.

use super::table::{Cell, Table, Unit};
use super::tables::{model_notes, plain};
use crate::analysis::Analysis;
use crate::analysis::contamination::{Gap, Indicator, models};
use crate::record::Variant::{self, Identity, Misleading, Mutant, Original};

fn describe(indicator: Indicator) -> (&'static str, &'static str, Unit) {
    match indicator {
        Indicator::Likelihood => ("likelihood", "log-likelihood of a token", Unit::Fixed(3)),
        Indicator::MinK => ("min_k", "Min-20%", Unit::Fixed(3)),
        Indicator::Verbatim => ("verbatim", "verbatim recovery, %", Unit::Share),
        Indicator::Overlap => ("overlap", "13-gram overlap, %", Unit::Share),
    }
}

fn variant_name(variant: Variant) -> Cell {
    Cell::Plain(serde_json::json!(variant))
}

pub fn memorisation(analysis: &Analysis) -> Table {
    let pairs = models(&analysis.probes)
        .into_iter()
        .flat_map(|model| [Mutant, Identity].map(|variant| (model, variant)));
    let rows: Vec<_> = pairs
        .map(|(model, variant)| {
            (
                model,
                variant,
                Gap::of(
                    &analysis.probes,
                    model,
                    [Original, variant],
                    Indicator::Likelihood,
                ),
            )
        })
        .collect();
    let mut table = Table::titled(
        "Contamination: how far a token's log-likelihood falls when its seed is mutated",
    );
    table.add("fuzzer", "model of", &rows, |row| plain(row.0));
    table.add("variant", "mutation", &rows, |row| variant_name(row.1));
    table.add("holes", "holes", &rows, |row| plain(row.2.holes()));
    for (side, key, heading) in [
        (0, "fall_seen", "on seen seeds"),
        (1, "fall_held_out", "on held-out seeds"),
    ] {
        table.add(key, heading, &rows, |row| {
            let [original, mutant] = row.2.means()[side];
            Cell::Number(
                Some(original - mutant).filter(|fall| fall.is_finite()),
                Unit::Fixed(3),
            )
        });
    }
    table.add("excess", "difference", &rows, |row| {
        Cell::Change(row.2.excess(), Unit::Fixed(3))
    });
    table.add("verdict", "verdict", &rows, |row| {
        plain(row.2.memorisation().name())
    });
    table.notes = model_notes(analysis);
    table.notes.extend(analysis.manifest.contamination.iter().map(|info| {
        format!(
            "From {} seen and {} held-out families. In brackets, 95% intervals from resampling them, where each side has ten; holes are stratified by length. The identity is a control.",
            info.seen_families, info.held_out_families
        )
    }));
    table
}

fn by_indicator(
    title: &str,
    analysis: &Analysis,
    variants: [Variant; 2],
) -> (Table, Vec<(Unit, Gap)>) {
    let pairs = models(&analysis.probes)
        .into_iter()
        .flat_map(|model| Indicator::ALL.map(|indicator| (model, indicator)));
    let rows: Vec<_> = pairs
        .map(|(model, indicator)| {
            (
                model,
                describe(indicator),
                Gap::of(&analysis.probes, model, variants, indicator),
            )
        })
        .filter(|row| row.2.holes() > 0)
        .collect();
    let mut table = Table::titled(title);
    table.add("fuzzer", "model of", &rows, |row| plain(row.0));
    table.add("measure", "", &rows, |row| plain(row.1.0));
    table.add("", "measure", &rows, |row| plain(row.1.1));
    table.notes = model_notes(analysis);
    (
        table,
        rows.into_iter()
            .map(|(_, (.., unit), gap)| (unit, gap))
            .collect(),
    )
}

pub fn measures(analysis: &Analysis) -> Table {
    let (mut table, rows) = by_indicator(
        "Originals against mutants, by each measure",
        analysis,
        [Original, Mutant],
    );
    for (place, heading) in ["seen", "seen, mutated", "held out", "held out, mutated"]
        .into_iter()
        .enumerate()
    {
        let key = heading.replace(", ", "_").replace(' ', "_");
        table.add(&key, heading, &rows, |(unit, gap)| {
            Cell::Number(
                Some(gap.means()[place / 2][place % 2]).filter(|mean| mean.is_finite()),
                *unit,
            )
        });
    }
    table.add("excess", "further fall if seen", &rows, |(unit, gap)| {
        Cell::Change(gap.excess(), *unit)
    });
    table.notes.push(
        "Overlap is with the seen seeds, so it describes the split and not the model.".into(),
    );
    table
}

pub fn misleading(analysis: &Analysis) -> Table {
    let (mut table, rows) = by_indicator(
        "Misleading cues in place of benign ones",
        analysis,
        [Mutant, Misleading],
    );
    table.add("change", "change", &rows, |(unit, gap)| {
        Cell::Change(gap.change(), *unit)
    });
    table
}

pub fn operators(analysis: &Analysis) -> Table {
    let of_probes = analysis
        .manifest
        .contamination
        .iter()
        .flat_map(|info| &info.mutants)
        .map(|(&variant, mutants)| {
            (
                format!("probes: {}", variant_name(variant).to_text()),
                mutants,
            )
        });
    let of_rows = analysis
        .manifest
        .fuzzers
        .iter()
        .filter_map(|row| Some((row.name.clone(), row.mutants.as_ref()?)));
    let mut rows = Vec::new();
    for (user, mutants) in of_probes.chain(of_rows) {
        for operator in mutants
            .applied
            .keys()
            .chain(mutants.refused.keys())
            .collect::<std::collections::BTreeSet<_>>()
        {
            let counts = [&mutants.applied, &mutants.refused]
                .map(|counts| counts.get(operator).unwrap_or(&0).to_string());
            rows.push(
                [user.clone(), operator.clone(), mutants.seeds.to_string()]
                    .into_iter()
                    .chain(counts)
                    .collect(),
            );
        }
    }
    Table::of_text(
        "The mutants that were used",
        &["for", "operator", "seeds", "applied", "failed the check"],
        rows,
    )
}
