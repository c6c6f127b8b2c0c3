//! Shrinks a program on its syntax tree, while something holds of it.

mod draft;
mod edits;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::time::Instant;

use anyhow::{Result, anyhow};

use crate::error::Interrupted;
use crate::record::{DEFAULT_EDITION, Program};
use crate::syntax::ParsedFile;
use draft::{Draft, Edit};

type Holds<'a> = &'a (dyn Fn(&Program) -> Result<bool> + Sync);

/// `holds` must be true of `program`. The result is the same for any number of `jobs`. At the
/// `deadline`, or on Ctrl-C, it is the smallest so far.
pub fn smallest(
    program: &Program,
    holds: Holds,
    jobs: usize,
    deadline: Option<Instant>,
) -> Result<Program> {
    let mut search = Search {
        best: program.clone(),
        holds,
        jobs,
        deadline,
        is_tidy: true,
        failed: HashSet::new(),
    };
    match search.run() {
        Err(error) if !error.is::<Interrupted>() => Err(error),
        _ => Ok(search.best),
    }
}

struct Search<'a> {
    best: Program,
    holds: Holds<'a>,
    jobs: usize,
    deadline: Option<Instant>,
    /// False if the fault depends on a comment, or on the layout.
    is_tidy: bool,
    /// Edits that are not worth another compile, by [`Draft::key`].
    failed: HashSet<u64>,
}

impl Search<'_> {
    fn run(&mut self) -> Result<()> {
        let Ok(file) = ParsedFile::new(&self.best.text) else {
            return Ok(());
        };
        let tidy = self.best.with_text(Draft::new(&file.source, true).text());
        self.is_tidy = self.offer(tidy)?;
        while self.round(edits::cuts)? {}
        self.round(edits::renamings)?;
        for index in (0..self.best.options.flags.len()).rev() {
            let mut plainer = self.best.clone();
            plainer.options.flags.remove(index);
            self.offer(plainer)?;
        }
        let mut plainer = self.best.clone();
        plainer.options.edition = DEFAULT_EDITION;
        self.offer(plainer).map(drop)
    }

    fn offer(&mut self, program: Program) -> Result<bool> {
        let holds = program == self.best
            || self
                .first_that_holds(std::slice::from_ref(&program))?
                .is_some();
        if holds {
            self.best = program;
        }
        Ok(holds)
    }

    /// Tries each edit of one parse, on top of those that held. Says whether any did.
    fn round(&mut self, list: fn(&ParsedFile) -> Vec<Edit>) -> Result<bool> {
        let start = self.best.clone();
        let Ok(file) = ParsedFile::new(&start.text) else {
            return Ok(false);
        };
        let (edits, mut draft) = (list(&file), Draft::new(&file.source, self.is_tidy));
        let (mut next, mut errors) = (0, file.tree.errors);
        while next < edits.len() {
            // Each of a batch takes it that those before it will fail, as most do.
            let (mut batch, mut programs) = (Vec::new(), Vec::new());
            while batch.len() < self.jobs
                && let Some(edit) = edits.get(next)
            {
                self.check_time()?;
                next += 1;
                let key = draft.key(edit).filter(|key| {
                    !self.failed.contains(key) && batch.iter().all(|(_, other, _)| other != key)
                });
                let Some(key) = key else { continue };
                let text = draft.with(edit).text();
                let own_errors = ParsedFile::new(&text).map_or(usize::MAX, |file| file.tree.errors);
                // A program that parses is kept so. One that does not has only tokens to go by.
                if own_errors == 0 || errors > 0 {
                    batch.push((next, key, own_errors));
                    programs.push(start.with_text(text));
                }
            }
            let found = self.first_that_holds(&programs)?;
            self.failed.extend(
                batch[..found.unwrap_or(batch.len())]
                    .iter()
                    .map(|(_, key, _)| key),
            );
            if let Some(index) = found {
                (next, _, errors) = batch[index];
                draft = draft.with(&edits[next - 1]);
                self.best = programs.swap_remove(index);
            }
        }
        Ok(self.best != start)
    }

    fn check_time(&self) -> Result<()> {
        match self
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
        {
            true => Err(Interrupted.into()),
            false => crate::interrupt::check(),
        }
    }

    fn first_that_holds(&self, programs: &[Program]) -> Result<Option<usize>> {
        self.check_time()?;
        let holds = self.holds;
        std::thread::scope(|scope| {
            let tries: Vec<_> = programs
                .iter()
                .map(|program| scope.spawn(move || holds(program)))
                .collect();
            let answers = tries.into_iter().map(|tried| {
                tried
                    .join()
                    .map_err(|_| anyhow!("a compile's thread panicked"))?
            });
            Ok(answers
                .collect::<Result<Vec<bool>>>()?
                .iter()
                .position(|&holds| holds))
        })
    }
}
