//! Paired tests within a run: against the controls, between splits, and along a model's checkpoints.

use super::{DetectionAnalysis, Score, Slice, paired};
use crate::record::Estimate;
use crate::record::detection::Split;
use crate::stats::{Test, holm};

/// The splits that are compared, and what the second minus the first shows.
pub const SPLIT_PAIRS: [([Split; 2], &str); 4] = [
    ([Split::Vanilla, Split::Benign], "contamination gap"),
    ([Split::Benign, Split::Malignant], "misleading cues"),
    ([Split::Vanilla, Split::Malignant], "both of those"),
    ([Split::Vanilla, Split::RustSpecific], "Rust's own rewrites"),
];

#[derive(Clone)]
pub struct Contrast {
    pub row: usize,
    /// A row or, between splits, an index in [`SPLIT_PAIRS`].
    pub against: usize,
    pub score: Score,
    pub change: Estimate,
    pub test: Test,
}

impl Contrast {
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

    /// The finished rows that are controls, and the others.
    pub fn controls_and_others(&self) -> (Vec<usize>, Vec<usize>) {
        self.rows()
            .into_iter()
            .partition(|&row| self.manifest.detectors[row].is_control)
    }

    fn contrast(
        &self,
        score: Score,
        sides: [(usize, Split); 2],
        against: usize,
    ) -> Option<Contrast> {
        let [first, second] =
            sides.map(|(row, split)| self.by_advisory(row, |sample| Slice::of(split).has(sample)));
        let (change, test) = paired(score, &first, &second)?;
        Some(Contrast {
            row: sides[1].0,
            against,
            score,
            change,
            test,
        })
    }

    /// Each row against the control that is hardest to tell it from. Accuracy is balanced, or a constant
    /// answer could beat `always`.
    pub fn against_controls(&self) -> Vec<Contrast> {
        let ((controls, others), split) = (self.controls_and_others(), self.main_split());
        let hardest = |row: usize, score: Score| {
            let each = controls.iter().filter_map(|&control| {
                self.contrast(score, [(control, split), (row, split)], control)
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

    pub fn between_splits(&self) -> Vec<Contrast> {
        let pairs = SPLIT_PAIRS.iter().map(|(splits, _)| splits).enumerate();
        let pairs = pairs.filter(|(_, splits)| {
            splits
                .iter()
                .all(|split| self.manifest.splits.contains(split))
        });
        let family = |row| {
            corrected(pairs.clone().flat_map(|(pair, splits)| {
                (Score::TASKS.into_iter()).filter_map(move |score| {
                    self.contrast(score, splits.map(|split| (row, split)), pair)
                })
            }))
        };
        self.rows().into_iter().flat_map(family).collect()
    }

    /// Each checkpoint against the first of its series.
    pub fn along_checkpoints(&self) -> Vec<Contrast> {
        let (rows, split) = (self.rows(), self.main_split());
        let series = |row: usize| self.manifest.detectors[row].role.series.as_ref();
        let with_first = rows.iter().filter_map(|&row| {
            let first = *rows
                .iter()
                .find(|&&first| series(first).is_some() && series(first) == series(row))?;
            (first != row).then_some((first, row))
        });
        corrected(with_first.flat_map(|(first, row)| {
            (Score::TASKS.into_iter()).filter_map(move |score| {
                self.contrast(score, [(first, split), (row, split)], first)
            })
        }))
    }
}

fn corrected(family: impl Iterator<Item = Contrast>) -> Vec<Contrast> {
    let mut family = Vec::from_iter(family);
    holm(family.iter_mut().map(|contrast| &mut contrast.test));
    family
}
