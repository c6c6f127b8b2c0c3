//! Rows that inherit from other rows, significance tests between rows, and the comparison with
//! the paper's published figures.

use crate::support::*;

#[test]
fn a_row_changes_what_it_names_and_inherits_the_rest() {
    let workspace = Workspace::new();
    let model = repository("tests/models/qwen2");
    let rows = format!(
        "[[fuzzer]]\nname = 'full'\nkind = 'cloze'\nmodel = {model:?}\nkeep_unclosed = true\nmax_new_tokens = 3\ntemperature = 1.5\n\
         [[fuzzer]]\nname = 'nh'\nbase = 'full'\ncorpus = 'tutorial'\n[[fuzzer]]\nname = 'nc'\nbase = 'full'\nmask = 'lines'\n\
         [[fuzzer]]\nname = 'nm'\nbase = 'full'\nmask = 'none'\n[[fuzzer]]\nbase = 'full'\nsweep.brackets = ['paren', 'brace']"
    );
    workspace.write(
        "suite.toml",
        format!("trials = 1\nbudget.programs = 4\ncorpus.sample = 5\n{rows}"),
    );
    assert_has(
        &workspace.run("run suite.toml --dry-run", 0).stdout,
        "underpowered",
    );
    workspace.run("run suite.toml --out out", 0);
    assert_has(&workspace.all_tables("out"), "mask = 'lines'");
    let (records, report) = (workspace.records("out"), workspace.report("out"));
    assert!(
        report["manifest"]["suite"]["fuzzer"]
            .as_array()
            .unwrap()
            .iter()
            .all(|row| row["temperature"] == 1.5)
    );
    assert_eq!(records.len(), 6 * 4);
    for record in &records {
        let (parent, kind) = (
            record["parent"].as_str().unwrap(),
            record["hole"]["kind"].as_str().unwrap(),
        );
        let is_right = match record["fuzzer"].as_str().unwrap() {
            "full" => kind != "line" && repository("benchmarks/corpus").join(parent).exists(),
            "nh" => repository("benchmarks/tutorial").join(parent).exists(),
            "nc" => kind == "line",
            "nm" => (parent, kind) == ("blank.rs", "brace"),
            swept => swept == format!("brackets={kind}"),
        };
        assert!(is_right, "{record}");
    }
}

/// Writes a suite of two fuzzers: each program of `few` has one error code, and of `many` two.
/// `top` holds more top-level keys.
fn two_fuzzers(workspace: &Workspace, top: &str) {
    workspace.script("few", "echo \"fn f$1() { x }\"");
    let row = |name, published| {
        format!(
            "[[fuzzer]]\nname = '{name}'\npublished = '{published}'\nkind = 'command'\ncommand = './{name} {{seed}}'\n"
        )
    };
    workspace.script("many", "echo \"fn f$1() { x } struct S(&u8);\"");
    workspace.write(
        "suite.toml",
        format!(
            "corpus.sample = 1\n{top}\n{}{}",
            row("few", "clozemaster"),
            row("many", "spe")
        ),
    );
}

#[test]
fn a_row_with_another_budget_is_left_out_of_the_correction_for_many_tests() {
    // With five trials a side, the smallest possible p is 2/252. After Holm's correction it is
    // below 0.05 for six comparisons, but not for seven. A capped row is not compared.
    for (cap, is_warned) in [("", true), ("max_programs = 1", false)] {
        let workspace = Workspace::new();
        let rows =
            String::from_iter((0..8).map(|n| format!("[[fuzzer]]\nname = 'r{n}'\nkind = 'mir'\n")));
        workspace.write(
            "suite.toml",
            format!("trials = 5\nbudget.programs = 2\n{rows}{cap}"),
        );
        let plan = workspace.run("run suite.toml --dry-run", 0).stdout;
        assert_eq!(plan.contains("underpowered"), is_warned, "{plan}");
    }
}

