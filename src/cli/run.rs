use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::options::Jobs;
use super::output::{self, remark};
use crate::analysis::Analysis;
use crate::campaign::{self, Plan};
use crate::record::Amounts;
use crate::report::{self, Report, Table};
use crate::store::{self, Store};
use crate::suite::Suite;
use crate::text::counted;

const PAGE: &str = "report.html";

#[derive(clap::Args)]
pub struct Args {
    /// A suite file; `clozebench init` writes one
    suite: PathBuf,
    /// A new or empty folder for the results [default: results/NAME-TIME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    jobs: Jobs,
    /// Check the suite and print its plan, without downloading a model or fuzzing
    #[arg(long)]
    dry_run: bool,
    /// Run this fraction of the budget, and of the steps of any training, such as 0.01 or 1%
    #[arg(long, value_name = "FRACTION", value_parser = fraction)]
    scale: Option<f64>,
    /// Use this in place of the suite's first model: a hub id, a folder or a training configuration
    #[arg(long, value_name = "M")]
    model: Option<String>,
}

fn fraction(text: &str) -> Result<f64, &'static str> {
    let number = |text: &str| text.trim().parse::<f64>().ok();
    let fraction = match (text.trim().strip_suffix('%'), text.split_once('/')) {
        (Some(percent), _) => number(percent).map(|percent| percent / 100.0),
        (_, Some((above, below))) => number(above)
            .zip(number(below))
            .map(|(above, below)| above / below),
        _ => number(text),
    };
    fraction
        .filter(|&fraction| fraction > 0.0 && fraction <= 1.0)
        .ok_or("write a fraction above 0 and up to 1, such as 0.01, 1% or 1/100")
}

/// A path from the command line, as the suite would spell it.
fn from_suite(model: String, suite: &Suite) -> String {
    let (Ok(path), Ok(folder)) = (
        Path::new(&model).canonicalize(),
        suite.folder.canonicalize(),
    ) else {
        return model;
    };
    let common = folder
        .ancestors()
        .enumerate()
        .find_map(|(up, start)| Some((up, path.strip_prefix(start).ok()?)));
    common.map_or(model, |(up, rest)| {
        format!(
            "{}{}",
            if up == 0 {
                "./".into()
            } else {
                "../".repeat(up)
            },
            rest.display()
        )
    })
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut suite = Suite::load(&self.suite)?;
        if let Some(model) = self.model {
            suite.use_model(&from_suite(model, &suite))?;
        }
        if let Some(scale) = self.scale {
            suite.scale_by(scale);
        }
        let out = self.out.unwrap_or_else(|| fresh_folder(&suite.name));
        Store::check_unused(&out)?;
        let plan = Plan::new(suite, self.jobs.count())?;
        output::warn_if_unconfined(&plan.oracle);
        if let Some(warning) = plan.lack_of_power().filter(|_| !self.dry_run) {
            remark(report::printable(&format!("warning: {warning}")));
        }
        if self.dry_run {
            return output::print(report::terminal(
                &describe(&plan, &out),
                output::terminal_width(),
            ));
        }
        let store = campaign::run(plan, &out)?;
        let analysis = Analysis::of(&store)?;
        store.write_trials_csv(&report::trials_csv(&analysis)?)?;
        let report = Report::new(&analysis, false);
        let printed = output::print(report.terminal(output::terminal_width()));
        output::write_file(&out.join(PAGE), report.html(Some(&store))?)?;
        super::report::write_plots(&report, &out.join("plots"))?;
        let findings = crate::analysis::findings::all(&analysis, &store)?;
        super::findings::write_bug_reports(&findings)?;
        if !findings.is_empty() {
            remark(format_args!(
                "`clozebench findings {}` lists the bug reports",
                out.display()
            ));
        }
        remark(format_args!(
            "results are in {}; open {PAGE} there for the plots",
            out.display()
        ));
        match analysis
            .fuzzers
            .iter()
            .map(|fuzzer| fuzzer.failed)
            .sum::<usize>()
        {
            0 => printed,
            failed => bail!("{} failed", counted(failed, "trial")),
        }
    }
}

fn fresh_folder(name: &str) -> PathBuf {
    let now = humantime::format_rfc3339_seconds(std::time::SystemTime::now())
        .to_string()
        .replace(['-', ':'], "");
    let first = format!("results/{}-{now}", store::slug(name));
    let others = (2..).map(|number| format!("{first}-{number}"));
    [first.clone()]
        .into_iter()
        .chain(others)
        .map(PathBuf::from)
        .find(|path| !path.exists())
        .unwrap_or_default()
}

fn describe(plan: &Plan, out: &Path) -> Table {
    let Plan {
        suite,
        oracle,
        meter,
        corpus,
        means,
        ..
    } = plan;
    let rows = suite.fuzzers.iter().zip(means).map(|(row, means)| {
        let trials = if means.is_some() { suite.trials } else { 0 };
        vec![
            row.name.clone(),
            row.kind.to_string(),
            trials.to_string(),
            means.as_deref().unwrap_or("not installed").to_owned(),
        ]
    });
    let mut table = Table::of_text(
        &format!("Plan of {}", suite.name),
        &["fuzzer", "kind", "trials", "uses"],
        rows,
    );
    let trials = means.iter().flatten().count() * suite.trials as usize;
    table.notes = vec![
        format!(
            "{} of {} each, with {}",
            counted(trials, "trial"),
            suite.budget,
            counted(oracle.jobs(), "job")
        ),
        format!(
            "compiler: {}, confinement: {}",
            oracle.compiler.version,
            oracle.confinement()
        ),
        format!(
            "corpus: {} from {}, before screening",
            counted(corpus.seeds.len(), "seed"),
            suite.corpus.source.join(", ")
        ),
    ];
    table.notes.extend(
        plan.other_oracles
            .iter()
            .map(|other| format!("also compiled by: {}", other.compiler.version)),
    );
    table
        .notes
        .extend(suite.differential.iter().map(|settings| {
            format!(
                "levels compared: {}",
                Vec::from_iter(settings.levels.iter().map(|level| level.join(" "))).join("; ")
            )
        }));
    table.notes.extend(meter.iter().map(|meter| {
        let lines = Amounts::of_all(&meter.map.totals()).lines;
        format!(
            "coverage: {} in {}",
            counted(lines, "line"),
            meter.subject.scope()
        )
    }));
    table.notes.extend(
        corpus
            .skipped
            .iter()
            .map(|(reason, count)| format!("left out: {count} {reason}")),
    );
    table.notes.extend(plan.lack_of_power());
    table
        .notes
        .push(format!("results would go to {}", out.display()));
    table
}
