//! Reads typed values from a TOML table. Every error points into the file and suggests a fix.

use std::fmt::Display;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

use anyhow::{Error, Result};
use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteDiagnostic, NamedSource};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::record::LanguageId;
use crate::util::choice::Choice;
use crate::util::error::{bad_input, suggest};

pub struct Source<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

impl<'a> Source<'a> {
    pub fn parse(&self) -> Result<Spanned<DeTable<'a>>> {
        DeTable::parse(self.text).map_err(|error| {
            let cure = "this file is TOML: one `key = value` a line, with text in double quotes";
            self.error(error.span().unwrap_or(0..0), error.message(), cure)
        })
    }

    /// Where the file's relative paths start.
    pub fn folder(&self) -> Result<PathBuf> {
        let path = std::path::absolute(self.path)?;
        Ok(path.parent().unwrap_or(Path::new("/")).to_owned())
    }

    pub fn error(&self, span: Range<usize>, problem: impl Display, cure: impl Display) -> Error {
        let path = self.path.display().to_string();
        let line = 1 + self
            .text
            .bytes()
            .take(span.start)
            .filter(|&byte| byte == b'\n')
            .count();
        let diagnostic = MietteDiagnostic::new("")
            .with_label(LabeledSpan::underline(span))
            .with_help(cure.to_string());
        let report = miette::Report::new(diagnostic)
            .with_source_code(NamedSource::new(&path, self.text.to_owned()));
        let mut excerpt = String::new();
        GraphicalReportHandler::new_themed(GraphicalTheme::none())
            .with_wrap_lines(false)
            .render_report(&mut excerpt, report.as_ref())
            .expect("writing to a string cannot fail");
        // The first line of the rendering is the empty message.
        let excerpt = excerpt
            .split_once('\n')
            .map_or("", |(_, rest)| rest.trim_end());
        bad_input!("{path}:{line}: {problem}\n{excerpt}")
    }
}

#[derive(Clone)]
pub struct Section<'a> {
    source: &'a Source<'a>,
    table: &'a DeTable<'a>,
    span: Range<usize>,
    /// The first value with a given key wins. Swept values are put before the table's own, and
    /// inherited values after them.
    pub values: Vec<Value<'a>>,
    /// For a fuzzer's table, that of its suite.
    pub language: LanguageId,
}

#[derive(Clone, Copy)]
pub struct Value<'a> {
    source: &'a Source<'a>,
    key: &'a str,
    value: &'a Spanned<DeValue<'a>>,
}

/// Keys match in any letter case, and with `-` for `_`.
fn normal(key: &str) -> String {
    key.to_lowercase().replace('-', "_")
}

impl<'a> Section<'a> {
    pub fn root(source: &'a Source<'a>, table: &'a DeTable<'a>) -> Self {
        let values = table.iter().map(|(key, value)| Value {
            source,
            key: key.get_ref(),
            value,
        });
        let mut values: Vec<Value> = values.collect();
        values.sort_by_key(|value| value.value.span().start);
        Self {
            source,
            table,
            span: 0..0,
            values,
            language: LanguageId::default(),
        }
    }

    pub fn error(&self, problem: impl Display, cure: impl Display) -> Error {
        self.source.error(self.span.clone(), problem, cure)
    }

    /// Refuses the first key that is not in `known`. `elsewhere` can say where such a key belongs.
    pub fn allow(&self, known: &[&str], elsewhere: impl Fn(&str) -> Option<String>) -> Result<()> {
        let mut keys: Vec<_> = self.table.keys().collect();
        keys.sort_by_key(|key| key.span().start);
        let mut seen = Vec::new();
        for key in keys {
            let (written, name) = (key.get_ref(), normal(key.get_ref()));
            if !known.contains(&&*name) {
                let cure = elsewhere(&name).unwrap_or_else(|| suggest(&name, known));
                return Err(self.source.error(
                    key.span(),
                    format!("unknown key `{written}`"),
                    cure,
                ));
            }
            if seen.contains(&name) {
                return Err(self.source.error(
                    key.span(),
                    format!("`{name}` is set twice"),
                    "keep one of them",
                ));
            }
            seen.push(name);
        }
        Ok(())
    }

