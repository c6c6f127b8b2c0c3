//! `coverage.focus`, on the toy compiler. A number reaches a line for the program's depth of brackets, so
//! the lines that a program reaches can be read from its text.

use std::collections::BTreeSet;

use crate::support::*;
use crate::toy::CONTINUOUS;

const DRIVER: &str = "compiler/rustc_driver/src/lib.rs";

/// Changes the lines for the depths 3, 4 and 5. Its line numbers are off, as after a rebase.
const DIFF: &str = r#"diff --git a/tests/compiler/rustc/src/main.rs b/tests/compiler/rustc/src/main.rs
--- /dev/null
+++ b/tests/compiler/rustc/src/main.rs
@@ -0,0 +1 @@
+trait T {}
diff --git a/compiler/rustc_driver/src/lib.rs b/compiler/rustc_driver/src/lib.rs
--- a/compiler/rustc_driver/src/lib.rs
+++ b/compiler/rustc_driver/src/lib.rs
@@ -40,3 +40,5 @@ fn number_score
         0..=2 => 1,
-        3 => 2,
+        3 => 3,
+        4 => 5,
+        5 => 8,
         6 => 13,
"#;

fn workspace() -> Workspace {
    let workspace = Workspace::new();
    workspace.build_toy_as_rustc("plain", &[]);
    workspace.build_toy_as_rustc("stage1", &CONTINUOUS);
    workspace
        .write("seeds/three.rs", "fn f() { g([1]); }")
        .write("seeds/one.rs", "struct S(u16);")
        .write("seeds/two.rs", "fn g() { h(1) }")
        .write("change.diff", DIFF);
    workspace
}

fn aim(workspace: &Workspace, focus: &str) {
    let suite = format!(
        "trials = 2\nbudget.programs = 3\ncorpus.source = 'seeds'\ncompiler.rustc = 'plain/bin/rustc'\n\
         coverage = {{ rustc = 'stage1/bin/rustc', focus = {focus} }}\n[[fuzzer]]\nkind = 'seeds'\n\
         [[fuzzer]]\nkind = 'command'\nmax_trials = 1\ncommand = ['echo', 'fn f() {{ g([({{seed}})]) }}']"
    );
    workspace.write("suite.toml", suite);
}

fn seeds_used(workspace: &Workspace, results: &str) -> BTreeSet<String> {
    let records = workspace.records(results);
    records
        .iter()
        .filter_map(|record| Some(record["parent"].as_str()?.to_owned()))
        .collect()
}

#[test]
fn a_diff_picks_the_seeds_that_reach_it_and_each_row_is_measured_on_it() {
    let workspace = workspace();
    aim(&workspace, "'change.diff'");
    assert_has(
        &workspace.run("run suite.toml --dry-run", 0).stdout,
        "focus: 3 lines in change.diff",
    );
    let printed = workspace.run("run suite.toml --out out", 0).stdout;
    assert_eq!(
        seeds_used(&workspace, "out"),
        ["three.rs".to_owned()].into()
    );
    let trials = workspace.trials("out");
    let covered = Vec::from_iter(
        trials
            .iter()
            .map(|row| (&*row["fuzzer"], &*row["focus_lines_covered"])),
    );
    assert_eq!(
        covered,
        [("seeds", "1.0"), ("seeds", "1.0"), ("command", "1.0")]
    );
    let report = workspace.report("out");
    let beyond = |name: &str| {
        find(&report["fuzzers"], &[("fuzzer", name.into())])["focus_lines_beyond_seeds"].clone()
    };
    assert_eq!([beyond("seeds"), beyond("command")], [0.0, 1.0]);
    let source = workspace.read(DRIVER);
    let unreached = 1 + source
        .lines()
        .position(|line| line.contains("5 => 8"))
        .unwrap();
    assert_has(
        &printed,
        &format!("No seed and no row reached {DRIVER}:{unreached}."),
    );
    assert_has(&printed, "command was held to 1 trial, of 2.");
    assert_has(&printed, "3 seeds from seeds; the focus picked 1");
    assert_has(
        &workspace.read("out/manifest.json"),
        "\"format_version\": 3",
    );

    // The same picks come from a file saved on Windows, and without the cached lines of each seed.
    std::fs::remove_dir_all(workspace.path("cache/seed-lines")).unwrap();
    workspace.write(
        "change.diff",
        format!("\u{feff}{}", DIFF.replace('\n', "\r\n")),
    );
    workspace.run("run suite.toml --out again", 0);
    assert_eq!(
        workspace.records_without_timings("again"),
        workspace.records_without_timings("out")
    );

    workspace.write(
        "change.diff",
        DIFF.replace("+        5 =>", "         5 =>")
            .replace("-40,3", "-40,4"),
    );
    assert_has(
        &workspace.run("run suite.toml --out out --resume", 2).stderr,
        "the lines of `coverage.focus` have changed",
    );
    aim(&workspace, "['rustc/src/main.rs']");
    workspace.run("run suite.toml --out whole", 0);
    assert_eq!(seeds_used(&workspace, "whole").len(), 3);
    let compared = workspace.command("compare out whole").output().unwrap();
    assert_has(
        &String::from_utf8_lossy(&compared.stdout),
        "coverage.focus: 3 lines",
    );
}

