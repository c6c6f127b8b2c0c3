use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::options::{Jobs, ModelOptions, choice, here};
use super::output::remark;
use crate::corpus::Corpus;
use crate::fuzzer::registry::{self, Entry};
use crate::fuzzer::{FuzzerContext, GenerateFlags, LoadedFuzzer, SpeVariant};
use crate::record::LanguageId;
use crate::study::generate::{Exported, check_no_programs, export};
use crate::suite::FuzzerRow;
use crate::util::error::bad_input;
use crate::util::text::counted;

#[derive(clap::Args)]
pub struct Args {
    #[arg(ignore_case = true, value_parser = kinds())]
    kind: &'static Entry,
    /// Programs to write; fewer if the fuzzer has no more
    #[arg(long, value_name = "N", default_value_t = 10)]
    count: u64,
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Seeds: a file, a folder, or the name of a corpus
    #[arg(long, value_name = "FILE", default_value = "embedded")]
    from: Vec<String>,
    /// [default: the fuzzer's own, else that of the first --from by its ending, else rust]
    #[arg(long, ignore_case = true, value_parser = choice::<LanguageId>())]
    language: Option<LanguageId>,
    /// For `spe` [default: skeletal]
    #[arg(long, ignore_case = true, value_parser = choice::<SpeVariant>())]
    variant: Option<SpeVariant>,
    #[command(flatten)]
    jobs: Jobs,
    /// For `command`, or a tool that is not on PATH: a command line, with {seed} in it
    #[arg(last = true)]
    command: Vec<String>,
    #[command(flatten)]
    model: ModelOptions,
}

fn kinds() -> impl TypedValueParser<Value = &'static Entry> {
    let value = |entry: &Entry| match entry.summary {
        Some(summary) => PossibleValue::new(entry.schema.name).help(summary),
        None => PossibleValue::new(entry.schema.name),
    };
    PossibleValuesParser::new(registry::entries().iter().map(value))
        .try_map(|word| registry::named(&word).ok_or("unknown kind"))
}

impl Args {
    pub fn run(mut self) -> Result<()> {
        let rows = [self.row()?];
        let language = self.language(&rows[0])?;
        check_no_programs(&self.out, language)?;
        let folder = here()?;
        let corpus = Corpus::load_in(language, &self.from, &folder)?;
        let fuzzers = LoadedFuzzer::all(&rows, &folder, self.jobs.count())?;
        let context = FuzzerContext::new(language, &corpus.seeds, self.seed, self.jobs.slots());
        let pace = context.pace(false);
        let Exported {
            programs: written,
            discards,
            ignored_directives,
        } = export(
            fuzzers[0].start(&context, 1, &pace)?,
            self.count,
            &self.out,
            language,
        )?;
        let mut summary = format!(
            "wrote {} to {}",
            counted(written, "program"),
            self.out.display()
        );
        summary.extend(
            discards.iter().map(|(discard, count)| {
                format!("; {}: {count}", discard.column().replace('_', " "))
            }),
        );
        if let Some(first) = ignored_directives.first() {
            let (count, first) = (ignored_directives.len(), crate::report::printable(first));
            summary += &format!("; ignored directives: {count}, such as `{first}`");
        }
        if written < self.count {
            summary += &format!("; `{}` had nothing more to give", rows[0].kind);
        }
        remark(summary);
        Ok(())
    }

    fn language(&self, row: &FuzzerRow) -> Result<LanguageId> {
        let by_ending =
            Some(LanguageId::of_file(self.from[0].as_ref())).filter(|own| !own.is_rust());
        match (row.capabilities().language, self.language.or(by_ending)) {
            (Some(own), Some(wanted)) if own != wanted => Err(bad_input!(
                "`{}` writes only {}; choose another kind for {}",
                row.kind,
                own.title(),
                wanted.title()
            )),
            (own, wanted) => Ok(own.or(wanted).unwrap_or_default()),
        }
    }

    fn row(&mut self) -> Result<FuzzerRow> {
        let mut flags = GenerateFlags {
            variant: self.variant,
            command: self.command.clone(),
        };
        let mut row = self.kind.row_from_flags(&mut flags)?;
        if let Some(choice) = row.model_mut() {
            *choice = std::mem::take(&mut self.model).choice()?;
        }
        let unused = [
            (
                "--model or its flags",
                self.model != ModelOptions::default(),
            ),
            ("--variant", flags.variant.is_some()),
            ("a command", !flags.command.is_empty()),
        ];
        match unused.iter().find(|(_, is_unused)| *is_unused) {
            Some((flag, _)) => Err(bad_input!(
                "`{}` has no use for {flag}; leave it out",
                row.kind
            )),
            None => Ok(row),
        }
    }
}
