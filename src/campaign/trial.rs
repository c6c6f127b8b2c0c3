//! One trial: the fuzzer generates on this thread while workers compile what it has given.

use anyhow::{Error, Result};

use super::clock::Clock;
use super::in_order;
use super::judging::Judging;
use super::measuring::{Judged, Measuring, STRETCH_BYTES, Yardstick};
use super::recall::Recall;
use super::tracker::Tracker;
use crate::error::Interrupted;
use crate::fuzzer::{Candidate, Descendant, Setup, Supplied, Supply};
use crate::oracle::{Internals, Judgement, Oracle};
use crate::record::{Discards, OtherVerdict, Record, TrialEnd, TrialStatus};
use crate::store::{self, Evidence, KeptTrial, Store, TrialFolder, TrialWriter};
use crate::suite::{Budget, Kind};

/// A model gives its programs in bursts. With room for them it never waits for the compiler.
const MODEL_QUEUE: usize = 128;

pub struct Trial<'a> {
    pub setup: &'a Setup<'a>,
    /// The fuzzer's place in the manifest.
    pub position: usize,
    pub number: u32,
    pub budget: Budget,
    pub judging: &'a Judging<'a>,
    pub oracle: &'a Oracle,
    pub coverage: Option<&'a Yardstick<'a>>,
    pub store: &'a Store,
    /// If later runs may reuse the trial.
    pub kept: Option<&'a KeptTrial>,
    pub tracker: &'a Tracker,
}

struct Compiled {
    record: Record,
    packed: Vec<u8>,
    candidate: Candidate,
    /// For each compiler.
    judgements: Vec<Judgement>,
}

/// How far a trial has come.
#[derive(Default)]
struct Progress {
    programs: u64,
    last_verdict: f64,
    ran_dry: bool,
    /// Time ran out with programs still waiting.
    was_cut: bool,
    /// The trial's own, which ends it.
    error: Option<Error>,
    unmeasured: Vec<Judged>,
}

