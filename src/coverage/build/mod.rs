//! Builds an instrumented rustc with plain cargo against the system's LLVM. The build has the
//! official release's version string, so it can load that release's standard library, and neither
//! LLVM nor std has to be built.

mod compile;
mod llvm;
mod prerequisites;
mod self_test;
mod workspace;

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::util::error::bad_input;
use crate::util::{cache, text};
use prerequisites::Prerequisites;
pub use self_test::self_test;

/// Lets the counters live in the profile's file, where a crash cannot take them away.
pub(super) const CONTINUOUS_FLAG: &str = "-Cllvm-args=-runtime-counter-relocation";
pub const DEFAULT_RELEASE: &str = "1.85.0";
const FORMAT_VERSION: u32 = 1;
const SUMMARY: &str = "build.json";

/// The options of `clozebench setup coverage`.
pub struct BuildOptions {
    pub release: Option<String>,
    /// The plain compiler of that release.
    pub rustc: Option<String>,
    pub source: Option<String>,
    pub sha256: Option<String>,
    pub llvm_config: Option<String>,
    /// Build with debug assertions, in place of the instrumentation.
    pub assertions: bool,
    pub jobs: usize,
}

/// A build in the cache.
#[derive(Serialize, Deserialize)]
pub struct Build {
    format_version: u32,
    pub release: String,
    /// The sysroot of the plain compiler of the same release.
    pub(super) sysroot: PathBuf,
    pub(super) llvm_libraries: PathBuf,
    pub(super) llvm_programs: PathBuf,
    #[serde(skip)]
    folder: PathBuf,
}

/// Whether `name` is like `1.85.0` or `1.85`.
pub(super) fn is_release(name: &str) -> bool {
    let numbers: Result<Vec<u32>, _> = name.split('.').map(str::parse).collect();
    numbers.is_ok_and(|numbers| matches!(numbers.len(), 2 | 3))
}

fn in_full(release: &str) -> String {
    match release.matches('.').count() {
        1 => format!("{release}.0"),
        _ => release.to_owned(),
    }
}

fn folder_of(release: &str) -> Result<PathBuf> {
    Ok(std::path::absolute(cache::folder("coverage")?)?.join(release))
}

impl Build {
    /// Builds, or resumes a build. Runs cannot use the result until [`Build::publish`] is called.
    pub fn make(recipe: &BuildOptions, say: &(dyn Fn(&str) + Sync)) -> Result<Self> {
        let needs = Prerequisites::check(recipe)?;
        let build = Self {
            format_version: FORMAT_VERSION,
            folder: match recipe.assertions {
                true => {
                    std::path::absolute(cache::folder("assertions")?)?.join(&needs.plain.release)
                }
                false => folder_of(&needs.plain.release)?,
            },
            release: needs.plain.release.clone(),
            sysroot: needs.sysroot.clone(),
            llvm_libraries: needs.llvm.libraries.clone(),
            llvm_programs: needs.llvm.programs.clone(),
        };
        say(&format!(
            "linking against the LLVM of {}",
            needs.llvm.config.display()
        ));
        let _lock = build.lock()?;
        let workspace = build.folder.join("source");
        workspace::prepare(&workspace, recipe, &build.release, say)?;
        let binary = compile::compile(&workspace, &needs, recipe, say)?;
        build
            .install(&binary)
            .with_context(|| format!("cannot write in {}", build.folder.display()))?;
        Ok(build)
    }

    fn lock(&self) -> Result<File> {
        let folder = self.folder.display();
        let lock = std::fs::create_dir_all(&self.folder)
            .and_then(|()| File::create(self.folder.join("lock")))
            .with_context(|| {
                format!("cannot write in {folder}; set CLOZEBENCH_CACHE to another folder")
            })?;
        match lock.try_lock() {
            Err(std::fs::TryLockError::WouldBlock) => Err(bad_input!(
                "another `setup coverage` is building in {folder}; wait for it"
            )),
            // Some network file systems have no locks.
            _ => Ok(lock),
        }
    }

    /// Installs `binary` in a toolchain's layout, so that it finds the standard library by itself.
    fn install(&self, binary: &std::path::Path) -> std::io::Result<()> {
        let (executable, libraries) = (self.executable(), self.folder.join("lib/rustlib"));
        // Removing the summary keeps runs from using the new binary before its self-test.
        for path in [&self.folder.join(SUMMARY), &executable, &libraries] {
            std::fs::create_dir_all(path.with_file_name(""))?;
            if path.symlink_metadata().is_ok() {
                std::fs::remove_file(path)?;
            }
        }
        std::fs::hard_link(binary, &executable)
            .or_else(|_| std::fs::copy(binary, &executable).map(drop))?;
        std::os::unix::fs::symlink(self.sysroot.join("lib/rustlib"), libraries)
    }

    pub fn publish(&self) -> Result<()> {
        text::write_atomically(
            &self.folder.join(SUMMARY),
            &serde_json::to_vec_pretty(self)?,
        )
    }

    /// What a confined compile must read outside the build's own folder and the system's.
    pub fn readable(&self) -> Vec<String> {
        let paths = [self.sysroot.join("lib"), self.llvm_libraries.clone()];
        paths.map(|path| path.display().to_string()).into()
    }

    pub fn executable(&self) -> PathBuf {
        self.folder.join("bin/rustc")
    }

    /// The releases that are ready.
    pub fn releases() -> Result<Vec<String>> {
        let folders = folder_of("")?.read_dir().into_iter().flatten().flatten();
        let mut releases: Vec<String> = folders
            .filter(|folder| folder.path().join(SUMMARY).is_file())
            .filter_map(|folder| folder.file_name().into_string().ok())
            .collect();
        releases.sort();
        Ok(releases)
    }

    /// Opens the build of `release`, or the only build in the cache if no release is named.
    pub(super) fn open(release: Option<&str>) -> Result<Self> {
        let built = Self::releases()?;
        let release = match (release.map(in_full), &built[..]) {
            (Some(release), _) if built.contains(&release) => release,
            (Some(release), _) => {
                return Err(bad_input!(
                    "no instrumented rustc {release} has been built; run `clozebench setup coverage --release {release}`"
                ));
            }
            (None, [only]) => only.clone(),
            (None, []) => {
                return Err(bad_input!(
                    "coverage needs an instrumented compiler, and none has been built; run `clozebench setup coverage`"
                ));
            }
            (None, _) => {
                return Err(bad_input!(
                    "several instrumented compilers have been built ({}); name one as `rustc` under \
                     `[coverage]`, or with --instrumented",
                    built.join(", ")
                ));
            }
        };
        let folder = folder_of(&release)?;
        let again = |problem: &str| {
            bad_input!(
                "the instrumented rustc in {} {problem}; run `clozebench setup coverage --release {release}` again",
                folder.display()
            )
        };
        let build = serde_json::from_slice::<Self>(&std::fs::read(folder.join(SUMMARY))?).ok();
        let build = build
            .filter(|build| build.format_version <= FORMAT_VERSION)
            .ok_or_else(|| again("is damaged, or from a newer clozebench"))?;
        if let Some(gone) = [&build.sysroot, &build.llvm_libraries]
            .iter()
            .find(|path| !path.is_dir())
        {
            return Err(again(&format!("needs {}, which has gone", gone.display())));
        }
        Ok(Self { folder, ..build })
    }
}
