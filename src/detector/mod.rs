//! What says whether a sample is vulnerable, and where: models, agents, commands, files and controls.

mod agent;
mod answer;
mod answers_file;
mod cargo;
mod command;
mod controls;
mod model;
mod prompt;
mod workspace;

use anyhow::Result;

use crate::corpus::dataset::Dataset;
use crate::model::Engine;
use crate::record::detection::{DetectorInfo, Response, Sample};
use crate::suite::{DetectionSuite, DetectorRow, DetectorSettings};
use crate::util::random::Stream;
pub use cargo::Cargo;
pub use workspace::Workspace;

pub trait Detector: Sync {
    /// A bad answer is an invalid `Response`. An error ends the trial.
    fn detect(&self, request: &Request) -> Result<Response>;

    /// How many samples it is asked about at once, in a run with so many `jobs`.
    fn workers(&self, jobs: usize) -> usize {
        jobs
    }

    /// Adds what the manifest is to say of it.
    fn describe(&self, info: &mut DetectorInfo);
}

pub struct Request<'a> {
    /// Only its `files` may be shown to what is being measured.
    pub sample: &'a Sample,
    pub trial: u32,
    pub stream: Stream,
}

/// What the detectors of a run share.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub suite: &'a DetectionSuite,
    pub dataset: &'a Dataset,
    pub cargo: &'a Cargo,
    pub jobs: usize,
}

/// Checks a row without a download or a request, and says what it uses.
pub fn check(row: &DetectorRow, setting: Setting) -> Result<String> {
    Ok(match &row.settings {
        DetectorSettings::Model(asking) => {
            let model = Engine::describe(&asking.choice, &setting.suite.folder)?;
            match &asking.agent {
                Some(limits) => format!("{model}, with a shell in {}", agent::confinement(limits)?),
                None => model,
            }
        }
        DetectorSettings::Command { command, .. } => {
            start(row, setting).map(|_| command.join(" "))?
        }
        DetectorSettings::Answers { path } => start(row, setting).map(|_| path.clone())?,
        DetectorSettings::Always {} | DetectorSettings::UnsafeLines {} => {
            "nothing: it is a control".into()
        }
    })
}

pub fn start<'a>(row: &'a DetectorRow, setting: Setting<'a>) -> Result<Box<dyn Detector + 'a>> {
    Ok(match &row.settings {
        DetectorSettings::Model(asking) => match model::start(asking, setting)? {
            Engine::Served(server) if let Some(limits) = &asking.agent => {
                Box::new(agent::Agent::new(server, asking.sampling, limits, setting)?)
            }
            engine => Box::new(model::OnePrompt { engine, asking }),
        },
        DetectorSettings::Command { command, timeout } => {
            Box::new(command::Analyser::new(command, *timeout, setting)?)
        }
        DetectorSettings::Answers { path } => {
            Box::new(answers_file::AnswersFile::read(path, setting)?)
        }
        DetectorSettings::Always {} => Box::new(controls::Always),
        DetectorSettings::UnsafeLines {} => Box::new(controls::UnsafeLines),
    })
}

/// What a manifest says of a row.
pub fn info(row: &DetectorRow, detector: &dyn Detector) -> DetectorInfo {
    let mut info = DetectorInfo {
        name: row.name.clone(),
        kind: row.kind.to_owned(),
        is_control: false,
        model: None,
        input_hash: None,
        confinement: None,
        role: row.role.clone(),
    };
    detector.describe(&mut info);
    info
}
