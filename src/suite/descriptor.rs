//! A compiler other than rustc, as data: its command line, and how to recognise its failures.

use std::path::Path;

use anyhow::Result;
use regex::Regex;

use super::MAX_SUITE_BYTES;
use super::section::{Section, Source, Value};
use crate::process;
use crate::record::{Emit, Outcome};
use crate::util::error::{bad_input, suggest};
use crate::util::text;

const BUILT_IN: [(&str, &str); 5] = [
    (
        "clippy-driver",
        include_str!("../../baselines/compilers/clippy-driver.toml"),
    ),
    (
        "rustdoc",
        include_str!("../../baselines/compilers/rustdoc.toml"),
    ),
    (
        "rustfmt",
        include_str!("../../baselines/compilers/rustfmt.toml"),
    ),
    (
        "gccrs",
        include_str!("../../baselines/compilers/gccrs.toml"),
    ),
    (
        "mrustc",
        include_str!("../../baselines/compilers/mrustc.toml"),
    ),
];
const PLACEHOLDERS: [&str; 3] = ["program", "output", "edition"];
const GROUPS: [&str; 2] = ["place", "message"];
const KEYS: &[&str] = &[
    "name",
    "component",
    "executables",
    "version",
    "arguments",
    "takes_flags",
    "library",
    "metadata",
    "obj",
    "link",
    "levels",
    "newest_edition",
    "environment",
    "readable",
    "codes",
    "ending",
];

#[derive(Debug, Default)]
pub struct Descriptor {
    pub name: String,
    /// The descriptor's text. It goes into the compiler's hash, since verdicts depend on it.
    pub text: String,
    /// For a tool that is built on rustc and installed beside it: rustup's name for it. It fails as
    /// rustc does, and is judged by the same rules.
    pub component: Option<String>,
    pub executables: Vec<String>,
    pub version: Vec<String>,
    arguments: Vec<String>,
    /// Whether it takes the flags of a program's directives, which are rustc's.
    pub takes_flags: bool,
    library: Vec<String>,
    /// Extra arguments for each `Emit`.
    stages: [Vec<String>; 3],
    pub levels: Vec<Vec<String>>,
    newest_edition: Option<u16>,
    /// Variables that the compiler gets from the user's environment.
    pub environment: Vec<String>,
    /// Paths that the confined compiler may read, relative to the folder of its executable.
    pub readable: Vec<String>,
    pub codes: Option<Regex>,
    /// The first ending that matches decides the outcome.
    pub endings: Vec<Ending>,
}

/// One way in which a compile can fail. All of its conditions must hold.
#[derive(Debug)]
pub struct Ending {
    pub outcome: Outcome,
    pub exit: Vec<i32>,
    pub signal: Option<String>,
    /// Matched against each line. Its groups `place` and `message` make the signature.
    pub stderr: Option<Regex>,
    pub unreportable: Option<String>,
}

impl Descriptor {
    /// `name` is a built-in descriptor or a file. Returns `None` for rustc, which needs no
    /// descriptor.
    pub fn load(name: &str, base: &Path) -> Result<Option<Self>> {
        let path = process::resolve(name, base);
        let text = match BUILT_IN
            .iter()
            .find(|(own, _)| own.eq_ignore_ascii_case(name))
        {
            Some((_, text)) => (*text).to_owned(),
            None if name.eq_ignore_ascii_case("rustc") => return Ok(None),
            None if path.exists() || name.contains(['/', '.']) => {
                text::read(&path, MAX_SUITE_BYTES)?
            }
            None => {
                let cure = suggest(name, &BUILT_IN.map(|(own, _)| own));
                return Err(bad_input!(
                    "`{name}` is neither a descriptor of ours nor a file; {cure}"
                ));
            }
        };
        let source = Source {
            path: &path,
            text: &text,
        };
        let table = source.parse()?;
        let descriptor = Self::read(&Section::root(&source, table.get_ref()))?;
        Ok(Some(Self {
            text: text.clone(),
            ..descriptor
        }))
    }

