//! An experiment, as the runner and the command line see it.

use std::path::Path;

use anyhow::{Error, Result};

use crate::record::TrialStatus;
use crate::suite::Slurm;

/// The steps of an experiment. `run`, `--dry-run`, `--resume` and Slurm call them.
pub trait Study {
    type Suite;
    type Plan;
    type Results: Progress;

    /// Checks all that can be checked without doing any of the work.
    fn plan(&self, suite: Self::Suite, jobs: usize) -> Result<Self::Plan>;

    fn schedule(&self, plan: &Self::Plan) -> Schedule;

    /// Fails if `out` holds a run that this plan cannot go on with.
    fn check_resumable(&self, plan: &Self::Plan, out: &Path) -> Result<()>;

    /// Does what is left of `part` in `out`, which the caller has locked. A failed trial is not an
    /// error: the results say what became of each trial.
    fn run(&self, plan: Self::Plan, out: &Path, part: Part) -> Result<Self::Results>;

    /// Does the work that follows the trials of a run that was split into parts.
    fn finish(&self, plan: &Self::Plan, results: &Self::Results) -> Result<()>;
}

/// How much of a run one process does. On Slurm, each part is a task.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// The preparation, every trial, and the work that follows them.
    Whole,
    /// All that comes before the trials.
    Preparation,
    /// The trial with this number, of each of the plan's rows.
    Trial(u32),
}

/// A plan's trials, and what they ask of a cluster.
pub struct Schedule {
    pub rows: Vec<ScheduledRow>,
    pub slurm: Slurm,
    pub jobs: usize,
    /// What [`Progress::work_done`] counts, such as "program".
    pub unit: &'static str,
}

pub struct ScheduledRow {
    pub name: String,
    pub trials: u32,
    pub could_use_gpu: bool,
}

/// How far the trials in a results folder have come. A row is an index in the suite.
pub trait Progress: Sized {
    /// `None` until all that comes before the trials is stored.
    fn open_if_prepared(out: &Path) -> Result<Option<Self>>;

    /// `None` unless the trial has ended.
    fn status(&self, row: usize, trial: u32) -> Result<Option<TrialStatus>>;

    /// Whether the trial has finished, and all its files are whole.
    fn is_done(&self, row: usize, trial: u32) -> Result<bool>;

    fn work_done(&self, row: usize, trial: u32) -> u64;

    /// Marks a trial that could not begin.
    fn fail(&self, row: usize, trial: u32, error: &Error) -> Result<()>;

    /// False if the machine that prepared the run lacked the row's tool.
    fn is_installed(&self, _row: usize) -> bool {
        true
    }
}
