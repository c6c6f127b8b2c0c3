//! Shrinks a program while it keeps its symptom. The result depends on nothing but the program.

use std::time::Instant;

use anyhow::Result;

use super::symptom::Symptom;
use super::target::{FUELLED_RUN, Fate, Stage, Target};
use super::tried::Tried;
use super::worker::Builder;
use crate::language::gleam::reduction::{Draft, Grain, Values};
use crate::language::gleam::tidy;
use crate::util::error::Interrupted;
use crate::util::interrupt;

/// A reduction ends when it has tried this many programs, or has looked at this much text.
const MOST_TRIES: usize = 3000;
const MOST_BYTES: usize = 64 << 20;
const MOST_ECHOES: usize = 16;
/// While a program is longer, a fault that needs no run is reduced without values, which cost a run.
const WORTH_TRACING: usize = 300;

pub struct Reduction<'a, 'b> {
    pub best: String,
    builder: &'a mut Builder<'b>,
    pub symptom: Symptom,
    tried: &'a Tried,
    deadline: Option<Instant>,
    tries: usize,
    bytes: usize,
}

impl<'a, 'b> Reduction<'a, 'b> {
    pub fn new(
        program: &str,
        symptom: Symptom,
        builder: &'a mut Builder<'b>,
        tried: &'a Tried,
        deadline: Option<Instant>,
    ) -> Self {
        Self {
            best: program.to_owned(),
            builder,
            symptom,
            tried,
            deadline,
            tries: 0,
            bytes: 0,
        }
    }

    /// Fails with [`Interrupted`] at the deadline too. `best` is then the smallest program so far.
    pub fn run(&mut self) -> Result<()> {
        self.offer(tidy(&self.best))?;
        self.pass(Grain::Coarse, &Values::default())?;
        self.shrink()?;
        if self.finds_a_wrong_value()? {
            self.shrink()?;
        }
        Ok(())
    }

    /// A trap may only follow from a variable with the wrong value, and then has the same bug as programs
    /// that print one. If so, the reduction goes on with a program that does.
    fn finds_a_wrong_value(&mut self) -> Result<bool> {
        if !matches!(self.symptom, Symptom::Trap(..)) {
            return Ok(false);
        }
        let (text, trap) = (
            self.best.clone(),
            std::mem::replace(&mut self.symptom, Symptom::Mismatch),
        );
        let draft = Draft::new(&text);
        for edit in draft.echoes_of_variables().iter().take(MOST_ECHOES) {
            let candidate = draft.with(edit);
            if candidate != text && self.offer(candidate)? {
                return Ok(true);
            }
        }
        self.symptom = trap;
        Ok(false)
    }

    fn shrink(&mut self) -> Result<()> {
        loop {
            let draft = Draft::new(&self.best);
            if let Some(renamed) = draft.standard_names().map(|edit| draft.with(&edit)) {
                self.offer(renamed)?;
            }
            let values = self.values()?;
            if !self.pass(Grain::Fine, &values)? {
                return Ok(());
            }
        }
    }

    /// Lays the result out as `gleam format` does, unless that loses the symptom or adds lines.
    pub fn format(&mut self) -> Result<()> {
        match self.builder.formatted(&self.best)? {
            Some(formatted) if formatted.lines().count() <= self.best.lines().count() + 2 => {
                self.offer(formatted).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// The values of the expressions, on a target that can run the program.
    fn values(&mut self) -> Result<Values> {
        let target = match self.symptom {
            Symptom::BreaksTheCompiler(..) => return Ok(Values::default()),
            Symptom::Unloadable(..) if self.best.len() > WORTH_TRACING => {
                return Ok(Values::default());
            }
            Symptom::Unloadable(Target::Erlang, _) | Symptom::Trap(Target::Erlang, _) => {
                Target::JavaScript
            }
            _ => Target::Erlang,
        };
        Ok(self.builder.trace(&self.best, target, self.tried)?.0)
    }

    /// Tries the edits of each place in turn, and says whether any held.
    fn pass(&mut self, grain: Grain, values: &Values) -> Result<bool> {
        let (mut place, mut has_changed) = (0, false);
        'changed: loop {
            let text = self.best.clone();
            let draft = Draft::new(&text);
            let measure = draft.measure();
            while self.tries < MOST_TRIES
                && self.bytes < MOST_BYTES
                && let Some(edits) = draft.edits(place, grain, values)
            {
                interrupt::check()?;
                self.bytes += text.len() * (1 + edits.len());
                for candidate in edits.iter().map(|edit| draft.with(edit)) {
                    if Draft::new(&candidate).measure().improves_on(measure)
                        && self.offer(candidate)?
                    {
                        has_changed = true;
                        continue 'changed;
                    }
                }
                place += 1;
            }
            return Ok(has_changed);
        }
    }

    fn offer(&mut self, program: String) -> Result<bool> {
        if program == self.best {
            return Ok(true);
        }
        if self
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
        {
            return Err(Interrupted.into());
        }
        self.tries += 1;
        let key = (self.symptom.clone(), blake3::hash(program.as_bytes()));
        let holds = self
            .tried
            .has_symptom
            .get(key, || self.has_the_symptom(&program))?;
        if holds {
            self.best = program;
        }
        Ok(holds)
    }

    fn has_the_symptom(&mut self, program: &str) -> Result<bool> {
        let found = match self.symptom {
            Symptom::BreaksTheCompiler(target, _) => {
                Symptom::on(target, &self.builder.fate(program, target, Stage::Compile)?)
            }
            Symptom::Unloadable(target, _) => {
                Symptom::on(target, &self.builder.fate(program, target, Stage::Load)?)
            }
            // Most programs lose the symptom, so the second target is asked only if the first leaves hope.
            Symptom::Trap(Target::JavaScript, _) => {
                match self
                    .builder
                    .fate(program, Target::JavaScript, FUELLED_RUN)?
                {
                    trap @ Fate::Trapped { .. } => Symptom::of(&[
                        self.builder.fate(program, Target::Erlang, FUELLED_RUN)?,
                        trap,
                    ]),
                    _ => None,
                }
            }
            Symptom::Trap(..) | Symptom::Mismatch => {
                let erlang = self.builder.fate(program, Target::Erlang, FUELLED_RUN)?;
                match (&erlang, &self.symptom) {
                    (Fate::Trapped { .. }, Symptom::Trap(..))
                    | (Fate::Finished(_), Symptom::Mismatch) => Symptom::of(&[
                        erlang,
                        self.builder
                            .fate(program, Target::JavaScript, FUELLED_RUN)?,
                    ]),
                    _ => None,
                }
            }
        };
        Ok(found.as_ref() == Some(&self.symptom))
    }
}
