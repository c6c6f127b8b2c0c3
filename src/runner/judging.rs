//! Tells a fault that a fuzzer caused from one that its seed already had, or that is known.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use crate::corpus::{CRASH_TEST_REASON, Seed};
use crate::oracle::{Compiler, Internals};
use crate::record::{CompileOptions, KnownSignatures, Program, Verdict};

/// A compiler, and the seeds of the programs that it is given.
pub struct Judging<'a> {
    pub compiler: &'a dyn Compiler,
    pub seeds: &'a [Seed],
    /// Each seed's verdict from screening, if `compiler` would give the same. Screening uses only
    /// the first compiler, without differential flags.
    screened: Option<&'a [Verdict]>,
    pub known: &'a KnownSignatures,
    /// Without `screened`, or with other options than its own, a seed is compiled only when a
    /// program made from it first has a fault.
    judged: Mutex<HashMap<(usize, CompileOptions), Vec<Verdict>>>,
}

impl<'a> Judging<'a> {
    pub fn new(
        compiler: &'a dyn Compiler,
        seeds: &'a [Seed],
        screened: Option<&'a [Verdict]>,
        known: &'a KnownSignatures,
    ) -> Self {
        Self {
            compiler,
            seeds,
            screened,
            known,
            judged: Mutex::default(),
        }
    }

    /// Returns whether the seed `parent` also has `verdict`'s signature on the compiler at `place`,
    /// with its own options or with the program's. If the seed is one of rustc's known crashes, also
    /// marks the verdict as unreportable.
    pub fn mark_inherited(
        &self,
        verdict: &mut Verdict,
        place: usize,
        parent: Option<usize>,
        options: &CompileOptions,
    ) -> Result<bool> {
        let Some(seed) = parent.filter(|_| verdict.signature.is_some()) else {
            return Ok(false);
        };
        if self.seeds[seed].crash_test {
            verdict.mark_unreportable(CRASH_TEST_REASON);
        }
        let mut of_seed = self.verdict_on_seed(seed, &self.seeds[seed].program.options, place)?;
        if of_seed.signature != verdict.signature {
            of_seed = self.verdict_on_seed(seed, options, place)?;
        }
        let is_inherited = of_seed.signature == verdict.signature;
        let in_version_1 = of_seed.signature_in_version_1() == verdict.signature_in_version_1();
        verdict.inherited_v1 = (in_version_1 != is_inherited).then_some(in_version_1);
        Ok(is_inherited)
    }

    fn verdict_on_seed(
        &self,
        seed: usize,
        options: &CompileOptions,
        place: usize,
    ) -> Result<Verdict> {
        let own = &self.seeds[seed].program;
        if let Some(screened) = self.screened.filter(|_| own.options == *options) {
            return Ok(screened[seed].clone());
        }
        let key = (seed, options.clone());
        let judged = || self.judged.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(verdicts) = judged().get(&key) {
            return Ok(verdicts[place].clone());
        }
        // The lock is not held during the compile, so that other seeds need not wait.
        let program = Program {
            options: options.clone(),
            ..own.clone()
        };
        let judgements = self
            .compiler
            .judge(&program, Internals::Unexpected, false)?;
        let verdicts = Vec::from_iter(judgements.into_iter().map(|judged| judged.verdict));
        Ok(judged().entry(key).or_insert(verdicts)[place].clone())
    }
}
