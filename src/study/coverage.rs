//! Coverage outside a run: of files that the user names, and of a fuzzer's stored trials.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::coverage::{Change, Measured, Meter, Tally};
use crate::record::Program;
use crate::runner::in_order_and_bounded;
use crate::store::{Store, TrialFolder};
use crate::util::error::bad_input;
use crate::util::progress;

/// A file under one of its revisions.
pub struct FileRevision {
    pub file: String,
    pub revision: Option<String>,
    pub program: Program,
}

pub struct FileCoverage {
    pub measured: Measured,
    /// What this file changed in the combined coverage of the files before it.
    pub change: Change,
    /// How long its profile took to read and to add.
    pub read_time: Duration,
}

/// The coverage of all the files together. `on_each` is called for each file, in order. The raw
/// profiles are copied into `keep_profiles`, if it is given.
pub fn measure_files<'a>(
    meter: &'a Meter,
    files: &[FileRevision],
    keep_profiles: Option<&Path>,
    mut on_each: impl FnMut(&FileRevision, &FileCoverage) -> Result<()> + Send,
) -> Result<Tally<'a>> {
    let (mut tally, bar) = (
        meter.tally(),
        progress::items("measuring", files.len() as u64),
    );
    let work = |index: usize| {
        let program = &files[index].program;
        let measured = match keep_profiles {
            Some(folder) => meter.measure_and_keep(program, folder, &format!("{index:06}"))?,
            None => meter.measure(program, None)?,
        };
        Ok((index, measured))
    };
    in_order_and_bounded(
        0..files.len(),
        meter.oracle.jobs(),
        work,
        |(index, measured)| {
            let started = Instant::now();
            let change = tally.add(measured.counts.as_deref().unwrap_or_default());
            let read_time = measured.read_time + started.elapsed();
            bar.inc(1);
            bar.suspend(|| {
                on_each(
                    &files[index],
                    &FileCoverage {
                        measured,
                        change,
                        read_time,
                    },
                )
            })
        },
    )?;
    Ok(tally)
}

/// Trials whose stored counters are to be added up.
pub struct StoredTrials(Vec<TrialFolder>);

impl StoredTrials {
    /// Finds the given `trial`, or all trials if it is `None`. Unfinished trials are left out,
    /// since their partial coverage would be mistaken for the whole.
    pub fn find(store: &Store, fuzzer: &str, trial: Option<u32>) -> Result<Self> {
        let (position, mut folders) = (store.position_of(fuzzer)?, Vec::new());
        for number in trial.map_or(1..=store.manifest.trials, |number| number..=number) {
            let folder = store.trial(position, number);
            if folder.end()?.is_some_and(|end| end.status.is_finished()) {
                folders.push(folder);
            }
        }
        if folders.is_empty() {
            let number = trial.map(|number| format!(" {number}")).unwrap_or_default();
            return Err(bad_input!(
                "`{fuzzer}` has finished no trial{number}; choose one that trials.csv lists as finished"
            ));
        }
        Ok(Self(folders))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn tally<'a>(&self, meter: &'a Meter) -> Result<Tally<'a>> {
        let mut tally = meter.tally();
        for folder in &self.0 {
            let counters = folder.counters(|counters| {
                let mut own = meter.tally();
                own.add_counters(counters).ok().map(|()| own.amounts())
            })?;
            tally.add_counters(&counters)?;
        }
        Ok(tally)
    }
}
