//! The figures of a detection run. Its unit is the advisory, since the variants of one share their code.

mod comparison;
mod contrasts;
mod score;

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use crate::record::detection::{AnswerRecord, Level, Manifest, Sample, Split};
use crate::record::{Estimate, TrialStatus};
use crate::stats::{self, Test};
use crate::store::DetectionStore;
use crate::util::error::bad_input;
use crate::util::random::Stream;
pub use comparison::{Change, Comparison, compare};
pub use contrasts::{Against, Contrast};
pub use score::{Score, Tally};

pub struct DetectionAnalysis {
    pub manifest: Manifest,
    pub samples: Vec<Sample>,
    /// Only those that finished, since a part of the samples would give other figures.
    pub trials: Vec<ScoredTrial>,
    /// Each failed trial's row and error.
    pub failures: Vec<(usize, String)>,
}

pub struct ScoredTrial {
    pub row: usize,
    pub number: u32,
    /// One for each of the run's samples, in their order.
    pub answers: Vec<(AnswerRecord, Tally)>,
}

/// Which samples a figure is about. `None` is for all.
#[derive(Clone, Copy, Default)]
pub struct Slice {
    pub split: Option<Split>,
    pub level: Option<Level>,
}

/// Each advisory's tally, as a mean over trials.
pub type ByAdvisory<'a> = BTreeMap<&'a str, Tally>;

impl Slice {
    pub fn of(split: Split) -> Self {
        Self {
            split: Some(split),
            level: None,
        }
    }

    pub fn has(self, sample: &Sample) -> bool {
        self.split.is_none_or(|split| split == sample.split)
            && self.level.is_none_or(|level| level == sample.level)
    }
}

impl DetectionAnalysis {
    pub fn of(store: &DetectionStore) -> Result<Self> {
        let (manifest, samples) = (store.manifest.clone(), store.samples()?);
        let (mut trials, mut failures, pairs) = (Vec::new(), Vec::new(), pairs(&samples));
        for (row, info) in manifest.detectors.iter().enumerate() {
            for number in 1..=manifest.trials {
                let folder = store.trial(row, number);
                match folder.end()? {
                    Some(end) if end.status == TrialStatus::Complete => {}
                    end => {
                        failures.extend(end.and_then(|end| end.error).map(|error| (row, error)));
                        continue;
                    }
                }
                let key = |split: Split, id: &str| (split as usize, id.to_owned());
                let records = folder.answers()?;
                let is_whole = records.len() == samples.len();
                let mut records: HashMap<_, _> = records
                    .into_iter()
                    .map(|record| (key(record.split, &record.sample), record))
                    .collect();
                let scored = samples.iter().map(|sample| {
                    let record = records.remove(&key(sample.split, &sample.id))?;
                    let tally = Tally::of(&record.response, &sample.labels, manifest.protocol);
                    Some((record, tally))
                });
                let Some(mut answers) = scored.collect::<Option<Vec<_>>>().filter(|_| is_whole)
                else {
                    return Err(bad_input!(
                        "the answers.jsonl of trial {number} of `{}` in {} does not have one line for each sample; restore it from a copy",
                        info.name,
                        store.root().display()
                    ));
                };
                for &[vulnerable, patched] in &pairs {
                    let are_right =
                        answers[vulnerable].1.is_right() && answers[patched].1.is_right();
                    answers[vulnerable].1.pairs = [are_right.into(), 1.0];
                }
                trials.push(ScoredTrial {
                    row,
                    number,
                    answers,
                });
            }
        }
        Ok(Self {
            manifest,
            samples,
            trials,
            failures,
        })
    }

    pub fn unfinished_trials(&self) -> usize {
        self.manifest.detectors.len() * self.manifest.trials as usize - self.trials.len()
    }

    pub fn trials_of(&self, row: usize) -> impl Iterator<Item = &ScoredTrial> {
        self.trials.iter().filter(move |trial| trial.row == row)
    }

    /// The rows that have a finished trial.
    pub fn rows(&self) -> Vec<usize> {
        (0..self.manifest.detectors.len())
            .filter(|&row| self.trials_of(row).next().is_some())
            .collect()
    }

    pub fn name(&self, row: usize) -> &str {
        &self.manifest.detectors[row].name
    }

    /// The levels that have a sample.
    pub fn levels(&self) -> Vec<Level> {
        Vec::from_iter(std::collections::BTreeSet::from_iter(
            self.samples.iter().map(|sample| sample.level),
        ))
    }

    pub fn total(&self, trial: &ScoredTrial, slice: Slice) -> Tally {
        let mut total = Tally::default();
        for (_, (_, tally)) in self
            .samples
            .iter()
            .zip(&trial.answers)
            .filter(|(sample, _)| slice.has(sample))
        {
            total.add(*tally, 1.0);
        }
        total
    }

    pub fn by_advisory(&self, row: usize, is_wanted: impl Fn(&Sample) -> bool) -> ByAdvisory<'_> {
        let (mut tallies, count) = (ByAdvisory::new(), self.trials_of(row).count() as f64);
        for trial in self.trials_of(row) {
            for (sample, (_, tally)) in self
                .samples
                .iter()
                .zip(&trial.answers)
                .filter(|(sample, _)| is_wanted(sample))
            {
                tallies
                    .entry(&sample.advisory)
                    .or_default()
                    .add(*tally, 1.0);
            }
        }
        // Divided only now, so that equal trials give exactly the figures of one.
        let mean = |(advisory, sum)| {
            let mut mean = Tally::default();
            mean.add(sum, 1.0 / count);
            (advisory, mean)
        };
        tallies.into_iter().map(mean).collect()
    }

    pub fn estimate(&self, row: usize, slice: Slice, score: Score) -> Option<Estimate> {
        let advisories = Vec::from_iter(
            self.by_advisory(row, |sample| slice.has(sample))
                .values()
                .map(score.sums),
        );
        stats::bootstrap_sums(
            &advisories,
            score.of_sums,
            Stream::new(0).named("advisories"),
        )
    }

    /// Whether the samples of each group of duplicates have different verdicts.
    pub fn conflicts(&self) -> Vec<bool> {
        let verdict = |id: &String| {
            self.samples
                .iter()
                .find(|sample| sample.id == *id)
                .map(|sample| sample.labels.is_vulnerable)
        };
        let groups = self.manifest.dataset.duplicates.iter();
        groups
            .map(|ids| ids.iter().any(|id| verdict(id) != verdict(&ids[0])))
            .collect()
    }
}

/// The second score minus the first, and the test that swaps the two within each advisory.
fn paired(score: Score, first: &ByAdvisory, second: &ByAdvisory) -> Option<(Estimate, Test)> {
    let both = first.iter().filter_map(|(advisory, tally)| {
        Some([tally, second.get(advisory)?].map(|own| (score.sums)(&own.unforgiving())))
    });
    stats::paired_sums(&Vec::from_iter(both), score.of_sums)
}

/// The indices of each vulnerable sample and its patched counterpart.
fn pairs(samples: &[Sample]) -> Vec<[usize; 2]> {
    let mut groups = BTreeMap::<_, [Vec<usize>; 2]>::new();
    for (index, sample) in samples.iter().enumerate() {
        let group = groups
            .entry((sample.split, &sample.advisory, sample.level))
            .or_default();
        group[usize::from(!sample.labels.is_vulnerable)].push(index);
    }
    let zipped = groups
        .into_values()
        .flat_map(|[vulnerable, patched]| vulnerable.into_iter().zip(patched));
    zipped.map(<[usize; 2]>::from).collect()
}
