//! Which known bugs each row found, and how soon.

use std::collections::BTreeMap;

use super::findings::component;
use super::{Analysis, Paired, Side, TrialSummary};
use crate::record::{Record, Target, Targets};
use crate::stats::{Pair, Survival};
use crate::util::choice::Choice;

/// The group of a target whose near misses differ in family, or in distance.
const MIXED: &str = "mixed";

/// What a trial had spent when it found a target.
#[derive(Clone, Copy)]
pub struct Effort {
    pub programs: u64,
    /// On the clock of the trial's budget.
    pub seconds: f64,
    pub cpu_seconds: Option<f64>,
}

/// For each live target, when a trial first found it.
#[derive(Default)]
pub struct TrialTargets(Vec<Option<Effort>>);

impl TrialTargets {
    pub(super) fn new(targets: Option<&Targets>) -> Self {
        Self(vec![None; targets.map_or(0, |targets| targets.alive.len())])
    }

    /// A crash that the unchanged seed has under the same flags is no fuzzer's doing.
    pub(super) fn note(&mut self, record: &Record, targets: &Targets, seconds: f64) {
        let signature = record
            .verdict
            .signature
            .as_ref()
            .filter(|_| !record.inherited);
        if let Some(target) = signature.and_then(|signature| targets.position(signature)) {
            self.0[target].get_or_insert(Effort {
                programs: record.index.saturating_add(1),
                seconds,
                cpu_seconds: record.cpu.map(|cpu| cpu.cpu_seconds),
            });
        }
    }

    pub fn total(&self) -> usize {
        self.0.len()
    }

    pub fn found(&self) -> impl Iterator<Item = Effort> {
        self.0.iter().flatten().copied()
    }

    fn has(&self, target: usize) -> bool {
        self.0[target].is_some()
    }
}

/// One row's finished trials against one target.
pub struct TargetResult {
    pub trials: usize,
    pub found_in: usize,
    pub programs: Survival,
    pub cpu_seconds: Survival,
}

/// The targets that have something in common.
pub struct TargetGroup {
    /// What they have in common: `family`, `distance`, `component` or `part`.
    pub by: &'static str,
    pub name: String,
    pub targets: Vec<usize>,
}

impl Analysis {
    pub fn targets(&self) -> &[Target] {
        self.manifest
            .targets
            .as_ref()
            .map_or(&[], |targets| &targets.alive)
    }

    pub fn target_result(&self, row: usize, target: usize) -> TargetResult {
        let trials = self.finished(row);
        let effort = |trial: &TrialSummary| trial.targets.0[target];
        // Programs from a cache cost nothing. A timed trial is cached only whole, with its times.
        let mut timed = trials.clone();
        timed.retain(|trial| !trial.is_cached || self.has_time_budget());
        TargetResult {
            trials: trials.len(),
            found_in: trials
                .iter()
                .filter(|trial| trial.targets.has(target))
                .count(),
            programs: Survival::of(&super::survival::waits(
                &trials,
                |trial| Some(effort(trial)?.programs as f64),
                |trial| trial.programs as f64,
            )),
            cpu_seconds: Survival::of(&super::survival::waits(
                &timed,
                |trial| effort(trial)?.cpu_seconds,
                |trial| trial.cpu.map_or(0.0, |cpu| cpu.cpu_seconds),
            )),
        }
    }

    /// How many targets any trial found, whether or not it finished.
    pub fn targets_found_at_all(&self) -> usize {
        let is_found = |&target: &usize| self.trials.iter().any(|trial| trial.targets.has(target));
        (0..self.targets().len()).filter(is_found).count()
    }

    pub fn target_groups(&self) -> Vec<TargetGroup> {
        type Property = (&'static str, fn(&Target) -> String);
        let properties: [Property; 4] = [
            ("family", |target| {
                target.family.map_or(MIXED, Choice::name).into()
            }),
            ("distance", |target| {
                target
                    .distance
                    .map_or(MIXED.into(), |edits| edits.to_string())
            }),
            ("component", |target| component(&target.signature).into()),
            ("part", |target| target.part.name().into()),
        ];
        let groups = |(by, property): Property| {
            let mut groups = BTreeMap::<String, Vec<usize>>::new();
            for (index, target) in self.targets().iter().enumerate() {
                groups.entry(property(target)).or_default().push(index);
            }
            groups
                .into_iter()
                .map(move |(name, targets)| TargetGroup { by, name, targets })
        };
        properties.into_iter().flat_map(groups).collect()
    }

    /// How many targets of the group each of a row's finished trials found.
    pub fn found_of(&self, row: usize, group: &TargetGroup) -> Vec<f64> {
        let found = |trial: &TrialSummary| {
            group
                .targets
                .iter()
                .filter(|&&target| trial.targets.has(target))
                .count()
        };
        self.finished(row)
            .into_iter()
            .map(|trial| found(trial) as f64)
            .collect()
    }
}

impl Paired {
    /// The targets that a trial finds, on average, in two rows with the same targets. The test swaps
    /// the rows target by target, so both get as many trials as the one with fewer.
    pub(super) fn by_target(sides: [Side; 2]) -> Option<Self> {
        let trials = sides.map(|(analysis, row)| analysis.finished(row));
        let (count, targets) = (
            trials[0].len().min(trials[1].len()),
            sides[0].0.targets().len(),
        );
        let pair = |target| -> Pair {
            trials.each_ref().map(|trials| {
                let found = trials[..count]
                    .iter()
                    .filter(|trial| trial.targets.has(target));
                [found.count() as f64, count as f64]
            })
        };
        let mut paired = Self::of_groups(&Vec::from_iter((0..targets).map(pair)), |side| {
            trials[side].len() * targets
        })?;
        let scaled = |share: f64| share * targets as f64;
        paired.shares = paired.shares.map(scaled);
        paired.change.value = scaled(paired.change.value);
        paired.change.interval = paired.change.interval.map(|ends| ends.map(scaled));
        Some(paired)
    }
}
