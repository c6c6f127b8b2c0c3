//! `setup bugs`, and runs that are ranked by known bugs.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::*;

const BUGS: usize = 8;

/// `./rustc` has eight bugs. It panics on the words `bugN` and `trigger` in one parameter list.
fn workspace_with_bugs() -> Workspace {
    let workspace = Workspace::new();
    workspace.script(
        "rustc",
        &format!(
            "[ -f program.rs ] || exec rustc \"$@\"
             bug=$(sed -n 's/.*(\\(bug[0-9]\\): Trigger).*/\\1/p' program.rs | tr 0-9 a-j)
             [ -z \"$bug\" ] || {{ {}; }}",
            panic_with("fault in $bug")
        ),
    );
    for bug in 0..BUGS {
        workspace.write(
            &format!("crashes/secret-{bug}.rs"),
            format!("// secret\nstruct Other{bug};\nfn f{bug}(bug{bug}: Trigger) {{}}\n"),
        );
    }
    workspace.write("crashes/twin.rs", "fn g(bug0: Trigger) {}\n");
    workspace.write("crashes/fine.rs", "fn g() {}\n");
    let printed = workspace.run("setup bugs --from crashes --rustc ./rustc", 0);
    assert_has(&printed.stdout, "9 programs stand behind 8 targets.");
    assert_has(&printed.stdout, "1 does not crash this compiler");
    workspace
}

fn near_misses(workspace: &Workspace) -> Vec<Value> {
    let stored: Value =
        serde_json::from_str(&workspace.read("cache/corpora/crashes-bugs.json")).unwrap();
    stored["corpus"]["near_misses"].as_array().unwrap().clone()
}

/// A suite whose row `finder` writes the crash of each bug below `found`, and then a new one.
fn suite(workspace: &Workspace, found: usize, more: &str) {
    workspace.script(
        "finder",
        &format!(
            "n=$(($1 % {found} )); [ $(($1 % 5)) = 0 ] && n=9; echo \"fn h$1(bug$n: Trigger) {{}}\""
        ),
    );
    workspace.write(
        "s.toml",
        format!(
            "trials = 2\nbudget.programs = 40\ncompiler.rustc = './rustc'\nfindings.reduce = false\ncorpus.source = 'crashes-bugs'\n{more}
             [[fuzzer]]\nname = 'finder'\nkind = 'command'\ncommand = './finder {{seed}}'\n[[fuzzer]]\nkind = 'seeds'"
        ),
    );
}

#[test]
fn a_near_miss_is_its_stored_edit_away_and_tells_nothing_of_its_original() {
    let workspace = workspace_with_bugs();
    workspace.run(
        "generate seeds --from crashes-bugs --count 100 --out seeds",
        0,
    );
    let seeds = BTreeSet::from_iter(workspace.contents("seeds"));
    let mut edited = BTreeSet::new();
    for near_miss in near_misses(&workspace) {
        let mut text = near_miss["original"]["text"].as_str().unwrap().to_owned();
        let mut edits = near_miss["edits"].as_array().unwrap().clone();
        edits.sort_by_key(|edit| edit["start"].as_u64());
        for edit in edits.iter().rev() {
            let [start, end] = ["start", "end"].map(|key| edit[key].as_u64().unwrap() as usize);
            text.replace_range(start..end, edit["text"].as_str().unwrap());
        }
        edited.insert(text);
    }
    assert_eq!(seeds, edited);
    assert!(
        seeds
            .iter()
            .chain(&workspace.list("seeds"))
            .all(|text| !text.contains("secret"))
    );
    for seed in workspace.list("seeds") {
        workspace.run(&format!("check seeds/{seed} --rustc ./rustc"), 0);
    }
    let families = near_misses(&workspace)
        .into_iter()
        .map(|own| own["family"].to_string());
    assert!(BTreeSet::from_iter(families).len() >= 3);
}

#[test]
fn found_targets_are_counted_as_known_and_rank_the_rows() {
    let workspace = workspace_with_bugs();
    suite(&workspace, 3, "");
    assert_has(
        &workspace.run("run s.toml --out out", 0).stdout,
        "By targets found, finder has the highest median: 3.",
    );
    // The wait for each signature, counted from the records.
    let mut waits = BTreeMap::<String, BTreeMap<u64, u64>>::new();
    for record in workspace.records("out") {
        if let Some(signature) = record["signature"].as_str() {
            let of_trial = waits
                .entry(signature.into())
                .or_default()
                .entry(record["trial"].as_u64().unwrap());
            of_trial.or_insert(record["index"].as_u64().unwrap() + 1);
        }
    }
    for trial in workspace.trials("out") {
        let figures = ["targets_found", "targets_total", "new_bugs"]
            .map(|key| trial[key].parse::<f64>().unwrap());
        assert_eq!(
            figures,
            if trial["fuzzer"] == "finder" {
                [3.0, 8.0, 1.0]
            } else {
                [0.0, 8.0, 0.0]
            }
        );
    }
    let report = workspace.report("out");
    for cell in report["targets"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|cell| cell["fuzzer"] == "finder")
    {
        let waits = waits.get(cell["signature"].as_str().unwrap());
        assert_eq!(cell["trials_found"], waits.map_or(0, BTreeMap::len));
        // Of two trials, half have found it as soon as the first has.
        assert_eq!(
            cell["median_programs"].as_f64(),
            waits.map(|waits| *waits.values().min().unwrap() as f64)
        );
        assert_eq!(cell["median_cpu_seconds"].is_number(), waits.is_some());
    }
    for by in ["family", "distance", "component"] {
        let groups = report["target_groups"].as_array().unwrap().iter();
        let own = groups.filter(|group| group["by"] == by && group["fuzzer"] == "finder");
        assert_eq!(
            own.map(|group| group["mean_found"].as_f64().unwrap())
                .sum::<f64>(),
            3.0
        );
    }
    let findings = json_lines(&workspace.run("findings out --json", 0).stdout);
    let statuses = Vec::from_iter(findings.iter().map(|finding| &finding["status"]));
    assert_eq!(statuses, ["new", "known", "known", "known"]);
}

#[test]
fn a_part_has_only_its_own_targets_and_no_original_is_a_seed() {
    let workspace = workspace_with_bugs();
    suite(
        &workspace,
        BUGS,
        "corpus.targets = 'held-out'\ncorpus.keep_crashing = true",
    );
    let both = workspace
        .read("s.toml")
        .replace("'crashes-bugs'", "['crashes-bugs', 'crashes']");
    let printed = workspace
        .write("s.toml", both)
        .run("run s.toml --out out", 0);
    assert_has(&printed.stdout, "9 original of a near miss");
    let held_out = near_misses(&workspace)
        .into_iter()
        .filter(|own| own["part"] == "held-out");
    let held_out = BTreeSet::from_iter(held_out.map(|own| own["signature"].to_string()));
    assert!((1..BUGS).contains(&held_out.len()));
    let report = workspace.report("out");
    let targets = report["targets"].as_array().unwrap().iter();
    assert_eq!(
        BTreeSet::from_iter(targets.map(|cell| cell["signature"].to_string())),
        held_out
    );
    assert!(
        workspace
            .trials("out")
            .iter()
            .all(|trial| trial["new_bugs"].parse::<u8>().unwrap() <= 1)
    );
}

#[test]
fn compare_pairs_two_runs_by_target() {
    let workspace = workspace_with_bugs();
    for (found, out) in [(BUGS, "old"), (1, "new")] {
        suite(&workspace, found, "");
        workspace.run(&format!("run s.toml --out {out}"), 0);
    }
    let compared = workspace
        .command("compare old new --old-fuzzer finder --new-fuzzer finder --json")
        .output();
    let compared: Value = serde_json::from_slice(&compared.unwrap().stdout).unwrap();
    let change = find(&compared["metrics"], &[("metric", json!("targets_found"))]);
    // Seven targets differ, so two of the 128 ways to swap them are as extreme.
    assert_eq!(
        (&change["new"], &change["test"], &change["p"]),
        (&json!(1.0), &json!("permutation"), &json!(2.0 / 128.0))
    );
    assert_eq!(compared["verdict"], "regressed");
}

#[test]
fn a_compiler_without_the_bugs_is_ranked_by_another_metric() {
    let workspace = workspace_with_bugs();
    suite(&workspace, 3, "");
    let printed = workspace
        .script("rustc", "[ -f program.rs ] || exec rustc \"$@\"")
        .run("run s.toml --out out", 0);
    assert_has(
        &printed.stdout,
        "has 0 of the 8 known bugs, too few to rank by, so the rows are ranked by distinct error codes instead.",
    );
    assert_has(
        &workspace
            .run("setup bugs --from crashes --rustc ./rustc --name other", 2)
            .stderr,
        "10 does not crash this compiler",
    );
}

#[test]
fn training_on_an_original_is_refused() {
    let workspace = workspace_with_bugs();
    workspace.write("t.toml", tiny_training("corpus.source = 'crashes'"));
    workspace.write("s.toml", "compiler.rustc = './rustc'\ncorpus.source = 'crashes-bugs'\n[[fuzzer]]\nkind = 'cloze'\nmodel = 't.toml'");
    assert_has(
        &workspace.run("run s.toml --dry-run", 2).stderr,
        "t.toml trains on secret-0.rs, which is the original",
    );
}

#[test]
fn the_findings_of_a_run_become_targets() {
    let workspace = workspace_with_bugs();
    suite(&workspace, 2, "");
    workspace.run("run s.toml --out out", 0);
    assert_has(
        &workspace
            .run("setup bugs --from out --rustc ./rustc", 0)
            .stdout,
        "3 programs stand behind 3 targets.",
    );
}

#[test]
fn a_crash_that_is_also_an_ordinary_test_makes_no_target() {
    let workspace = workspace_with_bugs();
    workspace.write("rust/tests/crashes/1.rs", "fn f(bug1: Trigger) {}\n");
    workspace.write("rust/tests/crashes/2.rs", "fn f(bug2: Trigger) {}\n");
    workspace.write("rust/tests/ui/same.rs", "fn f(bug2: Trigger) { } // ui\n");
    workspace.run("setup corpus --from rust --no-screen", 0);
    for source in ["rust", "rustc-tests"] {
        let command = format!("setup bugs --from {source} --rustc ./rustc --replace");
        let printed = workspace.run(&command, 0).stdout;
        assert_has(&printed, "1 also one of the ordinary tests");
        assert_has(&printed, "behind 1 target.");
    }
}
