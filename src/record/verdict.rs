//! The outcome of compiling a program, and the oracle's verdict on it.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

/// The rules by which a new run signs its faults. Version 1 was coarser: docs/oracle.md says how.
pub const SIGNATURE_VERSION: u32 = 2;
/// The one reason against reporting a fault that version 1 did not have.
pub const HUGE_VALUE: &str = "the program asks for a huge value, such as an array";

/// A signature without what holds for only one build of the compiler: a line number, or the offset
/// of a stack frame.
pub fn across_builds(signature: &str) -> String {
    static OF_ONE_BUILD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\.rs):\d+|\+0x[0-9a-f]+").expect("the pattern is a constant")
    });
    OF_ONE_BUILD.replace_all(signature, "$1").into_owned()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Accepted,
    Rejected,
    Ice,
    Crash,
    Hang,
    OutOfMemory,
    /// The compiler accepted the program, and a target refuses to load what it emitted.
    Unloadable,
    /// Builds of the program ran to completion and printed different things.
    Mismatch,
    /// Only some builds ran to completion.
    OneSided,
    /// The builds could not be compared.
    Inconclusive,
}

impl Outcome {
    pub const ALL: [Self; 10] = [
        Self::Accepted,
        Self::Rejected,
        Self::Ice,
        Self::Crash,
        Self::Hang,
        Self::OutOfMemory,
        Self::Mismatch,
        Self::OneSided,
        Self::Inconclusive,
        Self::Unloadable,
    ];

    /// Those that a program in `language` can have.
    pub fn of(language: super::LanguageId) -> impl Iterator<Item = Self> {
        (Self::ALL.into_iter()).filter(move |&own| own != Self::Unloadable || !language.is_rust())
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Rejected => "rejected",
            Self::Ice => "ice",
            Self::Crash => "crash",
            Self::Hang => "hang",
            Self::OutOfMemory => "out-of-memory",
            Self::Unloadable => "unloadable",
            Self::Mismatch => "mismatch",
            Self::OneSided => "one-sided",
            Self::Inconclusive => "inconclusive",
        }
    }

    /// Whether this outcome comes from running the program, which implies that it compiled.
    pub fn is_from_execution(self) -> bool {
        matches!(self, Self::Mismatch | Self::OneSided | Self::Inconclusive)
    }

    pub fn is_accepted(self) -> bool {
        matches!(self, Self::Accepted | Self::Unloadable) || self.is_from_execution()
    }

    /// Whether the outcome is a plain `Accepted` or `Rejected`.
    pub fn is_answer(self) -> bool {
        matches!(self, Self::Accepted | Self::Rejected)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// The oracle's answer for one program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub outcome: Outcome,
    /// Present for an ICE, a crash, a hang, unloadable code, a mismatch or a one-sided run. A hang that allocates
    /// has one under the outcome `OutOfMemory` too.
    pub signature: Option<String>,
    /// The signature by the rules of version 1, where it differs, to match with runs that used them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature_v1: Option<String>,
    /// Whether the program's seed has that signature too, where this differs from `inherited`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inherited_v1: Option<bool>,
    /// Distinct error codes, sorted.
    pub codes: Vec<String>,
    pub reportable: bool,
    /// Why rustc's maintainers would not want this signature reported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unreportable_because: Option<String>,
    /// The differential oracle's flags, if the compiler failed only when given them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<String>,
    /// The signature is one of the run's targets, or was known to it in another way.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub known: bool,
}

impl Verdict {
    pub fn new(outcome: Outcome, signature: Option<String>) -> Self {
        Self {
            outcome,
            reportable: signature.is_some(),
            signature,
            signature_v1: None,
            inherited_v1: None,
            codes: Vec::new(),
            unreportable_because: None,
            level: None,
            known: false,
        }
    }

    /// The signature of an ICE or a crash, which unlike that of a hang does not depend on the machine.
    pub fn crash_signature(&self) -> Option<&str> {
        let is_crash = matches!(self.outcome, Outcome::Ice | Outcome::Crash);
        self.signature.as_deref().filter(|_| is_crash)
    }

    /// Whether the compiler would not stop, whichever limit ended it.
    pub fn is_hang(&self) -> bool {
        matches!(self.outcome, Outcome::Hang | Outcome::OutOfMemory) && self.signature.is_some()
    }

    /// Whether this has the signature of `earlier`, which may be from a run of signature version 1.
    pub fn repeats(&self, earlier: &Self) -> bool {
        earlier.signature.is_some()
            && [&self.signature, &self.signature_v1].contains(&&earlier.signature)
    }

    pub fn signature_in_version_1(&self) -> Option<&str> {
        self.signature_v1.as_deref().or(self.signature.as_deref())
    }

    /// Makes this verdict, and whether it is `inherited`, what the rules of version 1 give.
    pub fn revert_to_version_1(&mut self, inherited: &mut bool) {
        self.signature = self.signature_v1.take().or(self.signature.take());
        *inherited = self.inherited_v1.take().unwrap_or(*inherited);
        if self.outcome == Outcome::OutOfMemory {
            (self.signature, self.reportable, self.unreportable_because) = (None, false, None);
            *inherited = false;
        } else if self.unreportable_because.as_deref() == Some(HUGE_VALUE) {
            (self.reportable, self.unreportable_because) = (true, None);
        }
    }

    pub fn mark_unreportable(&mut self, reason: &str) {
        if self.reportable {
            self.reportable = false;
            self.unreportable_because = Some(reason.to_owned());
        }
    }
}
