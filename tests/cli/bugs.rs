//! The report's tables of signatures, triage in them, and their export.

use std::collections::BTreeSet;

use parquet::file::reader::SerializedFileReader;
use serde_json::{Value, json};

use crate::support::*;

const BUGS: [&str; 4] = ["alpha", "beta", "gamma", "delta"];

/// Each row is a folder of trials, and each word a program that has that bug, or none.
fn run(workspace: &Workspace, out: &str, rows: &[(&str, [&str; 3])]) {
    let panics = BUGS.map(panic_with);
    workspace.faulty_rustc(&Vec::from_iter(
        BUGS.into_iter().zip(panics.iter().map(String::as_str)),
    ));
    let mut suite = "trials = 3\nfindings.reduce = false\ncompiler.rustc = './rustc'\n".to_owned();
    for (name, trials) in rows {
        for (trial, words) in trials.iter().enumerate() {
            for (index, word) in words.split(' ').enumerate() {
                workspace.write(
                    &format!("{name}/{trial}/{index}.rs"),
                    format!("fn {word}{index}() {{}}"),
                );
            }
        }
        suite += &format!(
            "[[fuzzer]]\nname = '{name}'\nkind = 'folder'\npath = '{name}'\nsubfolders_are_trials = true\n"
        );
    }
    workspace
        .write("suite.toml", suite)
        .run(&format!("run suite.toml --out {out}"), 0);
}

const ROWS: [(&str, [&str; 3]); 3] = [
    (
        "a",
        ["ok ok alpha beta", "alpha alpha ok ok", "ok ok ok ok"],
    ),
    ("b", ["ok beta gamma ok", "ok ok ok ok", "ok ok ok ok"]),
    ("c", ["ok ok ok ok"; 3]),
];

fn finding(report: &Value, bug: &str) -> String {
    let mut signatures = report["signatures"].as_array().unwrap().iter();
    let found = signatures.find(|own| own["signature"].as_str().unwrap().ends_with(bug));
    found.unwrap()["finding"].as_str().unwrap().to_owned()
}

/// The values of the `keys` in each of the `rows`.
fn cells(rows: &Value, keys: &[&str]) -> Value {
    let of = |row: &Value| Value::from_iter(keys.iter().map(|key| row[key].clone()));
    rows.as_array().unwrap().iter().map(of).collect()
}

#[test]
fn each_fuzzer_has_its_signatures_and_each_signature_its_finders() {
    let workspace = Workspace::new();
    run(&workspace, "out", &ROWS);
    let report = workspace.report("out");
    assert_eq!(
        cells(&report["bugs"], &["fuzzer", "signatures", "new", "only"]),
        json!([["a", 2, 2, 1], ["b", 2, 2, 1], ["c", 0, 0, 0]])
    );
    assert_eq!(
        cells(&report["overlap"], &["fuzzer", "other", "shared"]),
        json!([["a", "b", 1], ["a", "c", 0], ["b", "c", 0]])
    );
    let [alpha, beta, gamma] = ["alpha", "beta", "gamma"].map(|bug| finding(&report, bug));
    assert_eq!(
        cells(
            &report["finders"],
            &[
                "finding",
                "fuzzer",
                "trials_found",
                "trials",
                "first_programs",
                "median_wait"
            ]
        ),
        json!([
            [alpha, "a", 2, 3, 1, 3.0],
            [beta, "a", 1, 3, 4, null],
            [beta, "b", 1, 3, 2, null],
            [gamma, "b", 1, 3, 3, null]
        ])
    );
    assert!(
        workspace
            .path("out/plots/growth-signatures-found.svg")
            .is_file()
    );
    let page = workspace.read("out/report.html");
    assert!(page.find(">Findings</h2>") < page.find(">Ranking</h2>"));

    run(&workspace, "later", &[("d", ["beta delta", "ok", "ok"])]);
    let compared = workspace
        .command("compare out later --old-fuzzer a --new-fuzzer d --json")
        .output();
    let compared: Value = serde_json::from_slice(&compared.unwrap().stdout).unwrap();
    let delta = finding(&workspace.report("later"), "delta");
    assert_eq!(
        compared["signatures"],
        json!({"both": 1, "only_old": [alpha], "only_new": [delta]})
    );
}

