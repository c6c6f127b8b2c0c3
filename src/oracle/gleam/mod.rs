//! The oracle for Gleam: compiles each program for Erlang and for JavaScript, loads both, and may run
//! and compare them. docs/gleam.md gives the rules.

mod reduce;
mod runtime;
mod symptom;
mod target;
mod tools;
mod tracing;
mod tried;
mod warm;
mod worker;

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::compiler::BatchCompiler;
use super::{Judgement, Oracle};
use crate::language::gleam::{constructs, echo};
use crate::record::{Differential, LanguageId, Outcome, Program, Verdict};
use crate::util::clock;
use crate::util::error::Interrupted;
use reduce::Reduction;
use symptom::Symptom;
use target::{Fate, Stage, Target};
pub use tools::Tools;
use tried::Tried;
use worker::{Builder, Worker};

/// With more, `gleam` starts no faster per program, and a trial would end later past its deadline.
const BATCH_SIZE: usize = 32;

pub struct Gleam {
    tools: Tools,
    idle: Mutex<Vec<Worker>>,
    tried: Tried,
}

/// A compiler for Gleam with its limits, and whether programs are run.
#[derive(Clone, Copy)]
pub struct GleamOracle<'a> {
    gleam: &'a Gleam,
    oracle: &'a Oracle,
    differential: Option<&'a Differential>,
}

impl Gleam {
    pub fn new(tools: Tools) -> Self {
        Self {
            tools,
            idle: Mutex::default(),
            tried: Tried::default(),
        }
    }
}

impl Oracle {
    /// `None` for a compiler of Rust.
    pub(super) fn for_gleam<'a>(
        &'a self,
        differential: Option<&'a Differential>,
    ) -> Option<GleamOracle<'a>> {
        Some(GleamOracle {
            gleam: self.gleam.as_ref()?,
            oracle: self,
            differential,
        })
    }
}

