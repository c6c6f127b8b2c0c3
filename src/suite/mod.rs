//! The suite file: what it can say, with every default filled in. docs/suites.md is its manual.

mod checkpoints;
mod compilers;
mod contamination;
mod coverage;
mod descriptor;
mod differential;
mod fuzzers;
mod model;
mod operator;
mod paper;
mod parse;
mod request;
mod rows;
mod section;
mod slurm;
#[cfg(test)]
mod tests;
mod training;
pub mod units;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;
use serde::Serialize;

use crate::error::bad_input;
use crate::text;
pub use compilers::{CompilerSettings, Emit};
pub use contamination::Contamination;
pub use coverage::{CoverageSettings, Instrumented};
pub use descriptor::Descriptor;
pub use differential::Differential;
pub use fuzzers::{
    Cloze, External, FuzzerRow, Kind, MaskUnit, Masking, Method, Spe, SpeVariant, Splicing,
};
pub use model::{
    Api, Architecture, DeviceChoice, Endpoint, Filling, ModelChoice, Precision, PromptFormat,
    Sampling,
};
pub use operator::Operator;
pub use paper::{Claim, Figures, Measure, Paper};
pub use request::Request;
pub use slurm::Slurm;
pub use training::{Augment, Training, TuningMethod};

const MAX_SUITE_BYTES: u64 = 1 << 20;

/// The suites that `init` can write, and under `training/` the configurations that they name.
pub static READY: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/suites");

#[derive(Clone, Debug, Serialize)]
pub struct Suite {
    pub name: String,
    pub seed: u64,
    pub trials: u32,
    pub reference: String,
    pub budget: Budget,
    pub compiler: CompilerSettings,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_compilers: Vec<CompilerSettings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub differential: Option<Differential>,
    /// How long each new finding is reduced for when the run ends. It changes no result.
    #[serde(skip)]
    pub reduce_for: Option<Duration>,
    /// Where it runs changes no result either.
    #[serde(skip)]
    pub slurm: Slurm,
    pub corpus: CorpusSettings,
    pub coverage: CoverageSettings,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contamination: Option<Contamination>,
    /// The fraction of the file's budget that is run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale: Option<f64>,
    /// A model from the command line is taken as it is.
    #[serde(skip)]
    pub unscaled_model: Option<String>,
    #[serde(rename = "fuzzer")]
    pub fuzzers: Vec<FuzzerRow>,
    /// Where the suite's relative paths start.
    #[serde(skip)]
    pub folder: PathBuf,
}

impl Suite {
    /// With every default filled in, as a manifest has it.
    pub fn resolved(&self) -> Result<serde_json::Value> {
        // Through text, so that a temperature of 0.2 is not widened to 0.20000000298.
        Ok(serde_json::from_str(&serde_json::to_string(self)?)?)
    }

    /// Resolved, a suite that sets nothing but the kind of its one row.
    pub fn defaults_with(kind: Kind) -> Result<serde_json::Value> {
        let row = |more: &str| {
            parse::suite(
                "defaults.toml".as_ref(),
                &format!("[[fuzzer]]\nkind = {:?}\n{more}", kind.to_string()),
            )
        };
        row("").or_else(|_| row("command = 'true'"))?.resolved()
    }

    fn scale_by(&mut self, scale: f64) {
        self.scale = Some(scale);
        self.budget = match self.budget {
            Budget::Programs(count) => Budget::Programs(scaled(count, scale)),
            Budget::Time(time) => Budget::Time(Duration::from_millis(scaled(
                time.as_millis() as u64,
                scale,
            ))),
        };
        for row in &mut self.fuzzers {
            row.max_programs = row.max_programs.map(|most| scaled(most, scale));
        }
        self.drop_idle_limits();
    }

    /// In place of the suite's first model, in every row that has that one.
    fn use_model(&mut self, model: &str) -> Result<()> {
        let mut models = self
            .fuzzers
            .iter_mut()
            .filter(|row| row.role.series.is_none())
            .filter_map(FuzzerRow::model)
            .peekable();
        let Some(first) = models.peek().map(|choice| choice.model.clone()) else {
            return Err(bad_input!(
                "no fuzzer of {} has a `model`; leave --model out",
                self.name
            ));
        };
        for choice in models.filter(|choice| choice.model == first) {
            (choice.model, choice.revision) = (model.to_owned(), None);
        }
        self.unscaled_model = Some(model.to_owned());
        Ok(())
    }

    fn drop_idle_limits(&mut self) {
        if let Budget::Programs(budget) = self.budget {
            for row in &mut self.fuzzers {
                row.max_programs.take_if(|most| *most >= budget);
            }
        }
    }
}

/// At least 1.
pub fn scaled(count: u64, scale: f64) -> u64 {
    ((count as f64 * scale).round() as u64).max(1)
}

/// What one trial may spend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Budget {
    Programs(u64),
    Time(#[serde(serialize_with = "units::serialize_duration")] Duration),
}

impl Budget {
    /// The most programs that a trial of `row` compiles, if there is such a number.
    pub fn programs_for(self, row: &FuzzerRow) -> Option<u64> {
        match self {
            Self::Programs(count) => Some(row.max_programs.unwrap_or(count)),
            Self::Time(_) => row.max_programs,
        }
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Programs(count) => formatter.write_str(&text::counted(count, "program")),
            Self::Time(time) => humantime::format_duration(time).fmt(formatter),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct CorpusSettings {
    pub source: Vec<String>,
    /// Use only this many seeds, drawn by the suite's seed.
    pub sample: Option<usize>,
    pub keep_crashing: bool,
}

impl Default for CorpusSettings {
    fn default() -> Self {
        Self {
            source: vec!["embedded".into()],
            sample: None,
            keep_crashing: false,
        }
    }
}

/// The name under which a choice is written in a suite or on the command line.
pub fn choice_name(choice: &impl ValueEnum) -> String {
    choice
        .to_possible_value()
        .map(|value| value.get_name().to_owned())
        .unwrap_or_default()
}
