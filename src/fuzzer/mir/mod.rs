//! Generates programs in custom MIR, in the manner of Rustlantis.
//!
//! Each statement is run on an abstract machine before it is written, and is dropped if the machine
//! finds it undefined. So the checksum that a program must print is known, and stands in its first
//! line. The machine is little-endian with a 64-bit `usize`.

mod arithmetic;
mod body;
mod calls;
mod control;
mod data;
mod harness;
mod intrinsics;
mod items;
mod machine;
mod place;
mod pointers;
mod scalar;
mod select;
#[cfg(test)]
mod tests;
mod types;
mod value;
mod writer;

use anyhow::Result;
use rand::Rng as _;
use serde::Serialize;

use super::baseline::is_older;
use super::generative::Generative;
use super::{Backend, Entry, Fuzzer, Host, TrialContext};
use crate::record::LanguageId;
use crate::suite::{Capabilities, FuzzerSettings, SeedUse};
use crate::util::error::bad_input;
use crate::util::random::Rng;

pub fn entry() -> Entry {
    Entry::new(
        "mir",
        "Ours: programs in custom MIR, which print a checksum",
        &[],
        Settings {},
    )
}

#[derive(Clone, Serialize)]
struct Settings {}

impl FuzzerSettings for Settings {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            seeds: SeedUse::None,
            is_deterministic: true,
            uses_internal_features: true,
            language: Some(LanguageId::Rust),
            ..Capabilities::default()
        }
    }
}

impl Backend for Settings {
    fn start<'a>(&'a self, trial: TrialContext<'a>) -> Result<Box<dyn Fuzzer + 'a>> {
        Ok(Generative::start(program, trial.own))
    }

    fn check(&self, host: &Host) -> Result<Option<String>> {
        match host.compiler_release {
            Some(release) if is_older(release, "1.85") => Err(bad_input!(
                "the fuzzer `{}` writes custom MIR for rustc 1.85 and later, not for {release}; remove it, or use a later rustc",
                host.row
            )),
            _ => Ok(Some("built in".into())),
        }
    }
}

fn program(rng: &mut Rng) -> String {
    let mut writer = writer::Writer::new(rng);
    writer.declare_types();
    writer.declare_statics();
    let main = writer.main();
    format!(
        "// expected: checksum {:016x}\n{}\n{}\n\n{}\n{main}",
        writer.machine.checksum,
        harness::text(&writer.used_identities),
        writer.items.join("\n"),
        writer.functions.join("\n"),
    )
}

/// A random element of `choices`, which must not be empty.
fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.random_range(..choices.len())].clone()
}

fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let texts: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    texts.join(", ")
}
