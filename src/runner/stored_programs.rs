//! A trial's stored programs, as its fuzzer gave them.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use crate::corpus::Seed;
use crate::fuzzer::{Candidate, Descendant};
use crate::record::{Program, Record};
use crate::store::TrialFolder;

pub struct StoredPrograms<'a> {
    folder: &'a TrialFolder,
    seeds: &'a [Seed],
    /// The records read so far, by index. A guided fuzzer may derive a later program from any of
    /// them.
    records: HashMap<u64, Record>,
}

impl<'a> StoredPrograms<'a> {
    pub fn new(folder: &'a TrialFolder, seeds: &'a [Seed]) -> Self {
        Self {
            folder,
            seeds,
            records: HashMap::new(),
        }
    }

    pub fn candidate(&mut self, record: &Record) -> Result<Candidate> {
        let program = |record: &Record| {
            self.folder
                .program(record)
                .map(|file| Program::from_file(&file))
        };
        let masked = record
            .parent_index
            .and_then(|index| self.records.get(&index));
        let descendant = |masked: &Record| {
            anyhow::Ok(Arc::new(Descendant {
                program: program(masked)?,
                index: masked.index,
            }))
        };
        let candidate = Candidate {
            program: program(record)?,
            parent: record
                .parent
                .as_ref()
                .and_then(|name| self.seeds.iter().position(|seed| seed.name == *name)),
            masked_descendant: masked.map(descendant).transpose()?,
            hole: record.hole,
            cached: record.cached,
            ignored_directives: record.ignored_directives.clone(),
        };
        self.records.insert(record.index, record.clone());
        Ok(candidate)
    }
}
