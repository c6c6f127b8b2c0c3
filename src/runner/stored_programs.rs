//! A trial's stored programs, as its fuzzer gave them.

use std::collections::{BTreeMap, HashMap};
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
    /// The programs read so far, by index. A fuzzer that takes feedback may derive a later one from any
    /// of them.
    earlier: BTreeMap<u64, Place>,
}

/// What it takes to read a program again. A whole record is too large to keep millions of.
struct Place {
    stored_at: (u64, u64),
    hash: String,
    undrawn: Option<Box<CompileOptions>>,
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
            earlier: BTreeMap::new(),
        }
    }

    pub fn candidate(&mut self, record: &Record) -> Result<Candidate> {
        let parent = record
            .parent_index
            .and_then(|index| self.earlier.get_key_value(&index));
        let descendant = |(&index, place)| {
            let program = self.program(index, place)?.0;
            anyhow::Ok(Arc::new(Descendant { index, program }))
        };
        let place = Place {
            stored_at: record.stored_at,
            hash: record.hash.clone(),
            undrawn: (record.undrawn.as_ref()).map(|undrawn| Box::new(undrawn.options.clone())),
        };
        let (program, drawn) = self.program(record.index, &place)?;
        let candidate = Candidate {
            program,
            drawn,
            parent: (record.parent.as_deref()).and_then(|name| self.seeds.get(name).copied()),
            masked_descendant: parent.map(descendant).transpose()?,
            hole: record.hole,
            mutators: record.mutators.clone(),
            cached: record.cached,
            ignored_directives: record.ignored_directives.clone(),
        };
        self.earlier.insert(record.index, place);
        Ok(candidate)
    }

    /// The program with its own options, and those that were drawn for it.
    fn program(&self, index: u64, place: &Place) -> Result<(Program, Option<CompileOptions>)> {
        let mut program = Program::from_file(&self.folder.program_at(
            index,
            place.stored_at,
            &place.hash,
        )?);
        let drawn =
            (place.undrawn.clone()).map(|own| std::mem::replace(&mut program.options, *own));
        Ok((program, drawn))
    }
}
