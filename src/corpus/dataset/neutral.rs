//! Takes out of a crate what could tell its label without a look at its code.

use anyhow::Result;
use regex::Regex;
use toml::{Table, Value};

use super::Variant;
use super::package::{Package, Support, dependencies_of};

const NAME: &str = "sample";
/// The keys of `[package]` that change how a crate is built.
const BUILD_KEYS: [&str; 10] = [
    "name",
    "edition",
    "build",
    "links",
    "resolver",
    "autolib",
    "autobins",
    "autoexamples",
    "autotests",
    "autobenches",
];

/// A pattern, and what each match becomes.
type Replacement = (Regex, String);

/// No line of code moves, and the labelled signatures change with the code.
pub fn hide_names(variant: &mut Variant) -> Result<()> {
    let package = &mut variant.package;
    let mut replacements = hide_dependencies(package)?;
    for name in hide_own_names(&mut package.manifest) {
        let name = regex::escape(&name.replace('-', "_"));
        // A package called `slice` may well use `std::slice`.
        let other_meaning = Regex::new(&format!(
            r"\b(mod|as)\s+{name}\b|\buse\s[^;]*[:{{,]\s*{name}\s*[;,}}]"
        ))?;
        replacements.push((
            Regex::new(&format!(r"(extern crate\s+){name}\b"))?,
            format!("${{1}}{NAME}"),
        ));
        if !package
            .files
            .values()
            .any(|text| other_meaning.is_match(text))
        {
            replacements.push((
                Regex::new(&format!(r"(?m)(^|[^\w:]){name}::"))?,
                format!("${{1}}{NAME}::"),
            ));
        }
    }
    replacements.push((
        Regex::new(r"(?i)sample[-_][01]\d{4}[-_](function|file|crate)")?,
        NAME.into(),
    ));
    let signatures = variant.labels.vulnerable_functions.values_mut().flatten();
    for text in package.files.values_mut().chain(signatures) {
        *text = replaced(text, &replacements);
    }
    Ok(())
}

fn replaced(text: &str, replacements: &[Replacement]) -> String {
    (replacements.iter()).fold(text.to_owned(), |text, (pattern, new)| {
        pattern.replace_all(&text, new).into_owned()
    })
}

/// Drops descriptions and versions: a later version is more likely to be the patched one.
fn hide_metadata(manifest: &mut Table) {
    if let Some(Value::Table(table)) = manifest.get_mut("package") {
        table.retain(|key, _| BUILD_KEYS.contains(&key));
        table.insert("version".into(), "0.1.0".into());
    }
    manifest.remove("badges");
    for dependency in dependencies_of(manifest)
        .into_iter()
        .filter_map(Value::as_table_mut)
    {
        if dependency.contains_key("path") {
            dependency.remove("version");
        }
    }
}

/// Returns the names by which the crate's own code may refer to it.
fn hide_own_names(manifest: &mut Table) -> Vec<String> {
    hide_metadata(manifest);
    let mut names = Vec::new();
    for (key, table) in manifest.iter_mut() {
        match (&**key, table) {
            ("package", Value::Table(table)) => {
                names.extend(table.insert("name".into(), NAME.into()))
            }
            ("lib", Value::Table(table)) => names.extend(table.remove("name")),
            ("bin" | "example" | "test" | "bench", Value::Array(targets)) => {
                // Without a path, the name says which file it is.
                let with_path = targets
                    .iter_mut()
                    .filter(|target| target.get("path").is_some());
                for (table, number) in with_path.filter_map(Value::as_table_mut).zip(1..) {
                    table.insert("name".into(), format!("{key}-{number}").into());
                }
            }
            _ => {}
        }
    }
    let is_a_dependency = |name: &&str| {
        manifest
            .get("dependencies")
            .is_some_and(|all| all.get(name).is_some())
    };
    names
        .iter()
        .filter_map(Value::as_str)
        .filter(|name| !is_a_dependency(name))
        .map(String::from)
        .collect()
}

/// Path dependencies lose their metadata, and the numbers in their names, as in `sqlite-sys-17`. Returns
/// what that changes in the sample's code.
fn hide_dependencies(package: &mut Package) -> Result<Vec<Replacement>> {
    let (mut manifests, mut names) = (Vec::new(), Vec::new());
    for support in package.support.values_mut() {
        if let Support::Manifest(text) = support {
            let mut manifest: Table = text.parse()?;
            hide_metadata(&mut manifest);
            names.extend(
                manifest
                    .get("package")
                    .and_then(|own| own.get("name")?.as_str().map(String::from)),
            );
            *text = manifest.to_string();
            manifests.push(text);
        }
    }
    let number = Regex::new(r"[-_]\d+\b")?;
    let plain = Vec::from_iter(
        names
            .iter()
            .map(|name| number.replace_all(name, "").into_owned()),
    );
    let mut replacements = Vec::new();
    for (old, new) in names.iter().zip(&plain) {
        if old != new && plain.iter().filter(|other| *other == new).count() == 1 {
            for joint in ["-", "_"] {
                let pattern = format!(r"\b{}\b", regex::escape(&old.replace('-', joint)));
                replacements.push((Regex::new(&pattern)?, new.replace('-', joint)));
            }
        }
    }
    for text in manifests {
        *text = replaced(text, &replacements);
    }
    package.manifest = replaced(&package.manifest.to_string(), &replacements).parse()?;
    Ok(replacements)
}
