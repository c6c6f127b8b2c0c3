//! Follows a run's tasks through the queue, and submits again those that were cut off.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::queue::{self, Entry, Submission};
use super::{Order, Task, planned, trial_of};
use crate::record::TrialStatus;
use crate::runner::{Progress, Schedule};
use crate::util::error::Interrupted;
use crate::util::text::counted;
use crate::util::{interrupt, progress};

/// A task is not submitted again after this many consecutive starts that get nothing done.
const FRUITLESS_STARTS: u32 = 3;
/// The longest that a network file system takes to show another machine's new file.
const LAG: Duration = Duration::from_secs(90);
const LINE_EVERY: Duration = Duration::from_secs(60);

pub struct Watch<'a, Results> {
    schedule: &'a Schedule,
    order: &'a Order,
    /// `None` until the preparation has finished.
    store: Option<Results>,
    watched: BTreeMap<Task, Watched>,
}

#[derive(Default)]
struct Watched {
    job: u64,
    /// How much the trial had done when it was submitted.
    work_done: u64,
    fruitless_starts: u32,
    completed: Option<Instant>,
}

impl<'a, Results: Progress> Watch<'a, Results> {
    pub fn start(schedule: &'a Schedule, order: &'a Order) -> Result<Self> {
        let live = queue::list(order)?.into_iter().filter(Entry::is_live);
        let watched = live.map(|entry| {
            (
                entry.task,
                Watched {
                    job: entry.job,
                    ..Watched::default()
                },
            )
        });
        let mut watch = Self {
            schedule,
            order,
            store: None,
            watched: watched.collect(),
        };
        let is_new = !order.folder().exists();
        order.write()?;
        let submitted = watch.submit_the_rest();
        // If a new run was only partly submitted, undo it, so that the same command can be retried.
        if is_new && submitted.is_err() && super::cancel(order).is_ok() {
            std::fs::remove_dir_all(order.folder())?;
        }
        submitted.map(|()| watch)
    }

    fn look_for_store(&mut self) -> Result<()> {
        if self.store.is_none() {
            self.store = Results::open_if_prepared(&self.order.out)?;
        }
        Ok(())
    }

    /// The results, the row and the number of a task that is a trial, once the run is prepared.
    fn trial(&self, task: Task) -> Option<(&Results, usize, u32)> {
        let Task::Trial(number) = task else {
            return None;
        };
        let (row, trial) = trial_of(number, self.schedule.rows.len());
        Some((self.store.as_ref()?, row, trial))
    }

    fn status(&self, task: Task) -> Result<Option<TrialStatus>> {
        match self.trial(task) {
            Some((results, row, trial)) => results.status(row, trial),
            None => Ok(self.store.as_ref().map(|_| TrialStatus::Complete)),
        }
    }

    fn work_done(&self, task: Task) -> u64 {
        (self.trial(task)).map_or(0, |(results, row, trial)| results.work_done(row, trial))
    }

    /// The planned trials, without those of rows whose tool is not installed on the nodes.
    fn trials(&self) -> impl Iterator<Item = Task> {
        let is_installed = |&task: &Task| {
            (self.trial(task)).is_none_or(|(results, row, _)| results.is_installed(row))
        };
        planned(self.schedule).map(Task::Trial).filter(is_installed)
    }

    fn name(&self, task: Task) -> String {
        let Task::Trial(number) = task else {
            return "the preparation".to_owned();
        };
        let (row, trial) = trial_of(number, self.schedule.rows.len());
        let row = &self.schedule.rows[row];
        format!("trial {trial}/{} {}", row.trials, row.name)
    }

    fn submit_the_rest(&mut self) -> Result<()> {
        self.look_for_store()?;
        let mut wanted = Vec::new();
        for task in [Task::Preparation].into_iter().chain(self.trials()) {
            let is_done = match self.trial(task) {
                Some((results, row, trial)) => results.is_done(row, trial)?,
                None => self.store.is_some(),
            };
            wanted.extend((!is_done && !self.watched.contains_key(&task)).then_some(task));
        }
        self.submit(wanted)
    }

    fn submit(&mut self, tasks: Vec<Task>) -> Result<()> {
        for submission in Submission::all(tasks, self.schedule) {
            let waits = self.store.is_none() && submission.tasks != [Task::Preparation];
            let after = self
                .watched
                .get(&Task::Preparation)
                .filter(|_| waits)
                .map(|preparation| preparation.job);
            let job = submission.submit(self.order, self.schedule, after)?;
            match submission.tasks[..] {
                [task] => eprintln!("submitted {} as job {job}", self.name(task)),
                _ => eprintln!(
                    "submitted {} as job {job}",
                    counted(submission.tasks.len(), "trial")
                ),
            }
            for task in submission.tasks {
                let work_done = self.work_done(task);
                let watched = self.watched.entry(task).or_default();
                (watched.job, watched.work_done) = (job, work_done);
            }
        }
        Ok(())
    }

