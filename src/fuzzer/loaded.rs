//! Loads each row's model and finds its tool up front, so that no trial's time includes that.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::{FuzzerContext, Host, NamedFile, Pace, ProgramQueue, ToolHashes, registry};
use crate::model::Engine;
use crate::record::FuzzerInfo;
use crate::suite::{Filling, FuzzerRow, ModelChoice};

/// A row with its model loaded and its tool found.
pub struct LoadedFuzzer<'a> {
    pub row: &'a FuzzerRow,
    pub engine: Option<Engine>,
    is_installed: bool,
    host: Host<'a>,
}

impl<'a> LoadedFuzzer<'a> {
    /// Rows that name the same model on the same device share one copy of it.
    pub fn all(rows: &'a [FuzzerRow], folder: &'a Path, threads: usize) -> Result<Vec<Self>> {
        let mut all: Vec<Self> = Vec::new();
        for row in rows {
            let load = |(choice, filling): (&ModelChoice, &Filling)| {
                let earlier = all
                    .iter()
                    .find(|earlier| earlier.row.model() == Some(choice));
                let engine = match earlier.and_then(|earlier| earlier.engine.clone()) {
                    Some(engine @ Engine::Local(_)) => engine,
                    // A server may take one row's settings and refuse another's.
                    _ => Engine::start(choice, filling.sampling, folder, threads)?,
                };
                // Settings that do not suit the model are refused now, not in the first trial.
                engine.filler(filling).map(|_| engine)
            };
            let engine = row.settings.model().map(load).transpose()?;
            all.push(Self {
                row,
                engine,
                is_installed: registry::check(row, folder, None)?.is_some(),
                host: Host {
                    row: &row.name,
                    folder,
                    compiler_release: None,
                },
            });
        }
        Ok(all)
    }

    pub fn start<'b>(
        &'b self,
        context: &'b FuzzerContext,
        trial: u32,
        pace: &'b Arc<Pace>,
    ) -> Result<ProgramQueue<'b>> {
        let trial = context.for_trial(
            self.row.stream_name(),
            trial,
            self.engine.as_ref(),
            pace,
            self.host,
        );
        Ok(ProgramQueue::new(
            registry::backend_of(self.row).start(trial)?,
            Arc::clone(pace),
        ))
    }

    /// The feature gates that the fuzzer may turn on.
    pub fn gates(&self) -> Vec<&'static str> {
        registry::backend_of(self.row).gates()
    }

    pub fn named_files(&self) -> Vec<NamedFile> {
        registry::backend_of(self.row).named_files(&self.host)
    }

    /// The row's entry in the manifest. `corpus` and `mutants` are left for the caller to fill in.
    pub fn info(&self) -> Result<FuzzerInfo> {
        let hashes = match self.is_installed {
            true => registry::backend_of(self.row).hashes(&self.host)?,
            false => ToolHashes::default(),
        };
        Ok(FuzzerInfo {
            name: self.row.name.clone(),
            kind: self.row.kind.to_owned(),
            installed: self.is_installed,
            max_programs: self.row.max_programs,
            max_trials: self.row.max_trials,
            role: self.row.role.clone(),
            corpus: None,
            mutants: None,
            model: self.engine.as_ref().map(|engine| engine.info().clone()),
            script_hashes: hashes.scripts,
            tool_hash: hashes.executable,
        })
    }
}
