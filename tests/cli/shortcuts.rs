//! The options with which `cloze` wastes fewer fills, on the real model and the real compiler.

use std::process::Command;

use serde_json::Value;

use crate::support::*;

const ALL: &str = "avoid_repeats = true\nstop_unparsable = true\ndraft_tokens = 4";
const PROGRAMS: usize = 24;

/// Two small seeds with few holes, so that each hole is filled several times at once.
fn workspace() -> Workspace {
    let workspace = Workspace::new();
    workspace
        .write(
            "seeds/a.rs",
            "fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n",
        )
        .write(
            "seeds/b.rs",
            "fn main() {\n    println!(\"Hello, world!\");\n}\n",
        );
    workspace
}

fn write_suite(workspace: &Workspace, keys: &str) {
    let suite = format!(
        "trials = 1\nbudget.programs = {PROGRAMS}\ncorpus.source = 'seeds'\n[[fuzzer]]\nkind = 'cloze'\n\
         precision = 'int8'\nmax_new_tokens = 32\n{keys}"
    );
    workspace.write("suite.toml", suite);
}

fn run(workspace: &Workspace, keys: &str, out: &str) -> Vec<Value> {
    write_suite(workspace, keys);
    workspace.run(&format!("run suite.toml --out {out}"), 0);
    workspace.records_without_timings(out)
}

fn repeats(workspace: &Workspace, results: &str) -> u64 {
    let trial = &workspace.trials(results)[0];
    ["duplicates", "unchanged"]
        .iter()
        .map(|key| trial[*key].parse::<u64>().unwrap())
        .sum()
}

/// How many of the programs rustc cannot parse.
fn unparsable(workspace: &Workspace, results: &str) -> usize {
    let fails = |program: &&String| {
        let mut rustc = Command::new("rustc");
        rustc
            .args(["-Zparse-crate-root-only", "--edition=2021"])
            .env("RUSTC_BOOTSTRAP", "1");
        let parsed = rustc
            .arg(workspace.write("p.rs", program).path("p.rs"))
            .output();
        !parsed.unwrap().status.success()
    };
    workspace
        .programs(results, "cloze", 1)
        .iter()
        .filter(fails)
        .count()
}

#[test]
fn no_fill_is_lost_to_a_repeat_and_the_programs_depend_on_neither_batch_nor_resume() {
    if !can_run(&[Need::RealModel]) {
        return;
    }
    let workspace = workspace();
    let plain = run(&workspace, "temperature = 0.6", "plain");
    assert_eq!(
        run(&workspace, "temperature = 0.6\ndraft_tokens = 4", "drafted"),
        plain
    );
    let keys = format!("temperature = 0.6\n{ALL}");
    let steered = run(&workspace, &keys, "steered");
    assert_eq!(steered.len(), PROGRAMS);
    assert!(repeats(&workspace, "plain") > 5);
    assert_eq!(repeats(&workspace, "steered"), 0);
    assert!(unparsable(&workspace, "steered") < unparsable(&workspace, "plain"));

    write_suite(&workspace, &format!("{keys}\nbatch = 3"));
    let resume = "run suite.toml --out resumed --resume";
    let mut first = workspace.start(resume);
    wait_until(|| workspace.progress("resumed") >= 8);
    first.kill().and_then(|()| first.wait()).unwrap();
    workspace.run(resume, 0);
    assert_eq!(workspace.records_without_timings("resumed"), steered);
}

#[test]
fn a_served_model_is_refused_them() {
    let workspace = workspace();
    let suite = "[[fuzzer]]\nkind = 'cloze'\nmodel = 'm'\nendpoint = 'http://127.0.0.1:1/infill'\navoid_repeats = true";
    let printed = workspace
        .write("suite.toml", suite)
        .run("run suite.toml --dry-run", 2);
    assert_has(&printed.stderr, "`avoid_repeats` steers each token");
}
