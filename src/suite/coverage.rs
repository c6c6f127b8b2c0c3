//! The `[coverage]` table.

use anyhow::Result;

use super::keys::{self, misplaced_key_hint};
use super::section::{Section, Value};
use crate::record::{CoverageSettings, Instrumented};

impl CoverageSettings {
    pub(super) fn read(section: &Section) -> Result<Self> {
        section.allow(keys::COVERAGE, misplaced_key_hint)?;
        let text = |key| section.get(key).map(|value| value.string()).transpose();
        let mut settings = Self {
            // Any key in the table turns coverage on, unless `enabled` says otherwise.
            enabled: keys::COVERAGE.iter().any(|key| section.get(key).is_some()),
            instrumented: Instrumented {
                rustc: text("rustc")?,
                cargo: text("cargo")?,
                bin: text("bin")?,
            },
            levels: Vec::new(),
            focus: Vec::new(),
        };
        section.set("enabled", &mut settings.enabled, Value::boolean)?;
        section.set("levels", &mut settings.levels, |value| {
            // Through text, so that 0.2 is not widened to 0.20000000298.
            value.each(|level| Ok(level.number(0.0..=100.0)?.to_string().parse()?))
        })?;
        section.set("focus", &mut settings.focus, |value| {
            match value.strings()? {
                names if names.is_empty() => Err(value.error(
                    "`focus` is empty",
                    "name a diff, or some of the compiler's files",
                )),
                names => Ok(names),
            }
        })?;
        settings.levels.sort_by(f64::total_cmp);
        settings.levels.dedup();
        match (
            section.get("rustc"),
            section.get("cargo"),
            section.get("bin"),
        ) {
            (Some(_), Some(cargo), _) => {
                Err(cargo.error("coverage has both `rustc` and `cargo`", "keep one of them"))
            }
            (_, None, Some(bin)) => Err(bin.error(
                "`bin` names a binary of a cargo project, and there is none",
                "give the project's folder as `cargo`",
            )),
            _ => Ok(settings),
        }
    }
}
