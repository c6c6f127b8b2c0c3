use std::path::{Path, PathBuf};

use anyhow::Result;

use super::output;
use crate::analysis::Analysis;
use crate::analysis::detection::DetectionAnalysis;
use crate::report::{self, DetectionReport, Document, PlotFormat, Report, TableFormat};
use crate::store::{DetectionStore, Store};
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
        if DetectionStore::is_at(&self.results) {
            return self.of_detection();
        }
        let store = Store::open(&self.results)?;
        let alone = self.table_alone()?;
        if self.format == Format::Parquet {
            return output::write_file(self.out()?, report::records_as_parquet(&store)?);
        }
        let analysis = Analysis::of(&store)?;
        if self.by_crate && analysis.coverage.is_none() {
            return Err(super::coverage::not_measured(&self.results));
        }
        let report = Report::new(&analysis)?;
        self.give(match self.format {
            _ if let Some(text) = self.in_common_format(&report.document, alone)? => text,
            Format::Csv => report.csv(self.by_crate)?,
            Format::Json => report.json(),
            Format::Html => report.html((!self.no_programs).then_some(&store))?,
            Format::Pgfplots => {
                return write_plots(report.plots(PlotFormat::Pgfplots)?, self.out()?);
            }
            Format::Svg => return write_plots(report.plots(PlotFormat::Svg)?, self.out()?),
            _ => report.terminal(&output::quoted(&self.results), self.by_crate, self.width()),
        })
    }

    fn of_detection(&self) -> Result<()> {
        if self.by_crate {
            return Err(bad_input!(
                "a detection run has no coverage; leave --by-crate out"
            ));
        }
        let analysis = DetectionAnalysis::of(&DetectionStore::open(&self.results)?)?;
        let report = DetectionReport::new(&analysis);
        self.give(match self.format {
            _ if let Some(text) =
                self.in_common_format(&report.document, self.table_alone()?)? =>
            {
                text
            }
            Format::Csv => report.csv()?,
            Format::Json => report.json(),
            Format::Html => report.html(!self.no_programs)?,
            Format::Pgfplots => {
                return write_plots(report.plots(PlotFormat::Pgfplots)?, self.out()?);
            }
            Format::Svg => return write_plots(report.plots(PlotFormat::Svg)?, self.out()?),
            Format::Parquet => return output::write_file(self.out()?, report.parquet()?),
            _ => report.terminal(&output::quoted(&self.results), self.width()),
        })
    }

    /// `None` if each study has its own way to give the format.
    fn in_common_format(
        &self,
        document: &Document,
        alone: Option<(&str, TableFormat)>,
    ) -> Result<Option<String>> {
        Ok(match self.format {
            _ if let Some((name, format)) = alone => Some(document.table(name, format)?),
            Format::Table if self.table.is_some() => {
                Some(document.terminal_with_all_tables(self.width()))
            }
            Format::Md => Some(document.markdown()),
            Format::Latex => Some(document.latex()),
            _ => None,
        })
    }

    fn table_alone(&self) -> Result<Option<(&str, TableFormat)>> {
        let table = (self.table.as_deref()).filter(|name| !name.trim().eq_ignore_ascii_case("all"));
        table
            .map(|name| Ok((name, self.format.of_one_table(self.width())?)))
            .transpose()
    }

    fn width(&self) -> Option<u16> {
        output::terminal_width().filter(|_| self.out.is_none())
    }

    fn out(&self) -> Result<&Path> {
        (self.out.as_deref()).ok_or_else(|| {
            bad_input!("this format is not for a terminal; say where it goes with --out")
        })
    }

    fn give(&self, text: String) -> Result<()> {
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

/// `plots` are file names and contents.
pub fn write_plots(plots: Vec<(String, String)>, folder: &Path) -> Result<()> {
    (plots.into_iter()).try_for_each(|(name, plot)| output::write_file(&folder.join(name), plot))
}
