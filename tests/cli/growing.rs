//! `run --extend` and `merge`. The expected records are those of a run made in one go.

use crate::support::*;

const SPLICE: &str = "[[fuzzer]]\nkind = 'splice'\n";
const SEMANTIC: &str = "[[fuzzer]]\nkind = 'semantic'\n";
const MINE: &str = "[[fuzzer]]\nname = 'mine'\nkind = 'command'\ncommand = './mine {seed}'\n";

/// Its compiler logs each compile, and panics on about a third of `mine`'s programs.
fn workspace() -> Workspace {
    let workspace = Workspace::with_fake_compiler();
    let (log, fake) = (workspace.path("compiles"), workspace.path("fake"));
    let panics = [1, 2].map(|bug| {
        format!(
            "if grep -qs boom{bug} program.rs; then {}; fi",
            panic_with(&"x".repeat(bug))
        )
    });
    workspace.script(
        "rustc",
        &format!(
            "grep -s made program.rs >>{log:?}\n{}\nexec {fake:?} \"$@\"",
            panics.join("\n")
        ),
    );
    workspace.script("mine", "echo \"fn made$1() { boom$(($1 % 6)) }\"");
    workspace
}

fn write_suite(workspace: &Workspace, trials: u32, budget: &str, rest: &str) {
    let top = "findings.reduce = false\ncompiler.rustc = './rustc'\ncompiler.confinement = 'none'\ncorpus.sample = 20";
    workspace.write(
        "suite.toml",
        format!("trials = {trials}\nbudget.{budget}\n{top}\n{rest}"),
    );
}

fn run(workspace: &Workspace, out: &str, trials: u32, programs: u32, rest: &str) -> Printed {
    write_suite(workspace, trials, &format!("programs = {programs}"), rest);
    workspace.run(&format!("run suite.toml --out {out}"), 0)
}

#[track_caller]
fn assert_equal_runs(workspace: &Workspace, one: &str, other: &str) {
    assert_eq!(
        workspace.records_without_timings(one),
        workspace.records_without_timings(other)
    );
    let findings = |run| workspace.list(&format!("{run}/findings"));
    assert_eq!(findings(one), findings(other));
    let [one, other] = [one, other].map(|run| workspace.report(run));
    for key in [
        "verdict",
        "finished",
        "tests",
        "signatures",
        "bugs",
        "overlap",
    ] {
        assert_eq!(one[key], other[key], "{key}");
    }
}

#[test]
fn an_extended_run_is_the_run_made_in_one_go_and_nothing_is_compiled_twice() {
    let workspace = workspace();
    let all = [SPLICE, SEMANTIC, MINE].concat();
    run(&workspace, "whole", 3, 45, &all);
    workspace.write("compiles", "");
    run(
        &workspace,
        "grown",
        2,
        20,
        &format!("{SEMANTIC}{MINE}max_programs = 9\nmax_trials = 1"),
    );
    workspace.write("grown/findings/notes.txt", "mine");
    run(&workspace, "grown --extend", 2, 33, &all);
    run(&workspace, "grown --extend", 3, 45, &all);
    assert_eq!(workspace.read("grown/findings/notes.txt"), "mine");
    std::fs::remove_file(workspace.path("grown/findings/notes.txt")).unwrap();
    assert_equal_runs(&workspace, "grown", "whole");
    assert_eq!(workspace.list("grown/findings").len(), 2);
    assert_eq!(workspace.trials("grown").len(), 9);
    // A finding is compiled once more, for its backtrace.
    let compiles = workspace.read("compiles");
    let harmless = compiles
        .lines()
        .filter(|line| !line.contains("boom1") && !line.contains("boom2"));
    let records = workspace.records("grown");
    let expected = records
        .iter()
        .filter(|record| record["fuzzer"] == "mine" && record["signature"].is_null());
    assert_eq!(harmless.count(), expected.count());
    assert!(
        workspace
            .list("grown")
            .iter()
            .all(|name| !name.contains("extension"))
    );
    workspace.run("run suite.toml --out grown --resume", 0);
}

