//! Measures memory as a run grows, and reports on a million records. Prints a JSON object for each.
//!
//! The compiler is a shell script that answers at once, so this measures clozebench alone.
//! `CLOZEBENCH` names the binary, if that has been moved.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

const COMPILER: &str = r#"#!/bin/sh
case $1 in
-vV) printf 'mock 1.0.0\nhost: mock\nrelease: 1.0.0\n'; exit ;;
--print) echo /usr; exit ;;
esac
read -r first <program.rs
case $first:$$ in
'fn main() {}':* | *:*0) ;;
*:*777) printf "thread 'rustc' panicked at compiler/rustc_mock/src/lib.rs:1:1:\nboom\n" >&2; exit 101 ;;
*) echo "error[E0$(($$ % 700 + 100))]: no" >&2; exit 1 ;;
esac
"#;
const COPIES: u32 = 10;

/// The time of a command, and its peak memory as the kernel tells it.
#[expect(clippy::zombie_processes, reason = "wait4 reaps it")]
fn measure(folder: &Path, line: &str) -> Value {
    let binary = std::env::var("CLOZEBENCH").unwrap_or(env!("CARGO_BIN_EXE_clozebench").into());
    let started = Instant::now();
    let child = Command::new(binary)
        .args(line.split(' '))
        .current_dir(folder)
        .env("CLOZEBENCH_CACHE", folder.join("cache"))
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let mut status = -1;
    // SAFETY: the structure is plain numbers, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::wait4(child.id() as i32, &mut status, 0, &mut usage);
        usage
    };
    assert_eq!(status, 0, "`{line}` failed");
    json!({"command": line, "seconds": started.elapsed().as_secs_f64(), "peak_mib": usage.ru_maxrss / 1024})
}

/// Copies the run's one trial until the run has `COPIES` trials.
fn multiply(run: &Path) {
    let (first, manifest) = (run.join("trials/1-splice/1"), run.join("manifest.json"));
    for trial in 2..=COPIES {
        let copy = first.with_file_name(trial.to_string());
        std::fs::create_dir(&copy).unwrap();
        for file in ["programs.gz", "end.json"] {
            std::fs::hard_link(first.join(file), copy.join(file)).unwrap();
        }
        // Line by line, since a child's peak memory starts from this process's.
        let mut records = BufWriter::new(File::create(copy.join("records.jsonl")).unwrap());
        for line in BufReader::new(File::open(first.join("records.jsonl")).unwrap()).lines() {
            writeln!(
                records,
                "{}",
                line.unwrap()
                    .replace("\"trial\":1,", &format!("\"trial\":{trial},"))
            )
            .unwrap();
        }
    }
    let text = std::fs::read_to_string(&manifest).unwrap();
    std::fs::write(
        manifest,
        text.replace("\"trials\": 1,", &format!("\"trials\": {COPIES},")),
    )
    .unwrap();
}

fn main() {
    // `cargo test --all-targets` runs benches too, without this flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let (folder, compiler) = (folder.path(), folder.path().join("rustc"));
    std::fs::write(&compiler, COMPILER).unwrap();
    std::fs::set_permissions(compiler, std::fs::Permissions::from_mode(0o755)).unwrap();
    for programs in [10_000, 100_000] {
        let suite = format!(
            "trials = 1\nbudget.programs = {programs}\ncompiler.rustc = './rustc'\nfindings.reduce = false\n[[fuzzer]]\nkind = 'splice'"
        );
        std::fs::write(folder.join("suite.toml"), suite).unwrap();
        println!(
            "{}",
            measure(folder, &format!("run suite.toml --out {programs}"))
        );
    }
    multiply(&folder.join("100000"));
    for format in ["table", "html", "parquet", "json"] {
        println!(
            "{}",
            measure(
                folder,
                &format!("report 100000 --format {format} --out report")
            )
        );
    }
    let report: Value =
        serde_json::from_slice(&std::fs::read(folder.join("report")).unwrap()).unwrap();
    let counts = report["trials"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|trial| trial["programs"].as_u64());
    assert_eq!(counts.sum::<u64>(), 1_000_000);
}