#[test]
fn triage_reaches_every_format_and_survives_a_merge() {
    let workspace = Workspace::new();
    run(&workspace, "out", &ROWS);
    let report = workspace.report("out");
    let [alpha, beta, gamma] = ["alpha", "beta", "gamma"].map(|bug| finding(&report, bug));
    workspace.write("crashes/123.rs", "fn gamma() {}");
    workspace.script("newer", "case $1 in -vV) rustc -vV | sed 's/^rustc [^ ]*/rustc 9.0.0/' ;; *) exec rustc \"$@\" ;; esac");
    let notes = format!(
        "\u{feff}[{}]\r\nSame-As = '{alpha}'\r\n\r\n[{alpha}]\r\nissue = '#4711'\r\n",
        beta.to_uppercase()
    );
    workspace.write("out/triage.toml", notes);
    workspace.run(
        "findings out --known crashes --rustc ./rustc --replay ./newer",
        0,
    );

    let report = workspace.report("out");
    assert_eq!(
        cells(
            &report["signatures"],
            &[
                "finding", "status", "issue", "merged", "fixed_in", "known_as"
            ]
        ),
        json!([
            [alpha, "new", 4711, [beta], "9.0.0", []],
            [gamma, "known", null, [], "9.0.0", ["crashes/123.rs"]]
        ])
    );
    assert_eq!(
        cells(&report["bugs"], &["signatures", "new", "only"]),
        json!([[1, 1, 0], [2, 1, 1], [0, 0, 0]])
    );
    assert_eq!(column_of_trials(&workspace, "new_bugs"), "110100000");
    let formats = ["md", "latex", "table --table all"].map(|format| {
        workspace
            .run(&format!("report out --format {format}"), 0)
            .stdout
    });
    for text in formats.iter().chain([&workspace.read("out/report.html")]) {
        for part in [
            "1 new signature;",
            "1 known signature",
            "4711",
            "fixed in",
            "9.0.0",
            "first affected",
            "component",
        ] {
            assert_has(text, part);
        }
    }

    run(&workspace, "later", &[("d", ["gamma delta", "ok", "ok"])]);
    let merged = workspace.run("merge later out --out both", 0).stdout;
    assert_has(&merged, "2 new signatures;");
    assert_has(&merged, "has not seen 1 of the new signatures");
    assert_eq!(
        workspace.read("both/triage.toml").matches("4711").count(),
        1
    );

    for (notes, advice) in [
        (
            format!("\n[{}x]\nissue = 1", &alpha[..15]),
            format!("did you mean `{alpha}`?"),
        ),
        (
            format!("\n[{alpha}]\nsame_as = '{beta}'\n[{beta}]\nsame_as = '{alpha}'"),
            "circle".into(),
        ),
        (
            format!("[{alpha}]\nisue = 1"),
            "did you mean `issue`?".into(),
        ),
        (
            format!("[{alpha}]\nissue = 'soon'"),
            "must be a number".into(),
        ),
    ] {
        let error = workspace
            .write("out/triage.toml", notes)
            .run("report out", 2)
            .stderr;
        let line = if advice.contains("circle") { 3 } else { 2 };
        assert_has(&error, &format!("triage.toml:{line}"));
        assert_has(&error, &advice);
    }
}

fn column_of_trials(workspace: &Workspace, key: &str) -> String {
    workspace
        .trials("out")
        .iter()
        .map(|row| &*row[key])
        .collect()
}

