//! Small helpers that know nothing of fuzzing.

pub mod cache;
pub mod choice;
pub mod clock;
pub mod error;
pub mod http;
pub mod interrupt;
pub mod progress;
pub mod random;
pub mod text;
pub mod units;

/// Settings that make a property test give the same cases on every run.
#[cfg(test)]
pub fn seeded_cases(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
