//! Rebuilds a trial's coverage, and its growth over time, from what each program added.

use anyhow::Result;

use crate::record::{Amounts, ByCrate, CoverageInfo, LineSet, LineTable, Outcome};
use crate::stats::Spread;
use crate::store::{Store, TrialFolder};

/// If the suite sets no levels, the highest few multiples of this that any trial reached are used.
const LEVEL_STEP: f64 = 5.0;
const LEVELS: usize = 4;

/// For each program of a trial: when its verdict came, and what it was.
pub(super) type TimedOutcomes = Vec<(f64, Outcome)>;

pub struct Coverage {
    pub info: CoverageInfo,
    pub table: LineTable,
    pub seeds: LineSet,
    /// The lines of the change that the run is aimed at.
    pub focus: Option<LineSet>,
    /// Under a budget of time only whole trials are cached, along with the times that they took.
    has_time_budget: bool,
}

/// A trial's coverage after a program that changed it.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Point {
    pub programs: u64,
    /// On the trial's clock; `None` if programs came from a cache under a budget of programs.
    pub seconds: Option<f64>,
    pub lines_covered: u64,
    pub lines_beyond_seeds: u64,
}

#[derive(Default)]
pub struct TrialCoverage {
    pub lines: LineSet,
    pub growth: Vec<Point>,
    /// `None` if the trial was killed.
    pub crates: Option<ByCrate>,
    /// How many programs were measured. This is all of them, unless the trial was cut short.
    pub measured: u64,
    pub lost: u64,
    pub other_outcomes: u64,
    /// Lines beyond the seeds that were first covered by a compile that crashed or hung. Some never
    /// ran: llvm-cov also counts lines after the point where the compiler stopped.
    pub beyond_by_faults: u64,
    /// How many lines of the focus it covers, if the run has one.
    pub focus_lines: Option<u64>,
}

impl Coverage {
    /// `None` if the run did not measure coverage.
    pub(super) fn open(store: &Store) -> Result<Option<Self>> {
        let Some(info) = store.manifest.coverage.clone() else {
            return Ok(None);
        };
        let table = store.line_table(info.total.lines)?;
        let seeds = table.seed_set();
        Ok(Some(Self {
            info,
            focus: table.focus_set(),
            table,
            seeds,
            has_time_budget: store.manifest.suite.budget.is_timed(),
        }))
    }

    pub(super) fn of_trial(
        &self,
        folder: &TrialFolder,
        timed_outcomes: &TimedOutcomes,
        is_cached: bool,
        is_finished: bool,
    ) -> Result<TrialCoverage> {
        let mut trial = TrialCoverage {
            lines: LineSet::with_capacity(self.seeds.len()),
            ..TrialCoverage::default()
        };
        let mut point = Point {
            seconds: (!is_cached || self.has_time_budget).then_some(0.0),
            ..Point::default()
        };
        trial.crates = folder.read_coverage(
            self.seeds.len(),
            (timed_outcomes.len(), is_finished),
            |entry| {
                // Verdicts arrive out of order, so the first N programs are done at the latest of
                // their times.
                let (elapsed, outcome) = timed_outcomes[entry.index as usize];
                point.seconds = point.seconds.map(|seconds| seconds.max(elapsed));
                point.programs += 1;
                for (lines, is_covered) in [(&entry.reached, true), (&entry.withdrawn, false)] {
                    for line in lines.iter() {
                        let step = i64::from(is_covered) - i64::from(trial.lines[line]);
                        trial.lines.set(line, is_covered);
                        point.lines_covered = point.lines_covered.wrapping_add_signed(step);
                        if !self.seeds[line] {
                            point.lines_beyond_seeds =
                                point.lines_beyond_seeds.wrapping_add_signed(step);
                        }
                    }
                }
                if !entry.reached.is_empty() || !entry.withdrawn.is_empty() {
                    trial.growth.push(point);
                }
                if !outcome.is_answer() {
                    trial.beyond_by_faults += entry
                        .reached
                        .iter()
                        .filter(|&line| !self.seeds[line])
                        .count() as u64;
                }
                trial.measured += 1;
                trial.lost += u64::from(entry.lost);
                trial.other_outcomes += u64::from(entry.other_outcome.is_some());
            },
        )?;
        trial.focus_lines =
            (self.focus.as_ref()).map(|focus| focus.intersection_count(&trial.lines) as u64);
        Ok(trial)
    }

