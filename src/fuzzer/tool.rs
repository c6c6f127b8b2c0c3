//! Finds the executable of an external generator, and runs it to get one program.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;

use super::baseline::Baseline;
use super::output_cache::{Entry, Output};
use crate::language::rust::directives;
use crate::process::{self, Exit, Job};
use crate::record::{DEFAULT_EDITION, MAX_PROGRAM_BYTES, Program, short_hash};
use crate::util::error::bad_input;
use crate::util::{text, units};

/// The failure reason for a clean exit with no output. A tool that has produced programs and then
/// keeps printing nothing counts as exhausted, not as broken.
pub const EMPTY_OUTPUT: &str = "it printed no program";

#[derive(Clone, Serialize)]
pub struct ToolSettings {
    /// How to call the tool, if it is one that we know.
    #[serde(skip)]
    pub baseline: Option<Arc<Baseline>>,
    /// The executable of a known tool, if it is not on `PATH`.
    pub path: Option<String>,
    /// A whole command line; empty for a known tool's usual one.
    pub command: Vec<String>,
    #[serde(with = "units::duration_text")]
    pub timeout: Duration,
    pub optional: bool,
    /// Whether the tool's programs are cached for later runs.
    pub cache: bool,
    /// The user promises that the tool's programs are free of undefined behaviour, and print the
    /// same output on every run.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deterministic: bool,
}

pub struct Tool {
    pub executable: PathBuf,
    arguments: Vec<String>,
    baseline: Option<Arc<Baseline>>,
    timeout: Duration,
    /// If caching is on, the hashes of the tool's executable and of the files in its arguments.
    cache: Option<Vec<String>>,
    /// The suite's folder, where a `command` runs. Known tools run in a scratch folder.
    folder: PathBuf,
}

/// The tool of a row, or `None` if it is optional and not installed.
pub fn find_tool(name: &str, settings: &ToolSettings, base: &Path) -> Result<Option<Tool>> {
    let baseline = settings.baseline.clone();
    let (candidates, arguments) = match (settings.command.split_first(), &baseline) {
        (Some((program, arguments)), _) => (vec![program.clone()], arguments.to_vec()),
        (None, Some(baseline)) => {
            let path = settings
                .path
                .as_ref()
                .map(|path| process::resolve(path, base).to_string_lossy().into_owned());
            (
                path.map_or_else(|| baseline.executables.clone(), |path| vec![path]),
                baseline.arguments.clone(),
            )
        }
        (None, None) => return Err(bad_input!("the fuzzer `{name}` has no command; give one")),
    };
    match candidates
        .iter()
        .find_map(|candidate| process::locate(candidate, base))
    {
        Some(executable) if let Some(problem) = interpreter_problem(&executable) => {
            Err(bad_input!("{}:1: {problem}", executable.display()))
        }
        Some(executable) => Ok(Some(Tool {
            cache: settings.cache.then(|| {
                // The executable may be only an interpreter, so scripts and jars are hashed too.
                let files = arguments
                    .iter()
                    .map(|argument| base.join(argument))
                    .chain([executable.clone()]);
                files.flat_map(|file| hash_of(&file)).collect()
            }),
            executable,
            arguments,
            baseline,
            timeout: settings.timeout,
            folder: base.to_owned(),
        })),
        None if settings.optional => Ok(None),
        None => {
            let cure = baseline.map_or_else(
                || "check that it exists and is executable, and write `./` before a file beside the suite".to_owned(),
                |baseline| baseline.how_to_install(),
            );
            Err(bad_input!(
                "the fuzzer `{name}` is not installed: there is no executable `{}`; {cure}. With `optional = true` the \
                 suite runs without it.",
                candidates.join("` or `")
            ))
        }
    }
}

/// Explains a broken `#!` line, for which the kernel would only say "No such file or directory".
fn interpreter_problem(script: &Path) -> Option<String> {
    let mut start = Vec::new();
    std::fs::File::open(script)
        .ok()?
        .take(256)
        .read_to_end(&mut start)
        .ok()?;
    let start = String::from_utf8_lossy(&start);
    let line = start.split('\n').next()?;
    if line.starts_with("\u{feff}#!") || line.starts_with("#!") && line.ends_with('\r') {
        return Some(
            "a script with a BOM or CRLF line ends cannot be started; save it with neither".into(),
        );
    }
    let interpreter = line.strip_prefix("#!")?.split_whitespace().next()?;
    (!Path::new(interpreter).exists())
        .then(|| format!("{interpreter} does not exist; install it, or correct this line"))
}

