//! Slurm's own commands: `sbatch`, `squeue` and `scancel`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Order, Task, trial_of};
use crate::process::{self, Exit, Job};
use crate::runner::Schedule;
use crate::util::error::bad_input;

/// Slurm's default `MaxArraySize` allows no higher index, so more trials take more arrays.
const ARRAY_SIZE: u64 = 1000;
/// A task is signalled this long before its time limit, or up to a minute sooner.
const WARNING: Duration = Duration::from_secs(60);
const PREPARATION: &str = "preparation";

/// A task as `squeue` shows it. A task that has ended stays listed for a few minutes.
pub(super) struct Entry {
    pub task: Task,
    /// The job id, which for a task in an array is the id of the whole array.
    pub job: u64,
    pub state: String,
    /// Why the task is pending.
    pub reason: String,
}

impl Entry {
    /// Whether the task ended abnormally, as opposed to completing or being cancelled.
    pub fn was_cut_off(&self) -> bool {
        [
            "PREEMPTED",
            "TIMEOUT",
            "NODE_FAIL",
            "BOOT_FAIL",
            "OUT_OF_MEMORY",
            "FAILED",
        ]
        .contains(&&*self.state)
    }

    pub fn is_live(&self) -> bool {
        !self.was_cut_off() && !["COMPLETED", "CANCELLED", "DEADLINE"].contains(&&*self.state)
    }
}

/// One call of `sbatch`.
pub(super) struct Submission {
    pub tasks: Vec<Task>,
    has_gpus: bool,
}

impl Submission {
    /// Groups the tasks into as few submissions as possible. The preparation comes first.
    pub fn all(tasks: impl IntoIterator<Item = Task>, schedule: &Schedule) -> Vec<Self> {
        let mut submissions = BTreeMap::<_, Vec<Task>>::new();
        for task in tasks {
            let (array, has_model) = match task {
                Task::Preparation => (None, schedule.rows.iter().any(|row| row.could_use_gpu)),
                Task::Trial(number) => (
                    Some(number / ARRAY_SIZE),
                    schedule.rows[trial_of(number, schedule.rows.len()).0].could_use_gpu,
                ),
            };
            submissions
                .entry((array, has_model && schedule.slurm.gpus.is_some()))
                .or_default()
                .push(task);
        }
        submissions
            .into_iter()
            .map(|((_, has_gpus), tasks)| Self { tasks, has_gpus })
            .collect()
    }

    /// The number of the task that has index 0 in its array.
    fn base(&self) -> Option<u64> {
        match self.tasks[0] {
            Task::Preparation => None,
            Task::Trial(number) => Some(number - number % ARRAY_SIZE),
        }
    }

    /// The `sbatch` flags for the array's indices and the resources, then the user's own options.
    fn resource_flags(&self, schedule: &Schedule, jobs: usize) -> Vec<String> {
        let slurm = &schedule.slurm;
        let partition = slurm
            .gpu_partition
            .as_ref()
            .filter(|_| self.has_gpus)
            .or(slurm.partition.as_ref());
        let resource_flags = [
            self.base()
                .map(|base| format!("--array={}", self.indices(base))),
            Some(format!("--cpus-per-task={jobs}")),
            partition.map(|name| format!("--partition={name}")),
            slurm
                .time
                .map(|time| format!("--time={}", time.as_secs().div_ceil(60).max(1))),
            slurm
                .memory
                .map(|bytes| format!("--mem={}M", bytes.div_ceil(1 << 20))),
            slurm
                .gpus
                .as_ref()
                .filter(|_| self.has_gpus)
                .map(|gpus| format!("--gres=gpu:{gpus}")),
        ];
        resource_flags
            .into_iter()
            .flatten()
            .chain(slurm.options.iter().cloned())
            .collect()
    }

    fn indices(&self, base: u64) -> String {
        let index = |task: &Task| match task {
            Task::Trial(number) => number - base,
            Task::Preparation => 0,
        };
        let runs = self
            .tasks
            .chunk_by(|one, next| index(one) + 1 == index(next))
            .map(|run| match run {
                [first, .., last] => format!("{}-{}", index(first), index(last)),
                _ => index(&run[0]).to_string(),
            });
        runs.collect::<Vec<_>>().join(",")
    }

