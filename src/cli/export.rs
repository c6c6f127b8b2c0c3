use std::path::PathBuf;

use anyhow::Result;

use super::output::{self, remark};
use crate::analysis::Analysis;
use crate::report::tidy;
use crate::store::{DetectionStore, Store};
use crate::util::error::bad_input;

#[derive(clap::Args)]
pub struct Args {
    /// Results folders. The column `run` has each as it is written here
    #[arg(value_name = "DIR", required = true)]
    runs: Vec<PathBuf>,
    /// A folder for the tables or, of a detection run, for its samples
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[arg(long, default_value = "parquet", ignore_case = true)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Parquet,
    Csv,
}

impl Args {
    pub fn run(self) -> Result<()> {
        if let [run] = &self.runs[..]
            && DetectionStore::is_at(run)
        {
            return super::detection::export_samples(&DetectionStore::open(run)?, &self.out);
        }
        let (mut runs, mut places) = (Vec::new(), Vec::new());
        for folder in &self.runs {
            let (store, place) = (Store::open(folder)?, folder.canonicalize()?);
            if places.contains(&place) {
                return Err(bad_input!(
                    "{} is named twice, and its trials would be counted twice; name it once",
                    folder.display()
                ));
            }
            places.push(place);
            let name = folder.components().as_path().display().to_string();
            runs.push((name, Analysis::of(&store)?));
        }
        for (name, frame) in tidy::frames(&runs)? {
            let (ending, contents) = match self.format {
                Format::Parquet => ("parquet", tidy::as_parquet(frame)?),
                Format::Csv => ("csv", tidy::as_csv(frame)?),
            };
            let path = self.out.join(name).with_extension(ending);
            output::write_file(&path, contents)?;
            remark(format_args!("wrote {}", path.display()));
        }
        Ok(())
    }
}
