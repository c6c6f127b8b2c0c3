//! The tables that compare fuzzers by coverage.

use serde_json::{Value, json};

use super::table::{Cell, Table, Unit};
use super::tables::{by_fuzzer, plain, trials_in_words};
use crate::analysis::{Analysis, Coverage, TrialCoverage, TrialSummary, union};
use crate::record::{Amounts, Budget, CoverageInfo, LineSet};
use crate::stats::Spread;
use crate::util::text::counted;

/// A run's coverage, with the trials of each fuzzer at hand.
pub struct Tables<'a> {
    pub(super) analysis: &'a Analysis,
    pub(super) coverage: &'a Coverage,
    pub(super) trials: Vec<Vec<&'a TrialCoverage>>,
    /// What each fuzzer reached in any trial; `None` if it had none.
    pub(super) unions: Vec<Option<LineSet>>,
    /// The same in only as many trials as every row was given, since more trials reach more lines.
    comparable_unions: Vec<Option<LineSet>>,
    fewest_trials: u32,
}

impl<'a> Tables<'a> {
    pub fn of(analysis: &'a Analysis) -> Option<Self> {
        let fuzzers = analysis.fuzzers.iter();
        let trials: Vec<_> = fuzzers.map(|fuzzer| analysis.coverage_of(fuzzer)).collect();
        let rows = analysis.manifest.fuzzers.iter().filter(|row| row.installed);
        let planned = rows.map(|row| row.trials(analysis.manifest.trials));
        let fewest_trials = planned.min().unwrap_or(analysis.manifest.trials);
        let in_first = |count: u32| {
            Vec::from_iter(trials.iter().map(|trials| {
                let first = trials.iter().take(count as usize);
                (!trials.is_empty()).then(|| union(first.map(|trial| &trial.lines)))
            }))
        };
        Some(Self {
            analysis,
            coverage: analysis.coverage.as_ref()?,
            unions: in_first(u32::MAX),
            comparable_unions: in_first(fewest_trials),
            fewest_trials,
            trials,
        })
    }

    pub(super) fn spreads(
        &self,
        unit: Unit,
        of: impl Fn(&TrialCoverage) -> Option<f64>,
    ) -> Vec<Cell> {
        let spread = |trials: &Vec<&TrialCoverage>| {
            Cell::Spread(Spread::of(trials.iter().map(|trial| of(trial))), unit)
        };
        self.trials.iter().map(spread).collect()
    }

    /// Every table says how many trials a row rests on, since more trials reach more lines.
    pub(super) fn by_fuzzer(&self, title: &str) -> Table {
        let mut table = by_fuzzer(title, self.analysis);
        table.push(
            "",
            "trials",
            self.analysis.fuzzers.iter().map(trials_in_words),
        );
        table
    }

    pub fn summary(&self) -> Table {
        let total = self.coverage.info.total;
        let mut table = self.by_fuzzer("Coverage: median over trials (least–most)");
        let mut column = |key, heading, unit, of: &dyn Fn(&TrialCoverage) -> Option<f64>| {
            table.push(key, heading, self.spreads(unit, of));
        };
        let lines = |trial: &TrialCoverage| trial.last().lines_covered as f64;
        column("", "programs", Unit::Count, &|trial| {
            Some(trial.measured as f64)
        });
        column("lines_covered", "", Unit::Count, &|trial| {
            Some(lines(trial))
        });
        column("lines_total", "", Unit::Count, &|_| {
            Some(total.lines as f64)
        });
        column("share_of_lines", "lines, %", Unit::FineShare, &|trial| {
            Some(lines(trial) / total.lines as f64)
        });
        column(
            "lines_beyond_seeds",
            "lines beyond the seeds",
            Unit::Count,
            &|trial| Some(trial.last().lines_beyond_seeds as f64),
        );
        column(
            "share_of_regions",
            "regions, %",
            Unit::FineShare,
            &|trial| Some(trial.amounts()?.regions as f64 / total.regions as f64),
        );
        column(
            "share_of_functions",
            "functions, %",
            Unit::FineShare,
            &|trial| Some(trial.amounts()?.functions as f64 / total.functions as f64),
        );
        table
            .notes
            .extend(method_notes(&self.coverage.info, self.analysis));
        for (fuzzer, trials) in self.analysis.fuzzers.iter().zip(&self.trials) {
            let sum =
                |of: fn(&TrialCoverage) -> u64| trials.iter().map(|trial| of(trial)).sum::<u64>();
            let name = &fuzzer.info.name;
            table.notes.extend(measurement_warnings(
                name,
                sum(|trial| trial.lost),
                sum(|trial| trial.other_outcomes),
            ));
            if let lines @ 1.. = sum(|trial| trial.beyond_by_faults) {
                table.notes.push(format!(
                    "Over all its trials, {name} owes {} beyond the seeds to compiles that crashed or hung, \
                     for which llvm-cov also counts some lines that never ran.",
                    counted(lines, "line")
                ));
            }
        }
        table
    }

