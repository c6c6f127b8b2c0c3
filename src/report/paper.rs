//! A run beside the ClozeMaster paper.

use std::cmp::Ordering;

use super::significance::test_name;
use super::table::{Cell, Table, Unit};
use super::tables::{plain, row_notes};
use crate::analysis::claims::TestedClaim;
use crate::analysis::{Analysis, Metric};
use crate::record::{Estimate, ResolvedRow};
use crate::stats::median_estimate;
use crate::suite::{Measure, Paper, PublishedFigures};
use crate::util::text::{counted, listed};

fn counterparts(analysis: &Analysis) -> Vec<(usize, &'static PublishedFigures)> {
    let figures = |(row, fuzzer): (usize, &crate::analysis::FuzzerSummary)| {
        Some((
            row,
            Paper::get().figures(fuzzer.info.role.published.as_ref()?)?,
        ))
    };
    analysis
        .fuzzers
        .iter()
        .enumerate()
        .filter_map(figures)
        .collect()
}

fn share_of_lines(analysis: &Analysis, lines: Option<Estimate>) -> Option<Estimate> {
    let (Estimate { value, interval }, total) =
        (lines?, analysis.coverage.as_ref()?.info.total.lines as f64);
    Some(Estimate {
        value: value / total,
        interval: interval.map(|ends| ends.map(|end| end / total)),
    })
}

pub fn figures(analysis: &Analysis) -> Table {
    let (rows, paper) = (counterparts(analysis), Paper::get());
    let measured = |row, metric| median_estimate(&analysis.values(row, metric));
    let published =
        |percent: Option<f64>, unit| Cell::Number(percent.map(|percent| percent / 100.0), unit);
    let mut table = Table::titled("Published and measured");
    table.add("fuzzer", "fuzzer", &rows, |&(row, _)| {
        plain(&*analysis.fuzzers[row].info.name)
    });
    table.add("published_as", "in the paper", &rows, |(_, figures)| {
        plain(&*figures.name)
    });
    table.add(
        "published_programs",
        "programs, published",
        &rows,
        |(_, figures)| plain(figures.programs),
    );
    table.add("programs", "measured", &rows, |&(row, _)| {
        Cell::Estimate(measured(row, Metric::PROGRAMS), Unit::Count)
    });
    table.add(
        "published_share_of_lines",
        "% of lines, published",
        &rows,
        |(_, figures)| published(Some(figures.coverage), Unit::FineShare),
    );
    table.add("share_of_lines", "measured", &rows, |&(row, _)| {
        Cell::Estimate(
            share_of_lines(analysis, measured(row, Metric::LINES_COVERED)),
            Unit::FineShare,
        )
    });
    table.add(
        "published_bugs",
        "bugs in 24 h, published",
        &rows,
        |(_, figures)| plain(figures.bugs),
    );
    table.add(
        "new_bugs",
        "new signatures, measured",
        &rows,
        |&(row, _)| Cell::Estimate(measured(row, Metric::NEW_SIGNATURES), Unit::Count),
    );
    if rows.iter().any(|(_, figures)| figures.accepted.is_some()) {
        table.add(
            "published_share_accepted",
            "% accepted, published",
            &rows,
            |(_, figures)| published(figures.accepted, Unit::Share),
        );
        table.add("share_accepted", "measured", &rows, |&(row, _)| {
            Cell::Estimate(measured(row, Metric::SHARE_ACCEPTED), Unit::Share)
        });
    }
    table.notes = row_notes(analysis);
    table.notes.push(format!(
        "Published: one run each, by {}. Measured: medians over trials, with 95% intervals.",
        paper.citation
    ));
    table
}

