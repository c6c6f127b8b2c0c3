//! Programs in custom MIR, in the manner of Rustlantis.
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

use rand::Rng as _;

use crate::random::Rng;

pub fn program(rng: &mut Rng) -> String {
    let mut writer = writer::Writer::new(rng);
    writer.declare_types();
    writer.declare_statics();
    let main = writer.main();
    format!(
        "// expected: checksum {:016x}\n{}\n{}\n\n{}\n{main}",
        writer.machine.checksum,
        harness::text(&writer.detours),
        writer.items.join("\n"),
        writer.functions.join("\n"),
    )
}

/// One of `choices`, which is not empty.
fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.random_range(..choices.len())].clone()
}

fn list<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let texts: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    texts.join(", ")
}
