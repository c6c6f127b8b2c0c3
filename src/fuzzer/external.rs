//! Runs an external generator as a fuzzer: each call takes a random number and prints a program.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};

use super::backend::PATIENCE_OF_SLOW;
use super::baseline::Baseline;
use super::placeholders::{self, CORPUS, INPUT, OUT};
use super::resident::{Protocol, ResidentFuzzer, ResidentSettings};
use super::rounds::Rounds;
use super::tool::{EMPTY_OUTPUT, Output, Tool, ToolSettings, find_tool};
use super::{
    Attempt, Backend, Candidate, Entry, Fuzzer, GenerateFlags, Host, NamedFile, Pace, ToolHashes,
    TrialContext,
};
use crate::corpus::Seed;
use crate::process::Slots;
use crate::record::{Discard, LanguageId, file_hash};
use crate::suite::{Capabilities, FuzzerSettings, Section, SeedUse, Value};
use crate::util::error::bad_input;
use crate::util::random::Stream;
use crate::util::units;

/// How many failures in a row end a trial: before the tool's first program, and after it.
const MAX_FAILURES: (usize, usize) = (10, 50);

type Call = JoinHandle<Result<Output>>;

pub fn rustsmith() -> Entry {
    known_tool(
        "rustsmith",
        "RustSmith, as you installed it",
        Baseline::rustsmith(),
    )
}

pub fn rustlantis() -> Entry {
    known_tool(
        "rustlantis",
        "Rustlantis, as you installed it",
        Baseline::rustlantis(),
    )
}

pub fn command() -> Entry {
    let keys = [
        "deterministic",
        "command",
        "timeout",
        "optional",
        "cache",
        "writes",
        "protocol",
    ];
    Entry::new(
        "command",
        "Any command that prints a program",
        &[&keys[..], &ResidentSettings::KEYS].concat(),
        defaults(None),
    )
}

fn known_tool(name: &'static str, summary: &'static str, baseline: Baseline) -> Entry {
    let (keys, how_to_install) = (
        ["path", "command", "timeout", "optional", "cache", "writes"],
        baseline.how_to_install(),
    );
    let mut entry = Entry::new(name, summary, &keys, defaults(Some(baseline)));
    entry.how_to_install = Some(how_to_install);
    entry
}

fn defaults(baseline: Option<Baseline>) -> ToolSettings {
    ToolSettings {
        baseline: baseline.map(Arc::new),
        path: None,
        command: Vec::new(),
        timeout: Duration::from_secs(60),
        optional: false,
        cache: false,
        deterministic: false,
        resident: None,
        writes: Vec::new(),
    }
}

impl ToolSettings {
    fn lacks_command(&self) -> bool {
        self.baseline.is_none() && self.command.is_empty()
    }

    fn protocol(&self) -> Protocol {
        (self.resident.as_ref()).map_or(Protocol::Call, |resident| resident.protocol)
    }

    /// Whether the command has this placeholder, and its protocol does too.
    fn takes(&self, placeholder: &str) -> bool {
        self.protocol().placeholders().contains(&placeholder)
            && self.command.iter().any(|word| word.contains(placeholder))
    }

    fn installed_tool(&self, host: &Host) -> Result<Tool> {
        find_tool(host.row, self, host.folder)?
            .with_context(|| format!("the fuzzer `{}` is not installed", host.row))
    }
}

impl FuzzerSettings for ToolSettings {
    fn read(&mut self, section: &Section) -> Result<()> {
        section.set("path", &mut self.path, |value| value.string().map(Some))?;
        self.resident = ResidentSettings::read(section)?;
        let protocol = self.protocol();
        section.set("command", &mut self.command, |value| {
            let command = value.words()?;
            placeholders::check(&command, protocol)
                .map_err(|wrong| value.error(wrong.problem, wrong.cure))?;
            Ok(command)
        })?;
        section.set("writes", &mut self.writes, Value::strings)?;
        section.set("timeout", &mut self.timeout, |value| {
            value.parsed(units::duration)
        })?;
        section.set("optional", &mut self.optional, Value::boolean)?;
        section.set("cache", &mut self.cache, Value::boolean)?;
        section.set("deterministic", &mut self.deterministic, Value::boolean)?;
        if self.lacks_command() {
            let cure = "add one, such as `command = [\"./my-fuzzer\", \"{seed}\"]`";
            return Err(section.error("this fuzzer has no `command`", cure));
        }
        if self.path.is_some() && !self.command.is_empty() {
            return Err(section.error(
                "this fuzzer has both `path` and `command`",
                "keep one of them",
            ));
        }
        if protocol == Protocol::Folder && !self.takes(OUT) {
            let cure = "put `{out}` in its `command`";
            return Err(section.error("this fuzzer is not told where to write", cure));
        }
        Ok(())
    }

    fn why_ignored(&self, key: &str) -> Option<&'static str> {
        match (&self.resident, key) {
            (None, _) if ResidentSettings::KEYS.contains(&key) => {
                Some("without `protocol = \"stream\"` or `\"folder\"`")
            }
            (Some(resident), "verdict_batch") if !resident.verdicts => {
                Some("without `verdicts = true`")
            }
            (Some(_), "cache") => Some("on a command that is started once for a trial"),
            _ => None,
        }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            seeds: match self.baseline {
                _ if self.takes(INPUT) || self.takes(CORPUS) => SeedUse::Corpus,
                Some(_) => SeedUse::None,
                None => SeedUse::Unread,
            },
            is_deterministic: self.baseline.is_some() || self.deterministic,
            uses_internal_features: self
                .baseline
                .as_ref()
                .is_some_and(|baseline| baseline.custom_mir),
            takes_feedback: self.resident.as_ref().is_some_and(|own| own.verdicts),
            caches_programs: self.cache,
            language: self.baseline.as_ref().map(|_| LanguageId::Rust),
            ..Capabilities::default()
        }
    }
}