#[test]
fn a_focus_that_does_not_fit_the_compiler_is_refused_before_any_work() {
    let workspace = workspace();
    workspace
        .write("other.diff", DIFF.replace("=> 5", "=> 55"))
        .write("short.PATCH", &DIFF[..DIFF.find("+        4 =>").unwrap()])
        .write("tests.diff", DIFF.replace("compiler/", "tests/"));
    for (focus, problem) in [
        (
            "'other.diff'",
            "other.diff:9: the instrumented compiler's compiler/rustc_driver/src/lib.rs does not have this hunk",
        ),
        ("'short.PATCH'", "short.PATCH:9: this hunk is cut short"),
        (
            "'tests.diff'",
            "changes no line of the compiler that can run",
        ),
        ("'missing.diff'", "cannot read"),
        (
            "'compiler/rustc_drivr'",
            "did you mean `compiler/rustc_driver`?",
        ),
        ("[]", "`focus` is empty"),
    ] {
        aim(&workspace, focus);
        assert_has(
            &workspace.run("run suite.toml --out out", 2).stderr,
            problem,
        );
        assert!(!workspace.path("out").exists());
    }

    aim(&workspace, "'change.diff'");
    workspace.write(
        DRIVER,
        format!("// Moves every line.\n{}", workspace.read(DRIVER)),
    );
    assert_has(
        &workspace.run("run suite.toml --out out", 2).stderr,
        "has changed since the instrumented compiler was built",
    );
}

#[test]
fn rows_with_unequal_numbers_of_trials_are_compared_on_equal_numbers() {
    let workspace = workspace();
    let pairwise = |trials: u32| {
        workspace.write(
            "suite.toml",
            format!(
                "trials = {trials}\nbudget.programs = 1\ncorpus.source = 'seeds'\ncompiler.rustc = 'plain/bin/rustc'\n\
                 coverage.rustc = 'stage1/bin/rustc'\n[[fuzzer]]\nkind = 'seeds'\n\
                 [[fuzzer]]\nkind = 'command'\nmax_trials = 1\ncommand = ['echo', '// {{seed}}']"
            ),
        );
        let out = format!("out-{trials}");
        workspace.run(&format!("run suite.toml --out {out}"), 0);
        workspace.report(&out)["coverage"]["pairwise"].clone()
    };
    let (of_one, of_many) = (pairwise(1), pairwise(12));
    assert_eq!(seeds_used(&workspace, "out-12").len(), 3);
    assert_eq!(of_one.as_array().unwrap().len(), 2);
    assert_eq!(of_many, of_one);
}
