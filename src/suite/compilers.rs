//! `[compiler]`, or a list of `[[compiler]]` tables.

use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::section::{Section, Value};
use super::{parse, units};
use crate::process::Confinement;

pub(super) const KEYS: &[&str] = &[
    "rustc",
    "descriptor",
    "timeout",
    "memory",
    "emit",
    "flags",
    "confinement",
    "readable",
];
const MAX_COMPILERS: usize = 32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CompilerSettings {
    /// In a suite with several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// For a compiler that is not called as rustc is: a name of ours, or a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub descriptor: Option<String>,
    /// With coverage on, `None` stands for the plain compiler of the instrumented one's release.
    pub rustc: Option<String>,
    #[serde(
        serialize_with = "units::serialize_duration",
        deserialize_with = "units::deserialize_duration"
    )]
    pub timeout: Duration,
    /// In bytes.
    pub memory: u64,
    pub emit: Emit,
    /// The user's own flags, which pass no allow-list.
    pub flags: Vec<String>,
    pub confinement: Confinement,
    /// Further paths that a confined compiler may read.
    pub readable: Vec<String>,
}

impl CompilerSettings {
    pub fn rustc(&self) -> &str {
        self.rustc.as_deref().unwrap_or("rustc")
    }
}

impl Default for CompilerSettings {
    fn default() -> Self {
        Self {
            name: None,
            descriptor: None,
            rustc: None,
            timeout: Duration::from_secs(180),
            memory: 4 << 30,
            emit: Emit::Obj,
            flags: Vec::new(),
            confinement: Confinement::Auto,
            readable: Vec::new(),
        }
    }
}

/// How far a compile goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Emit {
    /// Analysis only
    Metadata,
    /// Code generation, without the linker
    Obj,
    /// Code generation and linking
    Link,
}

pub(super) fn read(section: &Section, compiler: CompilerSettings) -> Result<CompilerSettings> {
    section.allow(KEYS, parse::home_of)?;
    read_keys(section, compiler)
}

fn read_keys(section: &Section, mut compiler: CompilerSettings) -> Result<CompilerSettings> {
    section.set("rustc", &mut compiler.rustc, |value| {
        value.string().map(Some)
    })?;
    section.set("descriptor", &mut compiler.descriptor, |value| {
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
    Ok(compiler)
}

/// The first, and the others. Those begin with the first one's limits.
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
        section.allow(&[KEYS, &["name"]].concat(), parse::home_of)?;
        let limits = all
            .first()
            .map_or_else(CompilerSettings::default, |first| CompilerSettings {
                timeout: first.timeout,
                memory: first.memory,
                emit: first.emit,
                confinement: first.confinement,
                ..CompilerSettings::default()
            });
        let mut compiler = read_keys(&section, limits)?;
        let plain_name = compiler.descriptor.as_deref().unwrap_or(compiler.rustc());
        compiler.name = (items.len() > 1).then(|| plain_name.to_owned());
        section.set("name", &mut compiler.name, |value| {
            parse::label(value).map(Some)
        })?;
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