pub fn set_up(analysis: &Analysis) -> Table {
    let (paper, manifest, rows) = (Paper::get(), &analysis.manifest, counterparts(analysis));
    let has_counterpart = |name: &str| {
        rows.iter()
            .find(|(_, figures)| figures.name == name)
            .map(|&(row, _)| row)
    };
    let is_ablation = has_counterpart("clozemaster").is_none() && has_counterpart("full").is_some();
    let main = has_counterpart("clozemaster")
        .or(has_counterpart("full"))
        .or(has_counterpart("incoder"));
    let model = main
        .and_then(|row| manifest.fuzzers[row].model.as_ref())
        .map(|model| {
            let name = model
                .tuned
                .as_ref()
                .map_or(&model.name, |tuned| &tuned.from)
                .clone();
            let remarks = model
                .precision
                .iter()
                .map(|precision| format!(", in {precision}"))
                .chain(model.prefix_only.then(|| ", seeing only the prefix".into()));
            name + &remarks.collect::<String>()
        });
    let settings = main.and_then(|row| manifest.suite.rows.get(row));
    let sampling = settings.and_then(ResolvedRow::sampling);
    let release = manifest
        .compiler
        .version
        .split([' ', '.'])
        .skip(1)
        .take(2)
        .collect::<Vec<_>>()
        .join(".");
    let (coverage, held) = (
        manifest.coverage.as_ref(),
        rows.iter()
            .map(|&(row, _)| &manifest.fuzzers[row])
            .filter(|row| row.max_programs.is_some()),
    );
    let held: Vec<&str> = held.map(|row| &*row.name).collect();
    let budget = if held.is_empty() {
        manifest.budget.clone()
    } else {
        format!("{}, and fewer for {}", manifest.budget, listed(&held))
    };
    let holes =
        settings
            .and_then(ResolvedRow::masking)
            .map(|masking| match masking.holes_per_seed {
                1_000_000 => "all".into(),
                most => most.to_string(),
            });
    let items = [
        ("model", paper.model.clone(), model),
        (
            "fine-tuning",
            paper.tuning.clone(),
            main.and_then(|row| manifest.fuzzers[row].model.as_ref())
                .map(|model| {
                    model
                        .tuned
                        .as_ref()
                        .map_or("none by this suite".into(), |tuned| tuned.recipe.clone())
                }),
        ),
        (
            "compiler",
            format!("rustc {}", paper.compiler),
            Some(match manifest.suite.compiler.descriptor {
                Some(_) => manifest.compiler.version.clone(),
                None => format!("rustc {release}"),
            }),
        ),
        (
            "lines counted",
            paper.lines.to_string(),
            coverage.map(|info| info.total.lines.to_string()),
        ),
        (
            "corpus",
            format!("{} seeds from {}", paper.seeds, paper.corpus),
            // Rows may have corpora of their own, and the paper's figure is for its main row.
            main.into_iter()
                .chain(rows.iter().map(|&(row, _)| row))
                .find_map(|row| {
                    analysis
                        .corpus_of(row)
                        .filter(|corpus| !corpus.sources.is_empty())
                })
                .map(|corpus| {
                    format!(
                        "{} from {}",
                        analysis.seeds_drawn_on(corpus),
                        listed(&corpus.sources)
                    )
                }),
        ),
        (
            "coverage of all rows' seeds",
            format!("{}%", paper.seed_coverage),
            coverage.map(|info| {
                format!(
                    "{:.2}%",
                    100.0 * info.seeds.lines as f64 / info.total.lines as f64
                )
            }),
        ),
        (
            "budget",
            if is_ablation {
                "24h"
            } else {
                "10000 programs for coverage, 24h for bugs"
            }
            .into(),
            Some(budget),
        ),
        (
            "trials",
            "1".into(),
            Some(
                main.map_or(manifest.trials, |row| {
                    manifest.fuzzers[row].trials(manifest.trials)
                })
                .to_string(),
            ),
        ),
        (
            "time limit of a compile",
            paper.timeout.clone(),
            Some(humantime::format_duration(manifest.suite.compiler.timeout).to_string()),
        ),
        ("holes taken from a seed", "all".into(), holes),
        (
            "temperature",
            "0.2".into(),
            sampling.map(|sampling| format!("{:?}", sampling.temperature)),
        ),
        (
            "top-p",
            "0.95".into(),
            sampling.map(|sampling| format!("{:?}", sampling.top_p)),
        ),
        (
            "top-k",
            "50".into(),
            sampling.map(|sampling| sampling.top_k.to_string()),
        ),
        (
            "new tokens at most",
            "128".into(),
            sampling.map(|sampling| sampling.max_new_tokens.to_string()),
        ),
        (
            "unclosed fills are compiled",
            "true".into(),
            settings
                .and_then(ResolvedRow::unclosed)
                .map(|unclosed| unclosed.keep_unclosed.to_string()),
        ),
        (
            "fills that are drawn again",
            "none".into(),
            Some(
                match settings
                    .map(ResolvedRow::shortcuts)
                    .map(|own| (own.avoid_repeats, own.stop_unparsable))
                {
                    Some((true, true)) => "repeats, and those that cannot parse",
                    Some((true, false)) => "repeats",
                    Some((false, true)) => "those that cannot parse",
                    _ => "none",
                }
                .into(),
            ),
        ),
        (
            "editions and features",
            "edition 2015, none enabled".into(),
            Some("as each seed asks".into()),
        ),
        (
            "what counts as a bug",
            "one that the authors found".into(),
            Some("a distinct signature, unconfirmed".into()),
        ),
        (
            "machine",
            paper.machine.clone(),
            Some(format!(
                "{} of {}",
                counted(manifest.hardware.cores, "core"),
                manifest.hardware.cpu
            )),
        ),
    ];
    let differing: Vec<_> = items
        .into_iter()
        .filter(|(_, theirs, ours)| !rows.is_empty() && Some(theirs) != ours.as_ref())
        .collect();
    let mut table = Table::titled("Where the set-up differs from the paper's");
    table.add("item", "item", &differing, |item| plain(item.0));
    table.add("published", "published", &differing, |item| plain(&*item.1));
    table.add("measured", "this run", &differing, |item| {
        plain(item.2.as_deref())
    });
    table
}

