//! Runs trials: the plan, the seeds' screening, the trial loop, resuming, and Slurm. What a run is
//! for is up to a [`Study`].

mod batch;
mod clock;
mod drawing;
mod focus;
pub mod hardware;
pub mod join;
mod judging;
pub mod manifest;
mod measuring;
pub mod mutants;
mod plan;
mod pool;
mod progress;
pub mod resume;
mod screened_corpus;
pub mod screening;
mod seed_coverage;
pub mod slurm;
mod stored_programs;
mod study;
pub mod support;
mod targets;
#[cfg(test)]
mod tests;
mod tracker;
mod trial;
mod trials;
mod written_files;

pub use judging::Judging;
pub use measuring::SeedCoverage;
pub use plan::Plan;
pub use pool::{in_order, in_order_and_bounded};
pub use screened_corpus::ScreenedCorpora;
pub use study::{Part, Progress, Schedule, ScheduledRow, Study};
pub use trials::Trials;
