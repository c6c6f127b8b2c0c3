//! Erlang or Node, started once to load and run many programs. A Gleam program without `@external`
//! can change nothing that outlasts it, so they do not affect each other.
//!
//! A request is a line: `ready`, `load FILE` or `run FUEL`. A reply is a status, a line of detail and
//! what the program printed, and ends with a zero byte.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};

use super::target::{Fate, Target};
use super::tools::Tools;
use crate::oracle::Oracle;
use crate::process::{Finished, Job, Reply, Responder, TimeLimit};

const START_UP: Duration = Duration::from_secs(60);
/// Node never frees a module, and Erlang never an atom.
const MOST_LOADS: usize = 1000;
/// One scheduler that never spins, a small table of processes, which each unloading scans, and little
/// address space.
const ERL: &str = "-noinput -boot no_dot_erlang +P 1024 +S 1 +SDcpu 1 +SDio 1 +sbwt none +sbwtdcpu none +sbwtdio none +MIscs 256 -eval";
const START_ERLANG: &str = r#"{ok, _, Beam} = compile:file(runtime, binary), code:load_binary(runtime, "", Beam), runtime:start()."#;

pub struct Runtime {
    /// `None` once it has been lost to a program.
    process: Option<Responder>,
    loads: usize,
}

impl Runtime {
    /// It can read and write `folder`.
    pub fn start(target: Target, tools: &Tools, oracle: &Oracle, folder: &Path) -> Result<Self> {
        let (program, file, source, args) = match target {
            Target::Erlang => (
                &tools.erl,
                "runtime.erl",
                include_str!("runtime.erl"),
                Vec::from_iter(ERL.split(' ').chain([START_ERLANG])),
            ),
            Target::JavaScript => (
                &tools.node,
                "runtime.mjs",
                include_str!("runtime.mjs"),
                vec![
                    "--single-threaded",
                    "--max-old-space-size=512",
                    "runtime.mjs",
                ],
            ),
        };
        std::fs::write(folder.join(file), source)?;
        // Each of glibc's arenas would take 64 MiB of the address space that `memory` allows.
        let env = [
            ("PATH", "/usr/bin:/bin"),
            ("HOME", "."),
            ("OPENSSL_CONF", "/dev/null"),
            ("ERL_CRASH_DUMP_SECONDS", "0"),
            ("MALLOC_ARENA_MAX", "1"),
        ];
        let job = Job {
            program: program.clone(),
            args: args.into_iter().map(Into::into).collect(),
            env: env.map(|(key, value)| (key.into(), value.into())).into(),
            folder: folder.into(),
            time: TimeLimit::Cpu(START_UP),
            memory: Some(oracle.settings.memory),
            output: 1 << 16,
            sandbox: None,
            cancel: None,
        };
        let mut process = Responder::start(job, oracle.sandbox.clone())?;
        let problem = match process.ask("ready", START_UP)? {
            Reply::Answer(_) => {
                return Ok(Self {
                    process: Some(process),
                    loads: 0,
                });
            }
            Reply::TimedOut => "over its time limit".to_owned(),
            Reply::Ended(finished) => finished.describe(),
        };
        Err(oracle.unusable(&format!(
            "cannot use {}, which did not start ({problem})",
            program.display()
        )))
    }

    pub fn is_usable(&self) -> bool {
        self.process.is_some() && self.loads < MOST_LOADS
    }

    /// `file` is relative to the runtime's folder, and no earlier module may have had its path.
    pub fn load(&mut self, file: &str, limit: Duration) -> Result<Fate> {
        self.loads += 1;
        self.ask(&format!("load {file}"), limit)
    }

    /// Runs the module that was loaded last.
    pub fn run(&mut self, fuel: Option<u64>, limit: Duration) -> Result<Fate> {
        self.ask(&format!("run {}", fuel.unwrap_or(0)), limit)
    }

    fn ask(&mut self, request: &str, limit: Duration) -> Result<Fate> {
        let Some(mut process) = self.process.take() else {
            bail!("the runtime has ended");
        };
        let answer = match process.ask(request, limit)? {
            Reply::Answer(answer) => answer,
            Reply::TimedOut => return Ok(Fate::RanOut("time".into())),
            Reply::Ended(finished) if lacked_memory(&finished) => {
                return Ok(Fate::RanOut("memory".into()));
            }
            Reply::Ended(finished) => return Ok(Fate::Lost(finished.describe())),
        };
        self.process = Some(process);
        let [status, detail, printed] = Vec::from_iter(answer.splitn(3, '\n'))[..] else {
            bail!("Erlang or Node answered `{request}` with {answer:.200}");
        };
        Ok(match status {
            "loaded" => Fate::Loaded,
            "refused" => Fate::Refused(detail.into()),
            "finished" => Fate::Finished(printed.into()),
            "trapped" => Fate::Trapped {
                error: detail.into(),
                printed: printed.into(),
            },
            "ran-out" => Fate::RanOut(detail.into()),
            _ => Fate::Lost(detail.into()),
        })
    }
}

/// Both abort, or are killed, when they cannot allocate.
fn lacked_memory(finished: &Finished) -> bool {
    finished.exit.fatal_signal().is_some()
        || finished.stderr.contains("Cannot allocate")
        || finished.stderr.contains("Cannot reallocate")
}