impl GleamOracle<'_> {
    fn stage(self) -> Stage {
        self.differential
            .map_or(Stage::Load, |_| Stage::Run { fuel: None })
    }

    fn with_a_builder<T>(self, work: impl FnOnce(&mut Builder) -> Result<T>) -> Result<T> {
        let _slot = self.oracle.slots.one();
        let Gleam { tools, idle, .. } = self.gleam;
        let idle = || idle.lock().unwrap_or_else(PoisonError::into_inner);
        let worker = idle().pop();
        let mut worker = worker.map_or_else(|| Worker::new(tools), Ok)?;
        let run_timeout = self
            .differential
            .map_or(Differential::default().timeout, |settings| settings.timeout);
        let done = work(&mut Builder {
            worker: &mut worker,
            tools,
            oracle: self.oracle,
            run_timeout,
            is_reducing: false,
        })?;
        idle().push(worker);
        Ok(done)
    }

    /// Fails unless a small program echoes its value on both targets.
    pub fn self_test(self) -> Result<()> {
        let test = |builder: &mut Builder| {
            for target in Target::BOTH {
                let fate = builder.fate(
                    "pub fn main() { echo 6 * 7 }\n",
                    target,
                    Stage::Run { fuel: None },
                )?;
                if !matches!(&fate, Fate::Finished(printed) if printed.ends_with("\n42\n")) {
                    return Err(self.oracle.unusable(&format!(
                        "cannot `echo` on {target}, which needs Gleam 1.9 or later: {}",
                        fate.in_words().trim_end()
                    )));
                }
            }
            Ok(())
        };
        self.with_a_builder(test)
    }

    pub fn judge(self, program: &Program) -> Result<Judgement> {
        Ok(self.judge_all(&[program], &|| false)?.remove(0))
    }

    fn fates_alone(self, program: &str, builder: &mut Builder) -> Result<[Fate; 2]> {
        let [erlang, javascript] =
            Target::BOTH.map(|target| builder.fate(program, target, self.stage()));
        Ok([erlang?, javascript?])
    }

    fn judgement(
        self,
        program: &str,
        fates: &[Fate; 2],
        elapsed: Duration,
        builder: &mut Builder,
    ) -> Result<Judgement> {
        let symptom = Symptom::of(fates);
        let verdict = match &symptom {
            None | Some(Symptom::BreaksTheCompiler(..)) => {
                symptom::plain_verdict(fates, self.differential.is_some())
            }
            Some(symptom) => {
                self.signed_by_reduction(program, symptom, &mut builder.for_reducing())?
            }
        };
        let (verb, targets) = match symptom {
            Some(Symptom::BreaksTheCompiler(target, _)) => ("build", vec![target]),
            Some(Symptom::Unloadable(target, _)) => ("run", vec![target]),
            _ => ("run", Target::BOTH.into()),
        };
        let said = targets
            .iter()
            .map(|&target| format!("== {target}: {}", fates[target as usize].in_words()));
        // The targets spell some equal values differently, so a reader needs to be told where to look.
        let difference = match fates {
            [Fate::Finished(one), Fate::Finished(other)] => echo::first_difference(one, other),
            _ => None,
        };
        let said = said
            .chain(difference.map(|index| {
                format!("== The first difference is in echo number {}.\n", index + 1)
            }));
        let commands = targets
            .iter()
            .map(|target| format!("\ngleam {verb} --target {}", target.flag()));
        Ok(Judgement {
            stderr: said.filter(|_| verdict.signature.is_some()).collect(),
            command: format!(
                "mkdir -p src && cp {} src/ && printf '{}' > gleam.toml{}",
                LanguageId::Gleam.file_name(target::MODULE),
                target::MANIFEST.replace('\n', r"\n"),
                String::from_iter(commands)
            ),
            verdict,
            elapsed,
        })
    }

    /// Wrong code has no place in the compiler to name it by. Its signature is its symptom, and the
    /// constructs that it cannot do without.
    fn signed_by_reduction(
        self,
        program: &str,
        symptom: &Symptom,
        builder: &mut Builder,
    ) -> Result<Verdict> {
        let mut reduction =
            Reduction::new(program, symptom.clone(), builder, &self.gleam.tried, None);
        reduction.run()?;
        let Reduction {
            best,
            symptom: left,
            ..
        } = reduction;
        if symptom.outcome().is_from_execution()
            && builder.may_differ_by_design(&best, &self.gleam.tried)?
        {
            return Ok(Verdict::new(Outcome::Inconclusive, None));
        }
        let constructs = match Vec::from_iter(constructs::of(&best)).join(", ") {
            none if none.is_empty() => "plain code".to_owned(),
            constructs => constructs,
        };
        Ok(Verdict::new(
            symptom.outcome(),
            Some(format!("{left}: {constructs}")),
        ))
    }

    /// The smallest program found with the same symptom. At the `deadline`, or on Ctrl-C, that is the
    /// smallest so far.
    pub fn reduce(self, program: &Program, deadline: Option<Instant>) -> Result<Program> {
        self.with_a_builder(|builder| {
            let Some(symptom) = Symptom::of(&self.fates_alone(&program.text, builder)?) else {
                return Ok(program.clone());
            };
            let builder = &mut builder.for_reducing();
            let mut reduction =
                Reduction::new(&program.text, symptom, builder, &self.gleam.tried, deadline);
            match reduction.run().and_then(|()| reduction.format()) {
                Err(error) if !error.is::<Interrupted>() => Err(error),
                _ => Ok(program.with_text(reduction.best)),
            }
        })
    }
}

impl BatchCompiler for GleamOracle<'_> {
    fn batch_size(&self) -> usize {
        BATCH_SIZE
    }

    /// Once it `is_late`, the judgements end before the next program that would have to be reduced.
    fn judge_all(
        &self,
        programs: &[&Program],
        is_late: &dyn Fn() -> bool,
    ) -> Result<Vec<Judgement>> {
        self.with_a_builder(|builder| {
            let (texts, started) = (
                Vec::from_iter(programs.iter().map(|program| &*program.text)),
                clock::now(),
            );
            let erlang = builder.fates(&texts, Target::Erlang, self.stage())?;
            let javascript = builder.fates(&texts, Target::JavaScript, self.stage())?;
            let (elapsed, mut judgements) =
                (clock::since(started) / texts.len() as u32, Vec::new());
            for (text, fates) in texts.iter().zip(erlang.into_iter().zip(javascript)) {
                let mut fates = <[Fate; 2]>::from(fates);
                match Symptom::of(&fates) {
                    None | Some(Symptom::BreaksTheCompiler(..)) => {}
                    Some(_) if is_late() => break,
                    // It counts only if the program has it alone, under the name that its report gives it.
                    Some(_) if texts.len() > 1 => fates = self.fates_alone(text, builder)?,
                    Some(_) => {}
                }
                judgements.push(self.judgement(text, &fates, elapsed, builder)?);
            }
            Ok(judgements)
        })
    }

    fn begin_trial(&self) {
        self.gleam.tried.clear();
    }
}
