//! Runs a program with its expressions echoed, to learn their values.

use anyhow::Result;

use super::target::{FUELLED_RUN, Fate, Target};
use super::tried::Tried;
use super::worker::Builder;
use crate::language::gleam::reduction::{Draft, Values};
use crate::language::gleam::{by_design, echo};

/// The values that a run prints after this many bytes are not learnt.
const MOST_PRINTED: usize = 1 << 14;
const MOST_GUARDS: usize = 16;

#[derive(Clone, Default)]
pub struct TracedRun {
    printed: String,
    /// It met a number that the targets treat differently, or was too long to tell.
    may_be_unportable: bool,
    overflows: bool,
}

impl Builder<'_> {
    pub fn trace(
        &mut self,
        program: &str,
        target: Target,
        tried: &Tried,
    ) -> Result<(Values, TracedRun)> {
        let draft = Draft::new(program);
        let Some(trace) = draft.trace().filter(|trace| !trace.edit.is_empty()) else {
            return Ok(Default::default());
        };
        let traced = draft.with(&trace.edit);
        let run = tried
            .traced
            .get((target, blake3::hash(traced.as_bytes())), || {
                let fate = self.fate(&traced, target, FUELLED_RUN)?;
                let printed = fate.printed().unwrap_or_default();
                Ok(TracedRun {
                    printed: printed[..printed.floor_char_boundary(MOST_PRINTED)].to_owned(),
                    may_be_unportable: matches!(fate, Fate::RanOut(_))
                        || echo::echoes(printed).any(|echo| echo.value.has_an_unportable_number()),
                    overflows: matches!(&fate, Fate::Trapped { error, .. } if error == "badarith"),
                })
            })?;
        Ok((trace.values(&run.printed), run))
    }

    /// Whether a reduced program has a value on which the targets are meant to differ.
    pub fn may_differ_by_design(&mut self, program: &str, tried: &Tried) -> Result<bool> {
        let draft = Draft::new(program);
        let unguarded = draft
            .guards_as_statements()
            .into_iter()
            .take(MOST_GUARDS)
            .map(|edit| draft.with(&edit));
        for variant in [program.to_owned()].into_iter().chain(unguarded) {
            let (values, run) = self.trace(&variant, Target::Erlang, tried)?;
            if run.may_be_unportable || by_design::explains(&variant, &values, run.overflows) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
