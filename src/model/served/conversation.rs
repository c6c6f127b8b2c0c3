//! A chat of many turns with a served model, which may call tools.

use serde_json::{Value, json};

use super::api::{Protocol, after_reasoning, token_counts};
use super::dialect;
use crate::record::{Sampling, Tokens};
use crate::suite::Dialect;

pub struct Conversation<'a> {
    pub messages: &'a [Value],
    /// In OpenAI's form, which Ollama has too.
    pub tools: &'a [Value],
    pub sampling: Sampling,
    pub seed: u32,
}

/// The model's next message.
pub struct Turn {
    /// As the server gave it, to be sent back with the rest.
    pub message: Value,
    /// What it says, without any reasoning.
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub has_run_out_of_tokens: bool,
    pub tokens: Option<Tokens>,
}

pub struct ToolCall {
    id: Value,
    /// Null if the model did not write JSON.
    pub arguments: Value,
}

impl ToolCall {
    /// The message that tells the model what came of the call.
    pub fn result(&self, text: &str) -> Value {
        json!({ "role": "tool", "tool_call_id": self.id, "content": text })
    }
}

impl Protocol {
    pub fn conversation_body(&self, model: &str, conversation: &Conversation) -> Value {
        let mut body = json!({ "model": model, "messages": conversation.messages });
        if !conversation.tools.is_empty() {
            body["tools"] = conversation.tools.into();
        }
        dialect::add_settings(
            &mut body,
            self,
            conversation.sampling,
            conversation.seed,
            &[],
        );
        body
    }

    /// `None` if the reply does not follow the protocol.
    pub fn parse_turn(&self, reply: &Value) -> Option<Turn> {
        let (choice, reason) = match self.dialect {
            Dialect::Ollama => (reply, "done_reason"),
            _ => (&reply["choices"][0], "finish_reason"),
        };
        let mut message = choice
            .get("message")
            .filter(|message| message.is_object())?
            .clone();
        message["role"] = "assistant".into();
        let call = |call: &Value| ToolCall {
            id: call["id"].as_str().unwrap_or_default().into(),
            arguments: match &call["function"]["arguments"] {
                Value::String(text) => serde_json::from_str(text).unwrap_or_default(),
                arguments => arguments.clone(),
            },
        };
        let [read, written] = token_counts(reply);
        Some(Turn {
            text: message["content"]
                .as_str()
                .and_then(after_reasoning)
                .unwrap_or_default()
                .to_owned(),
            calls: message["tool_calls"]
                .as_array()
                .into_iter()
                .flatten()
                .map(call)
                .collect(),
            has_run_out_of_tokens: choice[reason] == "length",
            tokens: read.zip(written).map(|(read, written)| Tokens {
                read: read as u64,
                written: written as u64,
            }),
            message,
        })
    }
}

/// Whether a server's refusal says that the prompt does not fit. No status code tells.
pub fn is_about_length(refusal: &str) -> bool {
    let refusal = refusal.to_lowercase();
    [
        "context length",
        "context size",
        "context window",
        "context_length",
        "maximum model length",
        "prompt is too long",
        "input is too long",
        "input is too large",
        "request too large",
    ]
    .iter()
    .any(|words| refusal.contains(words))
}
