//! All the compilers of a suite, at all its levels.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::differential::{self, Build};
use super::invocation::for_shell;
use super::output::Output;
use super::{BINARY, Internals, Judgement, Oracle, reduce};
use crate::error::bad_input;
use crate::process::TimeLimit;
use crate::record::{Outcome, Program, Verdict};
use crate::suite::{CompilerSettings, Differential};
use crate::syntax;

/// They would otherwise be on at level 0 alone, where an overflow would then be a one-sided panic.
const NO_DEBUG_CHECKS: &str = "-Cdebug-assertions=off";

pub struct Panel<'a> {
    /// The first is the one whose outcomes are counted.
    pub oracles: Vec<&'a Oracle>,
    pub differential: Option<&'a Differential>,
}

impl Oracle {
    fn at_level(&self, level: &[String]) -> CompilerSettings {
        let mut settings = self.settings.clone();
        settings.flags.extend(
            self.compiler
                .descriptor
                .is_none()
                .then(|| NO_DEBUG_CHECKS.to_owned()),
        );
        settings.flags.extend_from_slice(level);
        settings
    }
}

impl<'a> Panel<'a> {
    pub fn of(
        first: &'a Oracle,
        others: &'a [Oracle],
        differential: Option<&'a Differential>,
    ) -> Self {
        Self {
            oracles: [first].into_iter().chain(others).collect(),
            differential,
        }
    }

    fn levels(&self, oracle: &'a Oracle) -> &'a [Vec<String>] {
        match (self.differential, &oracle.compiler.descriptor) {
            (None, _) => &[],
            (Some(_), Some(descriptor)) => &descriptor.levels,
            (Some(settings), None) => &settings.levels,
        }
    }

    /// Refuses a compiler or a level under which no program could be built.
    pub fn self_test(&self) -> Result<()> {
        let empty = Program::default().with_text("fn main() {}\n".into());
        for oracle in &self.oracles {
            oracle.self_test()?;
            for level in self.levels(oracle) {
                let invocation = oracle.invocation(&empty, &oracle.linking(oracle.at_level(level)));
                let (finished, folder) =
                    oracle.compile(&invocation, &[], TimeLimit::Cpu(Duration::from_secs(60)))?;
                if !folder.path().join(BINARY).is_file() {
                    return Err(bad_input!(
                        "{} cannot build an empty program at the level `{}`:\n{}\nCorrect the level, or install a linker and list it under `readable`.",
                        oracle.compiler.version,
                        for_shell(level),
                        Output::parse(&finished.stderr).rendered().trim_end()
                    ));
                }
            }
        }
        Ok(())
    }

    /// A judgement for each compiler. Only a program that `is_deterministic` is run; what comes of
    /// that stands as the first compiler's.
    pub fn judge(
        &self,
        program: &Program,
        internals: Internals,
        is_deterministic: bool,
    ) -> Result<Vec<Judgement>> {
        let (mut judgements, mut builds) = (Vec::new(), Vec::new());
        for &oracle in &self.oracles {
            judgements.push(self.judge_on(
                oracle,
                program,
                internals,
                is_deterministic.then_some(&mut builds),
            )?);
        }
        let first = &mut judgements[0];
        let is_binary = || {
            self.oracles[0]
                .invocation(program, &self.oracles[0].settings)
                .is_guess
        };
        if let Some(settings) = self.differential
            && is_deterministic
            && first.verdict.outcome == Outcome::Accepted
            && is_binary()
            && let Some(found) = differential::compare(&builds, program, settings.timeout)?
        {
            *first = Judgement {
                elapsed: first.elapsed,
                ..found
            };
        }
        Ok(judgements)
    }

    /// Goes through the levels up to the first fault. A level that turns the program down is
    /// passed over: some errors show only with some optimisations.
    fn judge_on(
        &self,
        oracle: &'a Oracle,
        program: &Program,
        internals: Internals,
        mut builds: Option<&mut Vec<Build<'a>>>,
    ) -> Result<Judgement> {
        let plain = oracle.judge(program, internals)?;
        if plain.verdict.outcome != Outcome::Accepted {
            return Ok(plain);
        }
        for level in self.levels(oracle) {
            let settings = match builds {
                Some(_) => oracle.linking(oracle.at_level(level)),
                None => oracle.at_level(level),
            };
            let (mut built, folder) = oracle.build(program, &settings, internals)?;
            if built.verdict.signature.is_some() {
                built.verdict.level = Some(for_shell(level));
                return Ok(built);
            }
            if let Some(builds) = &mut builds
                && built.verdict.outcome == Outcome::Accepted
                && folder.path().join(BINARY).is_file()
            {
                let compiler = oracle
                    .settings
                    .name
                    .as_deref()
                    .filter(|_| self.oracles.len() > 1);
                let name = format!("{} {}", compiler.unwrap_or_default(), level.join(" "));
                builds.push(Build {
                    name: name.replace(char::is_control, " ").trim().to_owned(),
                    oracle,
                    folder,
                    command: built.command,
                });
            }
        }
        Ok(plain)
    }
}

/// A verdict with a signature, and what it takes to look for it again.
pub struct Fault<'a> {
    pub panel: &'a Panel<'a>,
    /// The compiler, by its place in the panel.
    pub place: usize,
    pub verdict: &'a Verdict,
}

impl Fault<'_> {
    pub fn oracle(&self) -> &Oracle {
        self.panel.oracles[self.place]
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
                .panel
                .judge(program, Internals::Expected, true)?
                .swap_remove(0)),
            false => Ok(self
                .oracle()
                .build(program, &self.settings(), Internals::Expected)?
                .0),
        }
    }

    /// Cutting up unsafe code gives undefined behaviour, which any two builds may differ on.
    pub fn can_be_reduced_in(&self, program: &Program) -> bool {
        let is_unsafe = |word: &&str| ["unsafe", "custom_mir", "no_mangle"].contains(word);
        !self.verdict.outcome.is_of_a_run() || !syntax::words(&program.text).iter().any(is_unsafe)
    }

    /// The smallest program found with the same signature. `took` is how long `program` compiles.
    pub fn reduce(
        &self,
        program: &Program,
        took: Duration,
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
        let holds = |candidate: &Program| {
            let mut invocation = oracle.invocation(candidate, &settings);
            let (mut finished, _) = oracle.compile(&invocation, extra, TimeLimit::Cpu(limit))?;
            if invocation.reconsider(&finished.stderr) {
                (finished, _) = oracle.compile(&invocation, extra, TimeLimit::Cpu(limit))?;
            }
            Ok(oracle
                .verdict(&finished, &Output::parse(&finished.stderr))?
                .signature
                == self.verdict.signature)
        };
        reduce::smallest(program, &holds, oracle.jobs(), deadline)
    }

    fn reduce_by_running(&self, program: &Program, deadline: Option<Instant>) -> Result<Program> {
        let started = Instant::now();
        self.look_in(program)?;
        // Many cuts make a program endless. That look ran each build several times, so half is ample.
        let hasty = self.panel.differential.map(|settings| Differential {
            timeout: settings.timeout.min(started.elapsed() / 2),
            ..settings.clone()
        });
        let panel = &Panel {
            oracles: self.panel.oracles.clone(),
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
                && Fault { panel, ..*self }
                    .look_in(candidate)?
                    .verdict
                    .signature
                    == self.verdict.signature)
        };
        reduce::smallest(program, &holds, self.oracle().jobs(), deadline)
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
