//! What runs on a node.

use std::sync::atomic::Ordering;

use anyhow::{Context, Result, bail};

use super::{Order, trial_of};
use crate::process;
use crate::record::TrialStatus;
use crate::runner::{Part, Progress, Study};
use crate::util::interrupt;

/// Runs the trial with this task number, or the preparation if `number` is `None`. The suite has so many
/// `rows` and `trials`. `narrow` gives it whole or with only one row, since this node need not have what
/// the other rows use.
pub fn work<S: Study>(
    study: &S,
    order: &Order,
    number: Option<u64>,
    (rows, trials): (usize, u32),
    narrow: impl FnOnce(Option<usize>) -> S::Suite,
) -> Result<()> {
    let time_is_short = interrupt::catch_also(libc::SIGUSR1)?;
    let out = &order.out;
    let run = |row, part| study.run(study.plan(narrow(row), order.jobs)?, out, part);
    let Some(number) = number else {
        return run(None, Part::Preparation).map(drop);
    };
    let (row, trial) = trial_of(number, rows);
    anyhow::ensure!(trial <= trials, "the run has no task {number}");
    let results = S::Results::open_if_prepared(out)?.context("the run has not been prepared")?;
    let before = results.work_done(row, trial);
    let ran = run(Some(row), Part::Trial(trial)).map(drop);
    let status = results.status(row, trial)?;
    if let Err(error) = &ran
        && !interrupt::raised()
        && !status.is_some_and(TrialStatus::is_finished)
    {
        results.fail(row, trial, error)?;
    }
    match (status, own_id()) {
        // Requeue only after progress, or a task that gets nothing done would be requeued for ever.
        (Some(TrialStatus::Interrupted), Some(id))
            if time_is_short.load(Ordering::Relaxed) && results.work_done(row, trial) > before =>
        {
            eprintln!("the time limit is near, so this task goes back in the queue");
            Err(process::hand_over_to("scontrol", &["requeue", &id]))
        }
        (Some(TrialStatus::Failed), _) if ran.is_ok() => bail!("the trial failed"),
        _ => ran,
    }
}

/// This task's id. `SLURM_JOB_ID` will not do: for an array's last task it names the whole array.
fn own_id() -> Option<String> {
    let [array, index] = ["SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID"].map(std::env::var);
    Some(format!("{}_{}", array.ok()?, index.ok()?))
}
