//! Asks each model how well it knows the holes of seen and held-out seeds, and of their mutants.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rand::seq::{IndexedRandom, SliceRandom};

use super::training;
use crate::corpus::{Corpus, Seed, Split};
use crate::fuzzer::LoadedFuzzer;
use crate::language::rust::mutants::Mutant;
use crate::language::rust::syntax::{self, words};
use crate::model::{Engine, FillRequest};
use crate::oracle::Oracle;
use crate::process;
use crate::record::{ContaminationInfo, Hole, Probe, Sampling, Variant};
use crate::runner::mutants::{MutantFinding, mutate_all};
use crate::suite::{Contamination, Filling, ModelChoice, Suite, Training};
use crate::util::error::bad_input;
use crate::util::random::Stream;
use crate::util::{interrupt, progress};

const GRAM: usize = 13;
/// The sizes of the holes to probe, in Rust tokens. An empty hole has nothing to memorise, and a
/// long one might not fit in a fill once it is mutated.
const HOLE_SIZES: std::ops::RangeInclusive<usize> = 1..=32;

pub struct Probing<'a> {
    pub info: ContaminationInfo,
    seed_variants: Vec<SeedVariant<'a>>,
}

/// One variant of one seed.
struct SeedVariant<'a> {
    seed: &'a Seed,
    seen: bool,
    variant: Variant,
    text: String,
    /// For each hole: its position in the original, its position in `text`, and its 13-gram
    /// overlap.
    holes: Vec<(Hole, Hole, Option<f64>)>,
}

fn split_in(path: PathBuf) -> PathBuf {
    if path.is_dir() {
        path.join("split.json")
    } else {
        path
    }
}

fn read_split(path: &Path, corpus: &Corpus) -> Result<Split> {
    let split = Split::read(path, &corpus.seeds)?;
    if split.training.is_empty() || split.held_out.is_empty() {
        return Err(bad_input!(
            "the suite's corpus lacks the training or the held-out seeds of {}; give it the `source` that the model was trained on",
            path.display()
        ));
    }
    Ok(split)
}

/// How often training drew each seed, on average, from the `training.json` beside the split.
fn passes(split: &Path) -> Option<f64> {
    let read =
        |path: &Path| serde_json::from_slice::<serde_json::Value>(&std::fs::read(path).ok()?).ok();
    let (notes, split_json) = (read(&split.with_file_name("training.json"))?, read(split)?);
    let setting = |key: &str| notes["settings"][key].as_f64();
    let step = split
        .parent()?
        .file_name()?
        .to_str()?
        .strip_prefix("step-")
        .and_then(|step| step.parse().ok());
    let seeds: usize = split_json["training"]
        .as_array()?
        .iter()
        .filter_map(|family| Some(family.as_array()?.len()))
        .sum();
    Some(
        step.or(setting("steps"))? * (setting("batch")? / setting("holes_per_seed")?).ceil()
            / seeds as f64,
    )
}

/// Checks the suite's `split` as far as is possible without training.
pub fn check_split(settings: &Contamination, corpus: &Corpus, base: &Path) -> Result<()> {
    let path = process::resolve(&settings.split, base);
    match Training::is_config_path(&settings.split) {
        true => Training::load(&path).map(drop),
        false => read_split(&split_in(path), corpus).map(drop),
    }
}

