//! What the harness costs: a whole `clozebench run`, from start to table, against a bare loop of
//! the same rustc commands, and `--jobs 2` against `--jobs 1`.
//!
//! `cargo bench --bench harness`. The last line is a JSON object of the ratios. `-- ratios` gives
//! only those, and `-- overhead` only the first two, which compare each mode with the bare loop.
//! The variables `BENCH_RUSTC`, `BENCH_SEEDS` and `BENCH_PROGRAMS` replace the compiler on `PATH`, the
//! embedded seeds and the 200 programs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};

const ROUNDS: usize = 5;
const KINDS: [&str; 3] = ["splice", "spe", "seeds"];

struct Bench {
    folder: tempfile::TempDir,
    rustc: PathBuf,
    programs: usize,
    /// The folder of each program that `run` compiles for `splice`, and rustc's arguments for it.
    commands: Vec<(PathBuf, Vec<String>)>,
}

impl Bench {
    fn new() -> Self {
        let setting = |name, default: &str| std::env::var(name).unwrap_or(default.into());
        let programs = setting("BENCH_PROGRAMS", "200").parse().unwrap();
        let seeds = setting("BENCH_SEEDS", "embedded");
        let sysroot = Command::new(setting("BENCH_RUSTC", "rustc"))
            .args(["--print", "sysroot"])
            .output()
            .unwrap()
            .stdout;
        let rustc = Path::new(String::from_utf8(sysroot).unwrap().trim()).join("bin/rustc");
        let mut bench = Self {
            folder: tempfile::tempdir().unwrap(),
            rustc,
            programs,
            commands: Vec::new(),
        };
        for kind in KINDS {
            // The corpus has fewer seeds than programs, so `seeds` runs several shorter trials.
            let trials = if kind == "seeds" { 4 } else { 1 };
            let suite = format!(
                "trials = {trials}\nbudget.programs = {}\ncorpus = {{ source = {seeds:?}, sample = 500 }}\n[[fuzzer]]\nkind = '{kind}'\n",
                programs / trials
            );
            for (name, mode) in [
                (kind.to_owned(), "warm"),
                (format!("{kind}-fresh"), "fresh"),
            ] {
                let compiler = format!(
                    "compiler = {{ rustc = {:?}, mode = '{mode}' }}\n",
                    bench.rustc
                );
                std::fs::write(bench.folder.path().join(name), compiler + &suite).unwrap();
            }
        }
        bench.record_commands();
        bench
    }

    /// Runs the suite through a compiler that only notes what it is given.
    fn record_commands(&mut self) {
        use std::os::unix::fs::PermissionsExt;
        let (root, rustc) = (self.folder.path(), self.rustc.display());
        let script = format!(
            "#!/bin/sh\n[ \"$1\" = program.rs ] || exec '{rustc}' \"$@\"\n\
             call='{}'/calls/$(ls '{0}'/calls | wc -l)\nmkdir \"$call\" && cp program.rs \"$call\" && printf '%s\\n' \"$@\" > \"$call/arguments\"\n",
            root.display()
        );
        std::fs::create_dir(root.join("calls")).unwrap();
        std::fs::write(root.join("recorder"), script).unwrap();
        std::fs::set_permissions(
            root.join("recorder"),
            std::fs::Permissions::from_mode(0o755),
        )
        .unwrap();
        let suite = std::fs::read_to_string(root.join("splice")).unwrap();
        let (_compiler, suite) = suite.split_once('\n').unwrap();
        std::fs::write(
            root.join("recorded"),
            format!("compiler = {{ rustc = './recorder', confinement = 'none' }}\n{suite}"),
        )
        .unwrap();
        self.run("recorded", 1);
        // The calls before the trial's own are the self-test and the screening.
        let calls = root.join("calls").read_dir().unwrap().count();
        let command = |call: usize| {
            let folder = root.join("calls").join(call.to_string());
            let arguments = std::fs::read_to_string(folder.join("arguments")).unwrap();
            (folder, arguments.lines().map(String::from).collect())
        };
        self.commands = (calls - self.programs..calls).map(command).collect();
    }

