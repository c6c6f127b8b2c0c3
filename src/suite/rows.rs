//! The list of `[[fuzzer]]` tables. A table can inherit from another, and expand to several rows.

use anyhow::Result;

use super::section::{Section, Value};
use super::{FuzzerRow, FuzzerSchema, SeedUse, checkpoints};
use crate::record::{CoverageSettings, LanguageId};
use crate::util::error::suggest;

/// Keys that identify a row rather than configure its fuzzer, so `base` does not pass them on.
const NOT_INHERITED: [&str; 5] = ["name", "base", "sweep", "published", "checkpoints"];
const MAX_ROWS: usize = 1000;

pub(super) fn read(
    root: &Section,
    language: LanguageId,
    coverage: &CoverageSettings,
    schemas: &[&FuzzerSchema],
) -> Result<Vec<FuzzerRow>> {
    let (mut rows, mut bases) = (Vec::<FuzzerRow>::new(), Vec::new());
    for item in root
        .get("fuzzer")
        .map_or(Ok(Vec::new()), |list| list.each(Ok))?
    {
        let mut section = item.section()?;
        section.language = language;
        for (row, section) in expand(section, &bases, schemas)? {
            super::language::check_row(&row, &section, language)?;
            if rows.iter().any(|earlier| earlier.name == row.name) {
                let problem = format!("two fuzzers are named `{}`", row.name);
                return Err(section
                    .get("name")
                    .unwrap_or(item)
                    .error(problem, "give each a `name` of its own"));
            }
            if row.capabilities().needs_coverage && !coverage.enabled {
                return Err(section.get("guided").unwrap_or(item).error(
                    "guidance needs coverage",
                    "add `enabled = true` under `[coverage]`",
                ));
            }
            if let Some(published) = section.get("published").filter(|_| {
                rows.iter()
                    .any(|earlier| earlier.role.published == row.role.published)
            }) {
                return Err(published.error(
                    "two fuzzers stand for this row of the paper",
                    "keep `published` in one",
                ));
            }
            if rows.len() == MAX_ROWS {
                return Err(item.error(
                    format!("a suite has at most {MAX_ROWS} fuzzers"),
                    "split it",
                ));
            }
            bases.extend(
                row.role
                    .series
                    .is_none()
                    .then(|| (row.name.clone(), section)),
            );
            rows.push(row);
        }
    }
    if rows.is_empty() {
        return Err(root.error(
            "the suite has no fuzzer",
            "add a `[[fuzzer]]` table with, say, `kind = \"splice\"`",
        ));
    }
    Ok(rows)
}

fn is_setting(value: &Value) -> bool {
    !NOT_INHERITED.contains(&&*value.key())
}

fn as_change(value: &Value) -> String {
    format!("{} = {}", value.key(), value.written())
}

/// The rows that a table stands for, each with all its keys.
fn expand<'a>(
    mut section: Section<'a>,
    bases: &[(String, Section<'a>)],
    schemas: &[&FuzzerSchema],
) -> Result<Vec<(FuzzerRow, Section<'a>)>> {
    let own: Vec<Value> = section.values.iter().copied().filter(is_setting).collect();
    let base = section
        .get("base")
        .map(|value| find_base(&value, bases))
        .transpose()?;
    section.values.extend(
        base.iter()
            .flat_map(|(_, base)| base.values.iter().copied().filter(is_setting)),
    );
    let read = |section: &Section<'a>, swept: Option<&Value<'a>>| {
        let mut row = FuzzerRow::read(section, schemas)?;
        refuse_ineffective_keys(
            &row,
            own.iter().chain(swept),
            section.get("checkpoints").is_some(),
        )?;
        if let Some((name, _)) = base {
            row.role.base = Some(name.clone());
            row.role.changes = own.iter().chain(swept).map(as_change).collect();
        }
        let suffix = swept.map(|value| {
            format!(
                "{}={}",
                value.key(),
                value.written().replace(['"', '\'', ' '], "")
            )
        });
        row.name = match (suffix, section.get("name")) {
            (Some(suffix), Some(_)) => format!("{} {suffix}", row.name),
            (Some(suffix), None) => suffix,
            (None, _) => row.name,
        };
        anyhow::Ok((row, section.clone()))
    };
    let rows = match section.get("sweep") {
        None => vec![read(&section, None)?],
        Some(sweep) => {
            let swept = |value: Value<'a>| {
                let mut section = section.clone();
                section.values.insert(0, value);
                read(&section, Some(&value))
            };
            sweep_values(&sweep, read(&section, None)?.0, schemas)?
                .into_iter()
                .map(swept)
                .collect::<Result<_>>()?
        }
    };
    let Some(list) = section.get("checkpoints") else {
        return Ok(rows);
    };
    let mut all = Vec::new();
    for (row, section) in rows {
        all.extend(
            checkpoints::rows(&row, &list)?
                .into_iter()
                .map(|row| (row, section.clone())),
        );
    }
    Ok(all)
}

/// Refuses a key in the row's own table that would have no effect.
fn refuse_ineffective_keys<'a, 'b: 'a>(
    row: &FuzzerRow,
    mut own: impl Iterator<Item = &'a Value<'b>>,
    has_checkpoints: bool,
) -> Result<()> {
    let has_no_seeds = matches!(row.capabilities().seeds, SeedUse::EmptyMain | SeedUse::None);
    own.try_for_each(|value| {
        let reason = match &*value.key() {
            key if let Some(reason) = row.settings.why_ignored(key) => reason,
            "corpus" | "mutate" if has_no_seeds => "for a fuzzer that uses no seeds",
            "model" | "revision" if has_checkpoints => "beside `checkpoints`",
            _ => return Ok(()),
        };
        Err(value.error(
            format!("`{}` has no effect {reason}", value.key()),
            "remove it",
        ))
    })
}

fn find_base<'a, 'b>(
    value: &Value,
    bases: &'b [(String, Section<'a>)],
) -> Result<&'b (String, Section<'a>)> {
    let name = value.label()?;
    bases
        .iter()
        .find(|(other, _)| *other == name)
        .ok_or_else(|| {
            let names: Vec<&str> = bases.iter().map(|(name, _)| &**name).collect();
            let cure = if names.is_empty() {
                "put that fuzzer first".to_owned()
            } else {
                suggest(&name, &names)
            };
            value.error(format!("no fuzzer above this one is named `{name}`"), cure)
        })
}

/// Each value of each key gives a row: one setting changes at a time.
fn sweep_values<'a>(
    sweep: &Value<'a>,
    row: FuzzerRow,
    schemas: &[&FuzzerSchema],
) -> Result<Vec<Value<'a>>> {
    let (section, mut values) = (sweep.section()?, Vec::new());
    FuzzerRow::allow_keys(&section, Some(row.kind), schemas)?;
    for list in &section.values {
        if !is_setting(list) || list.key() == "kind" {
            return Err(list.error(
                format!("`{}` cannot be swept", list.key()),
                "write a fuzzer for each",
            ));
        }
        values.extend(list.each(Ok)?);
    }
    if values.is_empty() {
        return Err(sweep.error(
            "the sweep is empty",
            "write, say, `sweep.temperature = [0.6, 1.0]`",
        ));
    }
    Ok(values)
}
