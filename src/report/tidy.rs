//! The trials, findings and growth of some runs, as tables for a notebook.

use anyhow::Result;
use polars::prelude::{AnyValue, Column, DataFrame, PolarsResult};
use serde_json::{Map, Value};

use super::table::Table;
use super::tables::{self, plain};
use super::{parquet, render};
use crate::analysis::Analysis;
use crate::analysis::frames::column;

/// The first column of each table.
const RUN: &str = "run";

/// Each table's name and rows. Each of the `runs` comes with the name that it is to have there.
pub fn frames(runs: &[(String, Analysis)]) -> Result<[(&'static str, DataFrame); 3]> {
    let stacked = |frame_of: fn(&Analysis) -> PolarsResult<DataFrame>| {
        let mut all = DataFrame::empty();
        for (name, analysis) in runs {
            let mut own = frame_of(analysis)?;
            own.insert_column(0, Column::new(RUN.into(), vec![&**name; own.height()]))?;
            all.vstack_mut(&own)?;
        }
        PolarsResult::Ok(all)
    };
    Ok([
        ("trials", trials(runs)?),
        ("findings", stacked(Analysis::findings_frame)?),
        ("growth", stacked(Analysis::growth_frame)?),
    ])
}

/// The lines of each `trials.csv`.
fn trials(runs: &[(String, Analysis)]) -> PolarsResult<DataFrame> {
    frame_of(runs.iter().map(|(name, analysis)| {
        let mut table = tables::trials(analysis);
        table.push(RUN, "", vec![plain(&**name); table.rows.len()]);
        table.columns.rotate_right(1);
        table.rows.iter_mut().for_each(|row| row.rotate_right(1));
        table
    }))
}

/// The rows of all `tables`. A column that only some of them have is null in the others.
pub(super) fn frame_of(tables: impl IntoIterator<Item = Table>) -> PolarsResult<DataFrame> {
    let (mut keys, mut rows) = (Vec::new(), Vec::<Map<String, Value>>::new());
    for table in tables {
        for key in table.columns.iter().flat_map(|column| &column.key) {
            keys.extend((!keys.contains(key)).then(|| key.clone()));
        }
        rows.extend(table.data_rows().into_iter().map(Map::from_iter));
    }
    let typed = |key: &String| {
        let cells = Vec::from_iter(rows.iter().map(|row| row.get(key).unwrap_or(&Value::Null)));
        if key.starts_with("model") || cells.iter().any(|cell| cell.is_string()) {
            column(key, &cells, |cell| cell.as_str())
        } else if cells.iter().any(|cell| cell.is_i64()) && !cells.iter().any(|cell| cell.is_f64())
        {
            column(key, &cells, |cell| cell.as_i64())
        } else {
            column(key, &cells, |cell| cell.as_f64())
        }
    };
    DataFrame::new_infer_height(keys.iter().map(typed).collect())
}

pub fn as_parquet(frame: DataFrame) -> Result<Vec<u8>> {
    Ok(parquet::file(frame)?)
}

pub fn as_csv(frame: DataFrame) -> Result<Vec<u8>> {
    let cell = |value: AnyValue| match value {
        AnyValue::Boolean(flag) => plain(flag),
        AnyValue::Int64(count) => plain(count),
        AnyValue::Float64(number) => plain(number),
        other => plain(other.get_str()),
    };
    let mut table = Table::default();
    for column in frame.columns() {
        let series = column.as_materialized_series().rechunk();
        table.push(column.name(), "", series.iter().map(cell));
    }
    Ok(render::csv(&table)?.into_bytes())
}
