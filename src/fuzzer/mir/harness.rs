//! The ordinary Rust around the MIR, which hides values from the optimiser and checksums them.

use rand::Rng as _;

use super::list;
use super::place::{Operand, Place};
use super::select::Usage;
use super::types::Type;
use super::value::Value;
use super::writer::{Form, Operation, Writer};

/// How many values `absorb` takes.
const BATCH: usize = 4;

/// Names and bodies of functions that return `value` in a way that is hard to optimise away.
pub const IDENTITY_FUNCTIONS: [(&str, &str); 4] = [
    (
        "via_closure",
        "let get: &dyn Fn() -> T = &move || value;
    black_box(get)()",
    ),
    (
        "via_any",
        "let erased: Box<dyn std::any::Any> = Box::new(value);
    *black_box(erased).downcast_ref().expect(\"the type is the same\")",
    ),
    (
        "via_slice",
        "match *black_box(&[value; 3][1..]) {
        [only] | [_, .., only] => only,
        [] => unreachable!(),
    }",
    ),
    (
        "via_search",
        "let mut tries = black_box(0_u8);
    loop {
        match (tries, Some(value)) {
            (2..=9, Some(ref found)) if tries % 2 == 1 => break *found,
            _ => tries += 1,
        }
    }",
    ),
];

pub fn text(used_identities: &[bool]) -> String {
    let mut text = String::from(include_str!("prelude.txt"));
    for ((name, body), _) in IDENTITY_FUNCTIONS
        .iter()
        .zip(used_identities)
        .filter(|(_, is_used)| **is_used)
    {
        text += &format!("\nfn {name}<T: Copy + 'static>(value: T) -> T {{\n    {body}\n}}\n");
    }
    text
}

/// Must agree with `mix` in prelude.txt.
fn mix(sum: u64, bits: u128) -> u64 {
    [bits as u64, (bits >> 64) as u64]
        .into_iter()
        .fold(sum, |sum, word| {
            (sum.rotate_left(23).wrapping_add(1) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        })
}

/// Must agree with the `Digest` trait in prelude.txt.
pub fn digest(sum: u64, value: &Value) -> u64 {
    match value {
        Value::Scalar(scalar) if scalar.is_nan() => mix(sum, u128::MAX),
        Value::Scalar(scalar) => mix(sum, scalar.wide() as u128),
        Value::Variant(variant, parts) => parts.iter().fold(mix(sum, *variant as u128), digest),
        _ => value.parts().iter().fold(sum, digest),
    }
}

impl Writer<'_> {
    pub fn hide(&mut self) -> Option<()> {
        let place = self.place(Usage::Read, &|_| true)?;
        let (ty, source) = (place.ty.clone(), self.consume(place));
        let choice = self.rng.random_range(..IDENTITY_FUNCTIONS.len() + 2);
        let function = IDENTITY_FUNCTIONS
            .get(choice)
            .map_or("black_box", |(name, _)| name);
        self.store(Operation::identity(
            ty,
            Form::Call,
            format!("{function}({source})"),
            source,
        ))?;
        *self.used_identities.get_mut(choice)? = true;
        Some(())
    }

    /// Adds the largest parts of `place` that are initialised and hold no pointer or union.
    fn collect_plain(&mut self, place: Place, parts: &mut Vec<Place>) -> Option<()> {
        let value = self.peek(&place)?;
        if value.is_init() && place.ty.is_plain() {
            parts.push(place);
            return Some(());
        }
        let variant = value.variant()?;
        let filled: Vec<_> = (0..value.parts().len())
            .filter(|&index| value.parts()[index].has_data())
            .collect();
        for index in filled {
            let part = match place.ty.as_array() {
                Some(_) => place.clone().element(&self.index(index)?)?,
                None => place.clone().field(variant, index),
            };
            self.collect_plain(part, parts);
        }
        Some(())
    }

    /// The places in this function's locals whose values would otherwise never reach the checksum.
    pub fn unread(&mut self) -> Vec<Place> {
        let mut parts = Vec::new();
        for local in self.frame.locals.clone() {
            if self.machine.is_unread(local.slot) {
                self.collect_plain(local, &mut parts);
            }
        }
        parts
    }

    pub fn absorb(&mut self, places: &[Place]) -> Option<()> {
        for batch in places.chunks(BATCH) {
            let mut operands: Vec<_> = batch.iter().cloned().map(Operand::Copy).collect();
            operands.resize_with(BATCH, Operand::unit);
            let text = format!("unit = absorb({})", list(&operands));
            self.perform(move |machine| {
                let values = machine.evaluate(&operands, None)?;
                machine.mark_read(&operands);
                machine.absorb(&Value::Fields(values));
                Some(())
            })?;
            self.continue_after("Call", &text);
        }
        Some(())
    }

    pub fn absorb_some(&mut self) -> Option<()> {
        let places: Vec<_> = (0..BATCH)
            .filter_map(|_| self.place(Usage::Read, &Type::is_plain))
            .collect();
        self.absorb(&places)
    }
}
