//! Labelled crates, some vulnerable and some patched, from a folder in RustMizan's format or from the
//! binary.

mod audit;
mod embedded;
mod mizan;
mod neutral;
mod package;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use rand::seq::SliceRandom;

use crate::process::resolve;
use crate::record::detection::{Answer, DatasetInfo, Level, Mutation, Protocol, Sample, Split};
use crate::record::{file_hash, short_hash};
use crate::suite::{DetectionSuite, EMBEDDED_DATASET, scaled};
use crate::util::choice::Choice;
use crate::util::error::bad_input;
use crate::util::random::Stream;
pub use audit::labelled_item;
pub use package::Package;

pub struct Dataset {
    pub info: DatasetInfo,
    /// Those that the suite uses, in the data set's order.
    pub variants: Vec<Variant>,
    /// The ids of those that it does not use.
    pub unused: BTreeSet<String>,
    /// The `Cargo.lock` that pins the samples' dependencies.
    pub lock: Option<PathBuf>,
}

/// An advisory's code at one level, vulnerable or patched.
pub struct Variant {
    pub id: String,
    pub advisory: String,
    pub level: Level,
    pub labels: Answer,
    pub package: Package,
}

/// What a source of variants gives.
struct Loaded {
    variants: Vec<Variant>,
    unused: BTreeSet<String>,
    credit: String,
    lock: Option<PathBuf>,
}

impl Dataset {
    pub fn load(suite: &DetectionSuite) -> Result<Self> {
        let mut loaded = match suite.dataset.trim().eq_ignore_ascii_case(EMBEDDED_DATASET) {
            true => embedded::load(),
            false => mizan::load(&resolve(&suite.dataset, &suite.folder), &suite.levels)?,
        };
        loaded.keep(|variant| suite.levels.contains(&variant.level));
        if loaded.variants.is_empty() {
            let levels = Vec::from_iter(suite.levels.iter().map(|level| level.name()));
            return Err(bad_input!(
                "the data set {} has no sample at the level {}; change `detection.levels`",
                suite.dataset,
                levels.join(" or ")
            ));
        }
        if let Some(scale) = suite.scale {
            let advisories = BTreeSet::from_iter(
                loaded
                    .variants
                    .iter()
                    .map(|variant| variant.advisory.clone()),
            );
            let mut advisories = Vec::from_iter(advisories);
            advisories.shuffle(&mut Stream::new(suite.seed).named("advisories").rng());
            advisories.truncate(scaled(advisories.len() as u64, scale) as usize);
            loaded.keep(|variant| advisories.contains(&variant.advisory));
        }
        let Loaded {
            mut variants,
            unused,
            credit,
            lock,
        } = loaded;
        let mut label_problems = Vec::new();
        for variant in &mut variants {
            if suite.protocol == Protocol::LeakFree {
                neutral::hide_names(variant)?;
            }
            label_problems.extend(audit::fit_labels(variant, suite.protocol));
        }
        let mut hasher = blake3::Hasher::new();
        for variant in &variants {
            let Variant {
                id,
                advisory,
                labels,
                package,
                ..
            } = variant;
            serde_json::to_writer(&mut hasher, &(id, advisory, labels, package.shown_files()))?;
            package.hash_support(&mut hasher)?;
        }
        if let Some(lock) = &lock {
            hasher.update(file_hash(lock)?.as_bytes());
        }
        let info = DatasetInfo {
            source: suite.dataset.clone(),
            hash: short_hash(hasher.finalize()),
            credit,
            duplicates: audit::duplicates(&variants),
            label_problems,
        };
        Ok(Self {
            info,
            variants,
            unused,
            lock,
        })
    }

    pub fn variant(&self, id: &str) -> Option<&Variant> {
        self.variants.iter().find(|variant| variant.id == id)
    }

    /// The variants of each advisory and level: as a rule, a vulnerable and a patched one.
    pub fn counterparts(&self) -> Vec<Vec<&Variant>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for variant in &self.variants {
            groups
                .entry((&variant.advisory, variant.level))
                .or_default()
                .push(variant);
        }
        groups.into_values().collect()
    }
}

impl Loaded {
    fn keep(&mut self, is_used: impl Fn(&Variant) -> bool) {
        let unused = self.variants.extract_if(.., |variant| !is_used(variant));
        self.unused.extend(unused.map(|variant| variant.id));
    }
}

impl Variant {
    /// The sample before any mutation.
    pub fn sample(&self, split: Split) -> Sample {
        Sample {
            id: self.id.clone(),
            alias: alias_of(&self.id),
            advisory: self.advisory.clone(),
            level: self.level,
            split,
            files: self.package.shown_files(),
            labels: self.labels.clone(),
            mutation: Mutation::default(),
        }
    }
}

pub fn alias_of(id: &str) -> String {
    format!("{:.12}", blake3::hash(id.as_bytes()).to_hex())
}
