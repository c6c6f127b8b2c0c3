//! Runs what our batched network lacks through candle-transformers: one sequence at a time, in f32.

mod networks;
mod settings;

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result};
use candle_core::{Device, Tensor};

use super::files::ModelFiles;
use super::kv::Sequence;
use super::row::{Row, Task};
use super::{Fill, Model, sampling};
use crate::util::interrupt;
use networks::Network;
pub use settings::settings;

/// The longest sequence. candle-transformers makes tables of this length for each layer.
pub const LONGEST: usize = 32_768;

pub struct Stepwise(Mutex<Reader>);

/// A network, and the sequence that its cache holds.
pub struct Reader {
    network: Box<dyn Network>,
    device: Device,
    prompt: Vec<u32>,
    written: Vec<u32>,
    logits: Vec<f32>,
}

impl Stepwise {
    pub fn load(files: &ModelFiles, device: &Device) -> Result<Self> {
        Ok(Self(Mutex::new(Reader {
            network: networks::load(files, device)?,
            device: device.clone(),
            prompt: Vec::new(),
            written: Vec::new(),
            logits: Vec::new(),
        })))
    }

    /// Trials that share the model take turns.
    pub fn with_reader<T: Send>(
        &self,
        model: &Model,
        work: impl FnOnce(&mut Reader) -> Result<T> + Send,
    ) -> Result<T> {
        // Locked outside the pool: a thread that waits in there takes up others' work.
        let reader = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        model.threads.install(|| work(reader))
    }

    pub fn fill(&self, task: Task, model: &Model) -> Result<Fill> {
        self.with_reader(model, |reader| {
            let (started, mut row) = (Instant::now(), Row::new(task, Sequence::default(), 0));
            loop {
                let logits = reader.logits_after(&row.task.prompt.tokens, row.written())?;
                let top_k = row.task.request.sampling.top_k;
                let candidates = match row.allowed(model) {
                    Some(allowed) => sampling::top(
                        allowed.iter().map(|&token| (token, logits[token as usize])),
                        top_k,
                    ),
                    None => sampling::top((0..).zip(logits.iter().copied()), top_k),
                };
                candidates
                    .first()
                    .context("its logits are not numbers; are its weights damaged?")?;
                if let Some(fill) = row.advance(&[candidates], model) {
                    return Ok(Fill {
                        time: fill.time + started.elapsed(),
                        ..fill
                    });
                }
            }
        })
    }
}

impl Reader {
    /// The prompt is always read in one pass and the rest token by token, so the rounding does not
    /// depend on what was asked before.
    pub fn logits_after(&mut self, prompt: &[u32], written: &[u32]) -> Result<&[f32]> {
        // Taken, so that a pass that fails leaves nothing to build on.
        let cached = std::mem::take(&mut self.prompt);
        if cached != prompt || !written.starts_with(&self.written) {
            self.network.forget();
            self.written.clear();
            self.read(prompt, 0)?;
        }
        for &token in &written[self.written.len()..] {
            self.read(&[token], prompt.len() + self.written.len())?;
            self.written.push(token);
        }
        self.prompt = prompt.to_vec();
        Ok(&self.logits)
    }

    fn read(&mut self, tokens: &[u32], position: usize) -> Result<()> {
        interrupt::check()?;
        let tokens = Tensor::new(tokens, &self.device)?.unsqueeze(0)?;
        self.logits = self
            .network
            .read(&tokens, position)?
            .flatten_all()?
            .to_vec1()?;
        Ok(())
    }

    /// The negative log-likelihood of each token of `answer`.
    pub fn losses(&mut self, prompt: &[u32], answer: &[u32]) -> Result<Vec<f64>> {
        let loss = |(at, &token): (usize, &u32)| {
            let logits = self.logits_after(prompt, &answer[..at])?;
            let highest = logits.iter().copied().fold(f32::MIN, f32::max);
            let total: f64 = logits
                .iter()
                .map(|logit| f64::from(logit - highest).exp())
                .sum();
            Ok(total.ln() - f64::from(logits[token as usize] - highest))
        };
        answer.iter().enumerate().map(loss).collect()
    }
}
