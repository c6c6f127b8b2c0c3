//! ClozeMaster: a language model refills what stood between a pair of brackets.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::{Context, Result};
use rand::Rng as _;
use serde::Serialize;

use super::backend::PATIENCE_OF_SLOW;
use super::mask::Mask;
use super::masks::Masks;
use super::shortcuts::{FirstAttempts, ProgramShortcuts};
use super::{Attempt, Backend, Entry, Fuzzer, JudgedProgram, Pace, TrialContext};
use crate::corpus::Seed;
use crate::model::{Fill, FillRequest, Filler};
use crate::record::{Discard, Masking, ShortcutSettings, Tokens, Unclosed};
use crate::suite::{Capabilities, Endpoint, Filling, FuzzerSettings, ModelChoice, Section, Value};
use crate::util::random::Stream;

pub fn entry() -> Entry {
    let keys = [
        ModelChoice::KEYS,
        Endpoint::KEYS,
        Filling::KEYS,
        &["keep_unclosed", "checkpoints"],
        ShortcutSettings::KEYS,
        Masking::KEYS,
    ];
    Entry::new(
        "cloze",
        "ClozeMaster: a language model refills what stood between a pair of brackets",
        &keys.concat(),
        Settings::default(),
    )
}

#[derive(Clone, Default, Serialize)]
struct Settings {
    #[serde(flatten)]
    choice: ModelChoice,
    #[serde(flatten)]
    filling: Filling,
    #[serde(flatten)]
    unclosed: Unclosed,
    #[serde(flatten)]
    shortcuts: ShortcutSettings,
    #[serde(flatten)]
    masking: Masking,
}

impl FuzzerSettings for Settings {
    fn read(&mut self, section: &Section) -> Result<()> {
        (self.choice, self.filling) = (ModelChoice::read(section)?, Filling::read(section)?);
        section.set(
            "keep_unclosed",
            &mut self.unclosed.keep_unclosed,
            Value::boolean,
        )?;
        self.shortcuts
            .read(section, self.choice.endpoint.is_some())?;
        self.masking.read(section)
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            works_in_batches: true,
            ..self.masking.capabilities()
        }
    }

    fn model(&self) -> Option<(&ModelChoice, &Filling)> {
        Some((&self.choice, &self.filling))
    }

    fn model_mut(&mut self) -> Option<&mut ModelChoice> {
        Some(&mut self.choice)
    }

    fn why_ignored(&self, key: &str) -> Option<&'static str> {
        self.masking.why_ignored(key)
    }
}

impl Backend for Settings {
    fn start<'a>(&'a self, trial: TrialContext<'a>) -> Result<Box<dyn Fuzzer + 'a>> {
        let engine = trial.engine.context("the model is not loaded")?;
        Ok(Box::new(ClozeMaster {
            seeds: trial.seeds,
            settings: self,
            masks: Masks::new(trial.seeds, &self.masking, trial.shared),
            infiller: engine.filler(&Filling {
                language: trial.language,
                ..self.filling
            })?,
            stream: trial.own,
            pace: trial.pace,
            pending: VecDeque::new(),
            given: 0,
            firsts: FirstAttempts::default(),
            repeated: None,
        }))
    }
}

struct ClozeMaster<'a> {
    seeds: &'a [Seed],
    settings: &'a Settings,
    masks: Masks<'a>,
    infiller: Box<dyn Filler>,
    stream: Stream,
    pace: &'a Pace,
    /// Masks in order, each with its attempt once the model is done with it.
    pending: VecDeque<(Mask, Option<Attempt>)>,
    /// The number of attempts returned so far, which is also the id of the first pending mask.
    given: u64,
    firsts: FirstAttempts,
    /// The last attempt that was filled a second time, and the time that its first fill took.
    repeated: Option<(u64, Duration)>,
}

