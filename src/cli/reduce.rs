use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use super::options::{CompilerOptions, DifferentialOptions, Jobs, edition};
use super::output::{self, remark};
use crate::oracle::{AllowedErrors, CompilerSet, Fault};
use crate::record::{DEFAULT_EDITION, LanguageId};
use crate::report::printable;
use crate::study::check_file::check_file;
use crate::util::{progress, units};

#[derive(clap::Args)]
pub struct Args {
    file: PathBuf,
    #[command(flatten)]
    compiler: CompilerOptions,
    #[command(flatten)]
    differential: DifferentialOptions,
    /// For a file without an edition directive; rustc's own tests assume 2015
    #[arg(long, default_value_t = DEFAULT_EDITION, value_parser = edition)]
    edition: u16,
    /// Stop after this long, as Ctrl-C does, and print the smallest so far
    #[arg(long, value_parser = units::duration)]
    time: Option<Duration>,
    /// If the compiler finds no error in the file before it breaks, keep it so
    #[arg(long)]
    keep_valid: bool,
    #[command(flatten)]
    jobs: Jobs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let deadline = self.time.map(|time| Instant::now() + time);
        let language = LanguageId::of_file(&self.file);
        let oracle =
            self.compiler
                .oracle_for(language, Some(Duration::from_secs(10)), &self.jobs)?;
        let differential = self.differential.settings(language)?;
        let compilers = CompilerSet {
            oracles: vec![&oracle],
            differential: differential.as_ref(),
        };
        let (judged, file) = (
            check_file(&compilers, &self.file, self.edition)?,
            self.file.display(),
        );
        output::warn_of_ignored(&file.to_string(), &judged.ignored);
        let Some(signature) = &judged.verdict.signature else {
            bail!(
                "{file} is {} by {}, so it has no signature to keep; {}",
                judged.verdict.outcome,
                oracle.compiler.version,
                if language.is_rust() {
                    "check --rustc and --edition"
                } else {
                    "check --gleam, and give --differential for wrong code"
                }
            );
        };
        let fault = Fault {
            compilers: &compilers,
            place: judged.place,
            verdict: &judged.verdict,
        };
        let program = judged
            .program
            .with_text(language.without_directives(&judged.program.text));
        ensure!(
            fault.can_be_reduced_in(&program),
            "{file} has unsafe code, and cutting that could make its behaviour undefined; reduce it under Miri"
        );
        let spinner = progress::spinner("reducing");
        let errors = if self.keep_valid {
            AllowedErrors::NoneIfItHadNone
        } else {
            AllowedErrors::Any
        };
        let mut reduced =
            fault.reduce(&program, (judged.elapsed, &judged.stderr), errors, deadline)?;
        drop(spinner);
        // A fault that appears at only one level needs that level's flags to reproduce.
        reduced.options.flags.extend(fault.level_flags());
        let smallest = reduced.to_file();
        remark(printable(&format!(
            "{} to {} bytes, keeping {signature}",
            judged.program.text.len(),
            smallest.len()
        )));
        output::print(smallest)
    }
}
