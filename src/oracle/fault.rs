//! Reproduces a fault, and reduces its program.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::invocation::Invocation;
use super::output::Output;
use super::{Compiler, CompilerSet, Internals, Judgement, Oracle, reduce};
use crate::language::rust::syntax;
use crate::process::TimeLimit;
use crate::record::{CompilerSettings, Differential, Outcome, Program, Verdict};

/// rustc's error codes for a removed feature and for an unknown one.
const NO_SUCH_FEATURE: [&str; 2] = ["E0557", "E0635"];

/// The compile errors that a reduced program may have besides its fault.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AllowedErrors {
    Any,
    /// No errors, unless the original had some. Maintainers rank an ICE on valid code higher.
    NoneIfItHadNone,
}

/// A verdict with a signature, and the compilers needed to reproduce it.
pub struct Fault<'a> {
    pub compilers: &'a CompilerSet<'a>,
    /// The index in `compilers` of the compiler that gave the verdict.
    pub place: usize,
    pub verdict: &'a Verdict,
}

impl Fault<'_> {
    pub fn oracle(&self) -> &Oracle {
        self.compilers.oracles[self.place]
    }

    fn settings(&self) -> CompilerSettings {
        match self.verdict.level.as_deref().and_then(shlex::split) {
            Some(level) => self.oracle().at_level(&level),
            None => self.oracle().settings.clone(),
        }
    }

    /// The flags, beyond the suite's own, without which the fault does not appear.
    pub fn level_flags(&self) -> Vec<String> {
        self.settings()
            .flags
            .split_off(self.oracle().settings.flags.len())
    }

    /// Judges `program` with the compiler and flags that exposed the fault.
    pub fn judge(&self, program: &Program) -> Result<Judgement> {
        match self.verdict.outcome.is_from_execution() || !self.oracle().language().is_rust() {
            true => Ok(self
                .compilers
                .judge(program, Internals::Expected, true)?
                .swap_remove(self.place)),
            false => Ok(self
                .oracle()
                .build(program, &self.settings(), Internals::Expected)?
                .0),
        }
    }

    /// Why `found`, this compiler's verdict on `program`, does not show whether it has the bug.
    pub fn obstacle(&self, program: &Program, found: &Verdict) -> Result<Option<&'static str>> {
        if found.outcome != Outcome::Rejected {
            return Ok(None);
        }
        let empty = program.with_text(self.oracle().language().facts().empty_program.into());
        let lacks_feature = |verdict: &Verdict| {
            verdict
                .codes
                .iter()
                .any(|code| NO_SUCH_FEATURE.contains(&&**code))
        };
        Ok(
            if self.judge(&empty)?.verdict.outcome == Outcome::Rejected {
                Some("its flags or edition are refused")
            } else if lacks_feature(found) && !lacks_feature(self.verdict) {
                Some("it lacks a feature")
            } else {
                self.verdict
                    .outcome
                    .is_accepted()
                    .then_some("it was not run")
            },
        )
    }

    /// False for a miscompilation in unsafe code: reducing it could introduce undefined behaviour,
    /// on which any two builds may differ.
    pub fn can_be_reduced_in(&self, program: &Program) -> bool {
        let is_unsafe = |word: &&str| ["unsafe", "custom_mir", "no_mangle"].contains(word);
        !self.verdict.outcome.is_from_execution()
            || !self.oracle().language().is_rust()
            || !syntax::words(&program.text).iter().any(is_unsafe)
    }

    /// The smallest program found with the same signature. `took` and `stderr` come from compiling
    /// the original `program`.
    pub fn reduce(
        &self,
        program: &Program,
        (took, stderr): (Duration, &str),
        errors: AllowedErrors,
        deadline: Option<Instant>,
    ) -> Result<Program> {
        if let Some(gleam) = self.compilers.for_gleam() {
            return gleam.reduce(program, deadline);
        }
        if self.verdict.outcome.is_from_execution() {
            return self.reduce_by_running(program, deadline);
        }
        let (oracle, settings) = (self.oracle(), self.settings());
        let limit = TimeLimit::Cpu(settings.timeout.min(took * 10 + Duration::from_secs(1)));
        let compile = |invocation: &Invocation| match self.verdict.is_hang() {
            true => oracle.compile_watched(invocation),
            false => oracle.compile_quickly(invocation, limit),
        };
        // Returns whether the candidate has the fault, and whether it has compile errors.
        let check = |candidate: &Program| {
            let mut invocation = oracle.invocation(candidate, &settings);
            let (mut finished, _) = compile(&invocation)?;
            if invocation.fall_back_to_library(&finished.stderr) {
                (finished, _) = compile(&invocation)?;
            }
            let output = Output::parse(&finished.stderr);
            anyhow::Ok((
                oracle
                    .verdict(candidate, &finished, &output)?
                    .repeats(self.verdict),
                output.has_errors(),
            ))
        };
        let may_have_errors = errors == AllowedErrors::Any || check(program)?.1;
        let holds = |candidate: &Program| {
            check(candidate)
                .map(|(has_fault, has_errors)| has_fault && (may_have_errors || !has_errors))
        };
        reduce::smallest(
            program,
            &reduction_hint(stderr),
            &holds,
            oracle.jobs(),
            deadline,
        )
    }

    fn reduce_by_running(&self, program: &Program, deadline: Option<Instant>) -> Result<Program> {
        let started = Instant::now();
        self.judge(program)?;
        // Many cuts make a program loop for ever, so the timeout is shortened. The call above ran
        // each build several times, so half of its duration is ample for one run.
        let with_short_timeout = self.compilers.differential.map(|settings| Differential {
            timeout: settings.timeout.min(started.elapsed() / 2),
            ..settings.clone()
        });
        let compilers = &CompilerSet {
            oracles: self.compilers.oracles.clone(),
            differential: with_short_timeout.as_ref(),
        };
        let loops = |program: &Program| {
            syntax::words(&program.text)
                .iter()
                .filter(|word| **word == "loop")
                .count()
        };
        let holds = |candidate: &Program| {
            Ok(loops(candidate) <= loops(program)
                && Fault { compilers, ..*self }
                    .judge(candidate)?
                    .verdict
                    .signature
                    == self.verdict.signature)
        };
        reduce::smallest(program, "", &holds, self.oracle().jobs(), deadline)
    }

    /// The backtrace of an ICE, from compiling again with `RUST_BACKTRACE=1`.
    pub fn backtrace(&self, program: &Program) -> Result<Option<String>> {
        let (oracle, settings) = (self.oracle(), self.settings());
        if self.verdict.outcome != Outcome::Ice || !oracle.language().is_rust() {
            return Ok(None);
        }
        let mut invocation = oracle.invocation(program, &settings);
        invocation.wants_backtrace = true;
        let (finished, _) = oracle.compile(&invocation, &[], TimeLimit::Cpu(settings.timeout))?;
        let text = oracle
            .compiler
            .redact_sysroot(&Output::parse(&finished.stderr).rendered());
        let lines = text.lines().skip_while(|line| {
            *line != "stack backtrace:" && !line.trim_start().starts_with("0: ")
        });
        let frames: Vec<&str> = lines.take_while(|line| !line.is_empty()).collect();
        Ok((!frames.is_empty()).then(|| frames.join("\n")))
    }
}

/// The lines of an ICE's output that may name an item: the queries under way, and the quoted
/// source.
fn reduction_hint(stderr: &str) -> String {
    let lines = stderr.lines().skip_while(|line| {
        !line.contains("internal compiler error") && !line.contains("panicked at")
    });
    let may_name_an_item = |line: &&str| line.starts_with('#') || line.contains(" | ");
    let parts = lines
        .filter(may_name_an_item)
        .flat_map(|line| match line.starts_with('#') {
            true => Vec::from_iter(line.split('`').skip(1).step_by(2)),
            false => vec![line],
        });
    Vec::from_iter(parts).join(" ")
}