    /// A table of `comparable_unions`.
    fn of_unions(&self, title: &str) -> Table {
        let mut table = self.by_fuzzer(title);
        if self.fewest_trials < self.analysis.manifest.trials {
            table.notes.push(format!(
                "This table counts only {} of each row, which is all that some rows were given.",
                counted(self.fewest_trials, "trial")
            ));
        }
        table
    }

    /// What only one fuzzer reaches, and what it reaches that each other one does not.
    pub fn differences(&self) -> Table {
        let mut table = self.of_unions("Lines reached in any trial");
        let seeds = &self.coverage.seeds;
        let of_others = |own: usize| {
            let others = self
                .comparable_unions
                .iter()
                .enumerate()
                .filter(|(other, _)| *other != own);
            union(others.filter_map(|(_, lines)| lines.as_ref()))
        };
        let without = |lacking: &dyn Fn(usize) -> Option<LineSet>| {
            let count = |(row, lines): (usize, &Option<LineSet>)| {
                Some(lines.as_ref()?.difference_count(&lacking(row)?))
            };
            self.comparable_unions
                .iter()
                .enumerate()
                .map(count)
                .collect::<Vec<_>>()
        };
        let mut column = |key: &str, heading: &str, counts: &[Option<usize>]| {
            table.push(key, heading, counts.iter().map(|count| plain(*count)));
        };
        column(
            "lines_in_any_trial",
            "all",
            &without(&|_| Some(LineSet::new())),
        );
        column(
            "lines_beyond_seeds_in_any_trial",
            "beyond the seeds",
            &without(&|_| Some(seeds.clone())),
        );
        column(
            "unique_lines",
            "only it",
            &without(&|row| Some(of_others(row))),
        );
        column(
            "unique_lines_beyond_seeds",
            "only it, beyond the seeds",
            &without(&|row| Some(&of_others(row) | seeds)),
        );
        table
    }

    fn pairs(&self) -> impl Iterator<Item = (&str, &LineSet)> + Clone {
        let named = self.analysis.fuzzers.iter().zip(&self.comparable_unions);
        named.filter_map(|(fuzzer, lines)| Some((&*fuzzer.info.name, lines.as_ref()?)))
    }

    pub fn pairwise(&self) -> Table {
        let mut table =
            self.of_unions("Lines that the row reaches and the column does not, in any trial");
        for (name, lacking) in self.pairs() {
            let cell = |lines: &Option<LineSet>| {
                let other = lines
                    .as_ref()
                    .filter(|lines| !std::ptr::eq(*lines, lacking));
                plain(other.map(|lines| lines.difference_count(lacking)))
            };
            table.push("", name, self.comparable_unions.iter().map(cell));
        }
        table
    }

    /// Coverage after equal numbers of programs: the only fair table for rows with unequal budgets.
    pub fn growth(&self) -> Table {
        let mut table =
            self.by_fuzzer("Lines covered after equal numbers of programs, %: median over trials");
        let shortest =
            |trials: &Vec<&TrialCoverage>| trials.iter().map(|trial| trial.measured).min();
        let ends: Vec<u64> = self.trials.iter().filter_map(shortest).collect();
        let most = ends.iter().copied().max().unwrap_or(0);
        let mut counts: Vec<u64> = (0..10).map(|power| 10_u64.pow(power)).chain(ends).collect();
        counts.sort_unstable();
        counts.dedup();
        for programs in counts
            .into_iter()
            .filter(|count| (1..=most).contains(count))
        {
            // Every trial must have got this far, or the median would be that of the faster ones.
            let median = |trials: &Vec<&TrialCoverage>| {
                let points: Option<Vec<_>> =
                    trials.iter().map(|trial| trial.after(programs)).collect();
                let percents = points?
                    .into_iter()
                    .map(|point| Some(self.coverage.percent(point.lines_covered)));
                Some(format!("{:.2}", Spread::of(percents)?.median))
            };
            table.push(
                "",
                &programs.to_string(),
                self.trials.iter().map(median).map(plain),
            );
        }
        let gain = |trial: &TrialCoverage| {
            let halfway = trial.after(trial.measured / 2)?.lines_covered as f64;
            Some(
                (trial.last().lines_covered as f64 - halfway)
                    / self.coverage.info.total.lines as f64,
            )
        };
        table.push(
            "",
            "gain in the last half",
            self.spreads(Unit::FineShare, gain),
        );
        table.notes.push("The gain in the last half of a row's programs is in points of percent. Near zero, its curve has flattened.".into());
        table
    }

    fn levels(&self) -> Vec<f64> {
        self.coverage.levels(self.trials.iter().flatten().copied())
    }

    pub fn efforts(&self) -> Table {
        let time = match self.analysis.manifest.suite.budget {
            Budget::Cpu(_) => "processor time",
            Budget::Programs(_) | Budget::Time(_) | Budget::UntilStopped => "time",
        };
        let mut table = self.by_fuzzer(&format!(
            "Programs and {time} to reach a level of line coverage: median over trials"
        ));
        for level in self.levels() {
            let cell = |trials: &Vec<&TrialCoverage>| {
                let effort = self.coverage.to_reach(level, trials);
                plain(match (effort.programs, effort.seconds) {
                    (Some(programs), Some(seconds)) => {
                        Some(format!("{programs} in {seconds:.1} s"))
                    }
                    (Some(programs), None) => Some(programs.to_string()),
                    _ if effort.trials == 0 => None,
                    _ => Some(format!("only {} of {} trials", effort.trials, trials.len())),
                })
            };
            table.push("", &format!("{level}%"), self.trials.iter().map(cell));
        }
        table
    }

