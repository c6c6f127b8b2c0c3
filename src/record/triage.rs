//! What has been learnt about a finding since it was made.

use serde::{Deserialize, Serialize};

use super::Outcome;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Triage {
    pub format_version: u32,
    /// The compiler's full version output, as from `rustc -vV`.
    pub version: Option<String>,
    /// The command that compiles `reduced.rs`, and its stderr.
    pub reduced: Option<(String, String)>,
    pub backtrace: Option<String>,
    /// The replays of the program as it was found.
    pub replays: Vec<Replay>,
    /// The replays of `reduced.rs`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reduced_replays: Vec<Replay>,
    /// The known crashes and earlier runs that have the same signature.
    pub known_as: Vec<String>,
    /// Whether it has been set against known crashes, whatever came of that.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub checked_for_known: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    /// The first line of `rustc -vV`.
    pub version: String,
    /// The compiler's hash, since two builds may share a version. Empty for the original verdict.
    pub hash: String,
    pub outcome: Outcome,
    pub signature: Option<String>,
    /// Why this outcome does not show whether the compiler has the bug, such as a missing feature.
    pub obstacle: Option<String>,
}

/// The range of releases that have a bug, among the compilers that were tried.
#[derive(Debug, PartialEq, Eq)]
pub struct Versions<'a> {
    pub first_affected: &'a str,
    /// The oldest release after the last affected one that accepts or rejects the program.
    pub fixed_in: Option<&'a str>,
    /// Whether the newest compiler tried is affected. `None` if every replay after the last
    /// affected one was inconclusive.
    pub is_still_there: Option<bool>,
}

impl Replay {
    /// Such as `1.85.0` or `1.97.0-nightly`.
    pub fn release(&self) -> &str {
        self.version.split(' ').nth(1).unwrap_or(&self.version)
    }

    /// A key that identifies the compiler and sorts oldest first.
    pub fn sort_key(&self) -> impl Ord + use<> {
        (
            self.release_order(),
            self.version.clone(),
            self.hash.clone(),
        )
    }

    /// A nightly sorts before its beta and its release, and nightlies sort by date.
    fn release_order(&self) -> (Vec<u32>, usize, String) {
        let (number, channel) = self
            .release()
            .split_once('-')
            .unwrap_or((self.release(), ""));
        let channel = ["dev", "nightly", "beta", ""]
            .iter()
            .position(|name| channel.starts_with(name));
        let date = self.version.rsplit(' ').next().unwrap_or_default();
        (
            number.split('.').flat_map(str::parse).collect(),
            channel.unwrap_or_default(),
            date.to_owned(),
        )
    }

    /// Any signature counts, because files are moved and messages reworded between releases.
    pub fn is_affected(&self) -> bool {
        self.signature.is_some()
    }

    /// Keeps `replays` sorted oldest first, with one for each compiler.
    pub fn add_to(self, replays: &mut Vec<Self>) {
        replays.retain(|earlier| earlier.sort_key() != self.sort_key());
        replays.push(self);
        replays.sort_by_key(Self::sort_key);
    }
}

impl Triage {
    /// Whether it holds work that would have to be done again for another program.
    pub fn holds_work(&self) -> bool {
        self.reduced.is_some()
            || self.checked_for_known
            || !self.known_as.is_empty()
            || !self.replays.is_empty()
    }

    /// Adds what only `other`, which is about the same signature, has found out.
    pub fn fill_in_from(&mut self, mut other: Self) {
        if self.reduced.is_none() && other.reduced.is_some() {
            (self.reduced, self.backtrace) = (other.reduced, other.backtrace.take());
            self.reduced_replays = other.reduced_replays;
        }
        self.version = self.version.take().or(other.version);
        self.backtrace = self.backtrace.take().or(other.backtrace);
        for replay in std::mem::replace(&mut self.replays, other.replays) {
            replay.add_to(&mut self.replays);
        }
        self.checked_for_known |= other.checked_for_known;
        other.known_as.retain(|name| !self.known_as.contains(name));
        self.known_as.extend(other.known_as);
    }

    /// `None` until the finding has been replayed. A release is affected if either the program as
    /// found or the reduced one breaks it.
    pub fn versions(&self) -> Option<Versions<'_>> {
        let mut replays = Vec::from_iter(self.replays.iter().chain(&self.reduced_replays));
        replays.sort_by_key(|replay| (replay.sort_key(), replay.is_affected()));
        let last = replays.iter().rposition(|replay| replay.is_affected())?;
        let later = &replays[last + 1..];
        let is_clear = |replay: &&Replay| replay.outcome.is_answer() && replay.obstacle.is_none();
        let fixed = later
            .chunk_by(|one, other| one.sort_key() == other.sort_key())
            .find(|of_compiler| of_compiler.iter().all(is_clear));
        Some(Versions {
            first_affected: replays
                .iter()
                .find(|replay| replay.is_affected())?
                .release(),
            fixed_in: fixed.map(|of_compiler| of_compiler[0].release()),
            is_still_there: (later.is_empty() || fixed.is_some()).then_some(later.is_empty()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_ordered_by_number_and_channel() {
        let mut triage = Triage::default();
        for (version, is_affected) in [
            ("1.100.0 (d 2026-11-01)", false),
            ("1.9.0 (a 2016-05-18)", false),
            ("1.100.0-nightly (c 2026-08-01)", true),
            ("1.56.0 (b 2021-10-18)", true),
            ("1.100.0-beta.2 (e 2026-09-01)", false),
        ] {
            let replay = Replay {
                version: format!("rustc {version}"),
                outcome: if is_affected {
                    Outcome::Ice
                } else {
                    Outcome::Accepted
                },
                signature: is_affected.then(String::new),
                hash: String::new(),
                obstacle: None,
            };
            replay.add_to(&mut triage.replays);
        }
        let expected = Versions {
            first_affected: "1.56.0",
            fixed_in: Some("1.100.0-beta.2"),
            is_still_there: Some(false),
        };
        assert_eq!(triage.versions(), Some(expected));
    }
}
