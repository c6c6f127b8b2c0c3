//! Groups near-duplicate seeds, and splits a corpus so that no group is on both sides.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::Seed;
use crate::language::rust::syntax::words;
use crate::util::error::bad_input;
use crate::util::random::Stream;

const SHINGLE: usize = 5;
/// Two programs are near-duplicates if they have this share of their runs of tokens in common.
const LIKENESS: f64 = 0.6;
const FORMAT_VERSION: u32 = 1;

/// Each side is a list of families, and each of those a list of indices into the corpus.
pub struct Split {
    pub training: Vec<Vec<usize>>,
    pub held_out: Vec<Vec<usize>>,
}

#[derive(Serialize, Deserialize)]
struct Member {
    seed: String,
    hash: String,
}

#[derive(Deserialize)]
struct Stored {
    format_version: u32,
    training: Vec<Vec<Member>>,
    held_out: Vec<Vec<Member>>,
}

impl Split {
    /// Holds out whole families, drawn at random, with up to `share` of the seeds or else the smallest.
    pub fn new(seeds: &[Seed], share: f32, stream: Stream) -> Result<Self> {
        let mut families = families(
            &seeds
                .iter()
                .map(|seed| &*seed.program.text)
                .collect::<Vec<_>>(),
        );
        if families.len() < 2 {
            return Err(bad_input!(
                "the corpus is one family of near-duplicates, so none of it can be held out; add other seeds"
            ));
        }
        families.shuffle(&mut stream.rng());
        let smallest = families.iter().map(Vec::len).min().unwrap_or(1);
        let mut room = ((seeds.len() as f32 * share) as usize).max(smallest);
        let (held_out, training) = families.into_iter().partition(|family| {
            let fits = family.len() <= room;
            room -= if fits { family.len() } else { 0 };
            fits
        });
        Ok(Self { training, held_out })
    }

    /// The part of a stored split that `seeds` has.
    pub fn read(path: &Path, seeds: &[Seed]) -> Result<Self> {
        let stored: Stored = serde_json::from_str(&crate::util::text::read(path, 1 << 30)?)
            .map_err(|error| {
                bad_input!(
                    "{} is no split ({error}); name the split.json of a checkpoint",
                    path.display()
                )
            })?;
        if stored.format_version > FORMAT_VERSION {
            return Err(bad_input!(
                "{} has format version {}; upgrade clozebench",
                path.display(),
                stored.format_version
            ));
        }
        let places: HashMap<String, usize> = seeds
            .iter()
            .map(|seed| seed.program.hash())
            .zip(0..)
            .collect();
        let side = |families: Vec<Vec<Member>>| {
            let family = |members: Vec<Member>| {
                members
                    .iter()
                    .filter_map(|member| places.get(&member.hash).copied())
                    .collect::<Vec<_>>()
            };
            families
                .into_iter()
                .map(family)
                .filter(|family| !family.is_empty())
                .collect()
        };
        Ok(Self {
            training: side(stored.training),
            held_out: side(stored.held_out),
        })
    }

    pub fn to_json(&self, seeds: &[Seed]) -> serde_json::Value {
        let member = |&index: &usize| Member {
            seed: seeds[index].name.clone(),
            hash: seeds[index].program.hash(),
        };
        let side = |families: &[Vec<usize>]| -> Vec<Vec<Member>> {
            families
                .iter()
                .map(|family| family.iter().map(member).collect())
                .collect()
        };
        serde_json::json!({ "format_version": FORMAT_VERSION, "training": side(&self.training), "held_out": side(&self.held_out) })
    }
}

/// A family is joined by chains of near-duplicates, and of copies that differ only in their names.
fn families(texts: &[&str]) -> Vec<Vec<usize>> {
    let programs: Vec<Vec<&str>> = texts.iter().map(|text| words(text)).collect();
    let mut heads: Vec<usize> = (0..texts.len()).collect();
    let mut outlines = HashMap::new();
    for (index, words) in programs.iter().enumerate() {
        join(
            &mut heads,
            index,
            *outlines.entry(outline(words)).or_insert(index),
        );
    }
    // Two sets that are alike enough share one of the first few of their rarest members.
    let (sets, mut holders) = (shingles(&programs), HashMap::<usize, Vec<usize>>::new());
    for (index, set) in sets.iter().enumerate() {
        let rarest = &set[..set
            .len()
            .min(set.len() + 1 - (set.len() as f64 * LIKENESS) as usize)];
        let mut others: Vec<usize> = rarest
            .iter()
            .filter_map(|shingle| holders.get(shingle))
            .flatten()
            .copied()
            .collect();
        others.sort_unstable();
        others.dedup();
        for other in others {
            if head(&mut heads, index) != head(&mut heads, other) && are_alike(set, &sets[other]) {
                join(&mut heads, index, other);
            }
        }
        for &shingle in rarest {
            holders.entry(shingle).or_default().push(index);
        }
    }
    let mut families = BTreeMap::<usize, Vec<usize>>::new();
    for index in 0..texts.len() {
        families
            .entry(head(&mut heads, index))
            .or_default()
            .push(index);
    }
    families.into_values().collect()
}

