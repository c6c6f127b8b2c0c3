use std::path::Path;

use anyhow::Result;

use super::{check_name, fetch_archive, refuse_to_replace};
use crate::cli::options::{CompilerOptions, Jobs, here};
use crate::cli::output::{self, remark};
use crate::corpus::{Archive, Corpus, holds_ui_tests, official_source, origin, stored};
use crate::report::{self, Table};
use crate::runner::screening::screen;
use crate::store::slug;
use crate::util::text::counted;

#[derive(clap::Args)]
pub struct Args {
    /// A source archive of rustc (address or file), a checkout of rustc or Glacier, any folder, or
    /// a JSON export of GitHub issues [default: the official source of your compiler's release]
    #[arg(long, alias = "source", value_name = "SOURCE")]
    from: Option<String>,
    /// The archive's checksum, if none is published beside it
    #[arg(long, value_name = "HEX")]
    sha256: Option<String>,
    /// What a suite's `source` will call it [default: rustc-tests for rustc's, else the source's name]
    #[arg(long)]
    name: Option<String>,
    /// Replace a corpus of that name that came from somewhere else
    #[arg(long)]
    replace: bool,
    /// Leave it to the first run to find the seeds that already break the compiler
    #[arg(long)]
    no_screen: bool,
    #[command(flatten)]
    compiler: CompilerOptions,
    #[command(flatten)]
    jobs: Jobs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let oracle = self.compiler.oracle(None, &self.jobs)?;
        let source = self
            .from
            .map_or_else(|| official_source(&oracle.compiler.release), Ok)?;
        let name = &self.name.unwrap_or_else(|| default_name(&source));
        check_name(name)?;
        let (mut corpus, origin) = match fetch_archive(&source, self.sha256.as_deref())? {
            Some(archive) => (archive.read_tests()?, archive.origin()),
            None => (
                Corpus::load(std::slice::from_ref(&source), &here()?)?,
                origin(&source),
            ),
        };
        refuse_to_replace(name, &origin, self.replace)?;
        // Which seeds crash depends on the compiler, so all are kept, and each run screens its own.
        stored::save(name, &origin, &corpus)?;
        remark(format_args!(
            "saved {} as `{name}`",
            counted(corpus.seeds.len(), "seed")
        ));
        let mut notes = vec![format!(
            "A suite uses them with: [corpus] source = \"{name}\""
        )];
        if !self.no_screen {
            oracle.self_test()?;
            let set_aside = screen(&mut corpus, &oracle, false)?.set_aside;
            notes.extend(set_aside.iter().map(|(seed, why)| {
                format!("set aside on {}: {seed}: {why}", oracle.compiler.release)
            }));
        }
        let skips = corpus
            .skipped
            .iter()
            .map(|(reason, count)| vec![count.to_string(), format!("skipped: {reason}")]);
        let rows = [vec![corpus.seeds.len().to_string(), "ready".to_owned()]]
            .into_iter()
            .chain(skips);
        let table = Table {
            notes,
            ..Table::of_text(
                &format!("Corpus {name}, from {origin}"),
                &["seeds", "state"],
                rows,
            )
        };
        output::print(report::terminal(&table, output::terminal_width()))
    }
}

fn default_name(source: &str) -> String {
    let path = Path::new(source)
        .canonicalize()
        .unwrap_or_else(|_| source.into());
    if Archive::is_archive(source) || holds_ui_tests(&path) {
        return stored::RUSTC_TESTS.to_owned();
    }
    slug(&path.file_stem().unwrap_or_default().to_string_lossy())
}