    fn run(&self, suite: &str, jobs: usize) -> Duration {
        let out = tempfile::tempdir().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_clozebench"));
        command
            .args(["run", suite, "--jobs", &jobs.to_string(), "--out"])
            .arg(out.path());
        command
            .current_dir(self.folder.path())
            .env("CLOZEBENCH_CACHE", self.folder.path().join("cache"));
        let started = Instant::now();
        assert!(command.output().unwrap().status.success());
        started.elapsed()
    }

    fn bare_loop(&self, jobs: usize) -> Duration {
        let next = std::sync::Mutex::new(self.commands.iter());
        let take = || next.lock().unwrap().next();
        let work = || {
            while let Some((folder, arguments)) = take() {
                let mut rustc = Command::new(&self.rustc);
                rustc
                    .args(arguments)
                    .current_dir(folder)
                    .env_clear()
                    .env("RUSTC_BOOTSTRAP", "1")
                    .env("RUSTC_ICE", "0");
                rustc
                    .stdout(Stdio::null())
                    .stderr(Stdio::null())
                    .status()
                    .unwrap();
            }
        };
        let started = Instant::now();
        std::thread::scope(|scope| (0..jobs).for_each(|_| drop(scope.spawn(work))));
        started.elapsed()
    }
}

/// The time of `run` over that of the bare loop. The order within a round alternates, because a
/// shared machine's speed drifts.
fn overhead(bench: &Bench, suite: &str) -> f64 {
    let is_bare_first = std::cell::Cell::new(false);
    median_ratio(ROUNDS, || {
        let before = is_bare_first
            .replace(!is_bare_first.get())
            .then(|| bench.bare_loop(1));
        let run = bench.run(suite, 1);
        run.div_duration_f64(before.unwrap_or_else(|| bench.bare_loop(1)))
    })
}

fn speed_up(with_jobs: impl Fn(usize) -> Duration) -> f64 {
    median_ratio(ROUNDS, || with_jobs(1).div_duration_f64(with_jobs(2)))
}

fn median_ratio(rounds: usize, ratio: impl Fn() -> f64) -> f64 {
    let mut ratios: Vec<f64> = (0..rounds).map(|_| ratio()).collect();
    eprintln!("ratios of each round: {ratios:.3?}");
    ratios.sort_by(f64::total_cmp);
    (ratios[rounds / 2] * 1000.0).round() / 1000.0
}

fn main() {
    // `cargo test --all-targets` runs benches too, without this flag.
    if !std::env::args().any(|word| word == "--bench") {
        return;
    }
    let bench = Bench::new();
    // Screens the corpus, as the first run on a machine does once.
    bench.run("splice", 2);
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(1))
        .configure_from_args();
    let mut group = criterion.benchmark_group(format!("{} programs", bench.programs));
    group.sampling_mode(SamplingMode::Flat);
    let mut measure = |name: &str, once: &dyn Fn() -> Duration| {
        group.bench_function(name, |bencher| {
            bencher.iter_custom(|count| (0..count).map(|_| once()).sum())
        });
    };
    measure("bare loop", &|| bench.bare_loop(1));
    measure("run --jobs 1, fresh", &|| bench.run("splice-fresh", 1));
    measure("run --jobs 1", &|| bench.run("splice", 1));
    measure("run --jobs 2", &|| bench.run("splice", 2));
    group.finish();
    let mut ratios = serde_json::Map::new();
    ratios.insert(
        "run_over_bare_loop".into(),
        overhead(&bench, "splice").into(),
    );
    ratios.insert(
        "fresh_run_over_bare_loop".into(),
        overhead(&bench, "splice-fresh").into(),
    );
    if !std::env::args().any(|word| word == "overhead") {
        ratios.insert(
            "two_jobs_bare_loop".into(),
            speed_up(|jobs| bench.bare_loop(jobs)).into(),
        );
        for kind in KINDS {
            ratios.insert(
                format!("two_jobs_{kind}"),
                speed_up(|jobs| bench.run(kind, jobs)).into(),
            );
        }
    }
    println!("{}", serde_json::Value::from(ratios));
}
