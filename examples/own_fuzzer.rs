//! clozebench with one more fuzzer, which a suite names as `kind = "drop-a-line"`.
//!
//! ```sh
//! cargo run --release --example own_fuzzer -- generate drop-a-line --count 5 --out programs
//! ```

use std::process::ExitCode;

use clozebench::Fuzzer;

fn drop_a_line(seed: &str, random: u64) -> String {
    let mut lines: Vec<&str> = seed.lines().collect();
    lines.remove(random as usize % lines.len());
    lines.join("\n")
}

fn main() -> ExitCode {
    clozebench::main_with([Fuzzer::mutator("drop-a-line", drop_a_line)])
}
