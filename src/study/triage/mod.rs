//! Works on a run's findings: reduces them, replays them, and matches them with known crashes.

mod finding;
mod known;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use crate::oracle::{CompilerSet, Oracle};
use crate::process::{self, Slots};
use crate::record::{CompilerSettings, Confinement, LanguageId, Manifest};
use crate::store::{Findings, Store};
use crate::util::error::bad_input;
use crate::util::progress::remark;
use crate::util::text;
use finding::StoredFinding;
pub use finding::after_the_run;
pub use known::{add_known, known_programs};

/// What `clozebench findings` is asked to do.
pub struct TriageSteps<'a> {
    /// Folders of crashing programs, and the results of earlier runs.
    pub known: &'a [PathBuf],
    /// How long each finding is reduced for. `None` turns reduction off.
    pub reduce_for: Option<Duration>,
    /// The toolchains that each finding is tried on.
    pub replay: &'a [String],
    pub compiler: LocalCompiler,
    /// Called with each compiler before it is used, so that the caller can warn about it.
    pub on_compiler: fn(&Oracle),
}

/// The compiler to run, and what it may read. A results folder may come from anyone, so these are
/// always taken from the user, never from the manifest.
pub struct LocalCompiler {
    pub rustc: Option<String>,
    pub descriptor: Option<String>,
    pub gleam: Option<String>,
    pub confinement: Confinement,
    pub readable: Vec<String>,
    /// Where relative paths start.
    pub folder: PathBuf,
    pub slots: Arc<Slots>,
}