/// The program with each name replaced by the order of its first use.
fn outline<'a>(words: &[&'a str]) -> Vec<Result<&'a str, usize>> {
    let mut names = HashMap::new();
    let blank = |&word: &&'a str| {
        let next = names.len();
        match word.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            true => Err(*names.entry(word).or_insert(next)),
            false => Ok(word),
        }
    };
    words.iter().map(blank).collect()
}

/// Each program's runs of tokens, numbered from the rarest on, and sorted.
fn shingles(programs: &[Vec<&str>]) -> Vec<Vec<usize>> {
    let mut counts = HashMap::<&[&str], usize>::new();
    for shingle in programs.iter().flat_map(|words| words.windows(SHINGLE)) {
        *counts.entry(shingle).or_default() += 1;
    }
    let mut order: Vec<_> = counts
        .into_iter()
        .map(|(shingle, count)| (count, shingle))
        .collect();
    order.sort_unstable();
    let ranks: HashMap<&[&str], usize> = order
        .into_iter()
        .map(|(_, shingle)| shingle)
        .zip(0..)
        .collect();
    let set = |words: &Vec<&str>| {
        let mut set: Vec<usize> = words
            .windows(SHINGLE)
            .map(|shingle| ranks[shingle])
            .collect();
        set.sort_unstable();
        set.dedup();
        set
    };
    programs.iter().map(set).collect()
}

fn are_alike(a: &[usize], b: &[usize]) -> bool {
    let common = a
        .iter()
        .filter(|shingle| b.binary_search(shingle).is_ok())
        .count();
    common as f64 >= LIKENESS * (a.len() + b.len() - common) as f64
}

fn head(heads: &mut [usize], mut index: usize) -> usize {
    while heads[index] != index {
        heads[index] = heads[heads[index]];
        index = heads[index];
    }
    index
}

fn join(heads: &mut [usize], a: usize, b: usize) {
    let (a, b) = (head(heads, a), head(heads, b));
    heads[a.max(b)] = a.min(b);
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_renamed_copy_is_family_and_another_program_is_not() {
        let texts = [
            "fn f(a: u8) -> u8 { a + a }",
            "struct S { x: u8 }",
            "fn twice(n: u8) -> u8 { n + n } // renamed",
        ];
        assert_eq!(families(&texts), [vec![0, 2], vec![1]]);
    }

    proptest! {
        #![proptest_config(crate::util::seeded_cases(200))]

        #[test]
        fn families_equal_those_from_comparing_every_pair(cuts in vec((0..30_usize, 5..25_usize), 1..12)) {
            let programs: Vec<Vec<String>> = cuts.iter().map(|&(start, length)| (start..start + length).map(|at| at.to_string()).collect()).collect();
            let sets: Vec<BTreeSet<&[String]>> = programs.iter().map(|words| words.windows(SHINGLE).collect()).collect();
            let mut labels: Vec<usize> = (0..sets.len()).collect();
            for _ in 0..sets.len() {
                for (a, b) in (0..sets.len()).flat_map(|a| (0..sets.len()).map(move |b| (a, b))) {
                    if (&sets[a] & &sets[b]).len() as f64 >= LIKENESS * (&sets[a] | &sets[b]).len() as f64 {
                        labels[a] = labels[a].min(labels[b]);
                    }
                }
            }
            let texts: Vec<String> = programs.iter().map(|words| words.join(" ")).collect();
            let found = families(&texts.iter().map(String::as_str).collect::<Vec<_>>());
            prop_assert_eq!(found.len(), labels.iter().collect::<BTreeSet<_>>().len());
            prop_assert!(found.iter().all(|family| family.iter().all(|&index| labels[index] == family[0])));
        }
    }
}
