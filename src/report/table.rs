//! A table, apart from any way of drawing it.

use serde_json::Value;

use crate::analysis::{Metric, Scale};
use crate::record::Estimate;
use crate::stats::{ALPHA, Spread};

#[derive(Clone, Default)]
pub struct Table {
    /// In a report, what `--table` and its LaTeX label call it.
    pub name: String,
    pub title: String,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
    pub notes: Vec<String>,
}

#[derive(Clone)]
pub struct Column {
    /// The column's name in CSV and JSON. `None` if it is only displayed.
    pub key: Option<String>,
    /// The displayed heading. `None` if the column is only in CSV and JSON.
    pub heading: Option<String>,
}

#[derive(Clone)]
pub enum Cell {
    Plain(Value),
    Spread(Option<Spread>, Unit),
    Estimate(Option<Estimate>, Unit),
    /// An estimate that is shown with its sign.
    Change(Option<Estimate>, Unit),
    Number(Option<f64>, Unit),
}

#[derive(Clone, Copy)]
pub enum Unit {
    Count,
    /// From 0 to 1 in CSV and JSON, and displayed in percent.
    Share,
    /// Like `Share`, but displayed to two decimals.
    FineShare,
    Rate,
    /// To that many decimals.
    Fixed(usize),
    PValue,
}

impl Unit {
    pub fn of(metric: Metric) -> Self {
        match metric.unit {
            Scale::Count => Self::Count,
            Scale::Share => Self::Share,
            Scale::Rate => Self::Rate,
        }
    }

    pub fn show(self, number: f64) -> String {
        let text = match self {
            Self::Count => ((number * 100.0).round() / 100.0).to_string(),
            Self::Share => format!("{:.1}", number * 100.0),
            Self::FineShare => format!("{:.2}", number * 100.0),
            Self::Rate if number < 1.0 => format!("{number:.3}"),
            Self::Rate => format!("{number:.1}"),
            Self::Fixed(decimals) => format!("{number:.decimals$}"),
            Self::PValue if number < 0.001 => "<0.001".to_owned(),
            // Rounding would show a significant p as 0.050.
            Self::PValue if (0.0495..ALPHA).contains(&number) => format!("<{ALPHA:.3}"),
            Self::PValue => format!("{number:.3}"),
        };
        match text.strip_prefix('-') {
            Some(zero) if zero.trim_matches(['0', '.']).is_empty() => zero.to_owned(),
            _ => text,
        }
    }
}

/// The column heading for a metric's figures.
pub fn heading(metric: Metric) -> String {
    format!(
        "{}{}",
        metric.label,
        if metric.is_share() { ", %" } else { "" }
    )
}

impl Table {
    pub fn titled(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            ..Self::default()
        }
    }

    /// A table of text for display only, with no keys for CSV or JSON.
    pub fn of_text(
        title: &str,
        headings: &[&str],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        Self {
            title: title.to_owned(),
            columns: headings
                .iter()
                .map(|heading| Column {
                    key: None,
                    heading: Some(heading.to_string()),
                })
                .collect(),
            rows: rows
                .into_iter()
                .map(|row| {
                    row.into_iter()
                        .map(|text| Cell::Plain(text.into()))
                        .collect()
                })
                .collect(),
            ..Self::default()
        }
    }

    /// Adds a column, with a cell for each row. An empty `key` leaves it out of CSV and JSON, and
    /// an empty `heading` leaves it out of the displayed formats.
    pub fn push(&mut self, key: &str, heading: &str, cells: impl IntoIterator<Item = Cell>) {
        let name = |name: &str| (!name.is_empty()).then(|| name.to_owned());
        self.columns.push(Column {
            key: name(key),
            heading: name(heading),
        });
        for (index, cell) in cells.into_iter().enumerate() {
            self.rows
                .resize_with(self.rows.len().max(index + 1), Vec::new);
            self.rows[index].push(cell);
        }
    }

    /// [`Table::push`], with a cell for each of `rows`.
    pub fn add<R>(&mut self, key: &str, heading: &str, rows: &[R], cell: impl Fn(&R) -> Cell) {
        self.push(key, heading, rows.iter().map(cell));
    }

    pub fn named(self, name: &str) -> Self {
        let name = name.replace('_', "-");
        Self { name, ..self }
    }

    /// A table that is only displayed takes its headings as keys, so that it can be exported alone.
    pub fn with_keys(&self) -> Self {
        let mut table = self.clone();
        if self.columns.iter().flat_map(|column| &column.key).count() <= 1 {
            for column in &mut table.columns {
                column.key = column.key.take().or(column.heading.clone());
            }
        }
        table
    }

    /// This table, plus the keyed columns that it lacks from `other`, which must have the same
    /// rows.
    pub fn joined(&self, other: &Self) -> Self {
        let mut joined = self.clone();
        for (index, column) in other.columns.iter().enumerate() {
            if let Some(key) = column
                .key
                .as_ref()
                .filter(|_| self.columns.iter().all(|own| own.key != column.key))
            {
                joined.push(key, "", other.rows.iter().map(|row| row[index].clone()));
            }
        }
        joined
    }

    /// The headings and the rows, as text for display.
    pub fn display_rows(&self) -> (Vec<&str>, Vec<Vec<String>>) {
        let shown = |row: &Vec<Cell>| {
            let cells = self
                .columns
                .iter()
                .zip(row)
                .filter(|(column, _)| column.heading.is_some());
            cells.map(|(_, cell)| cell.to_text()).collect()
        };
        (
            self.columns
                .iter()
                .filter_map(|column| column.heading.as_deref())
                .collect(),
            self.rows.iter().map(shown).collect(),
        )
    }

    /// Whether the displayed column with this index holds numbers.
    pub fn is_numeric(&self, column: usize) -> bool {
        let shown = self
            .columns
            .iter()
            .enumerate()
            .filter(|(_, column)| column.heading.is_some());
        let is_figure = |cell: &Cell| match cell {
            Cell::Plain(Value::String(text)) => {
                text.starts_with(|c: char| c.is_ascii_digit())
                    && !text.contains(char::is_alphabetic)
            }
            _ => true,
        };
        shown
            .map(|(index, _)| index)
            .nth(column)
            .is_some_and(|index| self.rows.iter().all(|row| is_figure(&row[index])))
    }

    /// Each row's fields, for CSV and JSON. A spread gives three: the median under the column's
    /// key, `_min` and `_max`. So does an estimate, with `_low` and `_high`.
    pub fn data_rows(&self) -> Vec<Vec<(String, Value)>> {
        let fields = |row: &Vec<Cell>| {
            let keyed = self
                .columns
                .iter()
                .zip(row)
                .filter_map(|(column, cell)| Some((column.key.as_ref()?, cell)));
            keyed.flat_map(|(key, cell)| cell.to_fields(key)).collect()
        };
        self.rows.iter().map(fields).collect()
    }
}

