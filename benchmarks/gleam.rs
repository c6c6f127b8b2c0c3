//! Times the Gleam oracle against a loop of `gleam run`, and checks its verdicts against that loop.
//!
//! `cargo bench --bench gleam -- SEED [RESULTS]` needs Gleam, Erlang and Node on `PATH`. It keeps its
//! run in the folder RESULTS, if one is given.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Output};
use std::time::Instant;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde_json::Value;

const PROGRAMS: usize = 1000;
/// The loop takes a second a program, so it is timed on the first few.
const TIMED_IN_THE_LOOP: usize = 100;

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1).filter(|word| word != "--bench"));
    let Some(seed) = arguments.first() else {
        println!("skipped; run it as: cargo bench --bench gleam -- SEED [RESULTS]");
        return Ok(());
    };
    let scratch = tempfile::tempdir()?;
    let (folder, jobs) = (scratch.path(), rayon::current_num_threads());
    let results = arguments
        .get(1)
        .map_or(Ok(folder.join("results")), std::path::absolute)?;
    let suite = format!(
        "language = 'gleam'\nseed = {seed}\ntrials = 1\nbudget.programs = {PROGRAMS}\ndifferential = true\n\
         findings.reduce = false\n[[fuzzer]]\nkind = 'gleam-smith'\n"
    );
    std::fs::write(folder.join("suite.toml"), suite)?;
    // These are the programs of the suite's first trial.
    clozebench(
        folder,
        &[
            "generate",
            "gleam-smith",
            "--seed",
            seed,
            "--count",
            &PROGRAMS.to_string(),
            "--out",
            "programs",
        ],
    )?;

    let started = Instant::now();
    clozebench(
        folder,
        &[
            "run",
            "suite.toml",
            "--jobs",
            &jobs.to_string(),
            "--out",
            &results.to_string_lossy(),
        ],
    )?;
    let whole_run = PROGRAMS as f64 / started.elapsed().as_secs_f64();
    let log = std::fs::read_to_string(results.join("trials/1-gleam-smith/1/records.jsonl"))?;
    let records = log
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<Vec<Value>, _>>()?;
    let judging: f64 = records
        .iter()
        .filter_map(|record| record["compile_seconds"].as_f64())
        .sum();

    let started = Instant::now();
    let mut by_hand = run_by_hand(folder, (0..TIMED_IN_THE_LOOP).collect())?;
    let peer = TIMED_IN_THE_LOOP as f64 / started.elapsed().as_secs_f64();
    println!("programs a second, with {jobs} jobs:\n  a loop of `gleam run`: {peer:.2}");
    for (what, rate) in [
        ("the whole of `clozebench run`", whole_run),
        (
            "building and running alone",
            (PROGRAMS * jobs) as f64 / judging,
        ),
    ] {
        println!("  {what}: {rate:.1}, or {:.1} times the loop", rate / peer);
    }

    let others =
        (TIMED_IN_THE_LOOP..PROGRAMS).filter(|&index| records[index]["outcome"] != "accepted");
    by_hand.extend(run_by_hand(folder, others.collect())?);
    let mut tally = BTreeMap::<_, [usize; 3]>::new();
    for (index, record) in records.iter().enumerate() {
        let verdict = record["signature"].as_str().or(record["outcome"].as_str());
        let [programs, checked, agreed] = tally.entry(verdict.unwrap_or_default()).or_default();
        *programs += 1;
        if let Some(outputs) = by_hand.get(&index) {
            *checked += 1;
            *agreed += usize::from(agrees(record, outputs));
        }
    }
    println!("programs, checked with `gleam run`, agreed, verdict:");
    for (verdict, [programs, checked, agreed]) in tally {
        println!("{programs:6}{checked:6}{agreed:6}  {verdict}");
    }
    Ok(())
}

fn clozebench(folder: &Path, arguments: &[&str]) -> Result<()> {
    let output = Command::new(env!("CARGO_BIN_EXE_clozebench"))
        .args(arguments)
        .current_dir(folder)
        .output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}

/// Each job has one project, and puts one program after another into it.
fn run_by_hand(folder: &Path, indexes: Vec<usize>) -> Result<BTreeMap<usize, [Output; 2]>> {
    let run = |index: usize| {
        let project = folder.join(format!(
            "project-{}",
            rayon::current_thread_index().unwrap_or(0)
        ));
        std::fs::create_dir_all(project.join("src"))?;
        let manifest = project.join("gleam.toml");
        if !manifest.exists() {
            std::fs::write(manifest, "name = \"program\"\nversion = \"1.0.0\"\n")?;
        }
        std::fs::write(
            project.join("src/program.gleam"),
            std::fs::read(folder.join(format!("programs/{index:06}.gleam")))?,
        )?;
        let on = |target| {
            Command::new("gleam")
                .args(["run", "--target", target])
                .current_dir(&project)
                .output()
        };
        Ok((index, [on("erlang")?, on("javascript")?]))
    };
    indexes.into_par_iter().map(run).collect()
}

/// Whether the targets fail where the verdict says that they do. Spelling is not judged here, so a
/// mismatch needs only echoes that differ.
fn agrees(record: &Value, outputs: &[Output; 2]) -> bool {
    let echoes = outputs.each_ref().map(|output| {
        let printed = String::from_utf8_lossy(&output.stderr);
        printed
            .split_once("\u{1b}[90msrc/")
            .map(|(_, echoes)| echoes.to_owned())
    });
    let [erlang, javascript] = outputs.each_ref().map(|output| output.status.success());
    let signature = record["signature"].as_str().unwrap_or_default();
    match record["outcome"].as_str() {
        Some("accepted") => erlang && javascript,
        Some("mismatch") => erlang && javascript && echoes[0] != echoes[1],
        Some("one-sided") => erlang != javascript,
        Some("unloadable") if signature.contains("with Erlang") => !erlang,
        Some("unloadable") => !javascript,
        Some("rejected") => !erlang && !javascript,
        _ => false,
    }
}
