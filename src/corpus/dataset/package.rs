//! A sample's crate, in a form that can be built in any folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use toml::{Table, Value};

use crate::record::detection::{CARGO_TOML, Files};
use crate::util::error::bad_input;
use crate::util::text;

const FILE_BYTES: u64 = 16 << 20;
const CRATE_BYTES: usize = 256 << 20;

#[derive(Default)]
pub struct Package {
    pub manifest: Table,
    /// Its Rust files.
    pub files: Files,
    /// What else it needs to build, by path from its root: files that its code names, and under
    /// `../deps/` its path dependencies. Each is read when it is needed.
    pub support: BTreeMap<String, Support>,
}

pub enum Support {
    Copy(PathBuf),
    Manifest(String),
}

impl Package {
    /// `dataset` is the folder that its path dependencies must lie in.
    pub(super) fn read(folder: &Path, dataset: &Path) -> Result<Self> {
        let mut package = Self {
            manifest: read_manifest(folder)?,
            ..Self::default()
        };
        let (rust, others): (Vec<_>, Vec<_>) = files_in(folder)?
            .into_iter()
            .partition(|(name, _)| name.ends_with(".rs"));
        let mut bytes = 0;
        for (name, path) in rust {
            let text = text::read(&path, FILE_BYTES)?;
            bytes += text.len();
            if bytes > CRATE_BYTES {
                return Err(bad_input!(
                    "{} has over 256 MiB of Rust; use a smaller sample",
                    folder.display()
                ));
            }
            package.files.insert(name, text);
        }
        // A README or a change log could tell the label, so only what the code may include is kept.
        for (name, path) in others {
            let is_nested_manifest = name.ends_with("/Cargo.toml");
            if name != CARGO_TOML
                && (is_nested_manifest
                    || package.files.values().any(|text| names_file(text, &name)))
            {
                package.support.insert(name, Support::Copy(path));
            }
        }
        let mut dependencies = Dependencies {
            dataset: dataset.canonicalize()?,
            folders: Vec::new(),
        };
        dependencies.relocate(&mut package.manifest, folder, "../deps")?;
        let mut done = 0;
        while let Some(folder) = dependencies.folders.get(done).cloned() {
            done += 1;
            let (mut manifest, place) = (read_manifest(&folder)?, |name: &str| {
                format!("../deps/{done}/{name}")
            });
            dependencies.relocate(&mut manifest, &folder, "..")?;
            let files = files_in(&folder)?;
            let rust = files.iter().filter(|(name, _)| name.ends_with(".rs"));
            let code =
                Vec::from_iter(rust.filter_map(|(_, path)| text::read(path, FILE_BYTES).ok()));
            // A build script may put a C file's name together, so only documents are left out.
            let is_document =
                |name: &str| name.to_lowercase().ends_with(".md") || !name.contains(['.', '/']);
            let files = files
                .iter()
                .filter(|(name, _)| {
                    !is_document(name) || code.iter().any(|text| names_file(text, name))
                })
                .cloned();
            package
                .support
                .extend(files.map(|(name, path)| (place(&name), Support::Copy(path))));
            package
                .support
                .insert(place(CARGO_TOML), Support::Manifest(manifest.to_string()));
        }
        let resolver = read_manifest(dataset)
            .ok()
            .and_then(|root| root.get("workspace")?.get("resolver").cloned());
        let workspace =
            Table::from_iter(resolver.map(|resolver| ("resolver".to_owned(), resolver)));
        package
            .manifest
            .entry("workspace")
            .or_insert(workspace.into());
        Ok(package)
    }

    /// `Cargo.toml` and the Rust files.
    pub fn shown_files(&self) -> Files {
        let manifest = (CARGO_TOML.to_owned(), self.manifest.to_string());
        self.files.clone().into_iter().chain([manifest]).collect()
    }

    pub fn hash_support(&self, hasher: &mut blake3::Hasher) -> Result<()> {
        for (path, support) in &self.support {
            hasher.update(path.as_bytes()).update(&support.contents()?);
        }
        Ok(())
    }

    /// Whether it needs any crate but itself.
    pub fn has_dependencies(&self) -> bool {
        let mut manifest = self.manifest.clone();
        !dependencies_of(&mut manifest).is_empty()
    }
}

impl Support {
    pub fn contents(&self) -> Result<Vec<u8>> {
        match self {
            Self::Copy(path) => text::read_bytes(path, CRATE_BYTES as u64),
            Self::Manifest(text) => Ok(text.clone().into_bytes()),
        }
    }
}

/// The path dependencies of one sample. Each goes by its number, since a folder's name could tell a label.
struct Dependencies {
    dataset: PathBuf,
    folders: Vec<PathBuf>,
}

impl Dependencies {
    /// Points the dependencies outside `folder` at their copies in `copies`.
    fn relocate(&mut self, manifest: &mut Table, folder: &Path, copies: &str) -> Result<()> {
        let own = folder.canonicalize()?;
        for dependency in dependencies_of(manifest) {
            let Some(Value::String(path)) = dependency.get_mut("path") else {
                continue;
            };
            let Some(target) = folder
                .join(&*path)
                .canonicalize()
                .ok()
                .filter(|target| target.starts_with(&self.dataset))
            else {
                return Err(bad_input!(
                    "{}: the dependency at `{path}` is no folder of the data set; put it there",
                    folder.join(CARGO_TOML).display()
                ));
            };
            if !target.starts_with(&own) {
                let known = self.folders.iter().position(|known| *known == target);
                let index = known.unwrap_or(self.folders.len());
                self.folders.extend(known.is_none().then_some(target));
                *path = format!("{copies}/{}", index + 1);
            }
        }
        Ok(())
    }
}

pub(super) fn dependencies_of(manifest: &mut Table) -> Vec<&mut Value> {
    let mut found = Vec::new();
    for (key, value) in manifest.iter_mut() {
        let entries = value
            .as_table_mut()
            .into_iter()
            .flatten()
            .map(|(_, entry)| entry);
        match &**key {
            "target" => found.extend(
                entries
                    .filter_map(Value::as_table_mut)
                    .flat_map(dependencies_of),
            ),
            _ if key.ends_with("dependencies") => found.extend(entries),
            _ => {}
        }
    }
    found
}

/// Whether a string in the code, outside its comments, ends with the file's name.
fn names_file(code: &str, path: &str) -> bool {
    let quoted = format!("{}\"", path.rsplit('/').next().unwrap_or_default());
    (code.lines()).any(|line| line.contains(&quoted) && !line.trim_start().starts_with("//"))
}

fn read_manifest(folder: &Path) -> Result<Table> {
    let path = folder.join(CARGO_TOML);
    (text::read(&path, FILE_BYTES)?.parse())
        .map_err(|error| bad_input!("{}: {error}correct it", path.display()))
}

/// The path from `folder` and the whole path of each file, without hidden files and build output.
fn files_in(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with('.') && (entry.depth() > 1 || !["target", "Cargo.lock"].contains(&&*name))
    };
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(is_wanted)
    {
        let entry = entry.map_err(|error| {
            bad_input!(
                "cannot read {}: {error}; check its permissions",
                folder.display()
            )
        })?;
        if entry.file_type().is_file() {
            let name = entry
                .path()
                .strip_prefix(folder)?
                .to_string_lossy()
                .into_owned();
            files.push((name, entry.into_path()));
        }
    }
    Ok(files)
}
