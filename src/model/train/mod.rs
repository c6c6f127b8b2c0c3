//! Fine-tunes a model to fill bracket holes.

mod augment;
mod checkpoint;
mod optimizer;
#[cfg(test)]
mod tests;
mod tuning;

use anyhow::{Context, Result};
use candle_core::Tensor;
use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;

use super::Model;
use super::device::ComputeDevice;
use super::example::{Example, ExampleBatch};
use super::files::ModelFiles;
use super::prompt::Window;
use super::tensor_cache::TensorCache;
use super::weights::Weights;
use crate::language::rust::syntax;
use crate::suite::{Precision, PromptFormat, Training};
use crate::util::error::bad_input;
use crate::util::random::Stream;
pub use checkpoint::latest;
use optimizer::AdamW;
use tuning::Tuned;

/// Bounds memory: each example batch holds its activations until its backward pass ends.
const PARALLEL_BATCHES: usize = 4;
/// After this many seeds in a row without a usable hole, the corpus is taken to have none.
const MAX_ATTEMPTS: u64 = 1000;
/// candle walks the graph of a pass by recursion.
const STACK_BYTES: usize = 256 << 20;

pub struct Trainer<'a> {
    settings: &'a Training,
    files: ModelFiles,
    weights: Weights,
    model: Model,
    window: Window,
    tuned: Tuned,
    optimizer: AdamW,
}

/// The loss and token counts of one step, from before its update.
#[derive(Clone, Copy, Default)]
pub struct StepStats {
    /// Summed over the tokens of the fills.
    pub loss: f64,
    pub fill_tokens: usize,
    pub tokens: usize,
}

impl<'a> Trainer<'a> {
    pub fn new(settings: &'a Training, threads: usize) -> Result<Self> {
        keep_freed_memory();
        let mut devices = ComputeDevice::all(settings.choice.device, Precision::Auto)?;
        devices.truncate(1);
        // Gradients need f32. The CPU always computes in f32, whatever the weights' precision.
        devices
            .iter_mut()
            .filter(|compute_device| !compute_device.device.is_cpu())
            .for_each(|gpu| gpu.precision = Precision::F32);
        Self::on(devices, settings, threads)
    }

    fn on(devices: Vec<ComputeDevice>, settings: &'a Training, threads: usize) -> Result<Self> {
        let files = ModelFiles::fetch(&settings.choice, &settings.folder)?;
        let untrainable = || {
            crate::util::error::bad_input!(
                "`{}` cannot be trained; use a llama, qwen2, starcoder2 or xglm model that is not in a GGUF file",
                files.name
            )
        };
        if files.is_stepwise() {
            return Err(untrainable());
        }
        let mut model = Model::load(&files, settings.choice.prompt, devices, threads)?;
        if settings.choice.prompt.is_none() && model.format == PromptFormat::Prefix {
            model.format = PromptFormat::Comment;
        }
        model.threads = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .stack_size(STACK_BYTES)
            .build()?;
        let weights = Weights::open(&files.weights)?;
        let super::Decoder::Batched(networks) = &mut model.decoder else {
            return Err(untrainable());
        };
        let tuned = model
            .threads
            .install(|| Tuned::attach(&mut networks[0], &weights, settings))?;
        Ok(Self {
            window: model.window(&settings.filling)?,
            optimizer: AdamW::new(tuned.variables())?,
            settings,
            files,
            weights,
            model,
            tuned,
        })
    }

    pub fn steps(&self) -> u64 {
        self.optimizer.steps
    }

    /// The hash of the model that training started from.
    pub fn base_hash(&self) -> &str {
        &self.model.info.hash
    }

    pub fn learning_weights(&self) -> usize {
        self.optimizer
            .variables
            .iter()
            .map(|(_, variable)| variable.elem_count())
            .sum()
    }

    /// Runs one training step. Its examples depend only on its number, so resuming changes nothing.
    pub fn step(&mut self, seeds: &[&str]) -> Result<StepStats> {
        let example_batches = self.draw(
            seeds,
            Stream::new(self.settings.seed)
                .named("steps")
                .at(self.steps()),
        )?;
        self.learn(&example_batches)
    }

    fn learn(&mut self, example_batches: &[ExampleBatch]) -> Result<StepStats> {
        let (stats, gradients) = self.gradients(example_batches)?;
        self.optimizer
            .step(&gradients, self.rate(), self.settings.weight_decay.into())?;
        Ok(stats)
    }

    fn rate(&self) -> f64 {
        let Training {
            steps,
            warmup_steps,
            decay,
            learning_rate,
            ..
        } = *self.settings;
        let rising = (self.steps() + 1) as f64 / warmup_steps.max(1) as f64;
        let falling =
            (steps - self.steps()) as f64 / steps.saturating_sub(warmup_steps).max(1) as f64;
        f64::from(learning_rate) * rising.min(if decay { falling } else { 1.0 }).min(1.0)
    }

