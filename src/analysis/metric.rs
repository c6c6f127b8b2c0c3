//! Every figure that is read from a trial. Reports, rankings and `compare` list their metrics from
//! the table below, so a new metric is one more entry in it.

use std::ops::Deref;

use super::clusters::{Clusters, Tries};
use super::trial::{Moment, TrialSummary};
use crate::record::{Discard, Novelty};
use crate::util::error::suggest;

pub struct Definition {
    /// The metric's name in JSON and CSV.
    pub key: &'static str,
    /// The metric's name in sentences.
    pub label: &'static str,
    pub unit: Scale,
    pub better: Better,
    /// `None` where it is undefined, as a share of no programs is.
    read: fn(&TrialSummary) -> Option<f64>,
    pub needs: Needs,
    /// The smallest change that counts for `compare`, which ignores a metric without one.
    pub least_change: Option<LeastChange>,
    pub centre: Centre,
    pub tested: Tested,
    pub column: Option<Column>,
    /// Whether `trials.csv` gains a column for it, after those that have fixed places there.
    pub adds_trial_column: bool,
    /// The metric's value partway through a trial, if it has a growth plot.
    pub growth: Option<fn(&TrialSummary, Moment) -> f64>,
    /// For a share of programs or attempts: the single hits and misses, for tests paired by seed.
    pub(super) tries: Option<fn(&Clusters) -> &Tries>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scale {
    /// A count grows with the budget, so it is compared only between rows with equal budgets.
    Count,
    /// From 0 to 1.
    Share,
    /// A count per second.
    Rate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Better {
    Higher,
    Lower,
}

/// What a run must have measured for the metric to exist.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    Records,
    Coverage,
    /// Coverage, set against that of the seeds. Two runs must then have the same seeds.
    SeedCoverage,
    /// Coverage of a change that the run is aimed at.
    Focus,
    /// Seeds that are near misses of known bugs.
    Targets,
    /// Some that are not targets.
    KnownSignatures,
}

/// The smallest change that `compare` counts. The larger of the two thresholds applies.
#[derive(Clone, Copy)]
pub struct LeastChange {
    pub share_of_old: f64,
    pub at_least: f64,
}

/// The average over trials that `compare` judges.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Centre {
    Median,
    Mean,
}

/// When a report ranks the rows by the metric and tests their differences, given what it [`Needs`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tested {
    Always,
    IfAboveZeroInSomeTrial,
    UnderTimeBudget,
    WithEnoughTargets,
    Never,
}

/// Where a report shows a metric's median and range.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Column {
    /// In the main table, whose columns are in the order of `place`.
    MainTable {
        place: u8,
        heading: &'static str,
    },
    Discards,
    Times,
    Tokens,
}

/// The values of the fields that an entry leaves out.
const DEFAULTS: Definition = Definition {
    key: "",
    label: "",
    unit: Scale::Count,
    better: Better::Higher,
    read: |_| None,
    needs: Needs::Records,
    least_change: None,
    centre: Centre::Median,
    tested: Tested::Never,
    column: None,
    adds_trial_column: true,
    growth: None,
    tries: None,
};

/// Defines each metric as a constant, and lists them all, so that none can be left out of the list.
macro_rules! metrics {
    ($($name:ident = $definition:expr;)*) => {
        impl Metric {
            $(pub const $name: Self = Self(&$definition);)*

            pub fn all() -> impl Iterator<Item = Self> {
                [$(Self::$name),*].into_iter()
            }
        }
    };
}

