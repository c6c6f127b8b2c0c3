//! The keys of a `command` that is started once for a trial.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use crate::fuzzer::placeholders::{CORPUS, INPUT, OUT, SEED, TRIAL};
use crate::suite::{Section, Value};
use crate::util::choice::Choice;
use crate::util::units;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, EnumMessage, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Protocol {
    /// A call for each program
    Call,
    /// Programs on stdout, each ended by a NUL byte
    Stream,
    /// Files in `{out}`
    Folder,
}

impl Choice for Protocol {}

impl Protocol {
    pub fn placeholders(self) -> &'static [&'static str] {
        match self {
            Self::Call => &[SEED, INPUT],
            Self::Stream => &[SEED, TRIAL, CORPUS],
            Self::Folder => &[SEED, TRIAL, CORPUS, OUT],
        }
    }
}

#[derive(Clone, Serialize)]
pub struct ResidentSettings {
    pub protocol: Protocol,
    /// The time allowed until the first program.
    #[serde(with = "units::duration_text")]
    pub start_timeout: Duration,
    /// Whether the fuzzer is sent a line for each of its programs.
    pub verdicts: bool,
    pub verdict_batch: u64,
}

impl ResidentSettings {
    /// The keys that mean nothing with a call for each program.
    pub const KEYS: [&str; 3] = ["start_timeout", "verdicts", "verdict_batch"];

    /// `None` if the command is called for each program.
    pub fn read(section: &Section) -> Result<Option<Self>> {
        let mut own = Self {
            protocol: Protocol::Call,
            start_timeout: Duration::from_secs(600),
            verdicts: false,
            verdict_batch: 1,
        };
        section.set("protocol", &mut own.protocol, Value::choice)?;
        section.set("start_timeout", &mut own.start_timeout, |value| {
            value.parsed(units::duration)
        })?;
        section.set("verdicts", &mut own.verdicts, Value::boolean)?;
        section.set("verdict_batch", &mut own.verdict_batch, |value| {
            value.integer(1..=1_000_000)
        })?;
        Ok((own.protocol != Protocol::Call).then_some(own))
    }
}
