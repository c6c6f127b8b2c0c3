//! Seeds: where they come from, what their directives ask for, and which are left out.

mod archive;
pub mod dataset;
mod families;
mod folder;
mod github;
mod glacier;
mod markdown;
mod near_miss;

mod source;
pub mod stored;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::language::gleam;
use crate::language::rust::syntax;
use crate::record::{CompileOptions, Hole, LanguageId, Program, Skips, short_hash};
use crate::util::error::bad_input;
use crate::util::random::Stream;
use crate::util::{interrupt, text};
pub use archive::{Archive, official_source};
pub use families::Split;
pub use folder::{holds_ui_tests, is_in_crash_tests};
pub use near_miss::{NearMiss, Originals, StoredEdit};
pub use source::{is_built_in, origin};

pub const CRASH_TESTS: &str = "tests/crashes";
pub const CRASH_TEST_REASON: &str =
    "it comes from tests/crashes, which rustc's maintainers already know";

/// Larger than any test of rustc's.
const MAX_SEED_BYTES: usize = 8 << 20;
/// Excludes one rustc test that is twenty times the size of any other, as every program made from
/// it would be.
const STRESS_TEST_BYTES: usize = 1 << 20;
/// Where rustc's source has its UI tests: since release 1.68, and before it.
const UI_TESTS: [&str; 2] = ["tests/ui", "src/test/ui"];
const MAX_HOLES: usize = 100_000;
const TOO_DEEP: &str = "nested too deeply";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seed {
    /// The seed's path within its source, then `#revision` if the test has revisions.
    pub name: String,
    /// The program, without its directives and error annotations.
    #[serde(flatten)]
    pub program: Program,
    /// From `tests/crashes`, which rustc's maintainers ask fuzzers to leave alone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub crash_test: bool,
    /// For a mutant: where the original seed's holes now are, in the original's order.
    #[serde(skip)]
    pub original_holes: Option<Vec<Hole>>,
    /// Only corpora of Rust are stored.
    #[serde(skip)]
    pub language: LanguageId,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Corpus {
    pub seeds: Vec<Seed>,
    pub skipped: Skips,
    /// One for each seed that `setup bugs` made, whether or not that seed has been left out since.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub near_misses: Vec<NearMiss>,
    /// The `tests/crashes` that came with rustc's tests. They are not seeds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub crash_tests: Vec<Seed>,
}

/// The conventions that a source's files follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dialect {
    Plain,
    /// Edition 2015 unless a directive says otherwise, and some files are only parts of tests.
    RustcTests,
    Gleam,
}

impl Dialect {
    fn usual_in(language: LanguageId) -> Self {
        if language.is_rust() {
            Self::Plain
        } else {
            Self::Gleam
        }
    }

    fn language(self) -> LanguageId {
        if self == Self::Gleam {
            LanguageId::Gleam
        } else {
            LanguageId::Rust
        }
    }
}

impl Corpus {
    /// Reads and merges `sources` of Rust. Relative paths start at `base`.
    pub fn load(sources: &[String], base: &Path) -> Result<Self> {
        Self::load_in(LanguageId::Rust, sources, base)
    }

    pub fn load_in(language: LanguageId, sources: &[String], base: &Path) -> Result<Self> {
        // Parsing the largest seed takes seconds, and cannot poll for a signal.
        let (sources, base) = (sources.to_vec(), base.to_owned());
        interrupt::run_interruptibly(move || Self::merge(language, &sources, &base))
    }

    fn merge(language: LanguageId, sources: &[String], base: &Path) -> Result<Self> {
        let mut merged = Self::default();
        for name in sources {
            let mut corpus = source::read(name, base, language)?;
            if sources.len() > 1 {
                let seeds = corpus.seeds.iter_mut().map(|seed| &mut seed.name);
                let near_misses = corpus.near_misses.iter_mut().map(|own| &mut own.seed);
                seeds
                    .chain(near_misses)
                    .for_each(|own| *own = format!("{name}/{own}"));
            }
            // Two near misses of one program would give each other the answer.
            let earlier = Originals::of([&merged]);
            let repeated = corpus
                .near_misses
                .extract_if(.., |own| earlier.include(&own.original));
            let repeated = HashSet::<String>::from_iter(repeated.map(|own| own.seed));
            corpus.retain("second near miss of a program", |seed| {
                !repeated.contains(&seed.name)
            });
            merged.near_misses.append(&mut corpus.near_misses);
            merged.crash_tests.append(&mut corpus.crash_tests);
            merged.seeds.append(&mut corpus.seeds);
            for (reason, count) in corpus.skipped {
                *merged.skipped.entry(reason).or_default() += count;
            }
        }
        merged.drop_duplicates();
        merged.require_seeds_in(language, &sources.join(", "))?;
        Ok(merged)
    }