#[test]
fn an_extension_refuses_by_name_what_is_not_an_addition() {
    let workspace = workspace();
    let rows = [SPLICE, MINE].concat();
    run(&workspace, "out", 2, 5, &rows);
    let before = workspace.snapshot("out");
    for (trials, budget, rest, named) in [
        (1, "programs = 5", rows.clone(), "`trials` was 2 and is 1"),
        (
            2,
            "programs = 4",
            rows.clone(),
            "`budget` was 5 programs and is 4",
        ),
        (
            2,
            "time = '1s'",
            rows.clone(),
            "`budget` was 5 programs and is 1s",
        ),
        (3, "programs = 5", SPLICE.into(), "the row `mine` is gone"),
        (
            3,
            "programs = 5",
            format!("seed = 2\n{rows}"),
            "`seed` was 1 and is 2",
        ),
        (
            3,
            "programs = 5",
            format!("compiler.timeout = '9s'\n{rows}"),
            "`compiler.timeout` was",
        ),
        (
            3,
            "programs = 5",
            format!("{MINE}{SPLICE}holes_per_seed = 2"),
            "`splice.holes_per_seed` was 8 and is 2",
        ),
        (
            3,
            "programs = 5",
            format!("{rows}max_programs = 2"),
            "`mine.max_programs` is lower",
        ),
        (
            3,
            "programs = 5",
            format!("corpus.source = 'tutorial'\n{rows}"),
            "the corpus tutorial was",
        ),
    ] {
        write_suite(&workspace, trials, budget, &rest);
        assert_has(
            &workspace.run("run suite.toml --out out --extend", 2).stderr,
            named,
        );
    }
    write_suite(
        workspace.script("mine", "echo other"),
        3,
        "programs = 5",
        &rows,
    );
    assert_has(
        &workspace.run("run suite.toml --out out --extend", 2).stderr,
        "`mine` has changed",
    );
    assert!(workspace.snapshot("out") == before);
    assert_has(
        &workspace.run("run suite.toml --out new --extend", 2).stderr,
        "no run to extend",
    );
}

#[test]
fn a_failed_extension_leaves_the_run_whole_and_goes_on_when_its_row_is_mended() {
    let workspace = workspace();
    let other = |command| format!("{MINE}[[fuzzer]]\nkind = 'command'\ncommand = '{command}'");
    run(&workspace, "out", 2, 6, MINE);
    let before = workspace.snapshot("out");
    write_suite(&workspace, 3, "programs = 12", &other("false"));
    assert_has(
        &workspace.run("run suite.toml --out out --extend", 1).stderr,
        "out is as it was",
    );
    let mut after = workspace.snapshot("out");
    after.retain(|path, _| !path.starts_with("unfinished-extension"));
    assert!(after == before);

    let mended = other("echo fn f{seed}() {}");
    workspace.write("compiles", "");
    run(&workspace, "out --extend", 3, 12, &mended);
    let compiles = workspace.read("compiles");
    assert!(
        compiles
            .lines()
            .all(|line| line.contains("boom1") || line.contains("boom2")),
        "{compiles}"
    );
    run(&workspace, "whole", 3, 12, &mended);
    assert_equal_runs(&workspace, "out", "whole");
}

#[test]
fn a_longer_budget_of_time_goes_on_from_each_trials_last_program() {
    let workspace = workspace();
    write_suite(&workspace, 1, "cpu = '200ms'", MINE);
    workspace.run("run suite.toml --out out", 0);
    let before = workspace.records("out");
    write_suite(&workspace, 1, "cpu = '600ms'", MINE);
    workspace.run("run suite.toml --out out --extend", 0);
    let after = workspace.records("out");
    assert!(after.len() > before.len() && after.starts_with(&before));
}

#[test]
fn a_merged_run_is_the_run_made_in_one_go_and_counts_each_trial_once() {
    let workspace = workspace();
    run(
        &workspace,
        "whole",
        3,
        12,
        &[MINE, SPLICE, SEMANTIC].concat(),
    );
    run(&workspace, "a", 2, 12, MINE);
    run(&workspace, "b", 3, 12, &[SPLICE, MINE].concat());
    run(&workspace, "c", 3, 12, SEMANTIC);
    let before = ["a", "b", "c"].map(|run| workspace.snapshot(run));
    assert_has(
        &workspace.run("merge a b c --out abc", 0).stderr,
        "more than one run: 2 trials",
    );
    assert_equal_runs(&workspace, "abc", "whole");
    workspace.run("merge b b --out bb", 0);
    assert_equal_runs(&workspace, "bb", "b");
    assert!(["a", "b", "c"].map(|run| workspace.snapshot(run)) == before);

    assert_has(
        &workspace.run("merge a c --out ac", 0).stdout,
        "mine was held to 2 trials, of 3",
    );
    run(
        &workspace,
        "ac --extend",
        3,
        12,
        &[MINE, SPLICE, SEMANTIC].concat(),
    );
    assert_equal_runs(&workspace, "ac", "whole");
}

