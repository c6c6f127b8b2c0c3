//! Builds each table once, and renders it in every format.

mod bug_report;
mod checkpoints;
mod contamination;
mod coverage;
mod crates;
mod document;
mod escape;
mod figures;
pub mod findings;
mod focus;
mod html;
mod latex;
mod mutants;
mod outcomes;
mod paper;
mod plot;
mod processor;
mod records;
mod render;
mod significance;
mod summary;
mod table;
mod tables;
mod targets;
mod training;

use anyhow::Result;

use crate::analysis::Analysis;
use crate::store::Store;
pub use bug_report::bug_report;
pub use checkpoints::{ComparisonFormat, comparison};
pub use crates::covered;
use document::Document;
pub use escape::printable;
pub use mutants::survey;
pub use records::parquet;
pub use render::terminal;
pub use table::Table;
pub use training::training;

/// A run's tables, ready to be drawn.
pub struct Report<'a> {
    analysis: &'a Analysis,
    document: Document,
    by_crate: bool,
}

impl<'a> Report<'a> {
    /// Coverage `by_crate` is a long table, so a terminal gets it only on request. CSV output then
    /// holds that table instead of the main one.
    pub fn new(analysis: &'a Analysis, by_crate: bool) -> Self {
        Self {
            analysis,
            document: Document::of(analysis, by_crate),
            by_crate,
        }
    }

    /// The summary comes last, so that it is on screen when the printing stops.
    pub fn terminal(&self, width: Option<u16>) -> String {
        let Document {
            title,
            facts,
            summary,
            ..
        } = &self.document;
        let lines = |lines: &[String]| {
            lines
                .iter()
                .map(|line| printable(line) + "\n")
                .collect::<String>()
        };
        let tables = self
            .document
            .tables()
            .filter(|table| !table.is_detail)
            .map(|table| terminal(table, width));
        let parts = [format!("{}\n{}", printable(title), lines(facts))]
            .into_iter()
            .chain(tables)
            .chain([lines(summary)]);
        parts.collect::<Vec<_>>().join("\n")
    }

    pub fn markdown(&self) -> String {
        let Document {
            title,
            facts,
            summary,
            ..
        } = &self.document;
        let facts: String = facts
            .iter()
            .map(|fact| format!("- {}\n", escape::markdown(fact)))
            .collect();
        let heading = format!(
            "# {}\n\n{}\n\n{facts}",
            escape::markdown(title),
            escape::markdown(&summary.join(" "))
        );
        [heading]
            .into_iter()
            .chain(self.document.tables().map(render::markdown))
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub fn csv(&self) -> Result<String> {
        match coverage::Tables::of(self.analysis).filter(|_| self.by_crate) {
            Some(coverage) => render::csv(&coverage.crates_as_data()),
            None => render::csv(&self.document.fuzzers),
        }
    }

    pub fn json(self) -> String {
        format!("{}\n", self.document.json(self.analysis))
    }

    pub fn latex(&self) -> String {
        latex::document(&self.document)
    }

    /// With a `store`, the page shows the programs of the findings.
    pub fn html(&self, store: Option<&Store>) -> Result<String> {
        html::page(&self.document, self.analysis, store)
    }

    /// Each plot's file name and contents.
    pub fn plots(&self) -> Result<Vec<(String, String)>> {
        let figures = self
            .document
            .chapters
            .iter()
            .flat_map(|chapter| &chapter.figures);
        figures
            .map(|figure| Ok((figure.name() + ".svg", figure.svg(self.analysis)?)))
            .collect()
    }
}

/// The contents of `trials.csv`.
pub fn trials_csv(analysis: &Analysis) -> Result<String> {
    render::csv(&tables::trials(analysis))
}
