//! Has a model in this process answer one message, with a text that a regular expression allows.

use anyhow::{Context, Result};
use candle_core::DType;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::{Anchored, Input};

use super::kv::{Pages, Sequence};
use super::network::Network;
use super::{Decoder, Model, sampling};
use crate::record::{Sampling, Tokens};
use crate::suite::PromptFormat;
use crate::util::interrupt;
use crate::util::random::Rng;

/// A long prompt is read in pieces, which bounds memory and lets an interrupt in.
const TOKENS_PER_PASS: usize = 256;

pub struct Question<'a> {
    pub message: &'a str,
    /// No text that matches it may be the start of another.
    pub pattern: &'a str,
    pub sampling: Sampling,
    /// The most tokens of the prompt and the answer, if that is fewer than the model holds.
    pub context: Option<usize>,
}

pub enum Reply {
    /// The text is the start of a match, if `max_new_tokens` ended it.
    Written {
        text: String,
        is_whole: bool,
        tokens: Tokens,
    },
    TooLong {
        needed: usize,
        held: usize,
    },
}

impl Model {
    pub fn answer(&self, question: &Question, rng: Rng) -> Result<Reply> {
        let vocabulary = &self.vocabulary;
        let prompt = match self.format {
            PromptFormat::Chat => {
                let message = vocabulary.encode_continuation(question.message)?;
                [&self.chat.opening[..], &message, &self.chat.closing].concat()
            }
            _ => [
                vocabulary.opening.clone(),
                vocabulary.encode(&format!("{}\n\n", question.message))?,
            ]
            .concat(),
        };
        let needed = prompt.len() + question.sampling.max_new_tokens;
        let held = question
            .context
            .unwrap_or(usize::MAX)
            .min(self.config.length);
        if needed > held {
            return Ok(Reply::TooLong { needed, held });
        }
        let (written, is_whole) = match &self.decoder {
            Decoder::Batched(networks) => self.threads.install(|| {
                let mut reader = reader(&networks[0]);
                self.write(question, rng, &mut |written| match written.last() {
                    Some(&last) => reader(&[last]),
                    None => (prompt.chunks(TOKENS_PER_PASS))
                        .try_fold(Vec::new(), |_, piece| reader(piece)),
                })
            }),
            Decoder::Stepwise(stepwise) => stepwise.with_reader(self, |reader| {
                self.write(question, rng, &mut |written| {
                    Ok(reader.logits_after(&prompt, written)?.to_vec())
                })
            }),
        }?;
        Ok(Reply::Written {
            text: String::from_utf8_lossy(&vocabulary.spell(&written)).into_owned(),
            is_whole,
            tokens: Tokens {
                read: prompt.len() as u64,
                written: written.len() as u64,
            },
        })
    }

    /// The answer's tokens, and whether they match the whole pattern.
    fn write(
        &self,
        question: &Question,
        mut rng: Rng,
        logits_after: &mut dyn FnMut(&[u32]) -> Result<Vec<f32>>,
    ) -> Result<(Vec<u32>, bool)> {
        let (mut matcher, mut written) = (Matcher::new(question.pattern)?, Vec::new());
        while !matcher.has_matched() && written.len() < question.sampling.max_new_tokens {
            let allowed = (0..).zip(logits_after(&written)?).filter(|&(token, _)| {
                let spelling = self.vocabulary.spelling(token);
                !spelling.is_empty() && matcher.state_after(spelling).is_some()
            });
            let token = sampling::sample(allowed, &question.sampling, &mut rng)
                .context("no token can go on with the answer; are the model's weights damaged?")?;
            matcher.state = matcher
                .state_after(self.vocabulary.spelling(token))
                .context("the token was allowed")?;
            written.push(token);
        }
        Ok((written, matcher.has_matched()))
    }
}

/// Adds tokens to one sequence, and gives the logits that follow them.
fn reader(network: &Network) -> impl FnMut(&[u32]) -> Result<Vec<f32>> {
    let (mut cache, mut pages, mut sequence) =
        (network.new_cache(), Pages::default(), Sequence::default());
    move |tokens| {
        interrupt::check()?;
        let (run, last) = (sequence.extend(tokens, &mut pages), tokens.len() as u32 - 1);
        let logits = network.forward(&[run], &[last], &mut *cache, pages.count)?;
        Ok(logits.flatten_all()?.to_dtype(DType::F32)?.to_vec1()?)
    }
}

/// Follows a text through a regular expression, byte by byte.
struct Matcher {
    automaton: DFA,
    cache: Cache,
    state: LazyStateID,
}

impl Matcher {
    fn new(pattern: &str) -> Result<Self> {
        let automaton = DFA::new(&format!(r"(?:{pattern})\z"))?;
        let mut cache = automaton.create_cache();
        let state =
            automaton.start_state_forward(&mut cache, &Input::new("").anchored(Anchored::Yes))?;
        Ok(Self {
            automaton,
            cache,
            state,
        })
    }

    /// `None` if no match goes on with `bytes`.
    fn state_after(&mut self, bytes: &[u8]) -> Option<LazyStateID> {
        bytes.iter().try_fold(self.state, |state, &byte| {
            let next = self
                .automaton
                .next_state(&mut self.cache, state, byte)
                .ok()?;
            (!next.is_dead()).then_some(next)
        })
    }

    fn has_matched(&mut self) -> bool {
        (self.automaton.next_eoi_state(&mut self.cache, self.state))
            .is_ok_and(|state| state.is_match())
    }
}
