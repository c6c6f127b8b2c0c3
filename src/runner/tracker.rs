//! A run's progress on stderr: a bar on a terminal, and lines everywhere.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

use crate::record::{Budget, CpuUse, Record, TrialEnd, TrialStatus};
use crate::suite::Suite;
use crate::util::{progress, text};

const BAR_STEPS: f64 = 1000.0;
/// How often a long trial prints a progress line when there is no terminal.
const LINE_EVERY: Duration = Duration::from_secs(60);

pub struct Tracker {
    names: Vec<String>,
    trials: Vec<u32>,
    budget: Budget,
    /// For each fuzzer, the most programs of a trial.
    limits: Vec<Option<u64>>,
    has_coverage: bool,
    bar: ProgressBar,
    state: Mutex<State>,
}

/// How many trials a fuzzer has left, and how long its earlier ones took.
struct Pace {
    left: u32,
    /// The number of trials that this process ran; `seconds` is their total time.
    timed: u32,
    seconds: f64,
}

struct State {
    /// For each fuzzer that runs.
    paces: BTreeMap<usize, Pace>,
    fuzzer: usize,
    trial: u32,
    programs: u64,
    measured: u64,
    cpu: Option<CpuUse>,
    started: Instant,
    last_line: Instant,
}

impl Tracker {
    /// Each of `fuzzers` has up to `trials_each` to run here.
    pub fn new(suite: &Suite, fuzzers: impl Iterator<Item = usize>, trials_each: u32) -> Self {
        let bar = progress::styled("", BAR_STEPS as u64, "[{bar:24}] {wide_msg}");
        let (paces, now) = (
            fuzzers
                .map(|fuzzer| {
                    (
                        fuzzer,
                        Pace {
                            left: suite.fuzzers[fuzzer].trials(trials_each),
                            timed: 0,
                            seconds: 0.0,
                        },
                    )
                })
                .collect(),
            Instant::now(),
        );
        Self {
            names: suite.fuzzers.iter().map(|row| row.name.clone()).collect(),
            trials: suite
                .fuzzers
                .iter()
                .map(|row| row.trials(suite.trials))
                .collect(),
            budget: suite.budget,
            limits: suite
                .fuzzers
                .iter()
                .map(|row| row.program_limit(suite.budget))
                .collect(),
            has_coverage: suite.coverage.enabled,
            bar,
            state: Mutex::new(State {
                paces,
                fuzzer: 0,
                trial: 0,
                programs: 0,
                measured: 0,
                cpu: None,
                started: now,
                last_line: now,
            }),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin(&self, fuzzer: usize, trial: u32) {
        let (mut state, now) = (self.state(), Instant::now());
        (
            state.fuzzer,
            state.trial,
            state.programs,
            state.measured,
            state.started,
            state.last_line,
        ) = (fuzzer, trial, 0, 0, now, now);
        state.cpu = None;
        self.draw(&state);
    }

    /// Counts the work that the current trial had done before it was resumed.
    pub fn resume(&self, programs: u64, measured: u64, seconds: f64) {
        let mut state = self.state();
        let spent = Duration::try_from_secs_f64(seconds).unwrap_or_default();
        (state.programs, state.measured) = (programs, measured);
        state.started = state.started.checked_sub(spent).unwrap_or(state.started);
        if programs > 0 {
            self.say(&format!("{} so far, going on", self.heading(&state)));
        }
    }

    /// `cpu` is the trial's processor time up to this program.
    pub fn advance(&self, cpu: Option<CpuUse>) {
        self.count(|state| (state.programs, state.cpu) = (state.programs + 1, cpu));
    }

    pub fn measured(&self) {
        self.count(|state| state.measured += 1);
    }

    fn count(&self, step: impl FnOnce(&mut State)) {
        let mut state = self.state();
        step(&mut state);
        let message = self.draw(&state);
        if self.bar.is_hidden() && state.last_line.elapsed() >= LINE_EVERY {
            state.last_line = Instant::now();
            self.say(&message);
        }
    }

    pub fn found(&self, record: &Record) {
        if let (Some(novelty), Some(signature)) = (record.novelty(), &record.verdict.signature)
            && !record.verdict.known
        {
            self.say(&format!(
                "{} found ({}) {signature}",
                record.fuzzer,
                novelty.name()
            ));
        }
    }

    pub fn end(&self, end: &TrialEnd) {
        let mut state = self.state();
        // Wall-clock time, since a trial's own seconds leave out the measuring of coverage.
        let (fuzzer, took) = (state.fuzzer, state.started.elapsed().as_secs_f64());
        state.paces.entry(fuzzer).and_modify(|pace| {
            (pace.left, pace.timed, pace.seconds) =
                (pace.left - 1, pace.timed + 1, pace.seconds + took)
        });
        let eta = eta(self.seconds_left(&state, took));
        let remark = match end.status {
            TrialStatus::Complete => eta,
            TrialStatus::Exhausted => format!(", nothing more to give{eta}"),
            TrialStatus::Interrupted => ", interrupted".to_owned(),
            TrialStatus::Failed => {
                format!(", FAILED: {}", end.error.as_deref().unwrap_or_default())
            }
        };
        let measuring = match self.has_coverage {
            true => format!(", measured in {:.1} s", (took - end.seconds).max(0.0)),
            false => String::new(),
        };
        let cpu = end.cpu.map_or(String::new(), |cpu| {
            format!(" and {:.1} s of processor time", cpu.cpu_seconds)
        });
        self.say(&format!(
            "{} in {:.1} s{cpu}{measuring}{remark}",
            self.heading(&state),
            end.seconds
        ));
        if let Some(share) = end.cpu_share().filter(|_| end.was_starved(self.budget)) {
            self.say(&format!(
                "warning: that trial was starved: it got {:.0}% of the processor time that it wanted; \
                 free the machine, lower --jobs, or use `budget.cpu`",
                100.0 * share
            ));
        }
    }

    /// Reports a trial that need not run, because it is already finished or cached.
    pub fn skipped(&self, end: &TrialEnd, why: &str) {
        let mut state = self.state();
        let fuzzer = state.fuzzer;
        state.programs = end.programs;
        state.paces.entry(fuzzer).and_modify(|pace| pace.left -= 1);
        self.say(&format!("{}, {why}", self.heading(&state)));
    }

    fn say(&self, line: &str) {
        use std::io::Write;
        // Unlike `eprintln!`, this does not panic if the terminal has closed.
        self.bar
            .suspend(|| drop(writeln!(std::io::stderr(), "{line}")));
    }

    fn heading(&self, state: &State) -> String {
        let programs = text::counted(state.programs, "program");
        format!(
            "trial {}/{} {}: {programs}",
            state.trial, self.trials[state.fuzzer], self.names[state.fuzzer]
        )
    }

    fn draw(&self, state: &State) -> String {
        let elapsed = state.started.elapsed().as_secs_f64();
        let (steps, done) = match self.has_coverage {
            true => (2, state.programs + state.measured),
            false => (1, state.programs),
        };
        let projected = match (self.budget, self.limits[state.fuzzer]) {
            (Budget::Time(time), _) => time.as_secs_f64(),
            (Budget::Cpu(time), _) => match state.cpu.filter(|cpu| cpu.cpu_seconds > 0.0) {
                Some(cpu) => elapsed * time.as_secs_f64() / cpu.cpu_seconds,
                None => time.as_secs_f64(),
            },
            (_, None) => elapsed,
            (_, Some(count)) => elapsed * (steps * count) as f64 / done.max(1) as f64,
        };
        let spent = state.paces.values().map(|pace| pace.seconds).sum::<f64>() + elapsed;
        let left = (self.seconds_left(state, projected) - elapsed).max(0.0);
        let measured = match self.has_coverage {
            true => format!(", {} measured", state.measured),
            false => String::new(),
        };
        let message = self.heading(state) + &measured + &eta(left);
        self.bar
            .set_position((BAR_STEPS * spent / (spent + left)) as u64);
        self.bar.set_message(message.clone());
        message
    }

    /// Fuzzers differ a hundredfold in speed, so each is estimated from its own past trials. A
    /// fuzzer with none is assumed to take `current` seconds, like the trial now running.
    fn seconds_left(&self, state: &State, current: f64) -> f64 {
        let left = |pace: &Pace| {
            f64::from(pace.left)
                * if pace.timed == 0 {
                    current
                } else {
                    pace.seconds / f64::from(pace.timed)
                }
        };
        state.paces.values().map(left).sum()
    }
}

fn eta(seconds: f64) -> String {
    match seconds.round() as u64 {
        0 => String::new(),
        seconds => format!(
            ", ETA {}",
            humantime::format_duration(Duration::from_secs(seconds))
        ),
    }
}
