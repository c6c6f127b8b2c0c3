//! A program's verdicts, and whether each fault is its own or its seed's.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use crate::corpus::{CRASH_TEST_OBJECTION, Seed};
use crate::oracle::{Internals, Judgement, Panel};
use crate::record::Verdict;

type Signatures = Vec<Option<String>>;

/// For one set of seeds.
pub struct Judging<'a> {
    pub panel: &'a Panel<'a>,
    pub seeds: &'a [Seed],
    /// The first compiler's, at no level.
    screened: &'a [Verdict],
    /// The whole panel's. Few seeds ever have a child with a fault, so they are judged then.
    judged: Mutex<HashMap<usize, Signatures>>,
}

impl<'a> Judging<'a> {
    pub fn new(panel: &'a Panel<'a>, seeds: &'a [Seed], screened: &'a [Verdict]) -> Self {
        Self {
            panel,
            seeds,
            screened,
            judged: Mutex::default(),
        }
    }

    /// Says whether the fault of the compiler at `place`, if it has one, is inherited.
    pub fn weigh(
        &self,
        judgement: &mut Judgement,
        place: usize,
        parent: Option<usize>,
    ) -> Result<bool> {
        let verdict = &mut judgement.verdict;
        let Some(seed) = parent.filter(|_| verdict.signature.is_some()) else {
            return Ok(false);
        };
        if self.seeds[seed].crash_test {
            verdict.rule_out(CRASH_TEST_OBJECTION);
        }
        if self.panel.oracles.len() == 1 && self.panel.differential.is_none() {
            return Ok(self.screened[seed].signature == verdict.signature);
        }
        let judged = || self.judged.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(signatures) = judged().get(&seed) {
            return Ok(signatures[place] == verdict.signature);
        }
        // The lock is not held meanwhile, so that other seeds need not wait.
        let judgements =
            self.panel
                .judge(&self.seeds[seed].program, Internals::Unwelcome, false)?;
        let signatures = judgements
            .into_iter()
            .map(|judged| judged.verdict.signature);
        judged().insert(seed, signatures.collect());
        Ok(judged()[&seed][place] == verdict.signature)
    }
}
