//! Tests that set a program, or a trial, against its partner in another row.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::Value;

use crate::support::*;

impl Workspace {
    /// A workspace with tests/fake-compiler built as `./fake`.
    pub fn with_fake_compiler() -> Self {
        let workspace = Self::new();
        expect(
            Command::new("rustc")
                .args(["--edition=2024", "-O", "-o"])
                .arg(workspace.path("fake"))
                .arg(repository("tests/fake-compiler/compiler.rs")),
            0,
        );
        workspace
    }
}

/// Rows `a` and `b` fill the same holes, each at random. `top` and `more` surround them.
fn run_twins(workspace: &Workspace, out: &str, top: &str, more: &str) -> Value {
    let row = |name| format!("[[fuzzer]]\nname = '{name}'\nkind = 'splice'\n");
    let rows = row("a") + &row("b");
    workspace
        .write(
            "suite.toml",
            format!("compiler.rustc = './fake'\n{top}\n{rows}{more}"),
        )
        .run(&format!("run suite.toml --out {out}"), 0);
    workspace.report(out)
}

#[test]
fn every_program_that_counts_in_the_reference_run_has_a_partner_from_its_seed() {
    let (workspace, reference) = (Workspace::new(), repository("results/reference"));
    let mut by_seed = BTreeMap::<String, [Vec<Value>; 2]>::new();
    for record in workspace.records(reference.to_str().unwrap()) {
        if let Some(side) = ["clozemaster", "splice"]
            .iter()
            .position(|&name| record["fuzzer"] == name)
        {
            let key = format!("{} {}", record["trial"], record["parent"]);
            by_seed.entry(key).or_default()[side].push(record);
        }
    }
    let alone = by_seed.values().filter(|[_, spliced]| spliced.is_empty());
    assert_eq!(alone.map(|[filled, _]| filled.len()).sum::<usize>(), 71);

    let mut pairs = Vec::new();
    for [filled, mut spliced] in by_seed.into_values() {
        let mut on_other_holes = Vec::new();
        for one in filled {
            match spliced
                .iter()
                .position(|other| other["hole"] == one["hole"])
            {
                Some(at) => pairs.push([one, spliced.remove(at)]),
                None => on_other_holes.push(one),
            }
        }
        pairs.extend(
            on_other_holes
                .into_iter()
                .zip(spliced)
                .map(<[Value; 2]>::from),
        );
    }
    let report = workspace.report(&format!("{reference:?}"));
    let found = find(&report["paired"], &[("fuzzer", "splice".into())]);
    assert_eq!(pairs.len(), 221);
    assert_eq!(
        ["pairs", "left_out", "reference_left_out"].map(|key| found[key].as_u64()),
        [221, 79, 79].map(Some)
    );
    for (side, key) in ["reference_share_accepted", "share_accepted"]
        .iter()
        .enumerate()
    {
        let accepted = pairs
            .iter()
            .filter(|pair| pair[side]["outcome"] == "accepted");
        let share = accepted.count() as f64 / 221.0;
        assert!(
            (found[key].as_f64().unwrap() - share).abs() < 1e-12,
            "{found}"
        );
    }
}

/// The signed-rank test's p, from listing every way to swap the two rows' trials.
fn p_by_listing(differences: &[i64]) -> f64 {
    let sizes = Vec::from_iter(
        differences
            .iter()
            .filter(|&&one| one != 0)
            .map(|one| one.abs()),
    );
    let doubled_rank = |size: i64| {
        let below = sizes
            .iter()
            .map(|&other| i64::from(other < size) + i64::from(other <= size));
        below.sum::<i64>() + 1
    };
    let lead = |swaps: u32| {
        let signed = differences.iter().enumerate().map(|(at, one)| {
            one.signum() * doubled_rank(one.abs()) * if swaps >> at & 1 == 1 { -1 } else { 1 }
        });
        signed.sum::<i64>().abs()
    };
    let ways = 1 << differences.len();
    (0..ways).filter(|&swaps| lead(swaps) >= lead(0)).count() as f64 / f64::from(ways)
}

