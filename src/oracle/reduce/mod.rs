//! Shrinks a program by editing its syntax tree, while a predicate still holds.

mod chains;
mod draft;
mod edits;
mod failures;
mod repeats;
mod suspects;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::time::Instant;

use anyhow::{Result, anyhow};

use crate::language::rust::syntax::{self, ParsedFile};
use crate::record::{DEFAULT_EDITION, Program};
use crate::util::error::Interrupted;
use draft::{Draft, Edit};
use failures::Failures;
use repeats::Repeats;

const MAX_REQUIRED_GAIN: isize = 12;

type Holds<'a> = &'a (dyn Fn(&Program) -> Result<bool> + Sync);

/// `holds` must be true of `program`, and `hint` may name the items that cause the fault. The
/// result is the same for any number of `jobs`. At the `deadline`, or on Ctrl-C, the smallest
/// program so far is returned.
pub fn smallest(
    program: &Program,
    hint: &str,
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
        failures: Failures::default(),
        tried: HashSet::new(),
        streak: 0,
    };
    match search.run(hint) {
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
    failures: Failures,
    /// Hashes of the tokens of the programs for which `holds` was false.
    tried: HashSet<blake3::Hash>,
    /// How many edits have failed since the last successful one.
    streak: isize,
}

impl Search<'_> {
    fn run(&mut self, hint: &str) -> Result<()> {
        self.thin_out_repeats()?;
        let Ok(tidy) = ParsedFile::new(&self.best.text).map(|file| Draft::new(&file, true).text())
        else {
            return Ok(());
        };
        let tidy = self.best.with_text(tidy);
        // The first guess is tidied too, so if it succeeds the comments are not needed.
        self.is_tidy = self.round(&|file| suspects::all_others(file, hint))? || self.offer(tidy)?;
        self.round(&edits::cuts)?;
        // Nothing refers to a feature gate or an impl by name, so retry cutting every item.
        self.forget_failures_of(edits::items);
        while self.round(&edits::cuts)? {}
        (self.failures, self.streak) = (Failures::default(), 0);
        self.round(&edits::renamings)?;
        for index in (0..self.best.options.flags.len()).rev() {
            let mut plainer = self.best.clone();
            plainer.options.flags.remove(index);
            self.offer(plainer)?;
        }
        let mut plainer = self.best.clone();
        plainer.options.edition = DEFAULT_EDITION;
        self.offer(plainer).map(drop)
    }

    /// Bisects for the fewest repeats with which the fault stays.
    fn thin_out_repeats(&mut self) -> Result<()> {
        let start = self.best.clone();
        let repeats = Repeats::of(&start.text);
        let (mut removed, mut too_many) = (0, repeats.most());
        while removed + 1 < too_many {
            let count = removed.midpoint(too_many);
            match self.offer(start.with_text(repeats.without(count)))? {
                true => removed = count,
                false => too_many = count,
            }
        }
        Ok(())
    }

    fn offer(&mut self, program: Program) -> Result<bool> {
        let holds = program == self.best || self.test_all(std::slice::from_ref(&program))?[0];
        if holds {
            self.best = program;
        }
        Ok(holds)
    }

    fn forget_failures_of(&mut self, list: fn(&ParsedFile) -> Vec<Edit>) {
        if let Ok(file) = ParsedFile::new(&self.best.text) {
            let draft = Draft::new(&file, self.is_tidy);
            self.failures.begin(file.source.all().len());
            list(&file)
                .iter()
                .for_each(|edit| self.failures.forget(&draft, edit));
        }
    }

    /// Tries each edit from `list`, on top of those that succeeded. Returns whether any did.
    fn round(&mut self, list: &dyn Fn(&ParsedFile) -> Vec<Edit>) -> Result<bool> {
        let start = self.best.clone();
        let Ok(file) = ParsedFile::new(&start.text) else {
            return Ok(false);
        };
        let (edits, mut draft) = (list(&file), Draft::new(&file, self.is_tidy));
        self.failures.begin(file.source.all().len());
        // `queue` is taken from its end. An edit that failed and left a name undefined stays in
        // `waiting` until the uses of that name are gone.
        let (mut queue, mut waiting) = (Vec::from_iter(edits.iter().rev()), Vec::new());
        let mut errors = file.tree.errors;
        while !queue.is_empty() {
            // Each edit in a batch assumes that the ones before it will fail, as most do.
            let (mut batch, mut programs, mut place) = (Vec::new(), Vec::new(), queue.len());
            while batch.len() < self.jobs && place > 0 {
                self.check_time()?;
                place -= 1;
                if let Some((text, tokens, own_errors)) =
                    self.candidate(&draft, queue[place], errors)
                {
                    batch.push((place, tokens, own_errors));
                    programs.push(start.with_text(text));
                }
            }
            let mut found = None;
            for (index, holds) in self.test_all(&programs)?.into_iter().enumerate() {
                let (own_place, tokens, _) = batch[index];
                // Skip what a single job would never have tried, so that the result is the same for
                // any number of jobs.
                if self.tried.contains(&tokens) || !self.is_promising(&draft, queue[own_place]) {
                    continue;
                }
                if holds {
                    found = Some(index);
                    break;
                }
                self.tried.insert(tokens);
                self.streak += 1;
                self.failures.add(&draft, queue[own_place]);
                waiting
                    .extend(Some(queue[own_place]).filter(|edit| !draft.orphans(edit).is_empty()));
            }
            if let Some(index) = found {
                (place, _, errors) = batch[index];
                (draft, self.streak) = (draft.with(queue[place]), 0);
                self.best = programs.swap_remove(index);
            }
            queue.truncate(place);
            if found.is_some() {
                let freed =
                    Vec::from_iter(waiting.extract_if(.., |edit| draft.orphans(edit).is_empty()));
                queue.extend(freed.into_iter().rev());
            }
        }
        self.failures.carry_over(&draft);
        Ok(self.best != start)
    }

    /// The more edits fail in a row, the more bytes an edit must save to be worth a compile.
    fn is_promising(&self, draft: &Draft, edit: &Edit) -> bool {
        draft.gain(edit) > (self.streak / 2).min(MAX_REQUIRED_GAIN)
            && !self.failures.rules_out(draft, edit)
    }

    /// If an edit is worth a compile: the text after it, a hash of its tokens, and its syntax
    /// errors.
    fn candidate(
        &self,
        draft: &Draft,
        edit: &Edit,
        errors: usize,
    ) -> Option<(String, blake3::Hash, usize)> {
        if !self.is_promising(draft, edit) {
            return None;
        }
        let text = draft.with(edit).text();
        let own_errors = ParsedFile::new(&text).ok()?.tree.errors;
        let words = syntax::words(&text);
        let tokens = blake3::hash(words.join(" ").as_bytes());
        (own_errors <= errors && !words.is_empty() && !self.tried.contains(&tokens))
            .then_some((text, tokens, own_errors))
    }

    fn check_time(&self) -> Result<()> {
        match self
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
        {
            true => Err(Interrupted.into()),
            false => crate::util::interrupt::check(),
        }
    }

    fn test_all(&self, programs: &[Program]) -> Result<Vec<bool>> {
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
            answers.collect()
        })
    }
}
