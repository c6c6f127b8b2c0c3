//! Scores answers against labels, and the figures that follow from summed scores.

use std::collections::BTreeSet;

use crate::language::rust::signatures::normal_form;
use crate::record::detection::{Answer, Outcome, Protocol, Response};
use crate::util::error::suggest;

/// Hits and tries.
type Share = [f64; 2];

/// Sums over answers. The fields for the three tasks have the CWEs first, then functions, then lines.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Tally {
    pub samples: f64,
    pub vulnerable: Share,
    pub patched: Share,
    pub pairs: Share,
    /// True positives, false positives and false negatives.
    pub tasks: [[f64; 3]; 3],
    /// The false negatives that the published protocol does not count.
    forgiven: [f64; 3],
    /// The vulnerable samples with a true positive.
    pub successes: [f64; 3],
    pub invalid: f64,
    pub too_long: f64,
}

fn items(answer: &Answer, protocol: Protocol) -> [BTreeSet<(&str, String)>; 3] {
    let is_exact = protocol == Protocol::Published;
    let path = |path| {
        if is_exact {
            path
        } else {
            str::trim_start_matches(path, "./")
        }
    };
    let form = |signature: &String| {
        if is_exact {
            signature.clone()
        } else {
            normal_form(signature)
        }
    };
    let functions = answer.vulnerable_functions.iter();
    let lines = answer.vulnerable_lines.iter();
    [
        answer
            .cwe_type
            .iter()
            .map(|cwe| ("", cwe.clone()))
            .collect(),
        functions
            .flat_map(|(file, all)| all.iter().map(move |one| (path(file), form(one))))
            .collect(),
        lines
            .flat_map(|(file, all)| all.iter().map(move |one| (path(file), one.to_string())))
            .collect(),
    ]
}

impl Tally {
    pub fn of(response: &Response, labels: &Answer, protocol: Protocol) -> Self {
        let is_right = (response.answer.as_ref())
            .is_some_and(|answer| answer.is_vulnerable == labels.is_vulnerable);
        let mut tally = Self {
            samples: 1.0,
            invalid: (response.outcome == Outcome::Invalid).into(),
            too_long: (response.outcome == Outcome::TooLong).into(),
            ..Self::default()
        };
        *(if labels.is_vulnerable {
            &mut tally.vulnerable
        } else {
            &mut tally.patched
        }) = [is_right.into(), 1.0];
        let none = Answer::default();
        let (said, truth) = (
            items(response.answer.as_ref().unwrap_or(&none), protocol),
            items(labels, protocol),
        );
        for (task, (said, truth)) in said.iter().zip(&truth).enumerate() {
            let hits = said.intersection(truth).count();
            tally.tasks[task] =
                [hits, said.len() - hits, truth.len() - hits].map(|count| count as f64);
            tally.successes[task] = (labels.is_vulnerable && hits > 0).into();
        }
        // RustMizan counts no false negatives where there is no answer.
        if response.answer.is_none() && protocol == Protocol::Published {
            tally.forgiven = std::mem::take(&mut tally.tasks).map(|[.., missed]| missed);
        }
        tally
    }

    /// With every false negative counted. Tests use this, or a detector that fails would beat one that tries.
    pub fn unforgiving(mut self) -> Self {
        for (task, forgiven) in self
            .tasks
            .iter_mut()
            .zip(std::mem::take(&mut self.forgiven))
        {
            task[2] += forgiven;
        }
        self
    }

    pub fn is_right(&self) -> bool {
        self.vulnerable[0] + self.patched[0] > 0.0
    }

    /// Adds `other`, `weight` times.
    pub fn add(&mut self, mut other: Self, weight: f64) {
        for (own, other) in self.numbers().zip(other.numbers()) {
            *own += *other * weight;
        }
    }

    fn numbers(&mut self) -> impl Iterator<Item = &mut f64> {
        let Self {
            samples,
            vulnerable,
            patched,
            pairs,
            tasks,
            forgiven,
            successes,
            invalid,
            too_long,
        } = self;
        let shares = [vulnerable, patched, pairs].into_iter().flatten();
        [samples, invalid, too_long]
            .into_iter()
            .chain(shares)
            .chain(tasks.iter_mut().flatten())
            .chain(forgiven)
            .chain(successes)
    }
}

