//! The figures of one trial.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;

use super::clusters::Clusters;
use super::coverage::{Coverage, Point, TimedOutcomes, TrialCoverage};
use super::sightings::{Sighting, Sightings};
use super::targets::TrialTargets;
use crate::record::{
    Budget, CpuUse, Discard, Discards, Manifest, Outcome, Record, Tokens, TrialStatus,
};
use crate::store::TrialFolder;

pub struct TrialSummary {
    pub fuzzer: String,
    pub trial: u32,
    /// `None` if the trial is still running or was killed.
    pub status: Option<TrialStatus>,
    pub error: Option<String>,
    /// See [`crate::record::TrialEnd::went_fresh`].
    pub went_fresh: Option<String>,
    pub instrumented_went_fresh: Option<String>,
    pub programs: u64,
    pub outcomes: BTreeMap<Outcome, u64>,
    /// The outcomes on the other compilers, keyed by their index in the suite.
    pub other_outcomes: BTreeMap<(usize, Outcome), u64>,
    pub sightings: Sightings,
    pub discards: Discards,
    pub seconds: f64,
    /// Both are added up over the programs, and so over the jobs.
    pub generate_seconds: f64,
    pub compile_seconds: f64,
    pub startup_seconds: Option<f64>,
    pub tokens: Option<Tokens>,
    pub cpu: Option<CpuUse>,
    /// `seconds` or, under a budget of processor time, that time. Every moment within the trial is
    /// on this clock.
    pub budget_seconds: f64,
    /// How many directives could not be honoured, and the first of them.
    pub ignored_directives: (u64, Option<String>),
    /// Some programs came from a cache, so `seconds` is not what they take.
    pub is_cached: bool,
    pub coverage: Option<TrialCoverage>,
    /// For each error code, the programs and the seconds that it took to meet it.
    pub codes_after: Vec<(u64, f64)>,
    pub targets: TrialTargets,
    /// The known signatures that are not targets.
    pub other_known: u64,
    pub clusters: Clusters,
}

/// A point partway through a trial.
#[derive(Clone, Copy)]
pub enum Moment {
    Programs(f64),
    Seconds(f64),
}

impl Moment {
    /// Whether something that took so many programs and seconds has happened by now.
    fn is_after(self, programs: u64, seconds: Option<f64>) -> bool {
        match self {
            Self::Programs(now) => programs as f64 <= now,
            Self::Seconds(now) => seconds <= Some(now),
        }
    }
}

impl TrialSummary {
    /// Reads one record at a time, since a trial may have millions. Calls `on_fault` for each
    /// fault, with its compiler's index. That may change the signature under which the fault counts.
    pub(super) fn read(
        folder: &TrialFolder,
        (fuzzer, trial): (&str, u32),
        manifest: &Manifest,
        holes_per_seed: u64,
        coverage: Option<&Coverage>,
        mut on_fault: impl FnMut(usize, &mut Record),
    ) -> Result<Self> {
        let mut summary = Self {
            fuzzer: fuzzer.to_owned(),
            trial,
            status: None,
            error: None,
            went_fresh: None,
            instrumented_went_fresh: None,
            programs: 0,
            outcomes: BTreeMap::from(Outcome::ALL.map(|outcome| (outcome, 0))),
            other_outcomes: BTreeMap::new(),
            sightings: Sightings::default(),
            discards: Discards::new(),
            seconds: 0.0,
            generate_seconds: 0.0,
            compile_seconds: 0.0,
            startup_seconds: None,
            tokens: None,
            cpu: None,
            budget_seconds: 0.0,
            ignored_directives: (0, None),
            is_cached: false,
            coverage: None,
            codes_after: Vec::new(),
            other_known: 0,
            targets: TrialTargets::new(manifest.targets.as_ref()),
            clusters: Clusters::new(trial, holes_per_seed),
        };
        let (mut codes, mut timed_outcomes) = (HashSet::new(), TimedOutcomes::new());
        let on_budget_clock = |seconds: f64, cpu: Option<CpuUse>| match (manifest.suite.budget, cpu)
        {
            (Budget::Cpu(_), Some(cpu)) => cpu.cpu_seconds,
            _ => seconds,
        };
        let end = folder.each_record(|record| {
            summary.count(&record);
            let seconds = on_budget_clock(record.elapsed_seconds, record.cpu);
            let effort = (record.index.saturating_add(1), seconds);
            if let Some(targets) = &manifest.targets {
                summary.targets.note(&record, targets, seconds);
            }
            for (place, mut fault) in record.faults() {
                on_fault(place, &mut fault);
                let Some((novelty, signature)) = fault.novelty().zip(fault.verdict.signature)
                else {
                    continue;
                };
                let sighting = Sighting {
                    novelty,
                    programs: 1,
                    first: effort,
                };
                summary.sightings.add(signature, sighting);
            }
            timed_outcomes.extend(coverage.map(|_| (seconds, record.verdict.outcome)));
            let new_codes = record
                .verdict
                .codes
                .into_iter()
                .filter(|code| codes.insert(code.clone()));
            summary.codes_after.extend(new_codes.map(|_| effort));
            Ok(())
        })?;
        if let Some(end) = end {
            summary.count_discards(&end.discards);
            (summary.status, summary.seconds, summary.error) =
                (Some(end.status), end.seconds, end.error);
            (summary.cpu, summary.went_fresh) = (end.cpu, end.went_fresh);
            summary.startup_seconds = end.startup_seconds;
            Tokens::add_to(&mut summary.tokens, end.tokens);
            summary.instrumented_went_fresh = end.instrumented_went_fresh;
        }
        summary.budget_seconds = on_budget_clock(summary.seconds, summary.cpu);
        summary.coverage = coverage
            .map(|coverage| {
                coverage.of_trial(
                    folder,
                    &timed_outcomes,
                    summary.is_cached,
                    summary.is_finished(),
                )
            })
            .transpose()?;
        Ok(summary)
    }

