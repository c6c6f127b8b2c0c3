//! Fills holes with a model in this process: a batch on each of its devices, or else one at a time.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::batch::Batch;
use super::prompt::{BYTES_PER_TOKEN, Prompt, Window};
use super::row::Task;
use super::{Decoder, Fill, FillRequest, Filler, Model};
use crate::suite::Filling;

/// The default batch size on the CPU, where more rows gain nothing, and the largest on a GPU.
const ROWS: (usize, usize) = (48, 1024);

pub struct Infiller {
    model: Arc<Model>,
    window: Window,
    pub(super) batches: Vec<Batch>,
    /// The holes that wait for a model that is not batched.
    waiting: VecDeque<Task>,
}

impl Infiller {
    pub fn new(model: Arc<Model>, settings: &Filling) -> Result<Self> {
        let window = model.window(settings)?;
        let batches = model.networks().iter().map(|network| {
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
            waiting: VecDeque::new(),
            model,
            window,
        })
    }
}

impl Filler for Infiller {
    fn capacity(&self) -> usize {
        self.batches.iter().map(Batch::limit).sum::<usize>().max(1)
    }

    fn active(&self) -> usize {
        self.batches.iter().map(Batch::active).sum::<usize>() + self.waiting.len()
    }

    fn submit(&mut self, seed: &str, requests: Vec<FillRequest>) -> Result<()> {
        let task = |request: FillRequest| {
            let started = Instant::now();
            let prompt = Prompt::new(&self.model, seed, request.hole, self.window)?;
            let mut original = Vec::new();
            if request.shortcuts.draft_tokens > 0 {
                let start = seed
                    .floor_char_boundary(request.hole.start.saturating_sub(prompt.healed.len()));
                let end = (request.hole.end + 1)
                    .min(start + request.sampling.max_new_tokens * BYTES_PER_TOKEN);
                original = (self.model.vocabulary)
                    .encode_continuation(&seed[start..seed.floor_char_boundary(end)])?;
            }
            Ok(Task {
                prompt,
                request,
                original,
                time: started.elapsed(),
            })
        };
        let tasks: Vec<Task> = self
            .model
            .threads
            .install(|| requests.into_par_iter().map(task).collect::<Result<_>>())?;
        let emptiest = self
            .batches
            .iter_mut()
            .min_by_key(|batch| (batch.active() << 10) / batch.limit());
        match emptiest {
            Some(batch) => batch.submit(tasks),
            None => self.waiting.extend(tasks),
        }
        Ok(())
    }

    fn step(&mut self) -> Result<Vec<Fill>> {
        let model = &*self.model;
        let fills: Result<Vec<_>> = match &model.decoder {
            Decoder::Batched(networks) => model.threads.install(|| {
                let steps = self.batches.par_iter_mut().zip(networks);
                steps
                    .map(|(batch, network)| batch.step(model, network))
                    .collect()
            }),
            Decoder::Stepwise(stepwise) => {
                let next = self.waiting.pop_front().into_iter();
                next.map(|task| Ok(vec![stepwise.fill(task, model)?]))
                    .collect()
            }
        };
        let fills = fills.with_context(|| format!("the model `{}` failed", model.info.name))?;
        Ok(fills.into_iter().flatten().collect())
    }
}
