//! Asks each detector about each sample: whether it is vulnerable, how, and where.

mod checking;
mod labelled;
mod mutation;
mod trial;

use std::path::Path;

use anyhow::{Context, Result};

use crate::corpus::dataset::Dataset;
use crate::detector::{self, Cargo, Setting};
use crate::record::TrialStatus;
use crate::record::detection::{DetectorInfo, FORMAT_VERSION, Manifest, STUDY, Split, TrialEnd};
use crate::runner::{Part, Progress, Schedule, ScheduledRow, Study, hardware};
use crate::store::{DetectionStore, Store};
use crate::suite::{DetectionSuite, DeviceChoice, ModelChoice};
use crate::util::error::bad_input;
use crate::util::settings::changes;

pub struct Detection;

pub struct Plan {
    pub suite: DetectionSuite,
    pub dataset: Dataset,
    cargo: Cargo,
    jobs: usize,
    /// For each row, what it uses, in words.
    pub uses: Vec<String>,
}

impl Plan {
    fn setting(&self) -> Setting<'_> {
        Setting {
            suite: &self.suite,
            dataset: &self.dataset,
            cargo: &self.cargo,
            jobs: self.jobs,
        }
    }

    fn has_mutants(&self) -> bool {
        self.suite.splits != [Split::Vanilla]
    }

    /// Checks the suite as far as a machine without the cluster's GPUs can.
    pub fn for_slurm(suite: &DetectionSuite, jobs: usize) -> Result<Self> {
        let mut here = suite.clone();
        for choice in here.detectors.iter_mut().filter_map(|row| row.model_mut()) {
            choice.device = DeviceChoice::Cpu;
        }
        Ok(Self {
            suite: suite.clone(),
            ..Detection.plan(here, jobs)?
        })
    }

    fn create(&self, out: &Path, detectors: Vec<DetectorInfo>) -> Result<DetectionStore> {
        let (suite, samples) = (&self.suite, mutation::samples(self.setting())?);
        let manifest = Manifest {
            study: STUDY.into(),
            format_version: FORMAT_VERSION,
            clozebench_version: env!("CARGO_PKG_VERSION").into(),
            started: humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string(),
            name: suite.name.clone(),
            trials: suite.trials,
            protocol: suite.protocol,
            splits: suite.splits.clone(),
            suite: suite.resolved()?,
            dataset: self.dataset.info.clone(),
            compiler: self
                .has_mutants()
                .then(|| self.cargo.tools().map(|tools| tools.version.clone()))
                .transpose()?,
            detectors,
            hardware: hardware::describe(),
        };
        DetectionStore::create(out, manifest, &samples)
    }
}

fn cannot_resume(out: &Path, reason: &str) -> anyhow::Error {
    bad_input!(
        "the run in {} cannot go on, since {reason}; undo that, or choose another --out",
        out.display()
    )
}

fn open_on_same_data(plan: &Plan, out: &Path) -> Result<DetectionStore> {
    let store = DetectionStore::open(out)?;
    match store.manifest.dataset.hash == plan.dataset.info.hash {
        true => Ok(store),
        false => Err(cannot_resume(out, "the data set has changed")),
    }
}

/// Fails unless `suite` is the one that began the run in `out`. `earlier` is that one, resolved.
pub fn check_suite(earlier: &serde_json::Value, suite: &DetectionSuite, out: &Path) -> Result<()> {
    match changes("", earlier, &suite.resolved()?) {
        changes if changes.is_empty() => Ok(()),
        changes => Err(cannot_resume(
            out,
            &format!(
                "the suite has changed: {}",
                changes[..changes.len().min(5)].join("; ")
            ),
        )),
    }
}

impl Study for Detection {
    type Suite = DetectionSuite;
    type Plan = Plan;
    type Results = DetectionStore;

