use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::options::{CompilerChoice, Jobs, here};
use super::output::{self, remark};
use crate::analysis::Analysis;
use crate::analysis::findings::{self, Finding};
use crate::campaign::triage::{self, Case};
use crate::error::bad_input;
use crate::oracle::{Oracle, Panel};
use crate::process::{self, Confinement};
use crate::record::Manifest;
use crate::store::{Findings, Store};
use crate::suite::{CompilerSettings, Differential, units};
use crate::{report, text};

#[derive(clap::Args)]
pub struct Args {
    /// A results folder
    #[arg(value_name = "DIR")]
    results: PathBuf,
    /// Try each finding on these compilers: rustup names or paths, separated by commas
    #[arg(
        long,
        visible_alias = "toolchains",
        value_name = "TOOLCHAINS",
        value_delimiter = ','
    )]
    replay: Vec<String>,
    /// Known crashes: a folder such as rustc's tests/crashes, or an earlier run's results
    #[arg(long, value_name = "DIR")]
    known: Vec<PathBuf>,
    /// Reduce every finding, or go on reducing it
    #[arg(long)]
    reduce: bool,
    /// How long each is reduced for
    #[arg(long, default_value = "5m", value_parser = units::duration, requires = "reduce")]
    time: Duration,
    #[command(flatten)]
    compiler: CompilerChoice,
    /// How programs are kept from your files and the network
    #[arg(long, default_value = "auto", ignore_case = true)]
    confinement: Confinement,
    /// A further path that the confined compiler may read
    #[arg(long, value_name = "PATH")]
    readable: Vec<String>,
    #[command(flatten)]
    jobs: Jobs,
    /// Print a JSON object for each finding
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let store = Store::open(&self.results)?;
        self.triage(&store)?;
        let analysis = Analysis::of(&store)?;
        let findings = findings::all(&analysis, &store)?;
        if let Err(error) = write_bug_reports(&findings) {
            remark(format_args!("warning: {error:#}"));
        }
        if findings.len() < analysis.signatures.len() {
            let lost = text::counted(analysis.signatures.len() - findings.len(), "signature");
            remark(format_args!(
                "warning: findings/ lacks the files of {lost}; `clozebench report` lists all"
            ));
        } else if findings.is_empty() {
            remark("the run found no signature");
        }
        if self.json {
            return findings
                .iter()
                .try_for_each(|finding| output::print_line(report::findings::json(finding)));
        }
        let tables = report::findings::tables(&findings);
        output::print(
            Vec::from_iter(
                tables
                    .iter()
                    .map(|table| report::terminal(table, output::terminal_width())),
            )
            .join("\n"),
        )
    }

    fn triage(&self, store: &Store) -> Result<()> {
        let (manifest, cases) = (&store.manifest, Case::all(store));
        let differential: Option<Differential> =
            serde_json::from_value(manifest.suite["differential"].clone())?;
        let (runs, programs): (Vec<&PathBuf>, Vec<&PathBuf>) =
            self.known.iter().partition(|path| Store::is_at(path));
        for run in runs {
            if run.canonicalize()? == self.results.canonicalize()? {
                return Err(bad_input!(
                    "--known {} is this very run; name an earlier one",
                    run.display()
                ));
            }
            let known = triage::known_from_run(run)?;
            cases.iter().try_for_each(|case| case.match_with(&known))?;
        }
        if self.reduce || !programs.is_empty() {
            let (place, oracle) = self.the_runs_own(manifest)?;
            let own = of_compiler(&cases, manifest, place);
            warn_of_the_rest(
                &cases,
                own.len(),
                "--known with programs and --reduce take the findings of --rustc, one compiler at a time",
            );
            let levels = BTreeSet::from_iter(
                own.iter()
                    .filter_map(|case| shlex::split(case.record.verdict.level.as_deref()?)),
            );
            let at_levels = levels
                .iter()
                .map(|level| Oracle::new(&oracle.at_level(level), &here()?, self.jobs.slots()))
                .collect::<Result<Vec<_>>>()?;
            for folder in programs {
                for oracle in [&oracle].into_iter().chain(&at_levels) {
                    let known = triage::known_from_programs(folder, oracle)?;
                    cases.iter().try_for_each(|case| case.match_with(&known))?;
                }
            }
            let panel = Panel::of(&oracle, &[], differential.as_ref());
            own.iter()
                .filter(|_| self.reduce)
                .try_for_each(|case| case.reduce(&panel, 0, self.time))?;
        }
        self.replay(manifest, &cases, differential.as_ref())
    }

    fn replay(
        &self,
        manifest: &Manifest,
        cases: &[Case],
        differential: Option<&Differential>,
    ) -> Result<()> {
        let names = Vec::from_iter(
            self.replay
                .iter()
                .map(|name| name.trim())
                .filter(|name| !name.is_empty()),
        );
        if names.is_empty() {
            return Ok(());
        }
        let mut replayed = 0;
        for (place, found_on) in manifest.compilers().enumerate() {
            if stored(manifest, place)?.descriptor.is_some() != self.compiler.descriptor.is_some() {
                continue;
            }
            let own = of_compiler(cases, manifest, place);
            replayed += own.len();
            let toolchains = names
                .iter()
                .map(|name| self.oracle(manifest, place, Some(toolchain(name))));
            for oracle in toolchains.collect::<Result<Vec<_>>>()? {
                // One that compiles nothing would seem to have every fault fixed.
                oracle.self_test()?;
                for case in &own {
                    remark(format_args!(
                        "replaying {} on {}",
                        Findings::name(&case.signature),
                        oracle.compiler.version
                    ));
                    case.replay(&Panel::of(&oracle, &[], differential), found_on)?;
                }
            }
        }
        warn_of_the_rest(
            cases,
            replayed,
            "--replay takes the findings of rustc, or with --descriptor those of another compiler",
        );
        Ok(())
    }

    /// With the run's limits and flags. Results may be anyone's, so they never say what is started.
    fn oracle(&self, manifest: &Manifest, place: usize, rustc: Option<String>) -> Result<Oracle> {
        let settings = CompilerSettings {
            rustc,
            descriptor: self.compiler.descriptor.clone(),
            confinement: self.confinement,
            readable: self.readable.clone(),
            ..stored(manifest, place)?
        };
        let oracle = Oracle::new(&settings, &here()?, self.jobs.slots())?;
        output::warn_if_unconfined(&oracle);
        Ok(oracle)
    }

    /// Signatures hold for one version, so --rustc must be one of the run's.
    fn the_runs_own(&self, manifest: &Manifest) -> Result<(usize, Oracle)> {
        let oracle = |place| self.oracle(manifest, place, self.compiler.rustc.clone());
        let version = oracle(0)?.compiler.version;
        let versions: Vec<&str> = manifest.compilers().map(|info| &*info.version).collect();
        match versions.iter().position(|own| *own == version) {
            Some(place) => Ok((place, oracle(place)?)),
            None => Err(bad_input!(
                "the run used {}, not {version}; name that compiler with --rustc",
                text::listed(&versions)
            )),
        }
    }
}

