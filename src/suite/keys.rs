//! The keys of a suite's tables, in one place so that an error can say where a misplaced key belongs.

pub const ROOT: &[&str] = &[
    "name",
    "language",
    "seed",
    "trials",
    "reference",
    "metric",
    "budget",
    "compiler",
    "corpus",
    "coverage",
    "contamination",
    "differential",
    "draw",
    "findings",
    "slurm",
    "fuzzer",
];

pub const BUDGET: &[&str] = &["programs", "time", "cpu", "until_stopped"];

pub const COMPILER: &[&str] = &[
    "rustc",
    "descriptor",
    "gleam",
    "timeout",
    "memory",
    "emit",
    "flags",
    "confinement",
    "readable",
    "mode",
];

pub const CORPUS: &[&str] = &["source", "sample", "keep_crashing", "targets"];

pub const DRAW: &[&str] = &["editions", "features", "flags"];

pub const FINDINGS: &[&str] = &["reduce", "known"];

pub const COVERAGE: &[&str] = &["enabled", "rustc", "cargo", "bin", "levels", "focus"];

pub const SLURM: &[&str] = &[
    "partition",
    "gpu_partition",
    "time",
    "memory",
    "cpus",
    "gpus",
    "options",
];

/// For a valid key in the wrong table, a hint that says where it belongs.
pub fn misplaced_key_hint(key: &str) -> Option<String> {
    let tables = [
        ("budget", BUDGET),
        ("compiler", COMPILER),
        ("corpus", CORPUS),
        ("coverage", COVERAGE),
        ("draw", DRAW),
        ("findings", FINDINGS),
        ("slurm", SLURM),
    ];
    match tables.iter().find(|(_, keys)| keys.contains(&key)) {
        Some((table, _)) => Some(format!("`{key}` belongs under `[{table}]`")),
        None => ROOT
            .contains(&key)
            .then(|| format!("`{key}` belongs at the top, above the first table")),
    }
}