    /// A corpus of one program, an empty `main`.
    pub fn blank(language: LanguageId) -> Self {
        let mut corpus = Self::default();
        corpus.add_text(
            &language.file_name("blank"),
            language.facts().empty_program,
            Dialect::usual_in(language),
        );
        corpus
    }

    pub fn require_seeds(&self, source: &str) -> Result<()> {
        self.require_seeds_in(LanguageId::Rust, source)
    }

    pub fn require_seeds_in(&self, language: LanguageId, source: &str) -> Result<()> {
        if !self.seeds.is_empty() {
            return Ok(());
        }
        let skips: Vec<String> = self
            .skipped
            .iter()
            .map(|(reason, count)| match &**reason {
                TOO_DEEP => format!(
                    "{count} {reason}, past the limit of {} levels",
                    syntax::MAX_DEPTH
                ),
                _ => format!("{count} {reason}"),
            })
            .collect();
        let why = if skips.is_empty() {
            format!("no {} program found", language.title())
        } else {
            skips.join("; ")
        };
        Err(bad_input!(
            "{source} has no usable seed ({why}); name a source with .{} files that can be compiled alone",
            language.extension()
        ))
    }

    /// Keeps `size` seeds, in their order.
    pub fn sample(&mut self, size: usize, stream: Stream) {
        let mut keep: Vec<bool> = (0..self.seeds.len()).map(|index| index < size).collect();
        keep.shuffle(&mut stream.rng());
        let mut keep = keep.into_iter();
        self.retain("not in the sample", |_| keep.next() == Some(true));
    }

    pub fn retain(&mut self, reason: &str, keep: impl FnMut(&Seed) -> bool) {
        let before = self.seeds.len();
        self.seeds.retain(keep);
        (self.seeds.len()..before).for_each(|_| self.skip(reason));
    }

    pub fn hash(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for seed in &self.seeds {
            hasher.update(seed.program.hash().as_bytes());
        }
        short_hash(hasher.finalize())
    }

    pub fn skip(&mut self, reason: &str) {
        *self.skipped.entry(reason.to_owned()).or_default() += 1;
    }

    fn add_file(&mut self, name: &str, bytes: &[u8], dialect: Dialect) {
        if bytes.len() > MAX_SEED_BYTES {
            return self.skip("over the size limit of 8 MiB");
        }
        if dialect == Dialect::RustcTests && bytes.len() > STRESS_TEST_BYTES {
            return self.skip("stress test of over 1 MiB");
        }
        if dialect == Dialect::RustcTests && name.split('/').any(|folder| folder == "auxiliary") {
            return self.skip("helper crate of a test");
        }
        match text::decode(bytes) {
            Ok(text) => self.add_text(name, &text, dialect),
            Err(_) => self.skip("not UTF-8"),
        }
    }

    fn add_text(&mut self, name: &str, text: &str, dialect: Dialect) {
        let edition = if dialect == Dialect::RustcTests {
            2015
        } else {
            crate::record::DEFAULT_EDITION
        };
        let language = dialect.language();
        let revisions = language.revisions(text, edition);
        let text = language.without_directives(text);
        let words = language.words(&text);
        let flaw = if words.is_empty() {
            Some("no code")
        } else if dialect == Dialect::RustcTests && reads_other_files(&words) {
            Some("needs another file")
        } else if dialect == Dialect::Gleam && gleam::imports_a_module(&words) {
            Some("imports another module")
        } else {
            match language.holes(&text) {
                Err(_) => Some(TOO_DEEP),
                Ok(holes) => (holes.len() > MAX_HOLES).then_some("over the limit of 100,000 holes"),
            }
        };
        for revision in revisions {
            match revision
                .ignored
                .first()
                .map(|ignored| ignored.reason)
                .or(flaw)
            {
                Some(reason) => self.skip(reason),
                None => self.seeds.push(Seed {
                    name: revision
                        .name
                        .map_or_else(|| name.to_owned(), |revision| format!("{name}#{revision}")),
                    program: Program {
                        text: text.clone(),
                        options: revision.options,
                    },
                    crash_test: false,
                    original_holes: None,
                    language,
                }),
            }
        }
    }

    /// Seeds that differ only in layout and comments are the same to the compiler.
    fn drop_duplicates(&mut self) {
        let mut seen: HashSet<(blake3::Hash, CompileOptions)> = HashSet::new();
        self.retain("duplicate", |seed| {
            seen.insert((
                code_hash(seed.language, &seed.program.text),
                seed.program.options.clone(),
            ))
        });
    }
}

fn code_hash(language: LanguageId, text: &str) -> blake3::Hash {
    blake3::hash(language.words(text).join("\0").as_bytes())
}

fn reads_other_files(words: &[&str]) -> bool {
    words.windows(3).any(|window| {
        matches!(
            window,
            ["mod", _, ";"] | ["include" | "include_str" | "include_bytes", "!", _]
        )
    })
}
