//! Reads the keys of a model's `config.json`.

use std::path::Path;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::util::error::bad_input;

pub(super) const SERVE_IT: &str = "use another model, or serve this one and set `endpoint`";

/// A parsed `config.json` with its path, so that errors can name the file and the key.
pub(super) struct Keys<'a> {
    pub path: &'a Path,
    pub json: &'a Value,
}

impl Keys<'_> {
    /// The value of the first of `keys` that is set. A `/` in a key descends into a nested object.
    pub fn get<T: DeserializeOwned>(&self, keys: &[&str]) -> Result<Option<T>> {
        let mut found = keys.iter().filter_map(|key| {
            let value = self.json.pointer(&format!("/{key}"))?;
            (!value.is_null()).then_some((key, value))
        });
        let read = |(key, value)| {
            T::deserialize(value).map_err(|error| self.damaged(format!("`{key}`: {error}")))
        };
        found.next().map(read).transpose()
    }

    pub fn require<T: DeserializeOwned>(&self, keys: &[&str]) -> Result<T> {
        self.get(keys)?
            .ok_or_else(|| self.damaged(format!("it has no `{}`", keys[0])))
    }

    pub fn damaged(&self, problem: impl std::fmt::Display) -> anyhow::Error {
        bad_input!(
            "{} is not a model's configuration ({problem}); get it again",
            self.path.display()
        )
    }

    pub fn unsupported(&self, key: &str, found: &str, cure: &str) -> anyhow::Error {
        bad_input!(
            "{}: `{key}` = {found:?} is not supported; {cure}",
            self.path.display()
        )
    }
}
