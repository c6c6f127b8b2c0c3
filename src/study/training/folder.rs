//! The folder that a training run writes to, apart from its checkpoints.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::util::error::bad_input;
use crate::util::text;

pub const FORMAT_VERSION: u32 = 1;
const DESCRIPTION: &str = "training.json";
const SPLIT: &str = "split.json";

pub struct Folder {
    path: PathBuf,
    /// Locked for as long as this run lasts.
    log: File,
}

impl Folder {
    /// Refuses a folder that is already in use, unless its training run is being resumed. This is
    /// called before any slow work.
    pub fn check(path: &Path, resume: bool) -> Result<()> {
        let is_used = path
            .read_dir()
            .map_or(path.exists(), |mut entries| entries.next().is_some());
        let (is_ours, path) = (path.join(DESCRIPTION).is_file(), path.display());
        match (is_used, is_ours, resume) {
            (false, ..) | (_, true, true) => Ok(()),
            (_, true, false) => Err(bad_input!(
                "{path} holds an earlier training run; add --resume, or choose another `out`"
            )),
            (_, false, _) => Err(bad_input!(
                "{path} already exists and is left as it is; choose another `out`"
            )),
        }
    }

    /// `description` is all that the checkpoints depend on. A resumed run must have the same.
    pub fn open(path: &Path, description: &Value, split: &Value) -> Result<Self> {
        if let Some(earlier) = read::<Value>(&path.join(DESCRIPTION))? {
            if let Some(change) = difference("", &earlier, description) {
                return Err(bad_input!(
                    "{} was trained with other settings: {change}; put it back, or choose another `out`",
                    path.display()
                ));
            }
        } else {
            write(&path.join(DESCRIPTION), description)?;
        }
        let log = File::options()
            .create(true)
            .append(true)
            .open(path.join("log.jsonl"));
        let log = log.with_context(|| format!("cannot write to {}", path.display()))?;
        if matches!(log.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
            return Err(bad_input!(
                "another `clozebench train` is writing to {}; wait for it, or stop it",
                path.display()
            ));
        }
        text::remove_unfinished_writes(path);
        text::write_atomically(&path.join(SPLIT), &serde_json::to_vec(split)?)?;
        Ok(Self {
            path: path.to_owned(),
            log,
        })
    }

    /// Whether `path` holds a training run whose description matches every key of `identity`.
    pub fn holds(path: &Path, identity: &Value) -> bool {
        matches!(read::<Value>(&path.join(DESCRIPTION)), Ok(Some(held)) if difference("", identity, &held).is_none())
    }

    /// The files that each checkpoint gets a copy of.
    pub fn notes(&self) -> [PathBuf; 2] {
        [DESCRIPTION, SPLIT].map(|name| self.path.join(name))
    }

    pub fn log(&self, entry: &Value) -> Result<()> {
        (&self.log)
            .write_all(format!("{entry}\n").as_bytes())
            .with_context(|| format!("cannot write to {}", self.path.display()))
    }

    /// Reads the result that was saved as `name` before a resume, or else runs `work` and saves it.
    pub fn load_or_compute<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if let Some(known) = read(&self.path.join(name))? {
            return Ok(known);
        }
        let result = work()?;
        self.write(name, &result).map(|()| result)
    }

    pub fn write(&self, name: &str, contents: &impl Serialize) -> Result<()> {
        write(&self.path.join(name), contents)
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let parse = || {
        serde_json::from_str(&text::read(path, 1 << 30)?).map_err(|error| {
            bad_input!(
                "{} is damaged ({error}); delete it, or choose another `out`",
                path.display()
            )
        })
    };
    path.exists().then(parse).transpose()
}

fn write(path: &Path, contents: &impl Serialize) -> Result<()> {
    text::write_atomically(
        path,
        (serde_json::to_string_pretty(contents)? + "\n").as_bytes(),
    )
}

/// Describes the first key of `old` whose value differs in `new`. Keys that only `new` has are
/// ignored, since a later release may add some.
fn difference(key: &str, old: &Value, new: &Value) -> Option<String> {
    match old.as_object() {
        Some(table) => table
            .iter()
            .find_map(|(key, old)| difference(key, old, &new[key])),
        None => (old != new).then(|| format!("`{key}` was {old} and is {new}")),
    }
}
