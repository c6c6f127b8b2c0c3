//! Every record of a run as one Parquet file, with row groups that keep the trials apart.

use std::sync::Arc;

use anyhow::{Context, Result};
use parquet::basic::Compression;
use parquet::column::writer::ColumnWriterImpl;
use parquet::data_type::{BoolType, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::record::{Discard, FORMAT_VERSION, Record};
use crate::store::Store;

/// The most rows in a row group, which is held in memory.
const MAX_GROUP_ROWS: usize = 20_000;

enum Field {
    Text(fn(&Record) -> Option<String>),
    Whole(fn(&Record) -> Option<u64>),
    Seconds(fn(&Record) -> Option<f64>),
    Flag(fn(&Record) -> bool),
    Discards(Discard),
}

fn fields() -> Vec<(&'static str, Field)> {
    use Field::*;

    let own = [
        ("fuzzer", Text(|record| Some(record.fuzzer.clone()))),
        ("trial", Whole(|record| Some(record.trial.into()))),
        ("index", Whole(|record| Some(record.index))),
        ("parent", Text(|record| record.parent.clone())),
        ("parent_index", Whole(|record| record.parent_index)),
        (
            "hole_kind",
            Text(|record| Some(record.hole?.kind.to_string())),
        ),
        (
            "hole_start",
            Whole(|record| Some(record.hole?.start as u64)),
        ),
        ("hole_end", Whole(|record| Some(record.hole?.end as u64))),
        ("hash", Text(|record| Some(record.hash.clone()))),
        (
            "outcome",
            Text(|record| Some(record.verdict.outcome.to_string())),
        ),
        ("signature", Text(|record| record.verdict.signature.clone())),
        ("codes", Text(|record| Some(record.verdict.codes.join(" ")))),
        ("reportable", Flag(|record| record.verdict.reportable)),
        (
            "unreportable_because",
            Text(|record| record.verdict.unreportable_because.clone()),
        ),
        ("inherited", Flag(|record| record.inherited)),
        ("cached", Flag(|record| record.cached)),
        (
            "generate_seconds",
            Seconds(|record| Some(record.generate_seconds)),
        ),
        (
            "compile_seconds",
            Seconds(|record| Some(record.compile_seconds)),
        ),
        (
            "elapsed_seconds",
            Seconds(|record| Some(record.elapsed_seconds)),
        ),
    ];
    own.into_iter()
        .chain(Discard::ALL.map(|discard| (discard.column(), Discards(discard))))
        .chain([
            ("level", Text(|record| record.verdict.level.clone())),
            (
                "other_compilers",
                Text(|record| {
                    serde_json::to_string(&record.other_compilers)
                        .ok()
                        .filter(|list| list != "[]")
                }),
            ),
            (
                "cpu_seconds",
                Seconds(|record| Some(record.cpu?.cpu_seconds)),
            ),
            (
                "cpu_wanted_seconds",
                Seconds(|record| record.cpu?.cpu_wanted_seconds),
            ),
            (
                "ignored_directives",
                Whole(|record| Some(record.ignored_directives.len() as u64)),
            ),
            ("known", Flag(|record| record.verdict.known)),
            ("mutators", Text(|record| Some(record.mutators.join(" ")))),
        ])
        .collect()
}

fn write<T: DataType>(
    column: &mut ColumnWriterImpl<T>,
    records: &[Record],
    of: impl Fn(&Record) -> Option<T::T>,
) -> Result<usize> {
    let cells: Vec<Option<T::T>> = records.iter().map(of).collect();
    let is_there: Vec<i16> = cells.iter().map(|cell| cell.is_some().into()).collect();
    Ok(column.write_batch(
        &cells.into_iter().flatten().collect::<Vec<_>>(),
        Some(&is_there),
        None,
    )?)
}

pub fn parquet(store: &Store) -> Result<Vec<u8>> {
    let fields = fields();
    let declare = |(name, field): &(&str, Field)| match field {
        Field::Text(_) => format!("optional binary {name} (UTF8);"),
        Field::Whole(_) | Field::Discards(_) => format!("optional int64 {name};"),
        Field::Seconds(_) => format!("optional double {name};"),
        Field::Flag(_) => format!("optional boolean {name};"),
    };
    let schema = parse_message_type(&format!(
        "message record {{ {} }}",
        fields.iter().map(declare).collect::<String>()
    ))?;
    let version = KeyValue::new("format_version".into(), FORMAT_VERSION.to_string());
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_key_value_metadata(Some(vec![version]));
    let mut file =
        SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties.build()))?;
    for (position, number) in (0..store.manifest.fuzzers.len())
        .flat_map(|position| (1..=store.manifest.trials).map(move |number| (position, number)))
    {
        let mut records = Vec::new();
        store.trial(position, number).each_record(|record| {
            records.push(record);
            match records.len() {
                MAX_GROUP_ROWS => write_group(&mut file, &fields, &std::mem::take(&mut records)),
                _ => Ok(()),
            }
        })?;
        if !records.is_empty() {
            write_group(&mut file, &fields, &records)?;
        }
    }
    Ok(file.into_inner()?)
}

fn write_group(
    file: &mut SerializedFileWriter<Vec<u8>>,
    fields: &[(&str, Field)],
    records: &[Record],
) -> Result<()> {
    let mut group = file.next_row_group()?;
    for (_, field) in fields {
        let mut column = group.next_column()?.context("the schema lacks a column")?;
        match *field {
            Field::Text(of) => write(column.typed::<ByteArrayType>(), records, |record| {
                Some(of(record)?.into_bytes().into())
            }),
            Field::Whole(of) => write(column.typed::<Int64Type>(), records, |record| {
                Some(of(record)? as i64)
            }),
            Field::Seconds(of) => write(column.typed::<DoubleType>(), records, of),
            Field::Flag(of) => write(column.typed::<BoolType>(), records, |record| {
                Some(of(record))
            }),
            Field::Discards(discard) => write(column.typed::<Int64Type>(), records, |record| {
                Some(
                    record
                        .discards
                        .get(&discard)
                        .map_or(0, |&count| count as i64),
                )
            }),
        }?;
        column.close()?;
    }
    group.close()?;
    Ok(())
}
