//! What a run writes and prints when its trials have ended, for whatever reason.

use std::path::Path;

use anyhow::{Result, bail};

use super::output::{self, remark};
use crate::analysis::{Analysis, findings};
use crate::record::Novelty;
use crate::report::{self, PlotFormat, Report};
use crate::store::{Store, extension};
use crate::util::text::counted;

const PAGE: &str = "report.html";

/// Fails unless every trial finished. If `store` is an extension, the caller must have locked the run
/// that it extends.
pub fn conclude(store: Store) -> Result<()> {
    let store = adopt_if_finished(store)?;
    let analysis = match extension::extended_by(store.root()) {
        Some(base) => {
            remark(format_args!(
                "{} is as it was; the same command goes on with the extension, even after a row has been mended",
                output::quoted(base)
            ));
            Analysis::before_triage(&store)?
        }
        None => present(&store)?,
    };
    let failed: usize = analysis.fuzzers.iter().map(|fuzzer| fuzzer.failed).sum();
    let unfinished = analysis.planned_trials() - analysis.finished_trials();
    match failed {
        0 if !analysis.is_unfinished() => Ok(()),
        0 => bail!("{} did not finish", counted(unfinished, "trial")),
        _ => bail!("{} failed", counted(failed, "trial")),
    }
}

/// Puts an extension whose trials have all finished in the place of its run. Returns the run, or
/// else `store`.
pub fn adopt_if_finished(store: Store) -> Result<Store> {
    match extension::extended_by(store.root()) {
        Some(base) if store.is_finished()? => {
            extension::finish(base).and_then(|()| Store::open(base))
        }
        _ => Ok(store),
    }
}

/// Prints the report, and writes its files.
pub fn present(store: &Store) -> Result<Analysis> {
    let (analysis, out) = (Analysis::of(store)?, output::quoted(store.root()));
    let report = Report::new(&analysis)?;
    // The files are written even if nobody reads the output.
    let printed = output::print(report.terminal(&out, false, output::terminal_width()));
    write_reports(store, &analysis, &report)?;
    let findings = findings::all(&analysis, store)?;
    if !findings.is_empty() {
        remark(format_args!(
            "`clozebench findings {out}` lists the bug reports"
        ));
    }
    let mut new = findings
        .iter()
        .filter(|finding| finding.summary.status == Novelty::New);
    if let Some(finding) = new.find(|finding| finding.reduced.is_none()) {
        remark(format_args!(
            "add --reduce to it to make them small; that needs {}, which {} can name",
            finding.compiler.version,
            if finding.language.is_rust() {
                "--rustc"
            } else {
                "--gleam"
            }
        ));
    }
    remark(format_args!(
        "results are in {}; open {PAGE} there for the plots",
        store.root().display()
    ));
    match printed {
        Err(error) if !error.is::<output::OutputClosed>() => Err(error),
        _ => Ok(analysis),
    }
}

/// Writes the files of a results folder that are made from its records.
pub fn write_reports(store: &Store, analysis: &Analysis, report: &Report) -> Result<()> {
    store.write_trials_csv(&report::trials_csv(analysis)?)?;
    output::write_file(&store.root().join(PAGE), report.html(Some(store))?)?;
    super::report::write_plots(report.plots(PlotFormat::Svg)?, &store.root().join("plots"))?;
    super::findings::write_bug_reports(&findings::all(analysis, store)?)
}

/// Whether a run has concluded in `results`, and left files that can go stale.
pub fn has_reports(results: &Path) -> bool {
    results.join(PAGE).exists()
}