    fn count(&mut self, record: &Record) {
        self.programs += 1;
        if record.elapsed_seconds >= self.seconds {
            (self.seconds, self.cpu) = (record.elapsed_seconds, record.cpu);
        }
        let (ignored, first) = &mut self.ignored_directives;
        *ignored += record.ignored_directives.len() as u64;
        *first = first
            .take()
            .or_else(|| record.ignored_directives.first().cloned());
        self.is_cached |= record.cached;
        Tokens::add_to(&mut self.tokens, record.tokens);
        self.generate_seconds += record.generate_seconds;
        self.compile_seconds += record.compile_seconds;
        *self.outcomes.entry(record.verdict.outcome).or_default() += 1;
        for (place, other) in (1..).zip(&record.other_compilers) {
            *self
                .other_outcomes
                .entry((place, other.verdict.outcome))
                .or_default() += 1;
        }
        self.count_discards(&record.discards);
        self.clusters.add_program(record);
    }

    fn count_discards(&mut self, discards: &Discards) {
        for (&discard, &count) in discards {
            let total = self.discards.entry(discard).or_default();
            *total = total.saturating_add(count);
            self.clusters.add_misses(count);
        }
    }

    /// The trial's coverage, unless some of its programs were never measured.
    pub fn whole_coverage(&self) -> Option<&TrialCoverage> {
        self.coverage
            .as_ref()
            .filter(|coverage| coverage.measured == self.programs)
    }

    pub fn error_codes(&self) -> usize {
        self.codes_after.len()
    }

    pub fn error_codes_at(&self, moment: Moment) -> usize {
        let is_met = |&&(programs, seconds): &&(u64, f64)| moment.is_after(programs, Some(seconds));
        self.codes_after.iter().filter(is_met).count()
    }

    pub fn signatures_at(&self, moment: Moment) -> usize {
        let found = self.sightings.found();
        found
            .filter(|&(programs, seconds)| moment.is_after(programs, Some(seconds)))
            .count()
    }

    pub fn targets_at(&self, moment: Moment) -> usize {
        let found = self.targets.found();
        found
            .filter(|effort| moment.is_after(effort.programs, Some(effort.seconds)))
            .count()
    }

    pub fn coverage_at(&self, moment: Moment) -> Point {
        let mut growth = self.coverage.iter().flat_map(|coverage| &coverage.growth);
        growth
            .rfind(|point| moment.is_after(point.programs, point.seconds))
            .copied()
            .unwrap_or_default()
    }

    /// The programs that compiled, whatever came of running them.
    pub fn accepted(&self) -> u64 {
        let outcomes = self.outcomes.iter();
        outcomes
            .filter(|(outcome, _)| outcome.is_accepted())
            .map(|(_, count)| count)
            .sum()
    }

    pub fn discarded(&self, discard: Discard) -> Option<f64> {
        Some(self.discards.get(&discard).copied().unwrap_or(0) as f64)
    }

    /// The number of programs plus the number of discarded attempts.
    pub fn attempts(&self) -> u64 {
        self.discards
            .values()
            .fold(self.programs, |sum, &count| sum.saturating_add(count))
    }

    /// `None` if programs came from a cache, and so took no time.
    pub fn programs_per_second(&self) -> Option<f64> {
        (self.seconds > 0.0 && !self.is_cached).then(|| self.programs as f64 / self.seconds)
    }

    pub fn cpu_share(&self) -> Option<f64> {
        self.cpu?.share(self.seconds)
    }

    pub fn is_finished(&self) -> bool {
        self.status.is_some_and(TrialStatus::is_finished)
    }
}
