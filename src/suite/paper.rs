//! What the ClozeMaster paper published, from baselines/clozemaster-paper.toml.

use std::sync::LazyLock;

use anyhow::Result;
use serde::Deserialize;

use super::section::Value;
use crate::util::error::suggest;

#[derive(Deserialize)]
pub struct Paper {
    pub citation: String,
    pub compiler: String,
    pub lines: u64,
    pub seeds: usize,
    pub corpus: String,
    /// In percent.
    pub seed_coverage: f64,
    pub model: String,
    pub tuning: String,
    pub timeout: String,
    pub machine: String,
    pub row: Vec<PublishedFigures>,
    pub claim: Vec<Claim>,
}

#[derive(Deserialize)]
pub struct PublishedFigures {
    pub name: String,
    /// The programs after which coverage was read, if the paper says.
    pub programs: Option<u64>,
    /// In percent.
    pub coverage: f64,
    pub accepted: Option<f64>,
    /// Bugs found in 24 hours.
    pub bugs: Option<u64>,
}

/// The paper's claim that one row beats another.
#[derive(Deserialize)]
pub struct Claim {
    pub row: String,
    pub above: String,
    pub by: Measure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    Coverage,
    Bugs,
}

impl Paper {
    pub fn get() -> &'static Self {
        static PAPER: LazyLock<Paper> = LazyLock::new(|| {
            toml::from_str(include_str!("../../baselines/clozemaster-paper.toml"))
                .expect("the file is a constant")
        });
        &PAPER
    }

    pub fn figures(&self, name: &str) -> Option<&PublishedFigures> {
        self.row
            .iter()
            .find(|row| row.name.eq_ignore_ascii_case(name))
    }

    pub(super) fn name_in(&self, value: &Value) -> Result<String> {
        let (name, names) = (
            value.string()?,
            Vec::from_iter(self.row.iter().map(|row| &*row.name)),
        );
        let figures = self.figures(name.trim()).ok_or_else(|| {
            value.error(
                format!("the paper has no row `{name}`"),
                suggest(&name, &names),
            )
        })?;
        Ok(figures.name.clone())
    }
}
