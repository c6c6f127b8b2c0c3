//! Skeletal program enumeration, and the ClozeMaster paper's simpler stand-in for it.

mod permutations;
mod ranks;
mod skeleton;

use std::collections::{HashMap, VecDeque};

use anyhow::Result;
use num_bigint::BigUint;
use serde::Serialize;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::rounds::Rounds;
use super::{Attempt, Backend, Candidate, Entry, Fuzzer, GenerateFlags, Host, TrialContext};
use crate::corpus::Seed;
use crate::record::{Discard, LanguageId};
use crate::suite::{Capabilities, FuzzerSettings, Section, Value};
use crate::util::choice::Choice;
use crate::util::random::Stream;
use permutations::Permutations;
use ranks::Ranks;
use skeleton::Skeleton;

/// How many variants are taken from a seed per visit. It equals ClozeMaster's default
/// `holes_per_seed`.
const PER_VISIT: usize = 8;
/// The paper samples 32 permutations of a seed that has more than 64.
const PAPER_ALL_UP_TO: u32 = 64;
const PAPER_SAMPLE: usize = 32;

type Unrank = Box<dyn Fn(&BigUint) -> String>;

pub fn entry() -> Entry {
    let defaults = Settings {
        variant: SpeVariant::Skeletal,
        keep_unchanged: false,
    };
    Entry::new(
        "spe",
        "Skeletal program enumeration",
        &["variant", "keep_unchanged"],
        defaults,
    )
}

#[derive(Clone, Copy, Serialize)]
struct Settings {
    variant: SpeVariant,
    /// Whether the seed itself, which is one of its own variants, is given too.
    keep_unchanged: bool,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, EnumMessage, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SpeVariant {
    /// Every filling that respects scope, type and mutability, up to renaming
    Skeletal,
    /// The ClozeMaster paper's baseline: permutations of the variable names
    Permutation,
}

impl Choice for SpeVariant {}

impl FuzzerSettings for Settings {
    fn read(&mut self, section: &Section) -> Result<()> {
        section.set("variant", &mut self.variant, Value::choice)?;
        section.set("keep_unchanged", &mut self.keep_unchanged, Value::boolean)
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            language: Some(LanguageId::Rust),
            ..Capabilities::default()
        }
    }
}

impl Backend for Settings {
    fn start<'a>(&'a self, trial: TrialContext<'a>) -> Result<Box<dyn Fuzzer + 'a>> {
        Ok(Box::new(Enumerator {
            seeds: trial.seeds,
            settings: *self,
            stream: trial.own,
            rounds: trial.rounds(),
            ranks: HashMap::new(),
            ready: VecDeque::new(),
        }))
    }

    fn check(&self, _: &Host) -> Result<Option<String>> {
        Ok(Some(self.variant.name().into()))
    }

    fn take_flags(&mut self, flags: &mut GenerateFlags) -> Result<()> {
        self.variant = flags.variant.take().unwrap_or(self.variant);
        // `generate` is not a benchmark, so it lists the whole enumeration, seed included.
        self.keep_unchanged = true;
        Ok(())
    }
}

struct Enumerator<'a> {
    seeds: &'a [Seed],
    settings: Settings,
    stream: Stream,
    rounds: Rounds,
    ranks: HashMap<usize, Ranks>,
    ready: VecDeque<(usize, String)>,
}

impl Enumerator<'_> {
    fn visit(&mut self, seed: usize, visits: usize) {
        let text = &self.seeds[seed].program.text;
        let (count, unrank, limit): (BigUint, Unrank, usize) = match self.settings.variant {
            SpeVariant::Skeletal => {
                let skeleton = Skeleton::of(text);
                (
                    skeleton.count(),
                    Box::new(move |rank| skeleton.nth(rank)),
                    usize::MAX,
                )
            }
            SpeVariant::Permutation => {
                let permutations = Permutations::of(text);
                let limit = if permutations.count() > PAPER_ALL_UP_TO.into() {
                    PAPER_SAMPLE
                } else {
                    usize::MAX
                };
                (
                    permutations.count(),
                    Box::new(move |rank| permutations.nth(rank)),
                    limit,
                )
            }
        };
        if count == 1u8.into() {
            return self.rounds.retire();
        }
        let ranks = self
            .ranks
            .entry(seed)
            .or_insert_with(|| Ranks::new(count, limit));
        let mut rng = self.stream.at(seed as u64).at(visits as u64).rng();
        let drawn = std::iter::from_fn(|| ranks.draw(&mut rng)).take(PER_VISIT);
        self.ready.extend(drawn.map(|rank| (seed, unrank(&rank))));
        if ranks.is_exhausted() {
            self.ranks.remove(&seed);
            self.rounds.retire();
        }
    }
}

impl Fuzzer for Enumerator<'_> {
    fn patience(&self) -> u64 {
        u64::MAX
    }

    fn next(&mut self, _: u64) -> Result<Option<Attempt>> {
        while self.ready.is_empty()
            && let Some((seed, visits)) = self.rounds.next()
        {
            self.visit(seed, visits);
        }
        Ok(self.ready.pop_front().map(|(seed, text)| {
            let parent = &self.seeds[seed].program;
            match text == parent.text && !self.settings.keep_unchanged {
                true => Err(Discard::Unchanged).into(),
                false => Ok(Candidate {
                    program: parent.with_text(text),
                    parent: Some(seed),
                    ..Candidate::default()
                })
                .into(),
            }
        }))
    }
}