// Order matters: the first metric that a run tests ranks its rows, unless its suite names one.
metrics! {
    TARGETS_FOUND = Definition {
        key: "targets_found",
        label: "targets found",
        read: |trial| Some(trial.targets.found().count() as f64),
        needs: Needs::Targets,
        least_change: least(0.1, 0.5),
        centre: Centre::Mean,
        tested: Tested::WithEnoughTargets,
        column: main_table(0, "targets found"),
        growth: Some(|trial, moment| trial.targets_at(moment) as f64),
        ..DEFAULTS
    };
    TARGETS_TOTAL = Definition {
        key: "targets_total",
        label: "targets",
        read: |trial| Some(trial.targets.total() as f64),
        needs: Needs::Targets,
        column: main_table(0, "of"),
        ..DEFAULTS
    };
    LINES_BEYOND_SEEDS = Definition {
        key: "lines_beyond_seeds",
        label: "lines beyond the seeds",
        read: |trial| Some(trial.whole_coverage()?.last().lines_beyond_seeds as f64),
        needs: Needs::SeedCoverage,
        least_change: least(0.1, 5.0),
        tested: Tested::Always,
        growth: Some(|trial, moment| trial.coverage_at(moment).lines_beyond_seeds as f64),
        ..DEFAULTS
    };
    LINES_COVERED = Definition {
        key: "lines_covered",
        label: "lines covered",
        read: |trial| Some(trial.whole_coverage()?.last().lines_covered as f64),
        needs: Needs::Coverage,
        least_change: least(0.02, 0.0),
        tested: Tested::Always,
        growth: Some(|trial, moment| trial.coverage_at(moment).lines_covered as f64),
        ..DEFAULTS
    };
    NEW_SIGNATURES = Definition {
        key: "new_bugs",
        label: "new signatures",
        read: |trial| Some(trial.sightings.count(Novelty::New) as f64),
        least_change: least(0.1, 0.1),
        // Most trials find none, so the median would stay at zero and hide a regression.
        centre: Centre::Mean,
        tested: Tested::IfAboveZeroInSomeTrial,
        column: main_table(4, "new"),
        ..DEFAULTS
    };
    ERROR_CODES = Definition {
        key: "error_codes",
        label: "distinct error codes",
        read: |trial| Some(trial.error_codes() as f64),
        least_change: least(0.1, 2.0),
        tested: Tested::Always,
        column: main_table(3, "error codes"),
        growth: Some(|trial, moment| trial.error_codes_at(moment) as f64),
        ..DEFAULTS
    };
    SHARE_ACCEPTED = Definition {
        key: "share_accepted",
        label: "programs accepted",
        unit: Scale::Share,
        read: |trial| share(trial.accepted(), trial.programs),
        least_change: least(0.1, 0.02),
        tested: Tested::Always,
        column: main_table(2, "accepted, %"),
        adds_trial_column: false,
        tries: Some(|clusters| &clusters.accepted),
        ..DEFAULTS
    };
    SHARE_USABLE = Definition {
        key: "share_usable",
        label: "attempts that gave a program",
        unit: Scale::Share,
        read: |trial| share(trial.programs, trial.attempts()),
        least_change: least(0.1, 0.02),
        adds_trial_column: false,
        tries: Some(|clusters| &clusters.usable),
        ..DEFAULTS
    };
    PROGRAMS = Definition {
        key: "programs",
        label: "programs",
        read: |trial| Some(trial.programs as f64),
        least_change: least(0.1, 1.0),
        tested: Tested::UnderTimeBudget,
        column: main_table(1, "programs"),
        ..DEFAULTS
    };
    INHERITED_SIGNATURES = Definition {
        key: "inherited_bugs",
        label: "inherited signatures",
        read: |trial| Some(trial.sightings.count(Novelty::Inherited) as f64),
        column: main_table(5, "inherited"),
        ..DEFAULTS
    };
    OTHER_KNOWN_SIGNATURES = Definition {
        key: "other_known_bugs",
        label: "known signatures that are not targets",
        read: |trial| Some(trial.other_known as f64),
        needs: Needs::KnownSignatures,
        column: main_table(5, "other known"),
        ..DEFAULTS
    };
    UNREPORTABLE_SIGNATURES = Definition {
        key: "unreportable_bugs",
        label: "unreportable signatures",
        read: |trial| Some(trial.sightings.count(Novelty::Unreportable) as f64),
        column: main_table(6, "unreportable"),
        ..DEFAULTS
    };
    PROGRAMS_PER_SECOND = Definition {
        key: "programs_per_second",
        label: "programs a second",
        unit: Scale::Rate,
        read: TrialSummary::programs_per_second,
        column: main_table(7, "programs/s"),
        adds_trial_column: false,
        ..DEFAULTS
    };
    DUPLICATES = discards(Discard::Duplicate, |trial| trial.discarded(Discard::Duplicate));
    UNCHANGED = discards(Discard::Unchanged, |trial| trial.discarded(Discard::Unchanged));
    UNCLOSED = discards(Discard::Unclosed, |trial| trial.discarded(Discard::Unclosed));
    NO_OUTPUT = discards(Discard::NoOutput, |trial| trial.discarded(Discard::NoOutput));
    IGNORED_DIRECTIVES = Definition {
        key: "ignored_directives",
        label: "ignored directives",
        better: Better::Lower,
        read: |trial| Some(trial.ignored_directives.0 as f64),
        ..DEFAULTS
    };
    CPU_SECONDS = Definition {
        key: "cpu_seconds",
        label: "processor seconds",
        read: |trial| Some(trial.cpu?.cpu_seconds),
        ..DEFAULTS
    };
    CPU_SHARE = Definition {
        key: "cpu_share",
        label: "share of the processor",
        unit: Scale::Share,
        read: TrialSummary::cpu_share,
        ..DEFAULTS
    };
    FOCUS_LINES_COVERED = Definition {
        key: "focus_lines_covered",
        label: "lines of the focus covered",
        read: |trial| Some(trial.whole_coverage()?.focus_lines? as f64),
        needs: Needs::Focus,
        least_change: least(0.02, 1.0),
        tested: Tested::Always,
        ..DEFAULTS
    };
    GENERATE_SECONDS = cost(Column::Times, "generate_seconds", "generating", |trial| {
        (!trial.is_cached).then_some(trial.generate_seconds)
    });
    COMPILE_SECONDS = cost(Column::Times, "compile_seconds", "compiling", |trial| {
        Some(trial.compile_seconds)
    });
    STARTUP_SECONDS = cost(Column::Times, "startup_seconds", "starting up", |trial| {
        trial.startup_seconds
    });
    SIGNATURES_FOUND = Definition {
        key: "signatures_found",
        label: "new and known signatures",
        read: |trial| Some(trial.sightings.found().count() as f64),
        growth: Some(|trial, moment| trial.signatures_at(moment) as f64),
        ..DEFAULTS
    };
    TOKENS_IN = cost(Column::Tokens, "tokens_in", "tokens in", |trial| {
        Some(trial.tokens?.read as f64)
    });
    TOKENS_OUT = cost(Column::Tokens, "tokens_out", "tokens out", |trial| {
        Some(trial.tokens?.written as f64)
    });
}