impl Cell {
    pub fn to_text(&self) -> String {
        match self {
            Self::Plain(Value::String(text)) => text.clone(),
            Self::Plain(Value::Null)
            | Self::Spread(None, _)
            | Self::Estimate(None, _)
            | Self::Change(None, _)
            | Self::Number(None, _) => "-".to_owned(),
            Self::Plain(value) => value.to_string(),
            Self::Number(Some(number), unit) => unit.show(*number),
            Self::Estimate(Some(estimate), unit) | Self::Change(Some(estimate), unit) => {
                let value = unit.show(estimate.value);
                let sign = if matches!(self, Self::Change(..)) && estimate.value > 0.0 {
                    "+"
                } else {
                    ""
                };
                match estimate.interval.map(|ends| ends.map(|end| unit.show(end))) {
                    Some([low, high]) if low != high => format!("{sign}{value} ({low} to {high})"),
                    _ => format!("{sign}{value}"),
                }
            }
            Self::Spread(Some(spread), unit) => {
                let [median, min, max] =
                    [spread.median, spread.min, spread.max].map(|number| unit.show(number));
                if min == max {
                    median
                } else {
                    format!("{median} ({min}–{max})")
                }
            }
        }
    }

    fn to_fields(&self, key: &str) -> Vec<(String, Value)> {
        match self {
            Self::Plain(value) => vec![(key.to_owned(), value.clone())],
            Self::Number(number, _) => vec![(key.to_owned(), (*number).into())],
            Self::Estimate(estimate, _) | Self::Change(estimate, _) => {
                let ends = estimate.and_then(|estimate| estimate.interval);
                let fields = [
                    ("", estimate.map(|estimate| estimate.value)),
                    ("_low", ends.map(|ends| ends[0])),
                    ("_high", ends.map(|ends| ends[1])),
                ];
                fields
                    .map(|(suffix, number)| (format!("{key}{suffix}"), number.into()))
                    .into()
            }
            Self::Spread(spread, unit) => {
                let value = |number: f64| match unit {
                    Unit::Count if number.fract() == 0.0 => Value::from(number as u64),
                    _ => Value::from(number),
                };
                let field = |suffix: &str, pick: fn(Spread) -> f64| {
                    (
                        format!("{key}{suffix}"),
                        spread.map(pick).map_or(Value::Null, value),
                    )
                };
                vec![
                    field("", |spread| spread.median),
                    field("_min", |spread| spread.min),
                    field("_max", |spread| spread.max),
                ]
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Unit;

    #[test]
    fn rounding_keeps_a_p_value_on_its_side_of_the_level() {
        assert_eq!(
            [0.0494, 0.0498, 0.05].map(|p| Unit::PValue.show(p)),
            ["0.049", "<0.050", "0.050"]
        );
    }
}
