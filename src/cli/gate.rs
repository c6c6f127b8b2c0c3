use std::path::{Path, PathBuf};

use anyhow::Result;

use super::compare::Judging;
use super::conclusion::{adopt_if_finished, write_reports};
use super::options::Jobs;
use super::output::{self, remark};
use super::run::{begin_extension, check_metric, fresh_folder};
use crate::analysis::regression::{Decision, gate};
use crate::analysis::{Analysis, Metric};
use crate::fuzzer::registry;
use crate::record::Budget;
use crate::report::Report;
use crate::runner::{Part, Plan, Study, join};
use crate::store::{FolderLock, Store, extension, has_run};
use crate::study;
use crate::suite::{Suite, SuiteFile};
use crate::util::error::{bad_input, suggest};
use crate::util::interrupt;
use crate::util::text::counted;

#[derive(clap::Args)]
pub struct Args {
    /// The suite to hold the other to
    old: PathBuf,
    /// The suite of the candidate [default: OLD]
    new: Option<PathBuf>,
    /// Use this in place of NEW's first model: a hub id, a folder or a training configuration
    #[arg(long, value_name = "M")]
    model: Option<String>,
    /// A folder for the runs `old` and `new`; the trials in `old` are used again [default: results/gate-TIME]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Use the trials in `new` again too, to go on with a gate whose candidate has not changed
    #[arg(long, requires = "out")]
    resume: bool,
    /// Stop without a verdict before a fuzzer has more programs than this in one run
    #[arg(long, value_name = "N", default_value_t = gate::DEFAULT_MAX_PROGRAMS, value_parser = clap::value_parser!(u64).range(1..))]
    max_programs: u64,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    jobs: Jobs,
}

