//! Shrinks a program while it keeps its symptom. The result depends on nothing but the program.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::Result;

use super::symptom::Symptom;
use super::target::{Fate, Stage, Target};
use super::worker::Bench;
use crate::language::gleam::reduction::{Draft, Grain, Values};
use crate::language::gleam::tidy;
use crate::util::error::Interrupted;

/// A reduction ends when it has tried this many programs, or has looked at this much text.
const MOST_TRIES: usize = 3000;
const MOST_BYTES: usize = 64 << 20;
/// An edit may make a program loop for ever. Erlang stops one after this many calls.
const FUEL: Option<u64> = Some(2_000_000);
const MOST_REMEMBERED: usize = 1 << 18;

/// Whether a program has a symptom. Reductions of one bug soon meet the same programs.
#[derive(Default)]
pub struct Tried(Mutex<HashMap<(Symptom, blake3::Hash), bool>>);

impl Tried {
    fn lock(&self) -> MutexGuard<'_, HashMap<(Symptom, blake3::Hash), bool>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Reduction<'a, 'b> {
    pub best: String,
    bench: &'a mut Bench<'b>,
    symptom: &'a Symptom,
    tried: &'a Tried,
    deadline: Option<Instant>,
    tries: usize,
    bytes: usize,
}

impl<'a, 'b> Reduction<'a, 'b> {
    pub fn new(
        program: &str,
        symptom: &'a Symptom,
        bench: &'a mut Bench<'b>,
        tried: &'a Tried,
        deadline: Option<Instant>,
    ) -> Self {
        Self {
            best: program.to_owned(),
            bench,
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
        loop {
            let draft = Draft::new(&self.best);
            if let Some(renamed) = draft.standard_names().map(|edit| draft.with(&edit)) {
                self.offer(renamed)?;
            }
            let values = self.values()?;
            if !self.pass(Grain::Fine, &values)? {
                if std::env::var_os("TRIES").is_some() {
                    eprintln!("TRIES {}", self.tries);
                }
                return Ok(());
            }
        }
    }

    /// Lays the result out as `gleam format` does, unless that loses the symptom or adds lines.
    pub fn format(&mut self) -> Result<()> {
        match self.bench.formatted(&self.best)? {
            Some(formatted) if formatted.lines().count() <= self.best.lines().count() + 2 => {
                self.offer(formatted).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// The values of the expressions, on a target that can run the program.
    pub fn values(&mut self) -> Result<Values> {
        let target = match self.symptom {
            Symptom::BreaksTheCompiler(..) => return Ok(Values::default()),
            Symptom::Unloadable(Target::Erlang, _) | Symptom::Trap(Target::Erlang, _) => {
                Target::JavaScript
            }
            _ => Target::Erlang,
        };
        let draft = Draft::new(&self.best);
        let Some(trace) = draft.trace().filter(|trace| !trace.edit.is_empty()) else {
            return Ok(Values::default());
        };
        let fate = self
            .bench
            .fate(&draft.with(&trace.edit), target, Stage::Run { fuel: FUEL })?;
        Ok(trace.values(fate.printed().unwrap_or_default()))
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
        let known = self.tried.lock().get(&key).copied();
        let holds = known.map_or_else(|| self.has_the_symptom(&program), Ok)?;
        let mut tried = self.tried.lock();
        if tried.len() >= MOST_REMEMBERED {
            tried.clear();
        }
        tried.insert(key, holds);
        if std::env::var("TRIES").is_ok_and(|v| v == "2") {
            eprintln!("--- {holds}\n{program}");
        }
        if holds {
            self.best = program;
        }
        Ok(holds)
    }

    fn has_the_symptom(&mut self, program: &str) -> Result<bool> {
        let found = match *self.symptom {
            Symptom::BreaksTheCompiler(target, _) => {
                Symptom::on(target, &self.bench.fate(program, target, Stage::Compile)?)
            }
            Symptom::Unloadable(target, _) => {
                Symptom::on(target, &self.bench.fate(program, target, Stage::Load)?)
            }
            Symptom::Trap(..) | Symptom::Mismatch => {
                let stage = Stage::Run { fuel: FUEL };
                let erlang = self.bench.fate(program, Target::Erlang, stage)?;
                let should_trap = matches!(self.symptom, Symptom::Trap(Target::Erlang, _));
                if erlang.printed().is_none()
                    || matches!(erlang, Fate::Trapped { .. }) != should_trap
                {
                    return Ok(false);
                }
                Symptom::of(&[erlang, self.bench.fate(program, Target::JavaScript, stage)?])
            }
        };
        Ok(found.as_ref() == Some(self.symptom))
    }
}