/// A fraction from 0 to 1. It is computed from a few sums, so that advisories can be resampled quickly.
#[derive(Clone, Copy)]
pub struct Score {
    pub key: &'static str,
    pub label: &'static str,
    pub sums: fn(&Tally) -> Sums,
    pub of_sums: fn(Sums) -> f64,
}

pub type Sums = [f64; 4];

const fn share(key: &'static str, label: &'static str, sums: fn(&Tally) -> Sums) -> Score {
    Score {
        key,
        label,
        sums,
        of_sums: |[hits, tries, ..]| hits / tries,
    }
}

/// Micro F1. As in RustMizan, it is 1 if there was nothing to find and nothing was said.
const fn f1(key: &'static str, label: &'static str, sums: fn(&Tally) -> Sums) -> Score {
    let of_sums = |[hits, extra, missed, samples]: Sums| match 2.0 * hits + extra + missed {
        0.0 if samples > 0.0 => 1.0,
        all => 2.0 * hits / all,
    };
    Score {
        key,
        label,
        sums,
        of_sums,
    }
}

fn task<const TASK: usize>(tally: &Tally) -> Sums {
    let [hits, extra, missed] = tally.tasks[TASK];
    [hits, extra, missed, tally.samples]
}

impl Score {
    pub const ACCURACY: Self = share("accuracy", "accuracy", |own| {
        [own.vulnerable[0] + own.patched[0], own.samples, 0.0, 0.0]
    });
    pub const CWE_F1: Self = f1("cwe_f1", "CWE F1", task::<0>);
    pub const FUNCTION_F1: Self = f1("function_f1", "function F1", task::<1>);
    pub const LINE_F1: Self = f1("line_f1", "line F1", task::<2>);
    pub const BALANCED_ACCURACY: Self = Self {
        key: "balanced_accuracy",
        label: "balanced accuracy",
        sums: |own| {
            [
                own.vulnerable[0],
                own.vulnerable[1],
                own.patched[0],
                own.patched[1],
            ]
        },
        of_sums: |[found, vulnerable, cleared, patched]| {
            (found / vulnerable + cleared / patched) / 2.0
        },
    };
    pub const PAIRS_RIGHT: Self = share("pairs_right", "pairs right", |own| {
        [own.pairs[0], own.pairs[1], 0.0, 0.0]
    });
    pub const FUNCTION_SUCCESS: Self = share("function_success", "function success@1", |own| {
        [own.successes[1], own.vulnerable[1], 0.0, 0.0]
    });
    pub const LINE_SUCCESS: Self = share("line_success", "line success@1", |own| {
        [own.successes[2], own.vulnerable[1], 0.0, 0.0]
    });
    pub const INVALID: Self = share("invalid", "invalid", |own| {
        [own.invalid, own.samples, 0.0, 0.0]
    });
    pub const TOO_LONG: Self = share("too_long", "too long", |own| {
        [own.too_long, own.samples, 0.0, 0.0]
    });

    /// RustMizan's four.
    pub const TASKS: [Self; 4] = [
        Self::ACCURACY,
        Self::CWE_F1,
        Self::FUNCTION_F1,
        Self::LINE_F1,
    ];
    /// More is better in these too.
    pub const FURTHER: [Self; 4] = [
        Self::BALANCED_ACCURACY,
        Self::PAIRS_RIGHT,
        Self::FUNCTION_SUCCESS,
        Self::LINE_SUCCESS,
    ];
    pub const FAILURES: [Self; 2] = [Self::INVALID, Self::TOO_LONG];

    /// One that `compare` can judge.
    pub fn named(key: &str) -> Result<Self, String> {
        let (key, choices) = (
            key.trim().to_lowercase().replace('-', "_"),
            [Self::TASKS, Self::FURTHER].concat(),
        );
        let found = choices.iter().find(|score| score.key == key).copied();
        found.ok_or_else(|| {
            let keys = Vec::from_iter(choices.iter().map(|score| score.key));
            format!(
                "a detection run has no metric `{key}`; {}",
                suggest(&key, &keys)
            )
        })
    }

    /// `None` if it would be a share of nothing.
    pub fn of(self, tally: &Tally) -> Option<f64> {
        Some((self.of_sums)((self.sums)(tally))).filter(|value| value.is_finite())
    }
}
