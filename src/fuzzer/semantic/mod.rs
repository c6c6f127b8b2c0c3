//! A fuzzer that edits the syntax tree with what is in scope, and learns which edits pay.
//! docs/semantic.md describes it.

mod diagnosed;
mod editor;
mod library;
mod rearranging;
mod schedule;
#[cfg(test)]
mod tests;
mod transplant;
mod visible;
mod writer;

use std::time::Duration;

use anyhow::{Context, Result};
use rand::Rng as _;
use rand::seq::IndexedRandom;
use serde::Serialize;

use super::context::Diagnose;
use super::{Attempt, Backend, Candidate, Descendant, Entry, Fuzzer, JudgedProgram, TrialContext};
use crate::language::rust::diagnostics::CompileError;
use crate::language::rust::editing::Edit;
use crate::language::rust::gates::FAR_REACHING;
use crate::language::rust::syntax::{self, ParsedFile};
use crate::model::{FillRequest, Filler, Shortcuts};
use crate::record::{Discard, Hole, LanguageId, Program};
use crate::suite::{Capabilities, Endpoint, Filling, FuzzerSettings, ModelChoice, Section, Value};
use crate::util::clock;
use crate::util::random::{Rng, Stream};
use diagnosed::Aim;
use editor::{Change, Editor};
use library::{MUTATORS, Method};
use schedule::{Parent, Schedule, SeedPriors};

/// How many mutators one program goes through: one of these.
const STEPS: [usize; 8] = [1, 1, 1, 1, 2, 2, 2, 3];
/// How many mutators are tried in one step, since many find no place in a program.
const TRIES: usize = 48;
/// The share of programs that are led by their parent's errors, if it has any.
const SHARE_LED_BY_ERRORS: f64 = 0.7;
/// The share of those that follow a suggestion, while there is a new one. The others edit at an error.
const SHARE_OF_SUGGESTIONS: f64 = 0.6;
/// At an error, a mutator that is not [plausible](library::Mutator::is_plausible) is used this often when drawn.
const CHANCE_OF_IMPLAUSIBLE: f64 = 0.2;

/// The names in a record's `mutators` for following a suggestion, and for editing at an error.
const SUGGESTION: &str = "suggestion";
const AT_ERROR: &str = "at-error";

pub fn entry() -> Entry {
    Entry::new(
        "semantic",
        "Edits the syntax tree with what is in scope, and learns which edits pay",
        &[
            &["read_errors"],
            ModelChoice::KEYS,
            Endpoint::KEYS,
            Filling::KEYS,
        ]
        .concat(),
        Settings {
            read_errors: true,
            choice: None,
            filling: None,
        },
    )
}

#[derive(Clone, Serialize)]
struct Settings {
    read_errors: bool,
    #[serde(flatten)]
    choice: Option<ModelChoice>,
    #[serde(flatten)]
    filling: Option<Filling>,
}

impl FuzzerSettings for Settings {
    fn read(&mut self, section: &Section) -> Result<()> {
        section.set("read_errors", &mut self.read_errors, Value::boolean)?;
        if section.get("model").is_some() {
            self.choice = Some(ModelChoice::read(section)?);
            self.filling = Some(Filling::read(section)?);
        }
        Ok(())
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            takes_feedback: true,
            language: Some(LanguageId::Rust),
            ..Capabilities::default()
        }
    }

    fn model(&self) -> Option<(&ModelChoice, &Filling)> {
        self.choice.as_ref().zip(self.filling.as_ref())
    }

    fn model_mut(&mut self) -> Option<&mut ModelChoice> {
        self.choice.as_mut()
    }

    fn why_ignored(&self, key: &str) -> Option<&'static str> {
        let is_of_model = [ModelChoice::KEYS, Endpoint::KEYS, Filling::KEYS]
            .concat()
            .contains(&key);
        (is_of_model && self.choice.is_none()).then_some("without a `model`")
    }
}

