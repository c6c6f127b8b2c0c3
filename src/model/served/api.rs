//! Builds requests and parses replies for the three protocols: infill, completions and chat.

use rand::Rng as _;
use serde_json::{Value, json};

use super::super::format::{self, MARK, Piece};
use super::super::{FillRequest, stopping};
use super::dialect;
use crate::record::{HoleKind, LanguageId};
use crate::suite::{Api, Dialect, PromptFormat};

/// All that decides the form of a request and of its reply.
#[derive(Clone, Copy)]
pub struct Protocol {
    pub api: Api,
    pub dialect: Dialect,
    pub format: PromptFormat,
    pub reasoning_tokens: usize,
}

/// What the server is shown on each side of a hole.
pub struct HoleContext<'a> {
    pub prefix: &'a str,
    pub suffix: &'a str,
    pub language: LanguageId,
}

/// The fill that a server returned for a hole.
pub struct Answer {
    pub text: String,
    pub is_closed: bool,
    pub tokens: Option<usize>,
    pub prompt_tokens: Option<usize>,
    /// The model wrote nothing, apart from any reasoning.
    pub is_blank: bool,
    pub has_reasoning: bool,
}

impl HoleContext<'_> {
    /// Cuts the context short of any text that spells a sentinel. A server would tokenize such text
    /// as the sentinel itself, and there is no way to escape it.
    fn without_sentinels(&self) -> Self {
        static SENTINEL: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            let pattern = r"<[|｜][^<>\s]+[|｜]>|<(fim|file|repo|issue|jupyter|gh|empty|pr)_\w+>|<(PRE|SUF|MID|EOT|/?s|unk|pad|bos|eos|filename|reponame)>|<<<FILL>>>";
            regex::Regex::new(pattern).expect("the pattern is a constant")
        });
        let start = SENTINEL
            .find_iter(self.prefix)
            .last()
            .map_or(0, |found| found.end());
        let end = SENTINEL
            .find(self.suffix)
            .map_or(self.suffix.len(), |found| found.start());
        Self {
            prefix: &self.prefix[start..],
            suffix: &self.suffix[..end],
            ..*self
        }
    }

    fn in_format(&self, format: PromptFormat) -> String {
        let (prefix, line) = format::split_line(format, self.prefix);
        let spelled = format::pieces(format).iter().map(|piece| match piece {
            // A SentencePiece tokenizer puts the first space there itself.
            Piece::Sentinel("▁<PRE>") => "<PRE> ".to_owned(),
            Piece::Sentinel(name) => name
                .strip_prefix('▁')
                .map_or((*name).to_owned(), |rest| format!(" {rest}")),
            Piece::Text(text) => (*text).to_owned(),
            Piece::Prefix => prefix.to_owned(),
            Piece::Suffix => self.suffix.to_owned(),
            Piece::Line => line.to_owned(),
            // A suite cannot ask for the chat format at a server's completions.
            Piece::HeldBack | Piece::ChatOpening | Piece::ChatClosing => String::new(),
        });
        spelled.collect()
    }
}

impl Protocol {
    pub fn request_body(&self, model: &str, context: &HoleContext, request: &FillRequest) -> Value {
        let (context, mut stops) = (context.without_sentinels(), Vec::new());
        let mut body = match self.api {
            Api::Infill => json!({
                "input_prefix": context.prefix,
                "input_suffix": context.suffix,
                "cache_prompt": true,
            }),
            Api::Completions => {
                // OpenAI's protocol takes at most four stop sequences.
                let endings = format::endings(self.format).iter().take(4);
                stops.extend(endings.map(|name| name.trim_start_matches('▁')));
                json!({ "prompt": context.in_format(self.format) })
            }
            Api::Chat => json!({
                "messages": [{ "role": "user", "content": format!(
                    "Write new {} code for the place marked {MARK} in this program. Answer with that code alone: no \
                     explanation, and not the brackets around it.\n\n{}{MARK}{}",
                    context.language.title(), context.prefix, context.suffix
                )}],
            }),
        };
        body["model"] = model.into();
        let seed = request.rng.clone().random::<u32>() >> 1;
        dialect::add_settings(&mut body, self, request.sampling, seed, &stops);
        body
    }

