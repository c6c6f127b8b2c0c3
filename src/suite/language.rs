//! `language`, and the keys that only one language has.

use anyhow::Result;

use super::FuzzerRow;
use super::section::{Section, Value};
use crate::record::LanguageId;
use crate::util::choice::Choice;

/// Each is a table, and the keys of it that are meant, or none for the whole table.
const OF_RUST: [(&str, &[&str]); 6] = [
    ("coverage", &[]),
    ("contamination", &[]),
    ("draw", &[]),
    ("compiler", &["rustc", "descriptor", "emit", "flags"]),
    ("corpus", &["targets"]),
    ("differential", &["levels"]),
];
const OF_GLEAM: [(&str, &[&str]); 1] = [("compiler", &["gleam"])];
const OF_RUST_IN_A_ROW: [&str; 4] = ["guided", "mutate", "stop_unparsable", "published"];

/// The suite's language. Refuses a key that belongs to another.
pub(super) fn read(root: &Section) -> Result<LanguageId> {
    let mut language = LanguageId::default();
    root.set("language", &mut language, Value::choice)?;
    let (other, tables) = match language {
        LanguageId::Rust => (LanguageId::Gleam, &OF_GLEAM[..]),
        LanguageId::Gleam => (LanguageId::Rust, &OF_RUST[..]),
    };
    for &(table, keys) in tables {
        let Some(value) = root.get(table) else {
            continue;
        };
        let items = value.each(Ok)?;
        let sections = items.iter().flat_map(Value::section);
        let mut found = sections
            .flat_map(|section| Vec::from_iter(keys.iter().filter_map(|key| section.get(key))));
        if let Some(key) = keys.is_empty().then_some(value).or_else(|| found.next()) {
            return Err(refusal(&key, other));
        }
        if let [_, second, ..] = &items[..]
            && !language.is_rust()
        {
            return Err(second.error(
                "a suite of Gleam has one compiler",
                "try the findings on another with `clozebench findings --replay`",
            ));
        }
    }
    Ok(language)
}

fn refusal(key: &Value, language: LanguageId) -> anyhow::Error {
    key.error(
        format!("`{}` is only for {}", key.key(), language.title()),
        format!(
            "remove it, or put `language = \"{}\"` at the top",
            language.name()
        ),
    )
}

/// Refuses a row that cannot write `language`.
pub(super) fn check_row(row: &FuzzerRow, section: &Section, language: LanguageId) -> Result<()> {
    if let Some((own, kind)) = row
        .capabilities()
        .language
        .filter(|own| *own != language)
        .zip(section.get("kind"))
    {
        return Err(kind.error(
            format!("`{}` writes only {}", row.kind, own.title()),
            format!(
                "choose another kind, or put `language = \"{}\"` at the top",
                own.name()
            ),
        ));
    }
    match OF_RUST_IN_A_ROW.iter().find_map(|key| section.get(key)) {
        Some(key) if !language.is_rust() => Err(refusal(&key, LanguageId::Rust)),
        _ => Ok(()),
    }
}
