//! Finds an LLVM that a release of rustc can be linked against.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::coverage::tools;
use crate::process::{self, Job};

/// From rustc's release notes: each release 1.N that raised the oldest LLVM that it builds with.
const OLDEST_LLVM: [(u32, u32); 10] = [
    (58, 12),
    (65, 13),
    (69, 14),
    (73, 15),
    (76, 16),
    (79, 17),
    (83, 18),
    (88, 19),
    (92, 20),
    (96, 21),
];

pub struct Llvm {
    pub config: PathBuf,
    pub libraries: PathBuf,
    pub programs: PathBuf,
    release: u32,
}

/// The releases of LLVM that rustc `release` builds with, given that its official build has `own`.
fn supported(release: &str, own: u32) -> RangeInclusive<u32> {
    let minor = release.split('.').nth(1).and_then(tools::major);
    let raised = OLDEST_LLVM.iter().rfind(|(since, _)| Some(*since) <= minor);
    // A release that is newer than the table may have dropped more.
    let oldest = raised.map_or(own, |&(_, oldest)| oldest.max(own.saturating_sub(2)));
    oldest.min(own)..=own
}

impl Llvm {
    /// The `named` LLVM, or else the newest that suits rustc `release`. The error says how to get one.
    pub fn find(
        release: &str,
        own: u32,
        named: Option<&str>,
        sysroot: Option<&Path>,
    ) -> Result<Self, String> {
        let releases = supported(release, own);
        let suitable = |name: &str| {
            let llvm = Self::at(name)?;
            match releases.contains(&llvm.release) {
                true => Ok(llvm),
                false => Err(format!("{name} is of LLVM {}", llvm.release)),
            }
        };
        let found = match named {
            Some(name) => suitable(name).map_err(|problem| format!(" ({problem})")),
            None => {
                // conda puts every package under one prefix, which is then rustc's sysroot.
                let beside = sysroot.map(|root| root.join("bin/llvm-config").display().to_string());
                let numbered = releases.clone().map(|llvm| format!("llvm-config-{llvm}"));
                let names = beside
                    .into_iter()
                    .chain(["llvm-config".into()])
                    .chain(numbered);
                let found = names.flat_map(|name| suitable(&name));
                found
                    .max_by_key(|llvm| llvm.release)
                    .ok_or_else(String::new)
            }
        };
        found.map_err(|problem| {
            let older = match releases.start() < releases.end() {
                true => format!(
                    " (or the same for an older one, down to {})",
                    releases.start()
                ),
                false => String::new(),
            };
            format!(
                "{}, with its headers and shared library{problem}: run `apt install llvm-{own}-dev \
                 libpolly-{own}-dev libzstd-dev`{older}, or install conda-forge's `llvmdev={own}` \
                 and give its llvm-config as --llvm-config",
                tools::in_words(&releases)
            )
        })
    }

    /// The error says what is wrong with the LLVM whose `llvm-config` is `name`.
    fn at(name: &str) -> Result<Self, String> {
        let lacks = |part: &str| format!("{name} {part}");
        let config = process::locate(name, Path::new(".")).ok_or_else(|| lacks("is not found"))?;
        let ask = |question| Job::ask(&config, &[question]).map_err(|_| lacks("does not run"));
        let release = tools::major(&ask("--version")?).ok_or_else(|| lacks("gives no version"))?;
        if !Path::new(&ask("--includedir")?)
            .join("llvm/IR/Module.h")
            .is_file()
        {
            return Err(lacks("has no headers"));
        }
        Job::ask(&config, &["--link-shared", "--libs"])
            .map_err(|_| lacks("has no shared library"))?;
        Ok(Self {
            libraries: ask("--libdir")?.into(),
            programs: ask("--bindir")?.into(),
            config,
            release,
        })
    }
}
