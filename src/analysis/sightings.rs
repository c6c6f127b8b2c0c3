//! The signatures that one trial met.

use std::collections::BTreeMap;

use crate::record::Novelty;

#[derive(Clone, Copy)]
pub struct Sighting {
    pub novelty: Novelty,
    /// How many programs gave the signature, with any novelty.
    pub programs: u64,
    /// The programs and the seconds that it took to meet it with this `novelty`.
    pub first: (u64, f64),
}

impl Sighting {
    /// Whether it is to the fuzzer's credit, as an inherited or unreportable one is not.
    pub fn is_found(&self) -> bool {
        matches!(self.novelty, Novelty::New | Novelty::Known)
    }
}

/// Each signature once, under its best novelty.
#[derive(Default)]
pub struct Sightings(BTreeMap<String, Sighting>);

impl Sightings {
    pub(super) fn add(&mut self, signature: String, sighting: Sighting) {
        let order = |own: &Sighting| (own.novelty, own.first.0);
        let entry = self.0.entry(signature).and_modify(|held| {
            let programs = held.programs + sighting.programs;
            *held = Sighting {
                programs,
                ..std::cmp::min_by_key(*held, sighting, order)
            };
        });
        entry.or_insert(sighting);
    }

    /// Gives each signature the name and the novelty that triage has decided on.
    pub(super) fn recount(&mut self, decide: impl Fn(&str, Novelty) -> (String, Novelty)) {
        for (signature, sighting) in std::mem::take(&mut self.0) {
            let (signature, novelty) = decide(&signature, sighting.novelty);
            self.add(
                signature,
                Sighting {
                    novelty,
                    ..sighting
                },
            );
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Sighting)> {
        self.0
            .iter()
            .map(|(signature, sighting)| (&**signature, sighting))
    }

    pub fn get(&self, signature: &str) -> Option<&Sighting> {
        self.0.get(signature)
    }

    pub fn count(&self, novelty: Novelty) -> u64 {
        self.0.values().filter(|own| own.novelty == novelty).count() as u64
    }

    /// What it took to meet each of the signatures that are new or known.
    pub fn found(&self) -> impl Iterator<Item = (u64, f64)> {
        self.0
            .values()
            .filter(|own| own.is_found())
            .map(|own| own.first)
    }

    pub fn first_new(&self) -> Option<(u64, f64)> {
        let new = self.0.values().filter(|own| own.novelty == Novelty::New);
        new.map(|own| own.first).min_by_key(|first| first.0)
    }
}
