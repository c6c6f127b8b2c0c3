//! One compiler, started afresh for each program, and the verdict on what it did.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::invocation::{ENVIRONMENT, Invocation};
use super::output::Output;
use super::{
    Internals, Judgement, OUTPUT_BYTES, Toolchain, classify, described, passes, reportable,
    signature,
};
use crate::process::{self, Exit, Finished, Job, Sandbox, Slots, TimeLimit};
use crate::record::{CompilerInfo, CompilerSettings, Outcome, PROGRAM_FILE, Program, Verdict};
use crate::util::error::bad_input;

/// Changes whenever the same compile could get another verdict, which empties the cache of them.
const RULES_VERSION: u32 = 1;

pub struct Oracle {
    pub compiler: Toolchain,
    pub settings: CompilerSettings,
    pub(super) sandbox: Option<Sandbox>,
    pub(super) slots: Arc<Slots>,
    pass_order: OnceLock<Vec<String>>,
    internal_features: Mutex<HashMap<String, bool>>,
}

impl Oracle {
    /// Relative paths in `settings` start at `base`.
    pub fn new(settings: &CompilerSettings, base: &Path, slots: Arc<Slots>) -> Result<Self> {
        let compiler = Toolchain::of(settings, base)?;
        let mut readable = compiler.readable.clone();
        for path in &settings.readable {
            let found = process::resolve(path, base).canonicalize();
            readable.push(
                found
                    .map_err(|error| bad_input!("`readable` names {path}: {error}; correct it"))?,
            );
        }
        Ok(Self {
            sandbox: Sandbox::new(settings.confinement, &readable)?,
            compiler,
            settings: settings.clone(),
            slots,
            pass_order: OnceLock::new(),
            internal_features: Mutex::default(),
        })
    }

