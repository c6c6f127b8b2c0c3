//! A trial's stored programs, as its fuzzer gave them.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use crate::corpus::Seed;
use crate::fuzzer::{Candidate, Descendant};
use crate::record::{CompileOptions, Program, Record};
use crate::store::TrialFolder;

pub struct StoredPrograms<'a> {
    folder: &'a TrialFolder,
    /// Each seed's index, by its name.
    seeds: HashMap<&'a str, usize>,
    /// The records read so far, by index. A fuzzer that takes feedback may derive a later program from
    /// any of them.
    records: HashMap<u64, Record>,
}

impl<'a> StoredPrograms<'a> {
    pub fn new(folder: &'a TrialFolder, seeds: &'a [Seed]) -> Self {
        let names = seeds
            .iter()
            .enumerate()
            .map(|(index, seed)| (&*seed.name, index));
        Self {
            folder,
            seeds: names.rev().collect(),
            records: HashMap::new(),
        }
    }

    pub fn candidate(&mut self, record: &Record) -> Result<Candidate> {
        let masked = record
            .parent_index
            .and_then(|index| self.records.get(&index));
        let descendant = |masked: &Record| {
            anyhow::Ok(Arc::new(Descendant {
                program: self.program(masked)?.0,
                index: masked.index,
            }))
        };
        let (program, drawn) = self.program(record)?;
        let candidate = Candidate {
            program,
            drawn,
            parent: (record.parent.as_deref()).and_then(|name| self.seeds.get(name).copied()),
            masked_descendant: masked.map(descendant).transpose()?,
            hole: record.hole,
            mutators: record.mutators.clone(),
            cached: record.cached,
            ignored_directives: record.ignored_directives.clone(),
        };
        self.records.insert(record.index, record.clone());
        Ok(candidate)
    }

    /// The program with its own options, and those that were drawn for it.
    fn program(&self, record: &Record) -> Result<(Program, Option<CompileOptions>)> {
        let mut program = Program::from_file(&self.folder.program(record)?);
        let own = record
            .undrawn
            .as_ref()
            .map(|undrawn| undrawn.options.clone());
        let drawn = own.map(|own| std::mem::replace(&mut program.options, own));
        Ok((program, drawn))
    }
}
