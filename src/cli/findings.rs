use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::conclusion;
use super::options::{CompilerChoice, Jobs, choice, here};
use super::output::{self, remark};
use crate::analysis::Analysis;
use crate::analysis::findings::{self, FindingDetails};
use crate::record::Confinement;
use crate::report::{self, Report};
use crate::store::Store;
use crate::study::triage::{LocalCompiler, TriageSteps};
use crate::util::{text, units};

#[derive(clap::Args)]
pub struct Args {
    /// A results folder
    #[arg(value_name = "DIR")]
    results: PathBuf,
    /// Try each finding on these compilers: rustup names or paths, separated by commas
    #[arg(
        long,
        visible_alias = "toolchains",
        value_name = "TOOLCHAINS",
        value_delimiter = ','
    )]
    replay: Vec<String>,
    /// Known crashes: a folder such as rustc's tests/crashes, or an earlier run's results
    #[arg(long, value_name = "DIR")]
    known: Vec<PathBuf>,
    /// Reduce every finding, or go on reducing it
    #[arg(long)]
    reduce: bool,
    /// How long each is reduced for
    #[arg(long, default_value = "5m", value_parser = units::duration, requires = "reduce")]
    time: Duration,
    #[command(flatten)]
    compiler: CompilerChoice,
    /// How programs are kept from your files and the network
    #[arg(long, default_value = "auto", ignore_case = true, value_parser = choice::<Confinement>())]
    confinement: Confinement,
    /// A further path that the confined compiler may read
    #[arg(long, value_name = "PATH")]
    readable: Vec<String>,
    #[command(flatten)]
    jobs: Jobs,
    /// Print a JSON object for each finding
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let store = Store::open(&self.results)?;
        let steps = TriageSteps {
            known: &self.known,
            reduce_for: self.reduce.then_some(self.time),
            replay: &self.replay,
            compiler: LocalCompiler {
                rustc: self.compiler.rustc,
                descriptor: self.compiler.descriptor,
                gleam: self.compiler.gleam,
                confinement: self.confinement,
                readable: self.readable,
                folder: here()?,
                slots: self.jobs.slots(),
            },
            on_compiler: output::warn_if_unconfined,
        };
        // A mistake in the user's notes should show before the slow work.
        store.triage_notes()?;
        steps.run(&store, &self.results)?;
        let analysis = Analysis::of(&store)?;
        let findings = findings::all(&analysis, &store)?;
        let written = match conclusion::has_reports(&self.results) {
            true => conclusion::write_reports(&store, &analysis, &Report::new(&analysis)?),
            false => write_bug_reports(&findings),
        };
        if let Err(error) = written {
            remark(format_args!("warning: {error:#}"));
        }
        if findings.len() < analysis.signatures.len() {
            let lost = text::counted(analysis.signatures.len() - findings.len(), "signature");
            remark(format_args!(
                "warning: findings/ lacks the files of {lost}; `clozebench report` lists all"
            ));
        } else if findings.is_empty() {
            remark("the run found no signature");
        }
        if self.json {
            return findings
                .iter()
                .try_for_each(|finding| output::print_line(report::findings::json(finding)));
        }
        let tables = report::findings::tables(&findings);
        output::print(
            Vec::from_iter(
                tables
                    .iter()
                    .map(|table| report::terminal(table, output::terminal_width())),
            )
            .join("\n"),
        )
    }
}

pub fn write_bug_reports(findings: &[FindingDetails]) -> Result<()> {
    for finding in findings {
        let report = report::bug_report(finding);
        if std::fs::read_to_string(&finding.bug_report).ok().as_ref() != Some(&report) {
            text::write_atomically(&finding.bug_report, report.as_bytes())?;
        }
    }
    Ok(())
}
