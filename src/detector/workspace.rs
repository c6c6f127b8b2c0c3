//! A folder in which one sample can be built offline, and nothing else can be seen:
//!
//! ```text
//! sample/    the crate
//! deps/N/    its path dependencies
//! vendor/    a link to each crate that it needs from the registry
//! .cargo/    the configuration that points Cargo at those
//! ```

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Cargo, Setting};
use crate::corpus::dataset::Package;
use crate::process::{self, Job, Sandbox};
use crate::record::Confinement;
use crate::record::detection::{CARGO_TOML, Files, Sample};
use crate::util::error::{BadInput, bad_input};

const CONFIGURATION: &str = "[source.crates-io]\nreplace-with = \"vendored\"\n\n[source.vendored]\ndirectory = \"vendor\"\n\n[net]\noffline = true\n";
/// What a build script needs to compile C.
const HEADERS: [&str; 3] = ["/usr/include", "/usr/local/include", "/usr/share/pkgconfig"];

pub struct Workspace<'a> {
    root: PathBuf,
    cargo: &'a Cargo,
    vendored: Vec<PathBuf>,
}

impl<'a> Workspace<'a> {
    pub fn with_sample(root: &Path, sample: &Sample, setting: Setting<'a>) -> Result<Self> {
        let variant = setting
            .dataset
            .variant(&sample.id)
            .context("the data set has lost a sample")?;
        Self::new(
            root,
            &sample.id,
            &variant.package,
            &sample.files,
            setting.cargo,
        )
    }

    /// Replaces any earlier sample in `root`, and keeps its `target`. `id` is for errors.
    pub fn new(
        root: &Path,
        id: &str,
        package: &Package,
        files: &Files,
        cargo: &'a Cargo,
    ) -> Result<Self> {
        let mut workspace = Self {
            root: std::path::absolute(root)?,
            cargo,
            vendored: Vec::new(),
        };
        for stale in ["sample", "vendor", ".cargo/config.toml"]
            .map(|name| root.join(name))
            .iter()
            .filter(|path| path.exists())
        {
            if stale.is_dir() {
                std::fs::remove_dir_all(stale)
            } else {
                std::fs::remove_file(stale)
            }?;
        }
        // Files that stay keep their times, so Cargo does not build their crate again.
        for entry in walkdir::WalkDir::new(root.join("deps"))
            .into_iter()
            .flatten()
        {
            let name = format!("../{}", entry.path().strip_prefix(root)?.display());
            if !entry.file_type().is_dir() && !package.support.contains_key(&name) {
                std::fs::remove_file(entry.path())?;
            }
        }
        let (folder, mut manifests) = (workspace.crate_folder(), files[CARGO_TOML].clone());
        for (path, text) in files {
            write(&folder.join(path), text.as_bytes())?;
        }
        for (path, support) in &package.support {
            let contents = support.contents()?;
            if path.ends_with(CARGO_TOML) {
                manifests += &String::from_utf8_lossy(&contents);
            }
            write(&folder.join(path), &contents)?;
        }
        std::fs::create_dir_all(root.join("vendor"))?;
        if package.has_dependencies() {
            let resolved = cargo.resolve(&folder, &manifests).map_err(|error| {
                match error.is::<BadInput>() {
                    true => bad_input!("the sample {id}: {error}"),
                    false => error,
                }
            })?;
            write(&folder.join("Cargo.lock"), resolved.lock.as_bytes())?;
            for copy in &resolved.vendored {
                std::os::unix::fs::symlink(
                    copy,
                    root.join("vendor")
                        .join(copy.file_name().unwrap_or_default()),
                )?;
            }
            workspace.vendored = resolved.vendored;
        }
        write(&root.join(".cargo/config.toml"), CONFIGURATION.as_bytes())?;
        Ok(workspace)
    }

    pub fn crate_folder(&self) -> PathBuf {
        self.root.join("sample")
    }

    pub fn sandbox(&self, confinement: Confinement) -> Result<Option<Sandbox>> {
        let sysroot = &self.cargo.tools()?.sysroot;
        let toolchain = ["bin", "lib", "libexec"].map(|part| sysroot.join(part));
        let readable = HEADERS
            .into_iter()
            .map(PathBuf::from)
            .chain(toolchain)
            .chain(self.vendored.clone());
        Sandbox::new(confinement, &Vec::from_iter(readable))
    }

    /// Runs `command` in the crate's folder, with none of the user's environment.
    pub fn shell<'s>(
        &self,
        command: &str,
        sandbox: Option<&'s Sandbox>,
        timeout: Duration,
    ) -> Result<Job<'s>> {
        let shell = ["/bin/bash", "/bin/sh"]
            .into_iter()
            .find_map(|name| process::locate(name, &self.root));
        let mut job = Job::trusted(
            shell.context("there is no shell")?,
            self.root.clone(),
            timeout,
        );
        // The job's own folder is the one that a sandbox lets it write in.
        job.args = vec!["-c".into(), format!("cd sample; {command}").into()];
        (job.env, job.sandbox) = (Vec::new(), sandbox);
        let tools = self.cargo.tools()?.sysroot.join("bin");
        job.set_env(
            "PATH",
            format!("{}:/usr/local/bin:/usr/bin:/bin", tools.display()),
        );
        job.set_env("LC_ALL", "C.UTF-8");
        for (variable, name) in [
            ("HOME", "home"),
            ("TMPDIR", "tmp"),
            ("CARGO_TARGET_DIR", "target"),
        ] {
            // This fails if the folder is there, or if an agent has put something else in its place.
            let _ = std::fs::create_dir(self.root.join(name));
            job.set_env(variable, self.root.join(name));
        }
        Ok(job)
    }
}

/// Leaves a file alone that already has the contents, so that Cargo does not build it again.
fn write(path: &Path, contents: &[u8]) -> Result<()> {
    if std::fs::read(path).is_ok_and(|old| old == contents) {
        return Ok(());
    }
    let folder = path.parent().map_or(Ok(()), std::fs::create_dir_all);
    folder
        .and_then(|()| std::fs::write(path, contents))
        .with_context(|| format!("cannot write {}", path.display()))
}
