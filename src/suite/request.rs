//! A suite's file, with what the command line changes in it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{MAX_SUITE_BYTES, Suite, parse};
use crate::text;

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub path: PathBuf,
    /// A task that starts tomorrow must not see today's edits to the file.
    text: String,
    scale: Option<f64>,
    model: Option<String>,
}

impl Request {
    pub fn read(path: &Path, scale: Option<f64>, model: Option<String>) -> Result<Self> {
        let text = text::read(path, MAX_SUITE_BYTES)?;
        let folder = std::path::absolute(path)?.with_file_name("");
        Ok(Self {
            path: path.to_owned(),
            text,
            scale,
            model: model.map(|model| from_suite(model, &folder)),
        })
    }

    pub fn suite(&self) -> Result<Suite> {
        let mut suite = parse::suite(&self.path, &self.text)?;
        if let Some(model) = &self.model {
            suite.use_model(model)?;
        }
        if let Some(scale) = self.scale {
            suite.scale_by(scale);
        }
        Ok(suite)
    }
}

/// A path from the command line, as the suite would spell it.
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
