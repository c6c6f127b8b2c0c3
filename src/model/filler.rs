//! What a fuzzer asks of a model, whether that runs in process or is served.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use crate::record::{Hole, Sampling};
use crate::util::random::Rng;
use crate::util::{interrupt, progress};

#[derive(Clone)]
pub struct FillRequest {
    /// The caller's own label, which comes back with the fill.
    pub id: u64,
    pub hole: Hole,
    pub sampling: Sampling,
    pub rng: Rng,
    pub shortcuts: Shortcuts,
}

/// Ways to waste less of a model's time. A served model can take none of them.
#[derive(Clone, Default)]
pub struct Shortcuts {
    pub filter: Option<Arc<dyn FillFilter>>,
    /// The most tokens that are guessed ahead from the seed's text.
    pub draft_tokens: usize,
}

/// Sees a fill after each of its tokens, and can make the model write something else.
pub trait FillFilter: Send + Sync {
    fn objection(&self, fill: &str, is_closed: bool) -> Option<Objection>;
}

pub enum Objection {
    /// The whole fill gives a program that is already known.
    Repeat,
    /// The fill cannot parse from this byte on.
    SyntaxError(usize),
}

#[derive(Debug)]
pub struct Fill {
    pub id: u64,
    pub text: String,
    /// False if the model reached its limit, looped or ended the text first, or if the fill was stopped
    /// at a syntax error.
    pub is_closed: bool,
    /// How many tokens the model wrote, if that is known.
    pub tokens: Option<usize>,
    pub prompt_tokens: Option<usize>,
    /// This hole's share of the time of the steps that it took part in.
    pub time: Duration,
}

/// Works on many holes at once.
pub trait Filler {
    /// How many holes the filler can work on at once.
    fn capacity(&self) -> usize;

    /// Holes that were submitted and have no fill yet.
    fn active(&self) -> usize;

    fn submit(&mut self, seed: &str, requests: Vec<FillRequest>) -> Result<()>;

    /// Does a short piece of work, and returns the fills that finished during it.
    fn step(&mut self) -> Result<Vec<Fill>>;

    /// Fills the holes of each seed, and gives the fills in the order of their ids.
    fn fill_all(&mut self, seeds: Vec<(&str, Vec<FillRequest>)>) -> Result<Vec<Fill>> {
        let bar = progress::items(
            "filling",
            seeds.iter().map(|(_, holes)| holes.len() as u64).sum(),
        );
        let (mut seeds, mut fills) = (seeds.into_iter(), Vec::new());
        loop {
            interrupt::check()?;
            while self.active() < self.capacity()
                && let Some((seed, requests)) = seeds.next()
            {
                self.submit(seed, requests)?;
            }
            if self.active() == 0 {
                fills.sort_by_key(|fill: &Fill| fill.id);
                return Ok(fills);
            }
            fills.extend(self.step()?);
            bar.set_position(fills.len() as u64);
        }
    }
}
