//! `[differential]`: build each program in several ways, and compare what the builds print.

use anyhow::Result;

use super::keys;
use super::section::Value;
use crate::record::Differential;
use crate::util::units;

const MAX_LEVELS: usize = 32;

impl Differential {
    /// From a table, or from `true` for the defaults.
    pub(super) fn read(value: &Value, compilers: usize) -> Result<Option<Self>> {
        if let Ok(is_on) = value.boolean() {
            return Ok(is_on.then(Self::default));
        }
        let (section, mut settings, mut is_on) = (value.section()?, Self::default(), true);
        section.allow(&["enabled", "levels", "timeout"], keys::misplaced_key_hint)?;
        section.set("enabled", &mut is_on, Value::boolean)?;
        section.set("timeout", &mut settings.timeout, |value| {
            value.parsed(units::duration)
        })?;
        section.set("levels", &mut settings.levels, |list| {
            let levels = list.each(|level| level.words())?;
            match Self::problem_with_levels(&levels, compilers) {
                Some((problem, cure)) => Err(list.error(problem, cure)),
                None => Ok(levels),
            }
        })?;
        Ok(is_on.then_some(settings))
    }

    /// What is wrong with `levels`, and the cure.
    pub fn problem_with_levels(
        levels: &[Vec<String>],
        compilers: usize,
    ) -> Option<(String, &'static str)> {
        let stray = levels
            .iter()
            .find(|level| !level.first().is_some_and(|flag| flag.starts_with('-')));
        match stray {
            Some(level) => Some((
                format!("the level `{}` is no flag of rustc's", level.join(" ")),
                "write each level as its flags, such as \"-Copt-level=3\"",
            )),
            None if levels.len() * compilers < 2 => Some((
                "there are no two builds to compare".into(),
                "add a level, or a compiler",
            )),
            None if levels.len() > MAX_LEVELS => Some((
                format!("there are more than {MAX_LEVELS} levels"),
                "remove some",
            )),
            None => None,
        }
    }
}
