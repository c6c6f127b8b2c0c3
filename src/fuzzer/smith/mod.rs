//! A type-directed generator of programs that compile, terminate and print a checksum of their
//! state.
//!
//! Three rules keep a program valid in every edition:
//!
//! - Parts are generated in the order in which they are evaluated, so `scope` sees every move and
//!   borrow when the borrow checker does.
//! - The type of an expression follows from its own text, so nothing depends on inference.
//! - An item uses only earlier items and every loop has a bound, so `body` can limit the work.

mod body;
mod borrow;
mod branch;
mod call;
mod closure;
mod construct;
mod data;
mod expression;
mod function;
mod loops;
mod pattern;
mod place;
mod random;
mod scalar;
mod scope;
mod statement;
mod support;
#[cfg(test)]
mod tests;
mod text;
mod traits;
mod ty;
mod type_choice;

use std::ops::RangeInclusive;
use std::rc::Rc;

use anyhow::Result;
use rand::SeedableRng;
use rand::seq::{IndexedRandom, SliceRandom};
use serde::Serialize;

use super::generative::Generative;
use super::{Backend, Entry, Fuzzer, TrialContext};
use crate::record::LanguageId;
use crate::suite::{Capabilities, FuzzerSettings, SeedUse};
use crate::util::random::Rng;
use body::Body;
use call::Function;
use traits::Trait;
use ty::{Adt, INTS, Int, Ty};

const LINES: RangeInclusive<usize> = 300..=700;

pub fn entry() -> Entry {
    Entry::new(
        "smith",
        "Ours: type-directed programs in safe Rust, which print a checksum",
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
            language: Some(LanguageId::Rust),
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
        let text = Smith::new(Rng::from_rng(rng)).program();
        if LINES.contains(&text.lines().count()) {
            return text;
        }
    }
}

/// A constant, static, associated constant or const parameter.
struct Constant {
    path: String,
    ty: Ty,
    is_pattern: bool,
}

struct Smith {
    rng: Rng,
    names: usize,
    /// The integer types that this program mostly uses. They are few, so that a variable often has
    /// the wanted type.
    ints: Vec<Int>,
    adts: Vec<Rc<Adt>>,
    traits: Vec<Rc<Trait>>,
    functions: Vec<Rc<Function>>,
    constants: Vec<Constant>,
    type_params: Vec<Ty>,
    body: Body,
}

type Item = fn(&mut Smith) -> String;

impl Smith {
    fn new(mut rng: Rng) -> Self {
        Self {
            ints: INTS.choose_multiple(&mut rng, 3).copied().collect(),
            rng,
            names: 0,
            adts: Vec::new(),
            traits: Vec::new(),
            functions: Vec::new(),
            constants: Vec::new(),
            type_params: Vec::new(),
            body: Body::default(),
        }
    }

    fn program(mut self) -> String {
        let optional: [(u32, Item); 12] = [
            (60, Self::struct_item),
            (40, Self::enum_item),
            (70, Self::constant_item),
            (50, Self::const_function),
            (50, Self::object_trait),
            (50, Self::static_trait),
            (40, Self::inherent_impl),
            (35, Self::operator_impl),
            (35, Self::macro_item),
            (30, Self::closure_factory),
            (70, Self::generic_function),
            (80, Self::plain_function),
        ];
        let mut plan = Vec::from(optional);
        plan.retain(|&(percent, _)| self.chance(percent));
        plan.shuffle(&mut self.rng);

        let mut items = vec![self.struct_item(), self.enum_item()];
        items.extend(plan.into_iter().map(|(_, item)| item(&mut self)));
        if self.traits.iter().any(|known| !known.is_object()) {
            items.push(self.generic_function());
        }
        items.push(self.entry_function());
        text::indent(&support::whole_program(&items.join("\n\n")))
    }

    /// No two things share a name, so nothing is shadowed or captured by accident.
    fn fresh(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }
}
