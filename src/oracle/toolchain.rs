//! Finds the compiler that a suite names, and what it needs in order to run confined.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result};

use super::gleam::Tools;
use crate::process::{self, Exit, Job};
use crate::record::{CompilerSettings, short_hash};
use crate::suite::Descriptor;
use crate::util::error::bad_input;

pub struct Toolchain {
    pub version: String,
    /// Such as `1.85.0` or `1.97.0-nightly`.
    pub release: String,
    pub host: String,
    /// All of `rustc -vV`.
    pub details: String,
    /// `None` for a compiler that takes rustc's command line.
    pub descriptor: Option<Descriptor>,
    pub(super) executable: PathBuf,
    /// False for a wrapper script, and for another compiler.
    pub(super) is_rustc_itself: bool,
    pub(super) environment: Vec<(OsString, OsString)>,
    pub(super) readable: Vec<PathBuf>,
    pub sysroot: Option<PathBuf>,
    hash: OnceLock<String>,
}

impl Toolchain {
    pub fn of(settings: &CompilerSettings, base: &Path) -> Result<Self> {
        let descriptor = settings
            .descriptor
            .as_deref()
            .map(|name| Descriptor::load(name, base));
        match descriptor.transpose()?.flatten() {
            Some(descriptor) if descriptor.component.is_some() => {
                Self::find(settings.rustc(), base)?.tool(descriptor)
            }
            Some(descriptor) => Self::described(settings.rustc.as_ref(), descriptor, base),
            None => Self::find(settings.rustc(), base),
        }
    }

    pub(super) fn of_gleam(tools: &Tools) -> Self {
        Self {
            version: tools.version.clone(),
            release: tools
                .version
                .split(' ')
                .nth(1)
                .unwrap_or_default()
                .to_owned(),
            host: format!("{}-{}", std::env::consts::ARCH, std::env::consts::OS),
            details: format!(
                "{}\nOperating system: {}",
                tools.version,
                std::env::consts::OS
            ),
            descriptor: None,
            executable: tools.gleam.clone(),
            is_rustc_itself: false,
            environment: Vec::new(),
            readable: tools.readable.clone(),
            sysroot: None,
            hash: OnceLock::new(),
        }
    }

    /// The tool of this toolchain that `descriptor` describes.
    fn tool(mut self, descriptor: Descriptor) -> Result<Self> {
        let folders = self.sysroot.iter().map(|sysroot| sysroot.join("bin"));
        let mut paths = folders.flat_map(|folder| {
            descriptor
                .executables
                .iter()
                .map(move |name| folder.join(name))
        });
        let executable = paths.find(|path| path.is_file()).ok_or_else(|| {
            bad_input!(
                "{} has no {} beside it; run `rustup component add {}`, or name another toolchain as `rustc`",
                self.version,
                descriptor.name,
                descriptor.component.as_deref().unwrap_or_default()
            )
        })?;
        self.readable.push(executable.canonicalize()?);
        Ok(Self {
            version: format!(
                "{}{}",
                descriptor.name,
                self.version.trim_start_matches("rustc")
            ),
            executable,
            is_rustc_itself: false,
            descriptor: Some(descriptor),
            ..self
        })
    }

    /// Its descriptor, unless it fails in the ways of rustc.
    pub(super) fn foreign_descriptor(&self) -> Option<&Descriptor> {
        self.descriptor
            .as_ref()
            .filter(|descriptor| descriptor.component.is_none())
    }

    fn described(name: Option<&String>, descriptor: Descriptor, base: &Path) -> Result<Self> {
        let names = name.map_or(&descriptor.executables[..], std::slice::from_ref);
        let found = names
            .iter()
            .find_map(|name| locate(name, base))
            .ok_or_else(|| {
                bad_input!(
                    "cannot find the compiler `{}`; install {}, or give its path as `rustc`",
                    names.join("` or `"),
                    descriptor.name
                )
            })?;
        let question: Vec<&str> = descriptor.version.iter().map(String::as_str).collect();
        let details = Job::ask(&found, &question).map_err(|error| {
            bad_input!("{error:#}\nCheck the compiler, and the descriptor's `version`.")
        })?;
        let (executable, folder) = (
            found.canonicalize()?,
            found.canonicalize()?.with_file_name(""),
        );
        let path = std::env::join_paths([&*folder, Path::new("/usr/bin"), Path::new("/bin")])?;
        let passed_on = descriptor
            .environment
            .iter()
            .filter_map(|key| Some((key.into(), std::env::var_os(key)?)));
        let beside = descriptor
            .readable
            .iter()
            .flat_map(|path| folder.join(path).canonicalize());
        Ok(Self {
            version: details
                .lines()
                .next()
                .unwrap_or(&descriptor.name)
                .to_owned(),
            release: "unknown".into(),
            host: "unknown".into(),
            details,
            environment: passed_on.chain([("PATH".into(), path)]).collect(),
            readable: beside.chain([executable, found.clone()]).collect(),
            executable: found,
            is_rustc_itself: false,
            descriptor: Some(descriptor),
            sysroot: None,
            hash: OnceLock::new(),
        })
    }

