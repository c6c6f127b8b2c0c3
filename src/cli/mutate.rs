use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

use super::options::{CompilerOptions, Jobs, choice, edition, here};
use super::output;
use crate::corpus::Corpus;
use crate::language::rust::mutants::{Mutant, NotApplicable, Operator};
use crate::record::DEFAULT_EDITION;
use crate::report;
use crate::runner::mutants::{Check, Original};
use crate::study::check_file::read_programs;
use crate::study::survey::survey;
use crate::util::choice::Choice;
use crate::util::random::Stream;

const TIMEOUT: Option<Duration> = Some(Duration::from_secs(20));

#[derive(clap::Args)]
pub struct Args {
    #[arg(required_unless_present_any = ["list", "survey"], requires = "with")]
    file: Option<PathBuf>,
    /// An operator, or several with commas between them, to be applied in that order
    #[arg(
        long,
        value_name = "NAME",
        value_delimiter = ',',
        ignore_case = true,
        value_parser = choice::<Operator>(), hide_possible_values = true
    )]
    with: Vec<Operator>,
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    /// Print the operators' names
    #[arg(long, exclusive = true)]
    list: bool,
    /// Print the mutant without having the compiler check it
    #[arg(long, conflicts_with = "survey")]
    no_check: bool,
    /// For a file without an edition directive
    #[arg(long, default_value_t = DEFAULT_EDITION, value_parser = edition)]
    edition: u16,
    /// Say how often each operator applies to a corpus, and how often its mutant passes the check
    #[arg(long, value_name = "CORPUS", conflicts_with = "file")]
    survey: Option<String>,
    /// Survey only this many seeds
    #[arg(long, value_name = "N", requires = "survey")]
    sample: Option<usize>,
    /// Write each mutant that fails the survey's check into this folder
    #[arg(long, value_name = "DIR", requires = "survey")]
    keep: Option<PathBuf>,
    /// Print the survey as a JSON object for each operator
    #[arg(long, requires = "survey")]
    json: bool,
    #[command(flatten)]
    compiler: CompilerOptions,
    #[command(flatten)]
    jobs: Jobs,
}

impl Args {
    pub fn run(mut self) -> Result<()> {
        match (self.file.take(), self.survey.take()) {
            (Some(file), _) => self.mutate(&file),
            (_, Some(corpus)) => self.survey(corpus),
            _ => Operator::CHOICES.iter().try_for_each(output::print_line),
        }
    }

    fn mutate(self, file: &Path) -> Result<()> {
        let (programs, ignored) = read_programs(file, self.edition)?;
        let (file, mut mutant) = (
            file.display(),
            Mutant::identity(programs.first().map_or("", |(program, _)| &program.text)),
        );
        for (&operator, place) in self.with.iter().zip(0..) {
            mutant = match mutant.then(operator, Stream::new(self.seed).at(place)) {
                Ok(mutant) => mutant,
                Err(NotApplicable::NoConstruct) => bail!(
                    "{operator} does not apply: {file} has nothing of the kind that it changes"
                ),
                Err(NotApplicable::Declined) => bail!(
                    "{operator} does not apply: it knows no change to {file} that keeps its meaning"
                ),
            };
        }
        if !self.no_check {
            output::warn_of_ignored(&file.to_string(), &ignored);
            let oracle = self.compiler.oracle(TIMEOUT, &self.jobs)?;
            oracle.self_test()?;
            for (program, _) in &programs {
                match Original::new(program, &oracle)?.check(&mutant.text)? {
                    Check::Same => {}
                    Check::Differs(why) => bail!(
                        "the mutant of {file} fails the check: {why}; --no-check prints it anyway"
                    ),
                    Check::Breaks(judgement) => {
                        bail!(
                            "a finding: the mutant of {file} gives {}; --no-check prints it",
                            judgement.verdict.signature.unwrap_or_default()
                        )
                    }
                }
            }
        }
        output::print(mutant.text)
    }

    fn survey(self, source: String) -> Result<()> {
        let (oracle, mut corpus) = (
            self.compiler.oracle(TIMEOUT, &self.jobs)?,
            Corpus::load(&[source], &here()?)?,
        );
        oracle.self_test()?;
        corpus.sample(
            self.sample.unwrap_or(usize::MAX),
            Stream::new(self.seed).named("sample"),
        );
        let operators = if self.with.is_empty() {
            Operator::CHOICES
        } else {
            &self.with
        };
        let rows = survey(
            &corpus.seeds,
            operators,
            self.seed,
            &oracle,
            self.keep.as_deref(),
        )?;
        match self.json {
            true => rows
                .iter()
                .try_for_each(|row| output::print_line(serde_json::to_string(row)?)),
            false => output::print(report::terminal(
                &report::survey(&rows, &oracle.compiler.version),
                output::terminal_width(),
            )),
        }
    }
}
