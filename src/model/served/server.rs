//! One endpoint: its key, time limit and retries.

use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use super::super::FillRequest;
use super::api::{self, Answer, HoleContext};
use crate::record::{Hole, HoleKind, ModelInfo, Sampling};
use crate::suite::{Api, Endpoint, ModelChoice, PromptFormat};
use crate::util::choice::Choice;
use crate::util::error::{Interrupted, bad_input};
use crate::util::random::Stream;
use crate::util::{http, interrupt};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
const IDLE_CONNECTIONS: usize = 100;
const REPLY_BYTES: u64 = 16 << 20;

pub struct Server {
    pub info: ModelInfo,
    endpoint: Endpoint,
    format: PromptFormat,
    client: ureq::Agent,
    key: Option<String>,
    /// The server has refused the sampling keys that OpenAI's protocol lacks.
    is_strict: bool,
}

enum Failure {
    /// Worth another try, after the pause that the server asks for.
    Transient(String, Option<Duration>),
    /// The status code, the status in words, and what the server said.
    Permanent(u16, String, String),
}

impl Server {
    pub fn new(choice: &ModelChoice) -> Result<Self> {
        let endpoint = choice
            .endpoint
            .clone()
            .context("the model has no endpoint")?;
        let url = url::Url::parse(&endpoint.url)?;
        let client = http::client_for(&url)?
            .timeout(endpoint.timeout)
            // Otherwise all but one of the requests in flight would connect anew.
            .max_idle_connections_per_host(IDLE_CONNECTIONS)
            // A redirect must not take the key to another address.
            .redirects(0);
        let format = choice.prompt.unwrap_or(PromptFormat::Prefix);
        let key = std::env::var(&endpoint.key_variable)
            .ok()
            .map(|key| key.trim().to_owned());
        // The client would quote such a key in its error, and errors are stored with the results.
        if key
            .as_ref()
            .is_some_and(|key| !key.bytes().all(|byte| matches!(byte, b' '..=b'~')))
        {
            return Err(bad_input!(
                "{} holds a character that no key has; copy the key again",
                endpoint.key_variable
            ));
        }
        Ok(Self {
            info: ModelInfo {
                name: choice.model.clone(),
                hash: String::new(),
                device: url.origin().ascii_serialization(),
                prefix_only: endpoint.api == Api::Completions && format == PromptFormat::Prefix,
                prompt: Some(match endpoint.api {
                    Api::Infill => "infill".to_owned(),
                    Api::Completions => format.name().to_owned(),
                    Api::Chat => "chat".to_owned(),
                }),
                precision: None,
                tuned: None,
            },
            client: client.build(),
            key: key.filter(|key| !key.is_empty()),
            is_strict: false,
            endpoint,
            format,
        })
    }

    /// Asks the server for one token, so that a wrong address or key stops a run before it starts.
    pub fn reach(choice: &ModelChoice) -> Result<Self> {
        let mut server = Self::new(choice)?;
        interrupt::run_interruptibly(move || {
            let request = FillRequest {
                id: 0,
                shortcuts: Default::default(),
                hole: Hole {
                    kind: HoleKind::Brace,
                    start: 0,
                    end: 0,
                },
                sampling: Sampling {
                    max_new_tokens: 1,
                    ..Sampling::default()
                },
                rng: Stream::new(0).rng(),
            };
            let (context, wanted) = (
                HoleContext {
                    prefix: "fn main() {",
                    suffix: "}\n",
                },
                AtomicBool::new(true),
            );
            let mut tried = server.ask(&context, &request, &wanted);
            if tried.as_ref().is_err_and(|error| {
                api::EXTRA_KEYS
                    .iter()
                    .any(|key| error.to_string().contains(key))
            }) {
                eprintln!(
                    "warning: {} takes no `top_k`, so it samples without one",
                    server.info.device
                );
                server.is_strict = true;
                tried = server.ask(&context, &request, &wanted);
            }
            tried.map(|_| server).map_err(|error| bad_input!("{error}"))
        })
    }

