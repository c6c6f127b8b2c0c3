//! The experiments, and the other work that commands do with the runner's parts.

pub mod bugs;
pub mod check_file;
mod contamination;
pub mod coverage;
pub mod detection;
pub mod fill;
mod fuzzing;
pub mod generate;
pub mod survey;
pub mod training;
pub mod triage;

use anyhow::Result;

use crate::fuzzer::registry;
use crate::runner::resume;
use crate::runner::slurm::{self, Order};
pub use detection::Detection;
pub use fuzzing::Fuzzing;

/// Does one task of a run on Slurm: the trial with this number, or else the preparation.
pub fn work_on(order: &Order, number: Option<u64>) -> Result<()> {
    if let Some(mut suite) = order.file.detection_suite()? {
        let size = (suite.detectors.len(), suite.trials);
        return slurm::work(&Detection, order, number, size, |row| {
            if let Some(row) = row {
                suite.detectors = vec![suite.detectors.swap_remove(row)];
            }
            suite
        });
    }
    let mut suite = order.file.suite(&registry::schemas())?;
    resume::check_suite(&suite, Some(order.jobs), &order.out)?;
    let size = (suite.fuzzers.len(), suite.trials);
    slurm::work(&Fuzzing, order, number, size, |row| {
        if let Some(row) = row {
            (suite.fuzzers, suite.contamination) = (vec![suite.fuzzers.swap_remove(row)], None);
        }
        suite
    })
}
