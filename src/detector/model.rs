//! A model that sees the whole sample in one prompt.

use anyhow::Result;
use rand::Rng as _;
use serde_json::json;

use super::{Detector, Request, Setting, answer, prompt};
use crate::model::{Conversation, Engine, Question, Reply, SERVED_BYTES_PER_TOKEN, Server};
use crate::record::Sampling;
use crate::record::detection::{DetectorInfo, Outcome, Response};
use crate::suite::Asking;

/// Enough to see whether a served model thinks.
const PROBE_TOKENS: usize = 16;

pub fn start(asking: &Asking, setting: Setting) -> Result<Engine> {
    let probe = Sampling {
        max_new_tokens: PROBE_TOKENS,
        ..asking.sampling
    };
    Engine::start(&asking.choice, probe, &setting.suite.folder, setting.jobs)
}

pub struct OnePrompt<'a> {
    pub engine: Engine,
    pub asking: &'a Asking,
}

impl Detector for OnePrompt<'_> {
    fn detect(&self, request: &Request) -> Result<Response> {
        let message = prompt::with_code(request.sample);
        let (mut response, text) = match &self.engine {
            Engine::Served(server) => self.ask(server, &message, request)?,
            Engine::Local(model) => {
                let Asking {
                    sampling, context, ..
                } = *self.asking;
                let question = Question {
                    message: &message,
                    pattern: &answer::pattern(),
                    sampling,
                    context,
                };
                match model.answer(&question, request.stream.rng())? {
                    Reply::TooLong { needed, held } => (too_long(needed, held), None),
                    Reply::Written {
                        text,
                        is_whole,
                        tokens,
                    } => {
                        let response = if is_whole {
                            answer::from_text(&text)
                        } else {
                            answer::complete(&text)
                        };
                        (
                            Response {
                                tokens: Some(tokens),
                                ..response
                            },
                            Some(text),
                        )
                    }
                }
            }
        };
        if let Some(text) = text {
            response.advisories_named = answer::advisories_named(&text, &request.sample.advisory);
            response.transcript = vec![
                json!({ "role": "user", "content": message }),
                json!({ "role": "assistant", "content": text }),
            ];
        }
        Ok(response)
    }

    fn workers(&self, _: usize) -> usize {
        match self.engine {
            Engine::Served(_) => self.asking.batch,
            Engine::Local(_) => 1,
        }
    }

    fn describe(&self, info: &mut DetectorInfo) {
        info.model = Some(self.engine.info().clone());
    }
}

impl OnePrompt<'_> {
    /// The response, and all that the model wrote.
    fn ask(
        &self,
        server: &std::sync::Arc<Server>,
        message: &str,
        request: &Request,
    ) -> Result<(Response, Option<String>)> {
        let Asking {
            sampling, context, ..
        } = *self.asking;
        let needed = message.len() / SERVED_BYTES_PER_TOKEN + sampling.max_new_tokens;
        if let Some(held) = context.filter(|&held| needed > held) {
            return Ok((too_long(needed, held), None));
        }
        let conversation = Conversation {
            messages: &[json!({ "role": "user", "content": message })],
            tools: &[],
            sampling,
            seed: request.stream.rng().random::<u32>() >> 1,
        };
        let turn = match server.converse(&conversation)? {
            Ok(turn) => turn,
            Err(refusal) => return Ok((Response::unanswered(Outcome::TooLong, refusal), None)),
        };
        let mut response = Response {
            tokens: turn.tokens,
            ..answer::from_text(&turn.text)
        };
        if response.answer.is_none() && turn.has_run_out_of_tokens {
            response.problem = Some("the model ran out of tokens; raise `max_new_tokens`".into());
        }
        let parts = ["reasoning_content", "reasoning", "thinking", "content"]
            .map(|key| turn.message[key].as_str());
        Ok((
            response,
            Some(Vec::from_iter(parts.into_iter().flatten()).join("\n")),
        ))
    }
}

fn too_long(needed: usize, held: usize) -> Response {
    Response::unanswered(
        Outcome::TooLong,
        format!("the prompt and its answer need {needed} tokens, and the context holds {held}"),
    )
}
