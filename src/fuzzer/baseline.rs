//! The descriptors in `baselines/`, which say how to call RustSmith and Rustlantis.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::util::error::bad_input;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    title: String,
    upstream: String,
    commit: String,
    needs: String,
    pub executables: Vec<String>,
    pub arguments: Vec<String>,
    #[serde(default)]
    pub ends_with_arguments: bool,
    pub edition: u16,
    pub flags: Vec<String>,
    oldest_rustc: Option<String>,
    #[serde(default)]
    pub custom_mir: bool,
    #[serde(default)]
    pub files: BTreeMap<String, String>,
}

impl Baseline {
    pub fn rustsmith() -> Self {
        Self::parse(include_str!("../../baselines/rustsmith.toml"))
    }

    pub fn rustlantis() -> Self {
        Self::parse(include_str!("../../baselines/rustlantis.toml"))
    }

    fn parse(descriptor: &str) -> Self {
        toml::from_str(descriptor).expect("the embedded descriptors are valid")
    }

    /// What the tool's programs depend on, besides its executable and its arguments.
    pub fn cache_key(&self) -> Value {
        let key = json!([
            self.edition,
            self.flags,
            self.files,
            self.ends_with_arguments
        ]);
        // The first descriptors were keyed as `true`, and the programs cached under them still hold.
        let first = [
            json!([2021, [], {}, true]),
            json!([2021, [], {"config.toml": "[backends]\n"}, false]),
        ];
        if first.contains(&key) {
            true.into()
        } else {
            key
        }
    }

    pub fn how_to_install(&self) -> String {
        let Self {
            title,
            upstream,
            commit,
            needs,
            executables,
            ..
        } = self;
        format!(
            "install {title} from {upstream} (known to work at commit {commit}; you need {needs}), then put `{}` on \
             PATH or give its `path` in the suite",
            executables.join("` or `")
        )
    }

    /// Fails if rustc is too old for the tool's output: it would reject every program.
    pub fn check_compiler(&self, release: &str) -> Result<()> {
        match &self.oldest_rustc {
            Some(oldest) if is_older(release, oldest) => Err(bad_input!(
                "{} at commit {} is not known to compile on rustc {release}; use rustc {oldest} or later, or give the \
                 `command` of a commit that suits your compiler",
                self.title,
                self.commit
            )),
            _ => Ok(()),
        }
    }
}

/// Compares the major and minor numbers. A release without numbers, such as "unknown", is not
/// older.
pub fn is_older(release: &str, than: &str) -> bool {
    let numbers = |text: &str| {
        text.split(['.', '-'])
            .take(2)
            .map(str::parse)
            .collect::<Result<Vec<u32>, _>>()
            .ok()
    };
    numbers(release).is_some_and(|release| Some(release) < numbers(than))
}
