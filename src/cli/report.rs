use std::path::{Path, PathBuf};

use anyhow::Result;

use super::output;
use crate::analysis::Analysis;
use crate::report::{self, Report};
use crate::store::Store;
use crate::util::error::bad_input;

#[derive(clap::Args)]
pub struct Args {
    /// A results folder
    #[arg(value_name = "DIR")]
    results: PathBuf,
    #[arg(long, default_value = "table", ignore_case = true)]
    format: Format,
    /// Add coverage by crate; as CSV, give that table alone
    #[arg(long)]
    by_crate: bool,
    /// Keep the text of programs and seeds out of the page
    #[arg(long)]
    no_programs: bool,
    /// A file to write instead of printing; for `svg`, a folder
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Table,
    #[value(alias = "markdown")]
    Md,
    /// The comparison alone, a row a fuzzer
    Csv,
    Json,
    /// A whole document, with booktabs
    #[value(alias = "tex")]
    Latex,
    /// One page that works offline
    Html,
    /// The plots, a file each
    Svg,
    /// The records, a row a program
    Parquet,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let store = Store::open(&self.results)?;
        let out = || {
            self.out.as_deref().ok_or_else(|| {
                bad_input!("this format is not for a terminal; say where it goes with --out")
            })
        };
        if self.format == Format::Parquet {
            return output::write_file(out()?, report::parquet(&store)?);
        }
        let analysis = Analysis::of(&store)?;
        if self.by_crate && analysis.coverage.is_none() {
            return Err(super::coverage::not_measured(&self.results));
        }
        let report = Report::new(&analysis, self.by_crate);
        let text = match self.format {
            Format::Table => {
                report.terminal(output::terminal_width().filter(|_| self.out.is_none()))
            }
            Format::Md => report.markdown(),
            Format::Csv => report.csv()?,
            Format::Json => report.json(),
            Format::Latex => report.latex(),
            Format::Html => report.html((!self.no_programs).then_some(&store))?,
            Format::Svg | Format::Parquet => return write_plots(&report, out()?),
        };
        match &self.out {
            Some(out) => output::write_file(out, text),
            None => output::print(text),
        }
    }
}

pub fn write_plots(report: &Report, folder: &Path) -> Result<()> {
    report
        .plots()?
        .into_iter()
        .try_for_each(|(name, svg)| output::write_file(&folder.join(name), svg))
}
