//! One fill while it is being written: what the model reads next, and what each drawn token leads to.

use std::time::Duration;

use super::filler::{Fill, FillRequest, Objection};
use super::forks::Forks;
use super::kv::{Pages, Run, Sequence};
use super::prompt::Prompt;
use super::{Model, draft, sampling, stopping};
use crate::util::random::Rng;

/// A fill is stopped at its next syntax error, once this many have been taken back.
const MOST_REPAIRS: usize = 4;

pub struct Task {
    pub prompt: Prompt,
    pub request: FillRequest,
    /// The tokens that would give the hole its old content. Empty unless tokens are drafted.
    pub original: Vec<u32>,
    pub time: Duration,
}

pub struct Row {
    pub task: Task,
    /// A copy of the request's generator, so that the fill can restart with the same draws.
    rng: Rng,
    sequence: Sequence,
    /// The end of the prompt, until the model has read it.
    unread_prompt: Vec<u32>,
    /// The tokens after the prompt that `sequence` holds. Some may have been guessed or taken back.
    read: Vec<u32>,
    written: Vec<u32>,
    /// It counts the tokens that were taken back too.
    drawn: usize,
    repairs: usize,
    forks: Forks,
}

impl Row {
    /// `sequence` holds the first `shared` tokens of the prompt.
    pub fn new(task: Task, sequence: Sequence, shared: usize) -> Self {
        Self {
            rng: task.request.rng.clone(),
            unread_prompt: task.prompt.tokens[shared..].to_vec(),
            task,
            sequence,
            read: Vec::new(),
            written: Vec::new(),
            drawn: 0,
            repairs: 0,
            forks: Forks::default(),
        }
    }

    /// The tokens that the model reads in this step, and how many of them, at the end, are guesses.
    pub fn next_run(&mut self, most_guesses: usize, pages: &mut Pages) -> (Run, usize) {
        let Some((_, settled)) = self.written.split_last() else {
            return (
                self.sequence
                    .extend(&std::mem::take(&mut self.unread_prompt), pages),
                0,
            );
        };
        let kept = self
            .read
            .iter()
            .zip(settled)
            .take_while(|(a, b)| a == b)
            .count();
        self.sequence.take_back(self.read.len() - kept);
        let Task {
            prompt,
            request,
            original,
            ..
        } = &self.task;
        let room = request.sampling.max_new_tokens - self.written.len() - 1;
        let guesses = match request.shortcuts.draft_tokens.min(most_guesses).min(room) {
            0 => &[],
            most => draft::guess(&self.written, original, &prompt.tokens, most),
        };
        self.read = [&self.written, guesses].concat();
        (
            self.sequence.extend(&self.read[kept..], pages),
            guesses.len(),
        )
    }

    pub fn written(&self) -> &[u32] {
        &self.written
    }

    /// The only tokens that may come next, if not all may.
    pub fn allowed<'a>(&self, model: &'a Model) -> Option<&'a [u32]> {
        let healed = &self.task.prompt.healed;
        (self.written.is_empty()).then(|| model.vocabulary.beginning_with(healed))
    }

    /// Draws a token from each list of candidates, for as long as the guesses were right. No list may be
    /// empty. Returns the fill, if it has ended.
    pub fn advance(&mut self, lists: &[Vec<(u32, f32)>], model: &Model) -> Option<Fill> {
        for candidates in lists {
            let (request, length) = (&self.task.request, self.written.len());
            let token =
                sampling::sample(candidates.iter().copied(), &request.sampling, &mut self.rng)?;
            if request.shortcuts.filter.is_some() {
                self.forks
                    .note(token, candidates, request.sampling.temperature);
            }
            self.written.push(token);
            let fill = self.settle(model);
            if fill.is_some() || self.read.get(..=length) != Some(&self.written) {
                return fill;
            }
        }
        None
    }

    /// Takes back tokens for as long as the filter objects. Returns the fill, if it has ended.
    fn settle(&mut self, model: &Model) -> Option<Fill> {
        loop {
            self.drawn += 1;
            let (
                Task {
                    prompt,
                    request,
                    time,
                    ..
                },
                token,
            ) = (&self.task, *self.written.last()?);
            let bytes = model.vocabulary.spell(&self.written);
            let text = String::from_utf8_lossy(&bytes[prompt.healed.len()..]);
            let (text, is_closed) =
                stopping::cut(request.hole.kind, &text, model.endings.contains(&token));
            // Any other special token means that the model has left the code.
            let gives_up = model.vocabulary.spelling(token).is_empty()
                || self.written.len() >= request.sampling.max_new_tokens
                || stopping::is_looping(&self.written);
            let filter = request.shortcuts.filter.as_ref();
            let objection = filter.and_then(|filter| filter.objection(&text, is_closed));
            let fill = Fill {
                id: request.id,
                text,
                is_closed: is_closed && !matches!(objection, Some(Objection::SyntaxError(_))),
                tokens: Some(self.drawn),
                prompt_tokens: Some(self.task.prompt.tokens.len()),
                time: *time,
            };
            let Some(objection) = objection else {
                return (is_closed || gives_up).then_some(fill);
            };
            match self.draw_again(objection, model) {
                Some(written) => self.written = written,
                None => return Some(fill),
            }
        }
    }

    fn draw_again(&mut self, objection: Objection, model: &Model) -> Option<Vec<u32>> {
        if self.drawn >= self.task.request.sampling.max_new_tokens {
            return None;
        }
        let Objection::SyntaxError(offset) = objection else {
            return self.forks.draw_again(None, &mut self.rng);
        };
        self.repairs = Some(self.repairs + 1).filter(|&repairs| repairs <= MOST_REPAIRS)?;
        let mut spelled = 0;
        let step = self.written.iter().position(|&token| {
            spelled += model.vocabulary.spelling(token).len();
            spelled > self.task.prompt.healed.len() + offset
        });
        let step = step.unwrap_or(self.written.len() - 1);
        self.forks.abandon_after(step);
        self.forks.draw_again(Some(step), &mut self.rng)
    }
}
