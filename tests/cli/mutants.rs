//! `mutate`, whose operators rewrite a program without changing its behaviour.

use std::process::Command;

use crate::support::*;

const TRAPS: &str = include_str!("traps.txt");

/// What the program prints when it is built by rustc directly, without clozebench.
fn output_of(workspace: &Workspace, program: &str) -> String {
    workspace.write("built.rs", program);
    expect(
        Command::new("rustc")
            .args(["--edition=2021", "built.rs"])
            .current_dir(workspace.path("")),
        0,
    );
    expect(&mut Command::new(workspace.path("built")), 0).stdout
}

#[test]
fn every_operator_changes_a_program_full_of_traps_and_not_what_it_prints() {
    let workspace = Workspace::new();
    let (names, expected) = (
        workspace
            .write("traps.rs", TRAPS)
            .run("mutate --list", 0)
            .stdout,
        output_of(&workspace, TRAPS),
    );
    assert_eq!(names.lines().count(), 28);
    let together = names
        .lines()
        .filter(|name| *name != "explicit-where-to-type-params")
        .collect::<Vec<_>>()
        .join(",");
    for name in names.lines().chain([&*together]) {
        let mutant = workspace
            .run(
                &format!("mutate traps.rs --with {name} --seed 7 --no-check"),
                0,
            )
            .stdout;
        assert!(
            mutant != TRAPS && mutant.starts_with("//@ edition:2021\n"),
            "{name}"
        );
        assert_eq!(output_of(&workspace, &mutant), expected, "{name}");
    }
}

#[test]
fn a_mutant_follows_its_seed_and_one_that_does_not_apply_says_so() {
    let workspace = Workspace::new();
    workspace.write("traps.rs", TRAPS).write(
        "windows.rs",
        format!("\u{feff}{}", TRAPS.replace('\n', "\r\n")),
    );
    let mutant = |file, seed| {
        workspace
            .run(
                &format!("mutate {file} --with Benign-Rename-Var --seed {seed}"),
                0,
            )
            .stdout
    };
    assert!(
        mutant("traps.rs", 1) == mutant("windows.rs", 1)
            && mutant("traps.rs", 1) != mutant("traps.rs", 2)
    );
    let printed = workspace
        .write("plain.rs", "fn main() {}")
        .run("mutate plain.rs --with for-to-while", 1);
    assert!(printed.stdout.is_empty() && printed.stderr.contains("does not apply"));
    assert_has(
        &workspace
            .run("mutate plain.rs --with for-to-whale", 2)
            .stderr,
        "for-to-while",
    );
}

#[test]
fn the_check_refuses_a_mutant_that_prints_something_else_or_has_other_errors() {
    let workspace = Workspace::new();
    workspace.write(
        "named.rs",
        "fn helper() {}\nfn main() { println!(\"{}\", std::any::type_name_of_val(&helper)); }",
    );
    assert_has(
        &workspace
            .run("mutate named.rs --with benign-rename-fn", 1)
            .stderr,
        "prints something else",
    );
    workspace
        .write("wrong.rs", "fn f() -> u8 { 1 }")
        .faulty_rustc(&[("return", "exit 1")]);
    assert_has(
        &workspace
            .run("mutate wrong.rs --with explicit-return --rustc ./rustc", 1)
            .stderr,
        "it is rejected, and the original accepted",
    );
}

#[test]
fn a_run_uses_checked_mutants_on_the_same_holes_and_files_one_that_breaks_the_compiler() {
    let workspace = Workspace::new();
    workspace.faulty_rustc(&[("ManuallyDrop", &panic_with("no manual drops"))]);
    workspace.write("seeds/a.rs", "fn f(a: u8) -> [u8; 1] { let b = (a); [b] }");
    let rows = "[[fuzzer]]\nkind = 'splice'\n[[fuzzer]]\nname = 'mutated'\nbase = 'splice'\nmutate = ['manuallydrop-wrap', 'for-to-while', 'option-wrap']";
    workspace.write("suite.toml", format!("trials = 1\nbudget.programs = 6\ncorpus.source = 'seeds'\ncompiler.rustc = './rustc'\n{rows}"));
    workspace.run("run suite.toml --out out", 0);
    let report = workspace.report("out");
    let expected = serde_json::json!({"seeds": 1, "mutated": 1, "applied": {"option-wrap": 1}, "refused": {"manuallydrop-wrap": 1}});
    assert_eq!(report["manifest"]["fuzzers"][1]["mutants"], expected);
    let finding = report["signatures"][0]["finding"].as_str().unwrap();
    assert_has(
        &workspace.read(&format!("out/findings/{finding}/program.rs")),
        "ManuallyDrop",
    );
    let mutant = "fn f(a: u8) -> [u8; 1] { let b = Some((a)).unwrap(); [b] }";
    for record in workspace
        .records("out")
        .iter()
        .filter(|record| record["fuzzer"] == "mutated")
    {
        let [start, end] =
            ["start", "end"].map(|key| record["hole"][key].as_u64().unwrap() as usize);
        assert!(
            !["(a)", ""].contains(&&mutant[start..end]),
            "{record} is in a hole that the original lacks"
        );
    }
}

#[test]
fn nearly_all_mutants_of_the_tutorial_seeds_pass() {
    let workspace = Workspace::new();
    let rows = json_lines(
        &workspace
            .run(
                "mutate --survey tutorial --sample 6 --with benign-rename-var,option-wrap --json",
                0,
            )
            .stdout,
    );
    for row in &rows {
        assert!(
            row["applied"].as_u64() > Some(2)
                && row["passed"] == row["applied"]
                && row["run"] == row["applied"],
            "{row}"
        );
    }
    assert_eq!(rows.len(), 2);
}
