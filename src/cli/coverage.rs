use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::options::{CompileFlags, Jobs, edition, here};
use super::output::{self, remark};
use crate::coverage::{self, Meter, Subject, Tally};
use crate::record::{DEFAULT_EDITION, Instrumented};
use crate::report::{self, printable};
use crate::store::Store;
use crate::study::check_file::read_programs;
use crate::study::coverage::{FileCoverage, FileRevision, StoredTrials, measure_files};
use crate::util::error::bad_input;
use crate::util::text::counted;

#[derive(clap::Args)]
pub struct Args {
    /// Programs, which are measured together
    #[arg(value_name = "FILE", required_unless_present = "results")]
    files: Vec<PathBuf>,
    /// Instead of files: a results folder
    #[arg(long, value_name = "DIR", requires = "fuzzer", conflicts_with_all = ["files", "keep_profiles"])]
    results: Option<PathBuf>,
    /// The fuzzer in those results
    #[arg(
        long,
        value_name = "NAME",
        requires = "results",
        conflicts_with = "files"
    )]
    fuzzer: Option<String>,
    /// One of its trials [default: all together]
    #[arg(long, value_name = "N", requires = "results", conflicts_with = "files")]
    trial: Option<u32>,
    /// Write an lcov tracefile
    #[arg(long, value_name = "PATH")]
    lcov: Option<PathBuf>,
    /// Write llvm-cov's view of the source into a new folder
    #[arg(long, value_name = "DIR")]
    html: Option<PathBuf>,
    /// Keep each file's raw profile in a new folder, for LLVM's own tools; rustc's take 20 MB each
    #[arg(long, value_name = "DIR")]
    keep_profiles: Option<PathBuf>,
    /// Add a row for each crate
    #[arg(long)]
    by_crate: bool,
    /// Print a JSON object for each file, then for each row
    #[arg(long)]
    json: bool,
    /// For files without an edition directive; rustc's own tests assume 2015
    #[arg(long, default_value_t = DEFAULT_EDITION, value_parser = edition)]
    edition: u16,
    #[command(flatten)]
    instrumented: InstrumentedOptions,
    #[command(flatten)]
    compile: CompileFlags,
    #[command(flatten)]
    jobs: Jobs,
}

/// The keys of a suite's `[coverage]` that name its compiler, as flags.
#[derive(clap::Args)]
struct InstrumentedOptions {
    /// A release that `setup coverage` built, or the path of an instrumented rustc
    #[arg(
        long = "instrumented",
        value_name = "RELEASE|PATH",
        conflicts_with = "cargo"
    )]
    rustc: Option<String>,
    /// A compiler that is a cargo project, to be instrumented by cargo-llvm-cov
    #[arg(long, value_name = "DIR")]
    cargo: Option<String>,
    /// The project's compiler, if it has several binaries
    #[arg(long, value_name = "NAME", requires = "cargo")]
    bin: Option<String>,
}

impl InstrumentedOptions {
    fn settings(&self) -> Instrumented {
        Instrumented {
            rustc: self.rustc.clone(),
            cargo: self.cargo.clone(),
            bin: self.bin.clone(),
        }
    }
}

pub fn not_measured(results: &Path) -> anyhow::Error {
    bad_input!(
        "the run in {} did not measure coverage; run its suite with `enabled = true` under `[coverage]`",
        results.display()
    )
}

impl Args {
    pub fn run(self) -> Result<()> {
        self.check_outputs()?;
        let (Some(results), Some(fuzzer)) = (&self.results, &self.fuzzer) else {
            let programs = self.read_files()?;
            let meter = self.meter(&self.instrumented.settings())?;
            let tally = measure_files(
                &meter,
                &programs,
                self.keep_profiles.as_deref(),
                |source, found| self.present_file(source, found),
            )?;
            return self.present(&counted(self.files.len(), "file"), &meter, &tally);
        };
        let store = Store::open(results)?;
        let info = store
            .manifest
            .coverage
            .as_ref()
            .ok_or_else(|| not_measured(results))?;
        let trials = StoredTrials::find(&store, fuzzer, self.trial)?;
        let meter = match (&self.instrumented.rustc, &self.instrumented.cargo) {
            (None, None) => self.meter(&store.manifest.suite.coverage.instrumented).context(
                "cannot use the compiler that the run's suite named; say where it is with --instrumented or --cargo",
            )?,
            _ => self.meter(&self.instrumented.settings())?,
        };
        if meter.map.hash()? != info.map_hash {
            return Err(bad_input!(
                "{} was measured on another build of {}; name that build with --instrumented or --cargo",
                results.display(),
                info.compiler.version
            ));
        }
        let what = format!("{} of {fuzzer}", counted(trials.len(), "trial"));
        self.present(&what, &meter, &trials.tally(&meter)?)
    }

