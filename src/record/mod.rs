//! Plain data that is stored. Field names here are a promise: see docs/results.md.

mod conditions;
mod contamination;
mod coverage;
mod cpu;
pub mod detection;
mod estimate;
mod evidence;
mod hash;
mod hole;
mod known;
mod language;
mod manifest;
mod program;
mod row;
mod runs;
mod suite;
mod target;
mod training;
mod triage;
mod trial;
mod verdict;

pub use conditions::Difference;
pub use contamination::{ContaminationInfo, Mutants, OperatorSurvey, Probe, Variant};
pub use coverage::{
    Amounts, ByCrate, CoverageInfo, FocusInfo, FocusTable, LineTable, Noise, ProgramCoverage,
    SourceFile,
};
pub use cpu::CpuUse;
pub use estimate::Estimate;
pub use evidence::{Evidence, PROGRAM_FILE};
pub use hash::{file_hash, own_hash, short_hash};
pub use hole::{Hole, HoleKind};
pub use known::{KnownSignatures, portable};
pub use language::LanguageId;
pub use manifest::{
    CompilerInfo, CorpusInfo, FuzzerInfo, Hardware, Machine, Manifest, ModelInfo, Role, Served,
    Skips, Tuned,
};
pub use program::{CompileOptions, DEFAULT_EDITION, MAX_PROGRAM_BYTES, Program};
pub use row::{MaskUnit, Masking, ResolvedRow, Sampling, ShortcutSettings, Unclosed};
pub use runs::{LineSet, Runs};
pub use suite::{
    Budget, CompileMode, CompilerSettings, Confinement, Contamination, CorpusSettings,
    CoverageSettings, Differential, Draw, Emit, Instrumented, ResolvedSuite,
};
pub use target::{EditFamily, Target, TargetPart, Targets};
pub use training::{BeforeAndAfter, Evaluation, HeldOutMetric};
pub use triage::{Replay, Triage};
pub use trial::{
    Discard, Discards, Finding, Novelty, OtherVerdict, Record, Tokens, TrialEnd, TrialStatus,
    Undrawn,
};
pub use verdict::{HUGE_VALUE, Outcome, SIGNATURE_VERSION, Verdict, across_builds};

/// The version of a results folder.
pub const FORMAT_VERSION: u32 = 1;
/// The version of a results folder with several compilers or the differential oracle, which an
/// older reader would miscount.
pub const DIFFERENTIAL_FORMAT_VERSION: u32 = 2;
/// The same for a folder with `max_trials`, `coverage.focus`, known signatures, `[draw]` or a budget
/// without an end.
pub const HUNTING_FORMAT_VERSION: u32 = 3;
/// The same for a folder of Gleam programs.
pub const NEWEST_FORMAT_VERSION: u32 = 4;