#[test]
fn a_merge_refuses_by_name_and_leaves_nothing_behind() {
    let workspace = workspace();
    run(&workspace, "a", 1, 4, SPLICE);
    for (at, (programs, rest, named)) in [
        (5, MINE.into(), "`budget` was 4 programs and is 5"),
        (4, format!("seed = 7\n{MINE}"), "`seed` was 1 and is 7"),
        (
            4,
            format!("compiler.flags = '-O'\n{MINE}"),
            "`compiler.flags`",
        ),
        (
            4,
            format!("{SPLICE}brackets = 'paren'"),
            "`splice.brackets`",
        ),
        (
            4,
            format!("{SPLICE}max_programs = 2"),
            "`splice.max_programs`",
        ),
        (
            4,
            format!("corpus.source = 'tutorial'\n{SEMANTIC}"),
            "the corpus tutorial",
        ),
    ]
    .into_iter()
    .enumerate()
    {
        run(&workspace, &format!("b{at}"), 1, programs, &rest);
        assert_has(
            &workspace.run(&format!("merge a b{at} --out out"), 2).stderr,
            named,
        );
    }
    run(&workspace, "damaged", 1, 4, MINE);
    workspace.write("damaged/trials/1-mine/1/programs.gz", "");
    assert_has(
        &workspace.run("merge a damaged --out out", 2).stderr,
        "programs.gz is damaged",
    );
    assert!(!workspace.path("out").exists());
    assert_has(
        &workspace.run("merge a a --out a", 2).stderr,
        "already holds a run",
    );
}

#[test]
fn a_run_of_the_first_release_can_be_merged() {
    let (workspace, reference) = (Workspace::new(), repository("results/reference"));
    expect(
        workspace
            .command("merge --out out")
            .args([&reference, &reference]),
        0,
    );
    let printed = expect(workspace.command("report --format csv").arg(&reference), 0);
    assert_eq!(
        workspace.run("report out --format csv", 0).stdout,
        printed.stdout
    );
}

#[test]
fn triage_during_an_extension_is_kept_and_a_removed_row_leaves_no_finding() {
    let workspace = workspace();
    run(&workspace, "out", 1, 12, MINE);
    let row = |name, command| {
        format!("[[fuzzer]]\nname = '{name}'\nkind = 'command'\ncommand = '{command}'\n")
    };
    let removed = row("removed", "echo fn f{seed}() { boom1 }") + &row("broken", "false");
    write_suite(&workspace, 1, "programs = 12", &format!("{removed}{MINE}"));
    workspace.run("run suite.toml --out out --extend", 1);

    workspace.script(
        "waits",
        "touch begun; until [ -e go ]; do sleep 0.1; done; echo \"fn f$1() {}\"",
    );
    write_suite(
        &workspace,
        1,
        "programs = 12",
        &(row("waits", "./waits {seed}") + MINE),
    );
    let mut extension = workspace.start("run suite.toml --out out --extend");
    wait_until(|| workspace.path("begun").exists());
    workspace.write("crashes/a.rs", "fn f() { boom1 }");
    workspace.write("crashes/b.rs", "fn f() { boom2 }");
    workspace.run(
        "findings out --known crashes --rustc ./rustc --confinement none",
        0,
    );
    workspace.write("go", "");
    assert!(extension.wait().unwrap().success());
    assert_has(
        &workspace.report("out")["verdict"].to_string(),
        "known signature",
    );
    for finding in workspace.list("out/findings") {
        assert_has(
            &workspace.read(&format!("out/findings/{finding}/program.rs")),
            "fn made",
        );
    }
}
