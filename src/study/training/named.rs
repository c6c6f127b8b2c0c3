//! A training configuration that a suite names as its model. It is trained once, in the cache.

use std::path::PathBuf;

use anyhow::Result;

use super::folder::Folder;
use super::{corpus_of, identity, train};
use crate::corpus::Originals;
use crate::model::{self, Engine};
use crate::process;
use crate::record::{Tuned, short_hash};
use crate::suite::{FuzzerRow, ModelChoice, Suite, Training, scaled};
use crate::util::cache;
use crate::util::choice::Choice;
use crate::util::error::{bad_input, suggest};

/// Few, since a suite ignores the evaluation. The loss only shows that training makes progress.
const HELD_OUT_HOLES: usize = 48;

pub fn names_training_config(choice: &ModelChoice) -> bool {
    choice.endpoint.is_none() && Training::is_config_path(&choice.model)
}

/// Loads the training configuration, and names the checkpoint that the row asks for.
fn wanted(choice: &ModelChoice, suite: &Suite) -> Result<(Training, String)> {
    let mut settings = Training::load(&process::resolve(&choice.model, &suite.folder))?;
    let Some(revision) = &choice.revision else {
        if let Some(scale) = suite
            .scale
            .filter(|_| suite.unscaled_model.as_ref() != Some(&choice.model))
        {
            settings.steps = scaled(settings.steps, scale);
        }
        let last = Training::checkpoint_name(settings.steps);
        return Ok((settings, last));
    };
    let names: Vec<String> = settings
        .checkpoint_steps()
        .take(10_000)
        .map(Training::checkpoint_name)
        .collect();
    if !names.contains(revision) {
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        return Err(bad_input!(
            "{} writes no checkpoint `{revision}`; {}",
            choice.model,
            suggest(revision, &names)
        ));
    }
    Ok((settings, revision.clone()))
}

/// Checks a row's model without a download or any training, and says what it is.
pub fn describe_model(choice: &ModelChoice, suite: &Suite) -> Result<String> {
    if !names_training_config(choice) {
        return Engine::describe(choice, &suite.folder);
    }
    let (settings, name) = wanted(choice, suite)?;
    Engine::describe(&settings.choice, &settings.folder)?;
    corpus_of(&settings)?;
    Ok(format!(
        "{name} of {}, tuned once by {}",
        settings.choice.model, choice.model
    ))
}

/// A model that had been trained on a crashing program could recite it.
pub fn refuse_training_on(originals: &Originals, suite: &Suite) -> Result<()> {
    let models = suite.fuzzers.iter().filter_map(FuzzerRow::model);
    for choice in models.filter(|choice| names_training_config(choice) && !originals.is_empty()) {
        let seeds = corpus_of(&wanted(choice, suite)?.0)?.seeds;
        if let Some(seed) = seeds.iter().find(|seed| originals.include(&seed.program)) {
            return Err(bad_input!(
                "{} trains on {}, which is the original of a near miss among the suite's seeds; take it out of the training corpus",
                choice.model,
                seed.name
            ));
        }
    }
    Ok(())
}

/// A model that a row names by its training configuration.
pub struct TunedModel {
    /// The model's name as written in the suite.
    pub name: String,
    pub origin: Tuned,
}

impl TunedModel {
    /// If the row names a training configuration, this trains the model unless that has been done,
    /// and makes the row name the checkpoint instead.
    pub fn resolve_row(row: &mut FuzzerRow, suite: &Suite, jobs: usize) -> Result<Option<Self>> {
        let Some(choice) = row
            .model_mut()
            .filter(|choice| names_training_config(choice))
        else {
            return Ok(None);
        };
        let (folder, origin) = checkpoint(choice, suite, jobs)?;
        let mut name = std::mem::replace(&mut choice.model, folder.to_string_lossy().into_owned());
        name.extend(
            choice
                .revision
                .take()
                .map(|revision| format!("@{revision}")),
        );
        Ok(Some(Self { name, origin }))
    }
}

/// The checkpoint's folder, and how it was trained. Trains it first if need be.
pub fn checkpoint(choice: &ModelChoice, suite: &Suite, jobs: usize) -> Result<(PathBuf, Tuned)> {
    let (mut settings, name) = wanted(choice, suite)?;
    let identity = identity(
        &settings,
        &model::content_hash(&settings.choice, &settings.folder)?,
        &corpus_of(&settings)?,
    )?;
    // `clozebench train` may have done the work already.
    if !(Folder::holds(&settings.out, &identity) && settings.out.join(&name).is_dir()) {
        let key = serde_json::to_vec(&(&identity, settings.checkpoint_every))?;
        settings.out =
            std::path::absolute(cache::folder("trained")?.join(short_hash(blake3::hash(&key))))?;
        if !settings.out.join(&name).is_dir() {
            eprintln!("training {} into the cache", choice.model);
            (settings.held_out.compile, settings.held_out.holes) =
                (false, settings.held_out.holes.min(HELD_OUT_HOLES));
            train(&settings, true, jobs)?;
        }
    }
    let recipe = format!(
        "{} on {} layers, {} steps of {}, {:.0}% augmented",
        settings.method.name(),
        settings
            .layers
            .map_or("all".into(), |layers| layers.to_string()),
        name.trim_start_matches(|c| !matches!(c, '1'..='9')),
        settings.batch,
        100.0 * settings.augment.share
    );
    Ok((
        settings.out.join(name),
        Tuned {
            from: settings.choice.model,
            recipe,
        },
    ))
}
