use std::path::PathBuf;

use anyhow::Result;

use super::options::Jobs;
use super::output::{self, remark};
use crate::report;
use crate::study::training::train;
use crate::suite::Training;

#[derive(clap::Args)]
pub struct Args {
    /// A TOML file; with no keys it tunes SmolLM2-135M on the embedded corpus
    config: PathBuf,
    /// Where checkpoints go [default: the file's `out`, or checkpoints/NAME beside it]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Go on from the last checkpoint
    #[arg(long)]
    resume: bool,
    #[command(flatten)]
    jobs: Jobs,
    /// Print the figures as a JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let mut settings = Training::load(&self.config)?;
        if let Some(out) = self.out {
            settings.out = std::path::absolute(out)?;
        }
        let evaluation = train(&settings, self.resume, self.jobs.count())?;
        let printed = match self.json {
            true => output::print_line(serde_json::to_string(&evaluation)?),
            false => {
                let table = report::training(&settings.choice.model, &evaluation);
                output::print(report::terminal(&table, output::terminal_width()))
            }
        };
        remark(format_args!(
            "a suite uses it with: model = {:?}",
            evaluation.checkpoint
        ));
        printed
    }
}
