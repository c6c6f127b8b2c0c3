//! Compiles a program and says what happened. docs/oracle.md gives the rules.

mod classify;
mod compiler;
mod compiler_set;
mod described;
mod differential;
mod execution;
mod fault;
mod fresh;
mod gleam;
mod hang;
mod invocation;
mod message;
mod output;
mod passes;
mod profiling;
mod reduce;
mod reportable;
mod signature;
#[cfg(test)]
mod tests;
mod toolchain;
mod verdict;
mod warm;

pub use compiler::{Compiler, Internals, Judgement};
pub use compiler_set::CompilerSet;
pub use execution::Execution;
pub use fault::{AllowedErrors, Fault};
pub use fresh::Oracle;
pub use profiling::WarmProfile;
pub use toolchain::Toolchain;

const BINARY: &str = "program.bin";

const OUTPUT_BYTES: usize = 8 << 20;