impl<'a> Probing<'a> {
    pub fn new(
        settings: &Contamination,
        suite: &Suite,
        corpus: &'a Corpus,
        oracle: &Oracle,
        findings: &mut Vec<MutantFinding>,
    ) -> Result<Self> {
        let named = ModelChoice {
            model: settings.split.clone(),
            ..ModelChoice::default()
        };
        let path = match training::names_training_config(&named) {
            true => training::checkpoint(&named, suite, oracle.jobs())?.0,
            false => process::resolve(&settings.split, &suite.folder),
        };
        let path = split_in(path);
        let split = read_split(&path, corpus)?;
        let chosen = choose(
            &split,
            corpus,
            settings,
            Stream::new(suite.seed).named("probes"),
        );
        let seeds: Vec<&Seed> = chosen.iter().map(|(seed, ..)| *seed).collect();
        let identities: Vec<Mutant> = seeds
            .iter()
            .map(|seed| Mutant::identity(&seed.program.text))
            .collect();
        let mut variants = vec![
            (Variant::Original, identities.clone()),
            (Variant::Identity, identities),
        ];
        let (misleading, mut tallies) = (
            Vec::from_iter(settings.mutate.iter().map(|operator| operator.misleading())),
            BTreeMap::new(),
        );
        for (variant, operators) in [
            (Variant::Mutant, &settings.mutate),
            (Variant::Misleading, &misleading),
        ] {
            if variant == Variant::Mutant || misleading != settings.mutate {
                let (mutants, tally) = mutate_all(&seeds, operators, suite.seed, oracle, findings)?;
                tallies.insert(variant, tally);
                variants.push((variant, mutants));
            }
        }
        let seen_words: Vec<Vec<&str>> = split
            .training
            .iter()
            .flatten()
            .map(|&index| words(&corpus.seeds[index].program.text))
            .collect();
        let grams: HashSet<&[&str]> = seen_words
            .iter()
            .flat_map(|words| words.windows(GRAM))
            .collect();
        let mut seed_variants = Vec::new();
        for (variant, mutants) in variants {
            for (&(seed, seen, ref holes), mutant) in chosen.iter().zip(mutants) {
                let carried =
                    holes
                        .iter()
                        .zip(mutant.map_holes(holes))
                        .filter_map(|(&hole, carried)| {
                            Some((hole, carried?, overlap(&mutant.text, carried?, &grams)))
                        });
                let holes = carried.collect();
                // A seed that no operator changed is no mutant.
                if !tallies.contains_key(&variant) || !mutant.applied.is_empty() {
                    seed_variants.push(SeedVariant {
                        seed,
                        seen,
                        variant,
                        text: mutant.text,
                        holes,
                    });
                }
            }
        }
        let seen_families = chosen.iter().filter(|(_, seen, _)| *seen).count();
        Ok(Self {
            info: ContaminationInfo {
                seen_families,
                held_out_families: chosen.len() - seen_families,
                passes: passes(&path),
                mutants: tallies,
            },
            seed_variants,
        })
    }

    /// Probes each in-process model once, under the name of the first row that uses it.
    pub fn probe(&self, fuzzers: &[LoadedFuzzer]) -> Result<Vec<Probe>> {
        let (mut probes, mut probed) = (Vec::new(), Vec::new());
        for fuzzer in fuzzers {
            let Some(((choice, filling), engine @ Engine::Local(_))) =
                fuzzer.row.settings.model().zip(fuzzer.engine.as_ref())
            else {
                continue;
            };
            if !probed.contains(&choice) {
                probed.push(choice);
                eprintln!("probing {}", fuzzer.row.name);
                probes.extend(self.probe_one(&fuzzer.row.name, engine, filling)?);
            }
        }
        Ok(probes)
    }

