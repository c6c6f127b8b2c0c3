//! One compiler: how it is started afresh for a program, and the judgement on what it did.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::gleam::{Gleam, Tools};
use super::invocation::{ENVIRONMENT, Invocation};
use super::output::Output;
use super::warm::WarmPool;
use super::{Internals, Judgement, OUTPUT_BYTES, Toolchain, classify, hang, passes, reportable};
use crate::language::rust::diagnostics::{self, CompileError};
use crate::process::{self, Exit, Finished, Job, Sandbox, Slots, TimeLimit};
use crate::record::{
    CompilerInfo, CompilerSettings, HUGE_VALUE, LanguageId, Outcome, PROGRAM_FILE, Program,
};
use crate::util::error::bad_input;

/// Raise this whenever the same compile could get a different verdict, to invalidate cached
/// verdicts.
const RULES_VERSION: u32 = 2;

pub struct Oracle {
    pub compiler: Toolchain,
    pub settings: CompilerSettings,
    pub(super) sandbox: Option<Arc<Sandbox>>,
    pub(super) warm: WarmPool,
    /// Set for a compiler of Gleam, which is started and judged in its own way.
    pub(super) gleam: Option<Gleam>,
    pub(super) slots: Arc<Slots>,
    pub(super) inherited_limits: BTreeMap<String, String>,
    pass_order: OnceLock<Vec<String>>,
    internal_features: Mutex<HashMap<String, bool>>,
}

impl Oracle {
    /// Relative paths in `settings` start at `base`.
    pub fn new(settings: &CompilerSettings, base: &Path, slots: Arc<Slots>) -> Result<Self> {
        let tools = settings
            .gleam
            .as_ref()
            .map(|name| Tools::find(name, base))
            .transpose()?;
        let compiler = match &tools {
            Some(tools) => Toolchain::of_gleam(tools),
            None => Toolchain::of(settings, base)?,
        };
        let mut readable = compiler.readable.clone();
        for path in &settings.readable {
            let found = process::resolve(path, base).canonicalize();
            readable.push(
                found
                    .map_err(|error| bad_input!("`readable` names {path}: {error}; correct it"))?,
            );
        }
        Ok(Self {
            sandbox: Sandbox::new(settings.confinement, &readable)?.map(Arc::new),
            warm: WarmPool::default(),
            gleam: tools.map(Gleam::new),
            compiler,
            settings: settings.clone(),
            slots,
            inherited_limits: process::inherited_limits(settings.memory, settings.timeout),
            pass_order: OnceLock::new(),
            internal_features: Mutex::default(),
        })
    }

    pub fn language(&self) -> LanguageId {
        self.gleam
            .as_ref()
            .map_or(LanguageId::Rust, |_| LanguageId::Gleam)
    }

