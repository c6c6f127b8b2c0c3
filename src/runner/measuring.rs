//! A trial's coverage. Programs that the plain compiler has judged go through the instrumented one
//! a batch at a time, while the trial's clock is stopped.

use anyhow::Result;

use super::in_order_and_bounded;
use super::tracker::Tracker;
use crate::coverage::{Measured, Meter, Tally};
use crate::fuzzer::JudgedProgram;
use crate::record::{LineSet, Outcome, ProgramCoverage};
use crate::store::{CoverageWriter, Measurements};

/// The lines that the unchanged seeds cover, and the compiler that they were measured on.
pub struct SeedCoverage<'a> {
    pub meter: &'a Meter,
    pub lines: LineSet,
}

pub struct Measuring<'a> {
    seeds: &'a SeedCoverage<'a>,
    tally: Tally<'a>,
    writer: CoverageWriter,
    /// Confirming that a program reaches new lines costs a second compile, so it is done only for a
    /// fuzzer that takes feedback.
    takes_feedback: bool,
    so_far: Measurements,
}

/// The outcome expected from the instrumented compiler, which gets no differential flags and whose
/// builds are not run.
fn expected_outcome(judged: &JudgedProgram) -> Outcome {
    let verdict = &judged.verdict;
    match verdict.outcome.is_accepted() || verdict.level.is_some() {
        true => Outcome::Accepted,
        false => verdict.outcome,
    }
}

impl<'a> Measuring<'a> {
    pub fn new(
        seeds: &'a SeedCoverage,
        (writer, so_far): (CoverageWriter, Measurements),
        takes_feedback: bool,
    ) -> Result<Self> {
        let mut tally = seeds.meter.tally();
        if so_far.programs > 0 {
            tally.add_counters(&so_far.counters)?;
        }
        Ok(Self {
            seeds,
            tally,
            writer,
            takes_feedback,
            so_far,
        })
    }

    /// How many of the trial's programs have been measured.
    pub fn measured(&self) -> u64 {
        self.so_far.programs
    }

    /// Saves the counters, so that a resumed trial can continue from here.
    pub fn save(&mut self) -> Result<()> {
        self.so_far.counters = self.tally.counters().to_vec();
        self.writer.save(&mut self.so_far)
    }

    /// Measures those of the programs that were not measured before a resume, and marks each one
    /// that reached new lines. Says whether there was anything to measure.
    pub fn measure(&mut self, batch: &mut [JudgedProgram], tracker: &Tracker) -> Result<bool> {
        let (meter, mut promising) = (self.seeds.meter, Vec::new());
        let unmeasured = &batch[batch.partition_point(|judged| judged.index < self.measured())..];
        let has_work = !unmeasured.is_empty();
        let work = |judged| Ok((measure_one(meter, judged)?, judged));
        in_order_and_bounded(
            unmeasured.iter(),
            meter.oracle.jobs(),
            work,
            |(measured, judged)| {
                // After an interrupt, a result can arrive although an earlier one never did.
                if judged.index == self.measured() {
                    let new_lines = self.record(judged, &measured)?;
                    // Programs derived from one that breaks the compiler would only repeat its bug.
                    if self.takes_feedback
                        && !new_lines.is_empty()
                        && expected_outcome(judged).is_answer()
                    {
                        promising.push((judged, new_lines));
                    }
                    tracker.measured();
                }
                Ok(())
            },
        )?;
        let confirmed = self.confirm(promising)?;
        self.so_far.rewarded.extend(confirmed);
        for judged in batch {
            judged.reached_new_lines = self.so_far.rewarded.binary_search(&judged.index).is_ok();
        }
        Ok(has_work)
    }

    /// Returns the lines that neither the seeds nor an earlier program reached.
    fn record(&mut self, judged: &JudgedProgram, measured: &Measured) -> Result<Vec<usize>> {
        let change = self
            .tally
            .add(measured.counts.as_deref().unwrap_or_default());
        let new_lines = change
            .reached
            .iter()
            .filter(|&line| !self.seeds.lines[line])
            .collect();
        self.writer.append(&ProgramCoverage {
            index: judged.index,
            reached: change.reached,
            withdrawn: change.withdrawn,
            lost: measured.counts.is_none(),
            other_outcome: Some(measured.outcome)
                .filter(|&outcome| outcome != expected_outcome(judged)),
        })?;
        self.so_far.programs += 1;
        Ok(new_lines)
    }

    /// The indices of the programs that reach one of their new lines a second time. The compiler's
    /// coverage varies a little by itself, and that noise must not steer the fuzzer.
    fn confirm(&self, promising: Vec<(&JudgedProgram, Vec<usize>)>) -> Result<Vec<u64>> {
        let (meter, mut confirmed) = (self.seeds.meter, Vec::new());
        let again = |(judged, new_lines): (&JudgedProgram, Vec<usize>)| {
            let lines =
                (meter.map).lines_of(&measure_one(meter, judged)?.counts.unwrap_or_default());
            Ok(new_lines
                .iter()
                .any(|&line| lines[line])
                .then_some(judged.index))
        };
        in_order_and_bounded(promising.into_iter(), meter.oracle.jobs(), again, |index| {
            confirmed.extend(index);
            Ok(())
        })?;
        Ok(confirmed)
    }

    pub fn end(self) -> Result<()> {
        self.writer.end(
            &self.tally.amounts(),
            self.tally.counters(),
            &self.so_far.rewarded,
        )
    }
}

fn measure_one(meter: &Meter, judged: &JudgedProgram) -> Result<Measured> {
    meter.measure(&judged.candidate.compiled(), Some(expected_outcome(judged)))
}
