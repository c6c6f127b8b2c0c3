//! A type-directed generator of Gleam programs that compile, end, and should echo the same values on
//! Erlang and on JavaScript.
//!
//! - A function calls only earlier ones, or itself with less to do, and no custom type holds a function
//!   that could take it. So every program ends.
//! - `scalars` keeps numbers where the targets agree on them, and functions are never compared.
//! - Each program has a random part of the [`Feature`]s, so that a common bug hides no rarer one.

mod bits;
mod branches;
mod calls;
mod code;
mod data;
mod definitions;
mod expressions;
mod guards;
mod names;
mod patterns;
mod scalars;
mod statements;
#[cfg(test)]
mod tests;
mod ty;

use std::ops::RangeInclusive;

use anyhow::Result;
use rand::seq::IndexedRandom;
use rand::{Rng as _, SeedableRng};
use serde::Serialize;
use strum::VariantArray;

use super::generative::Generative;
use super::{Backend, Entry, Fuzzer, TrialContext};
use crate::language::gleam::tidy;
use crate::record::LanguageId;
use crate::suite::{Capabilities, FuzzerSettings, SeedUse};
use crate::util::random::Rng;
use calls::Function;
use code::Code;
use names::Variable;
use ty::{CustomType, Ty};

/// A bug in one of many lines costs more to reduce, and hides any other bug in the same program.
const LINES: RangeInclusive<usize> = 15..=80;

pub fn entry() -> Entry {
    Entry::new(
        "gleam-smith",
        "Ours: type-directed programs in Gleam, which echo their values",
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
            language: Some(LanguageId::Gleam),
            ..Capabilities::default()
        }
    }
}

impl Backend for Settings {
    fn start<'a>(&'a self, trial: TrialContext<'a>) -> Result<Box<dyn Fuzzer + 'a>> {
        Ok(Generative::start(program, trial.own))
    }
}

fn program(rng: &mut Rng) -> String {
    loop {
        let text = tidy(&Smith::new(Rng::from_rng(rng)).module());
        if LINES.contains(&text.lines().count()) {
            return text;
        }
    }
}

#[derive(Clone, Copy, PartialEq, VariantArray)]
enum Feature {
    Alternatives,
    Assertions,
    BitArrays,
    Closures,
    Constants,
    CustomTypes,
    EchoesWithin,
    Floats,
    Generics,
    Guards,
    Labels,
    OddNames,
    OddSpellings,
    Pipes,
    Recursion,
    ReusedNames,
    Strings,
    Use,
}

impl Feature {
    /// How many programs in a hundred have it.
    fn percent(self) -> u32 {
        match self {
            // Gleam 1.14 has bugs in these that most of their uses hit, and each hit costs a reduction.
            Self::Constants => 10,
            Self::Assertions | Self::OddNames | Self::OddSpellings | Self::ReusedNames => 30,
            _ => 50,
        }
    }
}

struct Smith {
    rng: Rng,
    features: Vec<Feature>,
    custom_types: Vec<CustomType>,
    functions: Vec<Function>,
    /// The constants, and then the variables from the outermost to the innermost.
    scope: Vec<Variable>,
    /// Names that must keep their meaning in the function at hand, such as the counter of a recursion.
    pinned: Vec<String>,
    /// The types that this program mostly uses. They are few, so that a variable often has the wanted type.
    favourites: Vec<Ty>,
    names_made: usize,
    /// How many more levels an expression may nest.
    depth: usize,
}

/// A weight, and a way to write a value of a type, which gives `None` if it does not apply.
type Production = (u32, fn(&mut Smith, &Ty) -> Option<Code>);

impl Smith {
    fn new(mut rng: Rng) -> Self {
        Self {
            features: Feature::VARIANTS
                .iter()
                .copied()
                .filter(|feature| rng.random_ratio(feature.percent(), 100))
                .collect(),
            rng,
            custom_types: Vec::new(),
            functions: Vec::new(),
            scope: Vec::new(),
            pinned: Vec::new(),
            favourites: Vec::new(),
            names_made: 0,
            depth: 3,
        }
    }

    fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// For `?` in a production that needs a feature.
    fn require(&self, feature: Feature) -> Option<()> {
        self.has(feature).then_some(())
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.rng.random_ratio(percent, 100)
    }

    fn sometimes(&mut self, feature: Feature, percent: u32) -> bool {
        self.has(feature) && self.chance(percent)
    }

    fn between(&mut self, range: RangeInclusive<usize>) -> usize {
        self.rng.random_range(range)
    }

    fn one_of<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.random_range(..options.len())].clone()
    }

    fn any_of<T: Clone>(&mut self, options: &[T]) -> Option<T> {
        options.choose(&mut self.rng).cloned()
    }

    fn several<T>(
        &mut self,
        count: RangeInclusive<usize>,
        mut make: impl FnMut(&mut Self) -> T,
    ) -> Vec<T> {
        (0..self.between(count)).map(|_| make(self)).collect()
    }

    /// Draws a few productions, and uses the first that applies one level down. `None` at the last level.
    fn produce(&mut self, productions: &[Production], ty: &Ty) -> Option<Code> {
        self.depth = self.depth.checked_sub(1)?;
        let code = (0..4).find_map(|_| {
            let (_, write) = productions
                .choose_weighted(&mut self.rng, |production| production.0)
                .ok()?;
            write(self, ty)
        });
        self.depth += 1;
        code
    }
}
