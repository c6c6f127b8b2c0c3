//! All the compilers of a suite, each at all the differential oracle's levels (sets of flags).

use std::time::Duration;

use anyhow::Result;

use super::compiler::BatchCompiler;
use super::differential::{self, Build};
use super::gleam::GleamOracle;
use super::invocation::for_shell;
use super::output::Output;
use super::{BINARY, Compiler, Internals, Judgement, Oracle};
use crate::process::TimeLimit;
use crate::record::{CompilerSettings, Differential, Outcome, Program, Verdict};
use crate::util::error::bad_input;

/// Debug assertions default to on only at opt-level 0, so an overflow would panic in one build
/// alone.
const NO_DEBUG_CHECKS: &str = "-Cdebug-assertions=off";

pub struct CompilerSet<'a> {
    /// The metrics count the outcomes of the first compiler.
    pub oracles: Vec<&'a Oracle>,
    pub differential: Option<&'a Differential>,
}

impl Oracle {
    pub fn at_level(&self, level: &[String]) -> CompilerSettings {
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

impl<'a> CompilerSet<'a> {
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

    /// Whether a program is compiled only once, as seeds are when they are screened.
    pub fn is_single_compile(&self) -> bool {
        self.oracles.len() == 1 && self.differential.is_none()
    }

    pub(super) fn for_gleam(&self) -> Option<GleamOracle<'a>> {
        self.oracles[0].for_gleam(self.differential)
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
        if let Some(gleam) = self.for_gleam() {
            return gleam.self_test();
        }
        let builds: usize = self
            .oracles
            .iter()
            .map(|oracle| self.levels(oracle).len())
            .sum();
        if self.differential.is_some() && builds < 2 {
            return Err(bad_input!(
                "there are no two builds to compare; add a compiler, or `levels` to the descriptor"
            ));
        }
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

    /// Compiles at each level until the first fault. A level that rejects the program is skipped,
    /// since some errors appear only with certain optimisations.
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

impl Compiler for CompilerSet<'_> {
    /// A judgement for each compiler. Only a program that `is_deterministic` is run, and the result
    /// of comparing its builds replaces the verdict of the first compiler that accepts it.
    fn judge(
        &self,
        program: &Program,
        internals: Internals,
        is_deterministic: bool,
    ) -> Result<Vec<Judgement>> {
        if let Some(gleam) = self.for_gleam() {
            return Ok(vec![gleam.judge(program)?]);
        }
        let (mut judgements, mut builds) = (Vec::new(), Vec::new());
        for &oracle in &self.oracles {
            judgements.push(self.judge_on(
                oracle,
                program,
                internals,
                is_deterministic.then_some(&mut builds),
            )?);
        }
        let is_accepted = |judgement: &Judgement| judgement.verdict.outcome == Outcome::Accepted;
        let accepting = || {
            self.oracles
                .iter()
                .zip(&judgements)
                .filter(|(_, judgement)| is_accepted(judgement))
        };
        let is_binary = || {
            self.oracles[0]
                .invocation(program, &self.oracles[0].settings)
                .assumes_binary
        };
        if let Some(settings) = self.differential
            && is_deterministic
            && let Some(first) = judgements.iter().position(is_accepted)
            && is_binary()
        {
            let planned: usize = accepting()
                .map(|(oracle, _)| self.levels(oracle).len())
                .sum();
            let found = differential::compare(&builds, program, settings.timeout)?;
            let first = &mut judgements[first];
            match found {
                Some(found) => {
                    *first = Judgement {
                        elapsed: first.elapsed,
                        ..found
                    }
                }
                None if builds.len() < planned => {
                    first.verdict = Verdict::new(Outcome::Inconclusive, None)
                }
                None => {}
            }
        }
        Ok(judgements)
    }

    fn in_batches(&self) -> Option<Box<dyn BatchCompiler + '_>> {
        Some(Box::new(self.for_gleam()?))
    }

    fn name(&self, place: usize) -> &str {
        self.oracles[place]
            .settings
            .name
            .as_deref()
            .unwrap_or_default()
    }

    fn jobs(&self) -> usize {
        self.oracles[0].jobs()
    }

    fn time_confirming(&self) -> Duration {
        self.oracles[0].slots.time_alone()
    }

    fn why_it_went_fresh(&self) -> Option<&str> {
        self.oracles
            .iter()
            .find_map(|oracle| oracle.why_it_went_fresh())
    }
}