#[test]
fn tidy_tables_stack_runs_and_agree_with_the_records() {
    let workspace = Workspace::new();
    run(&workspace, "out", &ROWS);
    run(&workspace, "clean", &ROWS[2..]);
    workspace.run("export clean out/ --out tidy", 0);
    workspace.run("export clean out --out tidy --format csv", 0);
    workspace.run("export clean --out empty", 0);
    workspace.run("export out ./out --out tidy", 2);
    let tables = ["trials", "findings", "growth"].map(|name| {
        let rows = csv_rows(&workspace.read(&format!("tidy/{name}.csv")));
        let file = std::fs::File::open(workspace.path(&format!("tidy/{name}.parquet"))).unwrap();
        let stored = Vec::from_iter(
            SerializedFileReader::new(file)
                .unwrap()
                .into_iter()
                .map(Result::unwrap),
        );
        assert_eq!(stored.len(), rows.len());
        for (stored, row) in stored.iter().zip(&rows) {
            for (key, field) in stored
                .get_column_iter()
                .filter(|(key, _)| ["run", "fuzzer", "trial", "programs"].contains(&&***key))
            {
                assert_eq!(field.to_string().trim_matches('"'), row[key]);
            }
        }
        rows
    });
    let [trials, findings, growth] = &tables;
    assert_eq!(trials.len(), 12);
    let in_records = workspace.records("out").into_iter().filter_map(|record| {
        Some(
            [
                record["fuzzer"].as_str()?,
                &record["trial"].to_string(),
                record["signature"].as_str()?,
            ]
            .join(" "),
        )
    });
    let exported = findings.iter().map(|row| {
        ["fuzzer", "trial", "signature"]
            .map(|key| &*row[key])
            .join(" ")
    });
    assert_eq!(
        Vec::from_iter(exported),
        Vec::from_iter(BTreeSet::from_iter(in_records))
    );
    let curve = growth.iter().filter(|row| {
        ["fuzzer", "trial", "metric"].map(|key| &*row[key]) == ["b", "1", "signatures_found"]
    });
    let curve = curve.map(|row| format!("{}:{}", row["programs"], row["value"]));
    assert_eq!(Vec::from_iter(curve), ["0:0", "2:1", "3:2", "4:2"]);
}

#[test]
fn eighty_columns_break_no_word_and_each_note_is_said_once() {
    let workspace = Workspace::new();
    run(&workspace, "out", &ROWS);
    let narrow = |line: &str| expect(workspace.command(line).env("COLUMNS", "80"), 0).stdout;
    let words = |text: &str| {
        BTreeSet::from_iter(
            text.split([' ', '\n', '/'])
                .filter(|word| word.contains(char::is_alphanumeric))
                .map(String::from),
        )
    };
    let reference = repository("results/reference").display().to_string();
    for line in [
        "findings out",
        "report out --table all",
        &format!("report {reference:?} --table all"),
    ] {
        let text = narrow(line);
        assert!(
            text.lines().all(|line| line.chars().count() <= 80),
            "{text}"
        );
        assert_eq!(words(&text), words(&workspace.run(line, 0).stdout));
    }
    let brief = narrow(&format!("report {reference:?}"));
    assert!(
        brief.starts_with("By ") && brief.matches('┌').count() == 1,
        "{brief}"
    );
    for format in [
        "table",
        "table --table all",
        "md",
        "latex",
        "html",
        "latex --table times",
    ] {
        let text = workspace
            .run(&format!("report {reference:?} --format {format}"), 0)
            .stdout;
        assert_eq!(text.matches("sees only the prefix").count(), 1, "{format}");
    }
    assert_has(
        &workspace.run("report out --table bug", 2).stderr,
        "did you mean `bugs`?",
    );
    let overlap = workspace
        .run("report out --table Overlap --format csv", 0)
        .stdout;
    assert_eq!(overlap, "fuzzer,a,b,c\na,2,1,0\nb,1,2,0\nc,0,0,0\n");
}
