//! What the tests share: a temporary workspace to run clozebench in, and some assertions.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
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
            .env("TMPDIR", self.path("tmp"));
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

/// Whether `probe` succeeds. A test that needs it is passed over if not, except in CI.
pub fn is_installed(probe: &mut Command) -> bool {
    let works = probe.output().is_ok_and(|output| output.status.success());
    assert!(
        works || std::env::var_os("CI").is_none(),
        "{probe:?} fails; .ci/run installs it"
    );
    works
}

pub fn has_python_peers() -> bool {
    let check = "from importlib.util import find_spec as f; assert all(map(f, ['torch', 'transformers', 'gguf']))";
    is_installed(Command::new("python3").args(["-c", check]))
}
