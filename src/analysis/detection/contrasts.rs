//! Paired tests within a run: against the controls, between splits, and along a model's checkpoints.

use std::collections::{BTreeMap, BTreeSet};

use super::{ByAdvisory, DetectionAnalysis, Score, Tally, paired};
use crate::record::Estimate;
use crate::record::detection::{Answer, Outcome, Response, Split};
use crate::stats::{Test, holm};

/// The splits that are compared, and what the second minus the first shows.
const SPLIT_PAIRS: [([Split; 2], &str); 4] = [
    ([Split::Vanilla, Split::Benign], "contamination gap"),
    ([Split::Benign, Split::Malignant], "misleading cues"),
    ([Split::Vanilla, Split::Malignant], "contamination and cues"),
    ([Split::Vanilla, Split::RustSpecific], "Rust's own rewrites"),
];

#[derive(Clone, Copy)]
pub enum Against {
    Row(usize),
    /// The list of CWEs that scores best if it is given for every sample.
    ConstantCwes,
    /// The row itself, in the first of two splits; and what the difference shows.
    Splits([Split; 2], &'static str),
}

#[derive(Clone)]
pub struct Contrast {
    pub row: usize,
    pub against: Against,
    pub score: Score,
    pub change: Estimate,
    pub test: Test,
}

impl Contrast {
    fn new(
        row: usize,
        against: Against,
        score: Score,
        [first, second]: [&ByAdvisory; 2],
    ) -> Option<Self> {
        let (change, test) = paired(score, first, second)?;
        Some(Self {
            row,
            against,
            score,
            change,
            test,
        })
    }

    pub fn is_higher(&self) -> bool {
        self.test.is_significant() && self.change.value > 0.0
    }
}

impl DetectionAnalysis {
    /// The split on which rows are held against each other: the least changed one.
    pub fn main_split(&self) -> Split {
        self.manifest
            .splits
            .first()
            .copied()
            .unwrap_or(Split::Vanilla)
    }

    fn in_main_split(&self, row: usize) -> ByAdvisory<'_> {
        self.by_advisory(row, |sample| sample.split == self.main_split())
    }

    /// The finished rows that are controls, and the others.
    pub fn controls_and_others(&self) -> (Vec<usize>, Vec<usize>) {
        self.rows()
            .into_iter()
            .partition(|&row| self.manifest.detectors[row].is_control)
    }

    /// No control names a CWE, so any model that repeats a common one would beat them all.
    fn constant_cwes(&self) -> ByAdvisory<'_> {
        let samples = self
            .samples
            .iter()
            .filter(|sample| sample.split == self.main_split());
        let mut counts = BTreeMap::<&String, usize>::new();
        for cwe in samples
            .clone()
            .flat_map(|sample| BTreeSet::from_iter(&sample.labels.cwe_type))
        {
            *counts.entry(cwe).or_default() += 1;
        }
        let mut commonest = Vec::from_iter(counts.keys().map(|&cwe| cwe.clone()));
        commonest.sort_by_key(|cwe| std::cmp::Reverse(counts[cwe]));
        let scored = (0..=commonest.len()).map(|count| {
            let response = Response::answered(Answer {
                cwe_type: commonest[..count].to_vec(),
                ..Answer::default()
            });
            let (mut advisories, mut total) = (ByAdvisory::new(), Tally::default());
            for sample in samples.clone() {
                let tally = Tally::of(&response, &sample.labels, self.manifest.protocol);
                advisories
                    .entry(&sample.advisory)
                    .or_default()
                    .add(tally, 1.0);
                total.add(tally, 1.0);
            }
            (Score::CWE_F1.of(&total).unwrap_or(0.0), advisories)
        });
        scored
            .max_by(|a, b| a.0.total_cmp(&b.0))
            .unwrap_or_default()
            .1
    }

    /// Each row against the control that is hardest to tell it from. Accuracy is balanced, or a constant
    /// answer could beat `always`.
    pub fn against_controls(&self) -> Vec<Contrast> {
        let (controls, others) = self.controls_and_others();
        let mut controls = Vec::from_iter(
            controls
                .into_iter()
                .map(|row| (Against::Row(row), self.in_main_split(row))),
        );
        controls
            .extend((!controls.is_empty()).then(|| (Against::ConstantCwes, self.constant_cwes())));
        let hardest = |row: usize, score: Score| {
            let own = self.in_main_split(row);
            let each = (controls.iter())
                .filter(|(against, _)| {
                    matches!(against, Against::Row(_)) || score.key == Score::CWE_F1.key
                })
                .filter_map(|(against, control)| {
                    Contrast::new(row, *against, score, [control, &own])
                });
            let (below, above): (Vec<_>, Vec<_>) = each.partition(|own| own.change.value <= 0.0);
            (below
                .into_iter()
                .min_by(|a, b| a.change.value.total_cmp(&b.change.value)))
            .or(above
                .into_iter()
                .max_by(|a, b| a.test.p.total_cmp(&b.test.p)))
        };
        let scores = [
            Score::BALANCED_ACCURACY,
            Score::CWE_F1,
            Score::FUNCTION_F1,
            Score::LINE_F1,
        ];
        let family = |row| corrected(scores.into_iter().filter_map(|score| hardest(row, score)));
        others.into_iter().flat_map(family).collect()
    }

    /// Only samples that fit the model's context in both splits count, since a mutant is longer than its
    /// original.
    pub fn between_splits(&self) -> Vec<Contrast> {
        let of_pair = |row: usize, splits: [Split; 2], meaning| {
            let records = self
                .trials_of(row)
                .flat_map(|trial| &trial.answers)
                .map(|(record, _)| record);
            let too_long = records.filter(|own| {
                splits.contains(&own.split) && own.response.outcome == Outcome::TooLong
            });
            let too_long = BTreeSet::from_iter(too_long.map(|record| &record.sample));
            let [first, second] = splits.map(|split| {
                self.by_advisory(row, |sample| {
                    sample.split == split && !too_long.contains(&sample.id)
                })
            });
            Score::TASKS.map(|score| {
                Contrast::new(
                    row,
                    Against::Splits(splits, meaning),
                    score,
                    [&first, &second],
                )
            })
        };
        let pairs = SPLIT_PAIRS.into_iter().filter(|(splits, _)| {
            splits
                .iter()
                .all(|split| self.manifest.splits.contains(split))
        });
        let family = |row| {
            corrected(
                pairs
                    .clone()
                    .flat_map(|(splits, meaning)| of_pair(row, splits, meaning))
                    .flatten(),
            )
        };
        self.rows().into_iter().flat_map(family).collect()
    }

    /// Each checkpoint against the first of its series.
    pub fn along_checkpoints(&self) -> Vec<Contrast> {
        let rows = self.rows();
        let series = |row: usize| self.manifest.detectors[row].role.series.as_ref();
        let against_first = rows.iter().filter_map(|&row| {
            let first = *rows
                .iter()
                .find(|&&first| series(first).is_some() && series(first) == series(row))?;
            let [before, after] = [first, row].map(|row| self.in_main_split(row));
            (first != row).then(|| {
                Score::TASKS
                    .map(|score| Contrast::new(row, Against::Row(first), score, [&before, &after]))
            })
        });
        corrected(against_first.flatten().flatten())
    }
}

fn corrected(family: impl Iterator<Item = Contrast>) -> Vec<Contrast> {
    let mut family = Vec::from_iter(family);
    holm(family.iter_mut().map(|contrast| &mut contrast.test));
    family
}