    pub fn confinement(&self) -> &'static str {
        self.sandbox.as_ref().map_or("none", Sandbox::name)
    }

    pub fn info(&self) -> Result<CompilerInfo> {
        let Toolchain { version, host, .. } = &self.compiler;
        Ok(CompilerInfo {
            name: self.settings.name.clone(),
            version: version.clone(),
            host: host.clone(),
            hash: self.compiler.hash()?,
        })
    }

    pub fn jobs(&self) -> usize {
        self.slots.total()
    }

    /// Everything but the program that a verdict depends on.
    pub fn fingerprint(&self) -> Result<String> {
        let CompilerSettings {
            timeout,
            memory,
            emit,
            flags,
            ..
        } = &self.settings;
        let parts = (
            RULES_VERSION,
            self.compiler.hash()?,
            timeout,
            memory,
            emit,
            flags,
            self.confinement(),
        );
        Ok(crate::record::short_hash(blake3::hash(
            &serde_json::to_vec(&parts)?,
        )))
    }

    /// Refuses a set-up under which every program would be turned down, whatever it says.
    pub fn self_test(&self) -> Result<()> {
        let finished = self.probe("fn main() {}\n", &[])?;
        let output = Output::parse(&finished.stderr);
        if matches!(
            self.verdict(&finished, &output)?.outcome,
            Outcome::Rejected | Outcome::OutOfMemory
        ) {
            return Err(self.unusable(&format!(
                "does not compile an empty program:\n{}",
                output.rendered().trim_end()
            )));
        }
        Ok(())
    }

    pub fn judge(&self, program: &Program, internals: Internals) -> Result<Judgement> {
        Ok(self.build(program, &self.settings, internals)?.0)
    }

    /// Judges with the flags and the `emit` of `settings`, and keeps what the compiler wrote.
    pub(super) fn build(
        &self,
        program: &Program,
        settings: &CompilerSettings,
        internals: Internals,
    ) -> Result<(Judgement, TempDir)> {
        let mut invocation = self.invocation(program, settings);
        let (mut finished, mut folder) = self.compile_to_the_end(&invocation)?;
        if invocation.reconsider(&finished.stderr) {
            (finished, folder) = self.compile_to_the_end(&invocation)?;
        }
        let output = Output::parse(&finished.stderr);
        let (mut verdict, mut stderr) = (self.verdict(&finished, &output)?, String::new());
        if verdict.reportable
            && self.compiler.descriptor.is_none()
            && let Some(reason) =
                reportable::objection(self, &invocation, verdict.outcome, &output, internals)?
        {
            verdict.rule_out(&reason);
        }
        if verdict.signature.is_some() {
            stderr = self.compiler.without_its_path(&output.rendered());
        }
        let judgement = Judgement {
            verdict,
            elapsed: finished.elapsed,
            stderr,
            command: invocation.for_shell(),
        };
        Ok((judgement, folder))
    }

    pub(super) fn invocation<'a>(
        &'a self,
        program: &'a Program,
        settings: &CompilerSettings,
    ) -> Invocation<'a> {
        Invocation::new(program, settings, self.compiler.descriptor.as_ref())
    }

    /// Before anything in the program is held against it.
    pub(super) fn verdict(&self, finished: &Finished, output: &Output) -> Result<Verdict> {
        if let Some(descriptor) = &self.compiler.descriptor {
            return Ok(described::verdict(descriptor, finished));
        }
        let outcome = classify::outcome(finished.exit, output);
        let signature = match outcome {
            Outcome::Ice => Some(signature::of_ice(output)),
            Outcome::Crash => Some(signature::of_crash(finished.exit.fatal_signal(), output)),
            Outcome::Hang => Some(format!(
                "hang: {}",
                passes::stalled_in(self.pass_order()?, output)
            )),
            _ => None,
        };
        Ok(Verdict {
            codes: output.error_codes(),
            ..Verdict::new(outcome, signature)
        })
    }

    fn compile_to_the_end(&self, invocation: &Invocation) -> Result<(Finished, TempDir)> {
        let slot = self.slots.one();
        let first = self.compile(invocation, &[], TimeLimit::Wall(self.settings.timeout))?;
        drop(slot);
        if first.0.exit != Exit::TimedOut {
            return Ok(first);
        }
        // A timeout under load is no hang: try again alone, against processor time.
        let _alone = self.slots.alone();
        self.compile(
            invocation,
            self.pass_flags()?,
            TimeLimit::Cpu(self.settings.timeout),
        )
    }

    pub(super) fn pass_flags(&self) -> Result<&'static [&'static str]> {
        Ok(if self.pass_order()?.is_empty() {
            &[]
        } else {
            &passes::FLAGS
        })
    }

    pub(super) fn compile(
        &self,
        invocation: &Invocation,
        extra: &[&str],
        time: TimeLimit,
    ) -> Result<(Finished, TempDir)> {
        let folder = process::scratch()?;
        Ok((
            self.compile_in(folder.path(), invocation, extra, time, None)?,
            folder,
        ))
    }

    /// `profile` is where an instrumented compiler writes its counters.
    pub(super) fn compile_in(
        &self,
        folder: &Path,
        invocation: &Invocation,
        extra: &[&str],
        time: TimeLimit,
        profile: Option<&str>,
    ) -> Result<Finished> {
        // With its directives, so that the lines in a finding's stderr are those of its file.
        std::fs::write(folder.join(PROGRAM_FILE), invocation.program.to_file()).with_context(
            || {
                format!(
                    "cannot write to {}; free some space, or set TMPDIR",
                    folder.display()
                )
            },
        )?;
        let is_rustc = self.compiler.descriptor.is_none();
        // As JSON, nothing that a program says can pass for the compiler's own words.
        let arguments = invocation
            .arguments
            .iter()
            .map(String::as_str)
            .chain(is_rustc.then_some("--error-format=json"));
        let mut env = self.compiler.environment.clone();
        env.extend(
            ENVIRONMENT
                .iter()
                .chain(&[(
                    "RUST_BACKTRACE",
                    if invocation.wants_backtrace { "1" } else { "0" },
                )])
                .map(|(key, value)| (key.into(), value.into())),
        );
        env.push(("TMPDIR".into(), folder.into()));
        env.extend(profile.map(|name| ("LLVM_PROFILE_FILE".into(), name.into())));
        let finished = Job {
            program: self.compiler.executable.clone(),
            args: arguments
                .map(Into::into)
                .chain(extra.iter().map(Into::into))
                .collect(),
            env,
            folder: folder.into(),
            time,
            memory: Some(self.settings.memory),
            output: OUTPUT_BYTES,
            sandbox: self.sandbox.as_ref(),
            cancel: None,
        }
        .run()?;
        // The shell's and the loader's ways to say that the compiler never started.
        if matches!(finished.exit, Exit::Code(126 | 127))
            || is_rustc && finished.exit == Exit::Code(2)
        {
            return Err(self.unusable(&format!("did not start ({})", finished.describe())));
        }
        if finished.exit != Exit::Code(0) && classify::disk_is_full(&finished.stderr, folder) {
            anyhow::bail!(
                "the disk that holds {} is full; free some space, or set TMPDIR",
                folder.display()
            );
        }
        Ok(finished)
    }

    /// Compiles a small program of our own, to learn something about the compiler.
    pub(super) fn probe(&self, text: &str, extra: &[&str]) -> Result<Finished> {
        let limit = self
            .settings
            .timeout
            .clamp(Duration::from_secs(2), Duration::from_secs(20));
        let program = Program::default().with_text(text.to_owned());
        Ok(self
            .compile(
                &self.invocation(&program, &self.settings),
                extra,
                TimeLimit::Cpu(limit),
            )?
            .0)
    }

    /// The passes of a whole compile as they end; none if this compiler cannot list them.
    fn pass_order(&self) -> Result<&[String]> {
        if self.compiler.descriptor.is_some() {
            return Ok(&[]);
        }
        if let Some(order) = self.pass_order.get() {
            return Ok(order);
        }
        let finished = self.probe("fn main() {}\n", &passes::FLAGS)?;
        Ok(self
            .pass_order
            .get_or_init(|| Output::parse(&finished.stderr).passes))
    }

    /// Asks the compiler's `internal_features` lint, which the program may have turned off.
    pub(super) fn is_internal(&self, feature: &str) -> Result<bool> {
        let mut known = self
            .internal_features
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(&answer) = known.get(feature) {
            return Ok(answer);
        }
        let text = format!("#![feature({feature})]\nfn main() {{}}\n");
        let finished = self.probe(&text, &["--force-warn=internal_features"])?;
        let answer = Output::parse(&finished.stderr).has_code("internal_features");
        known.insert(feature.to_owned(), answer);
        Ok(answer)
    }

    fn unusable(&self, problem: &str) -> anyhow::Error {
        bad_input!(
            "the compiler `{}` {problem}\nIt ran with {} of memory and confinement `{}`. Raise `memory`, check \
             `flags`, or list what it needs under `readable`.",
            self.settings
                .rustc
                .as_deref()
                .or(self.settings.descriptor.as_deref())
                .unwrap_or("rustc"),
            bytesize::ByteSize(self.settings.memory),
            self.confinement(),
        )
    }
}
