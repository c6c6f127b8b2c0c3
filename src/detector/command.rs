//! Any analyser: it is given a folder with the sample, and prints an answer.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::{Detector, Request, Setting, Workspace, answer};
use crate::process::{self, Exit, Job};
use crate::record::detection::{DetectorInfo, Outcome, Response};
use crate::record::{file_hash, short_hash};
use crate::util::error::bad_input;

const OUTPUT_BYTES: usize = 16 << 20;

pub struct Analyser<'a> {
    program: PathBuf,
    arguments: &'a [String],
    timeout: Duration,
    setting: Setting<'a>,
    hash: String,
}

impl<'a> Analyser<'a> {
    pub fn new(command: &'a [String], timeout: Duration, setting: Setting<'a>) -> Result<Self> {
        let (name, folder) = (&command[0], &setting.suite.folder);
        let program = process::locate(name, folder)
            .ok_or_else(|| bad_input!("cannot find the detector `{name}`; install it, or give its path from the suite's folder"))?;
        let mut hashes = file_hash(&program)?;
        // Only the first argument: a later one may be a log that the command writes.
        if let Some(script) = command
            .get(1)
            .map(|word| folder.join(word))
            .filter(|path| path.is_file())
        {
            hashes += &file_hash(&script)?;
        }
        let hash = short_hash(blake3::hash(hashes.as_bytes()));
        Ok(Self {
            program,
            arguments: &command[1..],
            timeout,
            setting,
            hash,
        })
    }
}

impl Detector for Analyser<'_> {
    fn detect(&self, request: &Request) -> Result<Response> {
        let scratch = process::scratch()?;
        let folder =
            Workspace::with_sample(scratch.path(), request.sample, self.setting)?.crate_folder();
        let folder = folder.to_string_lossy();
        let mut job = Job::trusted(
            self.program.clone(),
            self.setting.suite.folder.clone(),
            self.timeout,
        );
        let filled = |word: &String| {
            word.replace("{trial}", &request.trial.to_string())
                .replace("{dir}", &folder)
                .into()
        };
        (job.args, job.output) = (self.arguments.iter().map(filled).collect(), OUTPUT_BYTES);
        let finished = job.run()?;
        let printed =
            String::from_utf8_lossy(&finished.stdout).replace(&format!("\"{folder}/"), "\"");
        // Many analysers exit with 1 when they have found something.
        Ok(match (answer::find(&printed), finished.exit) {
            (Some(json), Exit::Code(_)) => answer::from_json(&json),
            (None, Exit::Code(0)) => answer::from_text(&printed),
            _ => Response::unanswered(
                Outcome::Invalid,
                format!(
                    "the command failed ({})",
                    finished.describe().replace(&*folder, "{dir}")
                ),
            ),
        })
    }

    fn describe(&self, info: &mut DetectorInfo) {
        info.input_hash = Some(self.hash.clone());
    }
}
