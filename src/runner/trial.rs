//! One trial: the fuzzer generates on this thread while workers compile what it has given.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, Result};

use super::batch::{Batch, Room};
use super::clock::{Spent, TrialClock};
use super::drawing::Drawing;
use super::in_order;
use super::judging::Judging;
use super::measuring::{Measuring, SeedCoverage};
use super::pool::in_groups;
use super::stored_programs::StoredPrograms;
use super::tracker::Tracker;
use super::written_files::WatchedFiles;
use crate::fuzzer::{Candidate, Descendant, ProgramQueue, QueuedProgram};
use crate::oracle::{Internals, Judgement};
use crate::record::{Budget, Discards, OtherVerdict, Record, TrialEnd, TrialStatus, Undrawn};
use crate::store::{self, CachedTrial, Findings, TrialFolder, TrialWriter};
use crate::suite::FuzzerRow;
use crate::util::error::Interrupted;

/// How many programs may wait for the compiler when a fuzzer gives them in bursts. With this much
/// room, a model never has to stop.
const BURST_QUEUE: usize = 128;

pub struct Trial<'a> {
    pub row: &'a FuzzerRow,
    pub number: u32,
    pub budget: Budget,
    /// Whether records get the processor time, which a budget of programs does not need.
    pub counts_cpu: bool,
    pub drawing: Option<Drawing<'a>>,
    pub judging: &'a Judging<'a>,
    pub coverage: Option<&'a SeedCoverage<'a>>,
    pub folder: &'a TrialFolder,
    /// The findings of the whole run.
    pub findings: &'a Findings,
    /// The trial's entry in the cache, if later runs may reuse it.
    pub cache_entry: Option<&'a CachedTrial>,
    pub tracker: &'a Tracker,
}

struct Compiled {
    record: Record,
    packed: Vec<u8>,
    candidate: Candidate,
    /// One for each compiler.
    judgements: Vec<Judgement>,
}

/// How far a trial has come.
#[derive(Default)]
struct Progress {
    programs: u64,
    startup: Option<Duration>,
    is_exhausted: bool,
    /// Time ran out with programs still waiting.
    was_cut: bool,
    /// An error that ends this trial but not the run.
    error: Option<Error>,
    batch: Option<Batch>,
    watched: WatchedFiles,
}

