//! Compiles on a warm rustc where that cannot change a verdict. docs/warm-compiler.md gives the rules.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Error, Result, ensure};
use tempfile::TempDir;

use super::invocation::Invocation;
use super::output::Output;
use super::{OUTPUT_BYTES, Oracle};
use crate::process::{
    self, CounterFile, Exit, Finished, MOST_WARM_ARGUMENT_BYTES, MOST_WARM_ARGUMENTS, TimeLimit,
    WarmProcess, WarmSettings,
};
use crate::record::{CompileMode, PROGRAM_FILE};
use crate::util::error::Interrupted;
use crate::util::interrupt;
use crate::util::progress::remark;

/// One in this many warm compiles is repeated by a fresh process, beginning with the first.
const AUDIT_EVERY: u64 = 100;
/// Warming up takes as long as a few compiles, so `auto` waits until this many have been asked for.
const COMPILES_BEFORE_WARMING: u64 = 4;
/// A warm process may be killed from outside, but one that keeps dying is given up.
const MOST_LOSSES: u64 = 3;
const WARM_UP_TIMEOUT: Duration = Duration::from_secs(20);
/// Before 1.69, rustc does not notice that its list of arguments has become shorter. So the list is
/// filled up with this, which names an empty file of further arguments.
const NO_ARGUMENT: &str = "@/dev/null";
const FIRST_MINOR_WITH_SHORTER_ARGUMENTS: u32 = 69;

pub(super) struct WarmCompile {
    pub finished: Finished,
    /// What the compile wrote.
    pub folder: TempDir,
    /// The counters that it raised, if the compiler is instrumented.
    pub counts: Vec<(u32, u64)>,
    pub read_time: Duration,
}

#[derive(Default)]
pub struct WarmPool {
    /// For an instrumented compiler: its `LLVM_PROFILE_FILE`, and the files that this gives.
    pub(super) profiles: Option<(&'static str, Vec<CounterFile>)>,
    idle: Mutex<Vec<WarmProcess>>,
    /// Whether the first process started, or why not.
    self_test: OnceLock<Result<(), String>>,
    /// Why compiles are fresh from now on, although the self-test passed.
    given_up: OnceLock<String>,
    requests: AtomicU64,
    compiles: AtomicU64,
    losses: AtomicU64,
}

impl WarmPool {
    fn idle(&self) -> MutexGuard<'_, Vec<WarmProcess>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Oracle {
    /// `Warm` or `Fresh`: how the next program will be compiled.
    pub fn mode(&self) -> CompileMode {
        self.why_fresh()
            .map_or(CompileMode::Warm, |_| CompileMode::Fresh)
    }

    /// `None` while the compiler is warm. The first call tries to warm it.
    pub fn why_fresh(&self) -> Option<&str> {
        let self_test = self.warm.self_test.get_or_init(|| {
            let first = self.start_warm().map_err(|error| format!("{error:#}"));
            if let (Err(reason), CompileMode::Warm) = (&first, self.settings.mode) {
                remark(format_args!(
                    "warning: the compiler cannot be kept warm, so it runs fresh: {reason}"
                ));
            }
            first.map(|process| self.warm.idle().push(process))
        });
        self_test
            .as_ref()
            .err()
            .map(String::as_str)
            .or(self.why_it_went_fresh())
    }

    /// Why a compiler that began warm no longer is.
    pub fn why_it_went_fresh(&self) -> Option<&str> {
        self.warm.given_up.get().map(String::as_str)
    }

    /// For the rest of a run that began fresh.
    pub fn stay_fresh(&self) {
        let _ = self.warm.self_test.set(Err("the run began fresh".into()));
    }

