//! The public way to add a kind of fuzzer, for programs that link the library.

mod adapter;
mod own_thread;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Entry;

/// A fuzzer of your own, for [`main_with`](crate::main_with). Its name is its `kind` in a suite.
///
/// The fuzzer is called once for each attempt, with a new random number. If it returns the same
/// program for the same arguments, runs repeat and resume exactly. Duplicates, and mutants that
/// equal their seed, are counted as discards; after 5,000 in a row the trial ends early. A panic
/// fails only that trial.
pub struct Fuzzer(pub(crate) Entry);

impl Fuzzer {
    /// Makes a program from the text of a seed. The program is compiled with that seed's edition
    /// and flags, and a crash that the seed also causes counts as inherited.
    pub fn mutator(
        name: &'static str,
        mutate: impl Fn(&str, u64) -> String + Send + Sync + 'static,
    ) -> Self {
        Self(adapter::of_function(name, true, mutate))
    }

    /// Makes a program from nothing. Directives in it, such as `//@ edition:2024`, are honoured.
    pub fn generator(
        name: &'static str,
        generate: impl Fn(u64) -> String + Send + Sync + 'static,
    ) -> Self {
        Self(adapter::of_function(name, false, move |_, random| {
            generate(random)
        }))
    }

    /// A fuzzer that has settings, keeps state during a trial, or learns from feedback.
    ///
    /// # Panics
    ///
    /// If the settings are neither a struct nor `()`, or if a field's name is not in snake case or
    /// is a key that every row already has, such as `name`.
    pub fn new<G: Generator>(name: &'static str) -> Self {
        Self(adapter::of_generator::<G>(name))
    }
}

/// A fuzzer during one trial, for [`Fuzzer::new`].
///
/// A resumed trial creates a new generator and repeats the same calls in the same order. So runs
/// repeat and resume exactly, as long as the programs depend on nothing but those calls.
///
/// ```
/// use clozebench::{Feedback, Fuzzer, Generator};
/// use serde::{Deserialize, Serialize};
///
/// #[derive(Default, Serialize, Deserialize)]
/// struct Settings {
///     depth: usize,
/// }
///
/// /// Nests a type one level deeper for each program that compiles.
/// struct Nest(usize);
///
/// impl Generator for Nest {
///     type Settings = Settings;
///     const USES_SEEDS: bool = false;
///     const TAKES_FEEDBACK: bool = true;
///
///     fn new(settings: Settings) -> Self {
///         Self(settings.depth)
///     }
///
///     fn generate(&mut self, _seed: &str, random: u64) -> String {
///         format!("type T{random} = {}u8;", "*const ".repeat(self.0))
///     }
///
///     fn feedback(&mut self, feedback: &Feedback) {
///         self.0 += usize::from(feedback.outcome == "accepted");
///     }
/// }
///
/// let nest = Fuzzer::new::<Nest>("nest");
/// ```
pub trait Generator: 'static {
    /// Each field is a key of the fuzzer's rows in a suite, and can be swept. The default must
    /// serialise every field. Use `()` for no settings.
    type Settings: Default + Serialize + DeserializeOwned;

    /// Whether it changes seeds, as a [`Fuzzer::mutator`] does. Otherwise it makes programs from
    /// nothing, as a [`Fuzzer::generator`] does.
    const USES_SEEDS: bool;

    /// Whether [`feedback`](Self::feedback) is called. The trial then waits for the compiler after
    /// every 32 programs.
    const TAKES_FEEDBACK: bool;

    /// Called at the start of each trial.
    fn new(settings: Self::Settings) -> Self;

    /// Makes one program. Without [`USES_SEEDS`](Self::USES_SEEDS), `seed` is empty.
    fn generate(&mut self, seed: &str, random: u64) -> String;

    /// Called after each batch, for each of its programs in order. Duplicates and unchanged seeds
    /// are not compiled, so they get no feedback.
    fn feedback(&mut self, _feedback: &Feedback) {}
}

/// What the suite's first compiler made of one program.
#[derive(Debug)]
#[non_exhaustive]
pub struct Feedback<'a> {
    /// The number that [`Generator::generate`] was given for this program.
    pub random: u64,
    /// The program's text.
    pub program: &'a str,
    /// As the results name it: `accepted`, `rejected`, `ice`, `crash`, `hang` or `out-of-memory`.
    pub outcome: &'a str,
    /// Its distinct error codes, such as `E0308`.
    pub error_codes: &'a [String],
    /// What identifies the ICE, crash or hang, if there was one.
    pub signature: Option<&'a str>,
    /// The program covers a line of the compiler that no seed and no earlier program of the trial
    /// covers. Always false without coverage, and for a program that breaks the compiler.
    pub reached_new_lines: bool,
}
