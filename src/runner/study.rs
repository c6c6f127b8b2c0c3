//! An experiment, as the runner and the command line see it.

use std::path::Path;

use anyhow::Result;

use super::Plan;
use crate::store::Store;
use crate::suite::Suite;

/// The steps of an experiment. `run`, `--dry-run`, `--resume` and Slurm call them.
pub trait Study {
    /// Checks all that can be checked without doing any of the work.
    fn plan(&self, suite: Suite, jobs: usize) -> Result<Plan>;

    /// Does what is left of `part` in `out`, which the caller has locked. An interrupt or a failed
    /// trial is not an error: the store says what became of each trial.
    fn run(&self, plan: Plan, out: &Path, part: Part) -> Result<Store>;

    /// Does the work that follows the trials of a run that was split into parts.
    fn finish(&self, plan: &Plan, store: &Store) -> Result<()>;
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
