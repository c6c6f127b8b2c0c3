//! The trial loop, against a fake compiler and a fuzzer whose programs are numbers.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;
use tempfile::TempDir;

use super::Judging;
use super::clock::TrialClock;
use super::tracker::Tracker;
use super::trial::Trial;
use crate::corpus::Seed;
use crate::fuzzer::{Attempt, Candidate, Fuzzer, JudgedProgram, Pace, ProgramQueue};
use crate::oracle::{Compiler, Internals, Judgement};
use crate::process::Slots;
use crate::record::{
    Budget, Discard, Novelty, Outcome, Program, Record, TrialEnd, TrialStatus, Verdict,
};
use crate::store::{Findings, TrialFolder};
use crate::suite::{Capabilities, FuzzerSchema, FuzzerSettings, SuiteFile};

/// Accepts an even number and rejects an odd one. Any other text is an ICE, whose signature is the
/// first word.
struct FakeCompiler {
    jobs: usize,
    /// A program on which the compiler itself cannot run, as if the disk were full.
    fails_on: Option<&'static str>,
    compiles: AtomicU64,
}

impl FakeCompiler {
    fn new(jobs: usize) -> Self {
        Self {
            jobs,
            fails_on: None,
            compiles: AtomicU64::new(0),
        }
    }
}

impl Compiler for FakeCompiler {
    fn judge(&self, program: &Program, _: Internals, _: bool) -> Result<Vec<Judgement>> {
        let text = &*program.text;
        ensure!(self.fails_on != Some(text), "the disk is full");
        self.compiles.fetch_add(1, Ordering::Relaxed);
        let verdict = match text.parse::<u64>() {
            Ok(number) => {
                // So that workers finish out of order.
                std::thread::sleep(Duration::from_micros(number * 7919 % 500));
                Verdict::new(
                    [Outcome::Accepted, Outcome::Rejected][number as usize % 2],
                    None,
                )
            }
            Err(_) => Verdict::new(
                Outcome::Ice,
                text.split(' ').next().map(|word| format!("ice: {word}")),
            ),
        };
        Ok(vec![Judgement {
            verdict,
            elapsed: Duration::ZERO,
            stderr: String::new(),
            command: String::new(),
        }])
    }

    fn name(&self, _: usize) -> &str {
        "fake"
    }

    fn jobs(&self) -> usize {
        self.jobs
    }

    fn time_confirming(&self) -> Duration {
        Duration::ZERO
    }
}

/// Counts up from 0, and adds 1,000 for each accepted program that it has been told of.
#[derive(Default)]
struct Counter {
    attempts: u64,
    accepted: u64,
}

impl Fuzzer for Counter {
    fn next(&mut self, _: u64) -> Result<Option<Attempt>> {
        self.attempts += 1;
        Ok(Some(attempt(
            &(self.attempts - 1 + 1000 * self.accepted).to_string(),
        )))
    }

    fn feedback(&mut self, judged: &JudgedProgram) {
        self.accepted += u64::from(judged.verdict.outcome == Outcome::Accepted);
    }
}

/// Gives these programs and then no more. It panics at the text "panic".
struct Scripted(std::slice::Iter<'static, &'static str>);

impl Fuzzer for Scripted {
    fn next(&mut self, _: u64) -> Result<Option<Attempt>> {
        Ok(self
            .0
            .next()
            .inspect(|text| assert_ne!(**text, "panic", "on purpose"))
            .map(|text| attempt(text)))
    }
}

/// Every program's parent is the one seed.
fn attempt(text: &str) -> Attempt {
    let program = Program::default().with_text(text.to_owned());
    Ok(Candidate {
        program,
        parent: Some(0),
        ..Candidate::default()
    })
    .into()
}

#[derive(Clone, Serialize)]
struct Settings {
    takes_feedback: bool,
}

impl FuzzerSettings for Settings {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            takes_feedback: self.takes_feedback,
            ..Capabilities::default()
        }
    }
}

/// One trial's folder. Each call of `run` begins or resumes the trial.
struct Fixture {
    root: TempDir,
    budget: Budget,
    takes_feedback: bool,
}

impl Fixture {
    fn new(programs: u64) -> Self {
        Self {
            root: tempfile::tempdir().unwrap(),
            budget: Budget::Programs(programs),
            takes_feedback: false,
        }
    }

