use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use super::options::{CompilerOptions, DifferentialOptions, Jobs, edition};
use super::output::{self, remark};
use crate::oracle::CompilerSet;
use crate::record::{DEFAULT_EDITION, LanguageId, Verdict};
use crate::report::printable;
use crate::runner::in_order;
use crate::study::check_file::{FileVerdict, check_file};
use crate::util::error::{BadInput, bad_input};
use crate::util::text::counted;

#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    compiler: CompilerOptions,
    #[command(flatten)]
    differential: DifferentialOptions,
    /// For files without an edition directive; rustc's own tests assume 2015
    #[arg(long, default_value_t = DEFAULT_EDITION, value_parser = edition)]
    edition: u16,
    #[command(flatten)]
    jobs: Jobs,
    /// Print a JSON object for each file
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Line<'a> {
    file: &'a str,
    #[serde(flatten)]
    verdict: &'a Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    revision: Option<&'a str>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        // A language's tools are needed only if a file is in it.
        let mut setups = Vec::<(LanguageId, _, _)>::new();
        for language in self.files.iter().map(|file| LanguageId::of_file(file)) {
            if setups.iter().all(|(own, ..)| *own != language) {
                let oracle = (self.compiler).oracle_for(
                    language,
                    Some(Duration::from_secs(10)),
                    &self.jobs,
                )?;
                setups.push((language, oracle, self.differential.settings(language)?));
            }
        }
        let sets = Vec::from_iter(setups.iter().map(|(language, oracle, differential)| {
            (
                *language,
                CompilerSet::of(oracle, &[], differential.as_ref()),
            )
        }));
        // A failed self-test only warns: each verdict still reports what the compiler did.
        for error in sets
            .iter()
            .filter_map(|(_, compilers)| compilers.self_test().err())
        {
            remark(format_args!("warning: {error:#}"));
        }
        let mut unjudged = 0;
        let judge = |file: &PathBuf| {
            let own = sets
                .iter()
                .find(|(language, _)| *language == LanguageId::of_file(file));
            // An unreadable file does not stop the other files from being checked.
            match check_file(&own.unwrap_or(&sets[0]).1, file, self.edition) {
                Err(error) if !error.is::<BadInput>() => Err(error),
                judged => Ok((file.clone(), judged)),
            }
        };
        in_order(
            self.files.iter(),
            (self.jobs.count(), self.jobs.count()),
            judge,
            |(file, judged)| match judged {
                Ok(judged) => print(&file, &judged, self.json),
                Err(error) => {
                    unjudged += 1;
                    remark(format_args!("error: {error:#}"));
                    Ok(())
                }
            },
        )?;
        if unjudged > 0 {
            return Err(bad_input!(
                "{} could not be judged",
                counted(unjudged, "file")
            ));
        }
        Ok(())
    }
}

fn print(file: &Path, judged: &FileVerdict, json: bool) -> Result<()> {
    let (file, verdict) = (file.to_string_lossy(), &judged.verdict);
    output::warn_of_ignored(&file, &judged.ignored);
    if json {
        return output::print_line(serde_json::to_string(&Line {
            file: &file,
            verdict,
            revision: judged.revision.as_deref(),
        })?);
    }
    let revision = judged
        .revision
        .as_ref()
        .map(|name| format!(" [{name}]"))
        .unwrap_or_default();
    let level = verdict
        .level
        .as_ref()
        .map(|level| format!(" [{level}]"))
        .unwrap_or_default();
    let answer = match (&verdict.signature, &verdict.unreportable_because) {
        (Some(signature), Some(reason)) => format!("{signature} (not reportable: {reason})"),
        (Some(signature), None) => format!("{signature} (reportable)"),
        (None, _) => format!("{} {}", verdict.outcome, verdict.codes.join(" ")),
    };
    // A trap that follows from a wrong value has the signature of that.
    let is_signed_otherwise =
        verdict.outcome.is_from_execution() && !answer.starts_with(verdict.outcome.name());
    let answer = if is_signed_otherwise {
        format!("{}, from a {answer}", verdict.outcome)
    } else {
        answer
    };
    output::print_line(printable(&format!(
        "{file}{revision}{level}: {}",
        answer.trim_end()
    )))
}
