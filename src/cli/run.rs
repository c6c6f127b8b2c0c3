use std::path::{Path, PathBuf};

use anyhow::Result;

use super::cluster::follow;
use super::conclusion::conclude;
use super::options::Jobs;
use super::output::{self, remark};
use crate::analysis::{Metric, Needs};
use crate::fuzzer::registry;
use crate::report::{self, Table};
use crate::runner::slurm::{self, Order};
use crate::runner::{Part, Plan, Schedule, Study, join, resume};
use crate::store::{self, FolderLock, Store, extension};
use crate::study::{Detection, Fuzzing, detection};
use crate::suite::{DetectionSuite, DeviceChoice, SuiteFile};
use crate::util::error::{BadInput, bad_input};
use crate::util::text;

const RESULTS: &str = "results";

#[derive(clap::Args)]
pub struct Args {
    /// A suite file; `clozebench init` writes one
    suite: PathBuf,
    /// A new or empty folder for the results [default: results/NAME-TIME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    jobs: Jobs,
    /// Go on with the run in --out, or without that with the suite's latest in results/
    #[arg(long)]
    resume: bool,
    /// Add the suite's further rows, trials or budget to that run, and run only what is missing
    #[arg(long)]
    extend: bool,
    /// Check the suite and print its plan, without downloading a model or fuzzing
    #[arg(long)]
    dry_run: bool,
    /// Where the trials run [default: local, or where a resumed run began]
    #[arg(long, ignore_case = true)]
    executor: Option<Executor>,
    /// With Slurm: submit the trials, and do not wait for them
    #[arg(long)]
    detach: bool,
    /// Run this fraction of the budget, and of the steps of any training, such as 0.01 or 1%
    #[arg(long, value_name = "FRACTION", value_parser = fraction)]
    scale: Option<f64>,
    /// Use this in place of the suite's first model: a hub id, a folder or a training configuration
    #[arg(long, value_name = "M")]
    model: Option<String>,
    /// Run every row's model here; on a GPU, "int8" gives way to the GPU's own precision
    #[arg(long, ignore_case = true, value_parser = super::options::choice::<DeviceChoice>())]
    device: Option<DeviceChoice>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Executor {
    /// On this machine, one after another
    Local,
    /// As a job array, with --out on a file system that the nodes share
    Slurm,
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

/// Fails unless the run will measure the suite's `metric`.
pub fn check_metric(plan: &Plan) -> Result<(), String> {
    let Some(metric) = plan
        .suite
        .metric
        .as_deref()
        .map(Metric::named)
        .transpose()?
    else {
        return Ok(());
    };
    let mut corpora = plan.own_corpora.values().chain([&plan.corpus]);
    let lacking = match metric.needs {
        Needs::Coverage | Needs::SeedCoverage if plan.meter.is_none() => {
            "`coverage.enabled = true`"
        }
        Needs::Focus if plan.focus.is_none() => "a `coverage.focus`",
        Needs::Targets if corpora.all(|corpus| corpus.near_misses.is_empty()) => {
            "a corpus from `clozebench setup bugs`"
        }
        _ => return Ok(()),
    };
    Err(format!(
        "`{}` needs {lacking}; add that, or name another metric",
        metric.key
    ))
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut file = SuiteFile::read(&self.suite, self.scale, self.model.clone())?;
        file.device = self.device;
        match file.detection_suite()? {
            Some(suite) => self.run_detectors(file, suite),
            None => self.run_fuzzers(file),
        }
    }

    /// The results folder of the suite with this name.
    fn out(&self, name: &str) -> Result<PathBuf> {
        let goes_on = self.resume || self.extend;
        let latest = || latest_folder(name).filter(|_| goes_on);
        let out = (self.out.clone().or_else(latest)).unwrap_or_else(|| fresh_folder(name));
        FolderLock::check(&out, goes_on).map(|()| out)
    }

    fn is_on_slurm(&self, earlier: Option<&Order>) -> Result<bool> {
        let on_slurm =
            (self.executor).map_or(earlier.is_some(), |executor| executor == Executor::Slurm);
        if self.detach && !on_slurm {
            return Err(bad_input!(
                "only a run on Slurm can be detached; add `--executor slurm`, or leave --detach out"
            ));
        }
        Ok(on_slurm)
    }

    fn lock(&self, out: &Path) -> Result<FolderLock> {
        let lock = FolderLock::acquire(out, self.resume || self.extend)?;
        match (self.resume, store::has_run(out)) {
            _ if self.extend => remark(format_args!("extending {}", out.display())),
            (true, true) => remark(format_args!("resuming {}", out.display())),
            (true, false) => remark(format_args!(
                "{} holds no run yet, so it begins now",
                out.display()
            )),
            (false, _) => {}
        }
        Ok(lock)
    }

    fn run_here<S: Study>(
        &self,
        study: &S,
        plan: S::Plan,
        out: &Path,
        conclude: fn(S::Results) -> Result<()>,
    ) -> Result<()> {
        slurm::check_idle(out)?;
        text::remove_unfinished_writes(out);
        let ran = study.run(plan, out, Part::Whole).and_then(conclude);
        let is_resumable =
            |error: &anyhow::Error| !error.is::<BadInput>() && !error.is::<output::OutputClosed>();
        if ran.as_ref().is_err_and(is_resumable) && store::has_run(out) && !self.extend {
            remark(format_args!(
                "to go on, give the same command with `--resume --out {}`",
                output::quoted(out)
            ));
        }
        ran
    }

    fn run_detectors(&self, file: SuiteFile, suite: DetectionSuite) -> Result<()> {
        if self.extend {
            return Err(bad_input!(
                "a detection run cannot be extended; run the further detectors apart, and use `clozebench compare`"
            ));
        }
        let out = self.out(&suite.name)?;
        let earlier = Order::read(&out)?;
        let on_slurm = self.is_on_slurm(earlier.as_ref())?;
        let jobs = self
            .jobs
            .given()
            .or(suite.slurm.cpus)
            .or(earlier.map(|order| order.jobs))
            .unwrap_or(1);
        let plan = match on_slurm {
            true => detection::Plan::for_slurm(&suite, jobs)?,
            false => Detection.plan(suite, self.jobs.count())?,
        };
        Detection.check_resumable(&plan, &out)?;
        if self.dry_run {
            return print_plan(
                super::detection::describe(&plan, &out),
                on_slurm.then(|| Detection.schedule(&plan)),
            );
        }
        let _lock = self.lock(&out)?;
        if !on_slurm {
            return self.run_here(&Detection, plan, &out, super::detection::conclude);
        }
        let order = Order::new(file, &plan.suite.name, jobs, &out, |earlier| {
            let earlier = earlier
                .detection_suite()?
                .map(|suite| suite.resolved())
                .transpose()?;
            detection::check_suite(&earlier.unwrap_or_default(), &plan.suite, &out)
        })?;
        follow(&Detection, &plan, &order, &out, self.detach)?
            .map_or(Ok(()), super::detection::conclude)
    }

    fn run_fuzzers(&self, file: SuiteFile) -> Result<()> {
        let suite = file.suite(&registry::schemas())?;
        let (out, goes_on) = (self.out(&suite.name)?, self.resume || self.extend);
        if goes_on {
            extension::recover(&out)?;
        }
        if self.extend && !Store::is_at(&out) {
            return Err(bad_input!(
                "{} holds no run to extend; name a results folder with --out, or leave --extend out",
                out.display()
            ));
        }
        let earlier = match self.extend {
            true => Order::read(&extension::folder(&out))?.or(Order::read(&out)?),
            false => Order::read(&out)?,
        };
        let on_slurm = self.is_on_slurm(earlier.as_ref())?;
        let jobs = self.jobs.given().or(suite.slurm.cpus.filter(|_| on_slurm));
        let jobs = match self.extend {
            true => join::check_extension(&suite, jobs, &out)?,
            false => resume::check_suite(&suite, jobs, &out)?,
        };
        let plan = match on_slurm {
            true => Fuzzing::plan_for_slurm(
                &suite,
                jobs.or(earlier.map(|order| order.jobs)).unwrap_or(1),
            )?,
            false => Fuzzing.plan(suite, jobs.unwrap_or(self.jobs.count()))?,
        };
        check_metric(&plan)
            .map_err(|problem| bad_input!("{}: `metric`: {problem}", self.suite.display()))?;
        output::warn_if_unconfined(&plan.oracle);
        if self.dry_run {
            resume::check_plan(&plan, &out)?;
            return print_plan(
                super::dry_run::describe(&plan, &out),
                on_slurm.then(|| Fuzzing.schedule(&plan)),
            );
        }
        if let Some(warning) = plan.lack_of_power() {
            remark(report::printable(&format!("warning: {warning}")));
        }
        let _lock = self.lock(&out)?;
        let out = if self.extend {
            begin_extension(&out)?
        } else {
            out
        };
        let _extension_lock = self
            .extend
            .then(|| FolderLock::acquire(&out, false))
            .transpose()?;
        if !on_slurm {
            return self.run_here(&Fuzzing, plan, &out, conclude);
        }
        let order = Order::new(
            file,
            &plan.suite.name,
            plan.oracle.jobs(),
            &out,
            |earlier| {
                resume::check_resolved(
                    &earlier.suite(&registry::schemas())?.resolved()?,
                    &plan.suite,
                    &out,
                )
            },
        )?;
        follow(&Fuzzing, &plan, &order, &out, self.detach)?.map_or(Ok(()), conclude)
    }
}

/// With a `schedule`, it says what Slurm would be asked for too.
fn print_plan(mut table: Table, schedule: Option<Schedule>) -> Result<()> {
    table
        .notes
        .extend(schedule.iter().flat_map(slurm::submissions));
    output::print(report::terminal(&table, output::terminal_width()))
}

/// Returns the empty folder in which to extend the run in `base`, which the caller has locked.
pub fn begin_extension(base: &Path) -> Result<PathBuf> {
    let folder = extension::folder(base);
    slurm::check_idle(base)?;
    slurm::check_idle(&folder)?;
    extension::begin(base).map(|()| folder)
}

pub fn fresh_folder(name: &str) -> PathBuf {
    let now = humantime::format_rfc3339_seconds(std::time::SystemTime::now())
        .to_string()
        .replace(['-', ':'], "");
    let first = format!("{RESULTS}/{}-{now}", store::slug(name));
    let others = (2..).map(|number| format!("{first}-{number}"));
    [first.clone()]
        .into_iter()
        .chain(others)
        .map(PathBuf::from)
        .find(|path| !path.exists())
        .unwrap_or_default()
}

/// The newest of the results folders that [`fresh_folder`] named for this suite.
fn latest_folder(name: &str) -> Option<PathBuf> {
    let pattern =
        regex::Regex::new(&format!(r"^{}-\d{{8}}T\d{{6}}Z(-\d+)?$", store::slug(name))).ok()?;
    let folders = Path::new(RESULTS).read_dir().ok()?.flatten();
    folders
        .filter(|folder| pattern.is_match(&folder.file_name().to_string_lossy()))
        .map(|folder| folder.path())
        .max()
}
