//! How far the trials of a fuzzing run have come.

use std::path::Path;

use anyhow::{Error, Result};

use super::{Progress, trials};
use crate::record::TrialStatus;
use crate::store::Store;

impl Progress for Store {
    fn open_if_prepared(out: &Path) -> Result<Option<Self>> {
        let store = Self::is_at(out).then(|| Self::open(out)).transpose()?;
        Ok(store.filter(Self::is_prepared))
    }

    fn status(&self, row: usize, trial: u32) -> Result<Option<TrialStatus>> {
        Ok(self.trial(row, trial).end()?.map(|end| end.status))
    }

    fn is_done(&self, row: usize, trial: u32) -> Result<bool> {
        Ok(self.trial(row, trial).finished_and_whole()?.is_some())
    }

    fn work_done(&self, row: usize, trial: u32) -> u64 {
        self.trial(row, trial).programs_so_far()
    }

    fn fail(&self, row: usize, trial: u32, error: &Error) -> Result<()> {
        trials::fail(&self.trial(row, trial), error).map(drop)
    }

    fn is_installed(&self, row: usize) -> bool {
        self.manifest.fuzzers[row].installed
    }
}
