//! Checks the build's prerequisites up front, so that it does not fail a quarter of an hour in.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{BuildOptions, DEFAULT_RELEASE, folder_of, in_full, is_release};
use crate::coverage::tools::{self, Tools};
use crate::oracle::Toolchain;
use crate::process::{self, Job};
use crate::util::error::bad_input;

const DISK_BYTES: u64 = 3 << 30;

pub struct Prerequisites {
    pub plain: Toolchain,
    pub sysroot: PathBuf,
    pub cargo: PathBuf,
    pub llvm: Llvm,
}

pub struct Llvm {
    pub config: PathBuf,
    pub libraries: PathBuf,
    pub programs: PathBuf,
}

impl Prerequisites {
    /// The error lists everything that is missing, each with how to get it.
    pub fn check(recipe: &BuildOptions) -> Result<Self> {
        let (here, mut missing) = (std::env::current_dir()?, Vec::new());
        if !cfg!(target_os = "linux") {
            missing.push("Linux: the build has been made to work nowhere else".to_owned());
        }
        let release = recipe.release.as_deref().map(in_full);
        if let Some(release) = release.as_ref().filter(|release| !is_release(release)) {
            return Err(bad_input!(
                "`{release}` is no release; give --release one such as {DEFAULT_RELEASE}"
            ));
        }
        let wanted = release.as_deref().unwrap_or(DEFAULT_RELEASE);
        let plain = recipe
            .rustc
            .clone()
            .or_else(|| Toolchain::of_release(wanted, &here));
        let plain = plain
            .map(|name| Toolchain::find(&name, &here))
            .transpose()?;
        let release = match (&plain, &release) {
            (Some(plain), Some(release)) if plain.release != *release => {
                return Err(bad_input!(
                    "--rustc is release {}, not {release}; leave out one of --rustc and --release",
                    plain.release
                ));
            }
            (Some(plain), _) if !is_release(&plain.release) => {
                return Err(bad_input!(
                    "rustc {} is no stable release; give --rustc one that is",
                    plain.release
                ));
            }
            (Some(plain), _) => plain.release.clone(),
            (None, _) => wanted.to_owned(),
        };
        let sysroot = plain.as_ref().and_then(|plain| plain.sysroot.clone());
        let cargo = sysroot
            .as_ref()
            .and_then(|sysroot| process::locate("bin/cargo", sysroot));
        if cargo.is_none() || !plain.as_ref().is_some_and(has_profiler) {
            missing.push(format!(
                "Rust {release}, with its cargo and profiler runtime: run `rustup toolchain install \
                 {release}`, or install conda-forge's `rust={release}` and give its rustc as --rustc"
            ));
        }
        if process::locate(&std::env::var("CXX").unwrap_or("c++".into()), &here).is_none() {
            missing.push("a C++ compiler: run `apt install build-essential`".to_owned());
        }
        let llvm_release = match &plain {
            Some(plain) => tools::major(plain.detail("LLVM version").unwrap_or_default()),
            None => (release == DEFAULT_RELEASE).then_some(19),
        };
        let llvm = llvm_release.and_then(|wanted| {
            let tool_folder = plain.as_ref().and_then(Toolchain::tool_folder);
            Llvm::check(
                wanted,
                recipe.llvm_config.as_deref(),
                tool_folder,
                &mut missing,
            )
        });
        missing.extend(lack_of_space(&folder_of(&release)?));
        if !missing.is_empty() {
            return Err(bad_input!(
                "an instrumented rustc {release} cannot be built without\n- {}",
                missing.join("\n- ")
            ));
        }
        let found = || {
            Some(Self {
                plain: plain?,
                sysroot: sysroot?,
                cargo: cargo?,
                llvm: llvm?,
            })
        };
        found().context("`rustc -vV` does not name its LLVM; give --rustc an official compiler")
    }
}

impl Llvm {
    fn check(
        release: u32,
        named: Option<&str>,
        tool_folder: Option<PathBuf>,
        missing: &mut Vec<String>,
    ) -> Option<Self> {
        let usual = [format!("llvm-config-{release}"), "llvm-config".to_owned()];
        let candidates = named.map_or(usual.to_vec(), |name| vec![name.to_owned()]);
        let llvm = candidates.iter().find_map(|name| Self::at(name, release));
        if llvm.is_none() {
            missing.push(format!(
                "LLVM {release}, with its headers and shared library: run `apt install \
                 llvm-{release}-dev libpolly-{release}-dev libzstd-dev`, or give its --llvm-config"
            ));
        }
        let programs = llvm.iter().map(|llvm| llvm.programs.clone());
        let folders: Vec<PathBuf> = programs.chain(tool_folder).collect();
        if Tools::find(release..=release, &folders).is_none() {
            missing.push(format!(
                "llvm-cov and llvm-profdata of LLVM {release}: {}",
                tools::how_to_install(release)
            ));
        }
        llvm
    }

    fn at(name: &str, release: u32) -> Option<Self> {
        let config = process::locate(name, Path::new("."))?;
        let ask = |question: &[&str]| Job::ask(&config, question).ok();
        let has_headers = Path::new(&ask(&["--includedir"])?)
            .join("llvm/IR/Module.h")
            .is_file();
        ask(&["--link-shared", "--libs"])?;
        (has_headers && tools::major(&ask(&["--version"])?) == Some(release)).then_some(())?;
        Some(Self {
            libraries: ask(&["--libdir"])?.into(),
            programs: ask(&["--bindir"])?.into(),
            config,
        })
    }
}

fn has_profiler(plain: &Toolchain) -> bool {
    let folder = plain.tool_folder().map(|tools| tools.with_file_name("lib"));
    let mut libraries = folder
        .iter()
        .flat_map(|folder| folder.read_dir())
        .flatten()
        .flatten();
    libraries.any(|library| {
        library
            .file_name()
            .to_string_lossy()
            .starts_with("libprofiler_builtins")
    })
}

/// A message if disk space is short. Only a new build is checked, since a resumed one has already
/// taken some of its space.
fn lack_of_space(folder: &Path) -> Option<String> {
    let nearest = folder.ancestors().find(|folder| folder.exists())?;
    let disk = rustix::fs::statvfs(nearest).ok()?;
    (nearest != folder && disk.f_bavail.saturating_mul(disk.f_frsize) < DISK_BYTES).then(|| {
        format!(
            "{} free in {}: make room, or set CLOZEBENCH_CACHE to another folder",
            bytesize::ByteSize(DISK_BYTES),
            nearest.display()
        )
    })
}