impl TriageSteps<'_> {
    /// `store` is the run in the folder `results`.
    pub fn run(&self, store: &Store, results: &Path) -> Result<()> {
        let (manifest, findings) = (&store.manifest, StoredFinding::all(store));
        let (runs, programs): (Vec<&PathBuf>, Vec<&PathBuf>) =
            self.known.iter().partition(|path| Store::is_at(path));
        for run in runs {
            if run.canonicalize()? == results.canonicalize()? {
                return Err(bad_input!(
                    "--known {} is this very run; name an earlier one",
                    run.display()
                ));
            }
            known::mark_from_run(&findings, run)?;
        }
        if self.reduce_for.is_some() || !programs.is_empty() {
            let (place, oracle) = self.matching_compiler(manifest)?;
            let own = of_compiler(&findings, manifest, place);
            warn_of_the_rest(
                &findings,
                own.len(),
                "--known with programs and --reduce take the findings of --rustc, one compiler at a time",
            );
            let levels = BTreeSet::from_iter(
                own.iter()
                    .filter_map(|finding| shlex::split(finding.record.verdict.level.as_deref()?)),
            );
            let at_levels = levels
                .iter()
                .map(|level| self.start(&oracle.at_level(level)))
                .collect::<Result<Vec<_>>>()?;
            for folder in programs {
                for oracle in [&oracle].into_iter().chain(&at_levels) {
                    let compilers =
                        CompilerSet::of(oracle, &[], manifest.suite.differential.as_ref());
                    known::mark_from_programs(&findings, folder, &compilers)?;
                }
            }
            if let Some(time) = self.reduce_for {
                let compilers = CompilerSet::of(&oracle, &[], manifest.suite.differential.as_ref());
                own.iter()
                    .try_for_each(|finding| finding.reduce(&compilers, 0, time))?;
            }
        }
        if !self.known.is_empty() {
            (findings.iter()).try_for_each(StoredFinding::mark_checked_for_known)?;
        }
        self.replay(manifest, &findings)
    }

    fn replay(&self, manifest: &Manifest, findings: &[StoredFinding]) -> Result<()> {
        let names = Vec::from_iter(
            self.replay
                .iter()
                .map(|name| name.trim())
                .filter(|name| !name.is_empty()),
        );
        if names.is_empty() {
            return Ok(());
        }
        let (mut replayed, is_rust) = (0, manifest.suite.language.is_rust());
        for (place, (found_on, stored)) in manifest
            .compilers()
            .zip(manifest.suite.compilers())
            .enumerate()
        {
            if stored.descriptor.is_some() != self.compiler.descriptor.is_some() {
                continue;
            }
            let own = of_compiler(findings, manifest, place);
            replayed += own.len();
            let toolchains = names.iter().map(|name| {
                self.oracle(
                    stored,
                    Some(if is_rust {
                        toolchain(name)
                    } else {
                        (*name).to_owned()
                    }),
                )
            });
            for oracle in toolchains.collect::<Result<Vec<_>>>()? {
                // A compiler that rejects everything would seem to have every fault fixed.
                oracle.self_test()?;
                let compilers = CompilerSet::of(&oracle, &[], manifest.suite.differential.as_ref());
                for finding in &own {
                    remark(format_args!(
                        "replaying {} on {}",
                        Findings::name(&finding.signature),
                        oracle.compiler.version
                    ));
                    finding.replay(&compilers, found_on)?;
                }
            }
        }
        warn_of_the_rest(
            findings,
            replayed,
            "--replay takes the findings of rustc, or with --descriptor those of another compiler",
        );
        Ok(())
    }

    /// An oracle for the compiler `name`, with the language, limits and flags of the run's `stored` settings.
    fn oracle(&self, stored: &CompilerSettings, name: Option<String>) -> Result<Oracle> {
        let settings = CompilerSettings {
            gleam: (stored.gleam.as_ref()).map(|_| name.clone().unwrap_or_else(|| "gleam".into())),
            rustc: name.filter(|_| stored.gleam.is_none()),
            descriptor: self.compiler.descriptor.clone(),
            confinement: self.compiler.confinement,
            readable: self.compiler.readable.clone(),
            ..stored.clone()
        };
        self.start(&settings).inspect(self.on_compiler)
    }

    fn start(&self, settings: &CompilerSettings) -> Result<Oracle> {
        Oracle::new(
            settings,
            &self.compiler.folder,
            Arc::clone(&self.compiler.slots),
        )
    }

    /// The user's compiler, and its index among the run's compilers. It must be one of them,
    /// because signatures differ between versions.
    fn matching_compiler(&self, manifest: &Manifest) -> Result<(usize, Oracle)> {
        let (name, cure) = match manifest.suite.language {
            LanguageId::Rust => (
                &self.compiler.rustc,
                "--rustc, by its path or as `+TOOLCHAIN`",
            ),
            LanguageId::Gleam => (&self.compiler.gleam, "--gleam"),
        };
        let oracle = |stored| self.oracle(stored, name.clone());
        let version = oracle(&manifest.suite.compiler)?.compiler.version;
        let mut compilers = manifest
            .compilers()
            .zip(manifest.suite.compilers())
            .enumerate();
        match compilers.find(|(_, (info, _))| info.version == version) {
            Some((place, (_, stored))) => Ok((place, oracle(stored)?)),
            None => Err(bad_input!(
                "the run used {}, not {version}; name that compiler with {cure}",
                text::listed(&Vec::from_iter(
                    manifest.compilers().map(|info| &info.version)
                ))
            )),
        }
    }
}

/// The findings of the compiler at `place`. Wrong code that was found by comparing several
/// compilers is left out, since one compiler alone cannot show it.
fn of_compiler<'a>(
    findings: &'a [StoredFinding],
    manifest: &Manifest,
    place: usize,
) -> Vec<&'a StoredFinding> {
    let is_single = |finding: &&StoredFinding| {
        manifest.other_compilers.is_empty() || !finding.record.verdict.outcome.is_from_execution()
    };
    findings
        .iter()
        .filter(is_single)
        .filter(|finding| manifest.compiler_of(&finding.record).0 == place)
        .collect()
}

fn warn_of_the_rest(findings: &[StoredFinding], taken: usize, rule: &str) {
    if taken < findings.len() {
        remark(format_args!(
            "warning: {} passed over: {rule}, and no mismatch among several",
            text::counted(findings.len() - taken, "finding")
        ));
    }
}

/// Resolves a `--replay` name: a sysroot folder, a command, or else a rustup toolchain.
fn toolchain(name: &str) -> String {
    let is_command = [name, &format!("./{name}")]
        .iter()
        .any(|name| process::locate(name, Path::new(".")).is_some());
    match Path::new(name).join("bin/rustc") {
        inside if inside.is_file() => inside.display().to_string(),
        _ if is_command || name.starts_with('+') || name.contains('/') => name.to_owned(),
        _ => format!("+{name}"),
    }
}
