//! What a corpus knows of its near misses. It is kept apart from the seeds, which are all that a
//! fuzzer is given.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Corpus, Seed, code_hash};
use crate::record::{EditFamily, LanguageId, Program, TargetPart};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NearMiss {
    /// The name of the seed that no longer crashes.
    pub seed: String,
    /// The name of the crashing program in its source.
    pub origin: String,
    pub original: Program,
    /// The original's, on the compiler that the corpus was made with.
    pub signature: String,
    pub part: TargetPart,
    pub family: EditFamily,
    /// They turn the original into the seed. Each one alone takes the crash away.
    pub edits: Vec<StoredEdit>,
}

/// The bytes of the original from `start` to `end` give way to `text`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredEdit {
    pub start: usize,
    pub end: usize,
    pub text: String,
}

/// The code of the programs that near misses were made from.
pub struct Originals(HashSet<blake3::Hash>);

impl Originals {
    pub fn of<'a>(corpora: impl IntoIterator<Item = &'a Corpus>) -> Self {
        let near_misses = corpora.into_iter().flat_map(|corpus| &corpus.near_misses);
        Self(
            near_misses
                .map(|own| code_hash(LanguageId::Rust, &own.original.text))
                .collect(),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn include(&self, program: &Program) -> bool {
        !self.is_empty() && self.0.contains(&code_hash(LanguageId::Rust, &program.text))
    }
}

impl Corpus {
    /// Some of `tests/crashes` are a test of `tests/ui` under other flags. Models are trained on
    /// those tests, so such a crash cannot be kept from them.
    pub fn drop_copies_of(&mut self, tests: &[Seed]) {
        let tests = HashSet::<_>::from_iter(
            tests
                .iter()
                .map(|test| code_hash(LanguageId::Rust, &test.program.text)),
        );
        self.retain("also one of the ordinary tests", |crash| {
            !tests.contains(&code_hash(LanguageId::Rust, &crash.program.text))
        });
    }

    pub fn keep_targets_of(&mut self, part: TargetPart) {
        let others = self.near_misses.iter().filter(|own| own.part != part);
        let others = HashSet::<String>::from_iter(others.map(|own| own.seed.clone()));
        self.retain("near miss of a target in the other part", |seed| {
            !others.contains(&seed.name)
        });
    }
}
