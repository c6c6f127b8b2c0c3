//! `slurm/order.json`: what a run's tasks are to do.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::store::{self, SLURM};
use crate::suite::SuiteFile;
use crate::util::error::bad_input;

const FORMAT_VERSION: u32 = 1;
const FILE: &str = "order.json";

#[derive(Serialize, Deserialize)]
pub struct Order {
    format_version: u32,
    /// The suite's name, and a random number.
    label: String,
    /// The suite as it was when the run was submitted.
    #[serde(rename = "request")]
    pub file: SuiteFile,
    /// The number of CPUs for each task.
    pub jobs: usize,
    #[serde(skip)]
    pub out: PathBuf,
}

impl Order {
    /// Replaces any earlier order in `out`. `check_earlier` must fail unless that is for the same suite.
    pub fn new(
        mut file: SuiteFile,
        name: &str,
        jobs: usize,
        out: &Path,
        check_earlier: impl FnOnce(&SuiteFile) -> Result<()>,
    ) -> Result<Self> {
        let label = match Self::read(out)? {
            Some(earlier) => check_earlier(&earlier.file).map(|()| earlier.label)?,
            None => format!("{}-{:08x}", store::slug(name), rand::random::<u32>()),
        };
        if out.to_string_lossy().contains('\\') {
            return Err(bad_input!(
                "Slurm cannot write logs to a path with a backslash, as {} is; choose another --out",
                out.display()
            ));
        }
        file.path = std::path::absolute(&file.path)?;
        Ok(Self {
            format_version: FORMAT_VERSION,
            label,
            file,
            jobs,
            out: std::path::absolute(out)?,
        })
    }

    pub fn read(out: &Path) -> Result<Option<Self>> {
        let path = out.join(SLURM).join(FILE);
        store::check_version(&path, FORMAT_VERSION)?;
        let out = std::path::absolute(out)?;
        Ok(store::read_json(&path)?.map(|order| Self { out, ..order }))
    }

    pub fn require(out: &Path) -> Result<Self> {
        Self::read(out)?.ok_or_else(|| {
            bad_input!(
                "{} holds no run on Slurm; name the --out of a `clozebench run --executor slurm`",
                out.display()
            )
        })
    }

    /// The Slurm job name of all this run's jobs. It includes a hash of the folder's path, so that
    /// a copy of the folder gets a different name.
    pub(super) fn job_name(&self) -> String {
        let place = self.out.canonicalize().unwrap_or_else(|_| self.out.clone());
        format!(
            "{}-{:.6}",
            self.label,
            blake3::hash(place.as_os_str().as_encoded_bytes()).to_hex()
        )
    }

    pub(super) fn write(&self) -> Result<()> {
        store::write_json(&self.folder().join(FILE), self)
    }

    /// The folder that holds the order and the tasks' logs.
    pub(super) fn folder(&self) -> PathBuf {
        self.out.join(SLURM)
    }
}
