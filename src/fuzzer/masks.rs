//! The holes that a trial fills, in order. They come from a stream that all fuzzers of the trial
//! share, so ClozeMaster and its control are compared on the same holes.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use anyhow::Result;
use rand::seq::SliceRandom;

use super::guide::Guide;
use super::mask::Mask;
use super::rounds::Rounds;
use super::{Descendant, JudgedProgram};
use crate::corpus::Seed;
use crate::language::rust::syntax;
use crate::record::{Hole, HoleKind, MaskUnit, Masking};
use crate::suite::{Capabilities, Section, SeedUse, Value};
use crate::util::random::Stream;

/// The settings shared by the fuzzers that mask holes.
impl Masking {
    pub fn read(&mut self, section: &Section) -> Result<()> {
        section.set("mask", &mut self.mask, Value::choice)?;
        section.set("brackets", &mut self.brackets, |value| {
            match value.choices()? {
                kinds if kinds.is_empty() => {
                    Err(value.error("`brackets` is empty", "name one, such as \"brace\""))
                }
                kinds => Ok(kinds),
            }
        })?;
        section.set("holes_per_seed", &mut self.holes_per_seed, |value| {
            value.integer(1..=1_000_000)
        })?;
        section.set("guided", &mut self.guided, Value::boolean)?;
        section.set("feature_fills", &mut self.feature_fills, |value| {
            value.integer(1..=1_000)
        })
    }

    pub fn capabilities(&self) -> Capabilities {
        Capabilities {
            seeds: match self.mask {
                MaskUnit::None => SeedUse::EmptyMain,
                MaskUnit::Brackets | MaskUnit::Lines => SeedUse::Corpus,
            },
            takes_feedback: self.guided,
            needs_coverage: self.guided,
            ..Capabilities::default()
        }
    }

    pub fn why_ignored(&self, key: &str) -> Option<&'static str> {
        (key == "brackets" && self.mask != MaskUnit::Brackets).then_some("with this `mask`")
    }
}

/// Takes a few holes from each seed in turn. A lap visits every hole once. Laps repeat, since
/// sampling may fill the same hole differently.
pub struct Masks<'a> {
    seeds: &'a [Seed],
    settings: &'a Masking,
    stream: Stream,
    lap: u64,
    lap_has_holes: bool,
    rounds: Rounds,
    /// For each seed visited in this lap, the masks that have not been used yet.
    unvisited: HashMap<usize, Vec<Mask>>,
    queue: VecDeque<Mask>,
    /// Has no effect until a program reaches new lines.
    guide: Guide,
}

impl<'a> Masks<'a> {
    pub fn new(seeds: &'a [Seed], settings: &'a Masking, stream: Stream) -> Self {
        let rounds = Rounds::new(seeds.len(), stream);
        Self {
            seeds,
            settings,
            stream,
            lap: 0,
            lap_has_holes: false,
            rounds,
            unvisited: HashMap::new(),
            queue: VecDeque::new(),
            guide: Guide::new(stream.named("guide")),
        }
    }

    /// Up to `most` masks, all of one seed. Empty only if the corpus has no hole at all.
    pub fn of_next_seed(&mut self, most: usize) -> Vec<Mask> {
        while self.queue.is_empty() {
            if let Some(guided) = self.guide.take(self.settings.holes_per_seed) {
                self.enqueue(guided);
                continue;
            }
            match self.rounds.next() {
                Some((seed, _)) => self.visit(seed),
                None if self.lap_has_holes => {
                    (self.lap, self.lap_has_holes) = (self.lap + 1, false);
                    self.rounds = Rounds::new(self.seeds.len(), self.stream.at(self.lap));
                }
                None => break,
            }
        }
        self.queue.drain(..most.min(self.queue.len())).collect()
    }

    fn visit(&mut self, seed: usize) {
        let mut left = self
            .unvisited
            .remove(&seed)
            .unwrap_or_else(|| self.shuffled_masks(seed));
        self.lap_has_holes |= !left.is_empty();
        let taken = left.drain(left.len().saturating_sub(self.settings.holes_per_seed)..);
        self.enqueue(taken.collect());
        if left.is_empty() {
            self.rounds.retire();
        } else {
            self.unvisited.insert(seed, left);
        }
    }

    fn enqueue(&mut self, masks: Vec<Mask>) {
        for mask in masks {
            let fills = if mask.in_feature_gate {
                self.settings.feature_fills
            } else {
                1
            };
            self.guide.note_tries(&mask, fills);
            self.queue.extend(std::iter::repeat_n(mask, fills));
        }
    }

    /// A program that reached new lines is masked from now on, like a seed.
    pub fn feedback(&mut self, judged: &JudgedProgram) {
        let (index, candidate) = (judged.index, &judged.candidate);
        let (true, Some(seed), Some(hole)) =
            (judged.reached_new_lines, candidate.parent, candidate.hole)
        else {
            return;
        };
        let masked = Descendant::or_seed(&candidate.masked_descendant, &self.seeds[seed]);
        let fill_end = hole.end + candidate.program.text.len() - masked.text.len();
        let program = candidate.program.clone();
        let masks = self.masks_of(seed, Some(Arc::new(Descendant { index, program })));
        let parent = candidate
            .masked_descendant
            .as_ref()
            .map(|parent| parent.index);
        self.guide.admit(
            index,
            parent,
            Hole {
                end: fill_end,
                ..hole
            },
            masks,
        );
    }

    fn shuffled_masks(&self, seed: usize) -> Vec<Mask> {
        let mut masks = self.masks_of(seed, None);
        masks.shuffle(
            &mut self
                .stream
                .named("holes")
                .at(self.lap)
                .at(seed as u64)
                .rng(),
        );
        masks
    }

    fn masks_of(&self, seed: usize, descendant: Option<Arc<Descendant>>) -> Vec<Mask> {
        let text = &Descendant::or_seed(&descendant, &self.seeds[seed]).text;
        let carried = self.seeds[seed]
            .original_holes
            .clone()
            .filter(|_| descendant.is_none());
        let language = self.seeds[seed].language;
        let mut holes = match self.settings.mask {
            MaskUnit::Lines => language.line_holes(text),
            MaskUnit::Brackets | MaskUnit::None => {
                carried.unwrap_or_else(|| language.holes(text).unwrap_or_default())
            }
        };
        holes.retain(|hole| match self.settings.mask {
            MaskUnit::Brackets => self.settings.brackets.contains(&hole.kind),
            MaskUnit::Lines => true,
            MaskUnit::None => hole.kind == HoleKind::Brace,
        });
        let mut gates = syntax::feature_spans(text);
        // Without the lists that lie inside others, only one list can hold a hole.
        gates.dedup_by(|inner, outer| inner.end <= outer.end);
        let is_gated = |hole: Hole| {
            let begun = &gates[..gates.partition_point(|gate| gate.start <= hole.start)];
            begun.last().is_some_and(|gate| hole.end <= gate.end)
        };
        holes
            .into_iter()
            .map(|hole| Mask {
                seed,
                descendant: descendant.clone(),
                hole,
                in_feature_gate: is_gated(hole),
            })
            .collect()
    }
}
