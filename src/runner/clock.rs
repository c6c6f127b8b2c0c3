//! The clock that a trial's budget and speed are measured on: its time, and its processor time.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::fuzzer::Pace;
use crate::oracle::Compiler;
use crate::process::usage;
use crate::record::{Budget, CpuUse};
use crate::store::ResumePoint;
use crate::util::clock;

/// How often the processor is sampled. It is a multiple of no other timer's period, so the samples
/// do not keep meeting a thread that has just woken.
const TICK: Duration = Duration::from_millis(43);

/// Pauses while a hang is being confirmed, which stops every job, and while coverage is measured.
/// Neither should count against a fuzzer's budget or speed.
pub struct TrialClock<'a> {
    compiler: &'a dyn Compiler,
    budget: Budget,
    counts_cpu: bool,
    pace: Arc<Pace>,
    /// What the trial had used before it was resumed.
    before: ResumePoint,
    state: Mutex<State>,
}

/// The time that a trial has used.
#[derive(Clone, Copy)]
pub struct Spent {
    pub seconds: f64,
    pub cpu: Option<CpuUse>,
}

struct State {
    last: Reading,
    is_paused: bool,
    /// These three are counted from the clock's start, and are in seconds.
    wall: f64,
    cpu: f64,
    cpu_wanted: Option<f64>,
}

struct Reading {
    at: Instant,
    confirming: Duration,
    cpu: Duration,
}

impl Reading {
    fn now(compiler: &dyn Compiler, counts_cpu: bool) -> Self {
        Self {
            cpu: if counts_cpu {
                usage::total()
            } else {
                Duration::ZERO
            },
            at: clock::now(),
            confirming: compiler.time_confirming(),
        }
    }
}

impl<'a> TrialClock<'a> {
    /// The clock stands still until [`TrialClock::run_during`].
    pub fn new(
        compiler: &'a dyn Compiler,
        budget: Budget,
        counts_cpu: bool,
        pace: Arc<Pace>,
        before: ResumePoint,
    ) -> Self {
        Self {
            compiler,
            budget,
            counts_cpu,
            pace,
            before,
            state: Mutex::new(State {
                last: Reading::now(compiler, counts_cpu),
                is_paused: true,
                wall: 0.0,
                cpu: 0.0,
                cpu_wanted: None,
            }),
        }
    }

    /// Meanwhile another thread samples the processor and paces the fuzzer, so that the deadline
    /// comes whatever `work` is waiting for.
    pub fn run_during<T>(&self, work: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            let (_working, done) = crossbeam_channel::bounded::<()>(0);
            if self.counts_cpu {
                usage::count_orphans();
                scope.spawn(move || {
                    let (mut sampler, mut sampled_at) = (usage::Sampler::default(), 0.0);
                    while done.recv_timeout(TICK).is_err_and(|wait| wait.is_timeout()) {
                        sampled_at = self.count_sample(sampler.sample(), sampled_at);
                    }
                });
            }
            self.while_paused_is(false, work)
        })
    }

    pub fn paused_for<T>(&self, work: impl FnOnce() -> T) -> T {
        self.while_paused_is(true, work)
    }

    fn while_paused_is<T>(&self, is_paused: bool, work: impl FnOnce() -> T) -> T {
        let was_paused = std::mem::replace(&mut self.advanced().is_paused, is_paused);
        let result = work();
        self.advanced().is_paused = was_paused;
        result
    }

    pub fn spent(&self) -> Spent {
        let state = self.advanced();
        // A trial that began before processor time was recorded has no total.
        let cpu_before = match self.before.programs {
            0 => Some(CpuUse::default()),
            _ => self.before.cpu,
        };
        let cpu = cpu_before.map(|before| CpuUse {
            cpu_seconds: before.cpu_seconds + state.cpu,
            cpu_wanted_seconds: [before.cpu_wanted_seconds, state.cpu_wanted]
                .into_iter()
                .flatten()
                .reduce(|before, since| before + since),
        });
        Spent {
            seconds: self.before.seconds + state.wall,
            cpu: cpu.filter(|_| self.counts_cpu),
        }
    }

    /// Whether the deadline has passed. If so, this also stops the fuzzer.
    pub fn is_late(&self) -> bool {
        let Spent { seconds, cpu } = self.spent();
        let is_late = match self.budget {
            Budget::Programs(_) | Budget::UntilStopped => false,
            Budget::Time(time) => seconds >= time.as_secs_f64(),
            Budget::Cpu(time) => cpu.is_some_and(|cpu| cpu.cpu_seconds >= time.as_secs_f64()),
        };
        if is_late {
            self.pace.end();
        }
        is_late
    }

    /// Takes a count of `runnable` threads to stand for the time since the sample at `earlier`, and
    /// paces the fuzzer. Returns the time of this sample.
    fn count_sample(&self, runnable: Option<usize>, earlier: f64) -> f64 {
        let (mut state, jobs) = (self.advanced(), self.compiler.jobs());
        let State { wall, cpu, .. } = *state;
        if let Some(runnable) = runnable {
            *state.cpu_wanted.get_or_insert(0.0) += runnable.min(jobs) as f64 * (wall - earlier);
        }
        drop(state);
        // Threads, such as a model's or those of an outside generator, could otherwise give a row
        // more cores than `--jobs`. Its fuzzer waits until the excess has been made up for.
        let is_ahead = matches!(self.budget, Budget::Time(_)) && cpu > jobs as f64 * wall;
        self.pace.hold(is_ahead);
        self.is_late();
        wall
    }

    /// The state, with the time since the last reading added to it.
    fn advanced(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let mut now = Reading::now(self.compiler, self.counts_cpu);
        now.cpu = now.cpu.max(state.last.cpu);
        let passed = now.at - state.last.at;
        let counted = passed.saturating_sub(now.confirming.saturating_sub(state.last.confirming));
        if !state.is_paused && !counted.is_zero() {
            let used = now.cpu - state.last.cpu;
            state.wall += counted.as_secs_f64();
            state.cpu += used.as_secs_f64() * counted.div_duration_f64(passed);
        }
        state.last = now;
        state
    }
}
