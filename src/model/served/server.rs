//! One endpoint: its key, time limit and retries.

use std::io::Read;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use super::super::FillRequest;
use super::api::{Answer, HoleContext, Protocol};
use super::conversation::{Conversation, Turn, is_about_length};
use super::dialect;
use crate::record::{Hole, HoleKind, ModelInfo, Sampling, Served};
use crate::suite::{Api, Dialect, Endpoint, ModelChoice, PromptFormat};
use crate::util::choice::Choice;
use crate::util::error::{Interrupted, bad_input};
use crate::util::random::Stream;
use crate::util::text::{counted, listed};
use crate::util::{http, interrupt};

const POLL: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// For a model that thinks, if the suite names no number.
const REASONING_TOKENS: usize = 4096;
const IDLE_CONNECTIONS: usize = 100;
const REPLY_BYTES: u64 = 16 << 20;

pub struct Server {
    pub info: ModelInfo,
    endpoint: Endpoint,
    url: url::Url,
    protocol: Protocol,
    client: ureq::Agent,
    key: Option<String>,
    /// The server has answered before, so its address is right.
    is_reached: bool,
}

/// How long a request waits for its next try.
#[derive(Clone, Copy)]
enum Pause {
    /// For an error that waiting seldom cures.
    Short,
    /// Four of these outlast a limit that is counted by the minute, or a model that is loading.
    Long,
    Asked(Duration),
}

impl Pause {
    fn after(self, tries: u32) -> Duration {
        let pause = match self {
            Self::Short => Duration::from_millis(250) * 2_u32.saturating_pow(tries - 1),
            Self::Long => Duration::from_secs(4_u64.saturating_pow(tries - 1)),
            Self::Asked(pause) => pause,
        };
        pause.min(LONGEST_PAUSE)
    }
}

/// The server has refused what a request holds, and might take it in another dialect.
#[derive(Debug)]
struct Refused(String);

