//! Runs a suite: plans its trials, screens its seeds, and takes the trials one at a time.

mod clock;
mod export;
mod hardware;
mod judging;
mod loose;
mod measuring;
mod mutants;
mod plan;
mod pool;
mod probing;
mod recall;
pub mod resume;
mod run;
mod screening;
mod seed_coverage;
mod seedbed;
pub mod slurm;
mod stored_coverage;
pub mod survey;
mod tracker;
pub mod training;
pub mod triage;
mod trial;
mod trials;

pub use export::{check_no_programs, export};
pub use loose::{LooseVerdict, judge_file, read_programs};
pub use mutants::{Check, Original};
pub use plan::Plan;
pub use pool::{in_order, in_order_and_bounded};
pub use run::{Part, run};
pub use screening::screen;
pub use stored_coverage::StoredTrials;
