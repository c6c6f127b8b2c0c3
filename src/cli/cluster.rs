//! `attach`, `cancel`, and the `task` that Slurm starts.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::conclusion::conclude;
use super::output::{quoted, remark};
use crate::runner::Plan;
use crate::runner::slurm::{self, Order};
use crate::store::{FolderLock, extension};
use crate::study;
use crate::util::interrupt;
use crate::util::text::counted;

#[derive(clap::Args)]
pub struct Args {
    /// The results folder of a run on Slurm
    #[arg(value_name = "DIR")]
    results: PathBuf,
}

impl Args {
    pub fn attach(self) -> Result<()> {
        let order = Order::require(&self.results)?;
        let suite = order.suite()?;
        let plan = slurm::plan(study::of(&suite), &suite, order.jobs)?;
        let base = extension::extended_by(&self.results);
        let _base_lock = base
            .map(|base| FolderLock::acquire(base, true))
            .transpose()?;
        let _lock = FolderLock::acquire(&self.results, true)?;
        follow(&plan, &order, &self.results, false)
    }

    pub fn cancel(self) -> Result<()> {
        let cancelled = slurm::cancel(&Order::require(&self.results)?)?;
        remark(format_args!(
            "cancelled {}; what they did is kept, and `clozebench attach {}` goes on from there",
            counted(cancelled, "task"),
            quoted(&self.results)
        ));
        Ok(())
    }
}

pub fn follow(plan: &Plan, order: &Order, out: &Path, detach: bool) -> Result<()> {
    let ran = slurm::run(study::of(&plan.suite), plan, order, detach);
    if matches!(ran, Ok(None)) || ran.is_err() && interrupt::raised() {
        remark(format_args!(
            "detached, and the tasks go on; `clozebench attach {0}` follows them, and `clozebench cancel {0}` ends them",
            quoted(out)
        ));
    }
    ran?.map_or(Ok(()), conclude)
}

#[derive(clap::Args)]
pub struct Task {
    results: PathBuf,
    number: Option<u64>,
}

impl Task {
    pub fn run(self) -> Result<()> {
        let order = Order::require(&self.results)?;
        slurm::work(study::of(&order.suite()?), &order, self.number)
    }
}