#[test]
fn trials_are_paired_only_where_they_share_their_seeds_and_are_enough() {
    let workspace = Workspace::with_fake_compiler();
    let test_of = |report: &Value, name: &str| {
        let wanted = [("metric", "error_codes".into()), ("fuzzer", name.into())];
        find(&report["tests"], &wanted).clone()
    };
    let report = run_twins(&workspace, "two", "trials = 9\nbudget.programs = 16", "");
    let codes = |name| {
        let own = workspace
            .trials("two")
            .into_iter()
            .filter(move |trial| trial["fuzzer"] == name);
        own.map(|trial| trial["error_codes"].parse::<i64>().unwrap())
    };
    let differences = Vec::from_iter(codes("b").zip(codes("a")).map(|(b, a)| b - a));
    let test = test_of(&report, "b");
    assert_eq!(test["test"], "paired");
    assert!(
        (test["p"].as_f64().unwrap() - p_by_listing(&differences)).abs() < 1e-12,
        "{test}"
    );
    assert_has(&workspace.all_tables("two"), "Wilcoxon");

    // `seeds` visits the seeds in the same order, but eight times as fast.
    let others = "[[fuzzer]]\nkind = 'seeds'\n[[fuzzer]]\nkind = 'splice'\ncorpus = 'tutorial'";
    let report = run_twins(
        &workspace,
        "four",
        "seed = 2\ntrials = 9\nbudget.programs = 16",
        others,
    );
    assert_eq!(
        ["b", "seeds", "splice"].map(|name| test_of(&report, name)["test"].clone()),
        ["paired", "unpaired", "unpaired"]
    );

    let report = run_twins(&workspace, "few", "trials = 5\nbudget.programs = 16", "");
    assert_eq!(test_of(&report, "b")["test"], "unpaired");
    assert_has(
        &workspace.all_tables("few"),
        "6 trials would allow a paired test",
    );

    // The run `four` has another random seed, and so other seeds in each trial.
    for (new, expected) in [("two", "paired"), ("four", "unpaired")] {
        let line = format!("compare two {new} --old-fuzzer a --new-fuzzer b --json");
        let output = workspace.command(&line).output().unwrap();
        let comparison: Value = serde_json::from_slice(&output.stdout).unwrap();
        let codes = find(&comparison["metrics"], &[("metric", "error_codes".into())]);
        assert_eq!(codes["test"], expected);
    }

    std::fs::remove_file(workspace.path("two/trials/2-b/1/end.json")).unwrap();
    assert_eq!(test_of(&workspace.report("two"), "b")["test"], "unpaired");
}

/// The twins are one fuzzer, so each significant difference between them is a false alarm.
#[test]
fn paired_tests_seldom_tell_a_fuzzer_from_itself() {
    const RUNS: u32 = 60;
    // A rate of 5% gives more in fewer than one of a hundred sets of runs.
    const MOST_ALARMS: u32 = 7;
    let (workspace, mut alarms) = (Workspace::with_fake_compiler(), BTreeMap::new());
    for seed in 0..RUNS {
        let top = format!("seed = {seed}\ntrials = 8\nbudget.programs = 10");
        let report = run_twins(&workspace, &format!("run{seed}"), &top, "");
        let of_trials = ["error_codes", "share_accepted"].map(|metric| {
            let wanted = [("metric", metric.into()), ("test", "paired".into())];
            (metric, find(&report["tests"], &wanted))
        });
        for (name, test) in of_trials
            .into_iter()
            .chain([("programs", &report["paired"][0])])
        {
            *alarms.entry(name).or_insert(0) += u32::from(test["p"].as_f64().unwrap() < 0.05);
        }
    }
    println!("false alarms in {RUNS} runs: {alarms:?}");
    assert!(
        alarms.values().all(|&count| count <= MOST_ALARMS),
        "{alarms:?}"
    );
}

#[test]
fn compare_counts_the_programs_that_only_one_run_compiles() {
    let workspace = Workspace::new();
    let suite = "trials = 1\nbudget.programs = 30\ncorpus.source = 'seeds'\n[[fuzzer]]\nkind = 'command'\ncommand = './mutate {input} {seed}'";
    workspace.write("suite.toml", suite);
    for number in 0..60 {
        let kind = ["easy", "hard"][number % 2];
        workspace.write(
            &format!("seeds/{number}.rs"),
            format!("fn {kind}{number}() {{}}"),
        );
    }
    // The old fuzzer gives up on a hard seed, and the new one writes nonsense.
    for (out, on_hard) in [("old", "exit 1"), ("new", "echo nonsense $2")] {
        let script =
            format!("if grep -q hard \"$1\"; then {on_hard}; else echo \"fn f$2() {{}}\"; fi");
        workspace
            .script("mutate", &script)
            .run(&format!("run suite.toml --out {out}"), 0);
    }
    let records = workspace.records("new");
    let accepted = records
        .iter()
        .filter(|record| record["outcome"] == "accepted");
    let share = format!("{:.1}", accepted.count() as f64 / 0.3);
    let table = workspace.run("compare old new", 3).stdout;
    let row = table
        .lines()
        .find(|line| line.contains("programs accepted"));
    assert_has(row.unwrap(), &share);
}
