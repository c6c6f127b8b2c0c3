//! A [`Table`] as Markdown, CSV and JSON.

use anyhow::Result;
use serde_json::Value;

use super::escape;
use super::table::Table;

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
        Some(first) => {
            writer.write_record(first.iter().map(|(key, _)| escape::spreadsheet(key)))?
        }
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
