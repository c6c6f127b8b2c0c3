//! Corpora that `setup corpus` and `setup bugs` keep in the cache under a name.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Corpus;
use crate::util::error::bad_input;
use crate::util::{cache, text};

pub const RUSTC_TESTS: &str = "rustc-tests";
pub const RUSTC_CRASHES: &str = "rustc-crashes";
const FORMAT_VERSION: u32 = 1;
/// The version of a corpus with near misses, whose targets an older reader would count as new bugs.
const NEAR_MISS_FORMAT_VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
struct Stored<C> {
    format_version: u32,
    /// The path or address that the corpus was imported from.
    origin: String,
    corpus: C,
}

pub fn is_valid_name(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    name.starts_with(|c: char| c.is_ascii_alphanumeric()) && name.chars().all(is_plain)
}

fn path(name: &str) -> Result<PathBuf> {
    Ok(cache::folder("corpora")?.join(format!("{}.json", name.to_lowercase())))
}

pub fn save(name: &str, origin: &str, corpus: &Corpus) -> Result<()> {
    let stored = Stored {
        format_version: match corpus.near_misses.is_empty() {
            true => FORMAT_VERSION,
            false => NEAR_MISS_FORMAT_VERSION,
        },
        origin: origin.to_owned(),
        corpus,
    };
    text::write_atomically(&path(name)?, &serde_json::to_vec(&stored)?)
}

pub fn open(name: &str) -> Result<Option<Corpus>> {
    Ok(read(name)?.map(|stored| stored.corpus))
}

/// The near misses of benchmarks/known-bugs.
pub fn embedded_bugs() -> Corpus {
    let stored = serde_json::from_str::<Stored<Corpus>>(include_str!(
        "../../benchmarks/known-bugs/near-misses.json"
    ));
    stored.expect("the embedded corpus is valid").corpus
}

/// What the corpus of that name was made from, if there is one that can be read.
pub fn origin(name: &str) -> Option<String> {
    Some(read(name).ok()??.origin)
}

fn read(name: &str) -> Result<Option<Stored<Corpus>>> {
    let path = path(name)?;
    if !is_valid_name(name) || !path.is_file() {
        return Ok(None);
    }
    let bytes = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let damaged = |error| {
        bad_input!(
            "{} is damaged ({error}); run `clozebench setup corpus` or `setup bugs` again",
            path.display()
        )
    };
    let header: Stored<serde::de::IgnoredAny> = serde_json::from_slice(&bytes).map_err(damaged)?;
    if header.format_version > NEAR_MISS_FORMAT_VERSION {
        return Err(bad_input!(
            "{} was written by a newer clozebench; upgrade this one",
            path.display()
        ));
    }
    Ok(Some(serde_json::from_slice(&bytes).map_err(damaged)?))
}