const fn cost(
    column: Column,
    key: &'static str,
    label: &'static str,
    read: fn(&TrialSummary) -> Option<f64>,
) -> Definition {
    Definition {
        key,
        label,
        better: Better::Lower,
        read,
        column: Some(column),
        ..DEFAULTS
    }
}

const fn least(share_of_old: f64, at_least: f64) -> Option<LeastChange> {
    Some(LeastChange {
        share_of_old,
        at_least,
    })
}

const fn main_table(place: u8, heading: &'static str) -> Option<Column> {
    Some(Column::MainTable { place, heading })
}

const fn discards(discard: Discard, read: fn(&TrialSummary) -> Option<f64>) -> Definition {
    Definition {
        key: discard.column(),
        label: discard.column(),
        better: Better::Lower,
        read,
        column: Some(Column::Discards),
        ..DEFAULTS
    }
}

fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// An entry of the table.
#[derive(Clone, Copy)]
pub struct Metric(&'static Definition);

impl Metric {
    pub fn of(self, trial: &TrialSummary) -> Option<f64> {
        (self.read)(trial)
    }

    /// The metric that a user may rank and judge by under this key.
    pub fn named(key: &str) -> Result<Self, String> {
        let (key, choices) = (key.trim().to_lowercase().replace('-', "_"), || {
            Self::all().filter(|metric| metric.least_change.is_some())
        });
        choices().find(|metric| metric.key == key).ok_or_else(|| {
            let keys = Vec::from_iter(choices().map(|metric| metric.key));
            format!("there is no metric `{key}`; {}", suggest(&key, &keys))
        })
    }

    pub fn is_share(self) -> bool {
        self.unit == Scale::Share
    }
}

impl Deref for Metric {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        self.0
    }
}

impl PartialEq for Metric {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}
