//! `compare`, which says whether a fuzzer got worse between two runs.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::*;

fn run(workspace: &Workspace, out: &str, suite: &str) {
    workspace
        .write("suite.toml", format!("compiler.emit = 'metadata'\n{suite}"))
        .run(&format!("run suite.toml --out {out}"), 0);
}

fn compare(workspace: &Workspace, line: &str, code: i32) -> Value {
    json_lines(
        &workspace
            .run(&format!("compare {line} --json"), code)
            .stdout,
    )
    .remove(0)
}

#[test]
fn a_fuzzer_that_got_worse_is_regressed_even_in_three_trials() {
    let workspace = Workspace::new();
    let suite = |more| {
        format!(
            "trials = 3\nbudget.programs = 8\n{more}\n[[fuzzer]]\nname = 'mine | *x*'\nkind = 'command'\ncommand = './mine {{seed}}'"
        )
    };
    workspace.script("mine", "echo \"fn f$1() {}\"");
    run(&workspace, "good", &suite(""));
    run(&workspace, "again", &suite(""));
    run(
        &workspace,
        "limited",
        &suite("compiler.timeout = '9s'\ncorpus.sample = 5").replace("= 8", "= 2"),
    );
    run(
        workspace.script("mine", "echo \"fn f$1() {\""),
        "bad",
        &suite(""),
    );
    assert_eq!(
        compare(&workspace, "good again", 0)["verdict"],
        "equivalent"
    );
    assert_eq!(compare(&workspace, "bad good", 0)["verdict"], "improved");
    let worse = compare(&workspace, "good bad", 3);
    let accepted = find(&worse["metrics"], &[("metric", "share_accepted".into())]);
    assert!(
        worse["verdict"] == "regressed" && accepted["old"] == 1.0 && accepted["new"] == 0.0,
        "{worse}"
    );
    assert_has(
        &workspace.run("compare good bad --format md", 3).stdout,
        "| mine \\| \\*x\\* | programs accepted, % | 100.0 | 0.0 | -100.0 |",
    );
    let other = compare(&workspace, "good limited", 4);
    let named: Vec<&str> = other["differences"]
        .as_array()
        .unwrap()
        .iter()
        .map(|text| text.as_str().unwrap().split(':').next().unwrap())
        .collect();
    assert_eq!(
        (&other["verdict"], named),
        (&"incomparable".into(), vec!["compiler.timeout", "budget"])
    );
    workspace
        .script("mine", "exit 1")
        .run("run suite.toml --out dead", 1);
    assert_has(
        &compare(&workspace, "good dead", 3)["notes"][0].to_string(),
        "failed 3 of its trials",
    );
}

/// Two runs that differ only in their random seed come from the same fuzzer, so each `regressed`
/// is a false alarm. At a significance level of 5%, at most 5 of 100 should be.
#[test]
fn a_fuzzer_is_seldom_worse_than_itself_under_another_seed() {
    let workspace = Workspace::with_fake_compiler();
    for seed in 0..=100 {
        run(
            &workspace,
            &format!("run{seed}"),
            &format!(
                "seed = {seed}\ntrials = 5\nbudget.programs = 12\ncompiler.rustc = './fake'\n[[fuzzer]]\nkind = 'splice'"
            ),
        );
    }
    let comparisons = Vec::from_iter((0..100).map(|seed| {
        let line = format!("compare run{seed} run{} --json", seed + 1);
        let output = workspace.command(&line).output().unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    }));
    let mut counts = BTreeMap::<&str, u32>::new();
    for comparison in &comparisons {
        *counts
            .entry(comparison["verdict"].as_str().unwrap())
            .or_default() += 1;
    }
    println!("verdicts: {counts:?}");
    assert!(
        counts.get("regressed") <= Some(&5) && !counts.contains_key("incomparable"),
        "{counts:?}"
    );
    // The bound means something only if chance often makes a metric fall by more than the least
    // change that counts, so that it takes the significance test to prevent an alarm.
    for metric in ["share_accepted", "error_codes"] {
        let falls = comparisons.iter().filter(|comparison| {
            let row = find(&comparison["metrics"], &[("metric", metric.into())]);
            let [old, new, minimum] =
                ["old", "new", "minimum"].map(|key| row[key].as_f64().unwrap());
            old - new > minimum
        });
        let falls = falls.count();
        println!("{metric} fell by more than its minimum in {falls} comparisons");
        assert!(falls > 5, "{metric} fell in only {falls} comparisons");
    }
}

