//! Mutates the tokens and bytes of seeds, to exercise the lexer, the parser and its error recovery.

use std::ops::Range;

use anyhow::Result;
use rand::Rng as _;
use rand::seq::IndexedRandom;
use serde::Serialize;

use super::rounds::Rounds;
use super::{Attempt, Backend, Candidate, Entry, Fuzzer, TrialContext};
use crate::corpus::Seed;
use crate::language::rust::syntax;
use crate::record::LanguageId;
use crate::suite::{FuzzerSettings, Section};
use crate::util::random::{Rng, Stream};

/// First come Unicode look-alikes, which rustc recovers from as the ASCII that they resemble,
/// although their spans have another length. The rest vary in UTF-8 width, are invisible, or change
/// the direction of text.
const CHARACTERS: [char; 24] = [
    '\u{ff08}', '\u{ff09}', '\u{ff5b}', '\u{ff5d}', '\u{ff0c}', '\u{37e}', '\u{ff1a}', '\u{2212}',
    '\u{ff1c}', '\u{ff1e}', '\u{ff06}', '\u{2a75}', '\u{201c}', '\u{2019}', '\u{a0}', '\u{3000}',
    'é', '漢', '🦀', '\u{301}', '\u{202e}', '\u{feff}', '\0', '\r',
];

pub fn entry() -> Entry {
    Entry::new(
        "bytes",
        "Damage to the tokens and bytes of seeds, for the parser",
        &["mutations"],
        Settings { mutations: 4 },
    )
}

#[derive(Clone, Serialize)]
struct Settings {
    /// The maximum number of mutations of one seed.
    mutations: usize,
}

impl FuzzerSettings for Settings {
    fn read(&mut self, section: &Section) -> Result<()> {
        section.set("mutations", &mut self.mutations, |value| {
            value.integer(1..=1_000)
        })
    }
}

impl Backend for Settings {
    fn start<'a>(&'a self, trial: TrialContext<'a>) -> Result<Box<dyn Fuzzer + 'a>> {
        Ok(Box::new(Bytes {
            seeds: trial.seeds,
            rounds: trial.rounds(),
            most_changes: self.mutations,
            stream: trial.own,
            attempts: 0,
        }))
    }
}

struct Bytes<'a> {
    seeds: &'a [Seed],
    rounds: Rounds,
    most_changes: usize,
    stream: Stream,
    attempts: u64,
}

impl Fuzzer for Bytes<'_> {
    fn next(&mut self, _: u64) -> Result<Option<Attempt>> {
        let mut rng = self.stream.at(self.attempts).rng();
        self.attempts += 1;
        Ok(self.rounds.next().map(|(seed, _)| {
            let mut text = self.seeds[seed].program.text.clone();
            for _ in 0..rng.random_range(1..=self.most_changes) {
                let (place, new) = match rng.random_ratio(2, 3) {
                    true => token_damage(&text, self.seeds[seed].language, &mut rng),
                    false => byte_damage(&text, &mut rng),
                };
                text.replace_range(place, &new);
            }
            // A `//@` comment would be taken for a directive when the stored file is read back.
            Candidate::mutant(self.seeds, seed, text.replace("//@", "// @")).into()
        }))
    }
}

fn token_damage(text: &str, language: LanguageId, rng: &mut Rng) -> (Range<usize>, String) {
    let tokens = language.tokens(text);
    let range = |token: usize| tokens.get(token).cloned().unwrap_or(text.len()..text.len());
    let any = |rng: &mut Rng| rng.random_range(0..tokens.len().max(1));
    let token = any(rng);
    let (own, next, other) = (range(token), range(token + 1), range(any(rng)));
    let word = language
        .facts()
        .vocabulary
        .split_whitespace()
        .collect::<Vec<_>>()
        .choose(rng)
        .copied()
        .unwrap_or_default();
    match rng.random_range(0..7) {
        0 => (own, String::new()),
        1 => (
            own.start..range(token + rng.random_range(1..8)).end,
            String::new(),
        ),
        2 => (
            own.clone(),
            vec![&text[own]; rng.random_range(2..5)].join(" "),
        ),
        3 => (
            own.start..next.end,
            format!("{} {}", &text[next], &text[own]),
        ),
        4 => (own, text[other].to_owned()),
        5 => (own, word.to_owned()),
        _ => (own.start..own.start, format!("{word} ")),
    }
}

/// The text stays valid UTF-8, since rustc rejects anything else before it starts lexing.
fn byte_damage(text: &str, rng: &mut Rng) -> (Range<usize>, String) {
    let range_of = |rng: &mut Rng, longest: usize| {
        let start = text.floor_char_boundary(rng.random_range(0..=text.len()));
        start..text.ceil_char_boundary(text.len().min(start + rng.random_range(1..=longest)))
    };
    let (one, odd) = (
        range_of(rng, 1),
        CHARACTERS[rng.random_range(0..CHARACTERS.len())],
    );
    match rng.random_range(0..6) {
        0 => {
            let byte = text.as_bytes().get(one.start).copied().unwrap_or_default();
            (one, char::from(byte ^ (1 << rng.random_range(0..7))).into())
        }
        1 => (one.start..one.start, odd.into()),
        2 => {
            let tokens = syntax::tokens(text);
            let marks: Vec<_> = tokens
                .iter()
                .filter(|token| token.kind == syntax::TokenKind::Punct)
                .collect();
            (
                marks.choose(rng).map_or(one, |mark| mark.range.clone()),
                odd.into(),
            )
        }
        3 => (range_of(rng, 16), String::new()),
        4 => (one.start..one.start, text[range_of(rng, 32)].to_owned()),
        _ => (one.start..text.len(), String::new()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::util::testing::seeded_cases(500))]

        #[test]
        fn damage_lies_within_any_text_and_between_its_characters(text in syntax::token_soup(), seed: u64) {
            let mut rng = Stream::new(seed).rng();
            for (place, _) in [token_damage(&text, LanguageId::Rust, &mut rng), token_damage(&text, LanguageId::Gleam, &mut rng), byte_damage(&text, &mut rng)] {
                prop_assert!(text.get(place).is_some());
            }
        }
    }
}
