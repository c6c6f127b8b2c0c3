//! The `[draw]` table: the editions, feature gates and flags that programs are compiled with at random.

use anyhow::Result;

use super::keys::{DRAW, misplaced_key_hint};
use super::section::Value;
use crate::language::rust::{flags, gates};
use crate::record::{CompileOptions, Draw};

/// Each turns on a part of the compiler that a plain compile leaves out.
const BUNDLES: &[&str] = &[
    "-Znext-solver=globally",
    "-Ztrait-solver=next",
    "-Zmir-opt-level=5 -Zvalidate-mir",
    "-Copt-level=3",
    "-Zinline-mir -Zinline-mir-threshold=1000 -Zmir-opt-level=3",
    "-Zvalidate-mir -Zlint-mir",
    "-Cdebuginfo=2",
    "-Clink-dead-code",
    "-Clink-dead-code -Cdebuginfo=2 -Csymbol-mangling-version=v0",
    "-Cincremental=incremental",
    "-Zpolonius=next",
    "-Zpolymorphize",
    "-Zextra-const-ub-checks -Zstrict-init-checks",
    "-Zrandomize-layout",
    "-Zverbose-internals",
    "-Wrust-2021-compatibility -Wrust-2024-compatibility -Wrust-2018-idioms",
    "-Wunused-lifetimes -Wsingle-use-lifetimes -Wunused-qualifications -Wtrivial-casts \
     -Wvariant-size-differences -Wmissing-copy-implementations -Wlet-underscore-drop",
];

impl Draw {
    fn everything() -> Self {
        let words = |bundle: &&str| bundle.split_whitespace().map(String::from).collect();
        Self {
            editions: flags::EDITIONS.into(),
            features: gates::FAR_REACHING
                .iter()
                .map(|&gate| gate.into())
                .collect(),
            flags: BUNDLES.iter().map(words).collect(),
        }
    }

    /// `true`, `false` or a table. A key that the table leaves out draws from all of our choices.
    pub(super) fn read(value: &Value) -> Result<Option<Self>> {
        if let Ok(is_wanted) = value.boolean() {
            return Ok(is_wanted.then(Self::everything));
        }
        let (section, mut draw) = (value.section()?, Self::everything());
        section.allow(DRAW, misplaced_key_hint)?;
        choose(section.get("editions"), &mut draw.editions, edition)?;
        choose(section.get("features"), &mut draw.features, gate)?;
        choose(section.get("flags"), &mut draw.flags, bundle)?;
        Ok(Some(draw))
    }
}

/// `true` keeps all of the `choices`, `false` none, and a list replaces them.
fn choose<T>(
    value: Option<Value>,
    choices: &mut Vec<T>,
    read: fn(Value) -> Result<T>,
) -> Result<()> {
    match value.as_ref().map(|value| (value, value.boolean())) {
        None | Some((_, Ok(true))) => {}
        Some((_, Ok(false))) => choices.clear(),
        Some((list, Err(_))) => *choices = list.each(read)?,
    }
    Ok(())
}

fn edition(value: Value) -> Result<u16> {
    let year = value.string().unwrap_or_else(|_| value.written());
    flags::edition(year.trim()).ok_or_else(|| {
        value.error(
            format!("there is no edition {year}"),
            "use 2015, 2018, 2021 or 2024",
        )
    })
}

fn gate(value: Value) -> Result<String> {
    let name = value.string()?.trim().to_lowercase().replace('-', "_");
    match flags::gate_of(&flags::for_gate(&name)) {
        Some(_) => Ok(name),
        None => Err(value.error(
            format!("`{name}` is not the name of a feature"),
            "write one such as \"never_type\"",
        )),
    }
}

/// Drawn flags are stored as a program's directives, so they must be on the allow-list.
fn bundle(value: Value) -> Result<Vec<String>> {
    let mut options = CompileOptions::default();
    match flags::apply(&value.words()?.join(" "), &mut options).first() {
        Some(flag) => Err(value.error(
            format!("`{flag}` is not among the flags that a program may carry"),
            "remove it, or give it to every program under `compiler.flags`",
        )),
        None if options.flags.is_empty() => Err(value.error(
            "this bundle has no flag that can be drawn",
            "write one such as \"-Copt-level=3\"; editions go under `editions`",
        )),
        None => Ok(options.flags),
    }
}
