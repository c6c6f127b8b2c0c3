//! How servers differ within a protocol: where they listen, and which settings they take.

use serde_json::{Value, json};
use url::Url;

use super::api::Protocol;
use crate::record::Sampling;
use crate::suite::{Api, Dialect, Endpoint};

const OLLAMA_PORT: u16 = 11434;
const VLLM_PORT: u16 = 8000;

/// The dialects to try, in order. A server that nothing is known of is offered every setting first.
pub fn candidates(endpoint: &Endpoint, url: &Url) -> Vec<Dialect> {
    use Dialect::*;
    if let Some(certain) = endpoint.dialect.or(endpoint.dialect_of_path()) {
        return vec![certain];
    }
    let host = url.host_str().unwrap_or_default();
    let is_openai = host == "api.openai.com" || host.ends_with(".openai.azure.com");
    let mut all = match url.port() {
        _ if is_openai => vec![Openai],
        Some(OLLAMA_PORT) => vec![Ollama],
        Some(VLLM_PORT) => vec![Vllm, Openai],
        _ => vec![LlamaCpp, Openai],
    };
    if endpoint.api == Api::Chat && all.contains(&Openai) {
        all.push(OpenaiReasoning);
    }
    all
}

/// Where requests go. Ollama's imitation of OpenAI drops `top_k`, and puts even a completion through
/// the chat template, so its own paths are used instead.
pub fn address(protocol: &Protocol, written: &Url) -> Url {
    let (imitated, own) = match protocol.api {
        Api::Chat => ("/v1/chat/completions", "/api/chat"),
        _ => ("/v1/completions", "/api/generate"),
    };
    let mut url = written.clone();
    if protocol.dialect == Dialect::Ollama
        && let Some(root) = written.path().trim_end_matches('/').strip_suffix(imitated)
    {
        url.set_path(&format!("{root}{own}"));
    }
    url
}

/// The suite's keys that a dialect has no way to send.
pub fn unapplied(dialect: Dialect) -> &'static [&'static str] {
    match dialect {
        Dialect::Openai => &["top_k"],
        Dialect::OpenaiReasoning => &["temperature", "top_p", "top_k"],
        Dialect::Vllm | Dialect::LlamaCpp | Dialect::Ollama => &[],
    }
}

/// Adds the row's settings to `body`, and turns off what a server would do unasked.
pub fn add_settings(
    body: &mut Value,
    protocol: &Protocol,
    sampling: Sampling,
    seed: u32,
    stops: &[&str],
) {
    // Through text, so that 0.2 is not widened to 0.20000000298.
    let exact = |number: f32| number.to_string().parse::<f64>().unwrap_or_default();
    let mut settings = json!({
        "seed": seed,
        "temperature": exact(sampling.temperature),
        "top_p": exact(sampling.top_p),
        "top_k": sampling.top_k,
    });
    let limit = match (protocol.dialect, protocol.api) {
        (Dialect::Ollama, _) => "num_predict",
        (_, Api::Infill) => "n_predict",
        (Dialect::OpenaiReasoning, Api::Chat) => "max_completion_tokens",
        _ => "max_tokens",
    };
    settings[limit] = (sampling.max_new_tokens + protocol.reasoning_tokens).into();
    if !stops.is_empty() {
        settings["stop"] = stops.into();
    }
    match protocol.dialect {
        Dialect::Openai | Dialect::OpenaiReasoning => {}
        Dialect::Vllm | Dialect::LlamaCpp => {
            // A vLLM on an unusual port is taken for llama.cpp. Each ignores the other's keys.
            (settings["min_p"], settings["repetition_penalty"]) = (0.into(), 1.into());
            if !stops.is_empty() {
                // By default vLLM drops special tokens before it looks for stop sequences.
                settings["skip_special_tokens"] = false.into();
            }
            if protocol.dialect == Dialect::LlamaCpp {
                // Its own order has the temperature last.
                settings["samplers"] = json!(["temperature", "top_k", "top_p"]);
            }
        }
        Dialect::Ollama => {
            (settings["min_p"], settings["repeat_penalty"]) = (0.into(), 1.into());
            settings = json!({ "options": settings, "stream": false, "truncate": false });
            if protocol.api == Api::Completions {
                settings["raw"] = true.into();
            }
        }
    }
    for (key, value) in settings.as_object().into_iter().flatten() {
        if !unapplied(protocol.dialect).contains(&key.as_str()) {
            body[key] = value.clone();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Dialect::*;
    use super::*;

    #[test]
    fn the_address_suggests_the_dialect() {
        for (written, expected) in [
            (
                "https://api.openai.com/v1/chat/completions",
                &[Openai, OpenaiReasoning][..],
            ),
            ("https://api.openai.com/v1/completions", &[Openai]),
            ("http://localhost:11434/v1/completions", &[Ollama]),
            ("http://localhost:9/api/chat", &[Ollama]),
            ("http://localhost:8000/v1/completions", &[Vllm, Openai]),
            ("http://localhost:8000/infill", &[LlamaCpp]),
            ("http://localhost:8080/v1/completions", &[LlamaCpp, Openai]),
        ] {
            let endpoint = Endpoint::at(written).unwrap();
            assert_eq!(
                candidates(&endpoint, &written.parse().unwrap()),
                expected,
                "{written}"
            );
        }
    }
}