    fn with_feedback(programs: u64) -> Self {
        Self {
            takes_feedback: true,
            ..Self::new(programs)
        }
    }

    fn folder(&self) -> TrialFolder {
        TrialFolder::new(self.root.path().join("trial"))
    }

    fn findings(&self) -> Findings {
        Findings::new(self.root.path().join("findings"), vec!["fake".into()])
    }

    fn run(&self, fuzzer: impl Fuzzer, compiler: &FakeCompiler) -> TrialEnd {
        let schema = FuzzerSchema {
            name: "fake",
            keys: Vec::new(),
            defaults: Box::new(Settings {
                takes_feedback: self.takes_feedback,
            }),
        };
        let suite = SuiteFile::of_text("[[fuzzer]]\nkind = 'fake'")
            .suite(&[&schema])
            .unwrap();
        let seeds = [Seed {
            name: "seed.rs".into(),
            program: Program::default().with_text("old crash".into()),
            crash_test: false,
            original_holes: None,
            language: Default::default(),
        }];
        let (tracker, known) = (Tracker::new(&suite, 0..1, 1), Default::default());
        tracker.begin(0, 1);
        let trial = Trial {
            row: &suite.fuzzers[0],
            number: 1,
            budget: self.budget,
            counts_cpu: self.budget.is_timed(),
            drawing: None,
            judging: &Judging::new(compiler, &seeds, None, &known),
            coverage: None,
            folder: &self.folder(),
            findings: &self.findings(),
            cache_entry: None,
            tracker: &tracker,
        };
        let pace = Pace::new(Arc::new(Slots::new(compiler.jobs)), self.budget.is_timed());
        let queue = ProgramQueue::new(Box::new(fuzzer), pace);
        let status = trial.run(queue, Default::default()).unwrap();
        self.folder()
            .end()
            .unwrap()
            .filter(|end| end.status == status)
            .unwrap()
    }

    fn records(&self) -> Vec<Record> {
        self.folder()
            .records()
            .unwrap()
            .map(Result::unwrap)
            .collect()
    }

    fn numbers(&self) -> Vec<u64> {
        let number = |record| self.folder().program(record).unwrap().parse().unwrap();
        self.records().iter().map(number).collect()
    }
}

#[test]
fn a_trial_stores_its_budget_of_programs_in_order_at_any_jobs() {
    for jobs in [1, 4] {
        let (fixture, compiler) = (Fixture::new(50), FakeCompiler::new(jobs));
        let end = fixture.run(Counter::default(), &compiler);
        assert_eq!((end.status, end.programs), (TrialStatus::Complete, 50));
        assert_eq!(compiler.compiles.into_inner(), 50);
        // A fuzzer that takes no feedback is given none, so it only counts.
        assert_eq!(fixture.numbers(), Vec::from_iter(0..50));
        for (index, record) in (0..).zip(fixture.records()) {
            let is_accepted = record.verdict.outcome == Outcome::Accepted;
            assert_eq!((record.index, is_accepted), (index, index % 2 == 0));
        }
    }
}

#[test]
fn repeats_are_counted_apart_and_a_fuzzer_may_run_out() {
    let fixture = Fixture::new(50);
    let end = fixture.run(
        Scripted(["1", "1", "1", "2", "1"].iter()),
        &FakeCompiler::new(2),
    );
    assert_eq!(
        (end.status, fixture.numbers()),
        (TrialStatus::Exhausted, vec![1, 2])
    );
    assert_eq!(
        fixture.records()[1].discards,
        [(Discard::Duplicate, 2)].into()
    );
    assert_eq!(end.discards, [(Discard::Duplicate, 1)].into());
}

#[test]
fn a_crash_that_the_seed_has_too_is_inherited_and_the_first_of_each_is_filed() {
    let fixture = Fixture::new(4);
    fixture.run(
        Scripted(["0", "old one", "new one", "new two"].iter()),
        &FakeCompiler::new(2),
    );
    let novelties: Vec<_> = fixture.records().iter().map(Record::novelty).collect();
    assert_eq!(
        novelties,
        [
            None,
            Some(Novelty::Inherited),
            Some(Novelty::New),
            Some(Novelty::New)
        ]
    );
    let (_, evidence) = fixture.findings().get("ice: new").unwrap();
    assert_eq!(
        (&*evidence.program, evidence.parent.as_deref()),
        ("new one", Some("old crash"))
    );
    assert_eq!(fixture.findings().all().len(), 2);
}