    fn draw(&self, seeds: &[&str], stream: Stream) -> Result<Vec<ExampleBatch>> {
        let Training {
            batch,
            holes_per_seed,
            augment,
            filling,
            context_weight,
            ..
        } = *self.settings;
        let (mut example_batches, mut missing) = (Vec::new(), batch);
        while missing > 0 {
            let examples = (0..MAX_ATTEMPTS).map(|attempt| {
                let mut rng = stream.at(example_batches.len() as u64).at(attempt).rng();
                let seed = augment::augment(
                    seeds
                        .choose(&mut rng)
                        .context("there is no seed to train on")?,
                    augment,
                    &mut rng,
                );
                let mut holes = syntax::holes(&seed).unwrap_or_default();
                holes.shuffle(&mut rng);
                let example = |hole| {
                    Example::new(
                        &self.model,
                        &seed,
                        hole,
                        self.window,
                        filling.sampling.max_new_tokens,
                    )
                    .transpose()
                };
                holes
                    .into_iter()
                    .filter_map(example)
                    .take(missing.min(holes_per_seed))
                    .collect::<Result<Vec<_>>>()
            });
            let examples =
                { examples }.find(|examples| !examples.as_ref().is_ok_and(Vec::is_empty));
            let examples = examples.ok_or_else(|| bad_input!("the training seeds have no hole to learn from; add seeds, or raise `max_new_tokens`"))??;
            missing -= examples.len();
            example_batches.push(ExampleBatch::new(
                &self.model,
                &examples,
                context_weight > 0.0,
            ));
        }
        Ok(example_batches)
    }

    /// Each variable's gradient of the weighted mean loss over all the batches' targets.
    fn gradients(&self, example_batches: &[ExampleBatch]) -> Result<(StepStats, Vec<Tensor>)> {
        let network = &self.model.networks()[0];
        let weights = |example_batch: &ExampleBatch| -> Vec<f32> {
            example_batch
                .targets
                .iter()
                .map(|target| target.hole.map_or(self.settings.context_weight, |_| 1.0))
                .collect()
        };
        let total: f32 = example_batches.iter().flat_map(weights).sum();
        let of_batch = |example_batch: &ExampleBatch| -> Result<(Vec<f32>, Vec<Tensor>)> {
            let losses = example_batch.losses(
                network,
                &mut TensorCache::for_one_pass(&network.config, &network.compute_device),
            )?;
            let share = ((&losses * Tensor::new(weights(example_batch), network.device())?)?
                .sum_all()?
                / f64::from(total))?;
            let mut found = share.backward()?;
            let of_variable = |(name, variable): &(String, candle_core::Var)| {
                Ok(found
                    .remove(variable)
                    .with_context(|| format!("no gradient reached {name}"))?
                    .detach())
            };
            Ok((
                losses.to_vec1()?,
                self.optimizer
                    .variables
                    .iter()
                    .map(of_variable)
                    .collect::<Result<_>>()?,
            ))
        };
        let (mut stats, mut sums) = (StepStats::default(), Vec::<Tensor>::new());
        // candle's elementwise operations use one thread, so example batches run in parallel.
        for example_batches in example_batches.chunks(if network.device().is_cpu() {
            PARALLEL_BATCHES
        } else {
            1
        }) {
            let results = self.model.threads.install(|| {
                example_batches
                    .par_iter()
                    .map(of_batch)
                    .collect::<Result<Vec<_>>>()
            })?;
            for (example_batch, (losses, gradients)) in example_batches.iter().zip(results) {
                for (_, loss) in example_batch
                    .targets
                    .iter()
                    .zip(losses)
                    .filter(|(target, _)| target.hole.is_some())
                {
                    (stats.loss, stats.fill_tokens) =
                        (stats.loss + f64::from(loss), stats.fill_tokens + 1);
                }
                stats.tokens += example_batch.tokens();
                sums = match sums.is_empty() {
                    true => gradients,
                    false => sums
                        .iter()
                        .zip(gradients)
                        .map(|(sum, more)| sum + more)
                        .collect::<Result<_, _>>()?,
                };
            }
        }
        Ok((stats, sums))
    }
}

/// Makes glibc keep freed memory. Each step frees gigabytes and allocates them again, and the
/// kernel would zero every page.
fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (setting, bytes) in [
        (libc::M_TOP_PAD, 128 << 20),
        (libc::M_TRIM_THRESHOLD, i32::MAX),
        (libc::M_MMAP_THRESHOLD, 32 << 20),
    ] {
        // SAFETY: it only tunes the allocator.
        unsafe { libc::mallopt(setting, bytes) };
    }
}
