//! A run on a Slurm cluster: one job prepares the shared folder, and a job array runs the trials.
//! Slurm's queue says what is running and the folder says what is done, so no other state is kept.

mod order;
mod queue;
mod task;
mod watch;

use std::path::Path;

use anyhow::{Context, Result};

use super::{Progress, Schedule, Study};
use crate::util::error::bad_input;
use crate::util::text;
pub use order::Order;
pub use queue::submissions;
pub use task::work;
use watch::Watch;

/// A process that Slurm starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Task {
    Preparation,
    /// Numbered from 0 in a local run's order: trial 1 of every row, then trial 2.
    Trial(u64),
}

/// The row and the trial that a task's number stands for.
fn trial_of(number: u64, rows: usize) -> (usize, u32) {
    let rows = rows as u64;
    (
        (number % rows) as usize,
        u32::try_from(number / rows + 1).unwrap_or(u32::MAX),
    )
}

fn planned(schedule: &Schedule) -> impl Iterator<Item = u64> {
    let (rows, trials) = (
        &schedule.rows,
        schedule.rows.iter().map(|row| row.trials).max(),
    );
    (0..rows.len() as u64 * u64::from(trials.unwrap_or(0))).filter(|&number| {
        let (row, trial) = trial_of(number, rows.len());
        trial <= rows[row].trials
    })
}

/// Submits what is neither done nor in the queue. Unless it is to `detach`, it then waits until the
/// queue has nothing more of the run, and returns the results.
pub fn run<S: Study>(
    study: &S,
    plan: &S::Plan,
    order: &Order,
    detach: bool,
) -> Result<Option<S::Results>> {
    study.check_resumable(plan, &order.out)?;
    let schedule = study.schedule(plan);
    let mut watch = Watch::<S::Results>::start(&schedule, order)?;
    if detach {
        return Ok(None);
    }
    watch.until_the_end()?;
    study.check_resumable(plan, &order.out)?;
    text::remove_unfinished_writes(&order.out);
    let results =
        S::Results::open_if_prepared(&order.out)?.context("the preparation did not finish")?;
    study.finish(plan, &results)?;
    Ok(Some(results))
}

/// Takes the run's tasks out of the queue, and waits until they have stopped. Returns their number.
pub fn cancel(order: &Order) -> Result<usize> {
    let live = || {
        anyhow::Ok(
            queue::list(order)?
                .iter()
                .filter(|entry| entry.is_live())
                .count(),
        )
    };
    let count = live()?;
    while live()? > 0 {
        queue::cancel(order)?;
        crate::util::interrupt::sleep(std::time::Duration::from_secs(1))?;
    }
    Ok(count)
}

/// Fails if the run still has tasks in Slurm's queue. Called before a run continues locally.
pub fn check_idle(out: &Path) -> Result<()> {
    match Order::read(out)? {
        // A folder that was copied off the cluster has nothing running in it.
        Some(order)
            if queue::is_installed() && queue::list(&order)?.iter().any(queue::Entry::is_live) =>
        {
            Err(bad_input!(
                "{0} still has tasks in Slurm's queue; wait for them, or run `clozebench cancel {0}`",
                out.display()
            ))
        }
        _ => Ok(()),
    }
}
