//! Checks a new build: it must accept and reject the right programs, and our line counts must equal
//! llvm-cov's.

use anyhow::{Context, Result, ensure};

use crate::coverage::tools::Tools;
use crate::coverage::{Meter, lcov};
use crate::process;
use crate::record::{Outcome, Program};

const PROGRAMS: [(&str, Outcome); 3] = [
    (
        "fn main() { let squares: Vec<u32> = (0..9).map(|n| n * n).collect(); println!(\"{:?}\", squares); }",
        Outcome::Accepted,
    ),
    (
        "fn main() { let s = String::new(); drop(s); drop(s); }",
        Outcome::Rejected,
    ),
    ("fn main() { let = ; }", Outcome::Rejected),
];

/// Returns how many lines the test's programs cover.
pub fn self_test(meter: &Meter) -> Result<usize> {
    let (mut tally, profiles) = (meter.tally(), process::scratch()?);
    for (index, (text, expected)) in PROGRAMS.into_iter().enumerate() {
        let program = Program::default().with_text(text.to_owned());
        let measured = meter.measure_and_keep(&program, profiles.path(), &index.to_string())?;
        ensure!(
            measured.outcome == expected,
            "the self-test failed: `{text}` gives {}, not {expected}",
            measured.outcome
        );
        tally.add(
            &measured
                .counts
                .context("the self-test failed: a compile wrote no profile")?,
        );
    }
    let export = ["export", "-format=lcov", "-skip-functions"].map(Into::into);
    let theirs =
        String::from_utf8(Tools::matching(meter)?.cov(meter, profiles.path(), &export)?)?;
    let ours = lcov(&tally)?;
    let (ours, theirs) = (line_counts(&ours), line_counts(&theirs));
    ensure!(
        ours == theirs,
        "the self-test failed: llvm-cov counts other lines than we do, such as {:?}",
        ours.symmetric_difference(&theirs)
            .take(4)
            .collect::<Vec<_>>()
    );
    Ok(tally.lines().count_ones(..))
}

/// Each `DA` record of a tracefile, with its file.
fn line_counts(tracefile: &str) -> std::collections::BTreeSet<(&str, &str)> {
    let mut file = "";
    let record = |line| {
        file = str::strip_prefix(line, "SF:").unwrap_or(file);
        Some((file, line.strip_prefix("DA:")?))
    };
    tracefile.lines().filter_map(record).collect()
}
