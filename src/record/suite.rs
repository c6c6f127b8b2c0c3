//! The suite as a manifest stores it, with every default filled in. The suite's reader builds
//! these same types, so what is written and what is read back cannot drift apart.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::cpu::STARVED_BELOW;
use super::{LanguageId, ResolvedRow};
use crate::util::choice::Choice;
use crate::util::{text, units};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResolvedSuite {
    pub name: String,
    #[serde(default, skip_serializing_if = "LanguageId::is_rust")]
    pub language: LanguageId,
    pub seed: u64,
    pub trials: u32,
    /// The name of the row that the others are tested against.
    pub reference: String,
    /// The key of the metric that ranks the rows, if the suite chose it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metric: Option<String>,
    pub budget: Budget,
    pub compiler: CompilerSettings,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_compilers: Vec<CompilerSettings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub differential: Option<Differential>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub draw: Option<Draw>,
    /// The sources of `findings.known`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub known: Vec<String>,
    pub corpus: CorpusSettings,
    #[serde(default)]
    pub coverage: CoverageSettings,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub contamination: Option<Contamination>,
    /// The fraction of the file's budget that was run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale: Option<f64>,
    /// In the same order as the manifest's `fuzzers`.
    #[serde(rename = "fuzzer")]
    pub rows: Vec<ResolvedRow>,
}

impl ResolvedSuite {
    /// In the same order as [`Manifest::compilers`](super::Manifest::compilers).
    pub fn compilers(&self) -> impl Iterator<Item = &CompilerSettings> {
        [&self.compiler].into_iter().chain(&self.other_compilers)
    }
}

