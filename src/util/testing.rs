//! What the unit tests of several modules share.

use std::io::Write;

/// Settings that make a property test give the same cases on every run.
pub fn seeded_cases(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Says that the running test is skipped for want of something. In CI it fails the test instead.
pub fn skip(need: &str) {
    assert!(std::env::var_os("CI").is_none(), "CI must have {need}");
    let thread = std::thread::current();
    // Not `eprintln!`, whose output the test harness hides when a test passes.
    let _ = writeln!(
        std::io::stderr(),
        "SKIPPED {}: needs {need}",
        thread.name().unwrap_or_default()
    );
}
