//! A training run: split the corpus, fine-tune the model, and evaluate it on the held-out seeds.

mod folder;
mod held_out;
mod named;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};

use crate::corpus::{Corpus, Split};
use crate::model::train::{self, StepStats, Trainer};
use crate::oracle::Oracle;
use crate::process::Slots;
use crate::record::Evaluation;
use crate::suite::{ModelChoice, PromptFormat, Training};
use crate::util::random::Stream;
use crate::util::text::counted;
use crate::util::{interrupt, progress};
use folder::{FORMAT_VERSION, Folder};
use held_out::HeldOut;
pub use named::{
    TunedModel, checkpoint, describe_model, names_training_config, refuse_training_on,
};

/// Without a terminal, progress is a line every so many steps.
const LINE_EVERY: u64 = 10;

pub fn train(settings: &Training, resume: bool, jobs: usize) -> Result<Evaluation> {
    Folder::check(&settings.out, resume)?;
    let oracle = || {
        Oracle::new(
            &settings.compiler,
            &settings.folder,
            Arc::new(Slots::new(jobs)),
        )
    };
    let oracle = settings.held_out.compile.then(oracle).transpose()?;
    oracle.iter().try_for_each(Oracle::self_test)?;
    let compiler = oracle
        .as_ref()
        .map(|oracle| oracle.compiler.version.clone());
    let (corpus, stream) = (corpus_of(settings)?, Stream::new(settings.seed));
    let split = split_of(settings, &corpus, stream)?;
    let seeds: Vec<&str> = split
        .training
        .iter()
        .flatten()
        .map(|&index| &*corpus.seeds[index].program.text)
        .collect();
    let held_out = HeldOut::new(settings, &corpus.seeds, &split, oracle, jobs)?;
    let mut trainer = Trainer::new(settings, jobs)?;
    let mut description = identity(settings, trainer.base_hash(), &corpus)?;
    description["compiler"] = json!(compiler);
    let folder = Folder::open(&settings.out, &description, &split.to_json(&corpus.seeds))?;
    eprintln!(
        "training {} on {}; {} held out",
        counted(trainer.learning_weights(), "weight"),
        counted(seeds.len(), "seed"),
        corpus.seeds.len() - seeds.len()
    );
    let run = Run {
        settings,
        folder,
        held_out,
    };
    let base_model = ModelChoice {
        prompt: settings
            .choice
            .prompt
            .filter(|&format| format != PromptFormat::Comment),
        ..settings.choice.clone()
    };
    let before = run
        .folder
        .load_or_compute("before.json", || run.evaluate(&base_model, 0))?;
    let checkpoint = run.train_to_last_step(&mut trainer, &seeds)?;
    drop(trainer);
    let after = run.folder.load_or_compute("after.json", || {
        run.evaluate(&run.choice_of(&checkpoint), settings.steps)
    })?;
    let (holes, families) = run.held_out.size();
    let figures = before.compare(&after, stream.named("bootstrap"));
    let evaluation = Evaluation {
        format_version: FORMAT_VERSION,
        checkpoint,
        steps: settings.steps,
        holes,
        families,
        compiler,
        figures,
    };
    run.folder
        .write("evaluation.json", &evaluation)
        .map(|()| evaluation)
}

fn corpus_of(settings: &Training) -> Result<Corpus> {
    let mut corpus = Corpus::load(&settings.corpus.source, &settings.folder)?;
    if let Some(part) = settings.corpus.targets {
        corpus.keep_targets_of(part);
    }
    if let Some(size) = settings.corpus.sample {
        corpus.sample(size, Stream::new(settings.seed).named("sample"));
    }
    Ok(corpus)
}

/// A resumed run keeps its stored split. A later release may draw another, which would hold out seeds
/// that the model has already been trained on.
fn split_of(settings: &Training, corpus: &Corpus, stream: Stream) -> Result<Split> {
    let stored = settings.out.join("split.json");
    if stored.is_file() && Folder::holds(&settings.out, &json!({ "corpus_hash": corpus.hash() })) {
        return Split::read(&stored, &corpus.seeds);
    }
    Split::new(
        &corpus.seeds,
        settings.held_out.share,
        stream.named("split"),
    )
}

/// All that the weights depend on.
fn identity(settings: &Training, model_hash: &str, corpus: &Corpus) -> Result<Value> {
    Ok(json!({
        "format_version": FORMAT_VERSION,
        // Through text, so that 0.2 is not widened to 0.20000000298.
        "settings": serde_json::from_str::<Value>(&serde_json::to_string(settings)?)?,
        "model_hash": model_hash,
        "corpus_hash": corpus.hash(),
    }))
}

struct Run<'a> {
    settings: &'a Training,
    folder: Folder,
    held_out: HeldOut<'a>,
}

impl Run<'_> {
    /// Runs the remaining training steps, and returns the last checkpoint.
    fn train_to_last_step(&self, trainer: &mut Trainer, seeds: &[&str]) -> Result<PathBuf> {
        let Training {
            steps,
            checkpoint_every,
            ref out,
            ..
        } = *self.settings;
        let mut checkpoint = PathBuf::new();
        if let Some((step, path)) = train::latest(out) {
            trainer.restore(step, &path)?;
            eprintln!("going on from step {step}");
            checkpoint = path;
        }
        let bar = progress::styled(
            "training",
            steps,
            "{prefix} [{bar:30}] {pos}/{len}, {msg}, ETA {eta}",
        )
        .with_position(trainer.steps());
        while trainer.steps() < steps {
            interrupt::check()?;
            let started = Instant::now();
            let StepStats {
                loss,
                fill_tokens,
                tokens,
            } = trainer.step(seeds)?;
            let (step, loss, seconds) = (
                trainer.steps(),
                loss / fill_tokens as f64,
                started.elapsed().as_secs_f64(),
            );
            self.folder.log(&json!({ "step": step, "loss": loss, "fill_tokens": fill_tokens, "tokens": tokens, "seconds": seconds }))?;
            bar.set_message(format!(
                "loss {loss:.3}, {:.0} tokens a second",
                tokens as f64 / seconds
            ));
            bar.inc(1);
            if bar.is_hidden() && step.is_multiple_of(LINE_EVERY) {
                eprintln!("step {step} of {steps}: {}", bar.message());
            }
            if step == steps || step.is_multiple_of(checkpoint_every) || interrupt::raised() {
                checkpoint = trainer.save(&self.folder.notes())?;
                bar.suspend(|| eprintln!("wrote {}", checkpoint.display()));
                if step < steps {
                    bar.suspend(|| self.evaluate(&self.choice_of(&checkpoint), step))?;
                }
            }
        }
        Ok(checkpoint)
    }

    /// A checkpoint is measured as a run would load it.
    fn choice_of(&self, checkpoint: &Path) -> ModelChoice {
        ModelChoice {
            model: checkpoint.to_string_lossy().into_owned(),
            device: self.settings.choice.device,
            ..ModelChoice::default()
        }
    }

    fn evaluate(&self, model: &ModelChoice, step: u64) -> Result<held_out::Scores> {
        let scores = self
            .held_out
            .evaluate(model, step == 0 || step == self.settings.steps)?;
        eprintln!(
            "held-out loss after {}: {:.3}",
            counted(step, "step"),
            scores.loss()
        );
        self.folder
            .log(&json!({ "step": step, "held_out_loss": scores.loss() }))
            .map(|()| scores)
    }
}
