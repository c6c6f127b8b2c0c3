//! Rust: its syntax, the directives in rustc's tests, and mutants that keep a program's meaning.

pub mod diagnostics;
pub mod directives;
pub mod editing;
pub mod flags;
pub mod gates;
pub mod mutants;
mod platform;
pub mod signatures;
pub mod syntax;

pub use flags::edition;
