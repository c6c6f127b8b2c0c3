//! Gleam's two back ends, and what may become of a program on one.

use std::collections::BTreeSet;
use std::fmt;

use crate::language::gleam::echo;
use crate::record::Verdict;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Erlang,
    JavaScript,
}

/// The name of the module when a program is compiled alone.
pub const MODULE: &str = "program";
pub const MANIFEST: &str = "name = \"program\"\nversion = \"1.0.0\"\n";
const SHOWN_BYTES: usize = 4000;

impl Target {
    pub const BOTH: [Self; 2] = [Self::Erlang, Self::JavaScript];

    /// As `gleam` spells it.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Erlang => "erlang",
            Self::JavaScript => "javascript",
        }
    }

    /// What `gleam` needs to write this target's source code into a folder named after it, and no more.
    pub fn arguments(self) -> Vec<&'static str> {
        let own: &[&str] = match self {
            Self::Erlang => &["--no-beam"],
            Self::JavaScript => &["--javascript-prelude", "../../prelude.mjs"],
        };
        let name = self.flag();
        [
            &[
                "compile-package",
                "--target",
                name,
                "--package",
                ".",
                "--lib",
                "src",
                "--out",
                name,
            ],
            own,
        ]
        .concat()
    }

    /// Where that puts a module.
    pub fn emitted_file(self, module: &str) -> String {
        match self {
            Self::Erlang => format!("erlang/_gleam_artefacts/{module}.erl"),
            Self::JavaScript => format!("javascript/{module}.mjs"),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{self:?}")
    }
}

/// How far a program is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Compile,
    Load,
    /// On Erlang, with a limit on its calls if one is given. Unlike time, that is the same on any machine.
    Run {
        fuel: Option<u64>,
    },
}

/// For a program that has been edited, and so may loop for ever.
pub const FUELLED_RUN: Stage = Stage::Run {
    fuel: Some(2_000_000),
};

/// What became of a program on one target.
#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    /// With the titles of its errors, such as `type-mismatch`, which stand in for error codes.
    Rejected(BTreeSet<String>),
    /// The compiler panicked, crashed or reached a limit, and printed this.
    BrokeTheCompiler(Box<Verdict>, String),
    /// It compiled, and was taken no further.
    Compiled,
    /// The target would not load the emitted code, for this reason.
    Refused(String),
    /// It was not to be run, or has no `main`.
    Loaded,
    /// With what it printed.
    Finished(String),
    Trapped {
        error: String,
        printed: String,
    },
    RanOut(String),
    /// The runtime or Erlang's own compiler failed, in this way. That is no fault of Gleam's.
    Lost(String),
}

impl Fate {
    pub fn printed(&self) -> Option<&str> {
        match self {
            Self::Finished(printed) | Self::Trapped { printed, .. } => Some(printed),
            _ => None,
        }
    }

    pub fn in_words(&self) -> String {
        let ending = match self {
            Self::Rejected(errors) => {
                format!("rejected: {}", Vec::from_iter(errors.clone()).join(", "))
            }
            Self::BrokeTheCompiler(_, stderr) => format!("the compiler fails\n{stderr}"),
            Self::Compiled => "compiles".to_owned(),
            Self::Refused(reason) => format!("does not load: {reason}"),
            Self::Loaded => "loads".to_owned(),
            Self::Finished(_) => "finishes".to_owned(),
            Self::Trapped { error, .. } => format!("fails: {error}"),
            Self::Lost(how) => format!("the runtime fails ({how})"),
            Self::RanOut(what) => format!("out of {what}"),
        };
        let printed = echo::without_colours(self.printed().unwrap_or_default());
        let shown = &printed[..printed.floor_char_boundary(SHOWN_BYTES)];
        format!(
            "{ending}\n{shown}{}",
            if shown.len() < printed.len() {
                "[…]\n"
            } else {
                ""
            }
        )
    }
}
