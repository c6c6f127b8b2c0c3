//! What the harness costs: a whole `clozebench run`, from start to table, against a bare loop of
//! the same rustc commands, and `--jobs 2` against `--jobs 1`.
//!
//! `cargo bench --bench harness`. The last line is a JSON object of the ratios. `-- ratios` gives
//! only those, and `-- overhead` only the first.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};

const PROGRAMS: usize = 200;
/// The overhead is a few percent, so it needs more rounds than a speed-up does.
const ROUNDS_OF_OVERHEAD: usize = 7;
const ROUNDS: usize = 3;
const KINDS: [&str; 3] = ["splice", "spe", "seeds"];

struct Bench {
    folder: tempfile::TempDir,
    rustc: PathBuf,
    /// The folder of each program that `run` compiles for `splice`, and rustc's arguments for it.
    commands: Vec<(PathBuf, Vec<String>)>,
}

impl Bench {
    fn new() -> Self {
        let sysroot = Command::new("rustc")
            .args(["--print", "sysroot"])
            .output()
            .unwrap()
            .stdout;
        let rustc = Path::new(String::from_utf8(sysroot).unwrap().trim()).join("bin/rustc");
        let mut bench = Self {
            folder: tempfile::tempdir().unwrap(),
            rustc,
            commands: Vec::new(),
        };
        for kind in KINDS {
            // The corpus has fewer seeds than `PROGRAMS`, so `seeds` runs several shorter trials.
            let trials = if kind == "seeds" { 4 } else { 1 };
            let suite = format!(
                "trials = {trials}\nbudget.programs = {}\n[[fuzzer]]\nkind = '{kind}'\n",
                PROGRAMS / trials
            );
            std::fs::write(bench.folder.path().join(kind), suite).unwrap();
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
        self.commands = (calls - PROGRAMS..calls).map(command).collect();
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

/// The time of `run` over that of the bare loop. The two run at once, on a core each, because a
/// shared machine's speed drifts by more than the overhead.
fn overhead(bench: &Bench) -> f64 {
    median_ratio(ROUNDS_OF_OVERHEAD, || {
        std::thread::scope(|scope| {
            let bare = scope.spawn(|| bench.bare_loop(1));
            bench
                .run("splice", 1)
                .div_duration_f64(bare.join().unwrap())
        })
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
    let mut group = criterion.benchmark_group("200 programs");
    group.sampling_mode(SamplingMode::Flat);
    let mut measure = |name: &str, once: &dyn Fn() -> Duration| {
        group.bench_function(name, |bencher| {
            bencher.iter_custom(|count| (0..count).map(|_| once()).sum())
        });
    };
    measure("bare loop", &|| bench.bare_loop(1));
    measure("run --jobs 1", &|| bench.run("splice", 1));
    measure("run --jobs 2", &|| bench.run("splice", 2));
    group.finish();
    let mut ratios = serde_json::Map::new();
    ratios.insert("run_over_bare_loop".into(), overhead(&bench).into());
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
