//! Head-to-head benchmarks of fuzzers and language models on the Rust compiler.
//!
//! The product is the `clozebench` command, which the README describes. The library is that command
//! ([`main`]), and a way to add a [`Fuzzer`] of your own to it ([`main_with`]):
//!
//! ```no_run
//! use clozebench::Fuzzer;
//!
//! fn main() -> std::process::ExitCode {
//!     let arrays = Fuzzer::generator("arrays", |random| format!("static A: [u8; {random}] = [0; _];"));
//!     clozebench::main_with([arrays])
//! }
//! ```
//!
//! For a fuzzer with settings in the suite, or one that learns from the compiler's answers, implement
//! [`Generator`].

#![warn(missing_docs)]

#[cfg(not(unix))]
compile_error!("clozebench needs a Unix system; on Windows, build it under WSL");

// A module uses only those above it. docs/architecture.md says what each is for.
mod util;

mod record;

mod stats;

mod process;

mod language;

mod suite;

mod corpus;

mod model;

mod fuzzer;

mod oracle;

mod detector;

mod coverage;

mod store;

mod runner;

mod study;

mod analysis;

mod report;

mod cli;

pub use cli::{main, main_with};
pub use fuzzer::library::{Feedback, Fuzzer, Generator};
