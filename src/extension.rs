//! Fuzzers that a program adds to the command.

use std::sync::OnceLock;

type Mutate = dyn Fn(&str, u64) -> String + Send + Sync;

/// A fuzzer of your own, for [`main_with`](crate::main_with). Its name is its `kind` in a suite.
///
/// Its function is called once for each attempt, with a new random number. Give the same program
/// for the same arguments, and runs repeat and resume exactly. Repeats, and mutants that equal their
/// seed, are counted apart; after 5,000 in a row the trial ends early. A panic fails only that trial.
pub struct Fuzzer {
    pub(crate) name: &'static str,
    pub(crate) takes_seeds: bool,
    pub(crate) write: Box<Mutate>,
}

impl Fuzzer {
    /// Makes a program from the text of a seed. It is compiled with that seed's edition and flags,
    /// and a crash that the seed has too counts as inherited.
    pub fn mutator(
        name: &'static str,
        mutate: impl Fn(&str, u64) -> String + Send + Sync + 'static,
    ) -> Self {
        Self {
            name,
            takes_seeds: true,
            write: Box::new(mutate),
        }
    }

    /// Makes a program from nothing. Directives in it, such as `//@ edition:2024`, are honoured.
    pub fn generator(
        name: &'static str,
        generate: impl Fn(u64) -> String + Send + Sync + 'static,
    ) -> Self {
        Self {
            name,
            takes_seeds: false,
            write: Box::new(move |_, random| generate(random)),
        }
    }
}

pub(crate) static ADDED: OnceLock<Vec<Fuzzer>> = OnceLock::new();

pub(crate) fn added() -> &'static [Fuzzer] {
    ADDED.get().map_or(&[], |fuzzers| fuzzers)
}

pub(crate) fn named(name: &str) -> Option<&'static Fuzzer> {
    added()
        .iter()
        .find(|fuzzer| fuzzer.name.eq_ignore_ascii_case(name.trim()))
}
