//! Every record of a run as one Parquet file, with row groups that keep the trials apart.

use anyhow::Result;
use polars::prelude::{DataFrame, PolarsResult};

use super::parquet;
use crate::analysis::frames::column;
use crate::record::{Discard, Record};
use crate::store::Store;

/// The most rows in a row group, which is held in memory.
const MAX_GROUP_ROWS: usize = 20_000;

fn frame(rows: &[Record]) -> PolarsResult<DataFrame> {
    let discards = Discard::ALL.map(|discard| {
        column(discard.column(), rows, |own| {
            own.discards.get(&discard).map_or(0, |&count| count as i64)
        })
    });
    let other_compilers = |own: &Record| {
        let others = Some(&own.other_compilers).filter(|others| !others.is_empty())?;
        serde_json::to_string(others).ok()
    };
    let first = [
        column("fuzzer", rows, |own| &*own.fuzzer),
        column("trial", rows, |own| i64::from(own.trial)),
        column("index", rows, |own| own.index as i64),
        column("parent", rows, |own| own.parent.as_deref()),
        column("parent_index", rows, |own| Some(own.parent_index? as i64)),
        column("hole_kind", rows, |own| Some(own.hole?.kind.to_string())),
        column("hole_start", rows, |own| Some(own.hole?.start as i64)),
        column("hole_end", rows, |own| Some(own.hole?.end as i64)),
        column("hash", rows, |own| &*own.hash),
        column("outcome", rows, |own| own.verdict.outcome.name()),
        column("signature", rows, |own| own.verdict.signature.as_deref()),
        column("codes", rows, |own| own.verdict.codes.join(" ")),
        column("reportable", rows, |own| own.verdict.reportable),
        column("unreportable_because", rows, |own| {
            own.verdict.unreportable_because.as_deref()
        }),
        column("inherited", rows, |own| own.inherited),
        column("cached", rows, |own| own.cached),
        column("generate_seconds", rows, |own| own.generate_seconds),
        column("compile_seconds", rows, |own| own.compile_seconds),
        column("elapsed_seconds", rows, |own| own.elapsed_seconds),
    ];
    let last = [
        column("level", rows, |own| own.verdict.level.as_deref()),
        column("other_compilers", rows, other_compilers),
        column("cpu_seconds", rows, |own| Some(own.cpu?.cpu_seconds)),
        column("cpu_wanted_seconds", rows, |own| {
            own.cpu?.cpu_wanted_seconds
        }),
        column("ignored_directives", rows, |own| {
            own.ignored_directives.len() as i64
        }),
        column("known", rows, |own| own.verdict.known),
        column("mutators", rows, |own| own.mutators.join(" ")),
        column("tokens_in", rows, |own| Some(own.tokens?.read as i64)),
        column("tokens_out", rows, |own| Some(own.tokens?.written as i64)),
    ];
    DataFrame::new_infer_height(first.into_iter().chain(discards).chain(last).collect())
}

/// One thread reads the records while another encodes them, since each takes seconds for a million.
pub fn records_as_parquet(store: &Store) -> Result<Vec<u8>> {
    let (sender, groups) = crossbeam_channel::bounded(1);
    std::thread::scope(|scope| {
        let reading = scope.spawn(move || each_group(store, |group| Ok(sender.send(group)?)));
        let mut file = Vec::new();
        let mut writer = parquet::writer(&mut file, frame(&[])?.schema())?;
        for group in groups {
            writer.write_batch(&group)?;
        }
        writer.finish()?;
        drop(writer);
        let read = reading.join();
        read.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            .map(|()| file)
    })
}

fn each_group(store: &Store, mut take: impl FnMut(DataFrame) -> Result<()>) -> Result<()> {
    for position in 0..store.manifest.fuzzers.len() {
        for number in 1..=store.manifest.trials {
            let mut records = Vec::new();
            store.trial(position, number).each_record(|record| {
                records.push(record);
                if records.len() == MAX_GROUP_ROWS {
                    take(frame(&std::mem::take(&mut records))?)?;
                }
                Ok(())
            })?;
            if !records.is_empty() {
                take(frame(&records)?)?;
            }
        }
    }
    Ok(())
}
