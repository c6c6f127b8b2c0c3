//! Stored coverage: totals, the table of source lines, and what each program added.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{CompileMode, CompilerInfo, Outcome, Runs};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amounts {
    pub lines: u64,
    pub regions: u64,
    pub functions: u64,
}

pub type ByCrate = BTreeMap<String, Amounts>;

impl Amounts {
    pub fn of_all(crates: &ByCrate) -> Self {
        crates.values().copied().sum()
    }
}

impl std::iter::Sum for Amounts {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::default(), |a, b| Self {
            lines: a.lines + b.lines,
            regions: a.regions + b.regions,
            functions: a.functions + b.functions,
        })
    }
}

/// How a run's coverage was measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CoverageInfo {
    /// The instrumented compiler.
    pub compiler: CompilerInfo,
    /// A hash of the compiler's lines and counters. Coverage can be compared or added only when
    /// these hashes are equal.
    pub map_hash: String,
    /// What is counted, in words.
    pub scope: String,
    /// The denominators.
    pub total: Amounts,
    /// What the whole corpus covers, unchanged.
    pub seeds: Amounts,
    pub seeds_lost: u64,
    pub seeds_with_other_outcome: u64,
    pub noise: Noise,
    /// Whether a compile that crashes or is killed still leaves its counters.
    pub continuous: bool,
    /// Levels of line coverage, in percent. The report shows how long each takes to reach.
    pub levels: Vec<f64>,
    /// How the instrumented compiler ran. A run without it was fresh.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<CompileMode>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub focus: Option<FocusInfo>,
}

/// The change that a run is aimed at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FocusInfo {
    /// Identifies its lines.
    pub hash: String,
    /// Those of its lines that hold code.
    pub lines: u64,
    pub lines_covered_by_seeds: u64,
    /// How many seeds reach it. The rows draw on these alone, unless there is none.
    pub seeds_picked: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FocusTable {
    pub lines: Runs,
    /// By the hash of a corpus, the positions of the seeds that were picked from it.
    pub seeds: BTreeMap<String, Runs>,
}

/// How much coverage varies by itself, measured by compiling some of the seeds twice more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Noise {
    pub seeds: u64,
    /// Lines that only one of the two passes covers.
    pub differing_lines: u64,
    /// Lines that either pass covers but the first measurement of the whole corpus did not.
    pub lines_beyond_seeds: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    pub path: String,
    #[serde(rename = "crate")]
    pub owner: String,
    /// The numbers of the lines that hold code, counted from 1.
    pub lines: Runs,
}

/// What the line numbers of a run's records stand for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LineTable {
    /// Lines are numbered consecutively from 0 across these files, in order.
    pub files: Vec<SourceFile>,
    pub total: ByCrate,
    pub seeds: ByCrate,
    pub seed_lines: Runs,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub focus: Option<FocusTable>,
}

/// What one program added to its trial's coverage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProgramCoverage {
    pub index: u64,
    #[serde(default, skip_serializing_if = "Runs::is_empty")]
    pub reached: Runs,
    #[serde(default, skip_serializing_if = "Runs::is_empty")]
    pub withdrawn: Runs,
    /// The instrumented compiler left no counters.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lost: bool,
    /// The instrumented compiler's outcome, if it differs from the plain compiler's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other_outcome: Option<Outcome>,
}

impl LineTable {
    pub fn seed_set(&self) -> super::LineSet {
        self.set_of(&self.seed_lines)
    }

    pub fn focus_set(&self) -> Option<super::LineSet> {
        Some(self.set_of(&self.focus.as_ref()?.lines))
    }

    fn set_of(&self, lines: &Runs) -> super::LineSet {
        let mut set =
            super::LineSet::with_capacity(self.files.iter().map(|file| file.lines.len()).sum());
        set.extend(lines.iter());
        set
    }
}
