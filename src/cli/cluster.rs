//! `attach`, `cancel`, and the `task` that Slurm starts.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::conclusion::conclude;
use super::output::{quoted, remark};
use crate::fuzzer::registry;
use crate::runner::Study;
use crate::runner::slurm::{self, Order};
use crate::store::{FolderLock, extension};
use crate::study::{self, Detection, Fuzzing, detection};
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
        if let Some(suite) = order.file.detection_suite()? {
            let plan = detection::Plan::for_slurm(&suite, order.jobs)?;
            let _lock = FolderLock::acquire(&self.results, true)?;
            let ran = follow(&Detection, &plan, &order, &self.results, false)?;
            return ran.map_or(Ok(()), super::detection::conclude);
        }
        let plan = Fuzzing::plan_for_slurm(&order.file.suite(&registry::schemas())?, order.jobs)?;
        let base = extension::extended_by(&self.results);
        let _base_lock = base
            .map(|base| FolderLock::acquire(base, true))
            .transpose()?;
        let _lock = FolderLock::acquire(&self.results, true)?;
        follow(&Fuzzing, &plan, &order, &self.results, false)?.map_or(Ok(()), conclude)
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

/// Returns the results, unless it has detached.
pub fn follow<S: Study>(
    study: &S,
    plan: &S::Plan,
    order: &Order,
    out: &Path,
    detach: bool,
) -> Result<Option<S::Results>> {
    let ran = slurm::run(study, plan, order, detach);
    if matches!(ran, Ok(None)) || ran.is_err() && interrupt::raised() {
        remark(format_args!(
            "detached, and the tasks go on; `clozebench attach {0}` follows them, and `clozebench cancel {0}` ends them",
            quoted(out)
        ));
    }
    ran
}

#[derive(clap::Args)]
pub struct Task {
    results: PathBuf,
    number: Option<u64>,
}

impl Task {
    pub fn run(self) -> Result<()> {
        study::work_on(&Order::require(&self.results)?, self.number)
    }
}
