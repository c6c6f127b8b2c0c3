//! `cargo check` on a sample. Verdicts and built dependencies are kept in the cache.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::labelled::LabelledCrate;
use crate::detector::{Cargo, Workspace};
use crate::process::Exit;
use crate::record::{Confinement, short_hash};
use crate::util::{cache, lock, text};

const TIME_LIMIT: Duration = Duration::from_secs(1800);
const COMMAND: &str = "CARGO_INCREMENTAL=0 cargo check --quiet --message-format short";

pub struct Checker<'a> {
    cargo: &'a Cargo,
    home: PathBuf,
    /// A folder that no other checker is using, here or in another process.
    folder: PathBuf,
    _lock: File,
}

impl<'a> Checker<'a> {
    pub fn new(cargo: &'a Cargo) -> Result<Self> {
        let home = cache::folder("detection")?;
        for number in 1.. {
            let folder = home.join(format!("build-{number}"));
            for folder in [&folder, &home.join("checks")] {
                std::fs::create_dir_all(folder)
                    .with_context(|| format!("cannot write in {}", home.display()))?;
            }
            if let Some(lock) = lock::if_free(&folder.with_extension("lock"))? {
                return Ok(Self {
                    cargo,
                    home,
                    folder,
                    _lock: lock,
                });
            }
        }
        bail!("every build folder is in use")
    }

    /// rustc's errors, a line each. There are none if the crate passes.
    pub fn errors(&self, labelled: &LabelledCrate) -> Result<Vec<String>> {
        let (variant, files) = (labelled.variant, labelled.files());
        let mut hasher = blake3::Hasher::new();
        serde_json::to_writer(&mut hasher, &(self.cargo.key()?, &files))?;
        variant.package.hash_support(&mut hasher)?;
        let stored = self.home.join("checks").join(short_hash(hasher.finalize()));
        if let Ok(errors) = std::fs::read_to_string(&stored) {
            return Ok(errors.lines().map(String::from).collect());
        }
        let workspace = Workspace::new(
            &self.folder,
            &variant.id,
            &variant.package,
            &files,
            self.cargo,
        )?;
        let sandbox = workspace.sandbox(Confinement::Auto)?;
        let mut job = workspace.shell(COMMAND, sandbox.as_ref(), TIME_LIMIT)?;
        job.output = 16 << 20;
        let finished = job.run()?;
        let is_error = |line: &&str| line.starts_with("error") || line.contains(": error");
        let errors = Vec::from_iter(finished.stderr.lines().filter(is_error).map(String::from));
        // Other failures, such as a missing C compiler or a full disk, may be gone next time.
        let is_about_the_code = errors
            .iter()
            .any(|line| line.contains(".rs:") && !line.starts_with("error"));
        match finished.exit {
            Exit::Code(0) => text::write_atomically(&stored, b"").map(|()| Vec::new()),
            _ if is_about_the_code => {
                text::write_atomically(&stored, errors.join("\n").as_bytes()).map(|()| errors)
            }
            _ if errors.is_empty() => Ok(vec![finished.describe()]),
            _ => Ok(errors),
        }
    }
}
