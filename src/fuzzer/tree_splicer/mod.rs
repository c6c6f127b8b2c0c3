//! Runs the tree-splicer crate, which replaces subtrees of one seed with subtrees of others.

mod hash_keys;
mod pinned;

use std::collections::HashMap;

use anyhow::{Context, Result};
use rand::Rng as _;
use rand::seq::SliceRandom;
use serde::Serialize;
use tree_sitter::{Node, Parser, Tree};
use tree_splicer::node_types::NodeTypes;
use tree_splicer::splice::{Config, Splicer};

use super::rounds::Rounds;
use super::{Attempt, Backend, Candidate, Entry, Fuzzer, Host, TrialContext};
use crate::corpus::Seed;
use crate::record::LanguageId;
use crate::suite::{FuzzerSettings, Section};
use crate::util::interrupt;
use crate::util::random::Stream;

const MAX_BYTES: usize = 1 << 20;
/// The crate needs the trees of all donors at once, and a tree is some 40 times the size of its text.
/// All of rustc's UI tests are well within this.
const MAX_DONOR_BYTES: usize = 16 << 20;

pub fn entry() -> Entry {
    let defaults = Settings {
        mutations: 16,
        chaos: 5,
        deletions: 5,
        sample_donors: true,
    };
    Entry::new(
        "tree-splicer",
        "tree-splicer: subtrees of one seed put into another",
        &["mutations", "chaos", "deletions", "sample_donors"],
        defaults,
    )
}

/// tree-splicer's own settings, under its names, and one of ours.
#[derive(Clone, Copy, Serialize)]
struct Settings {
    /// An exclusive upper bound on the number of changes to one seed.
    mutations: usize,
    /// The percentage of changes that ignore a node's kind.
    chaos: u8,
    /// The percentage of changes that are deletions.
    deletions: u8,
    /// Whether a large corpus gives subtrees from only a sample of its seeds.
    sample_donors: bool,
}

impl FuzzerSettings for Settings {
    fn read(&mut self, section: &Section) -> Result<()> {
        section.set("mutations", &mut self.mutations, |value| {
            value.integer(2..=1_000)
        })?;
        section.set("sample_donors", &mut self.sample_donors, |value| {
            value.boolean()
        })?;
        section.set("chaos", &mut self.chaos, |value| value.integer(0..=100))?;
        section.set("deletions", &mut self.deletions, |value| {
            value.integer(0..=100)
        })
    }
}

impl Backend for Settings {
    fn start<'a>(&'a self, trial: TrialContext<'a>) -> Result<Box<dyn Fuzzer + 'a>> {
        Ok(Box::new(TreeSplicer::new(*self, trial)?))
    }

    fn check(&self, _: &Host) -> Result<Option<String>> {
        Ok(Some("the crate tree-splicer".into()))
    }
}

/// The corpus in the form that the tree-splicer crate takes.
struct ParsedCorpus {
    files: HashMap<String, (Vec<u8>, Tree)>,
    /// The node kinds that occur in the corpus with at least two different texts.
    varied_kinds: Vec<&'static str>,
}

/// The same for a sample of the corpus. It has a type of its own, as indexes are kept by type.
struct ParsedSample(ParsedCorpus);

/// Seeds drawn at random while there is room for their text, and the same ones in every run.
fn sample(seeds: &[Seed], mut room: usize) -> Vec<&Seed> {
    let mut drawn = Vec::from_iter(seeds);
    drawn.shuffle(&mut Stream::new(0).named("donors").rng());
    drawn.retain(|seed| {
        let left = room.checked_sub(seed.program.text.len());
        room = left.unwrap_or(room);
        left.is_some()
    });
    drawn
}

fn parse(text: &[u8], language: LanguageId) -> Result<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&language.facts().grammar)?;
    parser.parse(text, None).context("tree-sitter gave no tree")
}

fn below_the_root(tree: &Tree) -> impl Iterator<Item = Node<'_>> {
    let mut cursor = tree.walk();
    std::iter::from_fn(move || {
        if !cursor.goto_first_child() {
            while !cursor.goto_next_sibling() {
                cursor.goto_parent().then_some(())?;
            }
        }
        Some(cursor.node())
    })
    .fuse()
}