#[test]
fn the_warning_of_too_few_trials_counts_each_rows_own_and_names_the_keys_to_raise() {
    // The smallest p is 2 over the number of ways to split the trials: 2/286 for 3 against 10.
    for (trials, caps, cure) in [
        (10, [3, 10], None),
        (10, [10, 1], Some("set `max_trials = 4` or more")),
        (
            2,
            [1, 2],
            Some("set `trials` and `max_trials` to 4 or more"),
        ),
    ] {
        let workspace = Workspace::new();
        let rows = caps
            .map(|cap| format!("[[fuzzer]]\nname = 'r{cap}'\nkind = 'mir'\nmax_trials = {cap}\n"));
        workspace.write(
            "suite.toml",
            format!("trials = {trials}\nbudget.programs = 2\n{}", rows.concat()),
        );
        let plan = workspace.run("run suite.toml --dry-run", 0).stdout;
        let warning = plan.lines().find(|line| line.contains("underpowered"));
        assert_eq!(
            warning.and_then(|line| line.rsplit("; ").next()),
            cure,
            "{plan}"
        );
    }
}

#[test]
fn five_trials_that_never_overlap_are_significant_and_three_are_underpowered() {
    for (top, p, verdict) in [
        ("trials = 5\nbudget.programs = 1", 2.0 / 252.0, "higher"),
        (
            "trials = 3\nbudget.time = '1500ms'",
            2.0 / 20.0,
            "underpowered",
        ),
    ] {
        let workspace = Workspace::new();
        two_fuzzers(&workspace, top);
        let printed = workspace.run("run suite.toml --out out", 0);
        assert_eq!(
            printed.stderr.contains("underpowered"),
            verdict == "underpowered"
        );
        let report = workspace.report("out");
        let test = find(
            &report["tests"],
            &[("metric", "error_codes".into()), ("fuzzer", "many".into())],
        );
        assert!(
            test["verdict"] == verdict
                && test["a12"] == 1.0
                && test["change"] == 1.0
                && (test["p"].as_f64().unwrap() - p).abs() < 1e-12,
            "{test}"
        );
    }
}

#[test]
fn a_scaled_run_is_compared_with_the_paper() {
    let workspace = Workspace::new();
    two_fuzzers(
        &workspace,
        "trials = 4\nbudget.time = '150s'\ncompiler.rustc = './rustc'",
    );
    workspace
        .faulty_rustc(&[("struct.S..u8", &panic_with("boom"))])
        .run("run suite.toml --scale 1% --out out", 0);
    let report = workspace.report("out");
    let (paper, spe) = (&report["paper"], &report["paper"]["figures"][1]);
    assert!(
        spe["published_share_of_lines"] == 62.02 / 100.0 && spe["new_bugs"] == 1.0,
        "{spe}"
    );
    assert_eq!(
        find(&paper["differences"], &[("item", "budget".into())])["measured"],
        "1s 500ms"
    );
    let verdict = |claim: &str| &find(&paper["claims"], &[("claim", claim.into())])["verdict"];
    assert_eq!(
        verdict("clozemaster finds more bugs than spe"),
        "not reproduced"
    );
    assert_eq!(
        verdict("clozemaster covers more lines than spe"),
        "not testable at this scale"
    );
    assert_eq!(
        [0, 1].map(|row| report["survival"][row]["median"].is_null()),
        [true, false]
    );
}

#[test]
fn init_writes_the_training_configurations_that_a_suite_names() {
    let workspace = Workspace::new();
    workspace.run("init Contamination", 0);
    assert_eq!(
        workspace.list("training"),
        ["contaminated.toml", "other-data.toml"]
    );
    workspace.write(
        "suite.toml",
        workspace
            .read("suite.toml")
            .replace("enabled = true", "enabled = false"),
    );
    assert_has(
        &workspace.run("run suite.toml --dry-run", 0).stdout,
        "step-000040 of HuggingFaceTB/SmolLM2-135M",
    );
}
