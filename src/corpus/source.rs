//! Decides what a name in `source` stands for.

use std::path::Path;

use anyhow::Result;
use include_dir::{Dir, include_dir};

use super::{Archive, Corpus, Dialect, folder, github, stored};
use crate::process;
use crate::record::LanguageId;
use crate::util::error::{bad_input, closest};

static BUILT_IN: [(&str, Dir); 2] = [
    (
        "embedded",
        include_dir!("$CARGO_MANIFEST_DIR/benchmarks/corpus"),
    ),
    (
        "tutorial",
        include_dir!("$CARGO_MANIFEST_DIR/benchmarks/tutorial"),
    ),
];

static EMBEDDED_GLEAM: Dir = include_dir!("$CARGO_MANIFEST_DIR/benchmarks/gleam-corpus");

const EMBEDDED_BUGS: &str = "embedded-bugs";

pub fn is_built_in(source: &str) -> bool {
    let mut names = BUILT_IN
        .iter()
        .map(|(name, _)| *name)
        .chain([EMBEDDED_BUGS]);
    names.any(|name| source.eq_ignore_ascii_case(name))
}

pub fn read(source: &str, base: &Path, language: LanguageId) -> Result<Corpus> {
    match language {
        LanguageId::Rust => of_rust(source, base),
        LanguageId::Gleam => of_gleam(source, base),
    }
}

fn of_gleam(source: &str, base: &Path) -> Result<Corpus> {
    let path = process::resolve(source, base);
    if source.eq_ignore_ascii_case("embedded") {
        Ok(built_in(&EMBEDDED_GLEAM, Dialect::Gleam))
    } else if path.exists() {
        folder::read_in(LanguageId::Gleam, &path)
    } else {
        Err(bad_input!(
            "no corpus `{source}` of Gleam: {} does not exist; name a folder, a file or \"embedded\"",
            path.display()
        ))
    }
}

fn of_rust(source: &str, base: &Path) -> Result<Corpus> {
    if let Some((_, files)) = BUILT_IN
        .iter()
        .find(|(name, _)| source.eq_ignore_ascii_case(name))
    {
        return Ok(built_in(files, Dialect::Plain));
    }
    if source.eq_ignore_ascii_case(EMBEDDED_BUGS) {
        return Ok(stored::embedded_bugs());
    }
    let path = process::resolve(source, base);
    if path.is_file()
        && ["json", "jsonl", "ndjson"]
            .iter()
            .any(|extension| folder::has_extension(&path, extension))
    {
        return github::read(&path);
    }
    if Archive::is_archive(source) && !path.is_dir() {
        return Err(bad_input!(
            "{source} is an archive; import it with `clozebench setup corpus --from`, then name \"rustc-tests\""
        ));
    }
    if path.exists() {
        return folder::read(&path);
    }
    if let Some(corpus) = stored::open(source)? {
        return Ok(corpus);
    }
    for (name, command) in [
        (stored::RUSTC_TESTS, "corpus"),
        (stored::RUSTC_CRASHES, "bugs"),
    ] {
        if source.eq_ignore_ascii_case(name) {
            return Err(bad_input!(
                "the corpus `{source}` is not set up; run `clozebench setup {command}`"
            ));
        }
    }
    let names = [
        "embedded",
        "tutorial",
        EMBEDDED_BUGS,
        stored::RUSTC_TESTS,
        stored::RUSTC_CRASHES,
    ];
    let cure = match closest(source, &names) {
        Some(name) => format!("did you mean `{name}`?"),
        None => {
            "name a folder, a file, \"embedded\" or a corpus from `clozebench setup corpus`".into()
        }
    };
    Err(bad_input!(
        "no corpus `{source}`: {} does not exist; {cure}",
        path.display()
    ))
}

/// A source as the user named it, in a form that is the same from any working folder.
pub fn origin(source: &str) -> String {
    Path::new(source)
        .canonicalize()
        .map_or_else(|_| source.to_owned(), |path| path.display().to_string())
}

fn built_in(folder: &Dir, dialect: Dialect) -> Corpus {
    let mut files: Vec<_> = folder.files().collect();
    files.sort_by_key(|file| file.path());
    let mut corpus = Corpus::default();
    for file in files {
        corpus.add_file(&file.path().to_string_lossy(), file.contents(), dialect);
    }
    corpus
}
