//! clozebench with two more fuzzers, which a suite names as `kind = "drop-a-line"` and `kind = "nest"`.
//!
//! ```sh
//! cargo run --release --example own_fuzzer -- generate drop-a-line --count 5 --out programs
//! ```

use std::process::ExitCode;

use clozebench::{Feedback, Fuzzer, Generator};
use serde::{Deserialize, Serialize};

/// The simplest form: a function of a seed and a random number.
fn drop_a_line(seed: &str, random: u64) -> String {
    let mut lines: Vec<&str> = seed.lines().collect();
    lines.remove(random as usize % lines.len());
    lines.join("\n")
}

/// The keys that a row of kind `nest` can set.
#[derive(Serialize, Deserialize)]
struct NestSettings {
    wrapper: String,
}

impl Default for NestSettings {
    fn default() -> Self {
        Self {
            wrapper: "Option".into(),
        }
    }
}

/// A fuzzer with settings and feedback. It nests a type one level deeper for each program that compiles.
struct Nest {
    wrapper: String,
    depth: usize,
}

impl Generator for Nest {
    type Settings = NestSettings;
    const USES_SEEDS: bool = false;
    const TAKES_FEEDBACK: bool = true;

    fn new(settings: NestSettings) -> Self {
        Self {
            wrapper: settings.wrapper,
            depth: 1,
        }
    }

    fn generate(&mut self, _seed: &str, random: u64) -> String {
        let (open, close) = (
            format!("{}<", self.wrapper).repeat(self.depth),
            ">".repeat(self.depth),
        );
        format!("pub struct S{random}(pub {open}u8{close});\n")
    }

    fn feedback(&mut self, feedback: &Feedback) {
        self.depth += usize::from(feedback.outcome == "accepted");
    }
}

fn main() -> ExitCode {
    clozebench::main_with([
        Fuzzer::mutator("drop-a-line", drop_a_line),
        Fuzzer::new::<Nest>("nest"),
    ])
}
