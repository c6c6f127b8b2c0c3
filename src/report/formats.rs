//! The formats in which the reports of every study look alike.

use anyhow::Result;

use super::terminal::{self, terminal};
use super::{Document, TableFormat, escape, latex, render};
use crate::util::error::{bad_input, suggest};

impl Document {
    /// Says how to see more. `results` is the run's folder, as a word of a command.
    pub(super) fn other_tables(&self, results: &str) -> String {
        let names = Vec::from_iter(self.tables().map(|table| &*table.name)).join(", ");
        format!("`clozebench report {results} --table NAME` prints another table: {names}, or all.")
    }

    pub fn terminal_with_all_tables(&self, width: Option<u16>) -> String {
        let Document {
            summary,
            facts,
            notes,
            ..
        } = self;
        let top = [summary, facts, notes]
            .into_iter()
            .filter(|lines| !lines.is_empty());
        let tables = self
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
        } = self;
        let items: String = (facts.iter().chain(notes))
            .map(|item| format!("- {}\n", escape::markdown(item)))
            .collect();
        let [title, summary] = [title, &summary.join(" ")].map(|text| escape::markdown(text));
        let tables = self
            .tables_in_sequence()
            .map(|table| render::markdown(&table));
        Vec::from_iter(
            [format!("# {title}\n\n{summary}\n\n{items}")]
                .into_iter()
                .chain(tables),
        )
        .join("\n")
    }

    pub fn latex(&self) -> String {
        latex::document(self)
    }

    /// The table with this name, with all the notes that it needs.
    pub fn table(&self, name: &str, format: TableFormat) -> Result<String> {
        let wanted = name.trim().to_lowercase().replace('_', "-");
        let Some(table) = self.tables().find(|table| table.name == wanted) else {
            let names = Vec::from_iter(self.tables().map(|table| &*table.name));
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
}
