//! Frames as a Parquet file.

use polars::io::parquet::write::BatchedWriter;
use polars::prelude::*;

use crate::record::FORMAT_VERSION;

/// Each frame that is written becomes a row group.
pub fn writer<'a>(
    file: &'a mut Vec<u8>,
    schema: &Schema,
) -> PolarsResult<BatchedWriter<&'a mut Vec<u8>>> {
    let version = ("format_version".to_owned(), FORMAT_VERSION.to_string());
    ParquetWriter::new(file)
        .with_compression(ParquetCompression::Snappy)
        .with_key_value_metadata(Some(KeyValueMetadata::from_static(vec![version])))
        .batched(schema)
}

pub fn file(mut frame: DataFrame) -> PolarsResult<Vec<u8>> {
    let mut file = Vec::new();
    let mut writer = writer(&mut file, frame.schema())?;
    writer.write_batch(frame.rechunk_mut())?;
    writer.finish()?;
    drop(writer);
    Ok(file)
}