    /// `name` is a command, a path from `base`, or `+toolchain`.
    pub fn find(name: &str, base: &Path) -> Result<Self> {
        let toolchain = name.starts_with('+').then_some(name);
        let found =
            locate(if toolchain.is_some() { "rustc" } else { name }, base).ok_or_else(|| {
                bad_input!(
                    "cannot find the compiler `{name}`; install Rust, or give the path of a rustc"
                )
            })?;
        let ask = |question: &[&str]| -> Result<String> {
            let mut job = Job::trusted(found.clone(), base.to_owned(), Duration::from_secs(60));
            job.args = toolchain.iter().chain(question).map(Into::into).collect();
            // An instrumented compiler would leave a profile in the user's folder.
            job.set_env("LLVM_PROFILE_FILE", "/dev/null");
            // Asking about a toolchain must not download it.
            job.set_env("RUSTUP_AUTO_INSTALL", "0");
            let finished = job.run()?;
            if finished.exit != Exit::Code(0) {
                let cure = match toolchain {
                    Some(toolchain) => {
                        format!("run `rustup toolchain install {}`", &toolchain[1..])
                    }
                    None => "give the path of a working rustc".to_owned(),
                };
                return Err(bad_input!(
                    "`{name} {}` fails ({}); {cure}",
                    question.join(" "),
                    finished.describe()
                ));
            }
            Ok(String::from_utf8_lossy(&finished.stdout).trim().to_owned())
        };
        let details = ask(&["-vV"])?;
        if details.is_empty() {
            return Err(bad_input!(
                "`{name} -vV` prints no version; give the path of a rustc"
            ));
        }
        let field = |key| detail(&details, key).unwrap_or("unknown").to_owned();
        let sysroot = ask(&["--print", "sysroot"])
            .ok()
            .map(PathBuf::from)
            .filter(|path| path.is_absolute() && path.is_dir());
        let own_binary = sysroot
            .as_ref()
            .map(|sysroot| sysroot.join("bin/rustc"))
            .filter(|path| path.is_file());
        // rustup's proxy costs time on every program, so go to the binary behind it.
        let executable = match &own_binary {
            Some(binary) if is_same_file(&found, binary) || is_rustup_proxy(&found) => {
                binary.clone()
            }
            _ => found,
        };
        let mut compiler = Self {
            version: details.lines().next().unwrap_or_default().to_owned(),
            release: field("release"),
            host: field("host"),
            details,
            descriptor: None,
            environment: Vec::new(),
            readable: vec![executable.clone()],
            is_rustc_itself: own_binary.as_ref() == Some(&executable),
            executable,
            sysroot,
            hash: OnceLock::new(),
        };
        compiler.set_up_environment()?;
        Ok(compiler)
    }

    /// Sets the compiler's environment and readable paths. Only parts of the sysroot are made
    /// readable, since a distribution's sysroot is all of `/usr`.
    fn set_up_environment(&mut self) -> Result<()> {
        let mut path: Vec<PathBuf> = vec!["/usr/bin".into(), "/bin".into()];
        if let Some(sysroot) = &self.sysroot {
            self.readable
                .extend(["bin", "lib", "lib64", "libexec"].map(|part| sysroot.join(part)));
            path.insert(0, sysroot.join("bin"));
        }
        self.environment
            .push(("PATH".into(), std::env::join_paths(path)?));
        // A wrapper script may well call rustup's proxy by its full path.
        let home_of = |variable: &str, folder: &str| {
            std::env::var_os(variable)
                .map(PathBuf::from)
                .or_else(|| Some(dirs::home_dir()?.join(folder)))
        };
        if !self.is_rustc_itself
            && let (Some(rustup), Some(cargo)) = (
                home_of("RUSTUP_HOME", ".rustup"),
                home_of("CARGO_HOME", ".cargo"),
            )
        {
            self.readable.extend([rustup.clone(), cargo.join("bin")]);
            self.environment.extend([
                ("RUSTUP_HOME".into(), rustup.into()),
                ("CARGO_HOME".into(), cargo.into()),
            ]);
            self.environment.extend(
                self.sysroot
                    .iter()
                    .map(|sysroot| ("RUSTUP_TOOLCHAIN".into(), sysroot.into())),
            );
        }
        Ok(())
    }

