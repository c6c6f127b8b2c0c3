//! Finds which of a corpus's targets the run's compiler has.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;

use super::screened_corpus::ScreenedCorpora;
use super::screening;
use crate::oracle::Oracle;
use crate::record::{KnownSignatures, Target, TargetPart, Targets};

impl ScreenedCorpora {
    /// A target is alive if an original crashes this compiler and its near miss does not. `None` if
    /// no seed is a near miss. The signatures of all originals, in either part, are added to `known`.
    pub fn targets(
        &self,
        part: Option<TargetPart>,
        oracle: &Oracle,
        known: &mut KnownSignatures,
    ) -> Result<Option<Targets>> {
        let near_misses = self
            .all
            .iter()
            .flat_map(|screened| &screened.corpus.near_misses);
        let originals = near_misses.clone().map(|own| &own.original);
        let verdicts = screening::verdicts("crashing program", originals, oracle)?;
        let signature =
            |program: &crate::record::Program| verdicts[&program.hash()].crash_signature();
        let mut in_development = HashSet::new();
        for own in near_misses {
            if let Some(signature) = signature(&own.original) {
                known.add(signature, true, &own.origin);
                in_development.extend((own.part == TargetPart::Development).then_some(signature));
            }
        }
        let (mut offered, mut alive) = (BTreeSet::new(), BTreeMap::<&str, Target>::new());
        let mut counted = HashSet::new();
        for screened in self
            .all
            .iter()
            .filter(|screened| screened.mutants.is_none())
        {
            let seeds = screened.corpus.seeds.iter().map(|seed| &seed.name);
            let answers = BTreeMap::from_iter(seeds.zip(&screened.verdicts));
            for own in &screened.corpus.near_misses {
                let verdict = answers.get(&own.seed);
                if verdict.is_some() || screened.info.set_aside.contains_key(&own.seed) {
                    offered.insert(&own.signature);
                }
                let Some(signature) = signature(&own.original)
                    .filter(|_| verdict.is_some_and(|verdict| verdict.outcome.is_answer()))
                else {
                    continue;
                };
                // Two bugs may have one signature on this compiler, which is then held out no more.
                let own_part = match in_development.contains(signature) {
                    true => TargetPart::Development,
                    false => own.part,
                };
                if part.is_some_and(|wanted| wanted != own_part) {
                    continue;
                }
                let target = alive.entry(signature).or_insert_with(|| Target {
                    signature: signature.to_owned(),
                    part: own_part,
                    family: Some(own.family),
                    distance: Some(own.edits.len()),
                    seeds: Vec::new(),
                });
                target.family.take_if(|family| *family != own.family);
                target
                    .distance
                    .take_if(|distance| *distance != own.edits.len());
                // Two rows may each have a corpus with this near miss.
                if counted.insert(own.original.hash()) {
                    target.seeds.push(own.seed.clone());
                }
            }
        }
        Ok((!offered.is_empty()).then(|| Targets {
            // One signature may have become several.
            offered: offered.len().max(alive.len()),
            alive: alive.into_values().collect(),
        }))
    }
}
