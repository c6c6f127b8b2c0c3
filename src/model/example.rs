//! Examples for training and for measuring loss: holes with their true contents as the answers.

use std::cmp::Reverse;

use anyhow::Result;
use candle_core::{DType, Tensor};

use super::kv::{Cache, Pages, Run, SharedPrefixes};
use super::network::Network;
use super::prompt::{Prompt, Window};
use super::{Decoder, Model, ops};
use crate::language::rust::syntax;
use crate::record::Hole;

/// Enough of the suffix to hold the token that a closing bracket is merged into.
const LOOKAHEAD_BYTES: usize = 32;

/// A token that the network is to predict.
pub struct Target {
    /// The index, in the forward pass, of the token before this one.
    row: u32,
    token: u32,
    /// The index of the example whose answer holds this token. `None` for a token of a prompt.
    pub hole: Option<usize>,
}

/// The examples of one seed, as one forward pass. There is no padding, and the examples share their
/// prompt prefix as holes do when they are filled.
pub struct ExampleBatch {
    runs: Vec<Run>,
    pages: usize,
    pub targets: Vec<Target>,
}

/// A hole's prompt, and what the model should write after it.
pub struct Example {
    pub prompt: Prompt,
    pub answer: Vec<u32>,
}

impl Example {
    /// `None` if no fill of up to `longest` tokens could give the hole's content back.
    pub fn new(
        model: &Model,
        seed: &str,
        hole: Hole,
        window: Window,
        longest: usize,
    ) -> Result<Option<Self>> {
        let content = hole.content(seed);
        if content.len() > longest * super::prompt::BYTES_PER_TOKEN
            || syntax::fill_end(hole.kind, &seed[hole.start..=hole.end]) != Some(content.len())
        {
            return Ok(None);
        }
        let (prompt, vocabulary) = (Prompt::new(model, seed, hole, window)?, &model.vocabulary);
        let Ok(healed) = std::str::from_utf8(&prompt.healed) else {
            return Ok(None);
        };
        let answer = match model.endings.first() {
            Some(&ending) => [
                vocabulary.encode_continuation(&[healed, content].concat())?,
                vec![ending],
            ]
            .concat(),
            None => {
                let rest = &seed[hole.start..seed.floor_char_boundary(hole.end + LOOKAHEAD_BYTES)];
                let (tokens, mut spelled) =
                    (vocabulary.encode_continuation(&[healed, rest].concat())?, 0);
                let is_needed = |&token: &u32| {
                    let start = spelled;
                    spelled += vocabulary.spelling(token).len();
                    start <= healed.len() + content.len()
                };
                tokens.into_iter().take_while(is_needed).collect()
            }
        };
        Ok((1..=longest)
            .contains(&answer.len())
            .then_some(Self { prompt, answer }))
    }
}

impl ExampleBatch {
    /// If `with_prompts` is set, the prompts' tokens are targets too, except for sentinels.
    pub fn new(model: &Model, examples: &[Example], with_prompts: bool) -> Self {
        let mut order: Vec<usize> = (0..examples.len()).collect();
        order.sort_by_key(|&index| Reverse(examples[index].prompt.common));
        let (mut pages, mut prefixes, mut branches) =
            (Pages::default(), SharedPrefixes::default(), Vec::new());
        for index in order {
            let Example { prompt, answer } = &examples[index];
            let (mut sequence, shared) =
                prefixes.branch(&prompt.tokens[..prompt.common], &mut pages);
            let tokens = [&prompt.tokens[shared..], &answer[..answer.len() - 1]].concat();
            branches.push((Some(index), sequence.extend(&tokens, &mut pages), sequence));
        }
        let passes = prefixes
            .0
            .into_iter()
            .map(|(run, prefix)| (None, run, prefix))
            .chain(branches);
        let (mut runs, mut targets, mut first) = (Vec::new(), Vec::new(), 0);
        for (hole, run, _) in passes {
            let answer = hole.map_or(&[][..], |index| &examples[index].answer);
            let answer_from = run.tokens.len() - answer.len();
            for (at, &token) in run.tokens[1..].iter().chain(answer.last()).enumerate() {
                let hole = hole.filter(|_| at >= answer_from);
                if hole.is_some() || with_prompts && !model.vocabulary.spelling(token).is_empty() {
                    targets.push(Target {
                        row: (first + at) as u32,
                        token,
                        hole,
                    });
                }
            }
            first += run.tokens.len();
            runs.push(run);
        }
        Self {
            runs,
            pages: pages.count,
            targets,
        }
    }

    pub fn tokens(&self) -> usize {
        self.runs.iter().map(|run| run.tokens.len()).sum()
    }

    /// Each target's negative log-likelihood.
    pub fn losses(&self, network: &Network, cache: &mut dyn Cache) -> candle_core::Result<Tensor> {
        let (rows, tokens): (Vec<u32>, Vec<u32>) = self
            .targets
            .iter()
            .map(|target| (target.row, target.token))
            .unzip();
        let logits = network
            .forward(&self.runs, &rows, cache, self.pages)?
            .to_dtype(DType::F32)?;
        ops::cross_entropy(&logits, &Tensor::new(tokens, network.device())?)
    }
}

impl Model {
    /// For each hole that has an [`Example`], the loss of each token of its answer.
    pub fn losses(
        &self,
        seed: &str,
        holes: &[Hole],
        settings: &crate::suite::Filling,
    ) -> Result<Vec<Option<Vec<f64>>>> {
        let (window, mut losses) = (self.window(settings)?, vec![None; holes.len()]);
        let (mut places, mut examples) = (Vec::new(), Vec::new());
        for (place, &hole) in holes.iter().enumerate() {
            if let Some(example) =
                Example::new(self, seed, hole, window, settings.sampling.max_new_tokens)?
            {
                places.push(place);
                examples.push(example);
            }
        }
        if examples.is_empty() {
            return Ok(losses);
        }
        if let Decoder::Stepwise(stepwise) = &self.decoder {
            for (place, Example { prompt, answer }) in places.into_iter().zip(&examples) {
                losses[place] = Some(
                    stepwise.with_reader(self, |reader| reader.losses(&prompt.tokens, answer))?,
                );
            }
            return Ok(losses);
        }
        let (example_batch, network) = (
            ExampleBatch::new(self, &examples, false),
            &self.networks()[0],
        );
        let each = self.threads.install(|| {
            example_batch
                .losses(network, &mut *network.new_cache())?
                .to_vec1::<f32>()
        })?;
        for (hole, loss) in example_batch
            .targets
            .iter()
            .filter_map(|target| target.hole)
            .zip(each)
        {
            losses[places[hole]]
                .get_or_insert_with(Vec::new)
                .push(f64::from(loss));
        }
        Ok(losses)
    }
}
