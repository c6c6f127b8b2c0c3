//! What has been learnt about a finding since it was made.

use serde::{Deserialize, Serialize};

use super::Outcome;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Triage {
    pub format_version: u32,
    /// All that the compiler says of its version.
    pub version: Option<String>,
    /// The command for `reduced.rs`, and what that prints.
    pub reduced: Option<(String, String)>,
    pub backtrace: Option<String>,
    pub replays: Vec<Replay>,
    /// The known crashes and earlier runs that have its signature.
    pub known_as: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    /// The first line of `rustc -vV`.
    pub version: String,
    /// Two builds may give one version. Empty for the verdict of the run itself.
    pub hash: String,
    pub outcome: Outcome,
    pub signature: Option<String>,
    /// Why this outcome says nothing of the fault.
    pub obstacle: Option<String>,
}

/// Where a fault begins and ends, among the compilers that were tried.
#[derive(Debug, PartialEq, Eq)]
pub struct Versions<'a> {
    pub first_affected: &'a str,
    /// The first that gives an answer after the last that is affected.
    pub fixed_in: Option<&'a str>,
    /// `None` if those after the last that is affected gave no answer.
    pub is_still_there: Option<bool>,
}

impl Replay {
    /// Such as `1.85.0` or `1.97.0-nightly`.
    pub fn release(&self) -> &str {
        self.version.split(' ').nth(1).unwrap_or(&self.version)
    }

    /// Tells compilers apart, and puts them in order.
    pub fn place(&self) -> impl Ord + use<> {
        (self.age(), self.version.clone(), self.hash.clone())
    }

    /// A nightly comes before its beta and its release, and nightlies go by their date.
    fn age(&self) -> (Vec<u32>, usize, String) {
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

    /// Files are moved and messages reworded between releases, so any fault counts.
    pub fn is_affected(&self) -> bool {
        self.signature.is_some()
    }
}

impl Triage {
    /// Keeps them oldest first, and each compiler once.
    pub fn add_replay(&mut self, replay: Replay) {
        self.replays
            .retain(|earlier| earlier.place() != replay.place());
        self.replays.push(replay);
        self.replays.sort_by_key(Replay::place);
    }

    /// `None` until it has been replayed.
    pub fn versions(&self) -> Option<Versions<'_>> {
        let last = self.replays.iter().rposition(Replay::is_affected)?;
        let later = &self.replays[last + 1..];
        let fixed = later
            .iter()
            .find(|replay| replay.outcome.is_answer() && replay.obstacle.is_none());
        Some(Versions {
            first_affected: self
                .replays
                .iter()
                .find(|replay| replay.is_affected())?
                .release(),
            fixed_in: fixed.map(Replay::release),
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
            triage.add_replay(Replay {
                version: format!("rustc {version}"),
                outcome: if is_affected {
                    Outcome::Ice
                } else {
                    Outcome::Accepted
                },
                signature: is_affected.then(String::new),
                hash: String::new(),
                obstacle: None,
            });
        }
        let expected = Versions {
            first_affected: "1.56.0",
            fixed_in: Some("1.100.0-beta.2"),
            is_still_there: Some(false),
        };
        assert_eq!(triage.versions(), Some(expected));
    }
}
