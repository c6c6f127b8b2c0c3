//! The outcome of compiling a program, and the oracle's verdict on it.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Accepted,
    Rejected,
    Ice,
    Crash,
    Hang,
    OutOfMemory,
    /// Builds of the program ran to completion and printed different things.
    Mismatch,
    /// Only some builds ran to completion.
    OneSided,
    /// The builds could not be compared.
    Inconclusive,
}

impl Outcome {
    pub const ALL: [Self; 9] = [
        Self::Accepted,
        Self::Rejected,
        Self::Ice,
        Self::Crash,
        Self::Hang,
        Self::OutOfMemory,
        Self::Mismatch,
        Self::OneSided,
        Self::Inconclusive,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Rejected => "rejected",
            Self::Ice => "ice",
            Self::Crash => "crash",
            Self::Hang => "hang",
            Self::OutOfMemory => "out-of-memory",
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
        self == Self::Accepted || self.is_from_execution()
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
    /// Present for an ICE, a crash, a hang, a mismatch or a one-sided run.
    pub signature: Option<String>,
    /// Distinct error codes, sorted.
    pub codes: Vec<String>,
    pub reportable: bool,
    /// Why rustc's maintainers would not want this signature reported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unreportable_because: Option<String>,
    /// The differential oracle's flags, if the compiler failed only when given them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub level: Option<String>,
}

impl Verdict {
    pub fn new(outcome: Outcome, signature: Option<String>) -> Self {
        Self {
            outcome,
            reportable: signature.is_some(),
            signature,
            codes: Vec::new(),
            unreportable_because: None,
            level: None,
        }
    }

    pub fn mark_unreportable(&mut self, reason: &str) {
        if self.reportable {
            self.reportable = false;
            self.unreportable_because = Some(reason.to_owned());
        }
    }
}