/// What [`Counter`] generates when each batch of 32 programs has 16 accepted.
fn counted_with_feedback(programs: u64) -> Vec<u64> {
    (0..programs)
        .map(|index| index + 16_000 * (index / 32))
        .collect()
}

#[test]
fn feedback_comes_after_every_32_programs_at_any_jobs() {
    for jobs in [1, 4] {
        let fixture = Fixture::with_feedback(100);
        fixture.run(Counter::default(), &FakeCompiler::new(jobs));
        assert_eq!(fixture.numbers(), counted_with_feedback(100));
    }
}

#[test]
fn a_failed_trial_resumes_with_the_same_feedback_and_compiles_nothing_twice() {
    // In the first batch, at the start of the second, and in the middle of the third.
    for (fails_on, kept) in [("5", 5), ("16032", 32), ("32070", 70)] {
        let fixture = Fixture::with_feedback(100);
        let failing = FakeCompiler {
            fails_on: Some(fails_on),
            ..FakeCompiler::new(1)
        };
        let end = fixture.run(Counter::default(), &failing);
        assert_eq!(
            (end.status, end.programs, end.error.as_deref()),
            (TrialStatus::Failed, kept, Some("the disk is full"))
        );
        let compiler = FakeCompiler::new(3);
        assert_eq!(
            fixture.run(Counter::default(), &compiler).status,
            TrialStatus::Complete
        );
        assert_eq!(fixture.numbers(), counted_with_feedback(100));
        assert_eq!(compiler.compiles.into_inner(), 100 - kept);
    }
}

#[test]
fn a_fuzzer_that_panics_fails_its_trial_and_keeps_its_programs() {
    let fixture = Fixture::new(50);
    let end = fixture.run(Scripted(["1", "2", "panic"].iter()), &FakeCompiler::new(2));
    assert_eq!(
        (end.status, fixture.numbers()),
        (TrialStatus::Failed, vec![1, 2])
    );
    assert!(end.error.unwrap().contains("on purpose"));
}

#[test]
fn no_compile_starts_after_the_deadline() {
    let fixture = Fixture {
        budget: Budget::Time(Duration::ZERO),
        ..Fixture::new(0)
    };
    let compiler = FakeCompiler::new(2);
    let end = fixture.run(Counter::default(), &compiler);
    assert_eq!((end.status, end.programs), (TrialStatus::Complete, 0));
    assert_eq!(compiler.compiles.into_inner(), 0);
}

/// Takes this long over its one attempt, and then fails.
struct Stalling(Duration);

impl Fuzzer for Stalling {
    fn next(&mut self, _: u64) -> Result<Option<Attempt>> {
        std::thread::sleep(self.0);
        anyhow::bail!("too late")
    }
}

#[test]
fn an_attempt_that_outlasts_the_deadline_cannot_fail_the_trial_and_its_time_is_recorded() {
    let fixture = Fixture {
        budget: Budget::Time(Duration::from_millis(300)),
        ..Fixture::new(0)
    };
    let end = fixture.run(Stalling(Duration::from_secs(2)), &FakeCompiler::new(1));
    assert_eq!((end.status, end.programs), (TrialStatus::Complete, 0));
    assert!(end.seconds > 1.0, "{end:?}");
}

#[test]
fn a_trial_that_is_ahead_of_its_cores_gets_no_more_programs() {
    // With no jobs, any use of the processor is too much, however few cores the machine has.
    let (compiler, budget) = (FakeCompiler::new(0), Budget::Time(Duration::from_secs(3)));
    let pace = Pace::new(Arc::new(Slots::new(1)), true);
    let mut queue = ProgramQueue::new(Box::new(Counter::default()), Arc::clone(&pace));
    let clock = TrialClock::new(&compiler, budget, true, pace, Default::default());
    let mut last_program_at = 0.0;
    clock.run_during(|| {
        while queue.next(1).unwrap().is_some() {
            last_program_at = clock.spent().seconds;
        }
    });
    assert!(
        last_program_at < 2.5 && clock.is_late(),
        "{last_program_at}"
    );
}