    /// As [`Self::compile`], but warm if possible. Only a plain answer of a warm compiler is returned
    /// as it is. So is a limit reached on the wall clock, which the caller must confirm.
    pub(super) fn compile_quickly(
        &self,
        invocation: &Invocation,
        time: TimeLimit,
    ) -> Result<(Finished, TempDir)> {
        let (TimeLimit::Wall(limit) | TimeLimit::Cpu(limit)) = time;
        let Some(warm) = self.try_warm(invocation, limit)? else {
            return self.compile(invocation, &[], time);
        };
        if self.needs_no_fresh_compile(&warm.finished, limit)
            || matches!(time, TimeLimit::Wall(_)) && self.reached_a_limit(&warm.finished)
        {
            return Ok((warm.finished, warm.folder));
        }
        let (fresh, folder) = self.compile(invocation, &[], time)?;
        self.go_fresh_if_they_disagree(&warm.finished, &fresh, limit);
        Ok((fresh, folder))
    }

    /// Whether a warm compile gave a plain answer, and is not one of the sample that is repeated.
    pub(super) fn needs_no_fresh_compile(&self, warm: &Finished, limit: Duration) -> bool {
        let number = self.warm.compiles.fetch_add(1, Ordering::Relaxed);
        matches!(warm.exit, Exit::Code(0 | 1))
            && !self.was_near_a_limit(warm, limit)
            && !number.is_multiple_of(AUDIT_EVERY)
    }

    pub(super) fn go_fresh_if_they_disagree(
        &self,
        warm: &Finished,
        fresh: &Finished,
        limit: Duration,
    ) {
        if !self.was_near_a_limit(warm, limit)
            && !self.was_near_a_limit(fresh, limit)
            && in_brief(warm) != in_brief(fresh)
        {
            self.go_fresh(format!(
                "a program gave {} when warm and {} when fresh",
                in_brief(warm),
                in_brief(fresh)
            ));
        }
    }

    /// Whether time or memory may have decided the result. A warm compiler has less memory, and
    /// needs less time. rustc reports some failed allocations as ordinary errors.
    fn was_near_a_limit(&self, finished: &Finished, limit: Duration) -> bool {
        const SIGNS: [&str; 4] = [
            "more memory than available",
            "Cannot allocate memory",
            "Resource temporarily unavailable",
            "No space left on device",
        ];
        finished.elapsed > limit / 2
            || SIGNS.iter().any(|sign| finished.stderr.contains(sign))
            || self.reached_a_limit(finished)
    }

    /// `None` if the program has to be compiled fresh.
    pub(super) fn try_warm(
        &self,
        invocation: &Invocation,
        limit: Duration,
    ) -> Result<Option<WarmCompile>> {
        let is_early = self.warm.requests.fetch_add(1, Ordering::Relaxed) < COMPILES_BEFORE_WARMING
            && self.settings.mode == CompileMode::Auto
            && self.warm.self_test.get().is_none();
        let arguments = Vec::from_iter(self.arguments(invocation));
        let fit = arguments.len() <= MOST_WARM_ARGUMENTS
            && arguments.concat().len() <= MOST_WARM_ARGUMENT_BYTES
            && !arguments.iter().any(|word| word.contains('\0'));
        if is_early || !fit || self.why_fresh().is_some() {
            return Ok(None);
        }
        let attempt = || {
            let idle = self.warm.idle().pop();
            let mut process = idle.map_or_else(|| self.start_warm(), Ok)?;
            let text = invocation.program.to_file();
            let compiled = self.run_warm(&mut process, &text, &arguments, limit)?;
            if matches!(compiled.finished.exit, Exit::Code(_)) {
                self.warm.idle().push(process);
            }
            Ok::<_, Error>(compiled)
        };
        match attempt() {
            Ok(compiled) => Ok(Some(compiled)),
            Err(error) if error.is::<Interrupted>() || interrupt::raised() => {
                Err(Interrupted.into())
            }
            Err(error) => {
                if self.warm.losses.fetch_add(1, Ordering::Relaxed) >= MOST_LOSSES {
                    self.go_fresh(format!("the warm compiler keeps failing: {error:#}"));
                }
                Ok(None)
            }
        }
    }