    fn probe_one(&self, fuzzer: &str, engine: &Engine, filling: &Filling) -> Result<Vec<Probe>> {
        let Engine::Local(model) = engine else {
            return Ok(Vec::new());
        };
        let (mut probes, mut questions, mut answers) = (Vec::new(), Vec::new(), Vec::new());
        for seed_variant in progress::items("scoring", self.seed_variants.len() as u64)
            .wrap_iter(self.seed_variants.iter())
        {
            interrupt::check()?;
            let (holes, mut requests) = (
                Vec::from_iter(seed_variant.holes.iter().map(|hole| hole.1)),
                Vec::new(),
            );
            for (&(original, hole, overlap), losses) in seed_variant
                .holes
                .iter()
                .zip(model.losses(&seed_variant.text, &holes, filling)?)
            {
                let Some(losses) = losses else { continue };
                // Stop early: a fill much longer than the hole's content cannot be a verbatim copy.
                let max_new_tokens = filling.sampling.max_new_tokens.min(2 * losses.len() + 4);
                let sampling = Sampling {
                    temperature: 0.0,
                    max_new_tokens,
                    ..filling.sampling
                };
                requests.push(FillRequest {
                    id: probes.len() as u64,
                    hole,
                    sampling,
                    rng: Stream::new(0).rng(),
                    shortcuts: Default::default(),
                });
                answers.push(hole.content(&seed_variant.text));
                probes.push(Probe {
                    fuzzer: fuzzer.to_owned(),
                    seed: seed_variant.seed.name.clone(),
                    seen: seed_variant.seen,
                    hole: original,
                    variant: seed_variant.variant,
                    tokens: losses.len(),
                    likelihood: -losses.iter().sum::<f64>() / losses.len() as f64,
                    min_k: min_k(losses),
                    verbatim: false,
                    overlap,
                });
            }
            questions.push((&*seed_variant.text, requests));
        }
        for fill in engine.filler(filling)?.fill_all(questions)? {
            probes[fill.id as usize].verbatim =
                fill.is_closed && syntax::same_tokens(answers[fill.id as usize], &fill.text);
        }
        Ok(probes)
    }
}

/// One seed from each family, so that seeds are independent; whether it was seen; and its holes.
fn choose<'a>(
    split: &Split,
    corpus: &'a Corpus,
    settings: &Contamination,
    stream: Stream,
) -> Vec<(&'a Seed, bool, Vec<Hole>)> {
    let (mut rng, mut chosen) = (stream.rng(), Vec::new());
    for (side, seen) in [(&split.training, true), (&split.held_out, false)] {
        let mut families = Vec::from_iter(side);
        families.shuffle(&mut rng);
        let draw = |family: &Vec<usize>| {
            let seed = &corpus.seeds[*family.choose(&mut rng)?];
            let mut holes = syntax::holes(&seed.program.text).ok()?;
            holes
                .retain(|hole| HOLE_SIZES.contains(&words(hole.content(&seed.program.text)).len()));
            holes.shuffle(&mut rng);
            holes.truncate(settings.holes_per_seed);
            (!holes.is_empty()).then_some((seed, seen, holes))
        };
        chosen.extend(
            families
                .into_iter()
                .filter_map(draw)
                .take(settings.families),
        );
    }
    chosen
}

/// Min-K% with K = 20. With up to five tokens, that is the least likely token.
fn min_k(mut losses: Vec<f64>) -> f64 {
    losses.sort_by(|a, b| b.total_cmp(a));
    let worst = &losses[..losses.len().div_ceil(5)];
    -worst.iter().sum::<f64>() / worst.len() as f64
}

fn overlap(text: &str, hole: Hole, known: &HashSet<&[&str]>) -> Option<f64> {
    let all = words(text);
    let place = |byte: usize| {
        all.partition_point(|word| word.as_ptr().addr() - text.as_ptr().addr() < byte)
    };
    let around =
        &all[place(hole.start).saturating_sub(GRAM - 1)..all.len().min(place(hole.end) + GRAM - 1)];
    let grams = around.windows(GRAM);
    (grams.len() > 0).then(|| {
        grams.clone().filter(|gram| known.contains(gram)).count() as f64 / grams.len() as f64
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn min_k_takes_a_fifth_of_the_tokens_and_at_least_one() {
        assert_eq!(min_k(vec![1.0, 3.0]), -3.0);
        assert_eq!(min_k(vec![1.0, 6.0, 2.0, 0.5, 4.0, 0.0]), -5.0);
    }

    #[test]
    fn overlap_counts_the_grams_that_touch_the_hole() {
        let text = format!("{}(x) {}", "a ".repeat(30), "b ".repeat(30));
        let (hole, seen) = (
            syntax::holes(&text).unwrap()[0],
            words(&text[..text.find('b').unwrap()]),
        );
        // Of the 13 grams that contain `x`, only those that end at `x` or at `)` were seen.
        assert_eq!(
            overlap(&text, hole, &seen.windows(GRAM).collect()),
            Some(2.0 / 13.0)
        );
    }
}
