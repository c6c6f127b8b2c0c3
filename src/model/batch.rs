//! Decodes many holes at once on one device. A row leaves when its fill ends, and another may join
//! at any step.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::time::Instant;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::device::{Kernels, is_out_of_memory};
use super::filler::Fill;
use super::kv::{Cache, Pages, Run, Sequence, SharedPrefixes};
use super::network::Network;
use super::prompt::Prompt;
use super::row::{Row, Task};
use super::{Model, cpu, sampling, shortlist};

/// No more seeds join a step once it has this many new tokens for each row of the batch.
const NEW_TOKENS_PER_ROW: usize = 24;

/// The likeliest next tokens and their logits, highest first.
type Candidates = Vec<(u32, f32)>;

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

    /// Gives every row at least one more token, and returns the fills that this ended.
    pub fn step(&mut self, model: &Model, network: &Network) -> Result<Vec<Fill>> {
        let started = Instant::now();
        let (prefills, _prefixes): (Vec<Run>, Vec<Sequence>) = self.admit().into_iter().unzip();
        if self.rows.is_empty() {
            return Ok(Vec::new());
        }
        let candidates = match self.candidates(prefills, model, network) {
            Err(error) if is_out_of_memory(&error) && self.limit > 1 => {
                self.halve(network);
                return Ok(Vec::new());
            }
            Err(error) if is_out_of_memory(&error) => {
                return Err(
                    error.context("the device has no memory for even one hole; lower `context`")
                );
            }
            candidates => candidates?,
        };
        let rows = self.rows.par_iter_mut().zip(candidates);
        let fills: Vec<Option<Fill>> = rows
            .map(|(row, lists)| row.advance(&lists, model))
            .collect();
        let (share, mut has_ended) = (
            started.elapsed() / self.rows.len() as u32,
            fills.iter().map(Option::is_some),
        );
        self.rows.retain_mut(|row| {
            row.task.time += share;
            has_ended.next() == Some(false)
        });
        let timed = |fill: Fill| Fill {
            time: fill.time + share,
            ..fill
        };
        Ok(fills.into_iter().flatten().map(timed).collect())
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
                new_tokens += tokens.len() - shared;
                self.rows.push(Row::new(task, sequence, shared));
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

    /// For each row, the candidates for its next token, and then for the token after each of its guesses.
    fn candidates(
        &mut self,
        mut runs: Vec<Run>,
        model: &Model,
        network: &Network,
    ) -> Result<Vec<Vec<Candidates>>> {
        let mut count: usize = runs.iter().map(|run| run.tokens.len()).sum();
        // A guess costs as much as a row, so guesses only fill the room that rows leave.
        let mut room = self.limit - self.rows.len();
        let (mut places, mut allowed, mut top_ks, mut lists_of_rows) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for row in &mut self.rows {
            let (run, guesses) = row.next_run(room, &mut self.pages);
            (count, room) = (count + run.tokens.len(), room - guesses);
            places.extend((count - guesses - 1) as u32..count as u32);
            allowed.resize(places.len(), row.allowed(model));
            top_ks.resize(places.len(), row.task.request.sampling.top_k);
            lists_of_rows.push(1 + guesses);
            runs.push(run);
        }
        let logits = network.forward(&runs, &places, &mut *self.cache, self.pages.count)?;
        let lists: Vec<Candidates> = match network.compute_device.kernels {
            Kernels::Packed => cpu::with_values(&logits, |logits| {
                let each = logits
                    .par_chunks(network.config.vocabulary)
                    .zip(allowed)
                    .zip(top_ks);
                each.map(|((logits, allowed), top_k)| match allowed {
                    Some(allowed) => sampling::top(
                        allowed.iter().map(|&token| (token, logits[token as usize])),
                        top_k,
                    ),
                    None => sampling::top((0..).zip(logits.iter().copied()), top_k),
                })
                .collect()
            })?,
            Kernels::Candle => {
                let most = top_ks.iter().copied().max().unwrap_or(1);
                let lists = shortlist::of(&logits, most, &allowed)?
                    .into_iter()
                    .zip(top_ks);
                lists
                    .map(|(list, top_k)| sampling::top(list.into_iter(), top_k))
                    .collect()
            }
        };
        ensure!(
            lists.iter().all(|list| !list.is_empty()),
            "its logits are not numbers; are its weights damaged?"
        );
        let mut lists = lists.into_iter();
        Ok(lists_of_rows
            .into_iter()
            .map(|count| lists.by_ref().take(count).collect())
            .collect())
    }
}
