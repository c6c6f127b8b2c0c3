//! `report`: its figures, and how it treats damaged results.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::*;

const AWKWARD_NAME: &str = "=1+1, \"x\" | <b>*y*</b>";

fn small_run() -> Workspace {
    let workspace = Workspace::new();
    let suite = format!(
        "trials = 4\nbudget.programs = 7\ncorpus.sample = 12\n[[fuzzer]]\nkind = 'seeds'\nname = '{AWKWARD_NAME}'\n[[fuzzer]]\nkind = 'splice'"
    );
    workspace
        .write("suite.toml", suite)
        .run("run suite.toml --out out", 0);
    workspace
}

#[test]
fn every_format_gives_the_figures_that_the_records_give_by_hand() {
    let workspace = small_run();
    let (records, report) = (workspace.records("out"), workspace.report("out"));
    let csv = csv_rows(&workspace.run("report out --format csv", 0).stdout);
    type Measure = fn(&[&Value]) -> f64;
    let measures: [(&str, Measure); 3] = [
        ("programs", |trial| trial.len() as f64),
        ("share_accepted", |trial| {
            trial
                .iter()
                .filter(|record| record["outcome"] == "accepted")
                .count() as f64
                / trial.len() as f64
        }),
        ("error_codes", |trial| {
            trial
                .iter()
                .flat_map(|record| record["codes"].as_array().unwrap())
                .map(Value::as_str)
                .collect::<BTreeSet<_>>()
                .len() as f64
        }),
    ];
    for (row, name) in [AWKWARD_NAME, "splice"].into_iter().enumerate() {
        let trial = |number: u32| {
            records
                .iter()
                .filter(|record| record["fuzzer"] == name && record["trial"] == number)
                .collect::<Vec<_>>()
        };
        for (key, measure) in measures {
            let mut values = [1, 2, 3, 4].map(|number| measure(&trial(number)));
            values.sort_by(f64::total_cmp);
            for (suffix, expected) in [
                ("", (values[1] + values[2]) / 2.0),
                ("_min", values[0]),
                ("_max", values[3]),
            ] {
                let key = format!("{key}{suffix}");
                for found in [
                    report["fuzzers"][row][&key].as_f64().unwrap(),
                    csv[row][&key].parse().unwrap(),
                ] {
                    assert!(
                        (found - expected).abs() < 1e-12,
                        "{name} {key}: {found}, not {expected}"
                    );
                }
            }
        }
    }
    assert_eq!(report["fuzzers"][0]["fuzzer"], AWKWARD_NAME);
    assert_eq!(csv[0]["fuzzer"], format!("'{AWKWARD_NAME}"));
    workspace.run("report out --format md --out new/report.md", 0);
    assert_has(
        &workspace.read("new/report.md"),
        "| =1+1, \"x\" \\| &lt;b&gt;\\*y\\*&lt;/b&gt; | 4 | 7 |",
    );
    workspace.run("report out --out out/manifest.json", 2);
}

#[test]
fn damage_is_refused_but_a_killed_trial_is_only_left_out() {
    let workspace = small_run();
    let log = "out/trials/2-splice/4/records.jsonl";
    let whole = workspace.read(log);
    assert_has(
        &workspace
            .write(log, &whole[..whole.len() - 20])
            .run("report out", 2)
            .stderr,
        "6 records where the trial wrote 7",
    );
    std::fs::remove_file(workspace.path("out/trials/2-splice/4/end.json")).unwrap();
    let report = workspace.report("out");
    assert_eq!(
        (&report["finished"], &report["fuzzers"][1]["trials"]),
        (&false.into(), &3.into())
    );
    assert_has(
        &workspace
            .write(log, format!("{whole}garbage\n"))
            .run("report out", 2)
            .stderr,
        "records.jsonl:8",
    );
    assert_has(
        &workspace
            .write("out/manifest.json", r#"{"format_version": 99}"#)
            .run("report out", 2)
            .stderr,
        "upgrade",
    );
    assert_has(&workspace.run("report tmp", 2).stderr, "no manifest.json");
}

/// The reference run is stored in version 1 of the results format, so this also checks that
/// version 1 stays readable.
#[test]
fn the_reference_run_gives_its_committed_report_with_no_compiler_at_hand() {
    let (workspace, reference) = (Workspace::new(), repository("results/reference"));
    let printed = expect(
        workspace
            .command("report --format md")
            .arg(&reference)
            .env("PATH", ""),
        0,
    );
    assert_eq!(
        printed.stdout,
        std::fs::read_to_string(repository("reports/quick.md")).unwrap()
    );
    assert!(
        !expect(
            workspace
                .command("show")
                .arg(&reference)
                .args(["clozemaster", "5", "59"]),
            0
        )
        .stdout
        .is_empty()
    );
}

#[test]
fn a_manifest_with_a_renamed_key_is_refused_and_not_read_with_a_default() {
    let workspace = Workspace::new();
    let manifest = std::fs::read_to_string(repository("results/reference/manifest.json")).unwrap();
    for key in ["reference", "timeout", "emit", "holes_per_seed", "brackets"] {
        let renamed = manifest.replace(&format!("\"{key}\":"), "\"renamed\":");
        let printed = workspace
            .write("run/manifest.json", renamed)
            .run("report run", 2);
        assert_has(&printed.stderr, "this file is damaged");
    }
}