impl Trial<'_> {
    /// Goes on from what the trial's folder holds. Only a failure to store results is an error. Any
    /// other is recorded as the trial's own.
    pub fn run(&self, mut supply: Supply) -> Result<TrialStatus> {
        let folder = self.store.trial(self.position, self.number);
        let mut writer = folder.open()?;
        let (past, is_guided) = (writer.past, self.setup.row.is_guided());
        let mut measuring = self
            .coverage
            .map(|yardstick| {
                Measuring::new(yardstick, folder.open_coverage(past.programs)?, is_guided)
            })
            .transpose()?;
        self.tracker.resume(
            past.programs,
            measuring.as_ref().map_or(0, Measuring::measured),
            past.seconds,
        );
        let mut progress = Progress {
            programs: past.programs,
            last_verdict: past.seconds,
            ..Progress::default()
        };
        progress.error = self
            .catch_up(&folder, &mut supply, &mut measuring, &mut progress)
            .err();
        let mut clock = Clock::start(self.oracle, past.seconds);
        let limit = self.budget.programs_for(self.setup.row).unwrap_or(u64::MAX);
        let mut goes_on = progress.error.is_none();
        while goes_on {
            let end = measuring
                .as_ref()
                .map_or(limit, |measuring| limit.min(measuring.end_of_stretch()));
            self.fuzz_until(end, &mut supply, &mut writer, &clock, &mut progress)?;
            goes_on = progress.programs < limit
                && !progress.ran_dry
                && progress.error.is_none()
                && !self.is_late(&clock);
            if let Some(measuring) = &mut measuring {
                let stretch = std::mem::take(&mut progress.unmeasured);
                // A stretch that was cut short is measured again on a resume, when it is whole.
                let measured = clock.paused_for(|| {
                    measuring.measure(stretch, &mut supply, self.tracker)?;
                    if goes_on { measuring.save() } else { Ok(()) }
                });
                progress.error = progress.error.or(measured.err());
                goes_on &= progress.error.is_none();
            }
        }
        let end = self.ending(progress, &mut supply, &clock);
        measuring.map_or(Ok(()), Measuring::end)?;
        writer.end(&end)?;
        if end.status.is_finished() {
            folder.forget_measurements();
            self.kept.inspect(|kept| kept.keep(&folder));
        }
        self.tracker.end(&end);
        Ok(end.status)
    }

    /// Takes the fuzzer, and the coverage, through the records that the trial already has.
    fn catch_up(
        &self,
        folder: &TrialFolder,
        supply: &mut Supply,
        measuring: &mut Option<Measuring>,
        progress: &mut Progress,
    ) -> Result<()> {
        let (mut recall, mut rewarded, mut bytes) =
            (Recall::new(folder, self.judging.seeds), Vec::new(), 0);
        for record in folder.records()? {
            let record = record?;
            supply.pass_over(&record)?;
            let Some(measuring) = measuring else { continue };
            let count = record.index + 1;
            if count <= measuring.measured() {
                if measuring.was_rewarded(record.index) {
                    rewarded.push(Judged::new(&record, recall.candidate(&record)?));
                }
                if count.is_multiple_of(measuring.stretch()) {
                    rewarded
                        .drain(..)
                        .for_each(|judged| supply.reward(judged.index, &judged.candidate));
                }
                continue;
            }
            let candidate = recall.candidate(&record)?;
            bytes += candidate.program.text.len();
            progress.unmeasured.push(Judged::new(&record, candidate));
            if count == measuring.end_of_stretch() || bytes >= STRETCH_BYTES {
                measuring.measure(
                    std::mem::take(&mut progress.unmeasured),
                    supply,
                    self.tracker,
                )?;
                measuring.save()?;
                bytes = 0;
            }
        }
        Ok(())
    }

    fn is_late(&self, clock: &Clock) -> bool {
        matches!(self.budget, Budget::Time(time) if clock.elapsed() >= time)
    }

    /// Generates, judges and stores programs until there are `end` of them.
    fn fuzz_until(
        &self,
        end: u64,
        supply: &mut Supply,
        writer: &mut TrialWriter,
        clock: &Clock,
        progress: &mut Progress,
    ) -> Result<()> {
        let has_model = self.setup.row.kind == Kind::Cloze;
        // What a model has begun by the deadline is lost, so under one it works ahead only by a
        // fraction of what it has already given.
        let wanted = |index: u64| match self.budget {
            Budget::Time(_) if has_model => (8 + index / 4).min(end - index),
            _ => end - index,
        };
        let is_late = || self.is_late(clock);
        let (mut fuzzer_error, mut bytes) = (None, 0);
        let tasks = (progress.programs..end).map_while(|index| {
            if self.coverage.is_some() && bytes >= STRETCH_BYTES {
                return None;
            }
            let next = supply
                .next(wanted(index), is_late)
                .map_err(|error| fuzzer_error = Some(error))
                .ok()?;
            progress.ran_dry = next.is_none() && !is_late();
            bytes += next.as_ref()?.candidate.program.text.len();
            Some((index, next?))
        });
        let jobs = self.oracle.jobs();
        let ahead = if has_model { MODEL_QUEUE } else { jobs };
        // A compile that began in time is seen through, or a hang could never be found.
        let compile = |(index, supplied)| {
            (!is_late())
                .then(|| self.compile(index, supplied, clock))
                .transpose()
        };
        let mut store_error = None;
        let worked = in_order(tasks, (jobs, ahead), compile, |compiled| {
            progress.was_cut |= compiled.is_none();
            // One that slipped in behind a program that was too late would leave a gap.
            let Some(mut compiled) = compiled.filter(|_| !progress.was_cut) else {
                return Ok(());
            };
            // The finding goes first: a program that has its record is never compiled again.
            writer.place(&mut compiled.record, &compiled.packed);
            let stored = self
                .file_findings(&compiled)
                .and_then(|()| writer.append(&compiled.record, &compiled.packed));
            progress.programs += 1;
            progress.last_verdict = progress.last_verdict.max(compiled.record.elapsed_seconds);
            if self.coverage.is_some() {
                progress
                    .unmeasured
                    .push(Judged::new(&compiled.record, compiled.candidate));
            }
            self.tracker.advance();
            stored.map_err(|error| Error::msg(store_error.insert(error).to_string()))
        });
        progress.error = worked.err().or(fuzzer_error);
        store_error.map_or(Ok(()), Err)
    }

    fn ending(&self, progress: Progress, supply: &mut Supply, clock: &Clock) -> TrialEnd {
        let seconds = match self.budget {
            // Waiting past the deadline for a program that is then dropped is not the fuzzer's time.
            Budget::Time(time) if self.is_late(clock) => {
                progress.last_verdict.max(time.as_secs_f64())
            }
            _ => clock.elapsed().as_secs_f64(),
        };
        let (status, error) = match progress.error {
            Some(error) if error.is::<Interrupted>() => (TrialStatus::Interrupted, None),
            Some(error) => (TrialStatus::Failed, Some(format!("{error:#}"))),
            None if progress.ran_dry && !progress.was_cut => (TrialStatus::Exhausted, None),
            None => (TrialStatus::Complete, None),
        };
        TrialEnd {
            status,
            programs: progress.programs,
            seconds,
            // Those that follow a program that was never compiled do not belong to the trial.
            discards: if progress.was_cut {
                Discards::new()
            } else {
                std::mem::take(&mut supply.discards)
            },
            error,
        }
    }

    fn compile(&self, index: u64, supplied: Supplied, clock: &Clock) -> Result<Compiled> {
        let Supplied {
            candidate,
            hash,
            discards,
            time,
        } = supplied;
        let parent = candidate.parent;
        let internals = if self.setup.writes_custom_mir() {
            Internals::Expected
        } else {
            Internals::Unwelcome
        };
        let (panel, is_deterministic) = (self.judging.panel, self.setup.row.is_deterministic());
        let mut judgements = panel.judge(&candidate.program, internals, is_deterministic)?;
        let mut verdicts = Vec::new();
        for (place, judgement) in judgements.iter_mut().enumerate() {
            verdicts.push(OtherVerdict {
                compiler: panel.oracles[place]
                    .settings
                    .name
                    .clone()
                    .unwrap_or_default(),
                inherited: self.judging.weigh(judgement, place, parent)?,
                verdict: judgement.verdict.clone(),
            });
        }
        let OtherVerdict {
            verdict, inherited, ..
        } = verdicts.remove(0);
        let record = Record {
            fuzzer: self.setup.row.name.clone(),
            trial: self.number,
            index,
            parent: parent.map(|seed| self.judging.seeds[seed].name.clone()),
            parent_index: candidate.nearer_parent.as_ref().map(|parent| parent.index),
            hole: candidate.hole,
            hash,
            inherited,
            verdict,
            other_compilers: verdicts,
            compiler: None,
            generate_seconds: time.as_secs_f64(),
            cached: candidate.cached,
            compile_seconds: judgements[0].elapsed.as_secs_f64(),
            elapsed_seconds: clock.elapsed().as_secs_f64(),
            discards,
            stored_at: (0, 0),
        };
        Ok(Compiled {
            record,
            packed: store::pack(&candidate.program)?,
            candidate,
            judgements,
        })
    }

    fn file_findings(&self, compiled: &Compiled) -> Result<()> {
        let Compiled {
            record,
            candidate,
            judgements,
            ..
        } = compiled;
        let masked =
            |seed: usize| Descendant::or_seed(&candidate.nearer_parent, &self.judging.seeds[seed]);
        for (place, fault) in record.faults() {
            let evidence = Evidence::new(
                &candidate.program,
                candidate.parent.map(masked),
                &judgements[place],
            );
            // A kept trial that lacks a finding is never reused.
            let _ = self
                .kept
                .map(|kept| kept.findings().offer(&fault, &evidence));
            if self.store.findings().offer(&fault, &evidence)? {
                self.tracker.found(&fault);
            }
        }
        Ok(())
    }
}
