//! The errors that decide the exit code. Any other error is a plain failure.

use std::fmt;

/// The user gave us something wrong, and the message says how to mend it.
#[derive(Debug)]
pub struct BadInput(pub String);

impl fmt::Display for BadInput {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for BadInput {}

/// Work was stopped by a signal, or because its result is no longer wanted.
#[derive(Debug)]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

/// Formats a [`BadInput`] as an [`anyhow::Error`].
macro_rules! bad_input {
    ($($message:tt)*) => {
        anyhow::Error::new($crate::util::error::BadInput(format!($($message)*)))
    };
}
pub(crate) use bad_input;

/// The error for a damaged line in a file that clozebench itself wrote.
pub fn damaged(path: &std::path::Path, line: usize, problem: &dyn fmt::Display) -> anyhow::Error {
    bad_input!(
        "{}:{line}: this file is damaged ({problem}); restore it from a copy",
        path.display()
    )
}

/// The choice that `word` is most likely a misspelling of.
pub fn closest<'a>(word: &str, choices: &[&'a str]) -> Option<&'a str> {
    let word = word.to_lowercase();
    choices
        .iter()
        .map(|choice| (strsim::jaro_winkler(&word, &choice.to_lowercase()), *choice))
        .filter(|(likeness, _)| *likeness > 0.78)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, choice)| choice)
}

/// What to tell someone who wrote `word` where one of `choices` belongs.
pub fn suggest(word: &str, choices: &[&str]) -> String {
    match closest(word, choices) {
        Some(choice) => format!("did you mean `{choice}`?"),
        None => format!("use one of `{}`", choices.join("`, `")),
    }
}