    pub fn get(&self, key: &'a str) -> Option<Value<'a>> {
        let found = self.values.iter().find(|value| value.key() == key)?;
        Some(Value { key, ..*found })
    }

    /// Overwrites `target`, which holds the default, if the key is there.
    pub fn set<T>(
        &self,
        key: &'a str,
        target: &mut T,
        read: impl FnOnce(&Value<'a>) -> Result<T>,
    ) -> Result<()> {
        if let Some(value) = self.get(key) {
            *target = read(&value)?;
        }
        Ok(())
    }
}

impl<'a> Value<'a> {
    pub fn key(&self) -> String {
        normal(self.key)
    }

    /// The value as written in the file, on one line.
    pub fn written(&self) -> String {
        self.source.text[self.value.span()]
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The folder that relative paths in this value start from.
    pub fn folder(&self) -> Result<PathBuf> {
        self.source.folder()
    }

    pub fn error(&self, problem: impl Display, cure: impl Display) -> Error {
        self.source.error(self.value.span(), problem, cure)
    }

    fn expected(&self, what: impl Display, cure: impl Display) -> Error {
        self.error(format!("`{}` must be {what}", self.key), cure)
    }

    pub fn string(&self) -> Result<String> {
        match self.value.get_ref().as_str() {
            Some(text) if !text.trim().is_empty() && !text.contains('\0') => Ok(text.to_owned()),
            Some(_) => Err(self.expected("some text", "fill it in, or remove the line")),
            None => Err(self.expected("a string", "put it in double quotes")),
        }
    }

    /// Reads a name that is fit to print in a report's tables.
    pub fn label(&self) -> Result<String> {
        let name = self.string()?;
        if name.chars().any(char::is_control) || name.chars().count() > 100 {
            return Err(self.error(
                "this name cannot stand in a table",
                "use one line of at most 100 characters",
            ));
        }
        Ok(name.trim().to_owned())
    }

    pub fn sources(&self) -> Result<Vec<String>> {
        match self.strings()? {
            sources if sources.is_empty() => Err(self.error(
                format!("`{}` is empty", self.key()),
                "name \"embedded\" or a folder",
            )),
            sources => Ok(sources),
        }
    }

    pub fn boolean(&self) -> Result<bool> {
        let value = self.value.get_ref().as_bool();
        value.ok_or_else(|| self.expected("true or false", "write it without quotes"))
    }

    fn whole_number(&self) -> Option<i128> {
        let integer = self.value.get_ref().as_integer()?;
        i128::from_str_radix(integer.as_str(), integer.radix()).ok()
    }

    pub fn integer<T: TryFrom<i128> + PartialOrd + Display>(
        &self,
        range: RangeInclusive<T>,
    ) -> Result<T> {
        let number = self
            .whole_number()
            .and_then(|number| T::try_from(number).ok());
        self.within(number, range, "a whole number")
    }

    pub fn number(&self, range: RangeInclusive<f32>) -> Result<f32> {
        let float = self
            .value
            .get_ref()
            .as_float()
            .and_then(|float| float.as_str().parse().ok());
        self.within(
            float.or(self.whole_number().map(|number| number as f32)),
            range,
            "a number",
        )
    }

    fn within<T: PartialOrd + Display>(
        &self,
        number: Option<T>,
        range: RangeInclusive<T>,
        what: &str,
    ) -> Result<T> {
        number
            .filter(|number| range.contains(number))
            .ok_or_else(|| {
                let what = format!("{what} from {} to {}", range.start(), range.end());
                self.expected(what, "write one in that range, without quotes")
            })
    }

    /// Reads a string with a unit. An error from `parse` has the form "problem; how to fix it".
    pub fn parsed<T>(&self, parse: fn(&str) -> Result<T, String>) -> Result<T> {
        if self.value.get_ref().as_str().is_none() {
            return Err(self.expected(
                "a string",
                "write it in double quotes, with its unit if it has one",
            ));
        }
        parse(&self.string()?).map_err(|message| {
            let (problem, cure) = message
                .rsplit_once("; ")
                .unwrap_or((&message, "correct it"));
            self.error(problem, cure)
        })
    }

    pub fn choice<T: Choice>(&self) -> Result<T> {
        let word = self.string()?;
        T::named(word.trim()).ok_or_else(|| {
            let names: Vec<&str> = T::CHOICES.iter().map(|choice| choice.name()).collect();
            self.error(
                format!("unknown {} `{word}`", self.key),
                suggest(&word, &names),
            )
        })
    }

    /// The value as JSON, for settings that are read by serde.
    pub fn json(&self) -> Result<serde_json::Value> {
        serde_json::Value::deserialize(ValueDeserializer::from(self.value.clone()))
            .map_err(|error| self.error(error.message(), "correct it"))
    }

    pub fn is_list(&self) -> bool {
        self.value.get_ref().is_array()
    }

    /// Reads each item of a list. A lone value counts as a list of one.
    pub fn each<T>(&self, read: impl FnMut(Self) -> Result<T>) -> Result<Vec<T>> {
        let items = self
            .value
            .get_ref()
            .as_array()
            .map_or(std::slice::from_ref(self.value), |items| items);
        items
            .iter()
            .map(|value| Self { value, ..*self })
            .map(read)
            .collect()
    }

    pub fn choices<T: Choice>(&self) -> Result<Vec<T>> {
        self.each(|item| item.choice())
    }

    pub fn strings(&self) -> Result<Vec<String>> {
        self.each(|item| item.string())
    }

    /// A list of arguments, or one string that is split as a shell would split it.
    pub fn words(&self) -> Result<Vec<String>> {
        if self.is_list() {
            return self.strings();
        }
        shlex::split(&self.string()?)
            .ok_or_else(|| self.error("a quote is left open", "write a list of strings"))
    }

    pub fn section(&self) -> Result<Section<'a>> {
        let table = self.value.get_ref().as_table();
        let cure = || {
            format!(
                "write `[{}]` on a line of its own, with its keys below",
                self.key
            )
        };
        let table = table.ok_or_else(|| self.expected("a table", cure()))?;
        Ok(Section {
            span: self.value.span(),
            ..Section::root(self.source, table)
        })
    }
}
