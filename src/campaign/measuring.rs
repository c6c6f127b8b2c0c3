//! A trial's coverage. Programs that the plain compiler has judged go through the instrumented one
//! a stretch at a time, while the trial's clock stands still.

use anyhow::Result;

use super::in_order_and_bounded;
use super::tracker::Tracker;
use crate::coverage::{Measured, Meter, Tally};
use crate::fuzzer::{Candidate, Supply};
use crate::record::{LineSet, Outcome, ProgramCoverage, Record};
use crate::store::{CoverageWriter, Measurements};

/// Programs between measurements. Guidance wants short stretches, and a model's batch long ones.
const STRETCH: u64 = 1000;
const GUIDED_STRETCH: u64 = 32;
/// A stretch is held in memory, so it also ends at this much text.
pub const STRETCH_BYTES: usize = 64 << 20;

pub struct Judged {
    pub index: u64,
    pub candidate: Candidate,
    pub outcome: Outcome,
}

impl Judged {
    pub fn new(record: &Record, candidate: Candidate) -> Self {
        // The instrumented compiler is asked at no level, and nothing of its is run.
        let verdict = &record.verdict;
        let is_accepted = verdict.outcome.is_accepted() || verdict.level.is_some();
        Self {
            index: record.index,
            outcome: if is_accepted {
                Outcome::Accepted
            } else {
                verdict.outcome
            },
            candidate,
        }
    }
}

pub struct Yardstick<'a> {
    pub meter: &'a Meter,
    /// What the seeds cover.
    pub lines: LineSet,
}

pub struct Measuring<'a> {
    seeds: &'a Yardstick<'a>,
    tally: Tally<'a>,
    writer: CoverageWriter,
    is_guided: bool,
    so_far: Measurements,
}

impl<'a> Measuring<'a> {
    pub fn new(
        seeds: &'a Yardstick,
        (writer, so_far): (CoverageWriter, Measurements),
        is_guided: bool,
    ) -> Result<Self> {
        let mut tally = seeds.meter.tally();
        if so_far.programs > 0 {
            tally.add_counters(&so_far.counters)?;
        }
        Ok(Self {
            seeds,
            tally,
            writer,
            is_guided,
            so_far,
        })
    }

    pub fn measured(&self) -> u64 {
        self.so_far.programs
    }

    pub fn was_rewarded(&self, index: u64) -> bool {
        self.so_far.rewarded.binary_search(&index).is_ok()
    }

    /// Lets a resumed trial go on from here.
    pub fn save(&mut self) -> Result<()> {
        self.so_far.counters = self.tally.counters().to_vec();
        self.writer.save(&mut self.so_far)
    }

    pub fn end_of_stretch(&self) -> u64 {
        self.measured() + self.stretch()
    }

    pub fn stretch(&self) -> u64 {
        if self.is_guided {
            GUIDED_STRETCH
        } else {
            STRETCH
        }
    }

    /// Tells a guided fuzzer which programs to build on.
    pub fn measure(
        &mut self,
        stretch: Vec<Judged>,
        supply: &mut Supply,
        tracker: &Tracker,
    ) -> Result<()> {
        let (meter, mut promising) = (self.seeds.meter, Vec::new());
        let jobs = meter.oracle.jobs();
        let work = |judged: Judged| {
            Ok((
                meter.measure(&judged.candidate.program, Some(judged.outcome))?,
                judged,
            ))
        };
        in_order_and_bounded(stretch.into_iter(), jobs, work, |(measured, judged)| {
            // After an interrupt, later ones can arrive past a gap.
            if judged.index == self.measured() {
                let beyond = self.record(&judged, &measured)?;
                // One that breaks the compiler would only hand its bug on.
                if self.is_guided && !beyond.is_empty() && judged.outcome.is_answer() {
                    promising.push((judged, beyond));
                }
                tracker.measured();
            }
            Ok(())
        })?;
        for judged in self.confirm(promising)? {
            supply.reward(judged.index, &judged.candidate);
            self.so_far.rewarded.push(judged.index);
        }
        Ok(())
    }

    /// Returns the lines that neither the seeds nor an earlier program reached.
    fn record(&mut self, judged: &Judged, measured: &Measured) -> Result<Vec<usize>> {
        let change = self
            .tally
            .add(measured.counts.as_deref().unwrap_or_default());
        let beyond = change
            .reached
            .iter()
            .filter(|&line| !self.seeds.lines[line])
            .collect();
        self.writer.append(&ProgramCoverage {
            index: judged.index,
            reached: change.reached,
            withdrawn: change.withdrawn,
            lost: measured.counts.is_none(),
            other_outcome: Some(measured.outcome).filter(|&outcome| outcome != judged.outcome),
        })?;
        self.so_far.programs += 1;
        Ok(beyond)
    }

    /// Keeps those that reach one of their new lines a second time, so that the compiler's own
    /// noise does not steer the fuzzer.
    fn confirm(&self, promising: Vec<(Judged, Vec<usize>)>) -> Result<Vec<Judged>> {
        let (meter, mut confirmed) = (self.seeds.meter, Vec::new());
        let again = |(judged, beyond): (Judged, Vec<usize>)| {
            let measured = meter.measure(&judged.candidate.program, Some(judged.outcome))?;
            let mut alone = meter.tally();
            alone.add(&measured.counts.unwrap_or_default());
            let lines = alone.lines();
            Ok(beyond.iter().any(|&line| lines[line]).then_some(judged))
        };
        in_order_and_bounded(
            promising.into_iter(),
            meter.oracle.jobs(),
            again,
            |judged| {
                confirmed.extend(judged);
                Ok(())
            },
        )?;
        Ok(confirmed)
    }

    pub fn end(self) -> Result<()> {
        self.writer
            .end(&self.tally.amounts(), self.tally.counters())
    }
}
