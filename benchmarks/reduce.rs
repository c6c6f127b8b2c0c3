//! `reduce` against treereduce, on rustc's known crashes padded with unrelated code.
//!
//! `cargo bench --bench reduce -- SOURCE RUSTC` takes rustc's source and a compiler of that release.
//! `treereduce-rust` must be on PATH. Both get one job, and the same compiler with the same flags.
//! `CLOZEBENCH` names the binary, if that has been moved.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use serde_json::Value;

const CASES: usize = 30;
/// Programs of the tutorial corpus on each side of a crash.
const PADDING: usize = 3;

fn sorted(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    files.retain(|file| file.is_file() && file.extension().is_some_and(|ending| ending == "rs"));
    files.sort();
    files
}

fn clozebench(verb: &str, file: &Path, rustc: &str) -> Command {
    let mut command = Command::new(
        std::env::var("CLOZEBENCH").unwrap_or(env!("CARGO_BIN_EXE_clozebench").into()),
    );
    command
        .arg(verb)
        .arg(file)
        .args(["--rustc", rustc, "--jobs", "1"]);
    command
}

fn signature(file: &Path, rustc: &str) -> Value {
    let output = clozebench("check", file, rustc)
        .arg("--json")
        .output()
        .unwrap();
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["signature"].take()
}

/// The file's size without white space, which treereduce leaves behind and `reduce` does not.
fn size(file: &Path) -> usize {
    std::fs::read_to_string(file)
        .unwrap()
        .split_whitespace()
        .map(str::len)
        .sum()
}

fn timed(command: &mut Command) -> (Vec<u8>, f64) {
    let started = Instant::now();
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    (output.stdout, started.elapsed().as_secs_f64())
}

fn main() {
    let arguments: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| word != "--bench")
        .collect();
    let [source, rustc] = &arguments[..] else {
        return eprintln!("usage: cargo bench --bench reduce -- SOURCE RUSTC");
    };
    let (scratch, tutorial) = (
        tempfile::tempdir().unwrap(),
        sorted(Path::new("benchmarks/tutorial")),
    );
    let [padded, ours, theirs] =
        ["padded.rs", "ours.rs", "theirs.rs"].map(|name| scratch.path().join(name));
    let padding = |first: usize| -> String {
        let program = |at: usize| {
            std::fs::read_to_string(&tutorial[at % tutorial.len()])
                .unwrap()
                .replace("fn main", &format!("fn padding{at}"))
        };
        (first..first + PADDING).map(program).collect()
    };
    let plain = [
        "--emit=obj",
        "--edition=2021",
        "--crate-name=program",
        "--crate-type=lib",
    ];
    let compile = |command: &mut Command| {
        command
            .envs([
                ("RUSTC_BOOTSTRAP", "1"),
                ("RUSTC_ICE", "0"),
                ("RUST_BACKTRACE", "0"),
            ])
            .current_dir(scratch.path());
    };
    let place = regex::Regex::new(
        r"(?:panicked|delayed) at (\S+\.rs:\d+)|internal compiler error: (\S+\.rs:\d+)",
    )
    .unwrap();
    let mut rows = Vec::new();
    println!("case\tpadded\tours\ttreereduce\tour seconds\tits seconds\tit kept the signature");
    for crash in sorted(&Path::new(source).join("tests/crashes"))
        .iter()
        .step_by(3)
    {
        // Inner attributes must come first. Directives are dropped, as only clozebench reads them.
        let text = std::fs::read_to_string(crash).unwrap();
        let (head, rest): (Vec<&str>, Vec<&str>) = text
            .lines()
            .filter(|line| !line.starts_with("//@"))
            .partition(|line| line.starts_with("#!["));
        let first = rows.len() * 2 * PADDING;
        std::fs::write(
            &padded,
            [
                head.join("\n"),
                padding(first),
                rest.join("\n"),
                padding(first + PADDING),
            ]
            .join("\n"),
        )
        .unwrap();
        let mut direct = Command::new(rustc);
        compile(direct.arg(&padded).args(plain));
        let (wanted, stderr) = (
            signature(&padded, rustc),
            String::from_utf8(direct.output().unwrap().stderr).unwrap(),
        );
        let Some(found) = place.captures(&stderr).filter(|_| {
            wanted
                .as_str()
                .is_some_and(|wanted| wanted.starts_with("ice"))
        }) else {
            continue;
        };
        let (reduced, our_time) = timed(&mut clozebench("reduce", &padded, rustc));
        std::fs::write(&ours, reduced).unwrap();
        assert_eq!(signature(&ours, rustc), wanted);
        // treereduce has no signatures, so its test is that stderr keeps the panic's location.
        let mut peer = Command::new("treereduce-rust");
        compile(
            peer.args([
                "--jobs",
                "1",
                "--timeout",
                "2",
                "--interesting-exit-code",
                "255",
                "--source",
            ])
            .arg(&padded),
        );
        peer.arg("--interesting-stderr")
            .arg(regex::escape(found.extract::<1>().1[0]))
            .arg("--output")
            .arg(&theirs);
        let (_, their_time) = timed(peer.args(["--", rustc, "@@.rs"]).args(plain));
        let (sizes, kept) = (
            [&padded, &ours, &theirs].map(|file| size(file)),
            signature(&theirs, rustc) == wanted,
        );
        println!(
            "{}\t{}\t{}\t{}\t{our_time:.2}\t{their_time:.2}\t{kept}",
            crash.file_name().unwrap().display(),
            sizes[0],
            sizes[1],
            sizes[2]
        );
        rows.push([[sizes[1] as f64, sizes[2] as f64], [our_time, their_time]]);
        if rows.len() == CASES {
            break;
        }
    }
    for (index, what) in ["size", "time"].into_iter().enumerate() {
        let [ours, theirs] =
            [0, 1].map(|side| rows.iter().map(|row| row[index][side]).sum::<f64>());
        let wins = rows
            .iter()
            .filter(|row| row[index][0] <= row[index][1])
            .count();
        println!(
            "{what}: {:.2} of treereduce's in all, and no more than it in {wins} of {}",
            ours / theirs,
            rows.len()
        );
    }
}