    /// Requests one fill, retrying transient failures until `wanted` turns false.
    pub fn ask(
        &self,
        context: &HoleContext,
        request: &FillRequest,
        wanted: &AtomicBool,
    ) -> Result<Answer> {
        let Endpoint {
            url,
            api,
            retries,
            key_variable,
            ..
        } = &self.endpoint;
        let mut body = api::request_body(*api, &self.info.name, self.format, context, request);
        if self.is_strict {
            api::remove_extra_keys(&mut body);
        }
        let mut tries = 0;
        let reply = loop {
            tries += 1;
            match self.post(&body) {
                Ok(reply) => break reply,
                Err(Failure::Permanent(code, status, message)) => {
                    let cure = match code {
                        401 | 403 => {
                            format!("put a valid key in the environment variable {key_variable}")
                        }
                        _ => "check `endpoint`, `model` and `context`".to_owned(),
                    };
                    return Err(anyhow!("{url} answered {status} ({message}); {cure}"));
                }
                Err(Failure::Transient(problem, _)) if tries > *retries => {
                    return Err(anyhow!(
                        "{url} failed {} ({problem}); check that it is running, or raise `timeout` or `retries`",
                        crate::util::text::counted(tries, "time")
                    ));
                }
                Err(Failure::Transient(_, asked)) => {
                    let pause = asked.unwrap_or(FIRST_PAUSE * 2_u32.saturating_pow(tries - 1));
                    let until = Instant::now() + pause.min(LONGEST_PAUSE);
                    while Instant::now() < until {
                        anyhow::ensure!(wanted.load(Ordering::Relaxed), Interrupted);
                        std::thread::sleep(FIRST_PAUSE / 5);
                    }
                }
            }
        };
        let parsed: Value = serde_json::from_str(&reply).unwrap_or_default();
        api::parse_answer(*api, self.format, request.hole.kind, &parsed).ok_or_else(|| {
            anyhow!(
                "{url} did not answer with a completion ({}); check `endpoint`",
                error_summary(&reply)
            )
        })
    }

    /// The reply's text, with the API key redacted: servers quote a key that they refuse.
    fn post(&self, body: &Value) -> Result<String, Failure> {
        let mut request = self
            .client
            .post(&self.endpoint.url)
            .set("content-type", "application/json");
        if let Some(key) = &self.key {
            request = request.set("authorization", &format!("Bearer {key}"));
        }
        let broken = |cause| Failure::Transient(cause, None);
        let response = http::response(request.send_string(&body.to_string())).map_err(broken)?;
        let (code, status) = (response.status(), http::status(&response));
        let pause = response
            .header("retry-after")
            .and_then(|value| value.parse().ok());
        let mut bytes = Vec::new();
        response
            .into_reader()
            .take(REPLY_BYTES)
            .read_to_end(&mut bytes)
            .map_err(|error| broken(http::root_cause(error)))?;
        let mut reply = String::from_utf8_lossy(&bytes).into_owned();
        // A key as short as "none" is a placeholder, and may well be in a fill.
        if let Some(key) = self.key.as_ref().filter(|key| key.len() >= 8) {
            reply = reply.replace(key, "[the key]");
        }
        match code {
            200..300 => Ok(reply),
            408 | 429 | 500 | 502.. => Err(Failure::Transient(
                format!("{status}: {}", error_summary(&reply)),
                pause.map(Duration::from_secs),
            )),
            _ => Err(Failure::Permanent(code, status, error_summary(&reply))),
        }
    }
}

/// A server's error message, as one line of at most 200 characters.
fn error_summary(reply: &str) -> String {
    let parsed: Value = serde_json::from_str(reply).unwrap_or_default();
    let message = parsed["error"]["message"]
        .as_str()
        .or(parsed["message"].as_str())
        .unwrap_or(reply);
    let printable = message
        .trim()
        .chars()
        .map(|c| if c.is_control() { ' ' } else { c });
    printable.take(200).collect()
}
