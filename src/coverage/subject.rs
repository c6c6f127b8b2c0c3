//! The instrumented compiler that a suite names, and the plain one that goes with it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Build;
use super::project::Project;
use super::scope::Scope;
use crate::oracle::Toolchain;
use crate::process;
use crate::record::Instrumented;
use crate::util::error::bad_input;

pub struct Subject {
    pub(super) executable: PathBuf,
    pub(super) scope: Scope,
    /// Paths outside the compiler's own folders that its sandbox must let it read.
    pub(super) readable: Vec<String>,
    pub(super) tool_folders: Vec<PathBuf>,
    pub(super) project: Option<Project>,
    /// The uninstrumented compiler of the same release, which built this one.
    plain_compiler: Option<PathBuf>,
}

impl Subject {
    /// Relative paths start at `base`. A cargo project is rebuilt if it has changed.
    pub fn find(wanted: &Instrumented, base: &Path) -> Result<Self> {
        let bare = |executable, scope| Self {
            executable,
            scope,
            readable: Vec::new(),
            tool_folders: Vec::new(),
            project: None,
            plain_compiler: None,
        };
        if let Some(folder) = &wanted.cargo {
            let project = Project::open(&process::resolve(folder, base), wanted.bin.as_deref())?;
            let subject = bare(project.build_instrumented()?, project.scope());
            let rustc = Toolchain::find("rustc", base).ok();
            return Ok(Self {
                tool_folders: rustc.iter().flat_map(Toolchain::tool_folder).collect(),
                project: Some(project),
                ..subject
            });
        }
        match wanted.rustc.as_deref() {
            Some(path) if !super::build::is_release(path) => {
                let found = process::locate(path, base)
                    .or_else(|| process::locate(&format!("./{path}"), base))
                    .ok_or_else(|| {
                        bad_input!(
                            "cannot find the instrumented compiler `{path}`; give its path, or a \
                             release that `clozebench setup coverage` has built, such as 1.85.0"
                        )
                    })?;
                Ok(bare(found, Scope::Rustc))
            }
            release => Ok(Self::of_build(&Build::open(release)?)),
        }
    }

    pub fn of_build(build: &Build) -> Self {
        Self {
            executable: build.executable(),
            scope: Scope::Rustc,
            readable: build.readable(),
            tool_folders: vec![build.llvm_programs.clone()],
            project: None,
            plain_compiler: Some(build.sysroot.join("bin/rustc")),
        }
    }

    pub fn scope(&self) -> &'static str {
        self.scope.describe()
    }

    /// The compiler that gives verdicts: `named`, or else the plain one of the same release.
    pub fn plain_compiler(&self, named: Option<&str>, base: &Path) -> Result<String> {
        let release = Toolchain::find(&self.executable.to_string_lossy(), base)?.release;
        let plain = match (named, &self.plain_compiler, &self.project) {
            (Some(name), ..) => name.to_owned(),
            (None, Some(plain_compiler), _) => plain_compiler.display().to_string(),
            (None, _, Some(project)) => project.build_plain()?.display().to_string(),
            (None, None, None) => Toolchain::of_release(&release, base).ok_or_else(|| {
                bad_input!(
                    "bugs are judged on the plain compiler of release {release}, and none was \
                     found; name it as `rustc` under `[compiler]`"
                )
            })?,
        };
        let plain_release = Toolchain::find(&plain, base)?.release;
        if Toolchain::number(&plain_release) != Toolchain::number(&release) {
            return Err(bad_input!(
                "`{plain}` is release {plain_release}, but the instrumented compiler is {release}; \
                 remove `rustc` from `[compiler]`, or name one of that release"
            ));
        }
        Ok(plain)
    }
}