impl Backend for Settings {
    fn start<'a>(&'a self, trial: TrialContext<'a>) -> Result<Box<dyn Fuzzer + 'a>> {
        let priors = trial.corpus_index(|seeds| Ok(SeedPriors::of(seeds, trial.unusable_gates)))?;
        let model = |filling| {
            let engine = trial.engine.context("the model is not loaded")?;
            anyhow::Ok((engine.filler(filling)?, filling))
        };
        Ok(Box::new(Semantic {
            schedule: Schedule::new(trial.seeds, priors, self.choice.is_some()),
            model: self.filling.as_ref().map(model).transpose()?,
            stream: trial.own,
            attempts: 0,
            diagnose: trial.diagnose.filter(|_| self.read_errors),
            trial,
        }))
    }

    fn gates(&self) -> Vec<&'static str> {
        library::gates()
            .chain(FAR_REACHING.iter().copied())
            .collect()
    }
}

struct Semantic<'a> {
    trial: TrialContext<'a>,
    diagnose: Option<Diagnose<'a>>,
    schedule: Schedule<'a>,
    model: Option<(Box<dyn Filler>, &'a Filling)>,
    stream: Stream,
    attempts: u64,
}

impl<'a> Semantic<'a> {
    fn editor<'e>(&self, file: &'e ParsedFile<'e>, rng: &'e mut Rng) -> Editor<'e>
    where
        'a: 'e,
    {
        Editor {
            file,
            donors: self.trial.seeds,
            unusable_gates: self.trial.unusable_gates,
            aim: None,
            mentions: Default::default(),
            rng,
        }
    }

    /// The text after one more mutator, and that mutator's name. It edits at one of `errors`, if there are any.
    fn step(
        &mut self,
        text: &str,
        errors: &[CompileError],
        rng: &mut Rng,
    ) -> Result<Option<(String, &'static str)>> {
        let Ok(file) = ParsedFile::new(text) else {
            return Ok(None);
        };
        let aim = Aim::at_one_of(errors, text, rng);
        for _ in 0..TRIES {
            let mutator = &MUTATORS[self.schedule.mutator(rng)];
            if aim.is_some() && !mutator.is_plausible() && !rng.random_bool(CHANCE_OF_IMPLAUSIBLE) {
                continue;
            }
            let mut editor = Editor {
                aim: aim.clone(),
                ..self.editor(&file, rng)
            };
            let change = match &mutator.method {
                Method::Write(templates) => editor.write(templates),
                Method::Code(change) => change(&mut editor),
                Method::Model => match editor
                    .place(&syntax::holes(text).unwrap_or_default(), |hole| {
                        hole.start..hole.end
                    }) {
                    Some(hole) => self.fill(text, hole, rng)?,
                    None => None,
                },
            };
            if let Some(edited) = change.and_then(|change| change.apply_if_it_parses(&file)) {
                return Ok(Some((edited, &mutator.name)));
            }
        }
        Ok(None)
    }

    /// The parent's errors, or none if they are not to lead this program, and the time of any compile.
    fn leading_errors<'p>(
        &self,
        seed: usize,
        parent: &'p Parent,
        rng: &mut Rng,
    ) -> Result<(&'p [CompileError], Duration)> {
        // Most seeds of a large corpus are tried once, which is not worth a second compile.
        let is_led = rng.random_bool(SHARE_LED_BY_ERRORS) && self.schedule.has_tried(seed);
        let Some(diagnose) = self.diagnose.filter(|_| is_led) else {
            return Ok((&[], Duration::ZERO));
        };
        if let Some(errors) = parent.errors.get() {
            return Ok((errors, Duration::ZERO));
        }
        let (errors, time) = diagnose(Descendant::or_seed(
            &parent.descendant,
            &self.trial.seeds[seed],
        ))?;
        Ok((parent.errors.get_or_init(|| errors), time))
    }

    /// The text after an edit that one of `errors` leads to, with the names of its mutators.
    fn step_led_by(
        &mut self,
        errors: &[CompileError],
        seed: usize,
        program: &Program,
        rng: &mut Rng,
    ) -> Result<Option<(String, Vec<&'static str>)>> {
        if errors.is_empty() {
            return Ok(None);
        }
        if rng.random_bool(SHARE_OF_SUGGESTIONS)
            && let Ok(file) = ParsedFile::new(&program.text)
            && let Some(change) =
                diagnosed::follow_suggestions(&mut self.editor(&file, rng), errors)
            && let Some(text) = change.apply_if_it_parses(&file)
            && !self.schedule.has_tried_repair(seed, &text)
        {
            return Ok(Some((text, vec![SUGGESTION])));
        }
        let aimed = self.step(&program.text, errors, rng)?;
        Ok(aimed.map(|(text, mutator)| (text, vec![AT_ERROR, mutator])))
    }

    fn mutate(
        &mut self,
        (seed, parent): (usize, &Parent),
        mut steps: usize,
        errors: &[CompileError],
        rng: &mut Rng,
    ) -> Result<Result<Candidate, Discard>> {
        let mut program = Descendant::or_seed(&parent.descendant, &self.trial.seeds[seed]).clone();
        let mut mutators = Vec::new();
        if let Some(led) = self.step_led_by(errors, seed, &program, rng)? {
            // A second edit would as a rule bring an error of its own.
            ((program.text, mutators), steps) = (led, 0);
        }
        for _ in 0..steps {
            if let Some((text, mutator)) = self.step(&program.text, &[], rng)? {
                program.text = text;
                mutators.push(mutator);
            }
        }
        if syntax::same_tokens(&program.text, &self.trial.seeds[seed].program.text) {
            return Ok(Err(Discard::Unchanged));
        }
        fit_edition(&mut program);
        let candidate = Candidate {
            program,
            parent: Some(seed),
            masked_descendant: parent.descendant.clone(),
            mutators: mutators.into_iter().map(String::from).collect(),
            ..Candidate::default()
        };
        Ok(Ok(candidate))
    }

    fn fill(&mut self, text: &str, hole: Hole, rng: &mut Rng) -> Result<Option<Change>> {
        let Some((filler, filling)) = self.model.as_mut() else {
            return Ok(None);
        };
        let request = FillRequest {
            id: self.attempts,
            hole,
            sampling: filling.sampling,
            rng: rand::SeedableRng::from_rng(rng),
            shortcuts: Shortcuts::default(),
        };
        filler.submit(text, vec![request])?;
        loop {
            crate::util::interrupt::check()?;
            if let Some(fill) = filler.step()?.pop() {
                return Ok(fill
                    .is_closed
                    .then(|| Edit::new(hole.start..hole.end, fill.text).into()));
            }
        }
    }
}

