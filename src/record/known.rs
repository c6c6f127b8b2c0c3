//! The signatures that a run does not count as new.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Verdict, across_builds};

/// Each signature, with the name of a program or a run that has it. One from another build of the
/// compiler has no line number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownSignatures(BTreeMap<String, String>);

impl KnownSignatures {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Their number and their hash.
    pub fn describe(&self) -> String {
        let signatures = Vec::from_iter(self.0.keys().map(String::as_str));
        format!(
            "{} ({:.12})",
            signatures.len(),
            blake3::hash(signatures.join("\n").as_bytes()).to_hex()
        )
    }

    /// `is_own_build` says whether the run's first compiler gave the signature.
    pub fn add(&mut self, signature: &str, is_own_build: bool, name: &str) {
        let signature = if is_own_build {
            signature.to_owned()
        } else {
            portable(signature)
        };
        self.0.entry(signature).or_insert_with(|| name.to_owned());
    }

    /// Says in a verdict of the compiler at `place` whether its signature is known.
    pub fn mark(&self, verdict: &mut Verdict, place: usize) {
        let signature = verdict.signature.as_ref();
        verdict.known = signature.is_some_and(|own| self.name_of(own, place).is_some());
    }

    /// Where a signature of the compiler at `place` in the suite is known from.
    pub fn name_of(&self, signature: &str, place: usize) -> Option<&str> {
        let anywhere = portable(signature);
        let on_another_build = || {
            let mut known = self.0.iter().filter(|_| place > 0);
            Some(known.find(|(own, _)| portable(own) == anywhere)?.1)
        };
        let name = self.0.get(signature).or_else(|| self.0.get(&anywhere));
        name.or_else(on_another_build).map(String::as_str)
    }
}

/// A signature as it is matched with those of another build. A frame that has no name keeps its
/// offset, since it would otherwise match every other.
pub fn portable(signature: &str) -> String {
    match signature.contains("+0x") {
        true => signature.to_owned(),
        false => across_builds(signature),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_matters_only_within_one_build() {
        let mut known = super::KnownSignatures::default();
        known.add("ice: a.rs:10: boom", true, "own");
        known.add("ice: b.rs:10: boom", false, "other");
        known.add("crash: stack overflow in driver+0x10", false, "frame");
        for (signature, place, name) in [
            ("ice: a.rs:10: boom", 0, Some("own")),
            ("ice: a.rs:20: boom", 0, None),
            ("ice: a.rs:20: boom", 1, Some("own")),
            ("ice: b.rs:20: boom", 0, Some("other")),
            ("crash: stack overflow in driver+0x20", 1, None),
        ] {
            assert_eq!(
                known.name_of(signature, place),
                name,
                "{signature} on {place}"
            );
        }
    }
}
