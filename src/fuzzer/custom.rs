//! A fuzzer that was added through the library.

use anyhow::Result;
use rand::Rng as _;

use super::rounds::Rounds;
use super::{Attempt, Candidate, Fuzzer};
use crate::corpus::{Seed, directives};
use crate::extension;
use crate::random::Stream;
use crate::record::{DEFAULT_EDITION, Discard, MAX_PROGRAM_BYTES};

pub struct Custom<'a> {
    added: &'static extension::Fuzzer,
    seeds: &'a [Seed],
    rounds: Rounds,
    stream: Stream,
    attempts: u64,
}

impl<'a> Custom<'a> {
    pub fn new(
        added: &'static extension::Fuzzer,
        seeds: &'a [Seed],
        shared: Stream,
        own: Stream,
    ) -> Self {
        let rounds = Rounds::new(if added.takes_seeds { seeds.len() } else { 0 }, shared);
        Self {
            added,
            seeds,
            rounds,
            stream: own,
            attempts: 0,
        }
    }

    /// The next attempt's seed, if it has one, and its number.
    fn draw(&mut self) -> (Option<usize>, u64) {
        let random = self.stream.at(self.attempts).rng().random();
        self.attempts += 1;
        (self.rounds.next().map(|(seed, _)| seed), random)
    }
}

impl Fuzzer for Custom<'_> {
    fn skip(&mut self) -> Result<()> {
        self.draw();
        Ok(())
    }

    fn next(&mut self, _: u64) -> Result<Option<Attempt>> {
        let (parent, random) = self.draw();
        let text = (self.added.write)(
            parent.map_or("", |seed| &self.seeds[seed].program.text),
            random,
        );
        let result = match parent {
            _ if text.trim().is_empty() || text.len() as u64 > MAX_PROGRAM_BYTES => {
                Err(Discard::NoOutput)
            }
            Some(seed) => Candidate::mutant(self.seeds, seed, text),
            None => Ok(Candidate {
                program: directives::program(&text, DEFAULT_EDITION),
                ..Candidate::default()
            }),
        };
        Ok(Some(result.into()))
    }
}
