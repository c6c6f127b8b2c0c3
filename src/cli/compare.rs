use std::path::{Path, PathBuf};

use anyhow::Result;

use super::output::{self, Exit};
use crate::analysis::bugs::AcrossRuns;
use crate::analysis::detection::{self, DetectionAnalysis, Score};
use crate::analysis::regression::{Comparison, Criteria, Decision, compare, compare_runs};
use crate::analysis::{Analysis, Metric};
use crate::report::{self, ComparisonFormat};
use crate::store::{DetectionStore, Store};
use crate::util::error::{bad_input, suggest};

#[derive(clap::Args)]
pub struct Args {
    /// The results folder to hold the other to
    old: PathBuf,
    new: PathBuf,
    #[command(flatten)]
    judging: Judging,
}

/// The options that `compare` and `gate` share.
#[derive(clap::Args)]
pub struct Judging {
    /// Compare only this fuzzer of OLD
    #[arg(long, value_name = "NAME", visible_alias = "old-detector")]
    old_fuzzer: Option<String>,
    /// Compare only this fuzzer of NEW
    #[arg(long, value_name = "NAME", visible_alias = "new-detector")]
    new_fuzzer: Option<String>,
    /// The least change that counts, in percent of the old value [default: one for each metric]
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    pub minimum: Option<f64>,
    /// Judge only this metric, such as targets_found or lines_covered [default: NEW's `metric`, or all]
    #[arg(long, value_name = "NAME", value_parser = metric)]
    metric: Option<String>,
    #[arg(long, default_value = "table", ignore_case = true)]
    format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Table,
    /// For a comment on a pull request
    #[value(alias = "markdown")]
    Md,
    Json,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim().parse::<f64>().ok();
    number
        .filter(|number| (0.0..=100.0).contains(number))
        .map(|number| number / 100.0)
        .ok_or("write a percentage from 0 to 100, such as 5")
}

/// Takes a metric of either study, since it is not yet known which the runs are.
fn metric(name: &str) -> Result<String, String> {
    let is_known = Score::named(name)
        .map(drop)
        .or(Metric::named(name).map(drop));
    is_known.map(|()| name.to_owned())
}

impl Args {
    pub fn run(self) -> Result<()> {
        if DetectionStore::is_at(&self.old) {
            return self.judging.judge_detection([&self.old, &self.new]);
        }
        let stores = [Store::open(&self.old)?, Store::open(&self.new)?];
        self.judging.announce(&self.judging.compare(stores, None)?)
    }
}

pub struct Compared {
    pub comparison: Comparison,
    signatures: Option<AcrossRuns>,
}

impl Judging {
    /// The old fuzzer and the new one, if the user chose them.
    pub fn fuzzers(&self) -> Option<[&str; 2]> {
        let old = self.old_fuzzer.as_ref().or(self.new_fuzzer.as_ref())?;
        Some([old, self.new_fuzzer.as_ref().unwrap_or(old)])
    }

    /// The old run comes first. `look` is as in [`Criteria`].
    pub fn compare(&self, mut stores: [Store; 2], look: Option<u32>) -> Result<Compared> {
        // Finer signatures would pass for more bugs, so both runs are counted by the older rules.
        let versions = stores
            .each_ref()
            .map(|store| store.manifest.signature_version);
        for store in &mut stores {
            store.manifest.signature_version = versions[0].min(versions[1]);
        }
        // Triage of one run alone would pass for a loss or a gain.
        let [old, new] = stores.each_ref().map(Analysis::before_triage);
        let (old, new) = (old?, new?);
        let criteria = Criteria {
            minimum: self.minimum,
            metric: self.metric(Metric::named)?,
            look,
        };
        let mut comparison = match self.fuzzers() {
            Some([was, is]) => {
                let pair = [stores[0].position_of(was)?, stores[1].position_of(is)?];
                compare(&old, &new, &[pair], criteria)
            }
            None => compare_runs(&old, &new, criteria),
        };
        let signatures = (comparison.decision != Decision::Incomparable)
            .then(|| AcrossRuns::of([&old, &new], &comparison.pairs))
            .transpose()?;
        if versions[0] != versions[1] {
            comparison.notes.push(
                "One run has the coarser signatures of version 1, so both are counted by those."
                    .into(),
            );
        }
        let is_recounted = |(run, store): (Analysis, &Store)| {
            run.triaged(store).is_ok_and(|run| run.is_recounted())
        };
        if [old, new].into_iter().zip(&stores).any(is_recounted) {
            (comparison.notes)
                .push("Signatures are counted as they were found, before triage.".into());
        }
        Ok(Compared {
            comparison,
            signatures,
        })
    }

    pub fn metric<T>(&self, named: fn(&str) -> Result<T, String>) -> Result<Option<T>> {
        (self.metric.as_deref().map(named).transpose())
            .map_err(|problem| bad_input!("--metric: {problem}"))
    }

    fn format(&self) -> ComparisonFormat {
        match (self.json, self.format) {
            (true, _) | (_, Format::Json) => ComparisonFormat::Json,
            (_, Format::Md) => ComparisonFormat::Markdown,
            (_, Format::Table) => ComparisonFormat::Terminal,
        }
    }

    fn judge_detection(&self, folders: [&Path; 2]) -> Result<()> {
        let [old, new] =
            folders.map(|folder| DetectionAnalysis::of(&DetectionStore::open(folder)?));
        let runs = [&old?, &new?];
        let position = |side: usize, name: &str| {
            let names =
                Vec::from_iter(runs[side].manifest.detectors.iter().map(|info| &*info.name));
            let found = names.iter().position(|own| *own == name);
            found.ok_or_else(|| {
                bad_input!(
                    "{} has no detector `{name}`; {}",
                    folders[side].display(),
                    suggest(name, &names)
                )
            })
        };
        let rows = self
            .fuzzers()
            .map(|[was, is]| anyhow::Ok([position(0, was)?, position(1, is)?]));
        let comparison = detection::compare(
            runs,
            rows.transpose()?,
            self.metric(Score::named)?,
            self.minimum,
        );
        let text =
            report::detection_comparison(&comparison, self.format(), output::terminal_width());
        exit_with(comparison.decision, output::print(text))
    }

    /// Prints the comparison, and gives the exit code of its verdict.
    pub fn announce(&self, compared: &Compared) -> Result<()> {
        let Compared {
            comparison,
            signatures,
        } = compared;
        let printed = output::print(report::comparison(
            comparison,
            signatures.as_ref(),
            self.format(),
            output::terminal_width(),
        ));
        exit_with(comparison.decision, printed)
    }
}

fn exit_with(decision: Decision, printed: Result<()>) -> Result<()> {
    match decision {
        Decision::Regressed => Err(Exit(super::REGRESSED).into()),
        Decision::Inconclusive | Decision::Incomparable => Err(Exit(super::UNDECIDED).into()),
        Decision::Improved | Decision::Equivalent => printed,
    }
}
