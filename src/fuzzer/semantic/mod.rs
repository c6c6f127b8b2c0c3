//! A fuzzer that edits the syntax tree with what is in scope, and learns which edits pay.
//! docs/semantic.md describes it.

mod editor;
mod library;
mod rearranging;
mod schedule;
#[cfg(test)]
mod tests;
mod transplant;
mod visible;
mod writer;

use anyhow::{Context, Result};
use rand::seq::IndexedRandom;
use serde::Serialize;

use super::{Attempt, Backend, Candidate, Descendant, Entry, Fuzzer, JudgedProgram, TrialContext};
use crate::language::rust::editing::Edit;
use crate::language::rust::gates::FAR_REACHING;
use crate::language::rust::syntax::{self, ParsedFile};
use crate::model::{FillRequest, Filler, Shortcuts};
use crate::record::{Discard, Program};
use crate::suite::{Capabilities, Endpoint, Filling, FuzzerSettings, ModelChoice, Section};
use crate::util::random::{Rng, Stream};
use editor::{Change, Editor};
use library::{MUTATORS, Method};
use schedule::{Schedule, SeedPriors};

/// How many mutators one program goes through: one of these.
const STEPS: [usize; 8] = [1, 1, 1, 1, 2, 2, 2, 3];
/// How many mutators are tried in one step, since many find no place in a program.
const TRIES: usize = 16;

pub fn entry() -> Entry {
    Entry::new(
        "semantic",
        "Edits the syntax tree with what is in scope, and learns which edits pay",
        &[ModelChoice::KEYS, Endpoint::KEYS, Filling::KEYS].concat(),
        Settings::default(),
    )
}

#[derive(Clone, Default, Serialize)]
struct Settings {
    #[serde(flatten)]
    choice: Option<ModelChoice>,
    #[serde(flatten)]
    filling: Option<Filling>,
}

impl FuzzerSettings for Settings {
    fn read(&mut self, section: &Section) -> Result<()> {
        if section.get("model").is_some() {
            self.choice = Some(ModelChoice::read(section)?);
            self.filling = Some(Filling::read(section)?);
        }
        Ok(())
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            takes_feedback: true,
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
    schedule: Schedule<'a>,
    model: Option<(Box<dyn Filler>, &'a Filling)>,
    stream: Stream,
    attempts: u64,
}

impl Semantic<'_> {
    /// The text after one more mutator, and that mutator's name.
    fn step(&mut self, text: &str, rng: &mut Rng) -> Result<Option<(String, &'static str)>> {
        let Ok(file) = ParsedFile::new(text) else {
            return Ok(None);
        };
        for _ in 0..TRIES {
            let mutator = &MUTATORS[self.schedule.mutator(rng)];
            let mut editor = Editor {
                file: &file,
                donors: self.trial.seeds,
                unusable_gates: self.trial.unusable_gates,
                rng,
            };
            let change = match &mutator.method {
                Method::Write(templates) => editor.write(templates),
                Method::Code(change) => change(&mut editor),
                Method::Model => self.fill_a_hole(text, rng)?,
            };
            let Some((change, edited)) = change.and_then(|change| {
                let edited = change.apply(text)?;
                Some((change, edited))
            }) else {
                continue;
            };
            // Our parser does not know all the syntax that a gate allows.
            let parses =
                || ParsedFile::new(&edited).is_ok_and(|new| new.tree.errors <= file.tree.errors);
            if !syntax::same_tokens(text, &edited) && (!change.gates.is_empty() || parses()) {
                return Ok(Some((edited, &mutator.name)));
            }
        }
        Ok(None)
    }

    fn fill_a_hole(&mut self, text: &str, rng: &mut Rng) -> Result<Option<Change>> {
        let holes = syntax::holes(text).unwrap_or_default();
        let Some(((filler, filling), &hole)) = self.model.as_mut().zip(holes.choose(rng)) else {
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
        let (seed, descendant) = self.schedule.parent(&mut rng);
        let parent = Descendant::or_seed(&descendant, &self.trial.seeds[seed]);
        let (mut program, mut mutators) = (parent.clone(), Vec::new());
        for _ in 0..*STEPS.choose(&mut rng).unwrap_or(&1) {
            if let Some((text, mutator)) = self.step(&program.text, &mut rng)? {
                program.text = text;
                mutators.push(mutator.to_owned());
            }
        }
        if syntax::same_tokens(&program.text, &self.trial.seeds[seed].program.text) {
            return Ok(Some(Err(Discard::Unchanged).into()));
        }
        fit_edition(&mut program);
        let candidate = Candidate {
            program,
            parent: Some(seed),
            masked_descendant: descendant,
            mutators,
            ..Candidate::default()
        };
        Ok(Some(Ok(candidate).into()))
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
