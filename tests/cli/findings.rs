//! `reduce` and `findings`.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_real_ice_is_reduced_to_what_it_needs() {
    let workspace = Workspace::new();
    let padding = std::fs::read_to_string(repository("benchmarks/tutorial/traits.rs")).unwrap();
    let program = format!(
        "\u{feff}{padding}\nfn odd(depth: u8) -> u8 {{\n    if depth > 1 {{ break rust; }}\n    depth\n}}\n"
    );
    workspace.write("big.rs", program.replace('\n', "\r\n"));
    let small = workspace.run("reduce big.rs --jobs 1", 0).stdout;
    assert_eq!(small, workspace.run("reduce big.rs --jobs 3", 0).stdout);
    assert!(small.len() < 40, "{small}");
    let verdicts = json_lines(
        &workspace
            .write("small.rs", &small)
            .run("check big.rs small.rs --json", 0)
            .stdout,
    );
    assert_eq!(
        (&verdicts[1]["outcome"], &verdicts[1]["signature"]),
        (&json!("ice"), &verdicts[0]["signature"])
    );
    assert_has(
        &workspace
            .write("fine.rs", "fn main() {}")
            .run("reduce fine.rs", 1)
            .stderr,
        "no signature",
    );
}

#[test]
fn reduction_does_not_slip_to_another_signature() {
    let workspace = Workspace::new();
    workspace.faulty_rustc(&[
        ("first", &panic_with("the one")),
        ("fn", &panic_with("any function")),
    ]);
    workspace.write(
        "p.rs",
        "//@ compile-flags: -O\nfn other() {}\nfn main() { let x = first(1, 2); }\n",
    );
    assert_eq!(
        workspace
            .run("reduce p.rs --rustc ./rustc", 0)
            .stdout
            .replace([' ', '\n'], ""),
        "fnmain(){first;}"
    );
}