/// One of the two runs, which grows from look to look.
struct Side<'a> {
    path: &'a Path,
    suite: Suite,
    out: PathBuf,
    jobs: &'a Jobs,
    /// The run, once it is known to be of this suite.
    checked: Option<Store>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let out = self.out.clone().unwrap_or_else(|| fresh_folder("gate"));
        // A fuzzer can change in ways that no hash shows, such as in a module that it imports.
        if !self.resume && has_run(&out.join("new")) {
            return Err(bad_input!(
                "{} holds the run of an earlier candidate; remove it, or add --resume if this is the same one",
                out.join("new").display()
            ));
        }
        if self.judging.minimum == Some(0.0) {
            return Err(bad_input!(
                "no number of trials can rule out every loss; give a --minimum above 0"
            ));
        }
        self.judging.metric(Metric::named)?;
        let fuzzers = self.judging.fuzzers();
        let mut sides = [
            self.side(
                &self.old,
                None,
                fuzzers.map(|[old, _]| old),
                out.join("old"),
            )?,
            self.side(
                self.new.as_ref().unwrap_or(&self.old),
                self.model.clone(),
                fuzzers.map(|[_, new]| new),
                out.join("new"),
            )?,
        ];
        let mut trials = sides[1].suite.trials.max(gate::FEWEST_TRIALS);
        if let Budget::Programs(budget) = sides[1].suite.budget {
            trials = trials.min(u32::try_from(self.max_programs / budget).unwrap_or(u32::MAX));
            if trials < gate::FEWEST_TRIALS {
                return Err(bad_input!(
                    "a gate needs {} trials of {} or more; raise --max-programs, or lower `budget.programs`",
                    gate::FEWEST_TRIALS,
                    counted(budget, "program")
                ));
            }
        }
        // A mistake in the candidate should show before the old run has been made.
        output::warn_if_unconfined(&sides[1].plan(trials)?.oracle);
        let _locks = [
            FolderLock::acquire(&sides[0].out, true)?,
            FolderLock::acquire(&sides[1].out, true)?,
        ];
        let mut look = 1;
        let mut compared = loop {
            let stores = [
                sides[0].first_trials(trials)?,
                sides[1].first_trials(trials)?,
            ];
            let compared = self.judging.compare(stores, Some(look))?;
            let comparison = &compared.comparison;
            remark(format_args!(
                "look {look}, at {trials} trials: {}",
                comparison.decision.name()
            ));
            match comparison.next_look(trials, self.max_programs) {
                Some(next) => (trials, look) = (next, look + 1),
                None => break compared,
            }
        };
        let comparison = &mut compared.comparison;
        let programs = comparison
            .changes
            .iter()
            .map(|change| change.programs_per_trial * change.trials as f64);
        if let Some(programs) = programs.reduce(f64::max) {
            let has_met_cap = comparison.decision == Decision::Inconclusive && !comparison.has_gaps;
            let cap = if has_met_cap {
                ", which is as far as --max-programs allows"
            } else {
                ""
            };
            let looks = counted(look, "look");
            comparison.notes.push(format!(
                "The gate stopped after {looks}, at {trials} trials and up to {programs:.0} programs of a fuzzer in each run{cap}."
            ));
        }
        for store in sides.iter().flat_map(|side| &side.checked) {
            let analysis = Analysis::of(store)?;
            write_reports(store, &analysis, &Report::new(&analysis)?)?;
        }
        remark(format_args!("the two runs are in {}", out.display()));
        self.judging.announce(&compared)
    }

    /// With a `fuzzer`, the run has only that row.
    fn side<'a>(
        &'a self,
        path: &'a Path,
        model: Option<String>,
        fuzzer: Option<&str>,
        out: PathBuf,
    ) -> Result<Side<'a>> {
        let mut suite = SuiteFile::read(path, None, model)?.suite(&registry::schemas())?;
        if let Some(name) = fuzzer {
            let names = Vec::from_iter(suite.fuzzers.iter().map(|row| &*row.name));
            if !names.contains(&name) {
                return Err(bad_input!(
                    "{} has no fuzzer `{name}`; {}",
                    path.display(),
                    suggest(name, &names)
                ));
            }
            suite.fuzzers.retain(|row| row.name == name);
            suite.reference = name.to_owned();
        }
        let endless =
            (suite.budget == Budget::UntilStopped).then(|| "its budget has no end".to_owned());
        let held = suite.fuzzers.iter().find(|row| row.max_trials.is_some());
        if let Some(obstacle) =
            endless.or(held.map(|row| format!("`{}` has a limit on its trials", row.name)))
        {
            return Err(bad_input!(
                "a gate adds trials to {}, but {obstacle}; change that, or use `clozebench compare`",
                path.display()
            ));
        }
        suite.reduce_for = None;
        extension::recover(&out)?;
        FolderLock::check(&out, true)?;
        Ok(Side {
            path,
            suite,
            out,
            jobs: &self.jobs,
            checked: None,
        })
    }
}

impl Side<'_> {
    /// The plan for a run of at least so many `trials`.
    fn plan(&self, trials: u32) -> Result<Plan> {
        let (mut suite, mut jobs) = (
            Suite {
                trials,
                ..self.suite.clone()
            },
            self.jobs.given(),
        );
        if Store::is_at(&self.out) {
            suite.trials = trials.max(Store::open(&self.out)?.manifest.trials);
            jobs = join::check_extension(&suite, jobs, &self.out)?;
        }
        let plan = study::Fuzzing.plan(suite, jobs.unwrap_or(self.jobs.count()))?;
        check_metric(&plan)
            .map_err(|problem| bad_input!("{}: `metric`: {problem}", self.path.display()))?;
        Ok(plan)
    }

    /// Runs what is missing of the first `trials`, and returns the run as if it had only those.
    fn first_trials(&mut self, trials: u32) -> Result<Store> {
        let store = match self.checked.take() {
            Some(store) if store.manifest.trials >= trials => store,
            _ => {
                let plan = self.plan(trials)?;
                let out = match Store::is_at(&self.out) {
                    true => begin_extension(&self.out)?,
                    false => self.out.clone(),
                };
                let store = study::Fuzzing.run(plan, &out, Part::Whole)?;
                interrupt::check()?;
                adopt_if_finished(store)?
            }
        };
        let mut first = Store::open(self.checked.insert(store).root())?;
        first.manifest.trials = trials;
        Ok(first)
    }
}
