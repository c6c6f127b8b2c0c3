//! What the tests share: a temporary workspace to run clozebench in, some assertions, and the way
//! to skip a test when a tool is missing.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;

/// Starts the name of every workspace, so that all tests use a path with spaces and non-ASCII.
pub const WORKSPACE_PREFIX: &str = "café workspace ";

/// An empty working folder, with a cache and a temporary folder of its own.
pub struct Workspace(tempfile::TempDir);

pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

pub type Row = BTreeMap<String, String>;

impl Workspace {
    pub fn new() -> Self {
        let workspace = Self(
            tempfile::Builder::new()
                .prefix(WORKSPACE_PREFIX)
                .tempdir()
                .unwrap(),
        );
        std::fs::create_dir(workspace.path("tmp")).unwrap();
        workspace
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn script(&self, name: &str, body: &str) -> &Self {
        self.write(name, format!("#!/bin/sh\n{body}\n"));
        std::fs::set_permissions(self.path(name), std::fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    /// Writes `./rustc`, a wrapper of the real compiler. Each fault is a grep pattern, and the shell
    /// code that runs first if the program matches it.
    pub fn faulty_rustc(&self, faults: &[(&str, &str)]) -> &Self {
        let cases: String = faults
            .iter()
            .map(|(word, code)| format!("if grep -qs {word} program.rs; then\n{code}\nfi\n"))
            .collect();
        self.script("rustc", &format!("{cases}exec rustc \"$@\""))
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_clozebench"));
        command
            .args(shlex::split(line).unwrap())
            .current_dir(self.0.path());
        command
            .env("CLOZEBENCH_CACHE", self.path("cache"))
            .env("TMPDIR", self.path("tmp"))
            .env_remove("COLUMNS");
        command
    }

    #[track_caller]
    pub fn run(&self, line: &str, code: i32) -> Printed {
        expect(&mut self.command(line), code)
    }

    /// The names in a folder, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = self.path(folder).read_dir().unwrap();
        let mut names: Vec<String> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub fn contents(&self, folder: &str) -> Vec<String> {
        self.list(folder)
            .iter()
            .map(|name| self.read(&format!("{folder}/{name}")))
            .collect()
    }

    /// Every file below a folder, by its path from there.
    pub fn snapshot(&self, folder: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let root = self.path(folder);
        let files = walkdir::WalkDir::new(&root).into_iter().flatten();
        let read = |file: PathBuf| {
            Some((
                file.strip_prefix(&root).ok()?.into(),
                std::fs::read(&file).ok()?,
            ))
        };
        files.filter_map(|file| read(file.into_path())).collect()
    }

    /// The terminal's report, with every table.
    pub fn all_tables(&self, results: &str) -> String {
        self.run(&format!("report {results} --table all"), 0).stdout
    }

    pub fn records(&self, results: &str) -> Vec<Value> {
        let files = walkdir::WalkDir::new(self.path(results))
            .sort_by_file_name()
            .into_iter()
            .flatten();
        let logs = files.filter(|file| file.file_name() == "records.jsonl");
        logs.flat_map(|log| json_lines(&std::fs::read_to_string(log.path()).unwrap()))
            .collect()
    }

    /// The records without their timings, which differ between runs.
    pub fn records_without_timings(&self, results: &str) -> Vec<Value> {
        let mut records = self.records(results);
        for record in &mut records {
            record
                .as_object_mut()
                .unwrap()
                .retain(|key, _| !key.ends_with("_seconds"));
        }
        records
    }

    /// How many complete records a run has stored so far.
    pub fn progress(&self, results: &str) -> usize {
        let files = walkdir::WalkDir::new(self.path(results))
            .into_iter()
            .flatten();
        let logs = files.filter(|file| file.file_name() == "records.jsonl");
        logs.flat_map(|log| std::fs::read(log.path()).unwrap())
            .filter(|&byte| byte == b'\n')
            .count()
    }

    /// Starts clozebench in the background, with its stderr going to the file `stderr`.
    pub fn start(&self, line: &str) -> Child {
        let stderr = std::fs::File::create(self.path("stderr")).unwrap();
        self.command(line)
            .stdout(Stdio::null())
            .stderr(stderr)
            .spawn()
            .unwrap()
    }

    pub fn trials(&self, results: &str) -> Vec<Row> {
        csv_rows(&self.read(&format!("{results}/trials.csv")))
    }

    pub fn report(&self, results: &str) -> Value {
        serde_json::from_str(
            &self
                .run(&format!("report {results} --format json"), 0)
                .stdout,
        )
        .unwrap()
    }
}

/// The first object in the JSON array `rows` that has the `wanted` values.
#[track_caller]
pub fn find<'a>(rows: &'a Value, wanted: &[(&str, Value)]) -> &'a Value {
    let matches = |row: &&Value| wanted.iter().all(|(key, value)| row[key] == *value);
    rows.as_array()
        .unwrap()
        .iter()
        .find(matches)
        .unwrap_or_else(|| panic!("no {wanted:?} in {rows}"))
}

/// A training configuration for one of the small random models.
pub fn tiny_training(more: &str) -> String {
    let model = repository("tests/models/starcoder2");
    format!(
        "model = {model:?}\nmethod = 'last-layers'\nlayers = 2\ncontext = 64\nlearning_rate = 0.01\nheld_out.holes = 8\n{more}"
    )
}

#[track_caller]
pub fn expect(command: &mut Command, code: i32) -> Printed {
    let assertion = command.assert().code(code);
    let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap();
    Printed {
        stdout: text(&assertion.get_output().stdout),
        stderr: text(&assertion.get_output().stderr),
    }
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub fn csv_rows(text: &str) -> Vec<Row> {
    csv::Reader::from_reader(text.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect()
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(
            started.elapsed() < Duration::from_secs(120),
            "the condition did not become true"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn is_running(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
        .is_ok_and(|stat| !stat.contains(") Z "))
}

/// Shell code for a compiler that panics with `message`.
pub fn panic_with(message: &str) -> String {
    format!(
        "printf \"thread 'rustc' panicked at compiler/rustc_mock/src/lib.rs:1:1:\\n{message}\\n\" >&2; exit 101"
    )
}

/// The binary of examples/own_fuzzer.rs.
pub fn example_binary() -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_clozebench")).with_file_name("examples/own_fuzzer")
}

/// Something that a test needs besides Rust, a C compiler and a POSIX shell with its utilities.
#[derive(Clone, Copy)]
pub enum Need {
    Bash,
    Bubblewrap,
    CargoLlvmCov,
    Clippy,
    ExampleBinary,
    /// Gleam 1.14.0, whose bugs the tests use, with Erlang and Node.
    Gleam,
    Landlock,
    LlamaServer,
    LlvmTools,
    /// rustc 1.73.0, which the ClozeMaster paper fuzzed, at the path in `RUSTC_1_73`.
    PaperRustc,
    Pdflatex,
    PythonPackages,
    /// SmolLM2-135M, which the first test that needs it downloads.
    RealModel,
    Rustfmt,
    /// Landlock or bubblewrap.
    Sandbox,
    Slurm,
    TarWithXz,
}

impl Need {
    fn is_met(self) -> bool {
        let shell = |script: &str| succeeds(Command::new("sh").args(["-c", script]));
        let clozebench = |line: &str| succeeds(&mut Workspace::new().command(line));
        match self {
            Self::Bash => shell("bash --version"),
            Self::Bubblewrap => clozebench("doctor --confinement bubblewrap"),
            Self::CargoLlvmCov => shell("cargo llvm-cov --version"),
            Self::Clippy => shell("clippy-driver --version"),
            Self::Rustfmt => shell("rustfmt --version"),
            Self::ExampleBinary => example_binary().is_file(),
            Self::Gleam => {
                shell("gleam --version | grep -F 1.14.0 && command -v erl && command -v node")
            }
            Self::Landlock => clozebench("doctor --confinement landlock"),
            Self::LlamaServer => shell("llama-server --version"),
            Self::LlvmTools => crate::llvm::is_installed(),
            Self::PaperRustc => shell("\"$RUSTC_1_73\" --version | grep 1.73.0"),
            // The report uses the packages booktabs and pgfplots, which the smallest TeX installs lack.
            Self::Pdflatex => shell("pdflatex --version && kpsewhich booktabs.sty pgfplots.sty"),
            Self::PythonPackages => shell(
                "python3 -c \"from importlib.util import find_spec
assert all(map(find_spec, ['torch', 'transformers', 'gguf']))\"",
            ),
            Self::RealModel => *HAS_REAL_MODEL,
            Self::Sandbox => Self::Landlock.is_met() || Self::Bubblewrap.is_met(),
            Self::Slurm => shell(
                "PATH=$PATH:/usr/sbin
                 for tool in slurmctld slurmd sbatch munged; do command -v $tool || exit; done",
            ),
            Self::TarWithXz => shell("tar --version && xz --version && sha256sum --version"),
        }
    }

    /// What it is and, in brackets, how to get it.
    fn description(self) -> &'static str {
        match self {
            Self::Bash => "bash (apt install bash)",
            Self::Bubblewrap => "bubblewrap (apt install bubblewrap, and allow user namespaces)",
            Self::CargoLlvmCov => "cargo-llvm-cov (cargo install cargo-llvm-cov)",
            Self::Clippy => "clippy (rustup component add clippy)",
            Self::Rustfmt => "rustfmt (rustup component add rustfmt)",
            Self::ExampleBinary => "the example's binary (cargo build --examples)",
            Self::Gleam => "Gleam 1.14.0, Erlang and Node (`clozebench doctor` says how)",
            Self::Landlock => "Landlock (use Linux 5.13 or later with it enabled)",
            Self::LlamaServer => "llama.cpp's llama-server (source .ci/peers.sh)",
            Self::LlvmTools => {
                "llvm-cov and llvm-profdata 19 or later (apt install llvm-19, or set LLVM_COV and \
                 LLVM_PROFDATA)"
            }
            Self::PaperRustc => {
                "rustc 1.73.0 (install it with rustup, and set RUSTC_1_73 to its path)"
            }
            Self::Pdflatex => "pdflatex (apt install texlive-latex-recommended texlive-pictures)",
            Self::PythonPackages => "Python's torch, transformers and gguf (source .ci/peers.sh)",
            Self::RealModel => "SmolLM2-135M (run once with access to the Hugging Face Hub)",
            Self::Sandbox => "a sandbox (use Linux with Landlock, or apt install bubblewrap)",
            Self::Slurm => "Slurm (apt install slurmctld slurmd slurm-client munge)",
            Self::TarWithXz => "tar, xz and sha256sum (apt install tar xz-utils coreutils)",
        }
    }
}

/// False only if the model cannot be downloaded. Any other failure is left for the tests to show.
static HAS_REAL_MODEL: LazyLock<bool> = LazyLock::new(|| {
    let workspace = Workspace::new();
    let mut fill = workspace
        .write("seed.rs", "struct S(u8);")
        .command("fill seed.rs --max-new-tokens 1 --model HuggingFaceTB/SmolLM2-135M");
    let stderr = fill.output().unwrap().stderr;
    !["cannot download", "not in the cache", "the hub refuses"]
        .iter()
        .any(|reason| String::from_utf8_lossy(&stderr).contains(reason))
});

fn succeeds(command: &mut Command) -> bool {
    command.output().is_ok_and(|output| output.status.success())
}

/// Whether the current test has all that it needs. If not, the test must return: it has been
/// reported as skipped.
#[must_use]
#[track_caller]
pub fn can_run(needs: &[Need]) -> bool {
    check_needs(needs, "")
}

/// As `can_run`, for one part of a test whose other parts run anyway.
#[must_use]
#[track_caller]
pub fn can_run_part(part: &str, needs: &[Need]) -> bool {
    check_needs(needs, &format!(" (only {part})"))
}

/// Returns whether all `needs` are met. If not, it prints a line that says so, or panics if the
/// variable `CI` is set.
#[track_caller]
fn check_needs(needs: &[Need], extent: &str) -> bool {
    let unmet = needs.iter().filter(|need| !need.is_met());
    let missing = Vec::from_iter(unmet.map(|need| need.description())).join(" and ");
    if missing.is_empty() {
        return true;
    }
    assert!(
        std::env::var_os("CI").is_none(),
        "CI is set, so no test may be skipped, and this one needs {missing}"
    );
    let thread = std::thread::current();
    let test = thread.name().unwrap_or("a test");
    let line = format!("SKIPPED {test}{extent}: needs {missing}\n");
    // The test harness hides what `eprintln!` prints in a test that passes, but not this.
    std::io::stderr().write_all(line.as_bytes()).unwrap();
    false
}