impl Trial<'_> {
    /// Runs the trial, resuming from what its folder holds. Only a failure to store results is
    /// returned as an error. Any other error fails the trial, and is recorded in `end.json`.
    pub fn run(&self, mut queue: ProgramQueue, watched: WatchedFiles) -> Result<TrialStatus> {
        let mut writer = self.folder.open()?;
        let (resume_point, takes_feedback) =
            (writer.resume_point, self.row.capabilities().takes_feedback);
        let mut measuring = self
            .coverage
            .map(|seeds| {
                Measuring::new(
                    seeds,
                    self.folder.open_coverage(resume_point.programs)?,
                    takes_feedback,
                )
            })
            .transpose()?;
        self.tracker.resume(
            resume_point.programs,
            measuring.as_ref().map_or(0, Measuring::measured),
            resume_point.seconds,
        );
        let mut progress = Progress {
            programs: resume_point.programs,
            watched,
            batch: Batch::new(takes_feedback, measuring.is_some()),
            ..Progress::default()
        };
        self.judging
            .compiler
            .in_batches()
            .inspect(|own| own.begin_trial());
        let pace = Arc::clone(&queue.pace);
        let clock = TrialClock::new(
            self.judging.compiler,
            self.budget,
            self.counts_cpu,
            pace,
            resume_point,
        );
        // The clock is not yet running: this time was counted when the programs were first made.
        progress.error = self
            .catch_up(&mut queue, &mut measuring, &mut progress.batch, &clock)
            .err();
        let limit = self.row.program_limit(self.budget).unwrap_or(u64::MAX);
        if progress.error.is_none() && progress.programs < limit && !clock.is_late() {
            progress.error = queue.start_up().map(|time| progress.startup = time).err();
        }
        clock.run_during(|| {
            let mut goes_on = progress.error.is_none();
            while goes_on {
                self.fuzz_batch(limit, &mut queue, &mut writer, &clock, &mut progress)?;
                goes_on = progress.programs < limit
                    && !progress.is_exhausted
                    && progress.error.is_none()
                    && !clock.is_late();
                if let Some(batch) = &mut progress.batch {
                    let ended = self.end_batch(batch, goes_on, &mut queue, &mut measuring, &clock);
                    progress.error = progress.error.take().or(ended.err());
                    goes_on &= progress.error.is_none();
                }
            }
            anyhow::Ok(())
        })?;
        // Calls that the fuzzer began ahead of need must not run on while the trial is stored.
        queue.pace.end();
        let end = self.ending(progress, &mut queue, clock.spent());
        measuring.map_or(Ok(()), Measuring::end)?;
        writer.end(&end)?;
        if end.status.is_finished() {
            self.folder.forget_measurements();
            self.cache_entry
                .filter(|_| !end.was_starved(self.budget))
                .inspect(|cache_entry| cache_entry.save(self.folder));
        }
        self.tracker.end(&end);
        Ok(end.status)
    }

    /// Replays the trial's existing records to the fuzzer and to the coverage measurement.
    fn catch_up(
        &self,
        queue: &mut ProgramQueue,
        measuring: &mut Option<Measuring>,
        batch: &mut Option<Batch>,
        clock: &TrialClock,
    ) -> Result<()> {
        let mut stored = StoredPrograms::new(self.folder, self.judging.seeds);
        let first_needed = match measuring {
            Some(measuring) if !self.row.capabilities().takes_feedback => measuring.measured(),
            _ => 0,
        };
        for record in self.folder.records()? {
            let record = record?;
            queue.skip_stored(&record)?;
            let Some(batch) = batch.as_mut().filter(|_| record.index >= first_needed) else {
                continue;
            };
            let candidate = stored.candidate(&record)?;
            batch.push(record, candidate);
            if batch.room().is_full() {
                self.end_batch(batch, true, queue, measuring, clock)?;
            }
        }
        Ok(())
    }

    /// Measures the batch and feeds it back to the fuzzer. If the trial does not go on, the batch
    /// may have been cut short. It is then not saved, so that a resume measures it again when it is
    /// whole.
    fn end_batch(
        &self,
        batch: &mut Batch,
        goes_on: bool,
        queue: &mut ProgramQueue,
        measuring: &mut Option<Measuring>,
        clock: &TrialClock,
    ) -> Result<()> {
        let mut programs = batch.end();
        if let Some(measuring) = measuring {
            clock.paused_for(|| {
                match measuring.measure(&mut programs, self.tracker)? && goes_on {
                    true => measuring.save(),
                    false => Ok(()),
                }
            })?;
        }
        match goes_on && self.row.capabilities().takes_feedback {
            true => queue.feedback(&programs),
            false => Ok(()),
        }
    }

    /// Generates, judges and stores programs until the batch is full, or there are `limit` in all.
    fn fuzz_batch(
        &self,
        limit: u64,
        queue: &mut ProgramQueue,
        writer: &mut TrialWriter,
        clock: &TrialClock,
        progress: &mut Progress,
    ) -> Result<()> {
        let mut room = progress.batch.as_ref().map(Batch::room);
        let end = room.map_or(limit, |room| limit.min(progress.programs + room.programs));
        let works_in_batches = self.row.capabilities().works_in_batches;
        // Fills that are unfinished at a deadline are lost. So under a budget of time, a model
        // works ahead only by a fraction of what it has already given.
        let wanted = |index: u64| match works_in_batches && self.budget.is_timed() {
            true => (8 + index / 4).min(end - index),
            false => end - index,
        };
        let is_late = || clock.is_late();
        let mut fuzzer_error = None;
        let tasks = (progress.programs..end).map_while(|index| {
            if room.is_some_and(Room::is_full) {
                return None;
            }
            let next = queue.next(wanted(index));
            let next = (progress.watched.note_changes(self.folder).and(next))
                .map_err(|error| fuzzer_error = Some(error))
                .ok()?;
            progress.is_exhausted = next.is_none() && !is_late() && !queue.awaits_feedback();
            let queued = next?;
            if let Some(room) = &mut room {
                room.take(&queued.candidate);
            }
            Some((index, queued))
        });
        let compiler = self.judging.compiler;
        let (jobs, size) = (
            compiler.jobs(),
            compiler.in_batches().map_or(1, |own| own.batch_size()),
        );
        let ahead = if works_in_batches {
            BURST_QUEUE.div_ceil(size)
        } else {
            jobs
        };
        // A compile that began before the deadline may finish after it, or hangs would be missed.
        let compile = |group: Vec<_>| {
            let (programs, compiled) = (
                group.len(),
                if is_late() {
                    Vec::new()
                } else {
                    self.compile(group, clock)?
                },
            );
            Ok((compiled.len() < programs, compiled))
        };
        let mut store_error = None;
        let worked = in_order(
            in_groups(tasks, size),
            (jobs, ahead),
            compile,
            |(was_cut, compiled)| {
                // Once one program has missed the deadline, storing a later one would leave a gap.
                for mut compiled in compiled.into_iter().filter(|_| !progress.was_cut) {
                    // The finding is stored first, since a program that has its record is never compiled
                    // again.
                    writer.place(&mut compiled.record, &compiled.packed);
                    let stored = self
                        .file_findings(&compiled)
                        .and_then(|()| writer.append(&compiled.record, &compiled.packed));
                    progress.programs += 1;
                    self.tracker.advance(compiled.record.cpu);
                    if let Some(batch) = &mut progress.batch {
                        batch.push(compiled.record, compiled.candidate);
                    }
                    stored.map_err(|error| Error::msg(store_error.insert(error).to_string()))?;
                }
                progress.was_cut |= was_cut;
                Ok(())
            },
        );
        progress.error = worked.err().or(fuzzer_error);
        store_error.map_or(Ok(()), Err)
    }

    fn ending(&self, progress: Progress, queue: &mut ProgramQueue, spent: Spent) -> TrialEnd {
        let (status, error) = match progress.error {
            Some(error) if error.is::<Interrupted>() => (TrialStatus::Interrupted, None),
            Some(error) => (TrialStatus::Failed, Some(format!("{error:#}"))),
            None if progress.is_exhausted && !progress.was_cut => (TrialStatus::Exhausted, None),
            None => (TrialStatus::Complete, None),
        };
        TrialEnd {
            status,
            programs: progress.programs,
            seconds: spent.seconds,
            startup_seconds: progress.startup.map(|time| time.as_secs_f64()),
            cpu: spent.cpu,
            went_fresh: self.judging.compiler.why_it_went_fresh().map(String::from),
            instrumented_went_fresh: (self.coverage)
                .and_then(|seeds| seeds.meter.oracle.why_it_went_fresh().map(String::from)),
            // Discards that follow a program dropped at the deadline do not belong to the trial.
            discards: if progress.was_cut {
                Discards::new()
            } else {
                std::mem::take(&mut queue.discards)
            },
            tokens: queue.tokens.take().filter(|_| !progress.was_cut),
            error,
        }
    }

    /// Judges programs, each with its index, in one go. The last may be left out at the deadline.
    fn compile(
        &self,
        mut group: Vec<(u64, QueuedProgram)>,
        clock: &TrialClock,
    ) -> Result<Vec<Compiled>> {
        for (index, QueuedProgram { candidate, .. }) in &mut group {
            candidate.drawn = (self.drawing).and_then(|drawing| drawing.options(*index, candidate));
        }
        let capabilities = self.row.capabilities();
        let internals = if capabilities.uses_internal_features {
            Internals::Expected
        } else {
            Internals::Unexpected
        };
        let programs = Vec::from_iter(group.iter().map(|(_, queued)| queued.candidate.compiled()));
        let programs = Vec::from_iter(programs.iter().map(|program| &**program));
        let compiler = self.judging.compiler;
        let judged: Vec<_> = match compiler.in_batches() {
            Some(batches) => batches
                .judge_all(&programs, &|| clock.is_late())?
                .into_iter()
                .map(|judgement| vec![judgement])
                .collect(),
            None => (programs.iter())
                .map(|program| compiler.judge(program, internals, capabilities.is_deterministic))
                .collect::<Result<_>>()?,
        };
        let record = |((index, queued), judgements)| self.record(index, queued, judgements, clock);
        group.into_iter().zip(judged).map(record).collect()
    }

    fn record(
        &self,
        index: u64,
        queued: QueuedProgram,
        mut judgements: Vec<Judgement>,
        clock: &TrialClock,
    ) -> Result<Compiled> {
        let QueuedProgram {
            candidate,
            hash,
            discards,
            time,
            tokens,
        } = queued;
        let program = candidate.compiled();
        let (hash, undrawn) = match candidate.drawn {
            Some(_) => {
                let options = candidate.program.options.clone();
                (program.hash(), Some(Undrawn { hash, options }))
            }
            None => (hash, None),
        };
        let parent = candidate.parent;
        let compiler = self.judging.compiler;
        let mut verdicts = Vec::new();
        for (place, judgement) in judgements.iter_mut().enumerate() {
            self.judging.known.mark(&mut judgement.verdict, place);
            verdicts.push(OtherVerdict {
                compiler: compiler.name(place).to_owned(),
                inherited: self.judging.mark_inherited(
                    &mut judgement.verdict,
                    place,
                    parent,
                    &program.options,
                )?,
                verdict: judgement.verdict.clone(),
            });
        }
        let OtherVerdict {
            verdict, inherited, ..
        } = verdicts.remove(0);
        let spent = clock.spent();
        let record = Record {
            fuzzer: self.row.name.clone(),
            trial: self.number,
            index,
            parent: parent.map(|seed| self.judging.seeds[seed].name.clone()),
            parent_index: candidate
                .masked_descendant
                .as_ref()
                .map(|parent| parent.index),
            hole: candidate.hole,
            mutators: candidate.mutators.clone(),
            hash,
            undrawn,
            inherited,
            verdict,
            other_compilers: verdicts,
            compiler: None,
            generate_seconds: time.as_secs_f64(),
            cached: candidate.cached,
            compile_seconds: judgements[0].elapsed.as_secs_f64(),
            elapsed_seconds: spent.seconds,
            cpu: spent.cpu,
            ignored_directives: candidate.ignored_directives.clone(),
            discards,
            tokens,
            stored_at: (0, 0),
        };
        Ok(Compiled {
            record: record.signed_by(self.folder.signature_version),
            packed: store::pack(&program)?,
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
        let masked = |seed: usize| {
            Descendant::or_seed(&candidate.masked_descendant, &self.judging.seeds[seed])
        };
        for (place, fault) in record.faults() {
            let evidence =
                judgements[place].evidence(&candidate.compiled(), candidate.parent.map(masked));
            // An error is harmless here: a cached trial that lacks a finding is never reused.
            let _ = self
                .cache_entry
                .map(|cache_entry| cache_entry.findings().offer(&fault, &evidence));
            if self.findings.offer(&fault, &evidence)? {
                self.tracker.found(&fault);
            }
        }
        Ok(())
    }
}
