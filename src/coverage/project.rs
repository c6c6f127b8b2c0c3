//! A compiler that is an ordinary cargo project: cargo-llvm-cov instruments it and reports on it.
//! Both of its builds go to the cache, so that the project's own folder stays as it is.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::profile::profiles_in;
use super::scope::Scope;
use super::tools::Tools;
use crate::process::{self, Job};
use crate::record;
use crate::util::cache;
use crate::util::error::{bad_input, suggest};

const TIMEOUT: Duration = Duration::from_secs(24 * 3600);

pub struct Project {
    cargo: PathBuf,
    folder: PathBuf,
    binary: String,
    builds: PathBuf,
    workspace: Workspace,
}

#[derive(Deserialize)]
struct Workspace {
    workspace_root: PathBuf,
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    manifest_path: PathBuf,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    name: String,
    kind: Vec<String>,
}

impl Project {
    pub fn open(folder: &Path, binary: Option<&str>) -> Result<Self> {
        let has_manifest = |folder: &PathBuf| folder.join("Cargo.toml").is_file();
        let folder = folder
            .canonicalize()
            .ok()
            .filter(has_manifest)
            .ok_or_else(|| {
                bad_input!(
                    "{} has no Cargo.toml; give `cargo` the folder of a cargo project",
                    folder.display()
                )
            })?;
        let cargo = process::locate("cargo", &folder)
            .ok_or_else(|| bad_input!("cargo is not on PATH; install Rust"))?;
        let mut job = Job::trusted(cargo.clone(), folder.clone(), TIMEOUT);
        job.args = ["metadata", "--no-deps", "--format-version=1"]
            .map(Into::into)
            .into();
        job.output = usize::MAX;
        let workspace: Workspace = serde_json::from_slice(&job.succeed()?)?;
        let key = record::short_hash(blake3::hash(folder.as_os_str().as_encoded_bytes()));
        Ok(Self {
            binary: workspace.choose_binary(binary)?,
            builds: std::path::absolute(cache::folder("projects")?)?.join(key),
            cargo,
            folder,
            workspace,
        })
    }

    pub fn scope(&self) -> Scope {
        let packages = self.workspace.packages.iter();
        Scope::Workspace {
            root: self.workspace.workspace_root.clone(),
            packages: packages
                .map(|package| {
                    (
                        package.manifest_path.with_file_name(""),
                        package.name.clone(),
                    )
                })
                .collect(),
        }
    }

    pub fn build_plain(&self) -> Result<PathBuf> {
        self.build(self.cargo("plain", &[]), "plain")
    }

    pub fn build_instrumented(&self) -> Result<PathBuf> {
        self.build(self.wrapped(&[])?, "instrumented")
    }

    /// Writes an HTML report of the raw profiles in `profiles` to `out`.
    pub fn report_html(&self, tools: &Tools, profiles: &Path, out: &Path) -> Result<()> {
        // cargo-llvm-cov merges whatever lies in its target folder, a build script's profile too.
        let target = self.builds.join("instrumented");
        profiles_in(&target)?
            .iter()
            .try_for_each(std::fs::remove_file)?;
        for profile in profiles_in(profiles)? {
            std::fs::copy(
                &profile,
                target.join(profile.file_name().unwrap_or_default()),
            )?;
        }
        // cargo-llvm-cov writes to a folder `html` below the one that it is given.
        let parent = out.parent().unwrap_or(out);
        std::fs::create_dir_all(parent)?;
        let beside = tempfile::tempdir_in(parent)?;
        let mut job =
            self.wrapped(&["llvm-cov", "report", "--release", "--html", "--output-dir"])?;
        job.args.push(beside.path().into());
        for package in &self.workspace.packages {
            job.args
                .extend(["--package".into(), (&package.name).into()]);
        }
        job.set_env("LLVM_COV", &tools.cov);
        job.set_env("LLVM_PROFDATA", &tools.profdata);
        job.succeed()?;
        std::fs::rename(beside.path().join("html"), out)
            .with_context(|| format!("cannot write {}", out.display()))
    }

    fn build(&self, mut job: Job, kind: &str) -> Result<PathBuf> {
        job.args = ["build", "--release", "--workspace", "--bin", &self.binary]
            .map(Into::into)
            .into();
        let _spinner = crate::util::progress::spinner(&format!("building {}, {kind}", self.binary));
        job.succeed()?;
        Ok(self.builds.join(kind).join("release").join(&self.binary))
    }

    fn cargo(&self, kind: &str, arguments: &[&str]) -> Job<'static> {
        let mut job = Job::trusted(self.cargo.clone(), self.folder.clone(), TIMEOUT);
        job.args = arguments.iter().map(Into::into).collect();
        job.set_env("CARGO_TARGET_DIR", self.builds.join(kind));
        job
    }

    /// cargo in the environment that cargo-llvm-cov asks for.
    fn wrapped(&self, arguments: &[&str]) -> Result<Job<'static>> {
        let prepared = |arguments| {
            let mut job = self.cargo("instrumented", arguments);
            // `CARGO_BUILD_RUSTFLAGS` adds to the project's own flags, but cargo ignores it when
            // `RUSTFLAGS` is set.
            let variable = ["RUSTFLAGS"]
                .into_iter()
                .find(|variable| std::env::var_os(variable).is_some())
                .unwrap_or("CARGO_BUILD_RUSTFLAGS");
            let mut flags: OsString = std::env::var_os(variable).unwrap_or_default();
            flags.push(format!(" {}", super::build::CONTINUOUS_FLAG));
            job.set_env(variable, flags);
            job
        };
        if self
            .cargo("instrumented", &["llvm-cov", "--version"])
            .succeed()
            .is_err()
        {
            return Err(bad_input!(
                "cargo-llvm-cov is not installed; run `cargo install cargo-llvm-cov`"
            ));
        }
        let mut asking = prepared(&["llvm-cov", "show-env"]);
        // Without these, cargo-llvm-cov offers to download LLVM's tools, which only a report needs.
        for variable in ["LLVM_COV", "LLVM_PROFDATA"] {
            asking.set_env(variable, "unused");
        }
        let shown = String::from_utf8(asking.succeed()?)?;
        let mut job = prepared(arguments);
        for line in shown.lines() {
            let word = shlex::split(line).unwrap_or_default().join(" ");
            if let Some((variable, value)) = word.split_once('=') {
                job.set_env(variable, value);
            }
        }
        Ok(job)
    }
}

impl Workspace {
    fn choose_binary(&self, wanted: Option<&str>) -> Result<String> {
        let targets = self.packages.iter().flat_map(|package| &package.targets);
        let binaries: Vec<&str> = targets
            .filter(|target| target.kind.iter().any(|kind| kind == "bin"))
            .map(|target| &*target.name)
            .collect();
        let root = self.workspace_root.display();
        match (wanted, &binaries[..]) {
            (_, []) => Err(bad_input!(
                "{root} builds no binary; name a compiler's project"
            )),
            (None, [only]) => Ok((*only).to_owned()),
            (Some(name), _) if binaries.contains(&name) => Ok(name.to_owned()),
            (Some(name), _) => Err(bad_input!(
                "{root} has no binary `{name}`; {}",
                suggest(name, &binaries)
            )),
            (None, _) => Err(bad_input!(
                "{root} builds several binaries; set `bin` to one of `{}`",
                binaries.join("`, `")
            )),
        }
    }
}
