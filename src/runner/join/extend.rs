//! Begins a run with the trials of a smaller one, so that only what is missing has to be run.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::conflicts::{self, reads_seeds};
use super::{Source, note_source, program_limit, row_named, take_trials};
use crate::record::{Budget, LineTable, Manifest};
use crate::runner::resume::{self, refusal};
use crate::store::{Store, extension};
use crate::suite::Suite;
use crate::util::error::bad_input;

/// Checks that `suite` only adds to the run in `base`. Returns the number of jobs to use, as
/// [`resume::check_suite`] does.
pub fn check_extension(suite: &Suite, jobs: Option<usize>, base: &Path) -> Result<Option<usize>> {
    let (was, out) = (Store::open(base)?.manifest, extension::folder(base));
    if was.suite.budget == Budget::UntilStopped {
        return Err(bad_input!(
            "the run in {} has no end, so it cannot be extended; go on with it by --resume",
            base.display()
        ));
    }
    let is = suite.resolved()?;
    let mut found = conflicts::in_suites([&was.suite, &is], reads_seeds(&was));
    let has_grown = has_grown(was.suite.budget, is.budget);
    if !has_grown {
        found.push(format!(
            "`budget` was {} and is {}, but can only grow",
            was.suite.budget, is.budget
        ));
    }
    if is.trials < was.trials {
        found.push(format!(
            "`trials` was {} and is {}, but can only grow",
            was.trials, is.trials
        ));
    }
    for (info, settings) in was
        .fuzzers
        .iter()
        .zip(&was.suite.rows)
        .filter(|(info, _)| info.installed)
    {
        let name = &info.name;
        let Some(row) = suite.fuzzers.iter().find(|row| row.name == *name) else {
            found.push(format!("the row `{name}` is gone"));
            continue;
        };
        found.extend(conflicts::in_settings([settings, &row.resolved()?])?);
        let limit = program_limit(was.suite.budget, info.max_programs);
        if has_grown && program_limit(is.budget, row.max_programs) < limit {
            found.push(format!("`{name}.max_programs` is lower than it was"));
        }
        if row.trials(is.trials.max(was.trials)) < info.trials(was.trials) {
            found.push(format!("`{name}.max_trials` is lower than it was"));
        }
    }
    match found.is_empty() {
        true => resume::jobs_to_go_on_with(&was, jobs, &out),
        false => Err(refusal(&out, &found.join("; "))),
    }
}

/// Whether the budget is of the same kind, and no smaller.
fn has_grown(was: Budget, is: Budget) -> bool {
    match (was, is) {
        (Budget::Programs(was), Budget::Programs(is)) => was <= is,
        (Budget::Time(was), Budget::Time(is)) | (Budget::Cpu(was), Budget::Cpu(is)) => was <= is,
        _ => false,
    }
}

/// An extension that has no manifest yet.
pub struct Extension {
    /// The run that it extends.
    pub base: Store,
    out: PathBuf,
}

impl Extension {
    /// `None` unless `out` is the folder of an extension that has not begun.
    pub fn to_begin_in(out: &Path) -> Result<Option<Self>> {
        let base = extension::extended_by(out).filter(|_| !Store::is_at(out));
        Ok(base.map(Store::open).transpose()?.map(|base| Self {
            base,
            out: out.to_owned(),
        }))
    }

    /// Creates the run that `manifest` describes, with the trials of the base, and with those of an
    /// earlier attempt that still fit it.
    pub fn create(&self, mut manifest: Manifest, lines: Option<LineTable>) -> Result<Store> {
        let base = &self.base;
        let mut found = conflicts::in_inputs(&base.manifest, &manifest);
        for row in &manifest.fuzzers {
            found.extend(conflicts::in_row(base, &manifest, &row.name)?);
        }
        if !found.is_empty() {
            return Err(refusal(&self.out, &found.join("; ")));
        }
        let mut sources = vec![Source {
            store: base,
            unusable_rows: Vec::new(),
        }];
        let attempt = extension::earlier_attempt(base.root())?;
        if let Some(attempt) = &attempt {
            sources.extend(usable_part(attempt, &manifest)?);
        }
        for source in &sources {
            note_source(&mut manifest, &source.store.manifest);
        }
        let store = Store::create_with(&self.out, manifest, lines, |store| {
            take_trials(store, &sources, true).map(drop)
        })?;
        extension::forget_earlier_attempt(base.root()).map(|()| store)
    }
}

/// The suite may have been mended since the `attempt` failed, so only some of its rows may fit.
fn usable_part<'a>(attempt: &'a Store, is: &Manifest) -> Result<Option<Source<'a>>> {
    let was = &attempt.manifest;
    let is_alike = conflicts::in_suites([&was.suite, &is.suite], reads_seeds(was)).is_empty()
        && conflicts::in_inputs(was, is).is_empty()
        && has_grown(was.suite.budget, is.suite.budget);
    let mut unusable_rows = Vec::new();
    for row in &was.fuzzers {
        let fits_the_budget = row_named(is, &row.name).is_some_and(|(_, new)| {
            program_limit(was.suite.budget, row.max_programs)
                <= program_limit(is.suite.budget, new.max_programs)
        });
        if !fits_the_budget || !conflicts::in_row(attempt, is, &row.name)?.is_empty() {
            unusable_rows.push(row.name.clone());
        }
    }
    Ok(is_alike.then_some(Source {
        store: attempt,
        unusable_rows,
    }))
}
