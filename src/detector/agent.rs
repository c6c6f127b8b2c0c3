//! A served model with a confined shell in a copy of the sample.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rand::Rng as _;
use serde_json::{Value, json};

use super::{Detector, Request, Setting, Workspace, answer, prompt};
use crate::model::{Conversation, Server};
use crate::process::{self, Exit, Sandbox};
use crate::record::detection::{DetectorInfo, Outcome, Response};
use crate::record::{Sampling, Tokens};
use crate::suite::AgentLimits;
use crate::util::clock;
use crate::util::error::bad_input;

const COMMAND_MEMORY: u64 = 8 << 30;

pub struct Agent<'a> {
    server: Arc<Server>,
    sampling: Sampling,
    limits: &'a AgentLimits,
    setting: Setting<'a>,
    confinement: &'static str,
}

/// The name of the sandbox that an agent would get.
pub fn confinement(limits: &AgentLimits) -> Result<&'static str> {
    required(Sandbox::new(limits.confinement, &[])?).map(|sandbox| sandbox.name())
}

fn required(sandbox: Option<Sandbox>) -> Result<Sandbox> {
    sandbox.ok_or_else(|| {
        bad_input!("an agent's commands must be confined, and this machine has neither Landlock nor a working bubblewrap; install bubblewrap, or remove `agent`")
    })
}

impl<'a> Agent<'a> {
    pub fn new(
        server: Arc<Server>,
        sampling: Sampling,
        limits: &'a AgentLimits,
        setting: Setting<'a>,
    ) -> Result<Self> {
        Ok(Self {
            server,
            sampling,
            limits,
            setting,
            confinement: confinement(limits)?,
        })
    }

    /// Adds to `messages` until there is an answer or a limit is met.
    fn converse(
        &self,
        request: &Request,
        messages: &mut Vec<Value>,
        tokens: &mut Option<Tokens>,
    ) -> Result<Response> {
        let scratch = process::scratch()?;
        let workspace = Workspace::with_sample(scratch.path(), request.sample, self.setting)?;
        let sandbox = required(workspace.sandbox(self.limits.confinement)?)?;
        let tools = [json!({ "type": "function", "function": {
            "name": "bash",
            "description": "Runs a shell command in the crate's folder, and gives its output.",
            "parameters": { "type": "object", "properties": { "command": { "type": "string" } }, "required": ["command"] },
        }})];
        let (started, mut rng, most) =
            (clock::now(), request.stream.rng(), self.limits.max_messages);
        let time_left = || self.limits.time_limit.saturating_sub(clock::since(started));
        let say = |text: &str| json!({ "role": "user", "content": text });
        messages.push(say(&prompt::for_agent(most)));
        while messages.len() < most {
            if time_left().is_zero() {
                return Ok(Response::unanswered(
                    Outcome::Invalid,
                    "the agent met its `time_limit`",
                ));
            }
            let seed = rng.random::<u32>() >> 1;
            let conversation = Conversation {
                messages,
                tools: &tools,
                sampling: self.sampling,
                seed,
            };
            let turn = match self.server.converse(&conversation)? {
                Ok(turn) => turn,
                Err(refusal) => return Ok(Response::unanswered(Outcome::TooLong, refusal)),
            };
            if let Some(spent) = turn.tokens {
                let total = tokens.get_or_insert(Tokens {
                    read: 0,
                    written: 0,
                });
                (total.read, total.written) =
                    (total.read + spent.read, total.written + spent.written);
            }
            messages.push(turn.message);
            if let Some(json) = answer::find(&turn.text).filter(|_| turn.calls.is_empty()) {
                return Ok(answer::from_json(&json));
            }
            for call in turn.calls.iter().take(most - messages.len()) {
                let output = match call.arguments["command"].as_str() {
                    Some(command) => self.run(command, &workspace, &sandbox, time_left())?,
                    None => "The tool needs a JSON object with the string `command`.".to_owned(),
                };
                messages.push(call.result(&output));
            }
            match most - messages.len() {
                // After a further call there would be no room for the answer.
                2 | 3 => messages.push(say(prompt::LAST_CALL)),
                4.. if turn.calls.is_empty() => messages.push(say(prompt::GO_ON)),
                1 if turn.calls.is_empty() => break,
                _ => {}
            }
        }
        Ok(Response::unanswered(
            Outcome::Invalid,
            "the agent met its `max_messages`",
        ))
    }

    /// What the model is told of its command.
    fn run(
        &self,
        command: &str,
        workspace: &Workspace,
        sandbox: &Sandbox,
        time_left: Duration,
    ) -> Result<String> {
        // The kernel takes neither in an argument.
        if command.contains('\0') || command.len() > 100_000 {
            return Ok("The command is too long, or has a NUL byte.".to_owned());
        }
        let mut job = workspace.shell(
            command,
            Some(sandbox),
            self.limits.command_timeout.min(time_left),
        )?;
        (job.memory, job.output) = (Some(COMMAND_MEMORY), self.limits.max_output);
        let finished = job.run()?;
        let mut output = String::from_utf8_lossy(&finished.stdout).into_owned() + &finished.stderr;
        if !finished.stdout_is_whole {
            output += "\n[the output was too long, so its middle is left out]";
        }
        match finished.exit {
            Exit::Code(0) if output.is_empty() => output += "[no output]",
            Exit::Code(0) => {}
            Exit::Code(code) => output += &format!("\n[exit code {code}]"),
            Exit::Signal(signal) => {
                output += &format!("\n[ended by {}]", process::signal_name(signal))
            }
            Exit::TimedOut => output += "\n[stopped at the time limit]",
        }
        Ok(output)
    }
}

impl Detector for Agent<'_> {
    fn detect(&self, request: &Request) -> Result<Response> {
        let (mut transcript, mut tokens) = (Vec::new(), None);
        let response = self.converse(request, &mut transcript, &mut tokens)?;
        let own_words = transcript
            .iter()
            .filter(|message| message["role"] == "assistant");
        // As JSON, so that reasoning and commands count too. An escaped line break would join two words.
        let own_words = own_words
            .map(Value::to_string)
            .collect::<String>()
            .replace("\\n", " ");
        let advisories_named = answer::advisories_named(&own_words, &request.sample.advisory);
        Ok(Response {
            tokens,
            advisories_named,
            transcript,
            ..response
        })
    }

    fn describe(&self, info: &mut DetectorInfo) {
        info.model = Some(self.server.info.clone());
        info.confinement = Some(self.confinement.to_owned());
    }
}
