use std::path::PathBuf;

use anyhow::Result;

use super::output;
use crate::store::Store;
use crate::util::error::bad_input;
use crate::util::text::counted;

#[derive(clap::Args)]
pub struct Args {
    /// A results folder
    #[arg(value_name = "DIR")]
    results: PathBuf,
    /// The fuzzer's name
    fuzzer: String,
    /// Counted from 1
    trial: u32,
    /// Counted from 0
    index: u64,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let Self {
            results,
            fuzzer,
            trial,
            index,
        } = self;
        let store = Store::open(&results)?;
        let folder = store.trial(store.position_of(&fuzzer)?, trial);
        let (mut found, mut count) = (None, 0_u64);
        folder.each_record(|record| {
            count += 1;
            found = found.take().or((record.index == index).then_some(record));
            Ok(())
        })?;
        let record = found.ok_or_else(|| {
            let programs = counted(count, "program");
            bad_input!("trial {trial} of `{fuzzer}` has {programs}, and none is number {index}; trials count from 1, programs from 0")
        })?;
        output::print(folder.program(&record)?)
    }
}