impl std::fmt::Display for Refused {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Refused {}

/// The server has refused a prompt that does not fit the model's context.
#[derive(Debug)]
struct TooLong(String);

impl std::fmt::Display for TooLong {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for TooLong {}

enum Failure {
    /// Worth another try.
    Transient(String, Pause),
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
                served: None,
                stepwise: false,
            },
            client: client.build(),
            key: key.filter(|key| !key.is_empty()),
            is_reached: false,
            protocol: Protocol {
                api: endpoint.api,
                dialect: dialect::candidates(&endpoint, &url)[0],
                format,
                reasoning_tokens: 0,
            },
            endpoint,
            url,
        })
    }

    /// Asks for one fill with the row's own settings, so that a wrong address, key or setting stops a
    /// run before it starts. The answer settles the dialect, and whether the model thinks.
    pub fn reach(choice: &ModelChoice, sampling: Sampling) -> Result<Self> {
        let mut server = Self::new(choice)?;
        interrupt::run_interruptibly(move || {
            let answer = server
                .probe_dialects(sampling)
                .map_err(|error| bad_input!("{error}"))?;
            if answer.has_reasoning {
                server.protocol.reasoning_tokens =
                    server.endpoint.reasoning_tokens.unwrap_or(REASONING_TOKENS);
            }
            let Protocol {
                dialect,
                reasoning_tokens,
                ..
            } = server.protocol;
            let unapplied = dialect::unapplied(dialect);
            if !unapplied.is_empty() {
                eprintln!(
                    "warning: {} cannot be set at {} (dialect `{}`)",
                    listed(unapplied),
                    server.info.device,
                    dialect.name()
                );
            }
            server.info.served = Some(Served {
                dialect: dialect.name().to_owned(),
                unapplied: unapplied.iter().map(|&key| key.to_owned()).collect(),
                reasoning_tokens,
            });
            server.is_reached = true;
            Ok(server)
        })
    }

    /// Takes up the first dialect that the server accepts.
    fn probe_dialects(&mut self, sampling: Sampling) -> Result<Answer> {
        let request = FillRequest {
            id: 0,
            shortcuts: Default::default(),
            hole: Hole {
                kind: HoleKind::Brace,
                start: 0,
                end: 0,
            },
            sampling,
            rng: Stream::new(0).rng(),
        };
        let context = HoleContext {
            prefix: "fn main() {",
            suffix: "}\n",
            language: Default::default(),
        };
        let mut first_refusal = None;
        for dialect in dialect::candidates(&self.endpoint, &self.url) {
            let always_thinks =
                dialect == Dialect::OpenaiReasoning && self.protocol.api == Api::Chat;
            self.protocol.dialect = dialect;
            self.protocol.reasoning_tokens = (self.endpoint.reasoning_tokens)
                .unwrap_or(if always_thinks { REASONING_TOKENS } else { 0 });
            match self.ask(&context, &request, &AtomicBool::new(true)) {
                Err(error) if error.is::<Refused>() => {
                    first_refusal = first_refusal.or(Some(error))
                }
                answer => return answer,
            }
        }
        Err(first_refusal.context("no dialect was tried")?)
    }

    /// Why the server's answers are blank, and the cure.
    pub fn explain_blanks(&self, blank: u64, answers: u64, has_reasoning: bool) -> anyhow::Error {
        let cause = match (has_reasoning, self.protocol.api) {
            (true, _) => format!(
                "the model spent its tokens on reasoning; set `reasoning_tokens` above {}",
                self.protocol.reasoning_tokens
            ),
            (false, Api::Chat) => {
                "check `model`, and if it reasons unseen, set `reasoning_tokens`".into()
            }
            (false, _) => {
                "the model ends its text at once; check that `prompt` and the address suit it"
                    .into()
            }
        };
        anyhow!(
            "{blank} of {answers} answers of {} were empty: {cause}",
            self.endpoint.url
        )
    }

    /// Requests one fill, retrying transient failures until `wanted` turns false.
    pub fn ask(
        &self,
        context: &HoleContext,
        request: &FillRequest,
        wanted: &AtomicBool,
    ) -> Result<Answer> {
        let body = (self.protocol).request_body(&self.info.name, context, request);
        self.exchange(&body, wanted, |reply| {
            self.protocol.parse_answer(request.hole.kind, reply)
        })
    }

    /// The model's next message or, if the conversation does not fit its context, the server's refusal.
    pub fn converse(self: &Arc<Self>, conversation: &Conversation) -> Result<Result<Turn, String>> {
        let (server, body) = (
            Arc::clone(self),
            self.protocol
                .conversation_body(&self.info.name, conversation),
        );
        interrupt::run_interruptibly(move || {
            match server.exchange(&body, &AtomicBool::new(true), |reply| {
                server.protocol.parse_turn(reply)
            }) {
                Err(error) if error.is::<TooLong>() => Ok(Err(error.to_string())),
                turn => turn.map(Ok),
            }
        })
    }

    fn exchange<T>(
        &self,
        body: &Value,
        wanted: &AtomicBool,
        parse: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<T> {
        let Endpoint {
            retries,
            key_variable,
            ..
        } = &self.endpoint;
        let url = dialect::address(&self.protocol, &self.url);
        let mut tries = 0;
        let reply = loop {
            tries += 1;
            match self.post(&url, body) {
                Ok(reply) => break reply,
                Err(Failure::Permanent(code, status, message)) => {
                    let problem = format!("{url} answered {status} ({message})");
                    return Err(match code {
                        401 | 403 => anyhow!("{problem}; put a valid key in the environment variable {key_variable}"),
                        _ if code == 413 || is_about_length(&message) => TooLong(format!("{problem}; check `context`")).into(),
                        400 | 422 => Refused(format!("{problem}; check `model`, `dialect`, `context` and the sampling settings")).into(),
                        _ => anyhow!("{problem}; check `endpoint`, `model` and `context`"),
                    });
                }
                Err(Failure::Transient(problem, _)) if tries > *retries => {
                    return Err(anyhow!(
                        "{url} failed {} ({problem}); check that it is running, or raise `timeout` or `retries`",
                        counted(tries, "time")
                    ));
                }
                Err(Failure::Transient(problem, pause)) => {
                    let pause = pause.after(tries);
                    if !self.is_reached && pause.as_secs() > 2 {
                        eprintln!("waiting {} s for {url} ({problem})", pause.as_secs());
                    }
                    let until = Instant::now() + pause;
                    while Instant::now() < until {
                        anyhow::ensure!(wanted.load(Ordering::Relaxed), Interrupted);
                        std::thread::sleep(POLL);
                    }
                }
            }
        };
        let parsed: Value = serde_json::from_str(&reply).unwrap_or_default();
        parse(&parsed).ok_or_else(|| {
            anyhow!(
                "{url} did not answer with a completion ({}); check `endpoint`",
                error_summary(&reply)
            )
        })
    }

    /// The reply's text, with the API key redacted: servers quote a key that they refuse.
    fn post(&self, url: &url::Url, body: &Value) -> Result<String, Failure> {
        let mut request = self
            .client
            .post(url.as_str())
            .set("content-type", "application/json");
        if let Some(key) = &self.key {
            request = request.set("authorization", &format!("Bearer {key}"));
        }
        // A server that has answered before may be restarting. One that has not is seldom there.
        let broken = |cause| {
            Failure::Transient(
                cause,
                if self.is_reached {
                    Pause::Long
                } else {
                    Pause::Short
                },
            )
        };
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
                match (pause, code) {
                    (Some(seconds), _) => Pause::Asked(Duration::from_secs(seconds)),
                    (None, 429 | 502..=504 | 529) => Pause::Long,
                    (None, _) => Pause::Short,
                },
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
        .or(parsed["error"].as_str())
        .unwrap_or(reply);
    let printable = message
        .trim()
        .chars()
        .map(|c| if c.is_control() { ' ' } else { c });
    printable.take(200).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_retries_outlast_a_minute_and_no_pause_overflows() {
        let retries = Endpoint::at("http://localhost/infill").unwrap().retries;
        let total: Duration = (1..=retries).map(|tries| Pause::Long.after(tries)).sum();
        assert!(total > Duration::from_secs(60));
        assert_eq!(
            [Pause::Short, Pause::Long].map(|pause| pause.after(100)),
            [LONGEST_PAUSE; 2]
        );
    }
}
