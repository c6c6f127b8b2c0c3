//! `gate`, which adds trials until it has a verdict. Its error rates are tested in the library.

use serde_json::Value;

use crate::support::*;

fn suite(more: &str) -> String {
    format!(
        "budget.programs = 20\ncompiler.rustc = './fake'\n[[fuzzer]]\nname = 'mine'\nkind = 'splice'\n{more}"
    )
}

fn gate(workspace: &Workspace, line: &str, code: i32) -> Value {
    json_lines(&workspace.run(&format!("gate {line} --json"), code).stdout).remove(0)
}

#[test]
fn a_gate_settles_what_one_comparison_leaves_open_and_its_runs_are_ordinary_ones() {
    let workspace = Workspace::with_fake_compiler();
    workspace.write(
        "suite.toml",
        suite("[[fuzzer]]\nname = 'twin'\nkind = 'splice'"),
    );
    let judging = "--old-fuzzer mine --new-fuzzer twin --metric error_codes";
    workspace.run("run suite.toml --out five", 0);
    let open = json_lines(
        &workspace
            .run(&format!("compare five five {judging} --json"), 4)
            .stdout,
    )
    .remove(0);
    let needed = open["trials_needed"].as_u64().unwrap();
    assert!(
        needed > 5 && open["programs_needed"] == needed * 20,
        "{open}"
    );
    assert_has(&open["notes"].to_string(), &format!("`trials = {needed}`"));

    let line = format!("suite.toml {judging} --out gate");
    let capped = gate(&workspace, &format!("{line} --max-programs 140"), 4);
    assert_has(
        &capped["notes"].to_string(),
        "at 7 trials and up to 140 programs",
    );
    assert_has(
        &workspace.run(&format!("gate {line}"), 2).stderr,
        "earlier candidate",
    );
    let line = line + " --resume";
    let settled = gate(&workspace, &line, 0);
    let change = &settled["metrics"][0];
    assert!(
        settled["verdict"] == "equivalent" && change["test"] == "sequential",
        "{settled}"
    );
    let codes = |run| {
        Vec::from_iter(
            workspace
                .trials(run)
                .iter()
                .map(|row| row["error_codes"].parse::<f64>().unwrap()),
        )
    };
    for (key, codes) in [("old", codes("gate/old")), ("new", codes("gate/new"))] {
        assert_eq!(change["trials"], codes.len());
        assert_eq!(change[key], codes.iter().sum::<f64>() / codes.len() as f64);
    }
    let records = workspace.records("gate");
    assert_eq!(
        (gate(&workspace, &line, 0), workspace.records("gate")),
        (settled, records)
    );
}

#[test]
fn a_worse_candidate_fails_and_another_is_not_judged_by_its_trials() {
    let workspace = Workspace::with_fake_compiler();
    let command =
        |command| suite(&format!("command = '{command}'")).replace("'splice'", "'command'");
    workspace.write("old.toml", command("echo fn f{seed}() {} fn main() {}"));
    workspace.write("new.toml", command("echo fn f{seed}() {}"));
    let worse = gate(&workspace, "old.toml new.toml --out gate", 3);
    assert_eq!(
        find(&worse["metrics"], &[("metric", "share_accepted".into())])["verdict"],
        "regressed"
    );
    assert_has(&worse["notes"].to_string(), "`mine.command` was");

    workspace.write("new.toml", command("false"));
    assert_has(
        &workspace
            .run("gate old.toml new.toml --out gate --resume", 2)
            .stderr,
        "`mine.command` was",
    );
    std::fs::remove_dir_all(workspace.path("gate/new")).unwrap();
    assert_has(
        &gate(&workspace, "old.toml new.toml --out gate", 3)["notes"].to_string(),
        "failed 5 of its trials",
    );
    assert_has(
        &workspace.run("gate old.toml --max-programs 99", 2).stderr,
        "raise --max-programs",
    );
}

#[test]
fn a_minimum_in_percent_can_be_met_by_a_metric_that_is_zero() {
    let workspace = Workspace::with_fake_compiler();
    workspace.write("suite.toml", suite(""));
    let passed = gate(
        &workspace,
        "suite.toml --metric new_bugs --minimum 5 --max-programs 1000",
        0,
    );
    assert_eq!(passed["metrics"][0]["minimum"], 0.1);
}