impl ClozeMaster<'_> {
    /// Adds the holes of one seed at a time to the model's batch, until the batch is full or
    /// `wanted` programs are under way.
    fn top_up(&mut self, wanted: u64) -> Result<()> {
        while self.infiller.active() < self.infiller.capacity() {
            let may_succeed = self.pending.iter().filter(|(_, attempt)| {
                attempt
                    .as_ref()
                    .is_none_or(|attempt| attempt.result.is_ok())
            });
            if may_succeed.count() as u64 >= wanted {
                break;
            }
            let masks = self.masks.of_next_seed(self.infiller.capacity());
            if masks.is_empty() {
                break;
            }
            self.submit(self.given + self.pending.len() as u64, &masks)?;
            self.pending
                .extend(masks.into_iter().map(|mask| (mask, None)));
        }
        Ok(())
    }

    /// The masks are of one program.
    fn submit(&mut self, first_id: u64, masks: &[Mask]) -> Result<()> {
        let program = masks[0].program(self.seeds);
        let shortcuts = ProgramShortcuts::new(
            self.settings.shortcuts,
            program,
            self.seeds[masks[0].seed].language,
            &self.firsts,
        );
        let requests = (first_id..)
            .zip(masks)
            .map(|(id, mask)| self.request(id, mask, &shortcuts));
        let requests = requests.collect();
        self.infiller.submit(&program.text, requests)
    }

    /// A fill that ended early could not know of the lower attempts that were still under way. If one of
    /// those gave the same program, the first pending mask is filled again, and now avoids it.
    fn fill_again_if_overtaken(&mut self) -> Result<()> {
        let Some((
            mask,
            Some(Attempt {
                result: Ok(candidate),
                time,
                ..
            }),
        )) = self.pending.front()
        else {
            return Ok(());
        };
        if self.firsts.claim(&candidate.program.hash(), self.given)
            || self.repeated.is_some_and(|(id, _)| id == self.given)
        {
            return Ok(());
        }
        let mask = mask.clone();
        self.repeated = Some((self.given, time.unwrap_or_default()));
        self.pending[0].1 = None;
        self.submit(self.given, &[mask])
    }

    fn request(&self, id: u64, mask: &Mask, shortcuts: &ProgramShortcuts) -> FillRequest {
        let (mut rng, mut sampling) = (self.stream.at(id).rng(), self.settings.filling.sampling);
        if mask.in_feature_gate {
            // As in the paper, each fill of a feature gate gets a random temperature, for variety.
            sampling.temperature = rng.random();
        }
        FillRequest {
            id,
            hole: mask.hole,
            sampling,
            rng,
            shortcuts: shortcuts.of(id, mask.hole),
        }
    }

    fn receive(&mut self, fill: Fill) {
        let (mask, attempt) = &mut self.pending[(fill.id - self.given) as usize];
        let result = match fill.is_closed || self.settings.unclosed.keep_unclosed {
            true => mask.refill(self.seeds, &fill.text),
            false => Err(Discard::Unclosed),
        };
        let earlier = self.repeated.filter(|&(id, _)| id == fill.id);
        *attempt = Some(Attempt {
            result,
            time: Some(fill.time + earlier.unwrap_or_default().1),
            tokens: fill
                .prompt_tokens
                .zip(fill.tokens)
                .map(|(read, written)| Tokens {
                    read: read as u64,
                    written: written as u64,
                }),
        });
    }
}

impl Fuzzer for ClozeMaster<'_> {
    fn feedback(&mut self, program: &JudgedProgram) {
        self.masks.feedback(program);
    }

    fn patience(&self) -> u64 {
        PATIENCE_OF_SLOW
    }

    fn paces_itself(&self) -> bool {
        true
    }

    fn skip(&mut self) -> Result<()> {
        self.masks.of_next_seed(1);
        self.given += 1;
        Ok(())
    }

    fn note_skipped(&mut self, hash: &str) {
        if self.settings.shortcuts.avoid_repeats {
            self.firsts.claim(hash, self.given - 1);
        }
    }

    fn next(&mut self, wanted: u64) -> Result<Option<Attempt>> {
        loop {
            if self.settings.shortcuts.avoid_repeats {
                self.fill_again_if_overtaken()?;
            }
            if let Some((_, attempt)) = self.pending.pop_front_if(|(_, attempt)| attempt.is_some())
            {
                self.given += 1;
                return Ok(attempt);
            }
            let _turn = self.pace.turn()?;
            self.top_up(wanted)?;
            if self.pending.is_empty() {
                return Ok(None);
            }
            self.infiller
                .step()?
                .into_iter()
                .for_each(|fill| self.receive(fill));
        }
    }
}
