//! `coverage FILE...` and `setup coverage`.

use crate::llvm::{Llvm, assert_same_lines, files_in, line_counts};
use crate::support::*;

#[test]
fn on_200_programs_every_line_has_llvm_covs_count_through_panics_aborts_and_kills() {
    if !can_run(&[Need::CargoLlvmCov]) {
        return;
    }
    let workspace = Workspace::with_toy();
    workspace.run("generate splice --count 197 --seed 1 --out programs", 0);
    for fault in ["abort", "hang", "panic"] {
        workspace.write(
            &format!("programs/{fault}.rs"),
            format!("fn f() {{ 1; toy_{fault} }}"),
        );
    }
    let files = workspace.list("programs").join(" programs/");
    let line = format!(
        "coverage --cargo toy --timeout 1s --json --lcov ours --keep-profiles raw programs/{files}"
    );
    let printed = json_lines(&workspace.run(&line, 0).stdout);
    let faults: Vec<_> = printed[197..200]
        .iter()
        .map(|line| &line["outcome"])
        .collect();
    assert_eq!(faults, ["crash", "hang", "ice"]);
    let profiles = files_in(&workspace.path("raw"));
    assert_eq!(profiles.len(), 200);
    if can_run_part("the comparison with llvm-cov", &[Need::LlvmTools]) {
        let llvm = Llvm::merge(&profiles, &[workspace.instrumented_toy()]);
        let theirs = llvm.lines("/toy/");
        assert_same_lines(&line_counts(&workspace.read("ours")), &theirs);
        llvm.assert_regions_and_functions("/toy/", &printed[200]);
        let source = workspace.read("toy/driver/src/lib.rs");
        let abort = 1 + source
            .lines()
            .position(|line| line.contains("process::abort"))
            .unwrap() as u32;
        let is_abort = |(file, line): &&(String, u32)| file.ends_with("lib.rs") && *line == abort;
        assert!(theirs[theirs.keys().find(is_abort).unwrap()] > 0);
    }
    assert_eq!(
        workspace.list("toy"),
        ["Cargo.lock", "Cargo.toml", "driver", "src"]
    );
    assert!(workspace.list("tmp").is_empty());
}

