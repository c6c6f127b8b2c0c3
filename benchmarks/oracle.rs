//! Checks the oracle's verdicts against the outcomes that rustc's own tests declare.
//!
//! `cargo bench --bench oracle -- SOURCE RUSTC`, where SOURCE is rustc's unpacked source and RUSTC
//! the compiler of that release. It prints every disagreement; docs/oracle.md explains them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use regex::Regex;
use serde_json::Value;

const UI_SAMPLE: usize = 2000;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| word != "--bench")
        .collect();
    let [source, rustc] = &arguments[..] else {
        println!("skipped; run it as: cargo bench --bench oracle -- SOURCE RUSTC");
        return Ok(());
    };
    let tests = Path::new(source).join("tests");
    let ui = programs(&tests.join("ui"));
    ensure!(ui.len() >= UI_SAMPLE, "{source} is not rustc's source");
    let sample: Vec<PathBuf> = (0..UI_SAMPLE)
        .map(|step| ui[step * ui.len() / UI_SAMPLE].clone())
        .collect();
    compare(
        &tests.join("crashes"),
        &programs(&tests.join("crashes")),
        rustc,
        |_| Ok("ice or crash"),
    )?;
    compare(&tests.join("ui"), &sample, rustc, expected_of_ui_test)
}

/// The test files in `folder`, by name, without helper crates and files that are not UTF-8.
fn programs(folder: &Path) -> Vec<PathBuf> {
    let files = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter();
    let files = files
        .filter_entry(|entry| entry.file_name() != "auxiliary")
        .flatten()
        .map(walkdir::DirEntry::into_path);
    files
        .filter(|file| {
            file.extension().is_some_and(|ending| ending == "rs")
                && std::fs::read_to_string(file).is_ok()
        })
        .collect()
}

/// A UI test must fail unless a directive says otherwise. `check` reports a file's worst revision.
fn expected_of_ui_test(text: &str) -> Result<&'static str> {
    let directive = Regex::new(r"(?m)^\s*//@\s*(?:\[([^\]]*)\])?\s*([\w-]+)[ :]*(.*)")?;
    let directives: Vec<_> = directive.captures_iter(text).collect();
    if directives
        .iter()
        .any(|found| &found[2] == "failure-status" && found[3].trim() == "101")
    {
        return Ok("ice or crash");
    }
    let listed = directives
        .iter()
        .filter(|found| &found[2] == "revisions")
        .flat_map(|found| found[3].split_whitespace());
    let mut revisions: Vec<&str> = listed.collect();
    revisions.extend(revisions.is_empty().then_some(""));
    let compiles = |revision: &&str| {
        let mut own = directives.iter().filter(|found| {
            found.get(1).is_none_or(|list| {
                list.as_str()
                    .split(',')
                    .any(|name| name.trim() == *revision)
            })
        });
        own.any(|found| ["check-pass", "build-pass", "run-pass", "run-fail"].contains(&&found[2]))
    };
    Ok(if revisions.iter().all(compiles) {
        "accepted"
    } else {
        "rejected"
    })
}

fn compare(
    folder: &Path,
    files: &[PathBuf],
    rustc: &str,
    expected: fn(&str) -> Result<&'static str>,
) -> Result<()> {
    let output = Command::new(env!("CARGO_BIN_EXE_clozebench"))
        .args([
            "check",
            "--json",
            "--edition",
            "2015",
            "--timeout",
            "30s",
            "--rustc",
            rustc,
        ])
        .args(files)
        .output()?;
    let warnings = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "check failed: {warnings}");
    let code = Regex::new(r"(?m)^error\[(E\d+)\]")?;
    let (mut tally, mut signatures) = (BTreeMap::<_, u32>::new(), BTreeSet::new());
    for (file, line) in files.iter().zip(String::from_utf8(output.stdout)?.lines()) {
        let verdict: Value = serde_json::from_str(line)?;
        let (wanted, outcome) = (
            expected(&std::fs::read_to_string(file)?)?,
            verdict["outcome"].as_str().unwrap_or_default(),
        );
        *tally.entry((wanted, outcome.to_owned())).or_default() += 1;
        signatures.extend(verdict["signature"].as_str().map(String::from));
        let warning = warnings
            .lines()
            .find(|line| line.contains(&format!("{}:", file.display())));
        let ignored = warning
            .and_then(|line| line.split_once(": ignored "))
            .map_or("", |(_, what)| what);
        // A rejection could be for the wrong reason, so compare its error codes with the test's.
        if (wanted, outcome, ignored) == ("rejected", "rejected", "")
            && let Ok(stderr) = std::fs::read_to_string(file.with_extension("stderr"))
        {
            let codes: BTreeSet<&str> = code
                .captures_iter(&stderr)
                .map(|found| found.extract::<1>().1[0])
                .collect();
            let are_same = verdict["codes"] == Value::from_iter(codes.iter().copied());
            *tally
                .entry((
                    "the codes of its .stderr",
                    if are_same { "the same" } else { "others" }.to_owned(),
                ))
                .or_default() += 1;
            if !are_same {
                println!(
                    "{}\texpected {codes:?}\t{outcome} {}",
                    file.strip_prefix(folder)?.display(),
                    verdict["codes"]
                );
            }
        }
        if !wanted.contains(outcome) {
            println!(
                "{}\texpected {wanted}\t{outcome} {}\t{ignored}",
                file.strip_prefix(folder)?.display(),
                verdict["codes"]
            );
        }
    }
    println!(
        "{}: {} programs, {} distinct signatures",
        folder.display(),
        files.len(),
        signatures.len()
    );
    tally.iter().for_each(|((wanted, outcome), count)| {
        println!("  expected {wanted}, got {outcome}: {count}")
    });
    Ok(())
}
