//! Printing that survives a closed pipe, as in `clozebench holes big.rs | head`.

use std::fmt::{self, Display};
use std::io::{ErrorKind, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result};

use crate::language::rust::directives::IgnoredDirective;
use crate::oracle::Oracle;
use crate::report::printable;
use crate::store::Store;
use crate::util::error::bad_input;
pub use crate::util::progress::remark;

#[derive(Debug)]
pub struct OutputClosed;

impl Display for OutputClosed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("nobody reads the output any more")
    }
}

impl std::error::Error for OutputClosed {}

/// An error that only sets the exit code, for a command that has already printed its result.
#[derive(Debug)]
pub struct Exit(pub u8);

impl Display for Exit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "exit code {}", self.0)
    }
}

impl std::error::Error for Exit {}

pub fn print(text: impl Display) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    match write!(stdout, "{text}").and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(OutputClosed.into()),
        written => written.context("cannot write the output"),
    }
}

pub fn print_line(text: impl Display) -> Result<()> {
    print(format_args!("{text}\n"))
}

/// A path as a word of a shell command.
pub fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), String::from)
}

/// The terminal's width or, if the output goes elsewhere, that of the variable `COLUMNS`.
pub fn terminal_width() -> Option<u16> {
    let width = match std::io::stdout().is_terminal() {
        true => comfy_table::Table::new().width(),
        false => std::env::var("COLUMNS").ok()?.parse().ok(),
    };
    width.filter(|&width| width > 0)
}

pub fn warn_if_unconfined(oracle: &Oracle) {
    if oracle.confinement() == "none" {
        remark(
            "warning: programs are compiled unconfined, so they can read your files; see `clozebench doctor`",
        );
    }
}

/// Refuses a path among a run's stored results. Call it before slow work, to fail early.
pub fn check_not_stored(path: &Path) -> Result<()> {
    if Store::is_stored(path) {
        return Err(bad_input!(
            "{} belongs to the results of a run; write to another file",
            path.display()
        ));
    }
    Ok(())
}

pub fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    check_not_stored(path)?;
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    folder
        .and_then(|()| std::fs::write(path, contents))
        .map_err(|error| {
            bad_input!(
                "cannot write {}: {error}; give the name of a file",
                path.display()
            )
        })
}

pub fn warn_of_ignored(file: &str, directives: &std::collections::BTreeSet<IgnoredDirective>) {
    for IgnoredDirective {
        line,
        detail,
        reason,
    } in directives
    {
        remark(printable(&format!(
            "warning: {file}:{line}: ignored `{detail}`: {reason}"
        )));
    }
}
