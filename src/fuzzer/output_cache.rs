//! A disk cache of an external generator's output, so that later runs need not repeat its calls.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::record::{Program, short_hash};
use crate::util::{cache, text};

const FORMAT_VERSION: u32 = 2;

/// One call of a generator that gave a program.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Stored {
    /// The output is parsed anew by each run, so that it follows any change to how it is read.
    Printed { printed: String, time: Duration },
    /// What earlier builds stored.
    Parsed {
        program: Result<Program, String>,
        time: Duration,
    },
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

    pub fn read(&self) -> Option<Stored> {
        serde_json::from_slice(&std::fs::read(&self.0).ok()?).ok()
    }

    pub fn write(&self, call: &Stored) -> Result<()> {
        text::write_atomically(&self.0, &serde_json::to_vec(call)?)
    }
}
