//! `[contamination]`: which holes the models are probed on.

use anyhow::Result;

use super::FuzzerRow;
use super::section::{Section, Value};
use crate::language::rust::mutants::Operator;
use crate::record;

pub type Contamination = record::Contamination<Operator>;

impl Contamination {
    pub(super) fn read(section: &Section, rows: &[FuzzerRow]) -> Result<Self> {
        use Operator::*;

        section.allow(&["split", "families", "holes_per_seed", "mutate"], |_| None)?;
        let split = section.get("split").ok_or_else(|| {
            section.error(
                "nothing says which seeds the model has seen",
                "add `split`, naming its training configuration or a checkpoint",
            )
        })?;
        let mut settings = Self {
            split: split.string()?,
            families: 100,
            holes_per_seed: 6,
            mutate: vec![
                RemoveComments,
                BenignRenameFn,
                BenignRenameVar,
                RenameLifetime,
                DeriveReorder,
                TraitBoundReorder,
                UseReorder,
                ExplicitWhere,
                IfElseReorder,
                BenignComments,
                BenignBlocks,
                FormatCompact,
            ],
        };
        section.set("families", &mut settings.families, |value| {
            value.integer(1..=1_000_000)
        })?;
        section.set("holes_per_seed", &mut settings.holes_per_seed, |value| {
            value.integer(1..=64)
        })?;
        section.set("mutate", &mut settings.mutate, Value::choices)?;
        if let Some(mutate) = section.get("mutate").filter(|_| settings.mutate.is_empty()) {
            return Err(mutate.error(
                "`mutate` is empty",
                "name an operator; the identity is always run beside them",
            ));
        }
        if !rows
            .iter()
            .any(|row| row.model().is_some_and(|choice| choice.endpoint.is_none()))
        {
            return Err(section.error(
                "there is no model to probe",
                "add a fuzzer of kind `cloze` without an `endpoint`",
            ));
        }
        Ok(settings)
    }

    pub(super) fn resolved(&self) -> record::Contamination {
        record::Contamination {
            split: self.split.clone(),
            families: self.families,
            holes_per_seed: self.holes_per_seed,
            mutate: self.mutate.iter().map(Operator::to_string).collect(),
        }
    }
}
