//! The toolchain that builds samples, and the copies of the crates that they depend on.
//!
//! Those are vendored into one folder of the cache, so that a confined Cargo needs neither the network
//! nor the user's own `~/.cargo`.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::corpus::dataset::Dataset;
use crate::oracle::Toolchain;
use crate::process::{self, Job};
use crate::record::short_hash;
use crate::suite::DetectionSuite;
use crate::util::error::bad_input;
use crate::util::{cache, lock, text};

const VENDORING: Duration = Duration::from_secs(1800);
const LOCK_BYTES: u64 = 16 << 20;

pub struct Cargo {
    rustc: String,
    base: PathBuf,
    /// The data set's `Cargo.lock`, or nothing.
    pins: String,
    tools: OnceLock<Tools>,
}

pub struct Tools {
    pub version: String,
    pub sysroot: PathBuf,
    pub cargo: PathBuf,
}

/// What a sample needs from outside itself.
pub struct Resolved {
    pub lock: String,
    pub vendored: Vec<PathBuf>,
}

impl Cargo {
    pub fn new(suite: &DetectionSuite, dataset: &Dataset) -> Result<Self> {
        Ok(Self {
            rustc: suite.rustc.clone(),
            base: suite.folder.clone(),
            pins: dataset
                .lock
                .as_deref()
                .map_or(Ok(String::new()), |path| text::read(path, LOCK_BYTES))?,
            tools: OnceLock::new(),
        })
    }

    /// Found at first use, since many runs need none.
    pub fn tools(&self) -> Result<&Tools> {
        if let Some(tools) = self.tools.get() {
            return Ok(tools);
        }
        let toolchain = Toolchain::find(&self.rustc, &self.base)?;
        let sysroot = toolchain
            .sysroot
            .filter(|sysroot| sysroot.join("bin/cargo").is_file());
        let sysroot = sysroot.ok_or_else(|| {
            bad_input!("the compiler `{}` has no Cargo beside it; install that, or set `detection.rustc` to another", self.rustc)
        })?;
        Ok(self.tools.get_or_init(|| Tools {
            version: toolchain.version,
            cargo: sysroot.join("bin/cargo"),
            sysroot,
        }))
    }

    /// Tells apart the sets of inputs that could make one crate build differently.
    pub fn key(&self) -> Result<String> {
        Ok(short_hash(blake3::hash(
            format!("{}\n{}", self.tools()?.version, self.pins).as_bytes(),
        )))
    }

    /// Pins and vendors the dependencies of the crate in `folder`. `manifests` is the text of its own and of
    /// those of its path dependencies. This runs none of their code.
    pub fn resolve(&self, folder: &Path, manifests: &str) -> Result<Resolved> {
        let home = std::path::absolute(cache::folder("detection")?)?;
        let name = short_hash(blake3::hash((self.key()? + manifests).as_bytes()));
        let (stored, vendor) = (home.join("locks").join(name), home.join("vendor"));
        let cached = || {
            let resolved = Resolved::of(text::read(&stored, LOCK_BYTES).ok()?, &vendor).ok()?;
            resolved
                .vendored
                .iter()
                .all(|copy| copy.join(".cargo-checksum.json").is_file())
                .then_some(resolved)
        };
        if let Some(resolved) = cached() {
            return Ok(resolved);
        }
        std::fs::create_dir_all(home.join("locks"))
            .with_context(|| format!("cannot write in {}", home.display()))?;
        let _lock = lock::locked(&home.join("vendor.lock"))?;
        if let Some(resolved) = cached() {
            return Ok(resolved);
        }
        if !self.pins.is_empty() {
            std::fs::write(folder.join("Cargo.lock"), &self.pins)?;
        }
        // Cargo rewrites each crate that it vendors, and other samples may be building with the old copy.
        let (tools, fresh) = (self.tools()?, tempfile::tempdir_in(&home)?);
        let mut job = Job::trusted(tools.cargo.clone(), folder.to_owned(), VENDORING);
        job.args = Vec::from(
            [
                "vendor",
                "--quiet",
                "--versioned-dirs",
                "--respect-source-config",
            ]
            .map(Into::into),
        );
        job.args.push(fresh.path().into());
        job.set_env("RUSTC", tools.sysroot.join("bin/rustc"));
        job.set_env("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback");
        job.set_env("CARGO_TERM_COLOR", "never");
        let finished = job.run()?;
        if finished.exit != process::Exit::Code(0) {
            return Err(bad_input!(
                "Cargo cannot get its dependencies; check its Cargo.toml and the network\n{}",
                finished.stderr.trim()
            ));
        }
        std::fs::create_dir_all(&vendor)?;
        for entry in fresh.path().read_dir().into_iter().flatten() {
            let (entry, copy) =
                entry.map(|entry| (entry.path(), vendor.join(entry.file_name())))?;
            if !copy.exists() {
                std::fs::rename(entry, copy)?;
            }
        }
        let lock = text::read(&folder.join("Cargo.lock"), LOCK_BYTES)?;
        text::write_atomically(&stored, lock.as_bytes())?;
        Resolved::of(lock, &vendor)
    }
}

impl Resolved {
    fn of(lock: String, vendor: &Path) -> Result<Self> {
        let table: toml::Table = lock.parse()?;
        let packages = table
            .get("package")
            .and_then(toml::Value::as_array)
            .into_iter()
            .flatten();
        let copy = |package: &toml::Value| {
            let [_, name, version] =
                ["source", "name", "version"].map(|key| package.get(key)?.as_str());
            package
                .get("source")
                .and(Some(vendor.join(format!("{}-{}", name?, version?))))
        };
        Ok(Self {
            vendored: packages.filter_map(copy).collect(),
            lock,
        })
    }
}
