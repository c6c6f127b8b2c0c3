//! Which lines of an instrumented compiler a program reaches, exactly as llvm-cov would count
//! them. docs/coverage.md gives the method.
//!
//! LLVM's formats are read here, not by `llvm_profparser`, because only a profile's counters differ
//! between programs. The rest is parsed once, and each program costs one pass over its counters.

mod build;
mod bytes;
mod diff;
mod export;
mod focus;
mod lines;
mod map;
mod mapping;
mod meter;
mod profile;
mod project;
mod scope;
mod seed_lines;
mod subject;
mod tally;
mod tools;

pub use build::{Build, BuildOptions, self_test};
pub use export::{html, lcov};
pub use focus::Focus;
pub use meter::{Measured, Meter};
pub use seed_lines::SeedLines;
pub use subject::Subject;
pub use tally::{Change, Tally};
