//! Decodes many holes at once on one device. A row leaves when its fill ends, and another may join
//! at any step.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::device::{Kernels, is_out_of_memory};
use super::filler::{Fill, FillRequest};
use super::kv::{Cache, Pages, Run, Sequence, SharedPrefixes};
use super::network::Network;
use super::prompt::Prompt;
use super::{Model, cpu, sampling, shortlist, stopping};
use crate::util::random::Rng;

/// No more seeds join a step once it has this many new tokens for each row of the batch.
const NEW_TOKENS_PER_ROW: usize = 24;

pub struct Task {
    pub prompt: Prompt,
    pub request: FillRequest,
    pub time: Duration,
}

struct Row {
    task: Task,
    /// A copy of the request's generator, so that the fill can restart with the same draws.
    rng: Rng,
    sequence: Sequence,
    /// Tokens that the next step feeds to the model.
    unread: Vec<u32>,
    written: Vec<u32>,
}

pub struct Batch {
    pub(super) cache: Box<dyn Cache>,
    pages: Pages,
    rows: Vec<Row>,
    /// Tasks that are not yet in the batch, grouped by seed.
    waiting: VecDeque<Vec<Task>>,
    limit: usize,
}

impl Batch {
    pub fn new(network: &Network, limit: usize) -> Self {
        Self {
            cache: network.new_cache(),
            pages: Pages::default(),
            rows: Vec::new(),
            waiting: VecDeque::new(),
            limit,
        }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn active(&self) -> usize {
        self.rows.len() + self.waiting.iter().map(Vec::len).sum::<usize>()
    }

    pub fn submit(&mut self, tasks: Vec<Task>) {
        self.waiting.extend((!tasks.is_empty()).then_some(tasks));
    }

    /// Gives every row one more token, and returns the fills that this ended.
    pub fn step(&mut self, model: &Model, network: &Network) -> Result<Vec<Fill>> {
        let started = Instant::now();
        let (prefills, _prefixes): (Vec<Run>, Vec<Sequence>) = self.admit().into_iter().unzip();
        if self.rows.is_empty() {
            return Ok(Vec::new());
        }
        let tokens = match self.sample(prefills, model, network) {
            Err(error) if is_out_of_memory(&error) && self.limit > 1 => {
                self.halve(network);
                return Ok(Vec::new());
            }
            Err(error) if is_out_of_memory(&error) => {
                return Err(
                    error.context("the device has no memory for even one hole; lower `context`")
                );
            }
            tokens => tokens?,
        };
        let share = started.elapsed() / self.rows.len() as u32;
        let (mut fills, mut tokens) = (Vec::new(), tokens.into_iter());
        self.rows.retain_mut(|row| {
            row.task.time += share;
            let fill = tokens.next().and_then(|token| row.advance(token, model));
            fill.map(|fill| fills.push(fill)).is_none()
        });
        Ok(fills)
    }

    /// Moves waiting holes into the batch, and returns the prefills of their shared prefixes.
    fn admit(&mut self) -> Vec<(Run, Sequence)> {
        let (mut prefills, mut new_tokens) = (Vec::new(), 0);
        while let room = self.limit - self.rows.len()
            && new_tokens < self.limit * NEW_TOKENS_PER_ROW
            // A seed's holes wait for room to share its prefill, unless they are very many.
            && let Some(mut tasks) = self.waiting.pop_front_if(|tasks| room >= tasks.len().min(self.limit.div_ceil(2)))
        {
            tasks.sort_by_key(|task| task.prompt.common);
            if tasks.len() > room {
                self.waiting.push_front(tasks.split_off(room));
            }
            tasks.sort_by_key(|task| Reverse(task.prompt.common));
            let mut prefixes = SharedPrefixes::default();
            for task in tasks {
                let Prompt { tokens, common, .. } = &task.prompt;
                let (sequence, shared) = prefixes.branch(&tokens[..*common], &mut self.pages);
                let (unread, rng) = (tokens[shared..].to_vec(), task.request.rng.clone());
                new_tokens += unread.len();
                self.rows.push(Row {
                    task,
                    rng,
                    sequence,
                    unread,
                    written: Vec::new(),
                });
            }
            new_tokens += prefixes
                .0
                .iter()
                .map(|(run, _)| run.tokens.len())
                .sum::<usize>();
            prefills.extend(prefixes.0);
        }
        prefills
    }

    /// Frees the cache, and begins every fill again with half as many at once.
    fn halve(&mut self, network: &Network) {
        let old = std::mem::replace(
            self,
            Self::new(network, self.limit.min(self.rows.len()).max(2) / 2),
        );
        self.submit(old.rows.into_iter().map(|row| row.task).collect());
        self.waiting.extend(old.waiting);
        eprintln!(
            "warning: the device ran out of memory; the batch is now {}",
            self.limit
        );
    }

    /// Each row's next token.
    fn sample(&mut self, mut runs: Vec<Run>, model: &Model, network: &Network) -> Result<Vec<u32>> {
        let mut count: usize = runs.iter().map(|run| run.tokens.len()).sum();
        let mut last_tokens = Vec::new();
        for row in &mut self.rows {
            runs.push(row.sequence.extend(&row.unread, &mut self.pages));
            count += row.unread.len();
            last_tokens.push(count as u32 - 1);
        }
        let logits = network.forward(&runs, &last_tokens, &mut *self.cache, self.pages.count)?;
        let healing = |row: &Row| {
            row.written
                .is_empty()
                .then(|| model.vocabulary.beginning_with(&row.task.prompt.healed))
        };
        let allowed: Vec<Option<&[u32]>> = self.rows.iter().map(healing).collect();
        let tokens: Option<Vec<u32>> = match network.compute_device.kernels {
            Kernels::Packed => cpu::with_values(&logits, |logits| {
                let rows = self
                    .rows
                    .par_iter_mut()
                    .zip(logits.par_chunks(network.config.vocabulary));
                let pick = |((row, logits), allowed): ((&mut Row, &[f32]), Option<&[u32]>)| {
                    match allowed {
                        Some(allowed) => {
                            row.pick(allowed.iter().map(|&token| (token, logits[token as usize])))
                        }
                        None => row.pick((0..).zip(logits.iter().copied())),
                    }
                };
                rows.zip(allowed).map(pick).collect()
            })?,
            Kernels::Candle => {
                let top_k = self
                    .rows
                    .iter()
                    .map(|row| row.task.request.sampling.top_k)
                    .max();
                let lists = shortlist::of(&logits, top_k.unwrap_or(1), &allowed)?;
                self.rows
                    .iter_mut()
                    .zip(lists)
                    .map(|(row, list)| row.pick(list.into_iter()))
                    .collect()
            }
        };
        tokens.context("its logits are not numbers; are its weights damaged?")
    }
}

impl Row {
    fn pick(&mut self, candidates: impl Iterator<Item = (u32, f32)>) -> Option<u32> {
        sampling::sample(candidates, &self.task.request.sampling, &mut self.rng)
    }

    /// Returns the fill, if this token ends it.
    fn advance(&mut self, token: u32, model: &Model) -> Option<Fill> {
        let Task {
            prompt,
            request,
            time,
        } = &self.task;
        self.written.push(token);
        self.unread = vec![token];
        let bytes = model.vocabulary.spell(&self.written);
        let text = String::from_utf8_lossy(&bytes[prompt.healed.len()..]);
        let (text, is_closed) =
            stopping::cut(request.hole.kind, &text, model.endings.contains(&token));
        // Any other special token means that the model has left the code.
        let gives_up = model.vocabulary.spelling(token).is_empty()
            || self.written.len() >= request.sampling.max_new_tokens
            || stopping::is_looping(&self.written);
        (is_closed || gives_up).then_some(Fill {
            id: request.id,
            text,
            is_closed,
            tokens: Some(self.written.len()),
            time: *time,
        })
    }
}