/// Runs a suite that finds two signatures: "an old fault" and "a fresh fault".
fn run_with_two_findings(workspace: &Workspace, out: &str) {
    workspace.faulty_rustc(&[
        ("alpha", &panic_with("an old fault")),
        ("omega", &panic_with("a fresh fault")),
    ]);
    workspace.script("make", "[ $(($1 % 2)) = 0 ] && word=alpha || word=omega
        printf '#![feature(never_type)]\\nfn padding() {}\\nfn main() { %s(\"```\", %s); }\\n' $word $1");
    workspace.write("s.toml", "trials = 1\nbudget.programs = 8\ncompiler.rustc = './rustc'\n[[fuzzer]]\nkind = 'command'\ncommand = './make {seed}'");
    workspace.run(&format!("run s.toml --out {out}"), 0);
}

/// What `findings --json` prints for the old fault and for the fresh one, in that order.
fn listed(workspace: &Workspace, flags: &str) -> [Value; 2] {
    let mut findings = json_lines(
        &workspace
            .run(&format!("findings out --json {flags}"), 0)
            .stdout,
    );
    findings.sort_by_key(|finding| finding["signature"].as_str().unwrap().contains("fresh"));
    findings.try_into().unwrap()
}

#[test]
fn each_finding_has_a_report_whose_code_shows_it() {
    let workspace = Workspace::new();
    run_with_two_findings(&workspace, "out");
    let version = expect(std::process::Command::new("rustc").arg("-vV"), 0).stdout;
    for finding in listed(&workspace, "") {
        let report = workspace.read(finding["report"].as_str().unwrap());
        for part in [
            "### Code",
            "### Meta",
            "### Error output",
            "rustc program.rs",
            "panicked at",
            version.trim(),
        ] {
            assert_has(&report, part);
        }
        let code = report
            .split("```rust\n")
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap();
        assert!(!code.contains("padding"), "{code}");
        let again = workspace
            .write("again.rs", code)
            .run("check again.rs --rustc ./rustc --json", 0);
        assert_eq!(
            json_lines(&again.stdout)[0]["signature"],
            finding["signature"]
        );
    }
    assert_has(
        &workspace.run("findings out", 0).stdout,
        "Signatures by feature gate",
    );
    assert_eq!(
        workspace
            .run(
                &format!("findings {:?} --json", repository("results/reference")),
                0
            )
            .stdout,
        ""
    );
}

#[test]
fn replays_tell_where_a_fault_begins_and_whether_it_has_ended() {
    let workspace = Workspace::new();
    run_with_two_findings(&workspace, "out");
    for (release, word, message) in [
        ("1.9.0", "nothing", ""),
        ("1.60.0", "alpha", "worded otherwise"),
        ("1.200.0", "omega", "a fresh fault"),
    ] {
        let body = format!(
            "[ $1 = -vV ] && echo 'rustc {release} (0 2020-01-01)'\nif grep -qs {word} program.rs; then {}; fi",
            panic_with(message)
        );
        workspace.script(&format!("old/{release}"), &body);
    }
    let [old, fresh] = listed(
        &workspace,
        "--replay old/1.200.0,old/1.9.0 --replay old/1.60.0",
    );
    assert_eq!(
        [&old["first_affected"], &old["fixed_in"]],
        ["1.60.0", "1.200.0"]
    );
    assert_eq!(
        (&fresh["first_affected"], &fresh["still_there"]),
        (
            &json!(fresh["compiler"].as_str().unwrap().split(' ').nth(1)),
            &json!(true)
        )
    );
    let tables = workspace.run("findings out", 0).stdout;
    assert_has(&tables, "fixed in 1.200.0");
    assert_has(&tables, "another ice");
    assert_has(
        &workspace.run("findings out --replay 0.0.1", 2).stderr,
        "0.0.1",
    );
}

#[test]
fn the_reduced_program_is_replayed_too() {
    let workspace = Workspace::new();
    run_with_two_findings(&workspace, "out");
    // Reduction removes the padding, and only without it does this release fail.
    let fault = panic_with("an old fault");
    workspace.script(
        "newer",
        &format!("[ $1 = -vV ] && echo 'rustc 1.200.0'\nif grep -qs alpha program.rs && ! grep -q padding program.rs; then {fault}; fi"),
    );
    let [old, fresh] = listed(&workspace, "--replay ./newer");
    assert_eq!(
        [
            &old["replays"][1]["outcome"],
            &old["reduced_replays"][1]["outcome"]
        ],
        ["accepted", "ice"]
    );
    assert_eq!([&old["still_there"], &fresh["still_there"]], [true, false]);
    assert_has(
        &workspace.read(old["report"].as_str().unwrap()),
        "as found: accepted; reduced: ice",
    );
}

#[test]
fn a_bug_whose_line_has_moved_in_another_build_is_still_known() {
    let workspace = Workspace::new();
    run_with_two_findings(&workspace, "out");
    workspace.write(
        "rustc",
        workspace.read("rustc").replace("lib.rs:1:1", "lib.rs:77:1"),
    );
    workspace.run("run s.toml --out moved", 0);
    assert_has(&workspace.run("findings moved", 0).stdout, "lib.rs:77");
    assert_eq!(
        listed(&workspace, "--known moved").map(|finding| finding["status"].clone()),
        ["known"; 2]
    );
}

#[test]
fn a_run_with_signatures_of_version_1_still_resumes_matches_and_compares() {
    let workspace = Workspace::new();
    run_with_two_findings(&workspace, "first");
    // The two faults now differ only in their line, which version 1 leaves out.
    let rustc = workspace
        .read("rustc")
        .replacen("lib.rs:1:1", "lib.rs:2:1", 1);
    workspace.write("rustc", rustc.replace("a fresh fault", "an old fault"));
    workspace.run("run s.toml --out out", 0);
    let mut manifest: Value = serde_json::from_str(&workspace.read("out/manifest.json")).unwrap();
    manifest
        .as_object_mut()
        .unwrap()
        .remove("signature_version")
        .unwrap();
    workspace.write("old/manifest.json", manifest.to_string());
    workspace.run("run s.toml --out old --resume", 0);

    let findings = |line: &str, field: &str| {
        let found = json_lines(&workspace.run(&format!("findings --json {line}"), 0).stdout);
        Vec::from_iter(found.iter().map(|finding| finding[field].clone()))
    };
    assert_eq!(
        findings("old", "signature"),
        ["ice: compiler/rustc_mock/src/lib.rs: an old fault"]
    );
    assert_eq!(findings("old", "reduced"), [true]);
    assert_eq!(findings("out", "status"), ["new", "new"]);
    assert_eq!(findings("out --known old", "status"), ["known", "known"]);
    workspace.write("crashes/1.rs", "fn omega() {}");
    assert_eq!(
        findings("old --known crashes --rustc ./rustc", "known_as"),
        [json!(["crashes/1.rs"])]
    );
    // Two signatures against one would be a regression in this direction.
    assert_has(
        &workspace.run("compare out old", 0).stdout,
        "coarser signatures",
    );
}

#[test]
fn a_fault_that_version_1_takes_for_its_seeds_is_no_new_bug_in_a_comparison_with_it() {
    let workspace = Workspace::new();
    let case =
        |name: &str| std::fs::read_to_string(repository("tests/fault-cases").join(name)).unwrap();
    workspace
        .write("seeds/a.rs", case("broken-mir-a.rs"))
        .write("b.rs", case("broken-mir-b.rs"));
    workspace.script("make", "cat b.rs");
    let suite = "trials = 1\nbudget.programs = 1\nfindings.reduce = false\ncorpus = { source = 'seeds', keep_crashing = true }\n\
        [[fuzzer]]\nkind = 'command'\ncommand = './make {input}'";
    workspace
        .write("s.toml", suite)
        .run("run s.toml --out out", 0);
    let counts = || {
        ["new_bugs", "inherited_bugs"].map(|key| workspace.report("out")["trials"][0][key].clone())
    };
    assert_eq!(counts(), [1, 0]);
    let manifest = workspace.read("out/manifest.json");
    workspace.write(
        "out/manifest.json",
        manifest.replace("\"signature_version\": 2,", ""),
    );
    assert_eq!(counts(), [0, 1]);
}

#[test]
fn known_crashes_and_earlier_runs_tell_what_is_really_new() {
    let workspace = Workspace::new();
    run_with_two_findings(&workspace, "out");
    workspace.write(
        "tests/crashes/123.rs",
        "//@ known-bug: #123\nfn alpha() {}\n",
    );
    let [old, fresh] = listed(&workspace, "--known tests/crashes --rustc ./rustc");
    assert_eq!(
        [&old["status"], &old["known_as"][0], &fresh["status"]],
        ["known", "crashes/123.rs", "new"]
    );
    run_with_two_findings(&workspace, "earlier");
    assert_eq!(listed(&workspace, "--known earlier")[1]["status"], "known");
    assert_has(
        &workspace.run("findings out --known tmp", 2).stderr,
        "holds no program",
    );
}

#[test]
fn a_compiler_that_cannot_try_the_program_has_fixed_nothing() {
    let workspace = Workspace::new();
    workspace
        .faulty_rustc(&[("alpha", &panic_with("boom"))])
        .write("p.rs", "//@ compile-flags: -Zpolonius\nfn alpha() {}");
    workspace.write("s.toml", "trials = 1\nbudget.programs = 1\ncompiler.rustc = './rustc'\n[[fuzzer]]\nkind = 'command'\ncommand = 'cat p.rs'").run("run s.toml --out out", 0);
    workspace.script("fussy", "[ $1 = -vV ] && echo 'rustc 1.200.0'\ncase \"$*\" in *polonius*) echo 'error: unknown option' >&2; exit 1; esac");
    let now = |toolchains: &str| {
        let finding = json_lines(
            &workspace
                .run(&format!("findings out --json --replay {toolchains}"), 0)
                .stdout,
        )
        .remove(0);
        (
            finding["still_there"].as_bool(),
            finding["fixed_in"].is_string(),
        )
    };
    assert_eq!(now("./rustc,"), (Some(true), false));
    assert_eq!(now("./fussy"), (None, false));
    // The real rustc has the same version as the run's faulty wrapper, but not its fault.
    assert_eq!(now("rustc"), (Some(false), true));
}

#[test]
fn keep_valid_keeps_the_reduced_program_valid() {
    let workspace = Workspace::new();
    workspace.faulty_rustc(&[(
        "': culprit'",
        &format!("rustc \"$@\"; {}", panic_with("boom")),
    )]);
    for (flag, outcome) in [("--keep-valid", "accepted"), ("", "rejected")] {
        workspace.write("p.rs", "struct Gone;\ntype Needed = u8;\nfn other(_: Needed) { let _: culprit; }\nstruct culprit;");
        let small = workspace
            .run(&format!("reduce p.rs --rustc ./rustc {flag}"), 0)
            .stdout;
        assert!(!small.contains("Gone"), "{small}");
        assert_has(
            &workspace
                .write("small.rs", small)
                .run("check small.rs", 0)
                .stdout,
            outcome,
        );
    }
}