    fn read(root: &Section) -> Result<Self> {
        root.allow(KEYS, |_| None)?;
        let required = |key| {
            root.get(key)
                .ok_or_else(|| root.error(format!("the descriptor has no `{key}`"), "add it"))
        };
        let (name, arguments) = (required("name")?.label()?, required("arguments")?);
        let mut own = Self {
            executables: vec![name.clone()],
            version: vec!["--version".into()],
            arguments: template(&arguments)?,
            levels: vec![Vec::new()],
            name,
            ..Self::default()
        };
        if !own.arguments.iter().any(|word| word.contains("{program}")) {
            return Err(arguments.error("no argument names the program", "add \"{program}\""));
        }
        root.set("executables", &mut own.executables, Value::strings)?;
        root.set("component", &mut own.component, |value| {
            value.label().map(Some)
        })?;
        root.set("takes_flags", &mut own.takes_flags, Value::boolean)?;
        for key in ["codes", "ending", "readable", "environment"] {
            if let Some(value) = root.get(key).filter(|_| own.component.is_some()) {
                return Err(value.error(
                    format!(
                        "`{key}` has no effect beside `component`, since rustc's own rules apply"
                    ),
                    "remove one of them",
                ));
            }
        }
        root.set("version", &mut own.version, Value::words)?;
        root.set("library", &mut own.library, template)?;
        for (key, stage) in ["metadata", "obj", "link"].into_iter().zip(&mut own.stages) {
            root.set(key, stage, template)?;
        }
        root.set("levels", &mut own.levels, |list| {
            list.each(|level| level.words())
        })?;
        root.set("newest_edition", &mut own.newest_edition, |value| {
            value.integer(2015..=9999).map(Some)
        })?;
        root.set("environment", &mut own.environment, Value::strings)?;
        root.set("readable", &mut own.readable, Value::strings)?;
        root.set("codes", &mut own.codes, |value| match pattern(value)? {
            codes if codes.captures_len() < 2 => {
                Err(value.error("`codes` has no group", "put the code's part in parentheses"))
            }
            codes => Ok(Some(codes)),
        })?;
        root.set("ending", &mut own.endings, |list| {
            let is_all_taken = std::cell::Cell::new(false);
            list.each(|item| {
                let section = item.section()?;
                let ending = Ending::read(&section)?;
                match is_all_taken.replace(
                    ending.exit.is_empty() && ending.signal.is_none() && ending.stderr.is_none(),
                ) {
                    true => Err(section.error(
                        "the ending before this one has no condition, so it takes every compile",
                        "put that one last",
                    )),
                    false => Ok(ending),
                }
            })
        })?;
        Ok(own)
    }

    /// `files` are the program and the output.
    pub fn command_line(
        &self,
        files: [&str; 2],
        edition: u16,
        emit: Emit,
        is_library: bool,
    ) -> Vec<String> {
        let edition = edition
            .min(self.newest_edition.unwrap_or(edition))
            .to_string();
        let words = self
            .arguments
            .iter()
            .chain(&self.stages[emit as usize])
            .chain(self.library.iter().filter(|_| is_library));
        words
            .map(|word| {
                word.replace("{program}", files[0])
                    .replace("{output}", files[1])
                    .replace("{edition}", &edition)
            })
            .collect()
    }
}

impl Ending {
    fn read(section: &Section) -> Result<Self> {
        section.allow(
            &["outcome", "exit", "signal", "stderr", "unreportable"],
            |_| None,
        )?;
        const CURE: &str = "use \"rejected\", \"ice\", \"crash\" or \"out-of-memory\"";
        let value = section
            .get("outcome")
            .ok_or_else(|| section.error("this ending has no `outcome`", CURE))?;
        let word = value.string()?;
        let outcome = [
            Outcome::Rejected,
            Outcome::Ice,
            Outcome::Crash,
            Outcome::OutOfMemory,
        ]
        .into_iter()
        .find(|outcome| outcome.name().eq_ignore_ascii_case(word.trim()))
        .ok_or_else(|| value.error(format!("a compile cannot end as `{word}`"), CURE))?;
        let mut ending = Self {
            outcome,
            exit: Vec::new(),
            signal: None,
            stderr: None,
            unreportable: None,
        };
        section.set("exit", &mut ending.exit, |list| {
            list.each(|code| code.integer(1..=255))
        })?;
        section.set("signal", &mut ending.signal, |value| {
            let name = value.string()?.trim().to_uppercase();
            match (1..32).any(|signal| process::signal_name(signal) == name) {
                true => Ok(Some(name)),
                false => Err(value.error(
                    format!("there is no signal `{name}`"),
                    "write one such as \"SIGABRT\"",
                )),
            }
        })?;
        if !ending.exit.is_empty() && ending.signal.is_some() {
            return Err(section.error(
                "no compile ends by both `exit` and `signal`",
                "write an ending for each",
            ));
        }
        section.set("stderr", &mut ending.stderr, |value| {
            let line = pattern(value)?;
            match line
                .capture_names()
                .flatten()
                .find(|name| !GROUPS.contains(name))
            {
                Some(name) => {
                    Err(value.error(format!("unknown group `{name}`"), suggest(name, &GROUPS)))
                }
                None => Ok(Some(line.clone())),
            }
        })?;
        section.set("unreportable", &mut ending.unreportable, |value| {
            value.string().map(Some)
        })?;
        Ok(ending)
    }
}

/// Arguments, which may hold placeholders.
fn template(value: &Value) -> Result<Vec<String>> {
    let words = value.words()?;
    let names = words
        .iter()
        .flat_map(|word| word.split('{').skip(1))
        .filter_map(|rest| Some(rest.split_once('}')?.0));
    let mut names =
        names.filter(|name| !name.is_empty() && name.chars().all(|c| c.is_ascii_lowercase()));
    match names.find(|name| !PLACEHOLDERS.contains(name)) {
        Some(name) => Err(value.error(
            format!("unknown placeholder `{name}`"),
            suggest(name, &PLACEHOLDERS),
        )),
        None => Ok(words.clone()),
    }
}

fn pattern(value: &Value) -> Result<Regex> {
    Regex::new(&value.string()?).map_err(|error| {
        let error = error.to_string();
        value.error(
            "this is no regular expression",
            error
                .lines()
                .last()
                .unwrap_or_default()
                .trim_start_matches("error: "),
        )
    })
}