    /// `None` if the reply does not follow the protocol.
    pub fn parse_answer(&self, kind: HoleKind, reply: &Value) -> Option<Answer> {
        let (choice, reason, completion) = match self.dialect {
            Dialect::Ollama => (reply, "done_reason", "response"),
            _ => (&reply["choices"][0], "finish_reason", "text"),
        };
        let has_stopped = choice[reason] == "stop";
        let mut has_reasoning = false;
        let (written, is_done) = match self.api {
            Api::Infill => (
                reply["content"].as_str()?,
                reply["stop_type"] == "eos" || reply["stopped_eos"] == true,
            ),
            Api::Completions => (
                choice[completion].as_str()?,
                has_stopped && !format::endings(self.format).is_empty(),
            ),
            Api::Chat => {
                let message = choice.get("message")?;
                // A refusal has no content.
                let content = message["content"].as_str();
                let answer = content.and_then(after_reasoning);
                let is_split_off = |key: &&str| {
                    message[key]
                        .as_str()
                        .is_some_and(|text| !text.trim().is_empty())
                };
                has_reasoning = answer != content
                    || ["reasoning_content", "reasoning", "thinking"]
                        .iter()
                        .any(is_split_off)
                    || reply["usage"]["completion_tokens_details"]["reasoning_tokens"].as_u64()
                        > Some(0);
                (answer.map_or("", unfenced), has_stopped && answer.is_some())
            }
        };
        let [prompt_tokens, tokens] = token_counts(reply);
        let (text, is_closed) = stopping::cut(kind, written, is_done);
        Some(Answer {
            text,
            is_closed,
            tokens,
            prompt_tokens,
            is_blank: written.trim().is_empty(),
            has_reasoning,
        })
    }
}

/// How many tokens the model read, and how many it wrote.
pub fn token_counts(reply: &Value) -> [Option<usize>; 2] {
    let places = [
        [
            "/tokens_evaluated",
            "/usage/prompt_tokens",
            "/prompt_eval_count",
        ],
        [
            "/tokens_predicted",
            "/usage/completion_tokens",
            "/eval_count",
        ],
    ];
    places.map(|places| {
        places
            .iter()
            .find_map(|place| Some(reply.pointer(place)?.as_u64()? as usize))
    })
}

/// What a chat model wrote after it had thought, or `None` if it was still thinking. Some templates
/// write the opening tag themselves, so the answer has only the closing one.
pub fn after_reasoning(content: &str) -> Option<&str> {
    match content.split_once("</think>") {
        Some((_, answer)) => Some(answer.trim_start()),
        None => Some(content).filter(|_| !content.trim_start().starts_with("<think>")),
    }
}

/// The first code block of a chat model's answer, or the whole if it has none.
fn unfenced(content: &str) -> &str {
    let Some(block) = content.split("```").nth(1) else {
        let quoted = content
            .trim()
            .strip_prefix('`')
            .and_then(|rest| rest.strip_suffix('`'));
        return quoted.unwrap_or(content);
    };
    // A block's first line names the language, unless the block has only one line.
    block
        .split_once('\n')
        .map_or(block, |(_, code)| code)
        .trim_end()
}

#[cfg(test)]
mod tests {
    #[test]
    fn code_is_found_however_a_chat_model_quotes_it() {
        for answer in [
            "1 + 2",
            "`1 + 2`\n",
            "```1 + 2```",
            "So:\n```rust\n1 + 2\n```\nDone.",
            "```\n1 + 2",
        ] {
            assert_eq!(super::unfenced(answer), "1 + 2");
        }
    }
}
