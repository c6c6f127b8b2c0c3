//! The `semantic` fuzzer, drawn options, known signatures and a run without an end.

use std::collections::BTreeSet;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::*;

fn stop(mut child: std::process::Child) -> Option<i32> {
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    child.wait().unwrap().code()
}

#[test]
fn semantic_with_draws_repeats_at_any_jobs_and_after_a_resume() {
    let workspace = Workspace::new();
    workspace.write("s.toml", "trials = 1\ndraw = true\nbudget.programs = 300\ncorpus.sample = 10\nfindings.reduce = false\n[[fuzzer]]\nkind = 'semantic'");
    workspace.run("run s.toml --out whole --jobs 1", 0);
    let child = workspace.start("run s.toml --out resumed --jobs 2");
    wait_until(|| workspace.progress("resumed") > 100);
    stop(child);
    workspace.run("run s.toml --out resumed --jobs 3 --resume", 0);
    let records = workspace.records_without_timings("whole");
    assert_eq!(records, workspace.records_without_timings("resumed"));
    let count = |key: &str| {
        records
            .iter()
            .filter(|record| !record[key].is_null())
            .count()
    };
    assert!(count("parent_index") > 0 && count("undrawn") > 100 && count("mutators") == 300);
    for led in ["suggestion", "at-error"] {
        assert!(records.iter().any(|record| record["mutators"][0] == led));
    }
    // These are rustc's codes for a feature that it does not know, and for one that it has removed.
    let codes = records
        .iter()
        .flat_map(|record| record["codes"].as_array().unwrap());
    assert!(
        codes.clone().count() > 100 && codes.clone().all(|code| code != "E0635" && code != "E0557")
    );
}

#[test]
fn semantic_follows_rustcs_suggestion_unless_it_may_not_read_errors() {
    let workspace = Workspace::new();
    workspace.write("seeds/a.rs", "pub fn f(_: BinaryHeap<u8>) {}");
    let repairs = |setting: &str| {
        workspace.write("s.toml", format!("trials = 1\nbudget.programs = 64\ncorpus.source = 'seeds'\nfindings.reduce = false\n[[fuzzer]]\nkind = 'semantic'\nread_errors = {setting}"));
        workspace.run(&format!("run s.toml --out {setting}"), 0);
        let mut records = workspace.records(setting);
        records.retain(|record| record["mutators"][0] == "suggestion");
        records
    };
    assert!(
        repairs("true")
            .iter()
            .any(|record| record["outcome"] == "accepted")
    );
    assert!(repairs("false").is_empty());
}

#[test]
fn a_model_is_one_more_mutator_of_semantic() {
    let workspace = Workspace::new();
    workspace.write("s.toml", "[[fuzzer]]\nkind = 'semantic'\ntemperature = 1");
    assert_has(
        &workspace.run("run s.toml", 2).stderr,
        "has no effect without a `model`",
    );
    if can_run(&[Need::RealModel]) {
        workspace.write("s.toml", "trials = 1\nbudget.programs = 150\ncorpus.source = 'tutorial'\n[[fuzzer]]\nkind = 'semantic'\nmodel = 'HuggingFaceTB/SmolLM2-135M'\nmax_new_tokens = 16\ntemperature = 1");
        workspace.run("run s.toml --out out", 0);
        let uses_model = |record: &Value| {
            record["mutators"]
                .as_array()
                .unwrap()
                .contains(&"model".into())
        };
        assert!(workspace.records("out").iter().any(uses_model));
    }
}

#[test]
fn drawn_flags_are_known_to_the_compiler_inherited_from_the_seed_and_minimised() {
    let workspace = Workspace::new();
    workspace.script(
        "rustc",
        &format!(
            "case \"$*\" in *-Zpolonius*) exit 1;;
             *-Zvalidate-mir*) grep -q fragile program.rs && {{ {}; }};;
             *never_type*) grep -q 'sturdy(2)' program.rs && {{ {}; }};; esac
             [ -f program.rs ] || exec rustc \"$@\"",
            panic_with("of the seed"),
            panic_with("of the mutant")
        ),
    );
    for (name, text) in [
        ("a", "fn a() { fragile(1); }"),
        ("b", "fn b() { sturdy(1); }"),
        ("c", "fn c() { g(2); g(3); }"),
    ] {
        workspace.write(&format!("seeds/{name}.rs"), text);
    }
    workspace.write(
        "s.toml",
        "trials = 12\ncompiler.rustc = './rustc'\ncorpus.source = 'seeds'\nbudget.programs = 12
         [draw]\neditions = [2015, '2018']\nfeatures = 'never_type'\nflags = ['-Zvalidate-mir -O', '-Zpolonius', '-g']
         [[fuzzer]]\nkind = 'splice'\nbrackets = 'paren'",
    );
    assert_has(
        &workspace.run("run s.toml --out out", 0).stdout,
        "2 editions, 1 feature gate and 2 bundles of flags",
    );
    assert!(
        workspace
            .records("out")
            .iter()
            .all(|record| record["outcome"] != "rejected")
    );
    let findings = json_lines(&workspace.run("findings out --json", 0).stdout);
    let told = findings.iter().map(|own| {
        (
            own["status"].as_str().unwrap(),
            own["signature"]
                .as_str()
                .unwrap()
                .rsplit(' ')
                .next()
                .unwrap(),
        )
    });
    assert_eq!(
        Vec::from_iter(told),
        [("new", "mutant"), ("inherited", "seed")]
    );
    let reduced = workspace.read(&format!(
        "out/findings/{}/reduced.rs",
        findings[0]["finding"].as_str().unwrap()
    ));
    let directives = Vec::from_iter(reduced.lines().filter(|line| line.starts_with("//@")));
    assert_eq!(
        directives,
        ["//@ compile-flags: -Zcrate-attr=feature(never_type)"]
    );
}

