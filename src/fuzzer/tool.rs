//! Finds the executable of an external generator, and runs it to get one program.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::baseline::Baseline;
use super::named_files::named_in;
use super::output_cache::{Entry, Stored};
use super::placeholders::{INPUT, SEED};
use super::resident::ResidentSettings;
use super::{Candidate, NamedFile};
use crate::process::{self, Exit, Job};
use crate::record::{DEFAULT_EDITION, LanguageId, MAX_PROGRAM_BYTES, Program, file_hash};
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
    /// Set if the command is started once for a trial.
    #[serde(flatten)]
    pub resident: Option<ResidentSettings>,
    /// The files on its command line that the tool itself changes. This is not stored, so that it can
    /// be added to the suite of a run that is to be resumed.
    #[serde(skip)]
    pub writes: Vec<String>,
}

impl ToolSettings {
    /// The files that the arguments name, other than those that the tool `writes`.
    pub fn files_read(&self, base: &Path) -> Vec<NamedFile> {
        self.files_written_and_read(base).1
    }

    /// The files that the arguments name: those that the tool `writes`, and the others.
    pub fn files_written_and_read(&self, base: &Path) -> (Vec<NamedFile>, Vec<NamedFile>) {
        let written = Vec::from_iter(self.writes.iter().map(|name| process::resolve(name, base)));
        let files = named_in(self.command.get(1..).unwrap_or_default(), base);
        files
            .into_iter()
            .partition(|file| written.contains(&file.path))
    }
}

/// The result of one call of a tool.
pub struct Output {
    /// The program, or the reason why the call gave none.
    pub candidate: Result<Candidate, String>,
    pub time: Duration,
}

pub struct Tool {
    pub executable: PathBuf,
    arguments: Vec<String>,
    baseline: Option<Arc<Baseline>>,
    pub timeout: Duration,
    /// Of the programs that it reads and prints.
    pub language: LanguageId,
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
                let files = settings.files_read(base).into_iter().map(|file| file.path);
                let files = files.chain([executable.clone()]);
                files.flat_map(|file| file_hash(&file)).collect()
            }),
            executable,
            arguments,
            baseline,
            timeout: settings.timeout,
            language: LanguageId::default(),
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

impl Tool {
    pub fn takes(&self, placeholder: &str) -> bool {
        (self.arguments.iter()).any(|argument| argument.contains(placeholder))
    }

    /// The tool's command, with each placeholder replaced by its value.
    pub fn job<'a>(&self, values: &[(&str, String)], scratch: &Path) -> Job<'a> {
        let folder = if self.baseline.is_some() {
            scratch
        } else {
            &self.folder
        };
        let mut job = Job::trusted(self.executable.clone(), folder.to_owned(), self.timeout);
        let fill_in = |argument: &String| {
            // A known tool runs elsewhere, so a file beside the suite needs its full path.
            let beside = self.folder.join(argument);
            match self.baseline.is_some() && beside.is_file() {
                true => beside.into(),
                false => (values.iter())
                    .fold(argument.clone(), |text, (name, value)| {
                        text.replace(name, value)
                    })
                    .into(),
            }
        };
        job.args = self.arguments.iter().map(fill_in).collect();
        // The tool's temporary files are then deleted with the scratch folder, even if it is
        // killed.
        job.set_env("TMPDIR", scratch);
        job
    }

    pub fn call(
        &self,
        number: u32,
        input: Option<&Program>,
        cancel: &AtomicBool,
    ) -> Result<Output> {
        let baseline = self
            .baseline
            .as_deref()
            .map_or(false.into(), Baseline::cache_key);
        let entry = (self.cache.as_ref())
            .map(|files| Entry::of(&(files, &self.arguments, baseline, number, input)))
            .transpose()?;
        if let Some(stored) = entry.as_ref().and_then(Entry::read) {
            let (candidate, time) = match stored {
                Stored::Printed { printed, time } => (self.candidate_in(&printed), time),
                Stored::Parsed { program, time } => (
                    program.map(|program| Candidate {
                        program,
                        ..Candidate::default()
                    }),
                    time,
                ),
            };
            let candidate = candidate.map(|candidate| Candidate {
                cached: true,
                ..candidate
            });
            return Ok(Output { candidate, time });
        }
        let (printed, time) = self.run(number, input, cancel)?;
        let candidate = printed
            .as_deref()
            .map_err(String::clone)
            .and_then(|printed| self.candidate_in(printed));
        // A failure is not cached: its cause may be fixed before the next run.
        if let (Some(entry), Ok(printed), Ok(_)) = (entry, printed, &candidate) {
            entry.write(&Stored::Printed { printed, time })?;
        }
        Ok(Output { candidate, time })
    }

    /// What the tool printed, or else why it failed, and how long it took.
    fn run(
        &self,
        number: u32,
        input: Option<&Program>,
        cancel: &AtomicBool,
    ) -> Result<(Result<String, String>, Duration)> {
        let scratch = process::scratch()?;
        let input_path = scratch.path().join(self.language.file_name("input"));
        if let Some(input) = input {
            std::fs::write(&input_path, input.to_file())?;
        }
        for (name, contents) in self.baseline.iter().flat_map(|baseline| &baseline.files) {
            std::fs::write(scratch.path().join(name), contents)?;
        }
        let input_path = input_path.to_string_lossy().into_owned();
        let mut job = self.job(
            &[(SEED, number.to_string()), (INPUT, input_path)],
            scratch.path(),
        );
        (job.output, job.cancel) = (MAX_PROGRAM_BYTES as usize, Some(cancel));
        let finished = job.run()?;
        let printed = match text::decode(&finished.stdout) {
            _ if finished.exit != Exit::Code(0) => Err(finished.describe()),
            _ if !finished.stdout_is_whole => Err("it printed more than 16 MiB".to_owned()),
            Ok(text) => Ok(text),
            Err(_) => Err("its output is not UTF-8".to_owned()),
        };
        Ok((printed, finished.elapsed))
    }

    fn candidate_in(&self, printed: &str) -> Result<Candidate, String> {
        let baseline = self.baseline.as_deref();
        let (text, arguments) = match baseline.is_some_and(|known| known.ends_with_arguments) {
            true => printed.split_at(without_arguments(printed).len()),
            false => (printed, ""),
        };
        if text.trim().is_empty() {
            return Err(EMPTY_OUTPUT.to_owned());
        }
        let edition = baseline.map_or(DEFAULT_EDITION, |known| known.edition);
        let mut candidate = Candidate::of_file(text, self.language, edition);
        let options = &mut candidate.program.options;
        options
            .arguments
            .extend(arguments.split_whitespace().map(String::from));
        options
            .flags
            .extend(baseline.iter().flat_map(|known| known.flags.clone()));
        Ok(candidate)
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
