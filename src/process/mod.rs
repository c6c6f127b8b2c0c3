//! The only place that starts a child. Each gets a process group of its own, limits and bounded
//! output, and the whole group is dead when [`Job::run`] returns.

mod activity;
mod capture;
mod confine;
mod cpu_time;
#[cfg(target_os = "linux")]
mod landlock;
mod limits;
mod resident;
mod responder;
mod sampling;
mod signals;
mod slots;
mod spawn;
#[cfg(test)]
mod tests;
pub mod usage;
mod warm;
mod watchdog;

use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::util::error::Interrupted;
use crate::util::{clock, interrupt};
pub use activity::ThreadId;
use capture::{Capture, Pipes};
pub use confine::Sandbox;
use cpu_time::CpuWatch;
pub use limits::inherited_limits;
pub use resident::Resident;
pub use responder::{Reply, Responder};
pub use sampling::Sample;
use sampling::Sampler;
pub use slots::Slots;
use spawn::Child;
pub use warm::{
    CounterFile, MOST_WARM_ARGUMENT_BYTES, MOST_WARM_ARGUMENTS, WarmProcess, WarmSettings,
};
pub use watchdog::dismiss_watchdog;

/// How often a quiet child's limits are looked at.
const TICK: Duration = Duration::from_millis(25);
/// How much later than a child we may receive a signal that was sent to both.
const SIGNAL_LAG: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub enum TimeLimit {
    Wall(Duration),
    /// Processor time of the whole group, which load on the machine does not inflate. A group that
    /// has stopped using the processor gets the same limit in wall-clock time.
    Cpu(Duration),
}

pub struct Job<'a> {
    /// An absolute path.
    pub program: PathBuf,
    pub args: Vec<OsString>,
    /// The whole environment.
    pub env: Vec<(OsString, OsString)>,
    /// The working folder, and in a sandbox the only writable one.
    pub folder: PathBuf,
    pub time: TimeLimit,
    /// The limit on address space, in bytes. Each file that the child writes has the same limit.
    pub memory: Option<u64>,
    /// How many bytes to keep of each output stream. Beyond that, the middle is dropped.
    pub output: usize,
    pub sandbox: Option<&'a Sandbox>,
    pub cancel: Option<&'a AtomicBool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
}

impl Exit {
    /// A shell or bubblewrap in between reports a death by signal as 128 plus its number.
    pub fn fatal_signal(self) -> Option<i32> {
        match self {
            Self::Signal(signal) => Some(signal),
            Self::Code(code @ 129..=160) => Some(code - 128),
            Self::Code(_) | Self::TimedOut => None,
        }
    }
}

#[derive(Debug)]
pub struct Finished {
    pub exit: Exit,
    pub stdout: Vec<u8>,
    pub stdout_is_whole: bool,
    pub stderr: String,
    pub elapsed: Duration,
    /// Empty unless the job was [sampled](Job::run_sampled).
    pub samples: Vec<Sample>,
}

