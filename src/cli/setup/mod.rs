mod bugs;
mod corpus;
mod coverage;

use anyhow::Result;

use super::output::remark;
use crate::corpus::{Archive, is_built_in, stored};
use crate::util::error::bad_input;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Import seeds, by default rustc's own tests/ui, and keep them under a name
    Corpus(corpus::Args),
    /// Make a benchmark of known bugs: seeds that are a small edit away from a crash
    Bugs(bugs::Args),
    /// Build a rustc that is instrumented for coverage, or that has debug assertions
    Coverage(coverage::Args),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Corpus(args) => args.run(),
            Self::Bugs(args) => args.run(),
            Self::Coverage(args) => args.run(),
        }
    }
}

fn check_name(name: &str) -> Result<()> {
    if !stored::is_valid_name(name) || is_built_in(name) {
        return Err(bad_input!(
            "a corpus cannot be named `{name}`; give a --name of letters, digits, `-` and `_`"
        ));
    }
    Ok(())
}

fn refuse_to_replace(name: &str, origin: &str, may_replace: bool) -> Result<()> {
    match stored::origin(name).filter(|held| held != origin && !may_replace) {
        Some(held) => Err(bad_input!(
            "the corpus `{name}` already holds {held}; give another --name, or --replace"
        )),
        None => Ok(()),
    }
}

/// `None` if `source` is no archive.
fn fetch_archive(source: &str, sha256: Option<&str>) -> Result<Option<Archive>> {
    match (Archive::is_archive(source), sha256) {
        (false, Some(_)) => Err(bad_input!(
            "--sha256 is for archives, and {source} is none; leave it out"
        )),
        (false, None) => Ok(None),
        (true, _) => {
            let archive = Archive::fetch(source, sha256)?;
            archive.warning().inspect(|warning| remark(warning));
            Ok(Some(archive))
        }
    }
}
