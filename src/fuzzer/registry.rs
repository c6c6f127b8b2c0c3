//! The registry of fuzzer kinds: the built-in kinds, and any added through `main_with`.

use std::any::Any;
use std::collections::HashSet;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;

use super::{Backend, GenerateFlags, Host};
use crate::suite::{FuzzerRow, FuzzerSchema, FuzzerSettings};

static ENTRIES: OnceLock<Vec<Entry>> = OnceLock::new();

pub struct Entry {
    pub schema: FuzzerSchema,
    /// One line of help.
    pub summary: Option<&'static str>,
    /// Installation instructions, if this is a known tool that the user installs separately.
    pub(super) how_to_install: Option<String>,
    defaults: Box<dyn Backend>,
    /// Downcasts a row's type-erased settings to this kind's backend.
    as_backend: fn(&dyn Any) -> Option<&dyn Backend>,
}

impl Entry {
    /// `keys` are the suite keys that the kind's [`FuzzerSettings::read`] reads.
    pub(super) fn new<B: Backend + Clone>(
        name: &'static str,
        summary: &'static str,
        keys: &[&'static str],
        defaults: B,
    ) -> Self {
        Self {
            schema: FuzzerSchema {
                name,
                keys: keys.to_vec(),
                defaults: Box::new(defaults.clone()),
            },
            summary: Some(summary),
            how_to_install: None,
            defaults: Box::new(defaults),
            as_backend: |settings| Some(settings.downcast_ref::<B>()?),
        }
    }

    /// A row of this kind for `clozebench generate`. Flags that the kind does not use stay in
    /// `flags`.
    pub fn row_from_flags(&self, flags: &mut GenerateFlags) -> Result<FuzzerRow> {
        let mut backend = dyn_clone::clone_box(&*self.defaults);
        backend.take_flags(flags)?;
        Ok(FuzzerRow {
            settings: backend as Box<dyn FuzzerSettings>,
            ..FuzzerRow::new(&self.schema)
        })
    }

    /// For a tool that is installed separately: its path, or else how to install it.
    pub fn installation(&self, folder: &Path) -> Option<Result<String, String>> {
        let cure = self.how_to_install.clone()?;
        let found = self.defaults.check(&Host {
            row: self.schema.name,
            folder,
            compiler_release: None,
        });
        Some(found.ok().flatten().ok_or(cure))
    }
}

pub fn entries() -> &'static [Entry] {
    ENTRIES.get_or_init(super::built_in)
}

/// The schema of every kind, for parsing a suite.
pub fn schemas() -> Vec<&'static FuzzerSchema> {
    entries().iter().map(|entry| &entry.schema).collect()
}

/// Looks up a kind by name, ignoring case.
pub fn named(kind: &str) -> Option<&'static Entry> {
    entries()
        .iter()
        .find(|entry| entry.schema.name.eq_ignore_ascii_case(kind.trim()))
}

/// Adds kinds to the built-in ones.
///
/// # Panics
///
/// If two kinds have one name, or if the registry is already in use.
pub fn add(added: impl IntoIterator<Item = Entry>) {
    let mut all = super::built_in();
    all.extend(added);
    let mut names = HashSet::new();
    for name in all.iter().map(|entry| entry.schema.name) {
        assert!(
            names.insert(name.to_lowercase()),
            "there is already a kind `{name}`; choose another name"
        );
    }
    assert!(ENTRIES.set(all).is_ok(), "`main_with` is called twice");
}

/// See [`Backend::check`].
pub fn check(
    row: &FuzzerRow,
    folder: &Path,
    compiler_release: Option<&str>,
) -> Result<Option<String>> {
    backend_of(row).check(&Host {
        row: &row.name,
        folder,
        compiler_release,
    })
}

pub(super) fn backend_of(row: &FuzzerRow) -> &dyn Backend {
    let entry = entries().iter().find(|entry| entry.schema.name == row.kind);
    entry
        .and_then(|entry| (entry.as_backend)(&*row.settings))
        .expect("a row's settings are a copy of its entry's defaults")
}