impl ParsedCorpus {
    fn for_trial<'a>(settings: Settings, trial: TrialContext<'a>) -> Result<&'a Self> {
        let bytes: usize = trial.seeds.iter().map(|seed| seed.program.text.len()).sum();
        if bytes <= MAX_DONOR_BYTES || !settings.sample_donors {
            return trial.corpus_index(|seeds| Self::new(&Vec::from_iter(seeds)));
        }
        let sampled = trial.corpus_index(|seeds| {
            let donors = sample(seeds, MAX_DONOR_BYTES);
            eprintln!(
                "warning: to save memory, tree-splicer takes its subtrees from {} of the {} seeds; \
                 to use them all, set `sample_donors = false`",
                donors.len(),
                seeds.len()
            );
            Self::new(&donors).map(ParsedSample)
        })?;
        Ok(&sampled.0)
    }

    fn new(seeds: &[&Seed]) -> Result<Self> {
        pinned::prepare()?;
        pinned::on_thread(|| {
            let (mut files, mut first_texts, mut varied_kinds) =
                (HashMap::new(), HashMap::new(), Vec::new());
            for (index, seed) in seeds.iter().enumerate() {
                interrupt::check()?;
                let text = seed.program.text.as_bytes();
                let tree = parse(text, seed.language)?;
                for node in below_the_root(&tree) {
                    let own = &text[node.byte_range()];
                    if *first_texts.entry(node.kind()).or_insert(own) != own
                        && !varied_kinds.contains(&node.kind())
                    {
                        varied_kinds.push(node.kind());
                    }
                }
                files.insert(index.to_string(), (text.to_vec(), tree));
            }
            Ok(Self {
                files,
                varied_kinds,
            })
        })
    }
}

struct TreeSplicer<'a> {
    seeds: &'a [Seed],
    corpus: &'a ParsedCorpus,
    /// `None` if the corpus has no code.
    splicer: Option<Splicer<'a>>,
    settings: Settings,
    rounds: Rounds,
    stream: Stream,
    attempts: u64,
}

impl<'a> TreeSplicer<'a> {
    fn new(settings: Settings, trial: TrialContext<'a>) -> Result<Self> {
        let corpus = ParsedCorpus::for_trial(settings, trial)?;
        let seed = trial.own.named("splicer").rng().random();
        let splicer = pinned::on_thread(|| {
            let config = Config {
                chaos: settings.chaos,
                deletions: settings.deletions,
                language: trial.language.facts().grammar,
                // One change a call, so that each is made on a tree whose addresses are pinned.
                inter_splices: 2,
                max_size: MAX_BYTES,
                node_types: NodeTypes::new(trial.language.facts().node_types)?,
                reparse: 1,
                seed,
            };
            Ok(Splicer::new(config, &corpus.files))
        })?;
        Ok(Self {
            seeds: trial.seeds,
            corpus,
            splicer,
            settings,
            rounds: trial.rounds(),
            stream: trial.own,
            attempts: 0,
        })
    }
}

impl Fuzzer for TreeSplicer<'_> {
    fn next(&mut self, _: u64) -> Result<Option<Attempt>> {
        let Some((splicer, (seed, _))) = self.splicer.as_mut().zip(self.rounds.next()) else {
            return Ok(None);
        };
        let changes = self
            .stream
            .at(self.attempts)
            .rng()
            .random_range(1..self.settings.mutations);
        self.attempts += 1;
        let mut text = self.seeds[seed].program.text.clone().into_bytes();
        pinned::on_thread(|| {
            for _ in 0..changes {
                let changed = pinned::with_tree(
                    || parse(&text, self.seeds[seed].language),
                    |tree| {
                        // The crate loops forever on a tree with no node that it can replace.
                        let can_change = below_the_root(&tree)
                            .any(|node| self.corpus.varied_kinds.contains(&node.kind()));
                        can_change.then(|| splicer.splice_tree(&text, tree))?
                    },
                )?;
                match changed.filter(|changed| changed.len() <= MAX_BYTES) {
                    Some(changed) => text = changed,
                    None => break,
                }
            }
            Ok(())
        })?;
        let text = String::from_utf8_lossy(&text).into_owned();
        Ok(Some(Candidate::mutant(self.seeds, seed, text).into()))
    }
}