    /// The name (`rustc` or `+X.Y.Z`) of a plain compiler of this release, if one is installed.
    pub fn of_release(release: &str, base: &Path) -> Option<String> {
        let number = Self::number(release);
        ["rustc".to_owned(), format!("+{number}")]
            .into_iter()
            .find(|name| {
                Self::find(name, base).is_ok_and(|found| Self::number(&found.release) == number)
            })
    }

    /// A release without its `-dev` or `-nightly`.
    pub fn number(release: &str) -> &str {
        release.split('-').next().unwrap_or(release)
    }

    /// A field of `rustc -vV`.
    pub fn detail(&self, key: &str) -> Option<&str> {
        detail(&self.details, key)
    }

    /// Where rustup puts LLVM's tools for this compiler.
    pub fn tool_folder(&self) -> Option<PathBuf> {
        Some(
            self.sysroot
                .as_ref()?
                .join("lib/rustlib")
                .join(&self.host)
                .join("bin"),
        )
    }

    /// The driver library, which holds most of the compiler, and the executable.
    pub fn binaries(&self) -> Vec<PathBuf> {
        let libraries = self
            .sysroot
            .iter()
            .flat_map(|sysroot| sysroot.join("lib").read_dir())
            .flatten()
            .flatten();
        let is_driver = |library: &std::fs::DirEntry| {
            library
                .file_name()
                .to_string_lossy()
                .starts_with("librustc_driver")
        };
        let mut files: Vec<PathBuf> = libraries
            .filter(is_driver)
            .map(|library| library.path())
            .collect();
        files.sort();
        files.push(self.executable.clone());
        files
    }

    pub fn hash(&self) -> Result<String> {
        if let Some(hash) = self.hash.get() {
            return Ok(hash.clone());
        }
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.version.as_bytes());
        hasher.update(
            self.descriptor
                .as_ref()
                .map_or("", |descriptor| &descriptor.text)
                .as_bytes(),
        );
        for file in &self.binaries() {
            std::fs::File::open(file)
                .and_then(|reader| hasher.update_reader(reader).map(drop))
                .with_context(|| format!("cannot read {}", file.display()))?;
        }
        Ok(self
            .hash
            .get_or_init(|| short_hash(hasher.finalize()))
            .clone())
    }

    /// Hides the sysroot's path, which would give away the user's name in a published backtrace.
    pub(super) fn redact_sysroot(&self, text: &str) -> String {
        match self.sysroot.as_ref().and_then(|sysroot| sysroot.to_str()) {
            Some(sysroot) if sysroot.len() > 1 => text.replace(&format!("{sysroot}/"), "$SYSROOT/"),
            _ => text.to_owned(),
        }
    }
}

pub(super) fn locate(name: &str, base: &Path) -> Option<PathBuf> {
    process::locate(name, base).or_else(|| process::locate(&format!("./{name}"), base))
}

fn detail<'a>(details: &'a str, key: &str) -> Option<&'a str> {
    details
        .lines()
        .find_map(|line| line.strip_prefix(key)?.strip_prefix(": "))
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    matches!((a.metadata(), b.metadata()), (Ok(a), Ok(b)) if (a.dev(), a.ino()) == (b.dev(), b.ino()))
}

/// The proxy is a link to, or a copy of, the `rustup` beside it.
fn is_rustup_proxy(path: &Path) -> bool {
    let Ok(real) = path.canonicalize() else {
        return false;
    };
    let size = |path: &Path| path.metadata().ok().map(|file| file.len());
    real.ends_with("rustup-init") || size(&real) == size(&real.with_file_name("rustup"))
}
