//! Groups near-duplicate seeds, and splits a corpus so that no group is on both sides.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::Seed;
use crate::language::rust::syntax::{is_keyword, words};
use crate::util::error::bad_input;
use crate::util::random::Stream;

const SHINGLE: usize = 5;
/// Two programs are near-duplicates if their sets of shingles (runs of tokens) have at least this
/// Jaccard similarity.
const MIN_JACCARD: f64 = 0.6;
const FORMAT_VERSION: u32 = 1;

/// Each side is a list of families, and each family is a list of indices into the corpus.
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
    /// Holds out whole families, drawn at random, up to `share` of the seeds. If no family is that
    /// small, one of the smallest is held out.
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

    /// Reads a stored split, keeping only the members that are among `seeds`.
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

/// Groups programs that are linked by a chain of near-duplicates or of copies with other names.
fn families(texts: &[&str]) -> Vec<Vec<usize>> {
    let programs: Vec<Vec<&str>> = texts.iter().map(|text| words(text)).collect();
    let mut parents: Vec<usize> = (0..texts.len()).collect();
    let mut first_with_shape = HashMap::new();
    for (index, words) in programs.iter().enumerate() {
        merge(
            &mut parents,
            index,
            *first_with_shape
                .entry(normalise_names(words))
                .or_insert(index),
        );
    }
    // Prefix filtering: two sets that are similar enough share one of their few rarest shingles.
    let (sets, mut holders) = (shingles(&programs), HashMap::<usize, Vec<usize>>::new());
    for (index, set) in sets.iter().enumerate() {
        let rarest = &set[..set
            .len()
            .min(set.len() + 1 - (set.len() as f64 * MIN_JACCARD) as usize)];
        let mut others: Vec<usize> = rarest
            .iter()
            .filter_map(|shingle| holders.get(shingle))
            .flatten()
            .copied()
            .collect();
        others.sort_unstable();
        others.dedup();
        for other in others {
            if find_root(&mut parents, index) != find_root(&mut parents, other)
                && are_alike(set, &sets[other])
            {
                merge(&mut parents, index, other);
            }
        }
        for &shingle in rarest {
            holders.entry(shingle).or_default().push(index);
        }
    }
    let mut families = BTreeMap::<usize, Vec<usize>>::new();
    for index in 0..texts.len() {
        families
            .entry(find_root(&mut parents, index))
            .or_default()
            .push(index);
    }
    families.into_values().collect()
}

/// The program with each name and lifetime replaced by the order of its first use.
fn normalise_names<'a>(words: &[&'a str]) -> Vec<Result<&'a str, usize>> {
    let mut names = HashMap::new();
    let blank = |&word: &&'a str| {
        let next = names.len();
        match is_name(word) {
            true => Err(*names.entry(word).or_insert(next)),
            false => Ok(word),
        }
    };
    words.iter().map(blank).collect()
}

/// Whether a program's author was free to choose `word`. A literal such as `b"a"` is no name.
fn is_name(word: &str) -> bool {
    let bare = word.strip_prefix('\'').unwrap_or(word);
    bare.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && !bare.contains(['"', '\''])
        && bare != "_"
        && !is_keyword(bare)
}

/// Each program's shingles as sorted ids, where a rarer shingle has a lower id.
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
    common as f64 >= MIN_JACCARD * (a.len() + b.len() - common) as f64
}

fn find_root(parents: &mut [usize], mut index: usize) -> usize {
    while parents[index] != index {
        parents[index] = parents[parents[index]];
        index = parents[index];
    }
    index
}

fn merge(parents: &mut [usize], a: usize, b: usize) {
    let (a, b) = (find_root(parents, a), find_root(parents, b));
    parents[a.max(b)] = a.min(b);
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

    #[test]
    fn only_names_and_lifetimes_count_as_renamed() {
        let are_family = |a, b| families(&[a, b]).len() == 1;
        for (a, b) in [
            ("struct A {}", "trait A {}"),
            ("fn f() { loop {} }", "fn g() { unsafe {} }"),
            ("fn f(a: u8) {}", "fn g(_: u8) {}"),
            ("m!(b\"one\");", "n!(two);"),
            ("type A = &'static u8;", "type B = &'a u8;"),
        ] {
            assert!(!are_family(a, b), "{a}");
        }
        assert!(are_family(
            "struct A<'a>(&'a u8);",
            "struct r#B<'b>(&'b u8);"
        ));
    }

    proptest! {
        #![proptest_config(crate::util::testing::seeded_cases(200))]

        #[test]
        fn families_equal_those_from_comparing_every_pair(cuts in vec((0..30_usize, 5..25_usize), 1..12)) {
            let programs: Vec<Vec<String>> = cuts.iter().map(|&(start, length)| (start..start + length).map(|at| at.to_string()).collect()).collect();
            let sets: Vec<BTreeSet<&[String]>> = programs.iter().map(|words| words.windows(SHINGLE).collect()).collect();
            let mut labels: Vec<usize> = (0..sets.len()).collect();
            for _ in 0..sets.len() {
                for (a, b) in (0..sets.len()).flat_map(|a| (0..sets.len()).map(move |b| (a, b))) {
                    if (&sets[a] & &sets[b]).len() as f64 >= MIN_JACCARD * (&sets[a] | &sets[b]).len() as f64 {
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