pub fn claims(analysis: &Analysis, tested: &[TestedClaim]) -> Table {
    let in_words = |TestedClaim { claim, .. }: &TestedClaim| match claim.by {
        Measure::Coverage => format!("{} covers more lines than {}", claim.row, claim.above),
        Measure::Bugs => format!("{} finds more bugs than {}", claim.row, claim.above),
    };
    let published = |TestedClaim { claim, .. }: &TestedClaim| {
        let (own, other) = (
            Paper::get().figures(&claim.row)?,
            Paper::get().figures(&claim.above)?,
        );
        let value = if claim.by == Measure::Coverage {
            (own.coverage - other.coverage) / 100.0
        } else {
            own.bugs? as f64 - other.bugs? as f64
        };
        Some(Estimate::exactly(value))
    };
    let unit = |tested: &TestedClaim| {
        if tested.claim.by == Measure::Coverage {
            Unit::FineShare
        } else {
            Unit::Count
        }
    };
    let measured = |tested: &TestedClaim| {
        let change = tested.contrast.as_ref()?.change;
        if tested.claim.by == Measure::Coverage {
            share_of_lines(analysis, change)
        } else {
            change
        }
    };
    let mut table = Table::titled("The paper's claims");
    table.add("claim", "claim", tested, |tested| plain(in_words(tested)));
    table.add("published_change", "published lead", tested, |tested| {
        Cell::Change(published(tested), unit(tested))
    });
    table.add("change", "measured lead", tested, |tested| {
        Cell::Change(measured(tested), unit(tested))
    });
    table.add("direction", "direction", tested, |tested| {
        plain(
            measured(tested).map(|lead| match lead.value.partial_cmp(&0.0) {
                Some(Ordering::Greater) => "as published",
                Some(Ordering::Less) => "opposite",
                _ => "level",
            }),
        )
    });
    table.add("p", "p", tested, |tested| {
        Cell::Number(
            tested
                .contrast
                .as_ref()
                .and_then(|contrast| Some(contrast.test?.p)),
            Unit::PValue,
        )
    });
    table.add("verdict", "verdict", tested, |tested| {
        plain(tested.status().name())
    });
    table.add("because", "because", tested, |tested| {
        let standing = tested
            .contrast
            .as_ref()
            .map_or(tested.obstacle, |contrast| contrast.significance().name());
        plain(tested.after.map_or(standing.to_owned(), |programs| {
            format!("{standing} after {}", counted(programs, "program"))
        }))
    });
    table.add("test", "", tested, |tested| {
        plain(tested.contrast.as_ref().and_then(test_name))
    });
    table.notes.push("A lead in coverage is in points of percent. The direction is only its sign, and is no test. A claim is reproduced if its direction is significant, under this run's set-up. It is not reproduced if the opposite is and neither row was held to fewer programs, or if the paper's own budget shows no difference.".into());
    table
}
