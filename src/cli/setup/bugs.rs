use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::{check_name, fetch_archive, refuse_to_replace};
use crate::cli::options::{CompilerOptions, Jobs, here};
use crate::cli::output;
use crate::corpus::{CRASH_TESTS, Corpus, official_source, origin, stored};
use crate::record::TargetPart;
use crate::report::{self, Table};
use crate::store::slug;
use crate::study::bugs;
use crate::util::choice::Choice;
use crate::util::error::bad_input;
use crate::util::text::counted;

const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// Crashing programs: a source archive or checkout of rustc, Glacier, any folder, or a run's
    /// results [default: the official source of your compiler's release]
    #[arg(long, alias = "source", value_name = "SOURCE")]
    from: Option<String>,
    /// The archive's checksum, if none is published beside it
    #[arg(long, value_name = "HEX")]
    sha256: Option<String>,
    /// What a suite's `source` will call it [default: rustc-crashes for rustc's, else the source's name and -bugs]
    #[arg(long)]
    name: Option<String>,
    /// Replace a corpus of that name that came from somewhere else
    #[arg(long)]
    replace: bool,
    /// The same seed, source and compiler give the same near misses
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    compiler: CompilerOptions,
    #[command(flatten)]
    jobs: Jobs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let oracle = self.compiler.oracle(Some(TIMEOUT), &self.jobs)?;
        oracle.self_test()?;
        let source = (self.from).map_or_else(|| official_source(&oracle.compiler.release), Ok)?;
        let name = &self.name.unwrap_or_else(|| default_name(&source));
        check_name(name)?;
        let (crashes, from) = match fetch_archive(&source, self.sha256.as_deref())? {
            Some(archive) => (archive.read_crash_tests()?, archive.origin()),
            None => (bugs::originals_in(&source, &here()?)?, origin(&source)),
        };
        let origin = format!("near misses of {from}, on {}", oracle.compiler.version);
        refuse_to_replace(name, &origin, self.replace)?;
        let corpus = bugs::near_misses(crashes, &oracle, self.seed)?;
        let left_out = corpus
            .skipped
            .iter()
            .map(|(reason, count)| format!("{count} {reason}"));
        let left_out = Vec::from_iter(left_out).join("; ");
        if corpus.seeds.is_empty() {
            return Err(bad_input!(
                "{source} gives no near miss on {} ({}); name programs that crash that compiler, or another compiler with --rustc",
                oracle.compiler.version,
                if left_out.is_empty() {
                    "it holds no program"
                } else {
                    &left_out
                }
            ));
        }
        let mut table = targets(&corpus, &format!("Corpus {name}: {origin}"));
        table
            .notes
            .extend((!left_out.is_empty()).then(|| format!("Left out: {left_out}.")));
        table.notes.push(format!(
            "A suite uses them with: [corpus] source = \"{name}\""
        ));
        // What was left out were originals, which a run's report would list as seeds.
        let skipped = Default::default();
        stored::save(name, &origin, &Corpus { skipped, ..corpus })?;
        output::print(report::terminal(&table, output::terminal_width()))
    }
}

fn default_name(source: &str) -> String {
    let path = Path::new(source)
        .canonicalize()
        .unwrap_or_else(|_| source.into());
    let is_rustc = path.ends_with(CRASH_TESTS) || path.join(CRASH_TESTS).is_dir();
    match is_rustc || crate::corpus::Archive::is_archive(source) || source == stored::RUSTC_TESTS {
        true => stored::RUSTC_CRASHES.to_owned(),
        false => slug(&path.file_stem().unwrap_or_default().to_string_lossy()) + "-bugs",
    }
}

/// How many targets each family and distance has in each part.
fn targets(corpus: &Corpus, title: &str) -> Table {
    let mut groups = BTreeMap::<_, BTreeSet<_>>::new();
    for own in &corpus.near_misses {
        let group = groups.entry((own.family, own.edits.len())).or_default();
        group.insert((own.part, &own.signature));
    }
    let rows = groups.iter().map(|((family, distance), targets)| {
        let count = |part| {
            targets
                .iter()
                .filter(|(own, _)| *own == part)
                .count()
                .to_string()
        };
        let counts = [TargetPart::Development, TargetPart::HeldOut].map(count);
        [[family.name().to_owned(), distance.to_string()], counts].concat()
    });
    let headings = [
        "edit family",
        "distance",
        "development targets",
        "held-out targets",
    ];
    let mut table = Table::of_text(title, &headings, rows);
    table.notes.push(format!(
        "{} stand behind {}.",
        counted(corpus.seeds.len(), "program"),
        counted(groups.values().map(BTreeSet::len).sum::<usize>(), "target")
    ));
    table
}
