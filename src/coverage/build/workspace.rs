//! Makes a cargo workspace of the compiler's crates and one binary of ours.

use std::path::{Component, Path};

use anyhow::{Context, Result};

use super::BuildOptions;
use crate::corpus::{Archive, official_source, origin};
use crate::util::error::bad_input;
use crate::util::text;

/// What the compiler's crates need of rustc's source.
const PARTS: [&str; 4] = [
    "compiler",
    "library/proc_macro",
    "src/version",
    "Cargo.lock",
];

const ORIGIN: &str = "origin.txt";

const MANIFEST: &str = r#"[workspace]
resolver = "2"
members = ["driver"]

# Higher levels take far longer to build, and counters are most of what the result spends time on.
[profile.release]
opt-level = 1
debug = false
"#;

/// Unpacks the source into `workspace`. An existing workspace is kept, so that cargo can resume.
pub fn prepare(
    workspace: &Path,
    recipe: &BuildOptions,
    release: &str,
    say: &dyn Fn(&str),
) -> Result<()> {
    if workspace.is_dir() {
        let held = std::fs::read_to_string(workspace.join(ORIGIN)).ok();
        if let Some((held, _)) = held
            .zip(recipe.source.as_deref())
            .filter(|(held, named)| *held != origin(named))
        {
            return Err(bad_input!(
                "{} holds the source from {held}; leave out --from to go on with that, or remove the folder",
                workspace.display()
            ));
        }
        say(&format!(
            "going on with the source in {}",
            workspace.display()
        ));
        return Ok(());
    }
    let source = recipe
        .source
        .clone()
        .map_or_else(|| official_source(release), Ok)?;
    say(&format!("reading {source}"));
    // Unpack into a temporary folder, which is renamed once it is complete.
    let unfinished = tempfile::tempdir_in(workspace.with_file_name(""))?;
    let folder = unfinished.path();
    if Path::new(&source).is_dir() {
        copy(Path::new(&source), folder)?;
    } else {
        let archive = Archive::fetch(&source, recipe.sha256.as_deref())?;
        archive.warning().inspect(|warning| say(warning));
        archive.each_file(|path, contents| match part_of(path) {
            Some(part) => write(&folder.join(part), contents),
            None => Ok(()),
        })?;
    }
    let found = std::fs::read_to_string(folder.join("src/version")).ok();
    match found.as_deref().map(str::trim) {
        Some(found) if found == release => {}
        Some(found) => {
            return Err(bad_input!(
                "{source} is the source of rustc {found}, not {release}; add `--release {found}`, or name another"
            ));
        }
        None => {
            return Err(bad_input!(
                "{source} has no src/version; name rustc's source"
            ));
        }
    }
    add_driver(folder, release)?;
    std::fs::write(folder.join(ORIGIN), origin(&source))?;
    std::fs::rename(unfinished.keep(), workspace)?;
    Ok(())
}

/// Where a file of an archive goes in the workspace, or `None` if it is not needed. The source tree
/// may be at the top of the archive or one folder down.
fn part_of(path: &str) -> Option<&str> {
    let is_needed = |path: &&str| {
        let path = Path::new(path);
        let stays_inside = path
            .components()
            .all(|part| matches!(part, Component::Normal(_)));
        stays_inside && PARTS.iter().any(|part| path.starts_with(part))
    };
    let below = path.split_once('/').map(|(_, below)| below);
    Some(path).filter(is_needed).or(below.filter(|below| {
        // `library/Cargo.lock` of an archive with no top folder is not the lock file.
        is_needed(below) && !path.starts_with("library/")
    }))
}

fn write(path: &Path, contents: &mut dyn std::io::Read) -> Result<()> {
    let mut bytes = Vec::new();
    contents.read_to_end(&mut bytes)?;
    text::write_atomically(path, &bytes)
}

fn copy(checkout: &Path, folder: &Path) -> Result<()> {
    let files = PARTS
        .iter()
        .flat_map(|part| walkdir::WalkDir::new(checkout.join(part)))
        .flatten();
    for file in files.filter(|file| file.file_type().is_file()) {
        let target = folder.join(file.path().strip_prefix(checkout)?);
        write(&target, &mut std::fs::File::open(file.path())?)?;
    }
    Ok(())
}

/// Adds a crate that builds one static binary, in place of rustc's launcher and shared library.
fn add_driver(folder: &Path, release: &str) -> Result<()> {
    let library = match folder.join("compiler/rustc_driver_impl").is_dir() {
        true => "rustc_driver_impl",
        false => "rustc_driver",
    };
    let its_manifest = folder.join(format!("compiler/{library}/Cargo.toml"));
    let original = std::fs::read_to_string(&its_manifest)
        .context("this source has no compiler/rustc_driver")?;
    std::fs::write(
        its_manifest,
        original.replace("crate-type = [\"dylib\"]", ""),
    )?;
    // `rust-version` keeps a newer cargo from writing a lock file that the release's cannot read.
    let manifest = format!(
        "[package]\nname = \"rustc\"\nversion = \"0.0.0\"\nedition = \"2021\"\n\
         rust-version = \"{release}\"\n\n[dependencies]\n\
         {library} = {{ path = \"../compiler/{library}\", features = [\"llvm\", \"max_level_info\"] }}\n"
    );
    let main = format!("fn main() -> std::process::ExitCode {{\n    {library}::main()\n}}\n");
    [
        ("Cargo.toml", MANIFEST),
        ("driver/Cargo.toml", &manifest),
        ("driver/src/main.rs", &main),
    ]
    .iter()
    .try_for_each(|(name, contents)| {
        text::write_atomically(&folder.join(name), contents.as_bytes())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_compilers_files_are_unpacked_and_only_inside_the_folder() {
        assert_eq!(
            part_of("rustc-src/compiler/a/b.rs"),
            Some("compiler/a/b.rs")
        );
        assert_eq!(part_of("src/version"), Some("src/version"));
        for left in [
            "rustc-src/src/tools/compiler/a.rs",
            "library/Cargo.lock",
            "x/compiler/../../a",
        ] {
            assert_eq!(part_of(left), None, "{left}");
        }
    }
}
