//! The warm compiler. Fresh processes of the real rustc give every expected answer.

#![cfg(can_preload)]

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::llvm::{Llvm, assert_same_lines, files_in, line_counts};
use crate::support::*;
use crate::toy::CONTINUOUS;

/// The verdicts on `files`, compiled one after another. Any warning fails the test, since it may say
/// that the compiler was not warm.
fn verdicts(workspace: &Workspace, files: &[PathBuf], flags: &str) -> Vec<Value> {
    let mut check = workspace.command(&format!("check --json --jobs 1 {flags}"));
    let printed = expect(check.args(files), 0);
    assert_eq!(printed.stderr, "");
    json_lines(&printed.stdout)
}

fn written(workspace: &Workspace, programs: &[&str]) -> Vec<PathBuf> {
    let write = |(number, program)| {
        let name = format!("{number}.rs");
        workspace.write(&name, program).path(&name)
    };
    programs.iter().enumerate().map(write).collect()
}

#[test]
fn warm_and_fresh_verdicts_are_the_same() {
    let workspace = Workspace::new();
    let deep = format!(
        "type A = {}u8{};",
        "Vec<".repeat(20_000),
        ">".repeat(20_000)
    );
    let mut files = written(
        &workspace,
        &[
            "fn main() {}",
            "fn main() { break rust; }",
            &deep,
            "const SPIN: () = loop {};",
        ],
    );
    files.extend(
        files_in(&repository("benchmarks/corpus"))
            .into_iter()
            .step_by(4),
    );
    let fresh = verdicts(&workspace, &files, "--mode fresh --timeout 60s");
    assert_eq!(
        [&fresh[1]["outcome"], &fresh[2]["outcome"]],
        ["ice", "crash"]
    );
    assert_eq!(
        verdicts(&workspace, &files, "--mode warm --timeout 60s"),
        fresh
    );
    assert!(workspace.list("tmp").is_empty());
}

#[test]
fn the_papers_compiler_can_be_kept_warm() {
    if can_run(&[Need::PaperRustc]) {
        let (workspace, rustc) = (Workspace::new(), std::env::var("RUSTC_1_73").unwrap());
        let files = files_in(&repository("benchmarks/tutorial"));
        let [warm, fresh] = ["warm", "fresh"].map(|mode| {
            verdicts(
                &workspace,
                &files[..8],
                &format!("--mode {mode} --rustc '{rustc}'"),
            )
        });
        assert_eq!(warm, fresh);
    }
}

#[test]
fn a_program_sees_nothing_of_the_one_before_or_of_the_warm_process() {
    let workspace = Workspace::new();
    workspace.write("secret.txt", "x");
    let secret = format!(
        "const S: &str = include_str!({:?});",
        workspace.path("secret.txt")
    );
    let files = written(
        &workspace,
        &[
            "fn main() {}",
            "pub fn leaves_an_object_file() {}",
            "const O: &[u8] = include_bytes!(\"program.o\");",
            "fn main() { missing(); }",
            "const _: () = assert!(option_env!(\"LD_PRELOAD\").is_none() && option_env!(\"MALLOC_CONF\").is_none());",
            &secret,
        ],
    );
    for (need, confinement) in [
        (Need::Landlock, "landlock"),
        (Need::Bubblewrap, "bubblewrap"),
    ] {
        if can_run_part(confinement, &[need]) {
            let found = verdicts(
                &workspace,
                &files,
                &format!("--mode warm --confinement {confinement}"),
            );
            let answers = found
                .iter()
                .map(|verdict| json!([verdict["outcome"], verdict["codes"]]));
            let (accepted, rejected) = (json!(["accepted", []]), json!(["rejected", []]));
            let expected = json!([
                accepted,
                accepted,
                rejected,
                ["rejected", ["E0425"]],
                accepted,
                rejected
            ]);
            assert_eq!(Value::from_iter(answers), expected, "{confinement}");
        }
    }
}

