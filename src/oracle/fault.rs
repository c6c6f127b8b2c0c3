//! A fault that has been found: looking for it again, and making its program smaller.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::output::Output;
use super::{Compiler, CompilerSet, Internals, Judgement, Oracle, reduce};
use crate::language::rust::syntax;
use crate::process::TimeLimit;
use crate::record::{CompilerSettings, Differential, Outcome, Program, Verdict};

/// A feature that has been removed, and one that is not known.
const NO_SUCH_FEATURE: [&str; 2] = ["E0557", "E0635"];

/// The errors that a reduced program may have beside its fault.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Errors {
    Any,
    /// Maintainers rank an ICE on valid code above one that follows an error.
    NoneIfItHadNone,
}

/// A verdict with a signature, and what it takes to look for it again.
pub struct Fault<'a> {
    pub compilers: &'a CompilerSet<'a>,
    /// The compiler, by its place among `compilers`.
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

    /// Judges `program` in the way that brought the fault out.
    pub fn look_in(&self, program: &Program) -> Result<Judgement> {
        match self.verdict.outcome.is_of_a_run() {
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

    /// What kept this compiler, whose verdict on `program` was `found`, from meeting the fault.
    pub fn obstacle(&self, program: &Program, found: &Verdict) -> Result<Option<&'static str>> {
        if found.outcome != Outcome::Rejected {
            return Ok(None);
        }
        let empty = program.with_text("fn main() {}\n".into());
        let lacks_feature = |verdict: &Verdict| {
            verdict
                .codes
                .iter()
                .any(|code| NO_SUCH_FEATURE.contains(&&**code))
        };
        Ok(
            if self.look_in(&empty)?.verdict.outcome == Outcome::Rejected {
                Some("its flags or edition are refused")
            } else if lacks_feature(found) && !lacks_feature(self.verdict) {
                Some("it lacks a feature")
            } else {
                self.verdict
                    .outcome
                    .is_of_a_run()
                    .then_some("it was not run")
            },
        )
    }

    /// Cutting up unsafe code gives undefined behaviour, which any two builds may differ on.
    pub fn can_be_reduced_in(&self, program: &Program) -> bool {
        let is_unsafe = |word: &&str| ["unsafe", "custom_mir", "no_mangle"].contains(word);
        !self.verdict.outcome.is_of_a_run() || !syntax::words(&program.text).iter().any(is_unsafe)
    }

    /// The smallest program found with the same signature. `took` and `stderr` are of its compile.
    pub fn reduce(
        &self,
        program: &Program,
        (took, stderr): (Duration, &str),
        errors: Errors,
        deadline: Option<Instant>,
    ) -> Result<Program> {
        if self.verdict.outcome.is_of_a_run() {
            return self.reduce_by_running(program, deadline);
        }
        let (oracle, settings) = (self.oracle(), self.settings());
        let (limit, extra) = match self.verdict.outcome {
            Outcome::Hang => (settings.timeout, oracle.pass_flags()?),
            _ => (
                settings.timeout.min(took * 10 + Duration::from_secs(1)),
                &[][..],
            ),
        };
        // Whether it has the fault, and whether it has an error too.
        let look = |candidate: &Program| {
            let mut invocation = oracle.invocation(candidate, &settings);
            let (mut finished, _) = oracle.compile(&invocation, extra, TimeLimit::Cpu(limit))?;
            if invocation.reconsider(&finished.stderr) {
                (finished, _) = oracle.compile(&invocation, extra, TimeLimit::Cpu(limit))?;
            }
            let output = Output::parse(&finished.stderr);
            anyhow::Ok((
                oracle.verdict(&finished, &output)?.signature == self.verdict.signature,
                output.has_errors(),
            ))
        };
        let may_have_errors = errors == Errors::Any || look(program)?.1;
        let holds = |candidate: &Program| {
            look(candidate)
                .map(|(has_fault, has_errors)| has_fault && (may_have_errors || !has_errors))
        };
        reduce::smallest(program, &clue(stderr), &holds, oracle.jobs(), deadline)
    }

    fn reduce_by_running(&self, program: &Program, deadline: Option<Instant>) -> Result<Program> {
        let started = Instant::now();
        self.look_in(program)?;
        // Many cuts make a program endless. That look ran each build several times, so half is ample.
        let hasty = self.compilers.differential.map(|settings| Differential {
            timeout: settings.timeout.min(started.elapsed() / 2),
            ..settings.clone()
        });
        let compilers = &CompilerSet {
            oracles: self.compilers.oracles.clone(),
            differential: hasty.as_ref(),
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
                    .look_in(candidate)?
                    .verdict
                    .signature
                    == self.verdict.signature)
        };
        reduce::smallest(program, "", &holds, self.oracle().jobs(), deadline)
    }

    /// The frames that an ICE prints when it is asked to.
    pub fn backtrace(&self, program: &Program) -> Result<Option<String>> {
        let (oracle, settings) = (self.oracle(), self.settings());
        if self.verdict.outcome != Outcome::Ice {
            return Ok(None);
        }
        let mut invocation = oracle.invocation(program, &settings);
        invocation.wants_backtrace = true;
        let (finished, _) = oracle.compile(&invocation, &[], TimeLimit::Cpu(settings.timeout))?;
        let text = oracle
            .compiler
            .without_its_path(&Output::parse(&finished.stderr).rendered());
        let lines = text.lines().skip_while(|line| {
            *line != "stack backtrace:" && !line.trim_start().starts_with("0: ")
        });
        let frames: Vec<&str> = lines.take_while(|line| !line.is_empty()).collect();
        Ok((!frames.is_empty()).then(|| frames.join("\n")))
    }
}

/// The lines of an ICE's output that may name an item: the queries under way, and the quoted source.
fn clue(stderr: &str) -> String {
    let lines = stderr.lines().skip_while(|line| {
        !line.contains("internal compiler error") && !line.contains("panicked at")
    });
    let is_telling = |line: &&str| line.starts_with('#') || line.contains(" | ");
    let parts = lines
        .filter(is_telling)
        .flat_map(|line| match line.starts_with('#') {
            true => Vec::from_iter(line.split('`').skip(1).step_by(2)),
            false => vec![line],
        });
    Vec::from_iter(parts).join(" ")
}