impl Backend for ToolSettings {
    fn start<'a>(&'a self, trial: TrialContext<'a>) -> Result<Box<dyn Fuzzer + 'a>> {
        let mut tool = self.installed_tool(&trial.host)?;
        tool.language = trial.language;
        if let Some(settings) = &self.resident {
            return Ok(Box::new(ResidentFuzzer::new(tool, settings, trial)));
        }
        Ok(Box::new(ToolCalls {
            rounds: Rounds::new(
                if tool.takes(INPUT) {
                    trial.seeds.len()
                } else {
                    0
                },
                trial.shared,
            ),
            tool: Arc::new(tool),
            seeds: trial.seeds,
            stream: trial.own,
            slots: Arc::clone(trial.slots),
            pace: Arc::clone(trial.pace),
            running: VecDeque::new(),
            calls: 0,
            failures: Vec::new(),
            has_worked: false,
        }))
    }

    fn check(&self, host: &Host) -> Result<Option<String>> {
        let Some(tool) = find_tool(host.row, self, host.folder)? else {
            return Ok(None);
        };
        // A custom `command` may run another commit of the tool, which may suit an older rustc.
        if let Some((baseline, release)) = self.baseline.as_ref().zip(host.compiler_release)
            && self.command.is_empty()
        {
            baseline.check_compiler(release)?;
        }
        Ok(Some(tool.executable.display().to_string()))
    }

    fn hashes(&self, host: &Host) -> Result<ToolHashes> {
        let (written, read) = self.files_written_and_read(host.folder);
        let hashed = |file: NamedFile| Some((file.name, file_hash(&file.path).ok()?));
        let unhashed = |file: NamedFile| (file.name, String::new());
        Ok(ToolHashes {
            executable: Some(file_hash(&self.installed_tool(host)?.executable)?),
            scripts: (read.into_iter().filter_map(hashed))
                .chain(written.into_iter().map(unhashed))
                .collect(),
        })
    }

    fn named_files(&self, host: &Host) -> Vec<NamedFile> {
        self.files_read(host.folder)
    }

    fn take_flags(&mut self, flags: &mut GenerateFlags) -> Result<()> {
        self.command = std::mem::take(&mut flags.command);
        placeholders::check(&self.command, Protocol::Call)
            .map_err(|wrong| bad_input!("{}; {}", wrong.problem, wrong.cure))?;
        if self.lacks_command() {
            return Err(bad_input!(
                "`generate command` needs a command; end the line with, say, `-- ./my-fuzzer {{seed}}`"
            ));
        }
        Ok(())
    }
}

/// Keeps up to `--jobs` calls of a tool going, and gives their results in order.
struct ToolCalls<'a> {
    tool: Arc<Tool>,
    seeds: &'a [Seed],
    rounds: Rounds,
    stream: Stream,
    slots: Arc<Slots>,
    pace: Arc<Pace>,
    running: VecDeque<(Option<usize>, Call)>,
    calls: u64,
    /// The reason for each failed call since the last program.
    failures: Vec<String>,
    has_worked: bool,
}

impl ToolCalls<'_> {
    fn start_call(&mut self) {
        let number = placeholders::seed_number(self.stream.at(self.calls));
        self.calls += 1;
        let parent = self.rounds.next().map(|(seed, _)| seed);
        let input = parent.map(|seed| self.seeds[seed].program.clone());
        let (tool, slots, pace) = (
            Arc::clone(&self.tool),
            Arc::clone(&self.slots),
            Arc::clone(&self.pace),
        );
        let call = std::thread::spawn(move || {
            let _slot = slots.one();
            pace.check()?;
            tool.call(number, input.as_ref(), pace.cancel_flag())
        });
        self.running.push_back((parent, call));
    }
}

impl Fuzzer for ToolCalls<'_> {
    fn patience(&self) -> u64 {
        PATIENCE_OF_SLOW
    }

    fn paces_itself(&self) -> bool {
        true
    }

    fn skip(&mut self) -> Result<()> {
        self.rounds.next();
        (self.calls, self.has_worked) = (self.calls + 1, true);
        Ok(())
    }

    fn next(&mut self, wanted: u64) -> Result<Option<Attempt>> {
        if self.failures.len()
            >= if self.has_worked {
                MAX_FAILURES.1
            } else {
                MAX_FAILURES.0
            }
        {
            let failure = self
                .failures
                .iter()
                .rfind(|reason| !self.has_worked || *reason != EMPTY_OUTPUT);
            let Some(reason) = failure else {
                return Ok(None);
            };
            bail!(
                "it gave no program {} times in a row: {reason}",
                self.failures.len()
            );
        }
        while (self.running.len() as u64) < wanted.min(self.slots.total() as u64) {
            self.start_call();
        }
        let Some((parent, call)) = self.running.pop_front() else {
            return Ok(None);
        };
        let Output { candidate, time } = call
            .join()
            .map_err(|_| anyhow!("a generator's thread panicked"))??;
        let result = match candidate {
            Ok(candidate) => {
                self.has_worked = true;
                self.failures.clear();
                Ok(Candidate {
                    parent,
                    ..candidate
                })
            }
            Err(reason) => {
                self.failures.push(reason);
                Err(Discard::NoOutput)
            }
        };
        Ok(Some(Attempt {
            result,
            time: Some(time),
            tokens: None,
        }))
    }
}

impl Drop for ToolCalls<'_> {
    fn drop(&mut self) {
        self.pace.end();
        for (_, call) in self.running.drain(..) {
            // The output is discarded. Joining only makes sure that the process has ended.
            let _ = call.join();
        }
    }
}