    fn plan(&self, suite: DetectionSuite, jobs: usize) -> Result<Plan> {
        let dataset = Dataset::load(&suite)?;
        let mut plan = Plan {
            cargo: Cargo::new(&suite, &dataset)?,
            suite,
            dataset,
            jobs,
            uses: Vec::new(),
        };
        if plan.has_mutants() {
            plan.cargo.tools()?;
        }
        let check = |row| detector::check(row, plan.setting());
        plan.uses = plan
            .suite
            .detectors
            .iter()
            .map(check)
            .collect::<Result<_>>()?;
        Ok(plan)
    }

    fn schedule(&self, plan: &Plan) -> Schedule {
        let rows = plan.suite.detectors.iter().map(|row| ScheduledRow {
            name: row.name.clone(),
            trials: plan.suite.trials,
            could_use_gpu: row.model().is_some_and(ModelChoice::could_use_gpu),
        });
        Schedule {
            rows: rows.collect(),
            slurm: plan.suite.slurm.clone(),
            jobs: plan.jobs,
            unit: "answer",
        }
    }

    fn check_resumable(&self, plan: &Plan, out: &Path) -> Result<()> {
        if !Store::is_at(out) {
            return Ok(());
        }
        check_suite(
            &open_on_same_data(plan, out)?.manifest.suite,
            &plan.suite,
            out,
        )
    }

    fn run(&self, plan: Plan, out: &Path, part: Part) -> Result<DetectionStore> {
        let (setting, rows) = (plan.setting(), &plan.suite.detectors);
        // One at a time, so that only one model is in memory.
        let info =
            |row| detector::start(row, setting).map(|detector| detector::info(row, &*detector));
        let store = match Store::is_at(out) {
            true => open_on_same_data(&plan, out)?,
            false => plan.create(out, rows.iter().map(info).collect::<Result<_>>()?)?,
        };
        let numbers = match part {
            Part::Whole => 1..=plan.suite.trials,
            Part::Trial(number) => number..=number,
            Part::Preparation => return Ok(store),
        };
        let samples = store.samples()?;
        for row in rows {
            let stored = &store.manifest.detectors;
            let position = stored
                .iter()
                .position(|info| info.name == row.name)
                .context("the run lacks a row")?;
            let mut left = Vec::new();
            for number in numbers.clone() {
                left.extend((!store.is_done(position, number)?).then_some(number));
            }
            if left.is_empty() {
                continue;
            }
            let detector = detector::start(row, setting)?;
            let (was, is) = (&stored[position], detector::info(row, &*detector));
            let model = |info: &DetectorInfo| info.model.as_ref().map(|model| model.hash.clone());
            if (model(was), &was.input_hash) != (model(&is), &is.input_hash) {
                return Err(cannot_resume(
                    out,
                    &format!("the files of `{}` have changed", row.name),
                ));
            }
            for number in left {
                trial::run(
                    &*detector,
                    row,
                    number,
                    &samples,
                    &store.trial(position, number),
                    setting,
                )?;
            }
        }
        Ok(store)
    }

    fn finish(&self, _: &Plan, _: &DetectionStore) -> Result<()> {
        Ok(())
    }
}

impl Progress for DetectionStore {
    fn open_if_prepared(out: &Path) -> Result<Option<Self>> {
        Store::is_at(out).then(|| Self::open(out)).transpose()
    }

    fn status(&self, row: usize, trial: u32) -> Result<Option<TrialStatus>> {
        Ok(self.trial(row, trial).end()?.map(|end| end.status))
    }

    fn is_done(&self, row: usize, trial: u32) -> Result<bool> {
        self.trial(row, trial).is_complete()
    }

    fn work_done(&self, row: usize, trial: u32) -> u64 {
        self.trial(row, trial)
            .answers()
            .map_or(0, |answers| answers.len() as u64)
    }

    fn fail(&self, row: usize, trial: u32, error: &anyhow::Error) -> Result<()> {
        let end = TrialEnd {
            status: TrialStatus::Failed,
            error: Some(format!("{error:#}")),
        };
        self.trial(row, trial).write_end(&end)
    }
}
