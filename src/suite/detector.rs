//! The list of `[[detector]]` tables.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use super::detection::misplaced_key_hint;
use super::section::{Section, Value};
use super::{Api, Endpoint, ModelChoice, PromptFormat, Training, checkpoints};
use crate::record::{Confinement, Role, Sampling};
use crate::util::choice::Choice;
use crate::util::units;

const ASKING_KEYS: &[&str] = &[
    "checkpoints",
    "agent",
    "batch",
    "context",
    "temperature",
    "top_p",
    "top_k",
    "max_new_tokens",
];
const AGENT_KEYS: &[&str] = &[
    "max_messages",
    "time_limit",
    "command_timeout",
    "max_output",
    "confinement",
];

#[derive(Clone, Serialize)]
pub struct DetectorRow {
    pub name: String,
    pub kind: &'static str,
    #[serde(skip)]
    pub role: Role,
    #[serde(flatten)]
    pub settings: DetectorSettings,
}

#[derive(Clone, Copy, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
enum Kind {
    Model,
    Command,
    Answers,
    Always,
    UnsafeLines,
}

impl Choice for Kind {}

#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum DetectorSettings {
    Model(Box<Asking>),
    Command {
        command: Vec<String>,
        #[serde(with = "units::duration_text")]
        timeout: Duration,
    },
    Answers {
        path: String,
    },
    Always {},
    UnsafeLines {},
}

/// Which model is asked, and how.
#[derive(Clone, Serialize)]
pub struct Asking {
    #[serde(flatten)]
    pub choice: ModelChoice,
    #[serde(flatten)]
    pub sampling: Sampling,
    /// The most tokens of a prompt and its answer. With `None`, as many as the model holds.
    pub context: Option<usize>,
    /// How many samples a server is asked about at once.
    pub batch: usize,
    pub agent: Option<AgentLimits>,
}

/// The defaults are RustMizan's.
#[derive(Clone, Copy, Serialize)]
pub struct AgentLimits {
    pub max_messages: usize,
    #[serde(with = "units::duration_text")]
    pub time_limit: Duration,
    #[serde(with = "units::duration_text")]
    pub command_timeout: Duration,
    /// How many bytes of each stream of a command the model is shown.
    pub max_output: usize,
    pub confinement: Confinement,
}

impl DetectorRow {
    pub fn model(&self) -> Option<&ModelChoice> {
        match &self.settings {
            DetectorSettings::Model(asking) => Some(&asking.choice),
            _ => None,
        }
    }

    pub fn model_mut(&mut self) -> Option<&mut ModelChoice> {
        match &mut self.settings {
            DetectorSettings::Model(asking) => Some(&mut asking.choice),
            _ => None,
        }
    }

    pub(super) fn read_all(root: &Section) -> Result<Vec<Self>> {
        let mut rows = Vec::<Self>::new();
        for item in root
            .get("detector")
            .map_or(Ok(Vec::new()), |list| list.each(Ok))?
        {
            let section = item.section()?;
            for row in Self::read(&section)?.with_checkpoints(&section)? {
                if rows.iter().any(|earlier| earlier.name == row.name) {
                    let problem = format!("two detectors are named `{}`", row.name);
                    return Err((section.get("name").unwrap_or(item))
                        .error(problem, "give each a `name` of its own"));
                }
                rows.push(row);
            }
        }
        match rows.is_empty() {
            true => Err(root.error(
                "the suite has no detector",
                "add a `[[detector]]` table with, say, `kind = \"always\"`",
            )),
            false => Ok(rows),
        }
    }

    fn read(section: &Section) -> Result<Self> {
        let required = |key, example| {
            let cure = format!("add one, such as `{key} = {example}`");
            (section.get(key))
                .ok_or_else(|| section.error(format!("this detector has no `{key}`"), cure))
        };
        let kind: Kind = required("kind", "\"model\"")?.choice()?;
        let own = match kind {
            Kind::Model => [ModelChoice::KEYS, Endpoint::KEYS, ASKING_KEYS, AGENT_KEYS].concat(),
            Kind::Command => vec!["command", "timeout"],
            Kind::Answers => vec!["path"],
            Kind::Always | Kind::UnsafeLines => Vec::new(),
        };
        section.allow(&[&["name", "kind"], &own[..]].concat(), misplaced_key_hint)?;
        let settings = match kind {
            Kind::Model => {
                if section.get("checkpoints").is_none() {
                    required("model", "\"HuggingFaceTB/SmolLM2-360M-Instruct\"")?;
                }
                DetectorSettings::Model(Box::new(Asking::read(section)?))
            }
            Kind::Command => {
                let written = required("command", "[\"./analyse\", \"{dir}\"]")?;
                let (command, mut timeout) = (written.words()?, Duration::from_secs(300));
                if command.is_empty() {
                    return Err(
                        written.error("the command is empty", "name a program and its arguments")
                    );
                }
                if !command.iter().any(|word| word.contains("{dir}")) {
                    return Err(written.error(
                        "the command is not told where the sample is",
                        "add `{dir}` to its arguments",
                    ));
                }
                section.set("timeout", &mut timeout, |value| {
                    value.parsed(units::duration)
                })?;
                DetectorSettings::Command { command, timeout }
            }
            Kind::Answers => DetectorSettings::Answers {
                path: required("path", "\"answers.jsonl\"")?.string()?,
            },
            Kind::Always => DetectorSettings::Always {},
            Kind::UnsafeLines => DetectorSettings::UnsafeLines {},
        };
        let mut name = kind.name().to_owned();
        section.set("name", &mut name, Value::label)?;
        Ok(Self {
            name,
            kind: kind.name(),
            role: Role::default(),
            settings,
        })
    }

