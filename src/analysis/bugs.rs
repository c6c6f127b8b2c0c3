//! Which fuzzer found which signature, over all the trials that began.

use std::collections::HashMap;

use polars::prelude::*;

use super::survival::waits;
use super::{Analysis, TrialSummary};
use crate::record::Novelty;
use crate::stats::Survival;

const FUZZER: &str = "fuzzer";
const SIGNATURE: &str = "signature";

pub struct Bugs {
    /// One for each row of the run.
    pub rows: Vec<RowBugs>,
    /// By signature, in the order of the rows.
    pub finders: HashMap<String, Vec<Finder>>,
}

/// Counts of the signatures that are new or known.
pub struct RowBugs {
    pub trials: usize,
    pub signatures: u64,
    pub new: u64,
    /// Those that no other row found.
    pub only: u64,
    /// For each row of the run, those that it found too.
    pub shared: Vec<u64>,
}

/// A row that met a signature with the best status that the signature has.
pub struct Finder {
    pub row: usize,
    pub trials: u64,
    /// The least that any trial took.
    pub first_programs: u64,
    pub first_seconds: Option<f64>,
    /// By Kaplan-Meier over the finished trials, on the clock of the budget.
    pub median_wait: Option<f64>,
}

/// The signatures that are new or known, in two runs.
#[derive(serde::Serialize)]
pub struct AcrossRuns {
    pub both: usize,
    /// The names of the findings.
    pub only_old: Vec<String>,
    pub only_new: Vec<String>,
}

fn distinct(frame: &DataFrame, keys: &[&str], keep: UniqueKeepStrategy) -> PolarsResult<DataFrame> {
    let keys = Vec::from_iter(keys.iter().map(|key| key.to_string()));
    frame.unique_stable(Some(&keys), keep, None)
}

fn having(frame: &DataFrame, key: &str, values: &[&str]) -> PolarsResult<DataFrame> {
    let cells = frame.column(key)?.str()?.iter();
    frame.filter(
        &cells
            .map(|cell| cell.is_some_and(|cell| values.contains(&cell)))
            .collect(),
    )
}

fn texts<'a>(frame: &'a DataFrame, key: &str) -> PolarsResult<Vec<&'a str>> {
    Ok(frame.column(key)?.str()?.iter().flatten().collect())
}

/// The number of rows for each value of the `keys`.
fn counts<const N: usize>(
    frame: &DataFrame,
    keys: [&str; N],
) -> PolarsResult<HashMap<[String; N], u64>> {
    let groups = frame.group_by(keys)?.select(["trial"]).count()?;
    let values = keys.iter().map(|key| texts(&groups, key));
    let values = values.collect::<PolarsResult<Vec<_>>>()?;
    let sizes = groups
        .column("trial_count")?
        .idx()?
        .iter()
        .flatten()
        .enumerate();
    Ok(sizes
        .map(|(at, size)| {
            (
                std::array::from_fn(|key| values[key][at].to_owned()),
                size.into(),
            )
        })
        .collect())
}

fn found(findings: &DataFrame) -> PolarsResult<DataFrame> {
    having(
        findings,
        "status",
        &[Novelty::New, Novelty::Known].map(Novelty::name),
    )
}

impl Analysis {
    pub fn bugs(&self) -> PolarsResult<Bugs> {
        let findings = self.findings_frame()?;
        Ok(Bugs {
            rows: self.bugs_by_row(&findings)?,
            finders: self.finders(&findings)?,
        })
    }

    fn bugs_by_row(&self, findings: &DataFrame) -> PolarsResult<Vec<RowBugs>> {
        let once = |frame: &DataFrame| {
            distinct(frame, &[FUZZER, SIGNATURE], UniqueKeepStrategy::First)?
                .select([FUZZER, SIGNATURE, "trial"])
        };
        let found = once(&found(findings)?)?;
        let new = counts(
            &once(&having(findings, "status", &[Novelty::New.name()])?)?,
            [FUZZER],
        )?;
        let only = counts(
            &distinct(&found, &[SIGNATURE], UniqueKeepStrategy::None)?,
            [FUZZER],
        )?;
        let pairs = found.inner_join(&found, [SIGNATURE], [SIGNATURE])?;
        let shared = counts(&pairs, [FUZZER, "fuzzer_right"])?;
        let names = || self.fuzzers.iter().map(|fuzzer| &fuzzer.info.name);
        let row = |name: &String| {
            let own = |counts: &HashMap<_, u64>| {
                counts.get(std::array::from_ref(name)).copied().unwrap_or(0)
            };
            let with = |other: &String| {
                shared
                    .get(&[name.clone(), other.clone()])
                    .copied()
                    .unwrap_or(0)
            };
            RowBugs {
                trials: self
                    .trials
                    .iter()
                    .filter(|trial| trial.fuzzer == *name)
                    .count(),
                signatures: with(name),
                new: own(&new),
                only: own(&only),
                shared: names().map(with).collect(),
            }
        };
        Ok(names().map(row).collect())
    }

