//! What `run`, `attach` and `export` do with a detection suite or its results.

use std::path::Path;

use anyhow::{Result, bail};

use super::output::{self, remark};
use crate::analysis::detection::DetectionAnalysis;
use crate::record::detection::Split;
use crate::report::{DetectionReport, PlotFormat, Table};
use crate::store::DetectionStore;
use crate::study::detection::Plan;
use crate::util::choice::Choice;
use crate::util::text::{counted, listed};

/// Prints the report and writes its files. Fails unless every trial finished.
pub fn conclude(store: DetectionStore) -> Result<()> {
    let (analysis, out) = (DetectionAnalysis::of(&store)?, store.root());
    let report = DetectionReport::new(&analysis);
    // The files are written even if nobody reads the output.
    let printed = output::print(report.terminal(&output::quoted(out), output::terminal_width()));
    store.write_scores(&report.csv()?)?;
    output::write_file(&out.join("report.html"), report.html(true)?)?;
    super::report::write_plots(report.plots(PlotFormat::Svg)?, &out.join("plots"))?;
    remark(format_args!(
        "results are in {}; report.html there shows each sample",
        out.display()
    ));
    match (analysis.failures.len(), analysis.unfinished_trials()) {
        (0, 0) => printed.or_else(|error| {
            if error.is::<output::OutputClosed>() {
                Ok(())
            } else {
                Err(error)
            }
        }),
        (0, unfinished) => bail!("{} did not finish", counted(unfinished, "trial")),
        (failed, _) => bail!("{} failed", counted(failed, "trial")),
    }
}

/// For `--dry-run`.
pub fn describe(plan: &Plan, out: &Path) -> Table {
    let (suite, samples) = (&plan.suite, plan.dataset.variants.len());
    let rows = suite.detectors.iter().zip(&plan.uses);
    let rows = rows.map(|(row, uses)| vec![row.name.clone(), row.kind.to_owned(), uses.clone()]);
    let mut table = Table::of_text(
        &format!("Plan for {}", suite.name),
        &["detector", "kind", "uses"],
        rows,
    );
    let splits = Vec::from_iter(suite.splits.iter().copied().map(Split::name));
    table.notes = vec![
        format!(
            "data set: {}, with {}",
            suite.dataset,
            counted(samples, "sample")
        ),
        format!(
            "splits: {}; protocol: {}",
            listed(&splits),
            suite.protocol.name()
        ),
        format!(
            "each detector gives {} in each of {}",
            counted(samples * splits.len(), "answer"),
            counted(suite.trials, "trial")
        ),
        format!("results: {}", out.display()),
    ];
    table
}

/// Writes what the detectors saw, without the labels, so that answers can be made elsewhere.
pub fn export_samples(store: &DetectionStore, out: &Path) -> Result<()> {
    let mut samples = store.samples()?;
    // In the data set's order, the times of the files would tell the labels.
    samples.sort_by(|a, b| a.alias.cmp(&b.alias));
    for sample in &samples {
        let folder = out.join(sample.split.name()).join(&sample.alias);
        for (path, text) in &sample.files {
            let place = Path::new(&sample.alias).join(path);
            let is_inside = place
                .components()
                .all(|part| matches!(part, std::path::Component::Normal(_)));
            anyhow::ensure!(is_inside, "{} has a damaged sample", store.root().display());
            output::write_file(&folder.join(path), text)?;
        }
    }
    remark(format_args!(
        "wrote {} to {}",
        counted(samples.len(), "sample"),
        out.display()
    ));
    Ok(())
}