#[test]
fn a_draw_that_cannot_be_stored_is_refused() {
    let workspace = Workspace::new();
    for (keys, problem) in [
        (
            "flags = ['-Zcodegen-backend=x']",
            "not among the flags that a program may carry",
        ),
        ("features = ['a) b']", "not the name of a feature"),
        ("editions = [2020]", "there is no edition 2020"),
    ] {
        workspace.write(
            "s.toml",
            format!("[draw]\n{keys}\n[[fuzzer]]\nkind = 'seeds'"),
        );
        assert_has(&workspace.run("run s.toml", 2).stderr, problem);
    }
}

#[test]
fn a_hunt_goes_on_until_stopped_and_shows_only_what_is_not_known() {
    let workspace = Workspace::new();
    workspace.faulty_rustc(&[
        ("alpha", &panic_with("an old fault")),
        ("omega", &panic_with("a fresh fault")),
    ]);
    workspace.script(
        "make",
        "[ $(($1 % 2)) = 0 ] && word=alpha || word=omega; echo \"fn $word$1() {}\"",
    );
    let hunt = |known: &str, out: &str| {
        workspace.write("s.toml", format!("budget.until_stopped = true\ncompiler.rustc = './rustc'\nfindings.known = {known}\n[[fuzzer]]\nkind = 'command'\ncommand = './make {{seed}}'"));
        let child = workspace.start(&format!("run s.toml --out {out}"));
        wait_until(|| workspace.progress(out) > 20);
        assert_eq!(stop(child), Some(130));
        let findings = json_lines(&workspace.run(&format!("findings {out} --json"), 0).stdout);
        (
            workspace.read("stderr"),
            BTreeSet::from_iter(findings.iter().map(|own| own["status"].to_string())).len(),
        )
    };
    workspace.write("known/old.rs", "fn alpha() {}");
    let (stderr, statuses) = hunt("['known']", "first");
    assert!(
        stderr.contains("a fresh fault") && !stderr.contains("an old fault") && statuses == 2,
        "{stderr}"
    );
    assert!(
        !workspace
            .run("report first", 0)
            .stdout
            .contains("UNFINISHED")
    );
    let (stderr, statuses) = hunt("['first']", "second");
    assert!(!stderr.contains("fault") && statuses == 1, "{stderr}");
    workspace.write(
        "s.toml",
        "trials = 2\nbudget.until_stopped = true\n[[fuzzer]]\nkind = 'seeds'",
    );
    assert_has(
        &workspace.run("run s.toml", 2).stderr,
        "no other would begin",
    );
}

#[test]
fn the_tools_beside_rustc_are_judged_by_its_rules() {
    let workspace = Workspace::new();
    workspace
        .write("good.rs", "#![feature(never_type)]\npub fn f(_: !) {}")
        .write("bad.rs", "fn f(_: Missing) {");
    workspace.write("unresolved.rs", "fn f(_: Missing) {}");
    let check = |file: &str, tool: &str| {
        let output = workspace
            .command(&format!("check {file} --json --descriptor {tool}"))
            .output()
            .unwrap();
        json_lines(&String::from_utf8(output.stdout).unwrap()).remove(0)
    };
    for (tool, need) in [
        ("rustdoc", None),
        ("clippy-driver", Some(Need::Clippy)),
        ("rustfmt", Some(Need::Rustfmt)),
    ] {
        if can_run_part(tool, need.as_slice()) {
            assert_eq!(
                [
                    &check("good.rs", tool)["outcome"],
                    &check("bad.rs", tool)["outcome"]
                ],
                ["accepted", "rejected"],
                "{tool}"
            );
            assert_eq!(
                check("unresolved.rs", tool)["codes"]
                    .as_array()
                    .unwrap()
                    .len(),
                usize::from(tool != "rustfmt")
            );
        }
    }
}