    /// The coverage data that does not fit the tables of fuzzers and of trials.
    pub fn json(&self) -> Value {
        let pairwise = self.pairs().flat_map(|(name, lines)| {
            let others = self.pairs().filter(move |(other, _)| *other != name);
            others.map(move |(other, lacking)| json!({"fuzzer": name, "other": other, "lines_only_in_fuzzer": lines.difference_count(lacking)}))
        });
        let mut levels = Vec::new();
        for (fuzzer, trials) in self.analysis.fuzzers.iter().zip(&self.trials) {
            levels.extend(self.levels().into_iter().map(|level| {
                let effort = self.coverage.to_reach(level, trials);
                json!({"fuzzer": fuzzer.info.name, "level": level, "trials_reaching": effort.trials, "programs": effort.programs, "seconds": effort.seconds})
            }));
        }
        let growth = self.analysis.trials.iter().filter_map(|trial| {
            let TrialCoverage { measured, growth, .. } = trial.coverage.as_ref()?;
            Some(json!({"fuzzer": trial.fuzzer, "trial": trial.trial, "finished": trial.is_finished(), "measured": measured, "points": growth}))
        });
        json!({
            "pairwise": Value::from_iter(pairwise),
            "levels": levels,
            "crates": super::render::json(&self.crates_as_data()),
            "growth": Value::from_iter(growth),
        })
    }
}

/// The denominator, the seeds' own coverage and the noise.
fn method_notes(info: &CoverageInfo, analysis: &Analysis) -> Vec<String> {
    let seeds = match analysis.manifest.corpus.seeds {
        0 => analysis.corpora().iter().map(|(own, _)| own.seeds).sum(),
        seeds => seeds,
    };
    let seeds = counted(seeds, "seed");
    let is_sample = analysis.manifest.suite.corpus.sample.is_some();
    let corpus = if is_sample { "sample" } else { "whole corpus" };
    let (
        Amounts {
            lines,
            regions,
            functions,
        },
        noise,
    ) = (info.total, info.noise);
    let mut notes = vec![
        format!(
            "Of {lines} lines, {regions} regions and {functions} functions in {} of {}.",
            info.scope, info.compiler.version
        ),
        format!(
            "The {corpus} of {seeds}, unchanged, covers {} ({:.2}%).",
            counted(info.seeds.lines, "line"),
            100.0 * info.seeds.lines as f64 / lines as f64
        ),
        format!(
            "Noise: two more passes over {} differ by {}, and give {} beyond the seeds.",
            counted(noise.seeds, "seed"),
            counted(noise.differing_lines, "line"),
            counted(noise.lines_beyond_seeds, "line")
        ),
    ];
    if analysis
        .manifest
        .fuzzers
        .iter()
        .any(|row| row.corpus.is_some() || row.mutants.is_some())
    {
        notes.insert(2, "That figure, and what counts as beyond the seeds, take in the seeds and mutants that single rows have too.".into());
    }
    notes.extend(measurement_warnings(
        "the corpus",
        info.seeds_lost,
        info.seeds_with_other_outcome,
    ));
    notes
}

fn measurement_warnings(whose: &str, lost: u64, other_outcomes: u64) -> Vec<String> {
    let kinds = [
        (lost, "left no coverage"),
        (
            other_outcomes,
            "had another outcome on the instrumented compiler",
        ),
    ];
    let happened = kinds.into_iter().filter(|(count, _)| *count > 0);
    happened
        .map(|(count, what)| format!("{} of {whose} {what}.", counted(count, "program")))
        .collect()
}

/// Adds the coverage columns. They are empty for a trial with programs that were never measured.
pub fn add_trial_columns(table: &mut Table, analysis: &Analysis) {
    let Some(total) = analysis
        .coverage
        .as_ref()
        .map(|coverage| coverage.info.total)
    else {
        return;
    };
    let mut column = |key, of: &dyn Fn(&TrialCoverage) -> Option<u64>| {
        let cell = |trial: &TrialSummary| {
            plain(
                trial
                    .whole_coverage()
                    .filter(|_| trial.error.is_none())
                    .and_then(of),
            )
        };
        table.push(key, "", analysis.trials.iter().map(cell));
    };
    column("lines_covered", &|trial| Some(trial.last().lines_covered));
    column("lines_total", &|_| Some(total.lines));
    column("lines_beyond_seeds", &|trial| {
        Some(trial.last().lines_beyond_seeds)
    });
    column("regions_covered", &|trial| Some(trial.amounts()?.regions));
    column("regions_total", &|_| Some(total.regions));
    column("functions_covered", &|trial| {
        Some(trial.amounts()?.functions)
    });
    column("functions_total", &|_| Some(total.functions));
    column("coverage_lost", &|trial| Some(trial.lost));
}
