//! A control: ClozeMaster's holes, each filled from a hole of the same kind anywhere in the corpus.
//! It shows how much of ClozeMaster's result is owed to the model.

use std::collections::BTreeMap;

use anyhow::Result;
use rand::seq::IndexedRandom;
use serde::Serialize;

use super::masks::Masks;
use super::{Attempt, Backend, Entry, Fuzzer, Host, JudgedProgram, TrialContext};
use crate::corpus::Seed;
use crate::record::{HoleKind, MaskUnit, Masking};
use crate::suite::{Capabilities, FuzzerSettings, Section};
use crate::util::interrupt;
use crate::util::random::Stream;

pub fn entry() -> Entry {
    Entry::new(
        "splice",
        "Control: the same holes, filled from other holes of the same kind",
        Masking::KEYS,
        Settings::default(),
    )
}

#[derive(Clone, Default, Serialize)]
struct Settings(Masking);

impl FuzzerSettings for Settings {
    fn read(&mut self, section: &Section) -> Result<()> {
        self.0.read(section)?;
        match section.get("mask") {
            Some(mask) if self.0.mask == MaskUnit::None => Err(mask.error(
                "without a mask there is nothing to splice",
                "use \"brackets\" or \"lines\"",
            )),
            _ => Ok(()),
        }
    }

    fn capabilities(&self) -> Capabilities {
        self.0.capabilities()
    }

    fn why_ignored(&self, key: &str) -> Option<&'static str> {
        self.0.why_ignored(key)
    }
}

impl Backend for Settings {
    fn start<'a>(&'a self, trial: TrialContext<'a>) -> Result<Box<dyn Fuzzer + 'a>> {
        Ok(Box::new(Splice {
            seeds: trial.seeds,
            donors: trial.corpus_index(Donors::new)?,
            masks: Masks::new(trial.seeds, &self.0, trial.shared),
            stream: trial.own,
            attempts: 0,
        }))
    }

    fn check(&self, _: &Host) -> Result<Option<String>> {
        Ok(Some("control".into()))
    }
}

/// Every hole in the corpus, by kind.
struct Donors(BTreeMap<HoleKind, Vec<Donor>>);

/// The position of a hole in the corpus. The fields are `u32`, as there can be millions of holes.
struct Donor {
    seed: u32,
    start: u32,
    end: u32,
}

impl Donors {
    fn new(seeds: &[Seed]) -> Result<Self> {
        let mut donors = BTreeMap::<_, Vec<_>>::new();
        for (
            seed,
            Seed {
                program, language, ..
            },
        ) in (0..).zip(seeds)
        {
            let text = &program.text;
            interrupt::check()?;
            let brackets = language.holes(text).unwrap_or_default();
            for hole in brackets.into_iter().chain(language.line_holes(text)) {
                let (start, end) = (hole.start as u32, hole.end as u32);
                donors
                    .entry(hole.kind)
                    .or_default()
                    .push(Donor { seed, start, end });
            }
        }
        Ok(Self(donors))
    }
}

struct Splice<'a> {
    seeds: &'a [Seed],
    donors: &'a Donors,
    masks: Masks<'a>,
    stream: Stream,
    attempts: u64,
}

impl Fuzzer for Splice<'_> {
    fn feedback(&mut self, program: &JudgedProgram) {
        self.masks.feedback(program);
    }

    fn next(&mut self, _: u64) -> Result<Option<Attempt>> {
        let mut rng = self.stream.at(self.attempts).rng();
        self.attempts += 1;
        Ok(self.masks.of_next_seed(1).pop().and_then(|mask| {
            let donor = self.donors.0.get(&mask.hole.kind)?.choose(&mut rng)?;
            let text = &self.seeds[donor.seed as usize].program.text;
            Some(
                mask.refill(self.seeds, &text[donor.start as usize..donor.end as usize])
                    .into(),
            )
        }))
    }
}
