//! Finds an llvm-profdata and an llvm-cov that can read a compiler's profiles.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::Meter;
use crate::process::{self, Job};
use crate::util::error::bad_input;

const TIMEOUT: Duration = Duration::from_secs(3600);

pub struct Tools {
    pub profdata: PathBuf,
    pub cov: PathBuf,
}

impl Tools {
    /// A profile can only be read by tools of its own format version.
    pub fn matching(meter: &Meter) -> Result<Self> {
        let (releases, version) = (
            meter.layout.format.llvm.clone(),
            meter.layout.format.version,
        );
        let mut folders = meter.subject.tool_folders.clone();
        folders.extend(meter.oracle.compiler.tool_folder());
        let (needed, first) = (in_words(&releases), *releases.start());
        Self::find(releases, &folders).ok_or_else(|| {
            bad_input!(
                "this compiler writes profiles of version {version}, which need llvm-cov and \
                 llvm-profdata of {needed}; {}",
                how_to_install(first)
            )
        })
    }

    /// Looks at `LLVM_COV` and `LLVM_PROFDATA`, in `folders`, then on `PATH`.
    pub fn find(releases: RangeInclusive<u32>, folders: &[PathBuf]) -> Option<Self> {
        let named = |variable| std::env::var(variable).ok();
        let named = named("LLVM_PROFDATA").zip(named("LLVM_COV"));
        let pair = |before: &str, after: &str| {
            (
                format!("{before}llvm-profdata{after}"),
                format!("{before}llvm-cov{after}"),
            )
        };
        let in_folders = folders
            .iter()
            .map(|folder| pair(&format!("{}/", folder.display()), ""));
        let on_path = releases
            .clone()
            .map(|release| pair("", &format!("-{release}")));
        let locate = |name: &str| process::locate(name, Path::new("."));
        named
            .into_iter()
            .chain(in_folders)
            .chain(on_path)
            .chain([pair("", "")])
            .filter_map(|(profdata, cov)| {
                Some(Self {
                    profdata: locate(&profdata)?,
                    cov: locate(&cov)?,
                })
            })
            .find(|tools| {
                tools
                    .release()
                    .is_some_and(|release| releases.contains(&release))
            })
    }

    fn release(&self) -> Option<u32> {
        let banner = Job::ask(&self.cov, &["--version"]).ok()?;
        major(banner.split_once("LLVM version ")?.1)
    }

    /// Runs llvm-cov's `subcommand` over the counted sources, on the merged raw profiles in `folder`.
    pub fn cov(&self, meter: &Meter, folder: &Path, subcommand: &[OsString]) -> Result<Vec<u8>> {
        const MERGED: &str = "merged.profdata";
        let mut merge = Job::trusted(self.profdata.clone(), folder.to_owned(), TIMEOUT);
        merge.args = vec!["merge".into(), "-o".into(), MERGED.into()];
        merge.args.extend(
            super::profile::profiles_in(folder)?
                .into_iter()
                .map(Into::into),
        );
        merge.succeed()?;
        let mut cov = Job::trusted(self.cov.clone(), folder.to_owned(), TIMEOUT);
        cov.output = usize::MAX;
        cov.args = subcommand.to_vec();
        cov.args.push(format!("-instr-profile={MERGED}").into());
        for (index, binary) in meter.binaries.iter().enumerate() {
            cov.args.extend((index > 0).then(|| "-object".into()));
            cov.args.push(binary.into());
        }
        cov.args.extend(meter.map.sources.iter().map(Into::into));
        cov.succeed()
    }
}

/// The number before the first dot.
pub fn major(version: &str) -> Option<u32> {
    version.trim().split('.').next()?.parse().ok()
}

/// "LLVM 18", "LLVM 14 to 17".
pub fn in_words(releases: &RangeInclusive<u32>) -> String {
    match (releases.start(), releases.end()) {
        (first, last) if first == last => format!("LLVM {first}"),
        (first, last) => format!("LLVM {first} to {last}"),
    }
}

pub fn how_to_install(release: u32) -> String {
    format!(
        "install them with `apt install llvm-{release}` or `rustup component add llvm-tools`, or \
         name them in LLVM_COV and LLVM_PROFDATA"
    )
}