pub(super) fn hash_of(file: &Path) -> Result<String> {
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    Ok(short_hash(blake3::hash(&bytes)))
}

impl Tool {
    pub fn hash(&self) -> Result<String> {
        hash_of(&self.executable)
    }

    /// Only scripts are hashed, since the tool may write to other files that its arguments name.
    pub fn script_hashes(&self) -> BTreeMap<String, String> {
        const ENDINGS: [&str; 10] = [
            ".sh", ".bash", ".py", ".jar", ".js", ".mjs", ".ts", ".rb", ".pl", ".lua",
        ];
        let scripts = self
            .arguments
            .iter()
            .filter(|argument| ENDINGS.iter().any(|ending| argument.ends_with(ending)));
        scripts
            .filter_map(|script| Some((script.clone(), hash_of(&self.folder.join(script)).ok()?)))
            .collect()
    }

    pub fn takes_input(&self) -> bool {
        self.arguments
            .iter()
            .any(|argument| argument.contains("{input}"))
    }

    pub fn call(
        &self,
        number: u32,
        input: Option<&Program>,
        cancel: &AtomicBool,
    ) -> Result<Output> {
        let Some(files) = &self.cache else {
            return self.run(number, input, cancel);
        };
        let entry = Entry::of(&(
            files,
            &self.arguments,
            self.baseline.is_some(),
            number,
            input,
        ))?;
        if let Some(output) = entry.read() {
            return Ok(output);
        }
        let output = self.run(number, input, cancel)?;
        entry.write(&output).map(|()| output)
    }

    fn run(&self, number: u32, input: Option<&Program>, cancel: &AtomicBool) -> Result<Output> {
        let scratch = process::scratch()?;
        let input_path = scratch.path().join("input.rs");
        if let Some(input) = input {
            std::fs::write(&input_path, input.to_file())?;
        }
        for (name, contents) in self.baseline.iter().flat_map(|baseline| &baseline.files) {
            std::fs::write(scratch.path().join(name), contents)?;
        }
        let folder = if self.baseline.is_some() {
            scratch.path()
        } else {
            &self.folder
        };
        let mut job = Job::trusted(self.executable.clone(), folder.to_owned(), self.timeout);
        let fill_in = |argument: &String| {
            // A known tool runs elsewhere, so a file beside the suite needs its full path.
            let beside = self.folder.join(argument);
            match self.baseline.is_some() && beside.is_file() {
                true => beside.into(),
                false => argument
                    .replace("{seed}", &number.to_string())
                    .replace("{input}", &input_path.to_string_lossy())
                    .into(),
            }
        };
        job.args = self.arguments.iter().map(fill_in).collect();
        // The tool's temporary files are then deleted with the scratch folder, even if it is
        // killed.
        job.set_env("TMPDIR", scratch.path());
        (job.output, job.cancel) = (MAX_PROGRAM_BYTES as usize, Some(cancel));
        let finished = job.run()?;
        let program = match text::decode(&finished.stdout) {
            _ if finished.exit != Exit::Code(0) => Err(finished.describe()),
            _ if !finished.stdout_is_whole => Err("it printed more than 16 MiB".to_owned()),
            Ok(text) => self.program_in(text),
            Err(_) => Err("its output is not UTF-8".to_owned()),
        };
        Ok(Output {
            program,
            time: finished.elapsed,
            cached: false,
        })
    }

    fn program_in(&self, mut text: String) -> Result<Program, String> {
        let mut arguments = String::new();
        if self
            .baseline
            .as_ref()
            .is_some_and(|baseline| baseline.ends_with_arguments)
        {
            arguments = text.split_off(without_arguments(&text).len());
        }
        if text.trim().is_empty() {
            return Err(EMPTY_OUTPUT.to_owned());
        }
        let edition = self
            .baseline
            .as_ref()
            .map_or(DEFAULT_EDITION, |baseline| baseline.edition);
        let Program { text, mut options } = directives::program(&text, edition);
        options
            .arguments
            .extend(arguments.split_whitespace().map(String::from));
        options.flags.extend(
            self.baseline
                .iter()
                .flat_map(|baseline| baseline.flags.iter().cloned()),
        );
        Ok(Program { text, options })
    }
}

/// Drops the last line, which holds the program's run-time arguments. A last line that ends in `}`
/// is kept: it is code, and the program has no arguments.
fn without_arguments(text: &str) -> &str {
    let start = text.trim_end().rfind('\n').map_or(0, |newline| newline + 1);
    if text[start..].trim_end().ends_with('}') {
        text
    } else {
        &text[..start]
    }
}
