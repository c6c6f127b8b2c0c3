//! The experiments, and the other work that commands do with the runner's parts.

pub mod bugs;
pub mod check_file;
mod contamination;
pub mod coverage;
pub mod fill;
mod fuzzing;
pub mod generate;
pub mod survey;
pub mod training;
pub mod triage;

use crate::runner::Study;
use crate::suite::Suite;

/// The experiment that a suite describes. So far every suite compares fuzzers.
pub fn of(_suite: &Suite) -> &'static dyn Study {
    &fuzzing::Fuzzing
}
