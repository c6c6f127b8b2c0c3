//! Builds each table once, and renders it in every format.

mod bug_report;
mod bugs;
mod checkpoints;
mod comparison;
mod contamination;
mod coverage;
mod crates;
mod detection;
mod document;
mod escape;
mod figures;
pub mod findings;
mod focus;
mod formats;
mod html;
mod latex;
mod mutants;
mod outcomes;
mod overview;
mod paper;
mod parquet;
mod pgfplots;
mod plot;
mod processor;
mod records;
mod render;
mod significance;
mod summary;
mod svg;
mod table;
mod tables;
mod targets;
mod terminal;
pub mod tidy;
mod training;

use anyhow::Result;

use crate::analysis::Analysis;
use crate::store::Store;
pub use bug_report::bug_report;
pub use comparison::{ComparisonFormat, comparison};
pub use crates::covered;
pub use detection::{DetectionReport, detection_comparison};
pub use document::Document;
pub use escape::printable;
pub use mutants::survey;
pub use plot::PlotFormat;
pub use records::records_as_parquet;
pub use table::Table;
pub use terminal::terminal;
pub use training::training;

/// A run's tables, ready to be drawn.
pub struct Report<'a> {
    analysis: &'a Analysis,
    pub document: Document,
}

/// The formats in which one table can be had alone.
#[derive(Clone, Copy)]
pub enum TableFormat {
    Terminal(Option<u16>),
    Markdown,
    Csv,
    Json,
    Latex,
}

impl<'a> Report<'a> {
    pub fn new(analysis: &'a Analysis) -> Result<Self> {
        let document = Document::of(analysis)?;
        Ok(Self { analysis, document })
    }

    /// The verdict, one table, and the names of the others. `results` is the run's folder, as a word
    /// of a command. Coverage `by_crate` is a second table.
    pub fn terminal(&self, results: &str, by_crate: bool, width: Option<u16>) -> String {
        let document = &self.document;
        // Coverage may rank the rows, and its notes say how far it can be trusted.
        let of_coverage = (document.tables_in_sequence())
            .filter(|table| ["coverage", "focus"].contains(&&*table.name));
        let notes = Vec::from_iter(
            document
                .notes
                .iter()
                .cloned()
                .chain(of_coverage.flat_map(|table| table.notes)),
        );
        let mut parts = vec![
            terminal::lines(&document.summary, width),
            terminal::abridged(&overview::table(self.analysis), width)
                + &terminal::lines(&notes, width),
        ];
        let crates = document
            .tables_in_sequence()
            .filter(|table| by_crate && table.name == "crates");
        parts.extend(crates.map(|table| terminal(&table, width)));
        parts.extend([
            terminal::lines(&document.facts, width),
            terminal::lines(&[document.other_tables(results)], width),
        ]);
        parts.join("\n")
    }

    /// The main table or, `by_crate`, that of coverage by crate.
    pub fn csv(&self, by_crate: bool) -> Result<String> {
        match coverage::Tables::of(self.analysis).filter(|_| by_crate) {
            Some(coverage) => render::csv(&coverage.crates_as_data()),
            None => render::csv(&self.document.fuzzers),
        }
    }

    pub fn json(self) -> String {
        format!("{}\n", self.document.json(self.analysis))
    }

    /// With a `store`, the page shows the programs of the findings.
    pub fn html(&self, store: Option<&Store>) -> Result<String> {
        html::page(&self.document, self.analysis, store)
    }

    /// Each plot's file name and contents.
    pub fn plots(&self, format: PlotFormat) -> Result<Vec<(String, String)>> {
        let figures = self
            .document
            .chapters
            .iter()
            .flat_map(|chapter| &chapter.figures);
        let file = |figure: &figures::Figure| {
            let (name, plot) = (figure.name(), figure.plot(self.analysis));
            Ok(match format {
                PlotFormat::Svg => (name + ".svg", svg::draw(&plot)?),
                PlotFormat::Pgfplots => (name + ".tex", pgfplots::draw(&plot, &figure.caption())),
            })
        };
        figures.map(file).collect()
    }
}

/// The contents of `trials.csv`.
pub fn trials_csv(analysis: &Analysis) -> Result<String> {
    render::csv(&tables::trials(analysis))
}
