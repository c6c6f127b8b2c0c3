//! Runs llvm-profdata and llvm-cov on raw profiles, to get the coverage figures that tests expect.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::expect;

/// How often each line ran, by file and number.
pub type LineCounts = BTreeMap<(String, u32), u64>;

pub struct Llvm {
    merged: tempfile::NamedTempFile,
    binaries: Vec<PathBuf>,
}

const PROFDATA: (&str, &str) = ("llvm-profdata", "LLVM_PROFDATA");
const COV: (&str, &str) = ("llvm-cov", "LLVM_COV");

/// The tool that `variable` names, or else `name` with a suffix from `-19` to `-22`.
fn find_tool((name, variable): (&str, &str)) -> Option<Command> {
    let versioned = (19..=22).map(|release| format!("{name}-{release}"));
    let mut candidates = std::env::var(variable).into_iter().chain(versioned);
    let found = candidates.find(|name| Command::new(name).arg("--help").output().is_ok());
    found.map(Command::new)
}

fn tool(wanted: (&str, &str)) -> Command {
    find_tool(wanted).expect("a test that uses LLVM's tools must ask for `Need::LlvmTools`")
}

pub fn is_installed() -> bool {
    find_tool(PROFDATA).is_some() && find_tool(COV).is_some()
}

impl Llvm {
    pub fn merge(profiles: &[PathBuf], binaries: &[PathBuf]) -> Self {
        let merged = tempfile::NamedTempFile::new().unwrap();
        let mut merge = tool(PROFDATA);
        expect(
            merge
                .args(["merge", "-o"])
                .arg(merged.path())
                .args(profiles),
            0,
        );
        Self {
            merged,
            binaries: binaries.to_vec(),
        }
    }

    fn export(&self, flag: &str) -> String {
        let mut cov = tool(COV);
        cov.args(["export", flag, "-instr-profile"])
            .arg(self.merged.path());
        for binary in &self.binaries {
            cov.arg("-object").arg(binary);
        }
        expect(&mut cov, 0).stdout
    }

    /// The line counts of the files that have `part` in their path.
    pub fn lines(&self, part: &str) -> LineCounts {
        let mut lines = line_counts(&self.export("-format=lcov"));
        lines.retain(|(file, _), _| file.contains(part));
        lines
    }

    /// Compares `ours`, a row of `coverage --json`, with llvm-cov's summary of the files that have
    /// `part` in their path.
    pub fn assert_regions_and_functions(&self, part: &str, ours: &Value) {
        let summary: Value = serde_json::from_str(&self.export("-summary-only")).unwrap();
        let files = summary["data"][0]["files"].as_array().unwrap().iter();
        let files = files.filter(|file| file["filename"].as_str().unwrap().contains(part));
        for kind in ["regions", "functions"] {
            for (own, their) in [("covered", "covered"), ("total", "count")] {
                let counts = files
                    .clone()
                    .map(|file| file["summary"][kind][their].as_u64().unwrap());
                assert_eq!(
                    ours[format!("{kind}_{own}")],
                    counts.sum::<u64>(),
                    "{kind} {own}"
                );
            }
        }
    }
}

pub fn line_counts(tracefile: &str) -> LineCounts {
    let (mut counts, mut file) = (LineCounts::new(), "");
    for record in tracefile.lines() {
        file = record.strip_prefix("SF:").unwrap_or(file);
        if let Some((line, count)) = record
            .strip_prefix("DA:")
            .and_then(|pair| pair.split_once(','))
        {
            counts.insert(
                (file.to_owned(), line.parse().unwrap()),
                count.parse().unwrap(),
            );
        }
    }
    counts
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = folder
        .read_dir()
        .unwrap()
        .map(|file| file.unwrap().path())
        .collect();
    files.sort();
    files
}

#[track_caller]
pub fn assert_same_lines(ours: &LineCounts, theirs: &LineCounts) {
    let differing = ours
        .keys()
        .chain(theirs.keys())
        .filter(|line| ours.get(line) != theirs.get(line));
    let shown: Vec<_> = differing
        .take(10)
        .map(|line| (line, ours.get(line), theirs.get(line)))
        .collect();
    assert!(shown.is_empty(), "line, ours, llvm-cov's: {shown:#?}");
    assert!(theirs.values().any(|&count| count > 0) && theirs.values().any(|&count| count == 0));
}
