//! What runs on a node.

use std::sync::atomic::Ordering;

use anyhow::{Result, bail};

use super::{Order, trial_of};
use crate::process;
use crate::record::TrialStatus;
use crate::runner::{Part, Study, resume, trials};
use crate::store::Store;
use crate::util::interrupt;

/// Runs the trial with this task number, or the preparation if `number` is `None`.
pub fn work(study: &dyn Study, order: &Order, number: Option<u64>) -> Result<()> {
    let time_is_short = interrupt::catch_also(libc::SIGUSR1)?;
    let out = &order.out;
    let mut suite = order.suite()?;
    resume::check_suite(&suite, Some(order.jobs), out)?;
    let Some(number) = number else {
        return study
            .run(study.plan(suite, order.jobs)?, out, Part::Preparation)
            .map(drop);
    };
    let (row, trial) = trial_of(number, &suite);
    anyhow::ensure!(trial <= suite.trials, "the run has no task {number}");
    let folder = Store::open(out)?.trial(row, trial);
    let before = folder.programs_so_far();
    // This node need not have what the other rows use.
    (suite.fuzzers, suite.contamination) = (vec![suite.fuzzers.swap_remove(row)], None);
    let ran = study
        .plan(suite, order.jobs)
        .and_then(|plan| study.run(plan, out, Part::Trial(trial)));
    if let Err(error) = ran {
        if !interrupt::raised() && folder.finished()?.is_none() {
            trials::fail(&folder, &error)?;
        }
        return Err(error);
    }
    let Some(end) = folder.end()? else {
        return Ok(());
    };
    match (end.status, own_id()) {
        (TrialStatus::Failed, _) => bail!("the trial failed"),
        // Requeue only after progress, or a task that gets nothing done would be requeued for ever.
        (TrialStatus::Interrupted, Some(id))
            if time_is_short.load(Ordering::Relaxed) && end.programs > before =>
        {
            eprintln!("the time limit is near, so this task goes back in the queue");
            Err(process::hand_over_to("scontrol", &["requeue", &id]))
        }
        _ => Ok(()),
    }
}

/// This task's id. `SLURM_JOB_ID` will not do: for an array's last task it names the whole array.
fn own_id() -> Option<String> {
    let [array, index] = ["SLURM_ARRAY_JOB_ID", "SLURM_ARRAY_TASK_ID"].map(std::env::var);
    Some(format!("{}_{}", array.ok()?, index.ok()?))
}
