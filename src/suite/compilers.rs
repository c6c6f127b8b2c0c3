//! `[compiler]`, or a list of `[[compiler]]` tables.

use anyhow::Result;

use super::keys;
use super::section::{Section, Value};
use crate::record::CompilerSettings;
use crate::util::units;

const MAX_COMPILERS: usize = 32;

pub(super) fn read(section: &Section, compiler: CompilerSettings) -> Result<CompilerSettings> {
    section.allow(keys::COMPILER, keys::misplaced_key_hint)?;
    read_keys(section, compiler)
}

fn read_keys(section: &Section, mut compiler: CompilerSettings) -> Result<CompilerSettings> {
    section.set("rustc", &mut compiler.rustc, |value| {
        value.string().map(Some)
    })?;
    section.set("descriptor", &mut compiler.descriptor, |value| {
        value.string().map(Some)
    })?;
    section.set("gleam", &mut compiler.gleam, |value| {
        value.string().map(Some)
    })?;
    section.set("timeout", &mut compiler.timeout, |value| {
        value.parsed(units::duration)
    })?;
    section.set("memory", &mut compiler.memory, |value| {
        value.parsed(units::memory)
    })?;
    section.set("emit", &mut compiler.emit, Value::choice)?;
    section.set("flags", &mut compiler.flags, Value::words)?;
    section.set("confinement", &mut compiler.confinement, Value::choice)?;
    section.set("readable", &mut compiler.readable, Value::strings)?;
    section.set("mode", &mut compiler.mode, Value::choice)?;
    Ok(compiler)
}

/// The first compiler, and the others. The first one's limits are the defaults for the others.
pub(super) fn read_all(list: &Value) -> Result<(CompilerSettings, Vec<CompilerSettings>)> {
    let (items, mut all) = (list.each(Ok)?, Vec::<CompilerSettings>::new());
    if !(1..=MAX_COMPILERS).contains(&items.len()) {
        return Err(list.error(
            format!("a suite has 1 to {MAX_COMPILERS} compilers"),
            "list that many",
        ));
    }
    for item in &items {
        let section = item.section()?;
        section.allow(
            &[keys::COMPILER, &["name"]].concat(),
            keys::misplaced_key_hint,
        )?;
        let limits = all
            .first()
            .map_or_else(CompilerSettings::default, |first| CompilerSettings {
                timeout: first.timeout,
                memory: first.memory,
                emit: first.emit,
                confinement: first.confinement,
                mode: first.mode,
                ..CompilerSettings::default()
            });
        let mut compiler = read_keys(&section, limits)?;
        let plain_name = compiler.descriptor.as_deref().unwrap_or(compiler.rustc());
        compiler.name = (items.len() > 1).then(|| plain_name.to_owned());
        section.set("name", &mut compiler.name, |value| value.label().map(Some))?;
        if all.iter().any(|earlier| earlier.name == compiler.name) {
            let problem = format!(
                "two compilers are named `{}`",
                compiler.name.unwrap_or_default()
            );
            return Err(item.error(problem, "give each a `name` of its own"));
        }
        all.push(compiler);
    }
    Ok((all.remove(0), all))
}
