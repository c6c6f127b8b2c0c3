//! Remembers what became of the programs that reductions have tried. It changes no result.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;

use super::symptom::Symptom;
use super::target::Target;
use super::tracing::TracedRun;

const MOST_REMEMBERED: usize = 1 << 14;

/// Reductions of one bug soon meet the same programs.
#[derive(Default)]
pub struct Tried {
    pub has_symptom: Memo<(Symptom, blake3::Hash), bool>,
    pub traced: Memo<(Target, blake3::Hash), TracedRun>,
}

impl Tried {
    pub fn clear(&self) {
        self.has_symptom.lock().clear();
        self.traced.lock().clear();
    }
}

pub struct Memo<Key, Answer>(Mutex<HashMap<Key, Answer>>);

impl<Key, Answer> Default for Memo<Key, Answer> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Key: Eq + Hash, Answer: Clone> Memo<Key, Answer> {
    fn lock(&self) -> MutexGuard<'_, HashMap<Key, Answer>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, key: Key, find_out: impl FnOnce() -> Result<Answer>) -> Result<Answer> {
        if let Some(answer) = self.lock().get(&key) {
            return Ok(answer.clone());
        }
        let (answer, mut known) = (find_out()?, self.lock());
        if known.len() >= MOST_REMEMBERED {
            known.clear();
        }
        known.insert(key, answer.clone());
        Ok(answer)
    }
}