/// A mismatch among several compilers cannot be had of one.
fn of_compiler<'a>(cases: &'a [Case], manifest: &Manifest, place: usize) -> Vec<&'a Case> {
    let is_single = |case: &&Case| {
        manifest.other_compilers.is_empty() || !case.record.verdict.outcome.is_of_a_run()
    };
    cases
        .iter()
        .filter(is_single)
        .filter(|case| manifest.compiler_of(&case.record).0 == place)
        .collect()
}

fn warn_of_the_rest(cases: &[Case], taken: usize, rule: &str) {
    if taken < cases.len() {
        remark(format_args!(
            "warning: {} passed over: {rule}, and no mismatch among several",
            text::counted(cases.len() - taken, "finding")
        ));
    }
}

fn stored(manifest: &Manifest, place: usize) -> Result<CompilerSettings> {
    let settings = match place.checked_sub(1) {
        Some(other) => &manifest.suite["other_compilers"][other],
        None => &manifest.suite["compiler"],
    };
    serde_json::from_value(settings.clone())
        .map_err(|error| bad_input!("manifest.json is damaged ({error}); restore it from a copy"))
}

/// A sysroot's compiler, or rustup's toolchain if there is no such command.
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

pub fn write_bug_reports(findings: &[Finding]) -> Result<()> {
    for finding in findings {
        let report = report::bug_report(finding);
        if std::fs::read_to_string(&finding.bug_report).ok().as_ref() != Some(&report) {
            text::write_atomically(&finding.bug_report, report.as_bytes())?;
        }
    }
    Ok(())
}