    /// Returns the job's id. The job starts only once the job `after` has succeeded.
    pub fn submit(&self, order: &Order, schedule: &Schedule, after: Option<u64>) -> Result<u64> {
        let text = |path: PathBuf| {
            path.into_os_string().into_string().map_err(|path| {
                bad_input!(
                    "{} is not UTF-8, so Slurm cannot be told of it; use another path",
                    path.display()
                )
            })
        };
        let words = [
            text(std::env::current_exe()?)?,
            "task".into(),
            text(order.out.clone())?,
        ];
        let mut script = format!(
            "exec {}",
            shlex::try_join(words.iter().map(String::as_str))?
        );
        let logs = text(order.folder())?.replace('%', "%%");
        let mut arguments = self.resource_flags(schedule, order.jobs);
        let cure = format!(
            "it was asked for `{}`, so check the suite's `[slurm]` table against `sinfo`",
            arguments.join(" ")
        );
        arguments.extend(
            [
                "--parsable",
                "--requeue",
                "--nodes=1",
                "--ntasks=1",
                "--open-mode=append",
            ]
            .map(String::from),
        );
        match self.base() {
            None => arguments.extend([
                format!("--comment={PREPARATION}"),
                format!("--output={logs}/%j.log"),
            ]),
            Some(base) => {
                script += &format!(" $(({base} + SLURM_ARRAY_TASK_ID))");
                arguments.extend([
                    format!("--comment={base}"),
                    format!("--output={logs}/%A_%a.log"),
                ]);
                let has_room = schedule.slurm.time.is_none_or(|time| time > 2 * WARNING);
                arguments
                    .extend(has_room.then(|| format!("--signal=B:USR1@{}", WARNING.as_secs())));
            }
        }
        arguments.extend(after.into_iter().flat_map(|job| {
            [
                format!("--dependency=afterok:{job}"),
                "--kill-on-invalid-dep=yes".into(),
            ]
        }));
        arguments.extend([
            format!("--job-name={}", order.job_name()),
            format!("--wrap={script}"),
        ]);
        let answer = ask("sbatch", &arguments, &cure)?;
        let id = answer
            .lines()
            .last()
            .and_then(|line| line.split(';').next()?.trim().parse().ok());
        id.with_context(|| format!("sbatch gave no job id, but `{answer}`"))
    }
}

/// The `sbatch` calls that a new run would make, one line each.
pub fn submissions(schedule: &Schedule) -> Vec<String> {
    let tasks = [Task::Preparation]
        .into_iter()
        .chain(super::planned(schedule).map(Task::Trial));
    let line = |submission: Submission| {
        let purpose = if submission.base().is_some() {
            "for the trials"
        } else {
            "to prepare"
        };
        format!(
            "{purpose}: sbatch {}",
            submission.resource_flags(schedule, schedule.jobs).join(" ")
        )
    };
    Submission::all(tasks, schedule)
        .into_iter()
        .map(line)
        .collect()
}

pub(super) fn log_of(order: &Order, task: Task, job: u64) -> PathBuf {
    order.folder().join(match task {
        Task::Preparation => format!("{job}.log"),
        Task::Trial(number) => format!("{job}_{}.log", number % ARRAY_SIZE),
    })
}

pub(super) fn list(order: &Order) -> Result<Vec<Entry>> {
    let arguments = [
        "--noheader",
        "--all",
        "--array",
        "--states=all",
        "--format=%F|%K|%k|%T|%r",
        &format!("--name={}", order.job_name()),
    ];
    let entry = |line: &str| {
        let [job, index, comment, state, reason] = line
            .trim()
            .splitn(5, '|')
            .collect::<Vec<_>>()
            .try_into()
            .ok()?;
        let task = match comment {
            PREPARATION => Task::Preparation,
            base => Task::Trial(base.parse::<u64>().ok()? + index.parse::<u64>().ok()?),
        };
        Some(Entry {
            task,
            job: job.parse().ok()?,
            state: state.to_owned(),
            reason: reason.to_owned(),
        })
    };
    Ok(ask("squeue", &arguments, "check that the cluster is up")?
        .lines()
        .filter_map(entry)
        .collect())
}

pub(super) fn cancel(order: &Order) -> Result<()> {
    ask(
        "scancel",
        &[format!("--name={}", order.job_name())],
        "check that the cluster is up",
    )
    .map(drop)
}

pub(super) fn is_installed() -> bool {
    process::locate("squeue", Path::new(".")).is_some()
}

fn ask(program: &str, arguments: &[impl AsRef<str>], cure: &str) -> Result<String> {
    let found = process::locate(program, Path::new("."))
        .ok_or_else(|| bad_input!("`{program}` is not on PATH; run this on a Slurm cluster's login node, or with `--executor local`"))?;
    let mut job = Job::trusted(found, ".".into(), Duration::from_secs(300));
    (job.args, job.output) = (
        arguments.iter().map(|word| word.as_ref().into()).collect(),
        64 << 20,
    );
    // A user's defaults for these commands would hide the run's tasks from us.
    job.env.retain(|(name, _)| {
        !["SQUEUE_", "SCANCEL_"]
            .iter()
            .any(|start| name.to_string_lossy().starts_with(start))
    });
    let finished = job.run()?;
    if finished.exit != Exit::Code(0) {
        return Err(bad_input!(
            "{program} failed ({}); {cure}",
            finished.describe()
        ));
    }
    Ok(String::from_utf8_lossy(&finished.stdout).into_owned())
}