#[test]
fn the_real_model_with_a_damaged_layer_is_regressed() {
    if !can_run(&[Need::RealModel]) {
        return;
    }
    let workspace = Workspace::new();
    let suite = |model| {
        format!(
            "trials = 1\nbudget.programs = 40\ncorpus.source = 'tutorial'\n[[fuzzer]]\nkind = 'cloze'\nmodel = '{model}'\nholes_per_seed = 2\nmax_new_tokens = 8\ncontext = 32\nprecision = 'int8'"
        )
    };
    run(&workspace, "whole", &suite("HuggingFaceTB/SmolLM2-135M"));
    let home = std::env::var_os("HF_HOME").map_or(
        dirs::home_dir().unwrap().join(".cache/huggingface"),
        Into::into,
    );
    let hub = std::env::var_os("HF_HUB_CACHE").map_or(home.join("hub"), Into::into);
    let snapshot = hub
        .join("models--HuggingFaceTB--SmolLM2-135M/snapshots")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    for name in ["config.json", "tokenizer.json", "model.safetensors"] {
        let mut bytes = std::fs::read(snapshot.join(name)).unwrap();
        if let Some(layer) = bytes.get_mut(100_000_000..120_000_000) {
            // Shifting by whole 2-byte weights scrambles the layer without making any NaN.
            layer.rotate_left(2 * 12_345);
        }
        workspace.write(&format!("damaged/{name}"), bytes);
    }
    run(&workspace, "broken", &suite("damaged"));
    assert_eq!(
        compare(&workspace, "whole broken", 3)["verdict"],
        "regressed"
    );
}

#[test]
fn a_run_that_was_cut_short_or_lost_a_fuzzer_does_not_pass() {
    let workspace = Workspace::new();
    let row = |name| format!("[[fuzzer]]\nname = '{name}'\nkind = 'seeds'\n");
    let top = "trials = 2\nbudget.programs = 2\ncorpus.sample = 3\n";
    run(
        &workspace,
        "both",
        &format!("{top}{}{}", row("a"), row("b")),
    );
    run(&workspace, "one", &format!("{top}{}", row("a")));
    assert_eq!(compare(&workspace, "one both", 0)["verdict"], "equivalent");
    assert_eq!(
        compare(&workspace, "both one", 4)["verdict"],
        "inconclusive"
    );
    std::fs::remove_file(workspace.path("both/trials/1-a/2/end.json")).unwrap();
    assert_has(
        &compare(&workspace, "one both", 4)["notes"].to_string(),
        "finished 1 of its 2 trials",
    );
}

#[test]
fn a_chosen_metric_alone_ranks_and_is_judged_and_changed_settings_are_named() {
    let workspace = Workspace::new();
    let suite = |top: &str, body: &str| {
        format!(
            "trials = 2\nbudget.programs = 12\n{top}\n[[fuzzer]]\nname = 'mine'\nkind = 'command'\ncommand = ['echo', 'fn f{{seed}}() {body}']
             [[fuzzer]]\nname = 'other'\nkind = 'command'\ncommand = ['echo', 'fn g{{seed}}() -> u8 {{}}']"
        )
    };
    run(&workspace, "old", &suite("", "{}"));
    run(
        &workspace,
        "new",
        &suite("metric = 'Share-Accepted'", "{ let }"),
    );
    let verdict = |out| workspace.report(out)["verdict"].to_string();
    assert_has(
        &verdict("old"),
        "By distinct error codes, other has the highest",
    );
    assert_has(&verdict("new"), "By programs accepted");

    let judged = |line, code| {
        let comparison = compare(&workspace, line, code);
        assert_has(&comparison["notes"].to_string(), "`mine.command` was");
        Vec::from_iter(
            comparison["metrics"]
                .as_array()
                .unwrap()
                .iter()
                .map(|row| row["metric"].clone()),
        )
    };
    assert_eq!(judged("old new", 3), ["share_accepted"; 2]);
    assert_eq!(judged("old new --metric new_bugs", 0), ["new_bugs"; 2]);
    assert_eq!(
        compare(&workspace, "old new --metric lines_covered", 4)["verdict"],
        "incomparable"
    );
    for (metric, advice) in [
        ("error_code", "did you mean `error_codes`?"),
        ("lines_covered", "coverage.enabled"),
    ] {
        workspace.write("suite.toml", suite(&format!("metric = '{metric}'"), "{}"));
        assert_has(&workspace.run("run suite.toml", 2).stderr, advice);
    }
}
