//! What coverage costs on the real rustc, after `setup coverage` and `setup corpus`.
//!
//! `cargo bench --bench coverage -- reading` times our reading of a program's profile against
//! LLVM's tools on the same profile. `-- pace` times a whole run, warm against fresh. `-- growth` watches
//! memory and disk through a trial of 100,000 programs. Each prints a JSON object.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

const RELEASE: &str = "1.85.0";
const PROGRAMS: usize = 20;
const MARKS: [usize; 5] = [1_000, 10_000, 25_000, 50_000, 100_000];
const ROUNDS: usize = 3;

fn clozebench(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_clozebench"));
    command.args(line.split(' ')).current_dir(folder);
    command
}

fn stdout_of(command: &mut Command) -> String {
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "{command:?} failed");
    String::from_utf8(output.stdout).unwrap()
}

fn files_in(folder: &Path) -> impl Iterator<Item = walkdir::DirEntry> + use<> {
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter();
    entries
        .flatten()
        .filter(|entry| entry.file_type().is_file())
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn reading(folder: &Path) -> Value {
    let generate =
        format!("generate seeds --from rustc-tests --count {PROGRAMS} --seed 1 --out programs");
    stdout_of(&mut clozebench(folder, &generate));
    let mut measure = clozebench(
        folder,
        &format!("coverage --instrumented {RELEASE} --jobs 1 --json --keep-profiles raw"),
    );
    let printed =
        stdout_of(measure.args(files_in(&folder.join("programs")).map(|file| file.into_path())));
    let ours = |field: &str| {
        let lines = printed
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        median(lines.filter_map(|line| line[field].as_f64()))
    };
    let cache = std::env::var_os("CLOZEBENCH_CACHE").map_or_else(
        || dirs::cache_dir().unwrap().join("clozebench"),
        PathBuf::from,
    );
    let rustc = cache.join("coverage").join(RELEASE).join("bin/rustc");
    let tool = |variable, name: &str| Command::new(std::env::var(variable).unwrap_or(name.into()));
    let merged = folder.join("merged");
    let theirs = median(files_in(&folder.join("raw")).map(|profile| {
        let started = Instant::now();
        let mut merge = tool("LLVM_PROFDATA", "llvm-profdata-19");
        stdout_of(
            merge
                .args(["merge", "-sparse", "-o"])
                .arg(&merged)
                .arg(profile.path()),
        );
        let mut export = tool("LLVM_COV", "llvm-cov-19");
        export.args([
            "export",
            "-format=lcov",
            "-skip-functions",
            "-instr-profile",
        ]);
        stdout_of(export.arg(&merged).arg(&rustc).stdout(Stdio::null()));
        started.elapsed().as_secs_f64()
    }));
    let (read, compile) = (ours("read_seconds"), ours("compile_seconds"));
    json!({
        "read_seconds": read,
        "llvm_seconds": theirs,
        "compile_seconds": compile,
        "llvm_over_read": theirs / read,
        "compile_over_read": compile / read,
    })
}

/// The time of a whole run with coverage when both compilers are fresh, over the time when both are
/// warm, and the lines that only one of the two runs covers.
fn pace(folder: &Path) -> Value {
    let run = |mode: &str, out: &str| {
        let suite = format!(
            "trials = 1\nbudget.programs = 400\ncompiler = {{ timeout = '10s', mode = '{mode}' }}\n\
             corpus = {{ source = 'rustc-tests', sample = 100 }}\n\
             coverage.rustc = '{RELEASE}'\nfindings.reduce = false\n[[fuzzer]]\nkind = 'splice'"
        );
        std::fs::write(folder.join("pace.toml"), suite).unwrap();
        let started = Instant::now();
        stdout_of(&mut clozebench(
            folder,
            &format!("run pace.toml --jobs 1 --out {out}"),
        ));
        started.elapsed().as_secs_f64()
    };
    // Measures the seeds, as the first run on a machine does once.
    run("warm", "first");
    let seconds = Vec::from_iter(
        (0..ROUNDS)
            .map(|round| ["fresh", "warm"].map(|mode| run(mode, &format!("{mode}-{round}")))),
    );
    let lines = |out: &str| {
        stdout_of(&mut clozebench(
            folder,
            &format!("coverage --results {out} --fuzzer splice --lcov lines"),
        ));
        let tracefile = std::fs::read_to_string(folder.join("lines")).unwrap();
        Vec::from_iter(
            tracefile
                .lines()
                .filter(|line| line.starts_with("DA:"))
                .map(|line| !line.ends_with(",0")),
        )
    };
    let [fresh, fresh_again, warm] = ["fresh-0", "fresh-1", "warm-0"].map(lines);
    let differing = |other: &[bool]| fresh.iter().zip(other).filter(|(a, b)| a != b).count();
    json!({
        "fresh_and_warm_seconds": seconds,
        "fresh_over_warm": median(seconds.iter().map(|[fresh, warm]| fresh / warm)),
        "lines_covered": fresh.iter().filter(|&&is_covered| is_covered).count(),
        "lines_differing_between_fresh_runs": differing(&fresh_again),
        "lines_differing_between_fresh_and_warm": differing(&warm),
    })
}

/// Peak memory, peak size of the scratch folders and size of the results, as the trial passes each
/// program count in `MARKS`.
fn growth(folder: &Path) -> Value {
    let suite = format!(
        "trials = 1\nbudget.programs = {}\ncompiler.timeout = '10s'\ncoverage.rustc = '{RELEASE}'\n[[fuzzer]]\nkind = 'splice'",
        MARKS[MARKS.len() - 1]
    );
    std::fs::write(folder.join("suite.toml"), suite).unwrap();
    let (scratch, out) = (folder.join("scratch"), folder.join("out"));
    std::fs::create_dir(&scratch).unwrap();
    let mut run = clozebench(folder, "run suite.toml --out out");
    let mut run = run
        .env("TMPDIR", &scratch)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let size = |folder: &Path| -> u64 {
        files_in(folder)
            .flat_map(|file| file.metadata())
            .map(|file| file.len())
            .sum()
    };
    let (mut memory, mut most_scratch, mut figures) = (0, 0, Vec::new());
    let log = out.join("trials/1-splice/1/coverage.jsonl");
    for mark in MARKS {
        loop {
            let status =
                std::fs::read_to_string(format!("/proc/{}/status", run.id())).unwrap_or_default();
            let peak = status.lines().find_map(|line| {
                line.strip_prefix("VmHWM:")?
                    .strip_suffix("kB")?
                    .trim()
                    .parse::<u64>()
                    .ok()
            });
            (memory, most_scratch) = (
                peak.map_or(memory, |peak| peak * 1024),
                most_scratch.max(size(&scratch)),
            );
            let has_ended = run.try_wait().unwrap().is_some();
            if std::fs::read_to_string(&log).is_ok_and(|log| log.lines().count() >= mark) {
                break;
            }
            assert!(!has_ended, "the run ended before {mark} programs");
            std::thread::sleep(Duration::from_millis(250));
        }
        figures.push(json!({
            "programs": mark,
            "peak_memory_bytes": memory,
            "peak_scratch_bytes": most_scratch,
            "coverage_log_bytes": size(&log),
            "records_and_programs_bytes": size(&log.with_file_name("records.jsonl")) + size(&log.with_file_name("programs.gz")),
        }));
    }
    assert!(run.wait().unwrap().success());
    json!({ "growth": figures })
}

fn main() {
    let has = |word: &str| std::env::args().any(|argument| argument == word);
    // `cargo test --all-targets` runs benches too, without this flag.
    if !has("--bench") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let parts = [
        ("reading", reading as fn(&Path) -> Value),
        ("pace", pace),
        ("growth", growth),
    ];
    let wants_all = parts.iter().all(|(name, _)| !has(name));
    for (_, measure) in parts.iter().filter(|(name, _)| wants_all || has(name)) {
        println!("{}", measure(folder.path()));
    }
}
