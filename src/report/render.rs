//! A [`Table`] in each format.

use anyhow::Result;
use comfy_table::{ContentArrangement, presets};
use serde_json::Value;

use super::escape::{self, printable};
use super::table::Table;

/// With a `width`, cells wrap to fit it.
pub fn terminal(table: &Table, width: Option<u16>) -> String {
    let (headings, rows) = table.display_rows();
    let mut drawn = comfy_table::Table::new();
    drawn
        .load_style(presets::UTF8_FULL_CONDENSED)
        .set_header(headings);
    drawn.add_rows(
        rows.iter()
            .map(|row| row.iter().map(|cell| printable(cell))),
    );
    if let Some(width) = width {
        drawn
            .set_content_arrangement(ContentArrangement::Dynamic)
            .set_width(width);
    }
    let notes: String = table
        .notes
        .iter()
        .map(|note| printable(note) + "\n")
        .collect();
    format!("{}\n{drawn}\n{notes}", printable(&table.title))
}

pub fn markdown(table: &Table) -> String {
    let (headings, rows) = table.display_rows();
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let mut text = format!("## {}\n\n", escape::markdown(&table.title));
    text += &line(
        headings
            .iter()
            .map(|heading| escape::markdown(heading))
            .collect(),
    );
    text += &line(vec!["---".to_owned(); headings.len()]);
    text.extend(
        rows.iter()
            .map(|row| line(row.iter().map(|cell| escape::markdown(cell)).collect())),
    );
    text.extend(
        table
            .notes
            .iter()
            .map(|note| format!("\n{}\n", escape::markdown(note))),
    );
    text
}

pub fn csv(table: &Table) -> Result<String> {
    let (rows, mut writer) = (table.data_rows(), csv::Writer::from_writer(Vec::new()));
    match rows.first() {
        Some(first) => writer.write_record(first.iter().map(|(key, _)| key))?,
        None => writer.write_record(table.columns.iter().flat_map(|column| &column.key))?,
    }
    for row in rows {
        writer.write_record(row.iter().map(|(_, value)| match value {
            Value::String(text) => escape::spreadsheet(text),
            Value::Null => String::new(),
            other => other.to_string(),
        }))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

pub fn json(table: &Table) -> Value {
    table
        .data_rows()
        .into_iter()
        .map(Value::from_iter)
        .collect()
}
