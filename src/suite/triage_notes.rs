//! `triage.toml` in a results folder, in which the user merges signatures and attaches issues.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Error, Result};

use super::MAX_SUITE_BYTES;
use super::section::{Section, Source, Value};
use crate::util::error::{bad_input, closest};
use crate::util::text;

const FORMAT_VERSION: u32 = 1;

#[derive(Default)]
pub struct TriageNotes {
    path: PathBuf,
    text: String,
    /// By the name of a finding's folder.
    notes: BTreeMap<String, Note>,
}

#[derive(Clone, Default, PartialEq)]
struct Note {
    /// The finding that this one is counted as.
    same_as: Option<String>,
    issue: Option<u64>,
}

/// Names are read as keys are, in any letter case.
fn finding_name(written: &str) -> String {
    written.trim().to_lowercase().replace('_', "-")
}

/// `123`, `"#123"`, or the address of issue 123.
fn issue(value: &Value) -> Result<u64> {
    let Ok(text) = value.string() else {
        return value.integer(1..=u32::MAX.into());
    };
    let number = text.trim().trim_end_matches('/').rsplit('/').next();
    number
        .and_then(|number| number.trim_start_matches('#').parse().ok())
        .ok_or_else(|| value.error("`issue` must be a number", "write it as `issue = 123456`"))
}

impl TriageNotes {
    /// There are no notes if there is no such file.
    pub fn read(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Ok(Self::default());
        }
        let (text, mut notes) = (text::read(path, MAX_SUITE_BYTES)?, BTreeMap::new());
        let source = Source { path, text: &text };
        let table = source.parse()?;
        for value in Section::root(&source, table.get_ref()).values {
            if value.key() == "format_version" {
                if value.integer(1..=u32::MAX)? > FORMAT_VERSION {
                    return Err(value.error("this version is too new", "upgrade clozebench"));
                }
                continue;
            }
            let (section, mut note) = (value.section()?, Note::default());
            section.allow(&["same_as", "issue"], |_| None)?;
            section.set("same_as", &mut note.same_as, |value| {
                Ok(Some(finding_name(&value.string()?)))
            })?;
            section.set("issue", &mut note.issue, |value| issue(value).map(Some))?;
            if notes.insert(finding_name(&value.key()), note).is_some() {
                return Err(value.error("this finding has two tables", "make them one"));
            }
        }
        drop(table);
        let read = Self {
            path: path.to_owned(),
            text,
            notes,
        };
        (read.notes.keys()).try_for_each(|name| read.counted_as(name).map(drop))?;
        Ok(read)
    }

    pub fn is_empty(&self) -> bool {
        self.notes.is_empty()
    }

    /// An error that points at the first mention of the finding `name`.
    fn error(&self, name: &str, problem: &str, cure: &str) -> Error {
        let start = self.text.to_ascii_lowercase().find(name);
        let source = Source {
            path: &self.path,
            text: &self.text,
        };
        source.error(
            start.map_or(0..0, |start| start..start + name.len()),
            problem,
            cure,
        )
    }

    /// Fails unless the notes speak only of these findings.
    pub fn check(&self, findings: &[&str]) -> Result<()> {
        let others = self.notes.values().flat_map(|note| &note.same_as);
        for name in self.notes.keys().chain(others) {
            if !findings.contains(&&**name) {
                let cure = closest(name, findings).map_or(
                    "`clozebench report --table signatures` lists them, once this is removed"
                        .into(),
                    |close| format!("did you mean `{close}`?"),
                );
                return Err(self.error(name, &format!("the run has no finding `{name}`"), &cure));
            }
        }
        Ok(())
    }

    /// The finding that `name` is counted as, which may be itself.
    pub fn counted_as<'a>(&'a self, name: &'a str) -> Result<&'a str> {
        let next = |name: &&'a str| self.notes.get(*name)?.same_as.as_deref();
        let chain = std::iter::successors(Some(name), next).take(self.notes.len() + 1);
        chain
            .last()
            .filter(|last| next(last).is_none())
            .ok_or_else(|| {
                let cure = "remove `same_as` from the finding that is to stand for the others";
                self.error(name, "`same_as` leads round in a circle", cure)
            })
    }

    pub fn issue(&self, name: &str) -> Option<u64> {
        self.notes.get(name)?.issue
    }

    /// The text of a file that has all these notes, if there are any.
    pub fn joined(all: &[Self]) -> Result<Option<String>> {
        let all = Vec::from_iter(all.iter().filter(|own| !own.is_empty()));
        if all.iter().all(|own| own.text == all[0].text) {
            return Ok(all.first().map(|own| own.text.clone()));
        }
        let mut tables = BTreeMap::<&str, toml::Table>::new();
        for own in all {
            for (name, note) in &own.notes {
                let keys = [
                    ("same_as", note.same_as.clone().map(toml::Value::from)),
                    ("issue", note.issue.map(|issue| (issue as i64).into())),
                ];
                for (key, value) in keys
                    .into_iter()
                    .filter_map(|(key, value)| Some((key, value?)))
                {
                    let table = tables.entry(name).or_default();
                    if let Some(other) = table
                        .insert(key.into(), value.clone())
                        .filter(|other| *other != value)
                    {
                        return Err(bad_input!(
                            "{} gives {name} `{key} = {value}`, and another run's gives it {other}; make them agree",
                            own.path.display()
                        ));
                    }
                }
            }
        }
        Ok(Some(format!(
            "format_version = {FORMAT_VERSION}\n\n{}",
            toml::to_string(&tables)?
        )))
    }
}