/// What one trial may spend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Budget {
    Programs(u64),
    Time(#[serde(with = "units::duration_text")] Duration),
    /// The processor time of clozebench and of all its children.
    Cpu(#[serde(with = "units::duration_text")] Duration),
    #[serde(rename = "until_stopped")]
    UntilStopped,
}

impl Budget {
    /// Whether a trial ends at a deadline, so that a faster fuzzer gets more programs.
    pub fn is_timed(self) -> bool {
        matches!(self, Self::Time(_) | Self::Cpu(_))
    }

    /// Whether a trial that got this share of the processor got too little for its budget.
    pub fn starves(self, cpu_share: Option<f64>) -> bool {
        matches!(self, Self::Time(_)) && cpu_share.is_some_and(|share| share < STARVED_BELOW)
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Programs(count) => formatter.write_str(&text::counted(count, "program")),
            Self::UntilStopped => formatter.write_str("no set length"),
            Self::Time(time) => humantime::format_duration(time).fmt(formatter),
            Self::Cpu(time) => write!(
                formatter,
                "{} of processor time",
                humantime::format_duration(time)
            ),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CorpusSettings {
    pub source: Vec<String>,
    /// Use only this many seeds, drawn by the suite's seed.
    pub sample: Option<usize>,
    pub keep_crashing: bool,
    /// Of the near misses among the seeds, use only those of this part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub targets: Option<super::TargetPart>,
}

impl Default for CorpusSettings {
    fn default() -> Self {
        Self {
            source: vec!["embedded".into()],
            sample: None,
            keep_crashing: false,
            targets: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CompilerSettings {
    /// Set only if the suite has several compilers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// For a compiler whose command line differs from rustc's: a built-in descriptor's name, or a
    /// file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub descriptor: Option<String>,
    /// With coverage on, `None` means the plain rustc of the same release as the instrumented one.
    pub rustc: Option<String>,
    /// Set for a compiler of Gleam, and for no other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gleam: Option<String>,
    #[serde(with = "units::duration_text")]
    pub timeout: Duration,
    /// In bytes.
    pub memory: u64,
    pub emit: Emit,
    /// The user's own flags, which are not checked against the allow-list.
    pub flags: Vec<String>,
    pub confinement: Confinement,
    /// Further paths that a confined compiler may read.
    pub readable: Vec<String>,
    #[serde(default, skip_serializing_if = "CompileMode::is_auto")]
    pub mode: CompileMode,
}

impl CompilerSettings {
    pub fn rustc(&self) -> &str {
        self.rustc.as_deref().unwrap_or("rustc")
    }
}

impl Default for CompilerSettings {
    fn default() -> Self {
        Self {
            name: None,
            descriptor: None,
            rustc: None,
            gleam: None,
            timeout: Duration::from_secs(180),
            memory: 4 << 30,
            emit: Emit::Obj,
            flags: Vec::new(),
            confinement: Confinement::Auto,
            readable: Vec::new(),
            mode: CompileMode::Auto,
        }
    }
}

/// How far a compile goes.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Emit {
    /// Analysis only
    Metadata,
    /// Code generation, without the linker
    Obj,
    /// Code generation and linking
    Link,
}

impl Choice for Emit {}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Confinement {
    /// Landlock where the kernel has it, else bubblewrap, else none
    #[default]
    Auto,
    Landlock,
    Bubblewrap,
    None,
}

impl Choice for Confinement {}

/// Whether the compiler stays loaded between programs.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CompileMode {
    /// Warm if the compiler allows it
    #[default]
    Auto,
    /// As auto, with a warning if it does not
    Warm,
    /// A new process for each program
    Fresh,
}

impl Choice for CompileMode {}

impl CompileMode {
    fn is_auto(&self) -> bool {
        *self == Self::Auto
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Differential {
    /// rustc's flags for each build. Empty for Gleam, whose builds are its two targets.
    pub levels: Vec<Vec<String>>,
    /// The CPU time limit for one execution of a build.
    #[serde(with = "units::duration_text")]
    pub timeout: Duration,
}

impl Differential {
    /// One line for a report or a plan.
    pub fn describe_levels(&self) -> String {
        if self.levels.is_empty() {
            return "targets compared: Erlang and JavaScript".into();
        }
        let levels = Vec::from_iter(self.levels.iter().map(|level| level.join(" ")));
        format!("levels compared: {}", levels.join("; "))
    }
}

impl Default for Differential {
    fn default() -> Self {
        let levels = [
            "-Copt-level=0 -Zmir-opt-level=0",
            "-Copt-level=3",
            "-Copt-level=1 -Zmir-opt-level=4",
        ];
        Self {
            levels: levels
                .map(|level| level.split(' ').map(String::from).collect())
                .into(),
            timeout: Duration::from_secs(10),
        }
    }
}

/// What each program's edition, further feature gates and further flags are drawn from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draw {
    pub editions: Vec<u16>,
    pub features: Vec<String>,
    /// Bundles, whose flags are drawn together.
    pub flags: Vec<Vec<String>>,
}

impl Draw {
    /// One line for a report or a plan.
    pub fn describe(&self) -> String {
        format!(
            "drawn for each program, from: {}, {} and {} of flags",
            text::counted(self.editions.len(), "edition"),
            text::counted(self.features.len(), "feature gate"),
            text::counted(self.flags.len(), "bundle")
        )
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CoverageSettings {
    pub enabled: bool,
    #[serde(flatten)]
    pub instrumented: Instrumented,
    /// The levels of line coverage, in percent, that the report gives the time to reach.
    pub levels: Vec<f64>,
    /// Diffs, and files or folders of the compiler, that the run is aimed at.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub focus: Vec<String>,
}

/// Which compiler is measured. By default, the one that `setup coverage` built.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Instrumented {
    /// A release that `setup coverage` built, or the path of an instrumented rustc.
    pub rustc: Option<String>,
    /// The folder of a compiler that is a cargo project.
    pub cargo: Option<String>,
    /// That project's compiler, if it has several binaries.
    pub bin: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contamination<Operator = String> {
    /// A training configuration, a checkpoint or a `split.json`.
    pub split: String,
    /// The most seed families to probe on each side of the split (seen and held out).
    pub families: usize,
    pub holes_per_seed: usize,
    pub mutate: Vec<Operator>,
}
