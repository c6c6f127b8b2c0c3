//! What a model writes into the holes of some seeds, and how long that takes.

use std::time::Instant;

use anyhow::Result;
use rand::seq::IteratorRandom;

use crate::corpus::Seed;
use crate::model::{Engine, Fill, FillRequest};
use crate::record::{Hole, Sampling};
use crate::suite::Filling;
use crate::util::random::Stream;

pub struct TimedFills<'a> {
    pub fills: Vec<(&'a Seed, Hole, Fill)>,
    pub seconds: f64,
}

/// Fills up to `holes_per_seed` holes of each seed, drawn at random.
pub fn fill_holes<'a>(
    engine: &Engine,
    corpus: &'a [Seed],
    holes_per_seed: usize,
    sampling: Sampling,
    stream: Stream,
) -> Result<TimedFills<'a>> {
    let (mut places, mut seeds) = (Vec::new(), Vec::<(&str, Vec<FillRequest>)>::new());
    for (index, seed) in (0..).zip(corpus) {
        let holes = seed.language.holes(&seed.program.text).unwrap_or_default();
        let count = holes_per_seed.min(holes.len());
        let mut holes = holes
            .into_iter()
            .choose_multiple(&mut stream.named("holes").at(index).rng(), count);
        holes.sort_by_key(|hole| hole.start);
        let request = |(id, &hole): (u64, &Hole)| FillRequest {
            id,
            hole,
            sampling,
            rng: stream.at(id).rng(),
            shortcuts: Default::default(),
        };
        seeds.push((
            &*seed.program.text,
            (places.len() as u64..).zip(&holes).map(request).collect(),
        ));
        places.extend(holes.into_iter().map(|hole| (seed, hole)));
    }
    let mut filler = engine.filler(&Filling {
        sampling,
        language: corpus.first().map(|seed| seed.language).unwrap_or_default(),
        ..Filling::default()
    })?;
    if matches!(engine, Engine::Local(_)) {
        // Warm up first: a GPU loads its kernels on first use, which should not be timed.
        let first = seeds
            .iter()
            .find_map(|(seed, requests)| Some((*seed, vec![requests.first()?.clone()])));
        filler.fill_all(first.into_iter().collect())?;
    }
    let started = Instant::now();
    let fills = filler.fill_all(seeds)?;
    let seconds = started.elapsed().as_secs_f64();
    let fills = places
        .into_iter()
        .zip(fills)
        .map(|((seed, hole), fill)| (seed, hole, fill));
    Ok(TimedFills {
        fills: fills.collect(),
        seconds,
    })
}
