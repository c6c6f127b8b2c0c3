use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use super::options::{Jobs, ModelOptions, here};
use super::output::remark;
use crate::campaign::{check_no_programs, export};
use crate::corpus::Corpus;
use crate::error::bad_input;
use crate::fuzzer::{Setup, Workshop};
use crate::suite::{FuzzerRow, Kind, Method, SpeVariant};
use crate::text::counted;

#[derive(clap::Args)]
pub struct Args {
    #[arg(ignore_case = true, value_parser = kinds())]
    kind: Kind,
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
    /// For `spe` [default: skeletal]
    #[arg(long, ignore_case = true)]
    variant: Option<SpeVariant>,
    #[command(flatten)]
    jobs: Jobs,
    /// For `command`, or a tool that is not on PATH: a command line, with {seed} in it
    #[arg(last = true)]
    command: Vec<String>,
    #[command(flatten)]
    model: ModelOptions,
}

fn kinds() -> impl TypedValueParser<Value = Kind> {
    let choice = |kind: Kind| match kind {
        Kind::Custom(name) => Some(PossibleValue::new(name)),
        _ => kind.to_possible_value(),
    };
    PossibleValuesParser::new(Kind::all().filter_map(choice))
        .try_map(|word| Kind::named(&word).ok_or("unknown kind"))
}

impl Args {
    pub fn run(mut self) -> Result<()> {
        let rows = [self.row()?];
        check_no_programs(&self.out)?;
        let corpus = Corpus::load(&self.from, &here()?)?;
        let setups = Setup::all(&rows, &here()?, self.jobs.count())?;
        let workshop = Workshop::new(&corpus.seeds, self.seed, self.jobs.slots());
        let (written, discards) = export(workshop.start(&setups[0], 1)?, self.count, &self.out)?;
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
        if written < self.count {
            summary += &format!("; `{}` had nothing more to give", self.kind);
        }
        remark(summary);
        Ok(())
    }

    fn row(&mut self) -> Result<FuzzerRow> {
        let mut row = FuzzerRow::new(self.kind);
        let mut variant = self.variant;
        let mut command = self.command.clone();
        match &mut row.method {
            Method::Cloze(cloze) => cloze.choice = std::mem::take(&mut self.model).choice()?,
            // With nothing to be compared against, the enumeration is listed whole.
            Method::Spe(spe) => {
                (spe.variant, spe.keep_unchanged) = (variant.take().unwrap_or(spe.variant), true)
            }
            Method::External(_) if self.kind == Kind::Command && command.is_empty() => {
                return Err(bad_input!(
                    "`generate command` needs a command; end the line with, say, `-- ./my-fuzzer {{seed}}`"
                ));
            }
            Method::External(external) => external.command = std::mem::take(&mut command),
            _ => {}
        }
        let unused = [
            (
                "--model or its flags",
                self.model != ModelOptions::default(),
            ),
            ("--variant", variant.is_some()),
            ("a command", !command.is_empty()),
        ];
        match unused.iter().find(|(_, is_unused)| *is_unused) {
            Some((flag, _)) => Err(bad_input!(
                "`{}` has no use for {flag}; leave it out",
                self.kind
            )),
            None => Ok(row),
        }
    }
}
