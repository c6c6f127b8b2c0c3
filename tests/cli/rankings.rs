//! Which rows a report ranks, and what it says of the others.

use serde_json::{Value, json};

use crate::support::*;

/// A row whose programs each give this many error codes, up to three.
fn row(workspace: &Workspace, name: &str, codes: usize, more: &str) -> String {
    let errors = ["fn g() { x }", "struct S(&u8);", "fn h(a: u8, a: u8) {}"][..codes].concat();
    workspace.script(name, &format!("echo \"fn f$1() {{}} {errors}\""));
    format!(
        "[[fuzzer]]\nname = '{name}'\nkind = 'command'\ncommand = './{name} {{seed}}'\n{more}\n"
    )
}

fn run(workspace: &Workspace, out: &str, suite: &str) -> Value {
    let top = "compiler.emit = 'metadata'\ncorpus.sample = 1";
    workspace
        .write("suite.toml", format!("{top}\n{suite}"))
        .run(&format!("run suite.toml --out {out}"), 0);
    workspace.report(out)
}

#[test]
fn a_row_with_another_budget_is_set_apart_in_every_format() {
    let workspace = Workspace::new();
    let rows = [
        row(&workspace, "low", 1, ""),
        row(&workspace, "capped", 3, "max_programs = 1\nbase = 'low'"),
        row(&workspace, "high", 2, ""),
    ];
    let suite = format!("trials = 2\nbudget.programs = 2\n{}", rows.concat());
    let report = run(&workspace, "out", &suite);
    let tests = report["tests"].as_array().unwrap().iter();
    let found = Vec::from_iter(
        tests.map(|test| json!([test["metric"], test["fuzzer"], test["rank"], test["median"]])),
    );
    assert_eq!(
        json!(found),
        json!([
            ["error_codes", "high", 1, 2.0],
            ["error_codes", "low", 2, 1.0],
            ["error_codes", "capped", null, 3.0],
            ["share_accepted", "low", 1, 0.0],
            ["share_accepted", "high", 1, 0.0],
            ["share_accepted", "capped", null, 0.0],
        ])
    );
    for format in ["table --table all", "md", "html", "latex"] {
        let text = workspace
            .run(&format!("report out --format {format}"), 0)
            .stdout;
        assert_has(
            &text,
            "high has the highest median among the rows with equal budgets: 2.",
        );
        let (_, ranking) = text.split_once("Ranking by distinct error codes").unwrap();
        let (ranking, apart) = ranking
            .split_once("Not ranked, having another budget")
            .unwrap();
        assert_has(&text, "capped was held to");
        assert!(
            ranking.contains("high") && !ranking.contains("capped"),
            "{ranking}"
        );
        assert!(
            apart.find("capped") < apart.find("unequal budgets"),
            "{apart}"
        );
    }
    assert_has(
        &workspace.run("report out --format md", 0).stdout,
        "max_programs = 1 | unequal budgets |",
    );
    let plot = workspace.read("out/plots/boxes-error-codes.svg");
    assert!(plot.find("high").unwrap() < plot.find("capped (max 1)").unwrap());

    // With no other row on its budget, the reference leads nobody.
    let alone = run(
        &workspace,
        "alone",
        &format!("reference = 'capped'\n{suite}"),
    );
    assert!(!alone["verdict"].to_string().contains("median"), "{alone}");
}

#[test]
fn a_tie_or_a_lone_survivor_is_no_lead() {
    let workspace = Workspace::new();
    let rows = row(&workspace, "a", 1, "") + &row(&workspace, "b", 1, "");
    let report = run(
        &workspace,
        "out",
        &format!("trials = 1\nbudget.programs = 1\n{rows}"),
    );
    assert_has(
        &report["verdict"].to_string(),
        "a and b have the same median: 1.",
    );
    std::fs::remove_file(workspace.path("out/trials/2-b/1/end.json")).unwrap();
    let verdict = workspace.report("out")["verdict"].to_string();
    assert!(!verdict.contains("median"), "{verdict}");
}

#[test]
fn trials_that_ran_dry_do_not_share_the_luck_of_one_that_went_on() {
    let workspace = Workspace::new();
    let row = row(&workspace, "mine", 0, "");
    run(
        &workspace,
        "out",
        &format!("trials = 3\nbudget.programs = 3\n{row}"),
    );
    // Two trials now end after one program, and the third finds a signature with its last.
    let file = |trial: u32, name: &str| format!("out/trials/1-mine/{trial}/{name}");
    for trial in 1..=3 {
        let mut records = json_lines(&workspace.read(&file(trial, "records.jsonl")));
        if trial < 3 {
            records.truncate(1);
            let end = json!({"status": "exhausted", "programs": 1, "seconds": 1.0});
            workspace.write(&file(trial, "end.json"), end.to_string());
        } else {
            let fault = json!({"outcome": "ice", "signature": "ice: boom", "reportable": true});
            records[2]
                .as_object_mut()
                .unwrap()
                .extend(fault.as_object().unwrap().clone());
        }
        let lines = String::from_iter(records.iter().map(|record| format!("{record}\n")));
        workspace.write(&file(trial, "records.jsonl"), lines);
    }
    let wait = &workspace.report("out")["survival"][0];
    assert!(
        wait["median"].is_null() && wait["steps"][0][0] == 3.0,
        "{wait}"
    );
    assert!((wait["steps"][0][1].as_f64().unwrap() - 2.0 / 3.0).abs() < 1e-12);
}

#[test]
fn under_a_budget_of_time_coverage_is_read_where_every_trial_has_been() {
    if !can_run(&[Need::CargoLlvmCov, Need::LlvmTools]) {
        return;
    }
    let workspace = Workspace::with_toy();
    let rows = row(&workspace, "a", 0, "published = 'clozemaster'")
        + &row(
            &workspace,
            "b",
            0,
            "published = 'spe'\nmax_programs = 1000000",
        );
    let top = "trials = 1\nbudget.time = '1s'\ncoverage.cargo = 'toy'";
    let report = run(&workspace, "out", &format!("{top}\n{rows}"));
    let trials = workspace.trials("out").into_iter();
    let fewest = trials
        .map(|trial| trial["programs"].parse::<u64>().unwrap())
        .min();
    assert_has(
        report["paper"]["claims"][0]["because"].as_str().unwrap(),
        &format!("after {} program", fewest.unwrap()),
    );

    // A trial that is copied from the cache keeps its times, and so its growth curve.
    let (log, plot) = ("out/trials/1-a/1/records.jsonl", "growth-lines-covered.svg");
    let copied = workspace
        .read(log)
        .replace("\"inherited\"", "\"cached\":true,\"inherited\"");
    workspace
        .write(log, copied)
        .run("report out --format svg --out plots", 0);
    assert!(
        workspace.read(&format!("plots/{plot}")) == workspace.read(&format!("out/plots/{plot}"))
    );
}
