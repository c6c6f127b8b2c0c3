//! Coverage guidance: which of the programs that reached new lines to mask next, and where.
//! Every choice is drawn in proportion to how often its like has paid off in this trial.

use std::collections::BTreeMap;

use rand::Rng as _;
use rand::seq::IndexedRandom;

use super::mask::Mask;
use crate::record::{Hole, HoleKind};
use crate::util::random::{Rng, Stream};

/// What has not been tried is taken to pay off once in this many fills.
const PRIOR_FILLS: f64 = 10.0;
/// How much likelier a hole is if it lies in or around the fill that paid off.
const NEAR_THE_FILL: f64 = 4.0;

#[derive(Clone, Copy, Default)]
struct Payoff {
    fills: u64,
    rewards: u64,
}

impl Payoff {
    fn rate(self) -> f64 {
        (self.rewards as f64 + 1.0) / (self.fills as f64 + PRIOR_FILLS)
    }
}

struct Favourite {
    fill: Hole,
    untried: Vec<Mask>,
    payoff: Payoff,
}

pub struct Guide {
    rng: Rng,
    /// By their index in the trial. One leaves when all its holes have been tried.
    favourites: BTreeMap<u64, Favourite>,
    of_seeds: Payoff,
    of_favourites: Payoff,
    of_kinds: BTreeMap<HoleKind, Payoff>,
}

impl Guide {
    pub fn new(stream: Stream) -> Self {
        Self {
            rng: stream.rng(),
            favourites: BTreeMap::new(),
            of_seeds: Payoff::default(),
            of_favourites: Payoff::default(),
            of_kinds: HoleKind::ALL
                .into_iter()
                .chain([HoleKind::Line])
                .map(|kind| (kind, Payoff::default()))
                .collect(),
        }
    }

    pub fn note_tries(&mut self, mask: &Mask, fills: usize) {
        let favourite = mask.descendant.as_ref().map(|descendant| descendant.index);
        self.credit(favourite, mask.hole.kind, |payoff| {
            payoff.fills += fills as u64
        });
    }

    /// Program `index` came from the favourite `parent`, or else from a seed, by way of `fill`.
    pub fn admit(&mut self, index: u64, parent: Option<u64>, fill: Hole, masks: Vec<Mask>) {
        self.credit(parent, fill.kind, |payoff| payoff.rewards += 1);
        if !masks.is_empty() {
            let favourite = Favourite {
                fill,
                untried: masks,
                payoff: Payoff::default(),
            };
            self.favourites.insert(index, favourite);
        }
    }

    fn credit(&mut self, favourite: Option<u64>, kind: HoleKind, change: impl Fn(&mut Payoff)) {
        self.of_kinds.entry(kind).and_modify(&change);
        match favourite {
            None => change(&mut self.of_seeds),
            Some(index) => {
                change(&mut self.of_favourites);
                self.favourites
                    .entry(index)
                    .and_modify(|favourite| change(&mut favourite.payoff));
            }
        }
    }

    /// Up to `most` masks of one favourite, or `None` if it is a seed's turn.
    pub fn take(&mut self, most: usize) -> Option<Vec<Mask>> {
        let (favoured, plain) = (self.of_favourites.rate(), self.of_seeds.rate());
        if self.favourites.is_empty() || !self.rng.random_bool(favoured / (favoured + plain)) {
            return None;
        }
        let rates = self
            .favourites
            .iter()
            .map(|(&index, favourite)| (index, favourite.payoff.rate()));
        let index = draw(rates, &mut self.rng)?;
        let Favourite { fill, untried, .. } = self.favourites.get_mut(&index)?;
        let weight = |hole: Hole| {
            let is_near = hole.start <= fill.end && fill.start <= hole.end;
            self.of_kinds[&hole.kind].rate() * if is_near { NEAR_THE_FILL } else { 1.0 }
        };
        let next = || {
            let weights = untried.iter().map(|mask| weight(mask.hole)).enumerate();
            Some(untried.swap_remove(draw(weights, &mut self.rng)?))
        };
        let taken = std::iter::from_fn(next).take(most).collect();
        if untried.is_empty() {
            self.favourites.remove(&index);
        }
        Some(taken)
    }
}

fn draw<T: Copy>(weighted: impl Iterator<Item = (T, f64)>, rng: &mut Rng) -> Option<T> {
    let weighted: Vec<(T, f64)> = weighted.collect();
    Some(weighted.choose_weighted(rng, |choice| choice.1).ok()?.0)
}
