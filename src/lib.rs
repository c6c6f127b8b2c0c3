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

#![warn(missing_docs)]

#[cfg(not(unix))]
compile_error!("clozebench needs a Unix system; on Windows, build it under WSL");

// A module uses only the groups above it.
mod awake;
mod cache;
mod error;
mod extension;
mod interrupt;
mod progress;
mod random;
mod text;

mod record;

mod process;
mod stats;
mod syntax;

mod suite;

mod corpus;
mod model;
mod mutate;

mod fuzzer;
mod oracle;
mod store;

mod coverage;

mod analysis;
mod campaign;

mod report;

mod cli;

pub use cli::{main, main_with};
pub use extension::Fuzzer;
