//! A disk cache of an external generator's output, so that later runs need not repeat its calls.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::record::{Program, short_hash};
use crate::util::{cache, text};

const FORMAT_VERSION: u32 = 2;

/// The result of one call of a generator.
#[derive(Serialize, Deserialize)]
pub struct Output {
    /// The program, or the reason why the call produced none.
    pub program: Result<Program, String>,
    pub time: Duration,
    #[serde(skip)]
    pub cached: bool,
}

pub struct Entry(PathBuf);

impl Entry {
    /// `call` is the cache key, so it must hold everything that the output depends on.
    pub fn of(call: &impl Serialize) -> Result<Self> {
        let key = short_hash(blake3::hash(&serde_json::to_vec(&(FORMAT_VERSION, call))?));
        Ok(Self(
            cache::folder("generated")?.join(format!("{key}.json")),
        ))
    }

    pub fn read(&self) -> Option<Output> {
        let output = serde_json::from_slice(&std::fs::read(&self.0).ok()?).ok()?;
        Some(Output {
            cached: true,
            ..output
        })
    }

    /// A failure is not cached: its cause may be fixed before the next run.
    pub fn write(&self, output: &Output) -> Result<()> {
        match output.program {
            Ok(_) => text::write_atomically(&self.0, &serde_json::to_vec(output)?),
            Err(_) => Ok(()),
        }
    }
}