    pub fn percent(&self, lines: u64) -> f64 {
        100.0 * lines as f64 / self.info.total.lines as f64
    }

    pub fn to_reach(&self, level: f64, trials: &[&TrialCoverage]) -> Effort {
        Effort::to_reach(
            (level * self.info.total.lines as f64 / 100.0).ceil() as u64,
            trials,
        )
    }

    /// The suite's coverage levels, or else the highest few that any trial reached.
    pub fn levels<'a>(&self, trials: impl Iterator<Item = &'a TrialCoverage>) -> Vec<f64> {
        if !self.info.levels.is_empty() {
            return self.info.levels.clone();
        }
        let most = trials.map(|trial| trial.last().lines_covered).max();
        let steps = (self.percent(most.unwrap_or(0)) / LEVEL_STEP) as usize;
        let first = steps.saturating_sub(LEVELS) + 1;
        (first..=steps)
            .map(|step| step as f64 * LEVEL_STEP)
            .collect()
    }
}

pub struct Effort {
    /// How many trials reached the level.
    pub trials: usize,
    pub programs: Option<f64>,
    pub seconds: Option<f64>,
}

impl Effort {
    /// The median effort to cover this many `lines`. A trial that never did counts as the slowest,
    /// so there is a median only if more than half of the trials got there.
    pub fn to_reach(lines: u64, trials: &[&TrialCoverage]) -> Self {
        let first_there = |trial: &&TrialCoverage| {
            let mut growth = trial.growth.iter();
            growth.find(|point| point.lines_covered >= lines).copied()
        };
        let points: Vec<Option<Point>> = trials.iter().map(first_there).collect();
        let median = |of: fn(Point) -> Option<f64>| {
            let efforts = points
                .iter()
                .map(|point| point.map_or(Some(f64::INFINITY), of));
            let spread = Spread::of(efforts.collect::<Option<Vec<_>>>()?.into_iter().map(Some))?;
            Some(spread.median).filter(|median| median.is_finite())
        };
        Self {
            trials: points.iter().flatten().count(),
            programs: median(|point| Some(point.programs as f64)),
            seconds: median(|point| point.seconds),
        }
    }
}

impl TrialCoverage {
    pub fn last(&self) -> Point {
        self.growth.last().copied().unwrap_or_default()
    }

    /// The coverage after this many programs. `None` if fewer were measured.
    pub fn after(&self, programs: u64) -> Option<Point> {
        let so_far = self.growth.iter().rfind(|point| point.programs <= programs);
        (programs <= self.measured).then(|| so_far.copied().unwrap_or_default())
    }

    pub fn amounts(&self) -> Option<Amounts> {
        self.crates.as_ref().map(Amounts::of_all)
    }
}

/// The lines that any of the sets has.
pub fn union<'a>(sets: impl IntoIterator<Item = &'a LineSet>) -> LineSet {
    let mut all = LineSet::new();
    sets.into_iter().for_each(|set| all.union_with(set));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trial_that_never_reaches_a_level_counts_as_the_slowest() {
        let trial = |(programs, lines_covered)| TrialCoverage {
            growth: vec![Point {
                programs,
                lines_covered,
                ..Point::default()
            }],
            ..TrialCoverage::default()
        };
        let trials = [(1, 5), (10, 50), (30, 60), (70, 99)].map(trial);
        let effort = |count: usize, lines| {
            let effort = Effort::to_reach(lines, &trials[..count].iter().collect::<Vec<_>>());
            (effort.trials, effort.programs)
        };
        assert_eq!(effort(3, 50), (2, Some(30.0)));
        assert_eq!(effort(4, 50), (3, Some(50.0)));
        assert_eq!(effort(4, 60), (2, None));
        assert_eq!(effort(3, 60), (1, None));
    }
}
