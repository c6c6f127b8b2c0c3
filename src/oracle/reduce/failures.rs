//! Remembers failed edits. An edit that failed on a larger program nearly always fails again,
//! unless it cut the definition of a name that has since lost its uses.

use std::collections::HashMap;

use super::draft::{Draft, Edit};

/// For each range of an edit: the ids of two tokens that locate it, and its replacement.
type Key = Vec<(usize, Option<usize>, String)>;

#[derive(Default)]
pub struct Failures {
    /// Each failed edit, with the names that it would have left undefined.
    failed: HashMap<(bool, Key), Vec<String>>,
    /// For each token of the current parse, a number that it keeps from one parse to the next.
    identities: Vec<usize>,
    issued: usize,
}

impl Failures {
    /// Prepares for a parse with this many tokens.
    pub fn begin(&mut self, tokens: usize) {
        if self.identities.len() != tokens {
            self.identities = (self.issued..self.issued + tokens).collect();
            self.issued += tokens;
        }
    }

    /// Carries the token ids over to the next parse, which will be of this draft's text.
    pub fn carry_over(&mut self, draft: &Draft) {
        let mut identities = Vec::new();
        for (count, &identity) in draft.token_counts().zip(&self.identities) {
            identities.extend((count > 0).then_some(identity));
            identities.extend((1..count).map(|more| self.issued + more - 1));
            self.issued += count.saturating_sub(1);
        }
        self.identities = identities;
    }

    /// An edit has two keys: its first and last tokens, and its first token and the one after its
    /// end. Other edits seldom change both.
    fn keys(&self, draft: &Draft, edit: &Edit) -> [(bool, Key); 2] {
        [false, true].map(|is_by_next| {
            let parts = edit.iter().filter_map(|(range, text)| {
                let mut left = draft.left_in(range.clone());
                let first = left.next()?;
                let other = match is_by_next {
                    true => draft.left_in(range.end..self.identities.len()).next(),
                    false => left.next_back(),
                };
                Some((
                    self.identities[first],
                    other.map(|token| self.identities[token]),
                    text.clone(),
                ))
            });
            (is_by_next, parts.collect())
        })
    }

    pub fn add(&mut self, draft: &Draft, edit: &Edit) {
        let names = Vec::from_iter(draft.orphans(edit).into_iter().map(String::from));
        for key in self.keys(draft, edit) {
            self.failed.insert(key, names.clone());
        }
    }

    pub fn forget(&mut self, draft: &Draft, edit: &Edit) {
        for key in self.keys(draft, edit) {
            self.failed.remove(&key);
        }
    }

    pub fn rules_out(&self, draft: &Draft, edit: &Edit) -> bool {
        let mut earlier = self
            .keys(draft, edit)
            .into_iter()
            .filter_map(|key| self.failed.get(&key));
        earlier.any(|names| names.is_empty() || !draft.orphans(edit).is_empty())
    }
}
