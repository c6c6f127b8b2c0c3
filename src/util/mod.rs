//! Small helpers that know nothing of fuzzing.

pub mod cache;
pub mod choice;
pub mod clock;
pub mod error;
pub mod http;
pub mod interrupt;
pub mod lock;
pub mod progress;
pub mod random;
pub mod settings;
#[cfg(test)]
pub mod testing;
pub mod text;
pub mod units;
