//! A control: each seed once, unchanged. It shows how much of a result is owed to the corpus alone.

use anyhow::Result;
use serde::Serialize;

use super::rounds::Rounds;
use super::{Attempt, Backend, Candidate, Entry, Fuzzer, Host, TrialContext};
use crate::corpus::Seed;
use crate::suite::FuzzerSettings;

pub fn entry() -> Entry {
    Entry::new("seeds", "Control: the seeds, unchanged", &[], Settings {})
}

#[derive(Clone, Serialize)]
struct Settings {}

impl FuzzerSettings for Settings {}

impl Backend for Settings {
    fn start<'a>(&'a self, trial: TrialContext<'a>) -> Result<Box<dyn Fuzzer + 'a>> {
        Ok(Box::new(Unchanged {
            seeds: trial.seeds,
            rounds: trial.rounds(),
        }))
    }

    fn check(&self, _: &Host) -> Result<Option<String>> {
        Ok(Some("control".into()))
    }
}

struct Unchanged<'a> {
    seeds: &'a [Seed],
    rounds: Rounds,
}

impl Fuzzer for Unchanged<'_> {
    fn patience(&self) -> u64 {
        u64::MAX
    }

    fn next(&mut self, _: u64) -> Result<Option<Attempt>> {
        Ok(self.rounds.next().map(|(seed, _)| {
            self.rounds.retire();
            Ok(Candidate {
                program: self.seeds[seed].program.clone(),
                parent: Some(seed),
                ..Candidate::default()
            })
            .into()
        }))
    }
}