/// Raises the program's edition to the first that has the keywords it uses.
fn fit_edition(program: &mut Program) {
    let words = syntax::words(&program.text);
    let needed = |pair: &[&str]| match pair {
        ["gen", "fn" | "{"] => 2024,
        ["async", "fn" | "{" | "move" | "|"] | [".", "await"] | ["try", "{"] => 2018,
        _ => 2015,
    };
    let edition = words
        .windows(2)
        .map(needed)
        .fold(program.options.edition, u16::max);
    program.options.edition = edition;
}

impl Fuzzer for Semantic<'_> {
    fn next(&mut self, _: u64) -> Result<Option<Attempt>> {
        let mut rng = self.stream.at(self.attempts).rng();
        self.attempts += 1;
        let (seed, parent) = self.schedule.parent(&mut rng);
        let steps = *STEPS.choose(&mut rng).unwrap_or(&1);
        let (errors, compile_time) = self.leading_errors(seed, &parent, &mut rng)?;
        // Waiting for a slot or a turn is not time spent generating.
        let (_turn, started) = (self.trial.pace.turn()?, clock::now());
        let result = self.mutate((seed, &parent), steps, errors, &mut rng)?;
        let time = Some(compile_time + clock::since(started));
        Ok(Some(Attempt {
            result,
            time,
            tokens: None,
        }))
    }

    /// Asking for errors waits for a slot, which must not be done during a turn.
    fn paces_itself(&self) -> bool {
        true
    }

    /// An attempt depends only on its number and on feedback, which a resumed trial is given again.
    fn skip(&mut self) -> Result<()> {
        self.attempts += 1;
        Ok(())
    }

    fn feedback(&mut self, program: &JudgedProgram) {
        self.schedule.learn(program);
    }
}
