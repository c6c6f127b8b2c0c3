use std::path::PathBuf;

use anyhow::Result;

use super::conclusion::present;
use super::output::{self, remark};
use crate::runner::join;
use crate::store::{FolderLock, Store};
use crate::util::error::bad_input;
use crate::util::text::counted;

#[derive(clap::Args)]
pub struct Args {
    /// Results folders, which are left as they are
    #[arg(value_name = "DIR", num_args = 2.., required = true)]
    runs: Vec<PathBuf>,
    /// A new or empty folder for the joined run
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let runs = self.runs.iter().map(|run| Store::open(run));
        let runs = runs.collect::<Result<Vec<_>>>()?;
        output::check_not_stored(&self.out)?;
        if Store::is_at(&self.out) {
            return Err(bad_input!(
                "{} already holds a run, and results are never overwritten; choose another --out",
                self.out.display()
            ));
        }
        let _lock = FolderLock::acquire(&self.out, false)?;
        let (store, doubled) = join::merge(&runs, &self.out)?;
        if doubled > 0 {
            remark(format_args!(
                "counted once, though in more than one run: {}",
                counted(doubled, "trial")
            ));
        }
        present(&store).map(drop)
    }
}
