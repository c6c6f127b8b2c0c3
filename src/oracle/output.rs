//! rustc's stderr under `--error-format=json`: diagnostics, and the raw lines of a panic.

use std::borrow::Cow;

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Diagnostic {
    pub message: String,
    pub level: String,
    code: Option<Code>,
    #[serde(default)]
    pub children: Vec<Diagnostic>,
    rendered: Option<String>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

#[derive(Deserialize)]
struct Timing {
    pass: String,
}

pub enum Line<'a> {
    Diagnostic(Diagnostic),
    Raw(&'a str),
}

pub struct Output<'a> {
    pub lines: Vec<Line<'a>>,
    /// The passes that ended, in order, if they were being timed.
    pub passes: Vec<String>,
}

impl<'a> Output<'a> {
    pub fn parse(stderr: &'a str) -> Self {
        let mut output = Self {
            lines: Vec::new(),
            passes: Vec::new(),
        };
        for line in stderr.lines() {
            if let Some(Ok(timing)) = line
                .strip_prefix("time: ")
                .map(serde_json::from_str::<Timing>)
            {
                output.passes.push(timing.pass);
            } else {
                output
                    .lines
                    .push(serde_json::from_str(line).map_or(Line::Raw(line), Line::Diagnostic));
            }
        }
        output
    }

    pub fn diagnostics(&self) -> impl Iterator<Item = &Diagnostic> {
        self.lines.iter().filter_map(|line| match line {
            Line::Diagnostic(diagnostic) => Some(diagnostic),
            Line::Raw(_) => None,
        })
    }

    pub fn raw(&self) -> impl Iterator<Item = &'a str> {
        self.lines.iter().filter_map(|line| match line {
            Line::Raw(text) => Some(*text),
            Line::Diagnostic(_) => None,
        })
    }

    /// Whether there is an ordinary compile error. An ICE does not count.
    pub fn has_errors(&self) -> bool {
        self.diagnostics()
            .any(|said| said.level == "error" && !said.message.starts_with("aborting due to"))
    }

    pub fn has_code(&self, code: &str) -> bool {
        self.diagnostics()
            .flat_map(|diagnostic| &diagnostic.code)
            .any(|found| found.code == code)
    }

    /// Codes such as `E0308` of the errors. Lints have names instead, and are left out.
    pub fn error_codes(&self) -> Vec<String> {
        let errors = self
            .diagnostics()
            .filter(|diagnostic| diagnostic.level.starts_with("error"));
        let codes = errors.flat_map(|error| &error.code).map(|code| &code.code);
        let numbered = |code: &&String| {
            code.strip_prefix('E')
                .is_some_and(|digits| digits.parse::<u16>().is_ok())
        };
        codes
            .filter(numbered)
            .cloned()
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// What rustc would have printed to a terminal.
    pub fn rendered(&self) -> String {
        let lines = self.lines.iter().map(|line| match line {
            Line::Diagnostic(diagnostic) => {
                Cow::from(diagnostic.rendered.as_deref().unwrap_or_default())
            }
            Line::Raw(text) => Cow::from(format!("{text}\n")),
        });
        lines.collect()
    }
}
