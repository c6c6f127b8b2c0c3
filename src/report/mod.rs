//! Builds each table once, and renders it in every format.

mod bug_report;
mod bugs;
mod checkpoints;
mod comparison;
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
use crate::util::error::{bad_input, suggest};
pub use bug_report::bug_report;
pub use comparison::{ComparisonFormat, comparison};
pub use crates::covered;
use document::Document;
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
    document: Document,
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
        let names = Vec::from_iter(document.tables().map(|table| &*table.name)).join(", ");
        let more = format!(
            "`clozebench report {results} --table NAME` prints another table: {names}, or all."
        );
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
            terminal::lines(&[more], width),
        ]);
        parts.join("\n")
    }

    pub fn terminal_with_all_tables(&self, width: Option<u16>) -> String {
        let Document {
            summary,
            facts,
            notes,
            ..
        } = &self.document;
        let top = [summary, facts, notes]
            .into_iter()
            .filter(|lines| !lines.is_empty());
        let tables = self
            .document
            .tables_in_sequence()
            .map(|table| terminal(&table, width));
        Vec::from_iter(top.map(|lines| terminal::lines(lines, width)).chain(tables)).join("\n")
    }

    pub fn markdown(&self) -> String {
        let Document {
            title,
            facts,
            notes,
            summary,
            ..
        } = &self.document;
        let items: String = (facts.iter().chain(notes))
            .map(|item| format!("- {}\n", escape::markdown(item)))
            .collect();
        let [title, summary] = [title, &summary.join(" ")].map(|text| escape::markdown(text));
        let tables = self
            .document
            .tables_in_sequence()
            .map(|table| render::markdown(&table));
        Vec::from_iter(
            [format!("# {title}\n\n{summary}\n\n{items}")]
                .into_iter()
                .chain(tables),
        )
        .join("\n")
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

    pub fn latex(&self) -> String {
        latex::document(&self.document)
    }

    /// With a `store`, the page shows the programs of the findings.
    pub fn html(&self, store: Option<&Store>) -> Result<String> {
        html::page(&self.document, self.analysis, store)
    }

    /// The table with this name, with all the notes that it needs.
    pub fn table(&self, name: &str, format: TableFormat) -> Result<String> {
        let wanted = name.trim().to_lowercase().replace('_', "-");
        let Some(table) = self.document.tables().find(|table| table.name == wanted) else {
            let names = Vec::from_iter(self.document.tables().map(|table| &*table.name));
            return Err(bad_input!(
                "this run has no table `{name}`; {}",
                suggest(&wanted, &names)
            ));
        };
        Ok(match format {
            TableFormat::Terminal(width) => terminal(table, width),
            TableFormat::Markdown => render::markdown(table),
            TableFormat::Csv => render::csv(&table.with_keys())?,
            TableFormat::Json => format!("{}\n", render::json(&table.with_keys())),
            TableFormat::Latex => latex::alone(table),
        })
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