impl Job<'_> {
    /// A job for one of the user's own tools, which get the user's environment.
    pub fn trusted(program: PathBuf, folder: PathBuf, timeout: Duration) -> Self {
        Self {
            program,
            args: Vec::new(),
            env: std::env::vars_os().collect(),
            folder,
            time: TimeLimit::Wall(timeout),
            memory: None,
            output: 1 << 20,
            sandbox: None,
            cancel: None,
        }
    }

    pub fn set_env(&mut self, variable: &str, value: impl Into<OsString>) {
        self.env.retain(|(key, _)| key != variable);
        self.env.push((variable.into(), value.into()));
    }

    /// The trimmed stdout of a quick call to a trusted program, such as `--version`.
    pub fn ask(program: &Path, question: &[&str]) -> Result<String> {
        let mut job = Self::trusted(program.to_owned(), ".".into(), Duration::from_secs(60));
        job.args = question.iter().map(Into::into).collect();
        Ok(String::from_utf8_lossy(&job.succeed()?).trim().to_owned())
    }

    /// The stdout of a job that must not fail. The error quotes the end of its stderr.
    pub fn succeed(&self) -> Result<Vec<u8>> {
        const LINES: usize = 40;
        let finished = self.run()?;
        if finished.exit == Exit::Code(0) {
            return Ok(finished.stdout);
        }
        let lines: Vec<&str> = finished.stderr.lines().collect();
        anyhow::bail!(
            "{} failed in {} ({})\n{}",
            self.program.display(),
            self.folder.display(),
            finished.describe(),
            lines[lines.len().saturating_sub(LINES)..].join("\n")
        )
    }

    /// Runs the job. A scheduler or a shutdown signals every process, and may reach the child
    /// before us. So if such a signal ends the child, this waits to see whether we are interrupted
    /// too, and otherwise runs the job once more.
    pub fn run(&self) -> Result<Finished> {
        self.run_retrying(false)
    }

    /// Runs the job, and samples its memory and its stack meanwhile.
    pub fn run_sampled(&self) -> Result<Finished> {
        self.run_retrying(true)
    }

    fn run_retrying(&self, is_sampled: bool) -> Result<Finished> {
        let finished = self.run_once(is_sampled)?;
        match finished.exit.fatal_signal() {
            Some(libc::SIGTERM | libc::SIGINT | libc::SIGHUP | libc::SIGQUIT) => {
                interrupt::sleep(SIGNAL_LAG).and_then(|()| self.run_once(is_sampled))
            }
            Some(libc::SIGKILL) => interrupt::sleep(SIGNAL_LAG / 5).map(|()| finished),
            Some(_) => interrupt::check().map(|()| finished),
            None => Ok(finished),
        }
    }

    fn run_once(&self, is_sampled: bool) -> Result<Finished> {
        let started = clock::now();
        let (mut pipes, writers) = Pipes::open(self.output)?;
        let mut child = Child::start(self, File::open("/dev/null")?.into(), writers)
            .with_context(|| format!("cannot start {}", self.program.display()))?;
        let mut watch = CpuWatch::new(child.group());
        let mut sampler = is_sampled.then(Sampler::default);
        let timed_out = loop {
            pipes.pump(if is_sampled { sampling::INTERVAL } else { TICK })?;
            if child.has_exited()? {
                break false;
            }
            if interrupt::raised() || self.cancel.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
                return Err(Interrupted.into());
            }
            let ran = match &mut sampler {
                Some(sampler) => sampler.tick(child.group(), started),
                None => clock::since(started),
            };
            if match self.time {
                TimeLimit::Wall(limit) => ran >= limit,
                TimeLimit::Cpu(limit) => watch.is_over(limit, ran),
            } {
                break true;
            }
        };
        let exit = child.finish()?;
        let exit = if timed_out { Exit::TimedOut } else { exit };
        Ok(Finished {
            samples: sampler.map_or_else(Vec::new, |sampler| sampler.samples),
            ..Finished::new(exit, pipes.drain()?, clock::since(started))
        })
    }
}

impl Finished {
    fn new(exit: Exit, [stdout, stderr]: [Capture; 2], elapsed: Duration) -> Self {
        Self {
            exit,
            stdout_is_whole: stdout.is_whole(),
            stdout: stdout.into_bytes(),
            stderr: String::from_utf8_lossy(&stderr.into_bytes()).into_owned(),
            elapsed,
            samples: Vec::new(),
        }
    }

    /// How the child ended and its last line of stderr, for an error message.
    pub fn describe(&self) -> String {
        let ending = match self.exit {
            Exit::Code(code) => format!("exit code {code}"),
            Exit::Signal(signal) => format!("killed by {}", signal_name(signal)),
            Exit::TimedOut => "over its time limit".to_owned(),
        };
        let words = self
            .stderr
            .split("Stack backtrace:")
            .next()
            .unwrap_or_default();
        match words.lines().rfind(|line| !line.trim().is_empty()) {
            Some(line) => format!("{ending}: {}", line.chars().take(300).collect::<String>()),
            None => ending,
        }
    }
}

/// Replaces this process with `program`. Returns only if that fails.
pub fn hand_over_to(program: &str, arguments: &[&str]) -> anyhow::Error {
    use std::os::unix::process::CommandExt;
    let error = std::process::Command::new(program).args(arguments).exec();
    anyhow::Error::new(error).context(format!("cannot start {program}"))
}

pub fn signal_name(signal: i32) -> String {
    signal_hook::low_level::signal_name(signal)
        .map_or_else(|| format!("signal {signal}"), String::from)
}

/// A fresh folder that is removed when the value is dropped.
pub fn scratch() -> Result<tempfile::TempDir> {
    let parent = std::path::absolute(std::env::temp_dir())?;
    tempfile::Builder::new()
        .prefix(&*watchdog::SCRATCH_PREFIX)
        .tempdir_in(&parent)
        .with_context(|| {
            format!(
                "cannot make a scratch folder in {}; set TMPDIR to another",
                parent.display()
            )
        })
}

/// Finds an executable as a shell would: a bare name on `PATH`, anything else from `base`.
pub fn locate(name: &str, base: &Path) -> Option<PathBuf> {
    let path = if name.contains('/') {
        resolve(name, base)
    } else {
        name.into()
    };
    std::path::absolute(which::which(path).ok()?).ok()
}

/// A path as a user writes it in a suite: from `base`, or from the home folder after `~/`.
pub fn resolve(path: &str, base: &Path) -> PathBuf {
    match (path.strip_prefix("~/"), dirs::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => base.join(path),
    }
}
