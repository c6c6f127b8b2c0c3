//! Checks the build's prerequisites up front, so that it does not fail a quarter of an hour in.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::llvm::Llvm;
use super::{BuildOptions, DEFAULT_RELEASE, folder_of, in_full, is_release};
use crate::coverage::profile::Format;
use crate::coverage::tools::{self, Tools};
use crate::oracle::Toolchain;
use crate::process;
use crate::util::error::bad_input;

const DISK_BYTES: u64 = 3 << 30;

pub struct Prerequisites {
    pub plain: Toolchain,
    pub sysroot: PathBuf,
    pub cargo: PathBuf,
    pub llvm: Llvm,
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
        let llvm_release = match &plain {
            Some(plain) => tools::major(plain.detail("LLVM version").unwrap_or_default()),
            None => (release == DEFAULT_RELEASE).then_some(19),
        };
        if let Some(llvm) = llvm_release.filter(|&llvm| Format::of_llvm(llvm).is_none()) {
            return Err(bad_input!(
                "rustc {release} uses LLVM {llvm}, and clozebench reads the profiles of {} only; \
                 choose another --release",
                Format::known_llvm()
            ));
        }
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
        let llvm = llvm_release.and_then(|own| {
            let named = recipe.llvm_config.as_deref();
            let llvm = Llvm::find(&release, own, named, sysroot.as_deref())
                .map_err(|advice| missing.push(advice))
                .ok();
            let programs = llvm.iter().map(|llvm| llvm.programs.clone());
            let folders = programs.chain(plain.as_ref().and_then(Toolchain::tool_folder));
            missing.extend(lack_of_tools(own, &Vec::from_iter(folders)));
            llvm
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

/// The plain compiler instruments the build, so its LLVM decides the format of the profiles, whichever
/// LLVM the build is linked against.
fn lack_of_tools(llvm: u32, folders: &[PathBuf]) -> Option<String> {
    let releases = Format::of_llvm(llvm)?.llvm.clone();
    let needed = tools::in_words(&releases);
    let advice = tools::how_to_install(*releases.start());
    Tools::find(releases, folders)
        .is_none()
        .then(|| format!("llvm-cov and llvm-profdata of {needed}: {advice}"))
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
