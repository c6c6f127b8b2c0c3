//! The part of a program that a fuzzer masks and fills again.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use crate::util::choice::Choice;

/// The pair of brackets around a hole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum HoleKind {
    Paren,
    Bracket,
    Brace,
    Angle,
    /// Not a pair of brackets, but the code of one line.
    Line,
}

impl HoleKind {
    /// Every kind of bracket, which leaves out `Line`.
    pub const ALL: [Self; 4] = [Self::Paren, Self::Bracket, Self::Brace, Self::Angle];
}

impl Choice for HoleKind {
    const CHOICES: &'static [Self] = &Self::ALL;
}

impl fmt::Display for HoleKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The content of one pair of brackets, as byte offsets that leave the brackets out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Hole {
    pub kind: HoleKind,
    pub start: usize,
    pub end: usize,
}

impl Hole {
    /// One hole for each line of `text` that has any of `tokens`, from its first to its last.
    pub fn of_lines(text: &str, tokens: impl IntoIterator<Item = Range<usize>>) -> Vec<Self> {
        let mut holes = Vec::<Self>::new();
        for Range { start, end } in tokens {
            match holes.last_mut() {
                Some(line) if !text[line.end..start].contains('\n') => line.end = end,
                _ => holes.push(Self {
                    kind: HoleKind::Line,
                    start,
                    end,
                }),
            }
        }
        holes
    }

    /// What the hole holds in `text`, the text that it was found in.
    pub fn content<'a>(&self, text: &'a str) -> &'a str {
        &text[self.start..self.end]
    }

    /// `text` with `fill` in place of the hole's content.
    pub fn refill(&self, text: &str, fill: &str) -> String {
        [&text[..self.start], fill, &text[self.end..]].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refilling_keeps_the_brackets() {
        let hole = Hole {
            kind: HoleKind::Paren,
            start: 3,
            end: 7,
        };
        assert_eq!(hole.content("é(a, b);"), "a, b");
        assert_eq!(hole.refill("é(a, b);", "1"), "é(1);");
    }

    #[test]
    fn kinds_are_stored_as_they_are_shown() {
        let names = ["paren", "bracket", "brace", "angle"];
        for (kind, name) in HoleKind::ALL.into_iter().zip(names) {
            assert_eq!(kind.to_string(), name);
            assert_eq!(serde_json::to_value(kind).unwrap(), name);
        }
    }
}