#[test]
fn a_program_that_needs_most_of_the_memory_is_judged_fresh() {
    let workspace = Workspace::new();
    // 1.25 GiB and rustc itself fit the limit, but not the warm compiler's three quarters of it.
    let big = "pub const LAST: u8 = { let big = [0; 5 << 28]; big[(5 << 28) - 1] };";
    let files = written(&workspace, &["fn main() {}", big]);
    let [warm, fresh] = ["warm", "fresh"].map(|mode| {
        verdicts(
            &workspace,
            &files,
            &format!("--mode {mode} --memory 2GiB --timeout 120s"),
        )
    });
    assert_eq!(fresh[1]["outcome"], "accepted");
    assert_eq!(warm, fresh);
}

#[test]
fn after_a_disagreement_the_fresh_verdict_stands_and_the_report_says_so() {
    let workspace = Workspace::new();
    // Without a sandbox a program can read rustc's command line, which ends in `json` only if fresh.
    let rustc = "include_bytes!(\"/proc/self/cmdline\")";
    let program = format!("const _: () = assert!({rustc}[{rustc}.len() - 2] != b'n');");
    workspace.write("p.rs", program);
    workspace.write("s.toml", "trials = 1\nbudget.programs = 1\ncompiler.confinement = 'none'\n[[fuzzer]]\nkind = 'command'\ncommand = 'cat p.rs'");
    let printed = workspace.run("run s.toml --out out", 0);
    assert_has(&printed.stderr, "compiled fresh from here on");
    assert_has(
        &printed.stdout,
        "compiler mode: warm; then fresh, because a program gave exit code 0 when warm",
    );
    assert_eq!(workspace.records("out")[0]["outcome"], "rejected");
}

#[test]
fn a_wrapper_script_runs_fresh() {
    let workspace = Workspace::new();
    assert_has(
        &workspace.run("doctor --json", 0).stdout,
        "warm: the compiler stays loaded",
    );
    workspace.faulty_rustc(&[]).write("p.rs", "fn main() {}");
    assert_has(
        &workspace.run("doctor --json --rustc ./rustc", 0).stdout,
        "fresh: ",
    );
    let printed = workspace.run("check p.rs --rustc ./rustc --mode warm", 0);
    assert_has(&printed.stderr, "cannot be kept warm");
    assert_eq!(printed.stdout, "p.rs: accepted\n");
}

#[test]
fn under_a_budget_of_time_only_runs_of_one_mode_compare() {
    let workspace = Workspace::new();
    for mode in ["warm", "fresh"] {
        let suite = format!(
            "trials = 1\nbudget.time = '1s'\ncompiler.mode = '{mode}'\n[[fuzzer]]\nkind = 'smith'"
        );
        workspace
            .write("s.toml", suite)
            .run(&format!("run s.toml --out {mode}"), 0);
        assert_eq!(workspace.report(mode)["manifest"]["modes"], json!([mode]));
    }
    let printed = workspace.command("compare fresh warm").output().unwrap();
    assert_has(
        &String::from_utf8_lossy(&printed.stdout),
        "compiler.mode, under a budget of time",
    );
}

#[test]
fn a_warm_instrumented_compiler_gives_every_line_the_count_that_llvm_cov_does() {
    let workspace = Workspace::new();
    let binaries = workspace.build_toy_as_rustc("stage1", &CONTINUOUS);
    workspace.run("generate splice --count 120 --seed 1 --out programs", 0);
    for (name, fault) in [("000003a", "abort"), ("000007a", "panic")] {
        workspace.write(
            &format!("programs/{name}.rs"),
            format!("fn f() {{ toy_{fault} }}"),
        );
    }
    let files = workspace.list("programs").join(" programs/");
    let line = format!("coverage --instrumented stage1/bin/rustc programs/{files}");
    let printed = workspace.run(&format!("{line} --mode warm --lcov warm"), 0);
    assert!(!printed.stderr.contains("fresh"), "{}", printed.stderr);
    workspace.run(
        &format!("{line} --mode fresh --lcov fresh --keep-profiles raw"),
        0,
    );
    let [warm, fresh] = ["warm", "fresh"].map(|mode| line_counts(&workspace.read(mode)));
    assert_same_lines(&warm, &fresh);
    if can_run_part("the comparison with llvm-cov", &[Need::LlvmTools]) {
        let llvm = Llvm::merge(&files_in(&workspace.path("raw")), &binaries);
        assert_same_lines(&warm, &llvm.lines("/compiler/rustc"));
    }
    assert!(workspace.list("tmp").is_empty());
}
