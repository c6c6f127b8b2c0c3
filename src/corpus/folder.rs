//! Seeds from a folder or a single file. Checkouts of rustc and Glacier are known by their layout.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::{DirEntry, WalkDir};

use super::{Corpus, Dialect, MAX_SEED_BYTES, UI_TESTS, glacier};
use crate::record::LanguageId;
use crate::util::error::bad_input;
use crate::util::{interrupt, text};

const GLACIER: &[&str] = &["fixed", "ices"];

pub fn read(path: &Path) -> Result<Corpus> {
    read_in(LanguageId::Rust, path)
}

pub fn read_in(language: LanguageId, path: &Path) -> Result<Corpus> {
    let root = path
        .canonicalize()
        .map_err(|error| bad_input!("cannot read {}: {error}; check the path", path.display()))?;
    let (base, parts) = layout(&root);
    let mut corpus = Corpus::default();
    let walk = WalkDir::new(&root)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_ignored(entry)) {
        interrupt::check()?;
        let Ok(file) = entry.map(DirEntry::into_path) else {
            corpus.skip("cannot be read");
            continue;
        };
        let is_script = parts == GLACIER && has_extension(&file, "sh");
        if !(language.owns(&file) || is_script || file == root) || file.is_dir() {
            continue;
        }
        if !parts.is_empty() && !parts.iter().any(|part| file.starts_with(root.join(part))) {
            corpus.skip(&format!("outside {}", parts.join(" and ")));
            continue;
        }
        let name = file.strip_prefix(&base).unwrap_or(&file).as_os_str();
        // Names that are not UTF-8 must stay apart too.
        let name = name.to_str().map_or_else(
            || name.as_encoded_bytes().escape_ascii().to_string(),
            String::from,
        );
        let Ok(bytes) = read_bounded(&file) else {
            corpus.skip("cannot be read");
            continue;
        };
        let (first_new, crash_test) = (corpus.seeds.len(), is_in_crash_tests(&file));
        if !language.is_rust() {
            corpus.add_file(&name, &bytes, Dialect::usual_in(language));
        } else if is_script {
            glacier::add_script(&mut corpus, &name, &bytes);
        } else if crash_test || UI_TESTS.iter().any(|tests| is_below(&file, tests)) {
            corpus.add_file(&name, &bytes, Dialect::RustcTests);
        } else {
            corpus.add_file(&name, &bytes, Dialect::Plain);
        }
        corpus.seeds[first_new..]
            .iter_mut()
            .for_each(|seed| seed.crash_test = crash_test);
    }
    let crash_tests = root.join(super::CRASH_TESTS);
    if ui_tests_of_checkout(&root).is_some() && crash_tests.is_dir() {
        corpus.crash_tests = read(&crash_tests)?.seeds;
    }
    Ok(corpus)
}

/// The folder that seed names are relative to, and the subfolders that hold seeds (empty for all).
fn layout(root: &Path) -> (PathBuf, Vec<&'static str>) {
    if let Some(tests) = ui_tests_of_checkout(root) {
        (root.join(tests), vec![tests])
    } else if is_glacier_checkout(root) {
        (root.to_owned(), GLACIER.to_vec())
    } else {
        (
            root.parent()
                .filter(|_| root.is_file())
                .unwrap_or(root)
                .to_owned(),
            Vec::new(),
        )
    }
}

/// Where `root` has its UI tests, if it is a checkout of rustc: a full one, or a sparse one with
/// little but its tests. A package of cargo may have a `tests/ui` too, but rustc's root is none.
fn ui_tests_of_checkout(root: &Path) -> Option<&'static str> {
    let is_rustc = !root.join("Cargo.toml").exists()
        || root.join("x.py").exists()
        || root.join("compiler").is_dir() && package_name(root).is_none();
    UI_TESTS
        .into_iter()
        .find(|tests| is_rustc && root.join(tests).is_dir())
}

/// Whether `path` is a checkout of rustc, or the folder of its UI tests.
pub fn holds_ui_tests(path: &Path) -> bool {
    ui_tests_of_checkout(path).is_some() || UI_TESTS.iter().any(|tests| path.ends_with(tests))
}

/// A full checkout names itself in its `Cargo.toml`. A sparse one is known by its folders.
fn is_glacier_checkout(root: &Path) -> bool {
    let has = |part: &&str| root.join(part).is_dir();
    GLACIER.iter().any(has)
        && match root.join("Cargo.toml").exists() {
            true => package_name(root).is_some_and(|name| name == "glacier"),
            false => root.ends_with("glacier") || GLACIER.iter().all(has),
        }
}

fn package_name(root: &Path) -> Option<String> {
    let manifest = text::read(&root.join("Cargo.toml"), 1 << 20).ok()?;
    let manifest: toml::Table = manifest.parse().ok()?;
    Some(manifest.get("package")?.get("name")?.as_str()?.to_owned())
}

/// One byte over the limit is enough to tell that a file is too big.
fn read_bounded(path: &Path) -> std::io::Result<Vec<u8>> {
    if !path.is_file() {
        return Err(std::io::ErrorKind::NotFound.into());
    }
    let mut bytes = Vec::new();
    std::fs::File::open(path)?
        .take(MAX_SEED_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Hidden files, build output, and clozebench's own results, whose findings are not seeds.
fn is_ignored(entry: &DirEntry) -> bool {
    let holds = |name: &str| entry.path().join(name).exists();
    entry.file_name().as_encoded_bytes().starts_with(b".")
        // A checkout's build folder links back to the checkout, and is far bigger than it.
        || entry.file_name() == "build" && entry.path().with_file_name("x.py").exists()
        || entry.file_type().is_dir()
            && (holds("CACHEDIR.TAG") || holds("manifest.json") && holds("findings"))
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

fn is_below(path: &Path, folder: &str) -> bool {
    path.ancestors().any(|ancestor| ancestor.ends_with(folder))
}

pub fn is_in_crash_tests(path: &Path) -> bool {
    path.canonicalize()
        .is_ok_and(|path| is_below(&path, super::CRASH_TESTS))
}
