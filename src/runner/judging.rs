//! Tells a fault that a fuzzer caused from one that its seed already had.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use crate::corpus::{CRASH_TEST_REASON, Seed};
use crate::oracle::{Compiler, Internals};
use crate::record::Verdict;

/// A seed's signature on each compiler.
type Signatures = Vec<Option<String>>;

/// A compiler, and the seeds of the programs that it is given.
pub struct Judging<'a> {
    pub compiler: &'a dyn Compiler,
    pub seeds: &'a [Seed],
    /// Each seed's verdict from screening, if `compiler` would give the same. Screening uses only
    /// the first compiler, without differential flags.
    screened: Option<&'a [Verdict]>,
    /// Without `screened`, a seed is compiled only when a program made from it first has a fault.
    judged: Mutex<HashMap<usize, Signatures>>,
}

impl<'a> Judging<'a> {
    pub fn new(
        compiler: &'a dyn Compiler,
        seeds: &'a [Seed],
        screened: Option<&'a [Verdict]>,
    ) -> Self {
        Self {
            compiler,
            seeds,
            screened,
            judged: Mutex::default(),
        }
    }

    /// Returns whether the seed `parent` also has `verdict`'s signature on the compiler at `place`.
    /// If the seed is one of rustc's known crashes, also marks the verdict as unreportable.
    pub fn mark_inherited(
        &self,
        verdict: &mut Verdict,
        place: usize,
        parent: Option<usize>,
    ) -> Result<bool> {
        let Some(seed) = parent.filter(|_| verdict.signature.is_some()) else {
            return Ok(false);
        };
        if self.seeds[seed].crash_test {
            verdict.mark_unreportable(CRASH_TEST_REASON);
        }
        if let Some(screened) = self.screened {
            return Ok(screened[seed].signature == verdict.signature);
        }
        let judged = || self.judged.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(signatures) = judged().get(&seed) {
            return Ok(signatures[place] == verdict.signature);
        }
        // The lock is not held during the compile, so that other seeds need not wait.
        let judgements =
            self.compiler
                .judge(&self.seeds[seed].program, Internals::Unexpected, false)?;
        let signatures = judgements
            .into_iter()
            .map(|judged| judged.verdict.signature);
        judged().insert(seed, signatures.collect());
        Ok(judged()[&seed][place] == verdict.signature)
    }
}