    pub fn confinement(&self) -> &'static str {
        self.sandbox.as_deref().map_or("none", Sandbox::name)
    }

    pub fn info(&self) -> Result<CompilerInfo> {
        let Toolchain { version, host, .. } = &self.compiler;
        Ok(CompilerInfo {
            name: self.settings.name.clone(),
            version: version.clone(),
            host: host.clone(),
            hash: self.compiler.hash()?,
            inherited_limits: self.inherited_limits.clone(),
        })
    }

    pub fn jobs(&self) -> usize {
        self.slots.total()
    }

    /// A hash of everything that a verdict depends on, apart from the program.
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
            &self.inherited_limits,
        );
        Ok(crate::record::short_hash(blake3::hash(
            &serde_json::to_vec(&parts)?,
        )))
    }

    /// Fails if the compiler cannot compile even an empty program with these settings.
    pub fn self_test(&self) -> Result<()> {
        if let Some(gleam) = self.for_gleam(None) {
            return gleam.self_test();
        }
        let finished = self.probe("fn main() {}\n", &[])?;
        let output = Output::parse(&finished.stderr);
        if matches!(
            self.verdict(&Program::default(), &finished, &output)?
                .outcome,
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
        match self.for_gleam(None) {
            Some(gleam) => gleam.judge(program),
            None => Ok(self.build(program, &self.settings, internals)?.0),
        }
    }

    /// What the compiler has against a program, and how long the compile took. A descriptor's compiler
    /// is not asked.
    pub fn errors(&self, program: &Program) -> Result<(Vec<CompileError>, Duration)> {
        if self.compiler.descriptor.is_some() {
            return Ok(Default::default());
        }
        let mut invocation = self.invocation(program, &self.settings);
        let (finished, _) = self.compile_as_binary_or_library(&mut invocation)?;
        Ok((
            diagnostics::errors(program, &finished.stderr),
            finished.elapsed,
        ))
    }

    /// Judges with the flags and the `emit` of `settings`, and keeps what the compiler wrote.
    pub(super) fn build(
        &self,
        program: &Program,
        settings: &CompilerSettings,
        internals: Internals,
    ) -> Result<(Judgement, TempDir)> {
        let mut invocation = self.invocation(program, settings);
        let (finished, folder) = self.compile_as_binary_or_library(&mut invocation)?;
        let output = Output::parse(&finished.stderr);
        let (mut verdict, mut stderr) = (self.verdict(program, &finished, &output)?, String::new());
        if verdict.reportable
            && self.compiler.foreign_descriptor().is_none()
            && let Some(reason) =
                reportable::why_unreportable(self, &invocation, &verdict, &output, internals)?
        {
            verdict.mark_unreportable(&reason);
        }
        if verdict.is_hang() && hang::reserved_a_huge_value(&finished.samples) {
            verdict.mark_unreportable(HUGE_VALUE);
        }
        if verdict.signature.is_some() {
            stderr = self.compiler.redact_sysroot(&output.rendered());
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

    fn compile_as_binary_or_library(
        &self,
        invocation: &mut Invocation,
    ) -> Result<(Finished, TempDir)> {
        let first = self.compile_confirming_hang(invocation)?;
        match invocation.fall_back_to_library(&first.0.stderr) {
            true => self.compile_confirming_hang(invocation),
            false => Ok(first),
        }
    }

    fn compile_confirming_hang(&self, invocation: &Invocation) -> Result<(Finished, TempDir)> {
        let slot = self.slots.one();
        let first = self.compile_quickly(invocation, TimeLimit::Wall(self.settings.timeout))?;
        drop(slot);
        if !self.reached_a_limit(&first.0) {
            return Ok(first);
        }
        // Other jobs may have taken the time or the memory, so retry with none running.
        let _alone = self.slots.alone();
        self.compile_watched(invocation)
    }

    /// Compiles with a limit on processor time, and records what is needed to sign a hang.
    pub(super) fn compile_watched(&self, invocation: &Invocation) -> Result<(Finished, TempDir)> {
        let flags = match self.pass_order()? {
            [] => &[][..],
            _ => &passes::FLAGS,
        };
        let watched = Invocation {
            is_watched: true,
            ..invocation.clone()
        };
        self.compile(&watched, flags, TimeLimit::Cpu(self.settings.timeout))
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

    pub(super) fn arguments<'a>(
        &self,
        invocation: &'a Invocation,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        // With JSON diagnostics, text quoted from the program cannot be mistaken for compiler
        // output.
        let format = self
            .compiler
            .descriptor
            .is_none()
            .then_some("--error-format=json");
        invocation
            .arguments
            .iter()
            .map(String::as_str)
            .chain(format)
    }

    /// All but the variables that name a compile's own files.
    pub(super) fn environment(&self, wants_backtrace: bool) -> Vec<(OsString, OsString)> {
        let backtrace = ("RUST_BACKTRACE", if wants_backtrace { "1" } else { "0" });
        let own = ENVIRONMENT.into_iter().chain([backtrace]);
        let own = own.map(|(key, value)| (key.into(), value.into()));
        self.compiler
            .environment
            .iter()
            .cloned()
            .chain(own)
            .collect()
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
        // The directives are written too, so that line numbers in a finding's stderr match its
        // file.
        std::fs::write(folder.join(PROGRAM_FILE), invocation.program.to_file()).with_context(
            || {
                format!(
                    "cannot write to {}; free some space, or set TMPDIR",
                    folder.display()
                )
            },
        )?;
        let is_rustc = self.compiler.descriptor.is_none();
        let mut env = self.environment(invocation.wants_backtrace);
        env.push(("TMPDIR".into(), folder.into()));
        env.extend(profile.map(|name| ("LLVM_PROFILE_FILE".into(), name.into())));
        let job = Job {
            program: self.compiler.executable.clone(),
            args: self
                .arguments(invocation)
                .map(Into::into)
                .chain(extra.iter().map(Into::into))
                .collect(),
            env,
            folder: folder.into(),
            time,
            memory: Some(self.settings.memory),
            output: OUTPUT_BYTES,
            sandbox: self.sandbox.as_deref(),
            cancel: None,
        };
        let finished = if invocation.is_watched {
            job.run_sampled()?
        } else {
            job.run()?
        };
        // The shell and the loader use these exit codes when the compiler never started.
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

    /// The passes of a full compile, in the order they end. Empty if the compiler cannot list them.
    pub(super) fn pass_order(&self) -> Result<&[String]> {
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

    /// Tests the feature against rustc's `internal_features` lint in a separate program, since the
    /// fuzzed one may have turned that lint off.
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

    pub(super) fn unusable(&self, problem: &str) -> anyhow::Error {
        bad_input!(
            "the compiler `{}` {problem}\nIt ran with {} of memory and confinement `{}`. Raise `memory`, check \
             `flags`, or list what it needs under `readable`.",
            self.settings
                .rustc
                .as_deref()
                .or(self.settings.descriptor.as_deref())
                .or(self.settings.gleam.as_deref())
                .unwrap_or("rustc"),
            bytesize::ByteSize(self.settings.memory),
            self.confinement(),
        )
    }
}
