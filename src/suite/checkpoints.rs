//! `checkpoints`: a row for each model of a list.

use std::path::Path;

use anyhow::Result;

use super::section::Value;
use super::{FuzzerRow, Training};
use crate::process::resolve;

pub(super) struct Checkpoint {
    pub model: String,
    pub revision: Option<String>,
    pub step: Option<u64>,
}

impl Checkpoint {
    pub fn row_name(&self, series: &str) -> String {
        match (self.step, &self.revision) {
            (Some(step), _) => format!("{series}@{step}"),
            (None, Some(revision)) => format!("{series}@{}@{revision}", self.model),
            (None, None) => format!("{series}@{}", self.model),
        }
    }
}

pub(super) fn rows(template: &FuzzerRow, written: &Value) -> Result<Vec<FuzzerRow>> {
    let row = |checkpoint: Checkpoint| {
        let mut row = template.clone();
        row.name = checkpoint.row_name(&template.name);
        (row.role.series, row.role.step) = (Some(template.name.clone()), checkpoint.step);
        if let Some(choice) = row.model_mut() {
            (choice.model, choice.revision) = (checkpoint.model, checkpoint.revision);
        }
        row
    };
    Ok(list(written)?.into_iter().map(row).collect())
}

/// They have steps only if those rise.
pub(super) fn list(list: &Value) -> Result<Vec<Checkpoint>> {
    let mut found: Vec<Checkpoint> = list
        .each(|item| expand(&item))?
        .into_iter()
        .flatten()
        .collect();
    if found.is_empty() {
        return Err(list.error(
            "`checkpoints` is empty",
            "name some, such as \"checkpoints/smollm2/step-*\"",
        ));
    }
    // An unnumbered model listed before numbered checkpoints is their base model: step 0.
    if let [first, second, ..] = &mut found[..]
        && second.step.is_some_and(|step| step > 0)
    {
        first.step.get_or_insert(0);
    }
    let steps: Vec<Option<u64>> = found.iter().map(|checkpoint| checkpoint.step).collect();
    let is_numbered = steps[0].is_some() && steps.is_sorted_by(|a, b| a < b);
    for checkpoint in found.iter_mut().filter(|_| !is_numbered) {
        checkpoint.step = None;
    }
    Ok(found)
}

fn expand(item: &Value) -> Result<Vec<Checkpoint>> {
    let (written, folder) = (item.string()?, item.folder()?);
    let path = resolve(&written, &folder);
    if Training::is_config_path(&written) {
        let at = |step| Checkpoint {
            model: written.clone(),
            revision: Some(Training::checkpoint_name(step)),
            step: Some(step),
        };
        return Ok(Training::load(&path)?
            .checkpoint_steps()
            .take(10_000)
            .map(at)
            .collect());
    }
    let named = |model: String| Checkpoint {
        step: step_of(&model),
        model,
        revision: None,
    };
    let pattern = match path.join("training.json").is_file() && !path.join("config.json").exists() {
        true => format!(
            "{}/step-*",
            glob::Pattern::escape(written.trim_end_matches('/'))
        ),
        false if path.exists() || !written.contains(['*', '?', '[']) => {
            return Ok(vec![named(written)]);
        }
        false => written,
    };
    // The results keep a path as the suite spells it.
    let (start, lead, rest) = match pattern.strip_prefix("~/") {
        Some(rest) => (resolve("~/", &folder), "~/", rest),
        None if pattern.starts_with('/') => ("/".into(), "/", &pattern[1..]),
        None => (folder, "", &*pattern),
    };
    let whole = Path::new(&glob::Pattern::escape(&start.to_string_lossy())).join(rest);
    let options = glob::MatchOptions {
        require_literal_leading_dot: true,
        ..Default::default()
    };
    let matches = glob::glob_with(&whole.to_string_lossy(), options)
        .map_err(|error| item.error(error.msg, "use `*`, `?` and `[0-9]`"))?;
    let models = matches.flatten().filter(|path| path.is_dir());
    let mut found: Vec<Checkpoint> = models
        .map(|path| {
            named(format!(
                "{lead}{}",
                path.strip_prefix(&start).unwrap_or(&path).display()
            ))
        })
        .collect();
    found.sort_by(|a, b| (a.step, &a.model).cmp(&(b.step, &b.model)));
    if found.is_empty() {
        return Err(item.error(
            "no folder matches this",
            format!("correct it; it starts at {}", start.display()),
        ));
    }
    Ok(found)
}

/// The number that ends a name such as `step-000100`, or transformers' `checkpoint-500`.
fn step_of(model: &str) -> Option<u64> {
    model
        .trim_end_matches('/')
        .rsplit(['/', '-', '_'])
        .next()?
        .parse()
        .ok()
}
