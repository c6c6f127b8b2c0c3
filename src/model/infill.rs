//! Fills holes with a model in this process: a batch on each of its devices.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::Model;
use super::batch::{Batch, Task};
use super::prompt::{Prompt, Window};
use crate::record::{Hole, Sampling};
use crate::suite::Filling;
use crate::util::random::Rng;

/// The default batch size on the CPU, where more rows gain nothing, and the largest on a GPU.
const ROWS: (usize, usize) = (48, 1024);

#[derive(Clone)]
pub struct FillRequest {
    /// The caller's own label, which comes back with the fill.
    pub id: u64,
    pub hole: Hole,
    pub sampling: Sampling,
    pub rng: Rng,
}

#[derive(Debug)]
pub struct Fill {
    pub id: u64,
    pub text: String,
    /// False if the model reached its limit, looped or ended the text first.
    pub is_closed: bool,
    /// How many tokens the model wrote, if that is known.
    pub tokens: Option<usize>,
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
        let bar = crate::util::progress::items(
            "filling",
            seeds.iter().map(|(_, holes)| holes.len() as u64).sum(),
        );
        let (mut seeds, mut fills) = (seeds.into_iter(), Vec::new());
        loop {
            crate::util::interrupt::check()?;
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

pub struct Infiller {
    model: Arc<Model>,
    window: Window,
    pub(super) batches: Vec<Batch>,
}

impl Infiller {
    pub fn new(model: Arc<Model>, settings: &Filling) -> Result<Self> {
        let window = model.window(settings)?;
        let batches = model.networks.iter().map(|network| {
            let config = &network.config;
            let tokens = window.prefix + window.suffix + settings.sampling.max_new_tokens;
            let values = tokens * 2 * config.layers * config.kv_heads * config.head_size
                + 4 * config.vocabulary;
            // Half of the free memory is left for a step's temporary tensors.
            let fitting = |free: usize| {
                (free / 2 / values / network.compute_device.dtype().size_in_bytes())
                    .clamp(1, ROWS.1)
            };
            let rows = settings
                .batch
                .or_else(|| network.compute_device.free_memory().map(fitting));
            Batch::new(network, rows.unwrap_or(ROWS.0))
        });
        Ok(Self {
            batches: batches.collect(),
            model,
            window,
        })
    }
}

impl Filler for Infiller {
    fn capacity(&self) -> usize {
        self.batches.iter().map(Batch::limit).sum()
    }

    fn active(&self) -> usize {
        self.batches.iter().map(Batch::active).sum()
    }

    fn submit(&mut self, seed: &str, requests: Vec<FillRequest>) -> Result<()> {
        let task = |request: FillRequest| {
            let started = Instant::now();
            let prompt = Prompt::new(&self.model, seed, request.hole, self.window)?;
            Ok(Task {
                prompt,
                request,
                time: started.elapsed(),
            })
        };
        let tasks = self
            .model
            .threads
            .install(|| requests.into_par_iter().map(task).collect::<Result<_>>())?;
        let emptiest = self
            .batches
            .iter_mut()
            .min_by_key(|batch| (batch.active() << 10) / batch.limit());
        emptiest.context("the model has no device")?.submit(tasks);
        Ok(())
    }

    fn step(&mut self) -> Result<Vec<Fill>> {
        let model = &*self.model;
        let steps = self.batches.par_iter_mut().zip(&model.networks);
        let fills: Result<Vec<_>> = model.threads.install(|| {
            steps
                .map(|(batch, network)| batch.step(model, network))
                .collect()
        });
        let fills = fills.with_context(|| format!("the model `{}` failed", model.info.name))?;
        Ok(fills.into_iter().flatten().collect())
    }
}
