//! Asks a compiler which editions, feature gates and flags it knows, by compiling an empty program
//! with each.

use std::collections::BTreeSet;

use anyhow::Result;

use super::screening;
use crate::corpus::Seed;
use crate::language::rust::syntax;
use crate::oracle::{CompilerSet, Oracle};
use crate::record::{CompileOptions, Draw, Outcome, Program};

const EMPTY: &str = "fn main() {}\n";

/// The `options` for which the compiler accepts the program that `probe` makes.
fn accepted<T: Clone>(
    options: &[T],
    probe: impl Fn(&T) -> Program,
    oracle: &Oracle,
) -> Result<Vec<T>> {
    let programs = Vec::from_iter(options.iter().map(probe));
    let verdicts = screening::verdicts("option", programs.iter(), oracle)?;
    let is_known = |program: &Program| verdicts[&program.hash()].outcome == Outcome::Accepted;
    let known = options
        .iter()
        .zip(&programs)
        .filter(|(_, program)| is_known(program));
    Ok(known.map(|(option, _)| option.clone()).collect())
}

/// An internal feature is refused too, since a crash that needs one is not worth reporting.
fn usable_gates(gates: &[String], oracle: &Oracle) -> Result<Vec<String>> {
    let probe = |gate: &String| {
        let text = format!("#![deny(internal_features)]\n#![feature({gate})]\n{EMPTY}");
        Program::default().with_text(text)
    };
    accepted(gates, probe, oracle)
}

/// Of a fuzzer's `own` gates and those of its seeds, the ones that it should not turn on.
pub fn unusable_gates(own: &[&str], seeds: &[Seed], oracle: &Oracle) -> Result<BTreeSet<String>> {
    if own.is_empty() {
        return Ok(BTreeSet::new());
    }
    let of_seeds = seeds
        .iter()
        .flat_map(|seed| syntax::features(&seed.program.text));
    let all = BTreeSet::from_iter(of_seeds.chain(own.iter().map(|&gate| gate.to_owned())));
    let usable = usable_gates(&Vec::from_iter(all.clone()), oracle)?;
    Ok(&all - &BTreeSet::from_iter(usable))
}

/// What is left of `draw` for the first compiler or, of gates and flags, for the first that gets any.
pub fn known_part(draw: &Draw, compilers: &CompilerSet) -> Result<Draw> {
    let takes_flags =
        |oracle: &&Oracle| (oracle.compiler.descriptor.as_ref()).is_none_or(|own| own.takes_flags);
    let taker = compilers.oracles.iter().copied().find(takes_flags);
    let with = |edition, flags| Program {
        text: EMPTY.into(),
        options: CompileOptions {
            edition,
            flags,
            ..CompileOptions::default()
        },
    };
    let default_edition = CompileOptions::default().edition;
    let mut known = Draw {
        editions: accepted(
            &draw.editions,
            |&edition| with(edition, Vec::new()),
            compilers.oracles[0],
        )?,
        features: Vec::new(),
        flags: Vec::new(),
    };
    if let Some(oracle) = taker {
        known.features = usable_gates(&draw.features, oracle)?;
        known.flags = accepted(
            &draw.flags,
            |flags| with(default_edition, flags.clone()),
            oracle,
        )?;
    }
    Ok(known)
}
