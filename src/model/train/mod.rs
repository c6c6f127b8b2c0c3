//! Teaches a model to fill bracket holes.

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
use super::example::{Example, Lesson};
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

/// Each lesson holds its activations until its gradient is known, so this bounds the memory.
const LESSONS_AT_ONCE: usize = 4;
/// Seeds in a row without a hole to learn from, after which there is taken to be none.
const PATIENCE: u64 = 1000;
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

/// What a step saw, before it learnt from it.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    /// Summed over the tokens of the fills.
    pub loss: f64,
    pub fill_tokens: usize,
    pub tokens: usize,
}

impl<'a> Trainer<'a> {
    pub fn new(settings: &'a Training, threads: usize) -> Result<Self> {
        keep_freed_memory();
        let mut backends = ComputeDevice::all(settings.choice.device, Precision::Auto)?;
        backends.truncate(1);
        // Gradients need f32. On the CPU all arithmetic is, however the weights are kept.
        backends
            .iter_mut()
            .filter(|backend| !backend.device.is_cpu())
            .for_each(|gpu| gpu.precision = Precision::F32);
        Self::on(backends, settings, threads)
    }

    fn on(backends: Vec<ComputeDevice>, settings: &'a Training, threads: usize) -> Result<Self> {
        let files = ModelFiles::fetch(&settings.choice, &settings.folder)?;
        let mut model = Model::load(&files, settings.choice.prompt, backends, threads)?;
        if settings.choice.prompt.is_none() && model.format == PromptFormat::Prefix {
            model.format = PromptFormat::Comment;
        }
        model.threads = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .stack_size(STACK_BYTES)
            .build()?;
        let weights = Weights::open(&files.weights)?;
        let tuned = model
            .threads
            .install(|| Tuned::attach(&mut model.networks[0], &weights, settings))?;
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

    /// Of the model that it started from.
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

    /// What a step draws from `seeds` depends only on its number, so a resumed run is the same run.
    pub fn step(&mut self, seeds: &[&str]) -> Result<Seen> {
        let lessons = self.draw(
            seeds,
            Stream::new(self.settings.seed)
                .named("steps")
                .at(self.steps()),
        )?;
        self.learn(&lessons)
    }

    fn learn(&mut self, lessons: &[Lesson]) -> Result<Seen> {
        let (seen, gradients) = self.gradients(lessons)?;
        self.optimizer
            .step(&gradients, self.rate(), self.settings.weight_decay.into())?;
        Ok(seen)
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

    fn draw(&self, seeds: &[&str], stream: Stream) -> Result<Vec<Lesson>> {
        let Training {
            batch,
            holes_per_seed,
            augment,
            filling,
            context_weight,
            ..
        } = *self.settings;
        let (mut lessons, mut missing) = (Vec::new(), batch);
        while missing > 0 {
            let examples = (0..PATIENCE).map(|attempt| {
                let mut rng = stream.at(lessons.len() as u64).at(attempt).rng();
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
            lessons.push(Lesson::new(&self.model, &examples, context_weight > 0.0));
        }
        Ok(lessons)
    }

    /// Of the weighted mean of the loss over all the lessons' targets, for each variable.
    fn gradients(&self, lessons: &[Lesson]) -> Result<(Seen, Vec<Tensor>)> {
        let network = &self.model.networks[0];
        let weights = |lesson: &Lesson| -> Vec<f32> {
            lesson
                .targets
                .iter()
                .map(|target| target.hole.map_or(self.settings.context_weight, |_| 1.0))
                .collect()
        };
        let total: f32 = lessons.iter().flat_map(weights).sum();
        let of_lesson = |lesson: &Lesson| -> Result<(Vec<f32>, Vec<Tensor>)> {
            let losses = lesson.losses(network, &mut TensorCache::for_one_pass(network))?;
            let share = ((&losses * Tensor::new(weights(lesson), network.device())?)?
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
        let (mut seen, mut sums) = (Seen::default(), Vec::<Tensor>::new());
        // candle's elementwise operations use one thread, so it is lessons that share the cores.
        for lessons in lessons.chunks(if network.device().is_cpu() {
            LESSONS_AT_ONCE
        } else {
            1
        }) {
            let results = self.model.threads.install(|| {
                lessons
                    .par_iter()
                    .map(of_lesson)
                    .collect::<Result<Vec<_>>>()
            })?;
            for (lesson, (losses, gradients)) in lessons.iter().zip(results) {
                for (_, loss) in lesson
                    .targets
                    .iter()
                    .zip(losses)
                    .filter(|(target, _)| target.hole.is_some())
                {
                    (seen.loss, seen.fill_tokens) =
                        (seen.loss + f64::from(loss), seen.fill_tokens + 1);
                }
                seen.tokens += lesson.tokens();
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
        Ok((seen, sums))
    }
}

/// Each step frees gigabytes and asks for them again, and the kernel would zero every page.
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
