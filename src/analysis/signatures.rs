//! A run's signatures, and what triage makes of them.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use super::Analysis;
use super::findings::component;
use crate::record::{Novelty, Record, Triage};
use crate::store::{Findings, Store};

pub struct SignatureSummary {
    pub signature: String,
    /// The best novelty among the programs that gave this signature, as they were recorded.
    pub novelty: Novelty,
    /// The same after triage, which can make a new signature known.
    pub status: Novelty,
    pub unreportable_because: Option<String>,
    pub component: &'static str,
    /// How many programs gave this signature, by fuzzer and novelty.
    pub programs: BTreeMap<(String, Novelty), u64>,
    /// Its `known_as` includes those of the `merged` findings.
    pub triage: Triage,
    pub issue: Option<u64>,
    /// The findings that the user counts as this one.
    pub merged: Vec<String>,
}

impl SignatureSummary {
    /// The name of its folder in `findings/`.
    pub fn name(&self) -> String {
        Findings::name(&self.signature)
    }

    fn is_known(&self) -> bool {
        self.novelty == Novelty::Known || !self.triage.known_as.is_empty()
    }

    fn absorb(&mut self, other: Self) {
        self.merged.push(other.name());
        if other.novelty < self.novelty {
            (self.novelty, self.unreportable_because) = (other.novelty, other.unreportable_because);
        }
        for (key, count) in other.programs {
            *self.programs.entry(key).or_default() += count;
        }
        self.issue = self.issue.or(other.issue);
        self.triage.checked_for_known &= other.triage.checked_for_known;
        for name in other.triage.known_as {
            if !self.triage.known_as.contains(&name) {
                self.triage.known_as.push(name);
            }
        }
    }
}

pub(super) fn tally(signatures: &mut BTreeMap<String, SignatureSummary>, record: &Record) {
    let (Some(signature), Some(novelty)) = (&record.verdict.signature, record.novelty()) else {
        return;
    };
    let reason = || record.verdict.unreportable_because.clone();
    let summary = signatures
        .entry(signature.clone())
        .or_insert_with(|| SignatureSummary {
            signature: signature.clone(),
            novelty,
            status: novelty,
            unreportable_because: reason(),
            component: match record.verdict.outcome.is_accepted() {
                true => "wrong code",
                false => component(signature),
            },
            programs: BTreeMap::new(),
            triage: Triage::default(),
            issue: None,
            merged: Vec::new(),
        });
    if novelty < summary.novelty {
        (summary.novelty, summary.status) = (novelty, novelty);
        summary.unreportable_because = reason();
    }
    let key = (record.fuzzer.clone(), novelty);
    *summary.programs.entry(key).or_default() += 1;
}

impl Analysis {
    /// Applies what `clozebench findings` has stored, and the user's notes.
    pub(super) fn apply_triage(&mut self, store: &Store) -> Result<()> {
        let (notes, findings) = (store.triage_notes()?, store.findings());
        let names = Vec::from_iter(self.signatures.iter().map(SignatureSummary::name));
        notes.check(&Vec::from_iter(names.iter().map(String::as_str)))?;
        let mut groups = BTreeMap::<&str, Vec<SignatureSummary>>::new();
        for (name, mut summary) in names.iter().zip(std::mem::take(&mut self.signatures)) {
            (summary.triage, summary.issue) =
                (findings.triage(&summary.signature)?, notes.issue(name));
            let head = notes.counted_as(name)?;
            let group = groups.entry(head).or_default();
            group.insert(if head == name { 0 } else { group.len() }, summary);
        }
        let (mut counted_as, mut known) = (HashMap::new(), HashSet::new());
        for mut group in groups.into_values() {
            let is_known = group.iter().any(SignatureSummary::is_known);
            let mut head = group.remove(0);
            for other in group {
                counted_as.insert(other.signature.clone(), head.signature.clone());
                head.absorb(other);
            }
            head.status = status(head.novelty, is_known);
            known.extend(is_known.then(|| head.signature.clone()));
            self.signatures.push(head);
        }
        (self.signatures).sort_by(|a, b| (a.status, &a.signature).cmp(&(b.status, &b.signature)));
        for trial in &mut self.trials {
            trial.sightings.recount(|signature, novelty| {
                let signature = counted_as.get(signature).map_or(signature, String::as_str);
                (
                    signature.to_owned(),
                    status(novelty, known.contains(signature)),
                )
            });
        }
        Ok(())
    }

    /// Whether triage changes what is counted.
    pub fn is_recounted(&self) -> bool {
        (self.signatures.iter()).any(|own| own.status != own.novelty || !own.merged.is_empty())
    }

    /// How many new signatures have not been set against known crashes, if others have. That happens
    /// when a run grows after its triage, and flatters the rows that were added.
    pub fn left_out_of_triage(&self) -> usize {
        let is_checked = |own: &SignatureSummary| own.triage.checked_for_known;
        let new = self
            .signatures
            .iter()
            .filter(|own| own.status == Novelty::New);
        match self.signatures.iter().any(is_checked) {
            true => new.filter(|own| !is_checked(own)).count(),
            false => 0,
        }
    }

    pub fn is_target(&self, signature: &str) -> bool {
        let (targets, is_one_build) = (
            &self.manifest.targets,
            self.manifest.other_compilers.is_empty(),
        );
        (targets.as_ref()).is_some_and(|targets| targets.include(signature, is_one_build))
    }

    pub(super) fn count_other_known(&mut self) {
        for at in 0..self.trials.len() {
            let sightings = self.trials[at].sightings.iter();
            let known = sightings.filter(|(signature, own)| {
                own.novelty == Novelty::Known && !self.is_target(signature)
            });
            self.trials[at].other_known = known.count() as u64;
        }
    }
}

fn status(novelty: Novelty, is_known: bool) -> Novelty {
    match novelty {
        Novelty::New if is_known => Novelty::Known,
        novelty => novelty,
    }
}
