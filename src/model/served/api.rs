//! Builds requests and parses replies for the three protocols: infill, completions and chat.

use rand::Rng as _;
use serde_json::{Value, json};

use super::super::format::{self, Piece};
use super::super::{FillRequest, stopping};
use crate::record::HoleKind;
use crate::suite::{Api, PromptFormat};

const MARK: &str = "<<<FILL>>>";
/// Request keys that are not in OpenAI's protocol, and that a strict server refuses.
pub const EXTRA_KEYS: [&str; 3] = ["top_k", "min_p", "skip_special_tokens"];

/// What the server is shown on each side of a hole.
pub struct HoleContext<'a> {
    pub prefix: &'a str,
    pub suffix: &'a str,
}

/// The fill that a server returned for a hole.
pub struct Answer {
    pub text: String,
    pub is_closed: bool,
    pub tokens: Option<usize>,
}

impl HoleContext<'_> {
    /// Cuts the context short of any text that spells a sentinel. A server would tokenize such text
    /// as the sentinel itself, and there is no way to escape it.
    fn without_sentinels(&self) -> Self {
        static SENTINEL: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            let pattern = r"<\|[^<>\s]+\|>|<(fim|file|repo|issue|jupyter|gh|empty|pr)_\w+>|<(PRE|SUF|MID|EOT|/?s|unk|pad|filename|reponame)>|<<<FILL>>>";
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
        }
    }

    fn in_format(&self, format: PromptFormat) -> String {
        let (prefix, line) = format::split_line(format, self.prefix);
        let spelled = format::pieces(format).iter().map(|piece| match piece {
            // A SentencePiece tokenizer puts the first space there itself.
            Piece::Sentinel("▁<PRE>") => "<PRE> ".to_owned(),
            Piece::Sentinel(name) => name.replace('▁', " "),
            Piece::Text(text) => (*text).to_owned(),
            Piece::Prefix => prefix.to_owned(),
            Piece::Suffix => self.suffix.to_owned(),
            Piece::Line => line.to_owned(),
        });
        spelled.collect()
    }
}

pub fn request_body(
    api: Api,
    model: &str,
    format: PromptFormat,
    context: &HoleContext,
    request: &FillRequest,
) -> Value {
    let (context, sampling) = (context.without_sentinels(), request.sampling);
    let seed = request.rng.clone().random::<u32>() >> 1;
    // Through text, so that 0.2 is not widened to 0.20000000298.
    let exact = |number: f32| number.to_string().parse::<f64>().unwrap_or_default();
    let mut body = match api {
        Api::Infill => json!({
            "input_prefix": context.prefix,
            "input_suffix": context.suffix,
            "n_predict": sampling.max_new_tokens,
            "cache_prompt": true,
        }),
        Api::Completions => {
            let mut body = json!({
                "prompt": context.in_format(format),
                "max_tokens": sampling.max_new_tokens,
            });
            // OpenAI's protocol takes at most four stop sequences.
            let endings = format::endings(format).iter().take(4);
            let endings: Vec<&str> = endings.map(|name| name.trim_start_matches('▁')).collect();
            if !endings.is_empty() {
                // By default vLLM drops special tokens before it looks for stop sequences.
                (body["stop"], body["skip_special_tokens"]) = (endings.into(), false.into());
            }
            body
        }
        Api::Chat => json!({
            "messages": [{ "role": "user", "content": format!(
                "Write new Rust code for the place marked {MARK} in this program. Answer with that code alone: no \
                 explanation, and not the brackets around it.\n\n{}{MARK}{}",
                context.prefix, context.suffix
            )}],
            "max_tokens": sampling.max_new_tokens,
        }),
    };
    (body["model"], body["seed"]) = (model.into(), seed.into());
    (body["temperature"], body["top_p"]) = (
        exact(sampling.temperature).into(),
        exact(sampling.top_p).into(),
    );
    // Unless told otherwise, llama.cpp applies a top-k of 40 and a min-p of 0.05.
    (body["top_k"], body["min_p"]) = (sampling.top_k.into(), 0.into());
    body
}

pub fn remove_extra_keys(body: &mut Value) {
    if let Some(keys) = body.as_object_mut() {
        keys.retain(|key, _| !EXTRA_KEYS.contains(&key.as_str()));
    }
}

/// `None` if the reply does not follow the protocol `api`.
pub fn parse_answer(
    api: Api,
    format: PromptFormat,
    kind: HoleKind,
    reply: &Value,
) -> Option<Answer> {
    let choice = &reply["choices"][0];
    let has_stopped = choice["finish_reason"] == "stop";
    let (written, is_done) = match api {
        Api::Infill => (
            reply["content"].as_str()?,
            reply["stop_type"] == "eos" || reply["stopped_eos"] == true,
        ),
        Api::Completions => (
            choice["text"].as_str()?,
            has_stopped && !format::endings(format).is_empty(),
        ),
        // A refusal has no content.
        Api::Chat => match choice.get("message")?["content"].as_str() {
            Some(content) => (unfenced(content), has_stopped),
            None => ("", false),
        },
    };
    let (text, is_closed) = stopping::cut(kind, written, is_done);
    let tokens = reply["tokens_predicted"]
        .as_u64()
        .or(reply["usage"]["completion_tokens"].as_u64());
    Some(Answer {
        text,
        is_closed,
        tokens: tokens.map(|count| count as usize),
    })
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