    fn start_warm(&self) -> Result<WarmProcess> {
        ensure!(
            self.settings.mode != CompileMode::Fresh,
            "`mode` is \"fresh\""
        );
        ensure!(
            self.compiler.is_rustc_itself,
            "it is not rustc's own executable"
        );
        ensure!(
            self.inherited_limits.is_empty(),
            "`ulimit` has lowered its limits"
        );
        let (mut env, mut counter_files) = (self.environment(false), Vec::new());
        if let Some((pattern, files)) = &self.warm.profiles {
            env.push(("LLVM_PROFILE_FILE".into(), pattern.into()));
            counter_files.clone_from(files);
        }
        let mut process = WarmProcess::start(WarmSettings {
            executable: self.compiler.executable.clone(),
            env,
            // So that a program that would not fit a fresh compiler does not fit this one either.
            memory: self.settings.memory / 4 * 3,
            output: OUTPUT_BYTES,
            sandbox: self.sandbox.clone(),
            counter_files,
        })?;
        // The second compile shows that the first one's changes to memory were undone.
        for (text, code) in [("fn main() {}", 0), ("fn main() { yield }", 1)] {
            let WarmCompile { finished, .. } = self.run_warm(
                &mut process,
                text,
                &[PROGRAM_FILE, "--emit=obj"],
                WARM_UP_TIMEOUT,
            )?;
            ensure!(
                finished.exit == Exit::Code(code),
                "its self-test failed ({})",
                finished.describe()
            );
        }
        Ok(process)
    }

    /// Compiles `text`, and moves every file to a folder of its own, so that the next program sees none.
    fn run_warm(
        &self,
        process: &mut WarmProcess,
        text: &str,
        arguments: &[&str],
        limit: Duration,
    ) -> Result<WarmCompile> {
        let mut arguments = arguments.to_vec();
        let minor = self
            .compiler
            .release
            .strip_prefix("1.")
            .and_then(|rest| rest.split('.').next()?.parse().ok());
        if minor.is_some_and(|minor: u32| minor < FIRST_MINOR_WITH_SHORTER_ARGUMENTS) {
            arguments.resize(MOST_WARM_ARGUMENTS, NO_ARGUMENT);
        }
        std::fs::write(process.folder().join(PROGRAM_FILE), text)?;
        let (finished, folder) = (process.run(&arguments, limit)?, process::scratch()?);
        let (mut counts, mut read_time) = (Vec::new(), Duration::ZERO);
        // A compile that has not exited may still be writing, and its folder is about to be removed.
        if matches!(finished.exit, Exit::Code(_)) {
            move_contents(process.folder(), folder.path())?;
            let started = Instant::now();
            (counts, read_time) = (process.take_counts(), started.elapsed());
        }
        Ok(WarmCompile {
            finished,
            folder,
            counts,
            read_time,
        })
    }

    fn go_fresh(&self, reason: String) {
        if self.warm.given_up.set(reason.clone()).is_ok() {
            remark(format_args!(
                "warning: {reason}; every program is compiled fresh from here on"
            ));
            self.warm.idle().clear();
        }
    }
}

pub(super) fn move_contents(from: &Path, to: &Path) -> std::io::Result<()> {
    for entry in from.read_dir()? {
        let name = entry?.file_name();
        std::fs::rename(from.join(&name), to.join(&name))?;
    }
    Ok(())
}

/// All of a compile that decides a verdict without a signature.
fn in_brief(finished: &Finished) -> String {
    let ending = match (finished.exit.fatal_signal(), finished.exit) {
        (None, Exit::Code(code)) => format!("exit code {code}"),
        _ => "a crash".to_owned(),
    };
    [vec![ending], Output::parse(&finished.stderr).error_codes()]
        .concat()
        .join(" ")
}