    fn finders(&self, findings: &DataFrame) -> PolarsResult<HashMap<String, Vec<Finder>>> {
        let [status, best] = ["status", "run_status"].map(|key| findings.column(key));
        let credited = findings.filter(&status?.str()?.equal(best?.str()?))?;
        let trials = counts(&credited, [SIGNATURE, FUZZER])?;
        let least = |key: &str| {
            let sorted = credited.sort([key], SortMultipleOptions::new().with_nulls_last(true))?;
            distinct(&sorted, &[SIGNATURE, FUZZER], UniqueKeepStrategy::First)?
                .select([SIGNATURE, FUZZER, key])
        };
        let keys = [SIGNATURE, FUZZER];
        let firsts = least("first_programs")?.inner_join(&least("first_seconds")?, keys, keys)?;
        let programs = firsts.column("first_programs")?.i64()?.iter().flatten();
        let efforts = programs.zip(firsts.column("first_seconds")?.f64()?.iter());
        let names = texts(&firsts, SIGNATURE)?
            .into_iter()
            .zip(texts(&firsts, FUZZER)?);
        let mut finders = HashMap::<String, Vec<Finder>>::new();
        for ((signature, fuzzer), (programs, first_seconds)) in names.zip(efforts) {
            let row = self.row_named(fuzzer).unwrap_or_default();
            finders
                .entry(signature.to_owned())
                .or_default()
                .push(Finder {
                    row,
                    trials: trials[&[signature, fuzzer].map(String::from)],
                    first_programs: programs as u64,
                    first_seconds,
                    median_wait: None,
                });
        }
        for summary in &self.signatures {
            let own = finders.entry(summary.signature.clone()).or_default();
            own.sort_by_key(|finder| finder.row);
            for finder in own {
                finder.median_wait =
                    self.median_wait(finder.row, &summary.signature, summary.status);
            }
        }
        Ok(finders)
    }

    fn median_wait(&self, row: usize, signature: &str, status: Novelty) -> Option<f64> {
        let first = |trial: &TrialSummary| {
            let sighting = trial
                .sightings
                .get(signature)
                .filter(|own| own.novelty == status)?;
            Some(self.on_budget_clock(sighting.first))
        };
        let end =
            |trial: &TrialSummary| self.on_budget_clock((trial.programs, trial.budget_seconds));
        Survival::of(&waits(&self.finished(row), first, end)).median()
    }
}

impl AcrossRuns {
    /// `pairs` are the rows that are compared, of the old run and of the new.
    pub fn of(runs: [&Analysis; 2], pairs: &[[usize; 2]]) -> PolarsResult<Self> {
        let [old, new] = [0, 1].map(|side| {
            let names = pairs
                .iter()
                .map(|pair| &*runs[side].fuzzers[pair[side]].info.name);
            let own = having(
                &found(&runs[side].findings_frame()?)?,
                FUZZER,
                &Vec::from_iter(names),
            )?;
            distinct(&own, &[SIGNATURE], UniqueKeepStrategy::First)?.select([SIGNATURE, "finding"])
        });
        let all = old?.full_join(&new?, [SIGNATURE], [SIGNATURE])?;
        let lacking = |other: &str, own: &str| {
            let rows = all
                .filter(&all.column(other)?.is_null())?
                .sort([own], Default::default())?;
            PolarsResult::Ok(Vec::from_iter(
                texts(&rows, own)?.into_iter().map(String::from),
            ))
        };
        let (only_old, only_new) = (
            lacking("finding_right", "finding")?,
            lacking("finding", "finding_right")?,
        );
        Ok(Self {
            both: all.height() - only_old.len() - only_new.len(),
            only_old,
            only_new,
        })
    }
}