    /// The rows that the table stands for.
    fn with_checkpoints(self, section: &Section) -> Result<Vec<Self>> {
        let mut rows = vec![self.clone()];
        if let Some(list) = section.get("checkpoints") {
            let row = |checkpoint: checkpoints::Checkpoint| {
                let mut row = self.clone();
                row.name = checkpoint.row_name(&self.name);
                (row.role.series, row.role.step) = (Some(self.name.clone()), checkpoint.step);
                if let Some(choice) = row.model_mut() {
                    (choice.model, choice.revision) = (checkpoint.model, checkpoint.revision);
                }
                row
            };
            rows = checkpoints::list(&list)?.into_iter().map(row).collect();
        }
        let is_untrained = |choice: &ModelChoice| {
            choice.endpoint.is_none() && Training::is_config_path(&choice.model)
        };
        match section.get("checkpoints").or(section.get("model")) {
            Some(value) if rows.iter().filter_map(Self::model).any(is_untrained) => Err(value
                .error(
                    "a detector cannot name a training configuration",
                    "run `clozebench train` on it, and name the folder that it writes",
                )),
            _ => Ok(rows),
        }
    }
}

impl Asking {
    fn read(section: &Section) -> Result<Self> {
        let (mut choice, mut is_agent) = (ModelChoice::read(section)?, false);
        section.set("agent", &mut is_agent, Value::boolean)?;
        let refuse = |key, problem: &str, cure: &str| match section.get(key) {
            Some(value) => Err(value.error(problem, cure)),
            None => Ok(()),
        };
        match &choice.endpoint {
            Some(endpoint) if endpoint.api != Api::Chat => refuse(
                "endpoint",
                "a detector is asked through chat",
                "end the address with /v1/chat/completions",
            )?,
            Some(_) => {}
            None if is_agent => refuse(
                "agent",
                "only a served model can be an agent",
                "add its `endpoint`",
            )?,
            None => {
                refuse(
                    "batch",
                    "a model in process answers one sample at a time",
                    "remove `batch`",
                )?;
                if !matches!(
                    choice.prompt.get_or_insert(PromptFormat::Chat),
                    PromptFormat::Chat | PromptFormat::Prefix
                ) {
                    refuse(
                        "prompt",
                        "a detector fills no hole",
                        "use \"chat\", or \"prefix\" for a model without a chat template",
                    )?;
                }
            }
        }
        for key in AGENT_KEYS.iter().filter(|_| !is_agent) {
            refuse(
                key,
                &format!("`{key}` is for an agent"),
                "add `agent = true`, or remove it",
            )?;
        }
        if is_agent {
            refuse(
                "context",
                "an agent chooses what it reads",
                "remove `context`",
            )?;
        }
        let mut asking = Self {
            sampling: Sampling {
                max_new_tokens: if choice.endpoint.is_some() { 2048 } else { 256 },
                ..Sampling::default()
            },
            choice,
            context: None,
            batch: 4,
            agent: is_agent.then(|| AgentLimits::read(section)).transpose()?,
        };
        asking.sampling.read(section)?;
        section.set(
            "max_new_tokens",
            &mut asking.sampling.max_new_tokens,
            |value| value.integer(16..=131_072),
        )?;
        section.set("context", &mut asking.context, |value| {
            value.integer(16..=100_000_000).map(Some)
        })?;
        section.set("batch", &mut asking.batch, |value| value.integer(1..=256))?;
        Ok(asking)
    }
}

impl AgentLimits {
    fn read(section: &Section) -> Result<Self> {
        let mut limits = Self {
            max_messages: 100,
            time_limit: Duration::from_secs(3600),
            command_timeout: Duration::from_secs(300),
            max_output: 16 << 10,
            confinement: Confinement::Auto,
        };
        let duration = |value: &Value| value.parsed(units::duration);
        section.set("max_messages", &mut limits.max_messages, |value| {
            value.integer(2..=10_000)
        })?;
        section.set("time_limit", &mut limits.time_limit, duration)?;
        section.set("command_timeout", &mut limits.command_timeout, duration)?;
        section.set("max_output", &mut limits.max_output, |value| {
            value.integer(64..=16 << 20)
        })?;
        section.set(
            "confinement",
            &mut limits.confinement,
            |value| match value.choice()? {
                Confinement::None => {
                    Err(value.error("an agent never runs unconfined", "remove `confinement`"))
                }
                confinement => Ok(confinement),
            },
        )?;
        Ok(limits)
    }
}
