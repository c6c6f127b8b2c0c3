//! What a run writes and prints when its trials have ended, for whatever reason.

use std::path::Path;

use anyhow::{Result, bail};

use super::output::{self, remark};
use crate::analysis::Analysis;
use crate::analysis::findings::FindingDetails;
use crate::report::{self, Report};
use crate::store::Store;
use crate::util::text::counted;

const PAGE: &str = "report.html";

pub fn conclude(store: &Store, out: &Path) -> Result<()> {
    let analysis = Analysis::of(store)?;
    store.write_trials_csv(&report::trials_csv(&analysis)?)?;
    let report = Report::new(&analysis, false);
    let printed = output::print(report.terminal(output::terminal_width()));
    output::write_file(&out.join(PAGE), report.html(Some(store))?)?;
    super::report::write_plots(&report, &out.join("plots"))?;
    let findings = crate::analysis::findings::all(&analysis, store)?;
    super::findings::write_bug_reports(&findings)?;
    if !findings.is_empty() {
        remark(format_args!(
            "`clozebench findings {}` lists the bug reports",
            output::quoted(out)
        ));
    }
    let is_unreduced =
        |finding: &&FindingDetails| finding.status() == "new" && finding.reduced.is_none();
    if let Some(finding) = findings.iter().find(is_unreduced) {
        remark(format_args!(
            "add --reduce to it to make them small; that needs {}, which --rustc can name",
            finding.compiler.version
        ));
    }
    remark(format_args!(
        "results are in {}; open {PAGE} there for the plots",
        out.display()
    ));
    let failed: usize = analysis.fuzzers.iter().map(|fuzzer| fuzzer.failed).sum();
    match (
        failed,
        analysis.planned_trials() - analysis.finished_trials(),
    ) {
        (0, _) if !analysis.is_unfinished() => printed,
        (0, unfinished) => bail!("{} did not finish", counted(unfinished, "trial")),
        (failed, _) => bail!("{} failed", counted(failed, "trial")),
    }
}
