use std::path::{Path, PathBuf};

use anyhow::Result;

use super::output;
use crate::analysis::Analysis;
use crate::report::{self, PlotFormat, Report, TableFormat};
use crate::store::Store;
use crate::util::error::bad_input;

#[derive(clap::Args)]
pub struct Args {
    /// A results folder
    #[arg(value_name = "DIR")]
    results: PathBuf,
    #[arg(long, default_value = "table", ignore_case = true)]
    format: Format,
    /// Give only this table, such as ranking or bugs; in a terminal, `all` gives every one
    #[arg(long, value_name = "NAME", conflicts_with = "by_crate")]
    table: Option<String>,
    /// Add coverage by crate; as CSV, give that table alone
    #[arg(long)]
    by_crate: bool,
    /// Keep the text of programs and seeds out of the page
    #[arg(long)]
    no_programs: bool,
    /// A file to write instead of printing; for plots, a folder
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
    /// A whole document or, with --table, a float to \input
    #[value(alias = "tex")]
    Latex,
    /// One page that works offline
    Html,
    /// The plots, a file each
    Svg,
    /// The plots, a file each, to \input into LaTeX
    #[value(alias = "tikz")]
    Pgfplots,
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
        let width = output::terminal_width().filter(|_| self.out.is_none());
        let table = (self.table.as_deref()).filter(|name| !name.trim().eq_ignore_ascii_case("all"));
        let alone = table.zip(table.map(|_| self.format.of_one_table(width)).transpose()?);
        if self.format == Format::Parquet {
            return output::write_file(out()?, report::records_as_parquet(&store)?);
        }
        let analysis = Analysis::of(&store)?;
        if self.by_crate && analysis.coverage.is_none() {
            return Err(super::coverage::not_measured(&self.results));
        }
        let report = Report::new(&analysis)?;
        let text = match self.format {
            _ if let Some((name, format)) = alone => report.table(name, format)?,
            Format::Table if self.table.is_some() => report.terminal_with_all_tables(width),
            Format::Table => report.terminal(&output::quoted(&self.results), self.by_crate, width),
            Format::Md => report.markdown(),
            Format::Csv => report.csv(self.by_crate)?,
            Format::Json => report.json(),
            Format::Latex => report.latex(),
            Format::Html => report.html((!self.no_programs).then_some(&store))?,
            Format::Pgfplots => return write_plots(&report, PlotFormat::Pgfplots, out()?),
            Format::Svg | Format::Parquet => return write_plots(&report, PlotFormat::Svg, out()?),
        };
        match &self.out {
            Some(out) => output::write_file(out, text),
            None => output::print(text),
        }
    }
}

impl Format {
    fn of_one_table(self, width: Option<u16>) -> Result<TableFormat> {
        match self {
            Self::Table => Ok(TableFormat::Terminal(width)),
            Self::Md => Ok(TableFormat::Markdown),
            Self::Csv => Ok(TableFormat::Csv),
            Self::Json => Ok(TableFormat::Json),
            Self::Latex => Ok(TableFormat::Latex),
            Self::Html | Self::Svg | Self::Pgfplots | Self::Parquet => Err(bad_input!(
                "one table cannot be had in this format; use md, latex, csv or json, or leave --table out"
            )),
        }
    }
}

pub fn write_plots(report: &Report, format: PlotFormat, folder: &Path) -> Result<()> {
    let mut plots = report.plots(format)?.into_iter();
    plots.try_for_each(|(name, plot)| output::write_file(&folder.join(name), plot))
}