    pub fn until_the_end(&mut self) -> Result<()> {
        let (bar, started) = (
            progress::styled("", 0, "[{bar:24}] {wide_msg}"),
            Instant::now(),
        );
        let (mut last_line, mut last_counts, mut has_warned) = (started, String::new(), false);
        while !self.watched.is_empty() {
            // Poll often at first, then less often, to spare a controller that many users share.
            interrupt::sleep(
                (started.elapsed() / 30).clamp(Duration::from_millis(500), Duration::from_secs(20)),
            )?;
            let entries = match queue::list(self.order) {
                Ok(entries) => entries,
                Err(error) if error.is::<Interrupted>() => return Err(error),
                Err(error) => {
                    if !std::mem::replace(&mut has_warned, true) {
                        bar.suspend(|| {
                            eprintln!("warning: {error:#}; trying again until it answers")
                        });
                    }
                    continue;
                }
            };
            has_warned = false;
            let entries: BTreeMap<Task, Entry> = entries
                .into_iter()
                .filter(|entry| {
                    self.watched
                        .get(&entry.task)
                        .is_some_and(|watched| watched.job == entry.job)
                })
                .map(|entry| (entry.task, entry))
                .collect();
            bar.suspend(|| self.handle_ended_tasks(&entries))?;
            let (total, work_done) = self.trials().fold((0, 0), |(total, sum), task| {
                (total + 1, sum + self.work_done(task))
            });
            let ended = self
                .trials()
                .filter(|task| !self.watched.contains_key(task))
                .count() as u64;
            let counts = format!("{ended}/{total} trials ended{}", under_way(&entries));
            let line = format!("{counts}; {}", counted(work_done, self.schedule.unit));
            if bar.is_hidden() && (counts != last_counts || last_line.elapsed() >= LINE_EVERY) {
                eprintln!("{line}");
                (last_line, last_counts) = (Instant::now(), counts);
            }
            bar.set_length(total);
            bar.set_position(ended);
            bar.set_message(line);
        }
        Ok(())
    }

    /// Deals with each watched task that is no longer live.
    fn handle_ended_tasks(&mut self, entries: &BTreeMap<Task, Entry>) -> Result<()> {
        self.look_for_store()?;
        let has_left = |task: &&Task| !entries.get(task).is_some_and(Entry::is_live);
        let (left, mut again) = (
            Vec::from_iter(self.watched.keys().filter(has_left).copied()),
            Vec::new(),
        );
        for task in left {
            let (status, work_done, entry) =
                (self.status(task)?, self.work_done(task), entries.get(&task));
            let (name, state) = (
                self.name(task),
                entry.map_or("gone from the queue", |entry| &entry.state),
            );
            let is_planned =
                task == Task::Preparation || self.trials().any(|planned| planned == task);
            let Some(watched) = self.watched.get_mut(&task) else {
                continue;
            };
            let log = queue::log_of(self.order, task, watched.job);
            watched.fruitless_starts = if work_done > watched.work_done {
                0
            } else {
                watched.fruitless_starts + 1
            };
            // A preparation that fails by itself would do so again.
            let is_worth_another = entry.is_some_and(Entry::was_cut_off)
                && watched.fruitless_starts < FRUITLESS_STARTS
                && (task != Task::Preparation || state != "FAILED");
            match status {
                _ if !is_planned || status.is_some_and(TrialStatus::is_finished) => {}
                _ if state == "COMPLETED"
                    && watched.completed.get_or_insert_with(Instant::now).elapsed() < LAG =>
                {
                    continue;
                }
                Some(TrialStatus::Failed) if state == "FAILED" => {
                    eprintln!("{name} FAILED; see {}", log.display())
                }
                _ if is_worth_another && task == Task::Preparation => {
                    eprintln!("{name} was cut off ({state})");
                    // The queued trials depend on the job that has just ended, so resubmit them
                    // too.
                    super::cancel(self.order)?;
                    self.watched.retain(|task, _| *task == Task::Preparation);
                    return self.submit([task].into_iter().chain(self.trials()).collect());
                }
                _ if is_worth_another => {
                    eprintln!("{name} was cut off ({state})");
                    again.push(task);
                    continue;
                }
                _ if task == Task::Preparation => {
                    let said = std::fs::read(&log)
                        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
                        .unwrap_or_default();
                    let last: Vec<&str> = said.lines().rev().take(10).collect();
                    super::cancel(self.order)?;
                    bail!(
                        "{name} did not finish ({state}); see {}. If that is missing, the nodes cannot reach the folder.\n{}",
                        log.display(),
                        Vec::from_iter(last.into_iter().rev()).join("\n")
                    );
                }
                _ if state == "CANCELLED" || entry.is_none() => {}
                _ => eprintln!("{name} did not finish ({state}); see {}", log.display()),
            }
            self.watched.remove(&task);
        }
        self.submit(again)
    }
}

/// Such as ", 2 running, 6 pending (Resources)".
fn under_way(entries: &BTreeMap<Task, Entry>) -> String {
    let mut states = BTreeMap::<&str, (usize, &str)>::new();
    for entry in entries.values().filter(|entry| entry.is_live()) {
        if entry.task == Task::Preparation {
            return format!(", the preparation is {}", entry.state.to_lowercase());
        }
        states.entry(&entry.state).or_insert((0, &entry.reason)).0 += 1;
    }
    let words = states
        .into_iter()
        .rev()
        .map(|(state, (count, reason))| match (state, reason) {
            ("PENDING", reason) if reason != "None" => format!(", {count} pending ({reason})"),
            _ => format!(", {count} {}", state.to_lowercase()),
        });
    words.collect()
}