    fn check_outputs(&self) -> Result<()> {
        let folders = self.html.iter().chain(&self.keep_profiles);
        let mut used: Vec<PathBuf> = self
            .files
            .iter()
            .flat_map(|file| file.canonicalize())
            .collect();
        for path in self.lcov.iter().chain(folders.clone()) {
            output::check_not_stored(path)?;
            let whole = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            if used
                .iter()
                .any(|other| other.starts_with(&whole) || whole.starts_with(other))
            {
                return Err(bad_input!(
                    "{} overlaps another input or output; give each a place of its own",
                    path.display()
                ));
            }
            used.push(whole);
        }
        let is_taken = |folder: &&PathBuf| {
            folder.exists()
                && !folder
                    .read_dir()
                    .is_ok_and(|mut files| files.next().is_none())
        };
        if let Some(folder) = folders.clone().find(is_taken) {
            return Err(bad_input!(
                "{} already exists; name a new or empty folder",
                folder.display()
            ));
        }
        self.keep_profiles.iter().try_for_each(|folder| {
            std::fs::create_dir_all(folder).map_err(|error| {
                bad_input!(
                    "cannot make {}: {error}; name another folder",
                    folder.display()
                )
            })
        })
    }

    /// Reads every file up front, since coverage of only some would be mistaken for that of all.
    fn read_files(&self) -> Result<Vec<FileRevision>> {
        let mut all = Vec::new();
        for file in &self.files {
            let ((programs, ignored), file) =
                (read_programs(file, self.edition)?, file.to_string_lossy());
            output::warn_of_ignored(&file, &ignored);
            all.extend(
                programs
                    .into_iter()
                    .map(|(program, revision)| FileRevision {
                        file: file.to_string(),
                        revision,
                        program,
                    }),
            );
        }
        Ok(all)
    }

    fn meter(&self, wanted: &Instrumented) -> Result<Meter> {
        let subject = Subject::find(wanted, &here()?)?;
        let meter = Meter::new(
            subject,
            &self.compile.settings(None),
            &here()?,
            self.jobs.slots(),
        )?;
        output::warn_if_unconfined(&meter.oracle);
        Ok(meter)
    }

    /// Prints what `--json` asks for, and warns of a compile that did not end normally.
    fn present_file(&self, source: &FileRevision, found: &FileCoverage) -> Result<()> {
        let FileCoverage {
            measured,
            change,
            read_time,
        } = found;
        let mishap = match measured.counts {
            None => Some("left no coverage"),
            Some(_) => {
                (!measured.outcome.is_answer()).then_some("counts as far as the compiler got")
            }
        };
        if let Some(mishap) = mishap {
            remark(printable(&format!(
                "warning: {} {mishap} ({})",
                source.file, measured.outcome
            )));
        }
        if !self.json {
            return Ok(());
        }
        output::print_line(json!({
            "file": source.file,
            "revision": source.revision,
            "outcome": measured.outcome,
            "lost": measured.counts.is_none(),
            "lines_first_reached": change.reached.len(),
            "lines_withdrawn": change.withdrawn.len(),
            "compile_seconds": measured.compile_time.as_secs_f64(),
            "read_seconds": read_time.as_secs_f64(),
        }))
    }

    fn present(&self, what: &str, meter: &Meter, tally: &Tally) -> Result<()> {
        if let Some(file) = &self.lcov {
            output::write_file(file, &coverage::lcov(tally)?)?;
        }
        if let Some(folder) = &self.html {
            coverage::html(meter, tally, folder)?;
            remark(format_args!(
                "the view is at {}",
                folder.join("index.html").display()
            ));
        }
        let title = format!(
            "Coverage by {what}, in {} of {}",
            meter.subject.scope(),
            meter.oracle.compiler.version
        );
        let table = report::covered(&title, &tally.amounts(), &meter.map.totals(), self.by_crate);
        if self.json {
            let mut rows = table.data_rows().into_iter();
            return rows.try_for_each(|row| output::print_line(Value::from_iter(row)));
        }
        output::print(report::terminal(&table, output::terminal_width()))
    }
}
