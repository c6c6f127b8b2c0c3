//! A suite's file, with what the command line changes in it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{DetectionSuite, DeviceChoice, FuzzerSchema, MAX_SUITE_BYTES, Suite, detection, parse};
use crate::util::error::bad_input;
use crate::util::text;

#[derive(Clone, Serialize, Deserialize)]
pub struct SuiteFile {
    pub path: PathBuf,
    /// A copy of the contents, so that a queued Slurm task does not see later edits to the file.
    text: String,
    scale: Option<f64>,
    model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<DeviceChoice>,
}

impl SuiteFile {
    pub fn read(path: &Path, scale: Option<f64>, model: Option<String>) -> Result<Self> {
        let text = text::read(path, MAX_SUITE_BYTES)?;
        let folder = std::path::absolute(path)?.with_file_name("");
        Ok(Self {
            path: path.to_owned(),
            text,
            scale,
            model: model.map(|model| from_suite(model, &folder)),
            device: None,
        })
    }

    /// A suite that is in no file, as if it were `suite.toml` in the current folder.
    #[cfg(test)]
    pub fn of_text(text: &str) -> Self {
        Self {
            path: "suite.toml".into(),
            text: text.to_owned(),
            scale: None,
            model: None,
            device: None,
        }
    }

    /// `None` if it is a suite of fuzzers.
    pub fn detection_suite(&self) -> Result<Option<DetectionSuite>> {
        if !detection::is_one(&self.path, &self.text)? {
            return Ok(None);
        }
        let mut suite = DetectionSuite::parse(&self.path, &self.text)?;
        if let Some(model) = &self.model {
            suite.use_model(model)?;
        }
        if let Some(device) = self.device {
            let models = suite.detectors.iter_mut().filter_map(|row| row.model_mut());
            models.for_each(|choice| choice.move_to(device));
        }
        suite.scale = self.scale;
        Ok(Some(suite))
    }

    /// `schemas` are the kinds of fuzzer that a row may name.
    pub fn suite(&self, schemas: &[&FuzzerSchema]) -> Result<Suite> {
        if detection::is_one(&self.path, &self.text)? {
            return Err(bad_input!(
                "{} is a detection suite, and this needs a suite of fuzzers; use `clozebench run` and `clozebench compare`",
                self.path.display()
            ));
        }
        let mut suite = parse::suite(&self.path, &self.text, schemas)?;
        if let Some(model) = &self.model {
            suite.use_model(model)?;
        }
        if let Some(device) = self.device {
            let models = suite.fuzzers.iter_mut().filter_map(|row| row.model_mut());
            models.for_each(|choice| choice.move_to(device));
        }
        if let Some(scale) = self.scale {
            suite.scale_by(scale);
        }
        Ok(suite)
    }
}

/// Rewrites a path from the command line to be relative to the suite's folder.
fn from_suite(model: String, folder: &Path) -> String {
    let (Ok(path), Ok(folder)) = (Path::new(&model).canonicalize(), folder.canonicalize()) else {
        return model;
    };
    let common = folder
        .ancestors()
        .enumerate()
        .find_map(|(up, start)| Some((up, path.strip_prefix(start).ok()?)));
    common.map_or(model, |(up, rest)| {
        format!(
            "{}{}",
            if up == 0 {
                "./".into()
            } else {
                "../".repeat(up)
            },
            rest.display()
        )
    })
}
