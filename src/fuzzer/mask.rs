//! One hole of one program, chosen to be filled.

use std::sync::Arc;

use super::{Candidate, Descendant};
use crate::corpus::Seed;
use crate::record::{Discard, Hole, Program};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mask {
    pub seed: usize,
    /// If set, the hole is in this descendant of the seed, and not in the seed itself.
    pub descendant: Option<Arc<Descendant>>,
    pub hole: Hole,
    pub in_feature_gate: bool,
}

impl Mask {
    pub fn program<'a>(&'a self, seeds: &'a [Seed]) -> &'a Program {
        Descendant::or_seed(&self.descendant, &seeds[self.seed])
    }

    pub fn refill(&self, seeds: &[Seed], fill: &str) -> Result<Candidate, Discard> {
        let parent = self.program(seeds);
        if seeds[self.seed]
            .language
            .same_tokens(self.hole.content(&parent.text), fill)
        {
            return Err(Discard::Unchanged);
        }
        let program = parent.with_text(self.hole.refill(&parent.text, fill));
        Ok(Candidate {
            program,
            parent: Some(self.seed),
            masked_descendant: self.descendant.clone(),
            hole: Some(self.hole),
            ..Candidate::default()
        })
    }
}