#[test]
fn a_compiler_laid_out_by_x_py_is_measured_and_a_crash_counts_as_lost() {
    let workspace = Workspace::new();
    let binaries = workspace.build_toy_as_rustc("stage1", &["-Cinstrument-coverage"]);
    workspace
        .write("a.rs", "trait T {}")
        .write("b.rs", "toy_abort")
        .write("c.rs", "toy_panic");
    let has_llvm = can_run_part(
        "the HTML view and the comparison with llvm-cov",
        &[Need::LlvmTools],
    );
    let html = if has_llvm { "--html view" } else { "" };
    let line = format!(
        "coverage a.rs b.rs c.rs --instrumented stage1/bin/rustc --json --by-crate --lcov ours {html} --keep-profiles raw"
    );
    let printed = workspace.run(&line, 0);
    assert_has(&printed.stderr, "b.rs left no coverage");
    let printed = json_lines(&printed.stdout);
    let field = |name: &str, rows: std::ops::Range<usize>| {
        printed[rows]
            .iter()
            .map(|line| line[name].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(field("lost", 0..3), [false, true, false]);
    assert_eq!(field("crate", 3..5), ["rustc", "rustc_driver"]);
    if has_llvm {
        let llvm = Llvm::merge(&files_in(&workspace.path("raw")), &binaries);
        assert_same_lines(
            &line_counts(&workspace.read("ours")),
            &llvm.lines("/compiler/rustc"),
        );
        llvm.assert_regions_and_functions("/compiler/rustc_driver", &printed[4]);
        assert_has(
            &workspace.read("view/index.html"),
            "rustc_driver/src/lib.rs",
        );
    }
    assert!(
        !workspace
            .list("")
            .iter()
            .any(|name| name.ends_with(".profraw"))
    );

    workspace.build_toy_as_rustc("plain", &[]);
    let suite = "trials = 1\ncorpus.source = 'a.rs'\ncoverage.rustc = 'stage1/bin/rustc'\n";
    let fuzzer = "[[fuzzer]]\nkind = 'command'\ncommand = 'cat b.rs'";
    workspace.write("suite.toml", format!("{suite}{fuzzer}"));
    assert_has(
        &workspace.run("run suite.toml", 2).stderr,
        "plain compiler of release 0.1.0",
    );
    workspace.write(
        "suite.toml",
        format!("{suite}compiler.rustc = 'rustc'\n{fuzzer}"),
    );
    assert_has(
        &workspace.run("run suite.toml", 2).stderr,
        "the instrumented compiler is 0.1.0",
    );
    workspace.write(
        "suite.toml",
        format!("{suite}compiler.rustc = 'plain/bin/rustc'\n{fuzzer}"),
    );
    assert_has(
        &workspace.run("run suite.toml --out out", 0).stdout,
        "1 program of command left no coverage",
    );
    assert_eq!(workspace.trials("out")[0]["coverage_lost"], "1");
}

#[test]
fn what_cannot_be_measured_is_refused_with_advice() {
    let workspace = Workspace::with_toy();
    workspace.write("a.rs", "fn main() {}");
    for (arguments, advice) in [
        ("a.rs", "run `clozebench setup coverage`"),
        (
            "a.rs --instrumented 1.73",
            "setup coverage --release 1.73.0",
        ),
        ("a.rs --instrumented rustc", "is not instrumented"),
        ("a.rs --instrumented nowhere/rustc", "give its path"),
        ("a.rs --cargo tmp", "has no Cargo.toml"),
        ("a.rs --cargo toy --bin toyk", "did you mean `toyc`?"),
        ("a.rs missing.rs --cargo toy", "cannot read missing.rs"),
        ("a.rs --cargo toy --lcov a.rs", "a place of its own"),
        ("a.rs --cargo toy --html v --lcov v/l", "a place of its own"),
        ("a.rs --cargo toy --html toy", "name a new or empty folder"),
    ] {
        assert_has(
            &workspace.run(&format!("coverage {arguments}"), 2).stderr,
            advice,
        );
    }
    let reference = repository("results/reference");
    let mut export = workspace.command("coverage --fuzzer spe --results");
    assert_has(
        &expect(export.arg(reference), 2).stderr,
        "did not measure coverage",
    );
}

#[test]
fn setup_names_every_missing_prerequisite_before_any_work() {
    let workspace = Workspace::new();
    let printed = expect(
        workspace
            .command("setup coverage")
            .env("PATH", workspace.path("tmp"))
            .env_remove("LLVM_COV"),
        2,
    );
    for advice in [
        "rustup toolchain install 1.85.0",
        "apt install build-essential",
        "apt install llvm-19-dev",
        "llvm-cov and llvm-profdata of LLVM 19",
    ] {
        assert_has(&printed.stderr, advice);
    }
    assert!(!workspace.path("cache").exists());
    assert_has(
        &workspace.run("setup coverage --release latest", 2).stderr,
        "is no release",
    );
    assert_has(
        &workspace
            .run("setup coverage --release 1.2 --rustc rustc", 2)
            .stderr,
        "not 1.2.0",
    );
}

/// Writes a toolchain that claims to be `release` with LLVM `llvm`, and has all that a build needs.
fn mock_toolchain(workspace: &Workspace, release: &str, llvm: u32) {
    let banner =
        format!("rustc {release}\nhost: mock\nrelease: {release}\nLLVM version: {llvm}.0.2");
    let root = workspace.path("rust").display().to_string();
    let rustc = format!("case $1 in -vV) echo '{banner}' ;; *) echo '{root}' ;; esac");
    workspace
        .script("rust/bin/rustc", &rustc)
        .script("rust/bin/cargo", "exit 1")
        .script("rust/bin/c++", "exit 1")
        .write("rust/lib/rustlib/mock/lib/libprofiler_builtins.rlib", "");
    for tool in ["llvm-cov", "llvm-profdata"] {
        let path = format!("rust/lib/rustlib/mock/bin/{tool}");
        workspace.script(&path, &format!("echo LLVM version {llvm}.0.2"));
    }
}

fn mock_llvm(workspace: &Workspace, config: &str, release: u32) {
    let root = workspace.path("llvm").display().to_string();
    let answers = format!("case $1 in --version) echo {release}.0.6 ;; *) echo '{root}' ;; esac");
    workspace
        .script(config, &answers)
        .write("llvm/llvm/IR/Module.h", "");
}

/// What `setup coverage` says, up to its refusal of a folder that is not rustc's source.
fn set_up(workspace: &Workspace, flags: &str) -> String {
    let line = format!("setup coverage --rustc rust/bin/rustc --from tmp {flags}");
    let mut command = workspace.command(&line);
    command.env("PATH", workspace.path("bin"));
    expect(command.env("CXX", "rust/bin/c++"), 2).stderr
}

#[test]
fn setup_takes_the_newest_llvm_that_the_release_builds_with() {
    let workspace = Workspace::new();
    mock_toolchain(&workspace, "1.73.0", 17);
    mock_llvm(&workspace, "bin/llvm-config", 14);
    mock_llvm(&workspace, "bin/llvm-config-19", 19);
    let said = set_up(&workspace, "");
    assert_has(&said, "LLVM 15 to 17, with its headers");
    assert_has(&said, "conda-forge's `llvmdev=17`");
    let said = set_up(&workspace, "--llvm-config llvm-config-19");
    assert_has(&said, "llvm-config-19 is of LLVM 19");
    for (config, release) in [
        ("bin/llvm-config-15", 15),
        ("bin/llvm-config-16", 16),
        ("rust/bin/llvm-config", 17),
    ] {
        mock_llvm(&workspace, config, release);
        let said = set_up(&workspace, "");
        assert_has(&said, &format!("{config}\n"));
        assert_has(&said, "has no src/version");
    }
}

#[test]
fn setup_refuses_at_once_a_release_whose_profiles_cannot_be_read() {
    for (release, llvm) in [("1.57.0", 13), ("1.200.0", 40)] {
        let workspace = Workspace::new();
        mock_toolchain(&workspace, release, llvm);
        mock_llvm(&workspace, "bin/llvm-config", llvm);
        assert_has(&set_up(&workspace, ""), &format!("uses LLVM {llvm}"));
        assert!(!workspace.path("cache").exists());
    }
}
