//! The suite file: what it can say, with every default filled in. docs/suites.md is its manual.

mod checkpoints;
mod compilers;
mod contamination;
mod coverage;
mod descriptor;
mod detection;
mod detector;
mod differential;
mod draw;
mod file;
mod keys;
mod language;
mod model;
mod paper;
mod parse;
mod row;
mod rows;
mod section;
mod slurm;
#[cfg(test)]
mod tests;
mod training;
mod triage_notes;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::record::{
    Budget, CompilerSettings, CorpusSettings, CoverageSettings, Differential, Draw, LanguageId,
    ResolvedSuite,
};
use crate::util::error::bad_input;
pub use contamination::Contamination;
pub use descriptor::Descriptor;
pub use detection::{DetectionSuite, EMBEDDED_DATASET};
pub use detector::{AgentLimits, Asking, DetectorRow, DetectorSettings};
pub use file::SuiteFile;
pub use model::{
    Api, Architecture, DeviceChoice, Dialect, Endpoint, Filling, ModelChoice, Precision,
    PromptFormat,
};
pub use paper::{Claim, Measure, Paper, PublishedFigures};
pub use row::{Capabilities, FuzzerRow, FuzzerSchema, FuzzerSettings, SeedUse};
pub use section::{Section, Value};
pub use slurm::Slurm;
pub use training::{Augment, Training, TuningMethod};
pub use triage_notes::TriageNotes;

pub const MAX_TRIALS: u32 = 10_000;
const MAX_SUITE_BYTES: u64 = 1 << 20;

/// The suites that `init` can write, and under `training/` the configurations that they name.
pub static READY_SUITES: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/suites");

#[derive(Clone)]
pub struct Suite {
    pub name: String,
    pub language: LanguageId,
    pub seed: u64,
    pub trials: u32,
    pub reference: String,
    /// As written. `run` checks it, since only the analysis knows the metrics.
    pub metric: Option<String>,
    pub budget: Budget,
    pub compiler: CompilerSettings,
    pub other_compilers: Vec<CompilerSettings>,
    pub differential: Option<Differential>,
    pub draw: Option<Draw>,
    /// Programs and earlier runs whose signatures do not count as new.
    pub known: Vec<String>,
    /// How long each new finding is reduced for when the run ends. It changes no result.
    pub reduce_for: Option<Duration>,
    /// The resources that tasks ask Slurm for. They change no result.
    pub slurm: Slurm,
    pub corpus: CorpusSettings,
    pub coverage: CoverageSettings,
    pub contamination: Option<Contamination>,
    /// The fraction of the file's budget that is run.
    pub scale: Option<f64>,
    /// The `--model` argument. If it is a training configuration, `--scale` does not shorten it.
    pub unscaled_model: Option<String>,
    pub fuzzers: Vec<FuzzerRow>,
    /// Where the suite's relative paths start.
    pub folder: PathBuf,
}

impl Suite {
    /// The suite as a manifest stores it.
    pub fn resolved(&self) -> Result<ResolvedSuite> {
        Ok(ResolvedSuite {
            name: self.name.clone(),
            language: self.language,
            seed: self.seed,
            trials: self.trials,
            reference: self.reference.clone(),
            metric: self.metric.clone(),
            budget: self.budget,
            compiler: self.compiler.clone(),
            other_compilers: self.other_compilers.clone(),
            differential: self.differential.clone(),
            draw: self.draw.clone(),
            known: self.known.clone(),
            corpus: self.corpus.clone(),
            coverage: self.coverage.clone(),
            contamination: self.contamination.as_ref().map(Contamination::resolved),
            scale: self.scale,
            rows: self
                .fuzzers
                .iter()
                .map(FuzzerRow::resolved)
                .collect::<Result<_>>()?,
        })
    }

    fn scale_by(&mut self, scale: f64) {
        self.scale = Some(scale);
        let scaled_time =
            |time: Duration| Duration::from_millis(scaled(time.as_millis() as u64, scale));
        self.budget = match self.budget {
            Budget::Programs(count) => Budget::Programs(scaled(count, scale)),
            Budget::Time(time) => Budget::Time(scaled_time(time)),
            Budget::Cpu(time) => Budget::Cpu(scaled_time(time)),
            Budget::UntilStopped => Budget::UntilStopped,
        };
        for row in &mut self.fuzzers {
            row.max_programs = row.max_programs.map(|most| scaled(most, scale));
        }
        self.drop_redundant_limits();
    }

    /// Replaces the suite's first model with `model`, in every row that uses it.
    fn use_model(&mut self, model: &str) -> Result<()> {
        let rows = self
            .fuzzers
            .iter_mut()
            .filter(|row| row.role.series.is_none());
        if !replace_first_model(rows.filter_map(FuzzerRow::model_mut), model) {
            return Err(bad_input!(
                "no fuzzer of {} has a `model`; leave --model out",
                self.name
            ));
        }
        self.unscaled_model = Some(model.to_owned());
        Ok(())
    }

    fn drop_redundant_limits(&mut self) {
        if let Budget::Programs(budget) = self.budget {
            for row in &mut self.fuzzers {
                row.max_programs.take_if(|most| *most >= budget);
            }
        }
    }
}

/// False if there is no model to replace.
fn replace_first_model<'a>(
    choices: impl Iterator<Item = &'a mut ModelChoice>,
    model: &str,
) -> bool {
    let mut choices = choices.peekable();
    let Some(first) = choices.peek().map(|choice| choice.model.clone()) else {
        return false;
    };
    for choice in choices.filter(|choice| choice.model == first) {
        (choice.model, choice.revision) = (model.to_owned(), None);
    }
    true
}

/// `count` times `scale`, rounded, and at least 1.
pub fn scaled(count: u64, scale: f64) -> u64 {
    ((count as f64 * scale).round() as u64).max(1)
}
