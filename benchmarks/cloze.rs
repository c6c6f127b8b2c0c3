//! What the options of `cloze` gain: compiled programs a second with them, over those without.
//!
//! `cargo bench --bench cloze`, after `setup corpus`. Each line of output is a JSON object. The variables
//! `BENCH_ROW` (further keys of every row), `BENCH_RUSTC`, `BENCH_SEEDS` and `BENCH_PROGRAMS` replace the
//! defaults below.

use std::collections::HashMap;
use std::process::Command;

use serde_json::json;

const TRIALS: usize = 3;
const ROWS: [(&str, &str); 4] = [
    ("plain", ""),
    ("draft_tokens", "draft_tokens = 4"),
    ("avoid_repeats", "avoid_repeats = true"),
    (
        "all",
        "avoid_repeats = true\nstop_unparsable = true\ndraft_tokens = 4",
    ),
];

fn main() {
    // `cargo test --all-targets` runs benches too, without this flag.
    if !std::env::args().any(|word| word == "--bench") {
        return;
    }
    let setting = |name, default: &str| std::env::var(name).unwrap_or(default.into());
    let mut suite = format!(
        "trials = {TRIALS}\nbudget.programs = {}\ncompiler = {{ rustc = {:?}, timeout = '10s' }}\ncorpus.source = {:?}\n",
        setting("BENCH_PROGRAMS", "200"),
        setting("BENCH_RUSTC", "rustc"),
        setting("BENCH_SEEDS", "rustc-tests"),
    );
    let shared = setting("BENCH_ROW", "precision = 'int8'");
    for (name, keys) in ROWS {
        suite += &format!("[[fuzzer]]\nname = '{name}'\nkind = 'cloze'\n{shared}\n{keys}\n");
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("suite.toml"), suite).unwrap();
    let mut run = Command::new(env!("CARGO_BIN_EXE_clozebench"));
    let ran = run
        .args(["run", "suite.toml", "--out", "out"])
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(
        ran.status.success(),
        "{}",
        String::from_utf8_lossy(&ran.stderr)
    );
    let table = csv::Reader::from_path(folder.path().join("out/trials.csv"));
    let trials: Vec<HashMap<String, String>> =
        table.unwrap().deserialize().map(Result::unwrap).collect();
    let sum = |name: &str, column: &str| -> f64 {
        let own = trials.iter().filter(|trial| trial["fuzzer"] == name);
        own.map(|trial| trial[column].parse::<f64>().unwrap()).sum()
    };
    let rate = |name| sum(name, "programs") / sum(name, "seconds");
    for (name, _) in ROWS {
        let figures = json!({
            "row": name,
            "programs_per_second": rate(name),
            "over_plain": rate(name) / rate("plain"),
            "programs": sum(name, "programs"),
            "accepted": sum(name, "accepted"),
            "repeats": sum(name, "duplicates") + sum(name, "unchanged"),
            "unclosed": sum(name, "unclosed"),
        });
        println!("{figures}");
    }
}
