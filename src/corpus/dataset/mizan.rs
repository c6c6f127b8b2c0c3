//! Reads a folder in RustMizan's format: `mizan.json`, and a crate for each sample under `samples/`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};

use anyhow::Result;
use serde::Deserialize;

use super::{Loaded, Package, Variant};
use crate::record::detection::{Answer, Level};
use crate::util::choice::Choice;
use crate::util::error::bad_input;
use crate::util::text;

const INDEX: &str = "mizan.json";
const INDEX_BYTES: u64 = 64 << 20;

#[derive(Deserialize)]
struct Index {
    #[serde(default)]
    general_information: serde_json::Value,
    vulnerabilities: Vec<Advisory>,
}

#[derive(Deserialize)]
struct Advisory {
    id: String,
    code_samples: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    path_to_crate: String,
    is_vulnerability: bool,
    #[serde(default)]
    cwe_type: Vec<String>,
    #[serde(default)]
    vulnerable_functions: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    vulnerable_lines: BTreeMap<String, Vec<i64>>,
}

/// Only the crates of `levels` are read.
pub fn load(root: &Path, levels: &[Level]) -> Result<Loaded> {
    let path = root.join(INDEX);
    if !path.is_file() {
        return Err(bad_input!(
            "{} has no {INDEX}; set `detection.dataset` to a checkout of github.com/sfu-rsl/rust-mizan, a folder in its format, or \"embedded\"",
            root.display()
        ));
    }
    let index: Index = serde_json::from_str(&text::read(&path, INDEX_BYTES)?).map_err(|error| {
        bad_input!(
            "{}:{}: {error}; correct it, as docs/detection.md describes",
            path.display(),
            error.line()
        )
    })?;
    let (mut variants, mut unused, mut seen) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for advisory in index.vulnerabilities {
        for entry in advisory.code_samples {
            let id = entry.path_to_crate.trim_end_matches('/').to_owned();
            let refuse =
                |problem: String| bad_input!("{}: the sample `{id}` {problem}", path.display());
            if !Path::new(&id)
                .components()
                .all(|part| matches!(part, Component::Normal(_)))
            {
                return Err(refuse("is not below samples/; move it there".into()));
            }
            if !seen.insert(id.clone()) {
                return Err(refuse("is listed twice; keep one entry".into()));
            }
            let level =
                (id.rsplit(['-', '_', '/']).next().and_then(Level::named)).ok_or_else(|| {
                    refuse(
                        "has no level; end its folder's name with -function, -file or -crate"
                            .into(),
                    )
                })?;
            if !levels.contains(&level) {
                unused.insert(id);
                continue;
            }
            let labels = Answer {
                is_vulnerable: entry.is_vulnerability,
                cwe_type: entry.cwe_type,
                vulnerable_functions: entry.vulnerable_functions,
                vulnerable_lines: entry.vulnerable_lines,
            };
            let package = Package::read(&root.join("samples").join(&id), root)?;
            check_places(&labels, &package).map_err(refuse)?;
            variants.push(Variant {
                id,
                advisory: advisory.id.clone(),
                level,
                labels,
                package,
            });
        }
    }
    let name = index.general_information["benchmark_name"].as_str();
    Ok(Loaded {
        variants,
        unused,
        credit: format!(
            "labelled by the authors of {}",
            name.unwrap_or("the data set")
        ),
        lock: Some(root.join("Cargo.lock")).filter(|lock| lock.is_file()),
    })
}

fn check_places(labels: &Answer, package: &Package) -> Result<(), String> {
    let mut paths = labels
        .vulnerable_functions
        .keys()
        .chain(labels.vulnerable_lines.keys());
    if let Some(path) = paths.find(|path| !package.files.contains_key(*path)) {
        return Err(format!(
            "has labels for {path}, which is none of its source files; correct the path"
        ));
    }
    for (path, lines) in &labels.vulnerable_lines {
        let count = package.files[path].lines().count() as i64;
        if let Some(line) = lines.iter().find(|line| !(1..=count).contains(line)) {
            return Err(format!(
                "has a label for line {line} of {path}; give a line from 1 to {count}"
            ));
        }
    }
    Ok(())
}
