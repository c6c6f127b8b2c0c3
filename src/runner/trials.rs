//! Takes a run's trials one at a time, passing over those that are done.

use std::ops::RangeInclusive;

use anyhow::{Error, Result};
use serde_json::json;

use super::drawing::Drawing;
use super::judging::Judging;
use super::measuring::SeedCoverage;
use super::screened_corpus::ScreenedCorpora;
use super::tracker::Tracker;
use super::trial::Trial;
use super::written_files::WatchedFiles;
use crate::fuzzer::{FuzzerContext, LoadedFuzzer};
use crate::oracle::Oracle;
use crate::record::{
    Budget, Discards, FORMAT_VERSION, TrialEnd, TrialStatus, own_hash, short_hash,
};
use crate::store::{CachedTrial, Store, TrialFolder};
use crate::suite::Suite;
use crate::util::error::Interrupted;

/// `suite` may have only some of the rows of the store's manifest.
pub struct Trials<'a> {
    pub suite: &'a Suite,
    pub fuzzers: &'a [LoadedFuzzer<'a>],
    pub corpora: &'a ScreenedCorpora,
    pub oracle: &'a Oracle,
    /// One for each of the corpora.
    pub judgings: Vec<Judging<'a>>,
    pub coverage: Option<&'a SeedCoverage<'a>>,
    pub store: &'a Store,
}

/// Records that a trial could not start, or start again.
pub fn fail(folder: &TrialFolder, error: &Error) -> Result<TrialEnd> {
    let writer = folder.open()?;
    let end = TrialEnd {
        status: TrialStatus::Failed,
        programs: writer.resume_point.programs,
        seconds: writer.resume_point.seconds,
        startup_seconds: None,
        tokens: None,
        cpu: writer.resume_point.cpu,
        discards: Discards::new(),
        error: Some(format!("{error:#}")),
        went_fresh: None,
        instrumented_went_fresh: None,
    };
    writer.end(&end).map(|()| end)
}

impl Trials<'_> {
    /// Trial by trial, not fuzzer by fuzzer: a run that is cut short stays balanced, and a machine
    /// that slows down over the day slows every fuzzer alike.
    pub fn run(&self, contexts: &[FuzzerContext], numbers: RangeInclusive<u32>) -> Result<()> {
        let Self {
            suite,
            corpora,
            coverage,
            store,
            ..
        } = *self;
        let mut rows = Vec::new();
        for (row, fuzzer) in self.fuzzers.iter().enumerate() {
            let position = store.position_of(&fuzzer.row.name)?;
            if store.manifest.fuzzers[position].installed {
                rows.push((row, position, self.key(row, position)?));
            }
        }
        let tracker = &Tracker::new(
            suite,
            rows.iter().map(|&(row, ..)| row),
            numbers.clone().count() as u32,
        );
        for number in numbers {
            let takes_part =
                |(row, ..): &&(usize, _, _)| number <= self.fuzzers[*row].row.trials(suite.trials);
            for &(row, position, ref key) in rows.iter().filter(takes_part) {
                let (fuzzer, corpus, folder) = (
                    &self.fuzzers[row],
                    corpora.of_row[row],
                    store.trial(position, number),
                );
                tracker.begin(row, number);
                if let Some(end) = folder.finished_and_whole()? {
                    tracker.skipped(&end, "finished before");
                    continue;
                }
                let cache_entry = key
                    .as_ref()
                    .and_then(|key| CachedTrial::new(&format!("{key}-{number}")));
                if let Some(end) = cache_entry.as_ref().map_or(Ok(None), |cache_entry| {
                    cache_entry.reuse(store, position, number)
                })? {
                    tracker.skipped(&end, "measured before");
                    continue;
                }
                let trial = Trial {
                    row: fuzzer.row,
                    number,
                    budget: suite.budget,
                    counts_cpu: suite.budget.is_timed() || store.manifest.targets.is_some(),
                    drawing: (store.manifest.draw.as_ref())
                        .map(|choices| Drawing::new(choices, suite.seed, number)),
                    judging: &self.judgings[corpus],
                    coverage,
                    folder: &folder,
                    findings: &store.findings(),
                    cache_entry: cache_entry.as_ref(),
                    tracker,
                };
                let watched = WatchedFiles::new(fuzzer.named_files());
                let pace = contexts[corpus].pace(suite.budget.is_timed());
                match fuzzer.start(&contexts[corpus], number, &pace) {
                    Ok(queue) => {
                        if trial.run(queue, watched)? == TrialStatus::Interrupted {
                            return Ok(());
                        }
                    }
                    Err(error) if error.is::<Interrupted>() => return Ok(()),
                    Err(error) => tracker.end(&fail(&folder, &error)?),
                }
            }
        }
        Ok(())
    }

    /// The cache key of a checkpoint's trials: a hash of all that they depend on, with the model
    /// and clozebench itself identified by their content. `None` for any other row.
    fn key(&self, row: usize, position: usize) -> Result<Option<String>> {
        let seeds = &self.corpora.all[self.corpora.of_row[row]].corpus.seeds;
        let (manifest, mut row) = (&self.store.manifest, self.fuzzers[row].row.clone());
        let model = manifest.fuzzers[position]
            .model
            .as_ref()
            .filter(|model| !model.hash.is_empty());
        let (Some(series), Some(model)) = (row.role.series.clone(), model) else {
            return Ok(None);
        };
        // If the executable has been replaced since it started, nothing says what code this is.
        let Ok(code) = own_hash() else {
            return Ok(None);
        };
        (row.name, row.max_trials) = (series, None);
        if let Some(choice) = row.model_mut() {
            (choice.model, choice.revision) = (model.hash.clone(), None);
        }
        let mut parts = json!([
            (
                FORMAT_VERSION,
                manifest.signature_version,
                code,
                self.oracle.fingerprint()?
            ),
            (
                self.suite.seed,
                self.suite.budget,
                &row,
                &model.device,
                &manifest.hardware.cpu
            ),
            short_hash(blake3::hash(&serde_json::to_vec(seeds)?)),
            manifest.coverage.as_ref().map(|info| (
                &info.compiler,
                &info.map_hash,
                row.capabilities().takes_feedback.then_some(info.seeds)
            )),
            matches!(self.suite.budget, Budget::Time(_)).then_some(manifest.jobs),
            self.suite.budget.is_timed().then_some(&manifest.modes),
        ]);
        if self.suite.differential.is_some() || !manifest.other_compilers.is_empty() {
            parts = json!([
                parts,
                &self.suite.differential,
                &self.suite.other_compilers,
                &manifest.other_compilers
            ]);
        }
        if let Some(focus) = manifest
            .coverage
            .as_ref()
            .and_then(|info| info.focus.as_ref())
        {
            parts = json!([parts, focus.hash]);
        }
        if manifest.draw.is_some() || !manifest.known.is_empty() {
            parts = json!([parts, manifest.draw, manifest.known]);
        }
        Ok(Some(short_hash(blake3::hash(parts.to_string().as_bytes()))))
    }
}
