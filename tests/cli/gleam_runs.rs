//! Suites with `language = "gleam"`.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::json;

use crate::gleam::{BAD_JAVASCRIPT, OR_IN_A_GUARD, PANIC};
use crate::http::Mock;
use crate::support::{Need, Workspace, assert_has, can_run, json_lines};

fn suite(programs: usize, rest: &str) -> String {
    format!(
        "language = 'Gleam'\ntrials = 1\nbudget.programs = {programs}\ndifferential.timeout = '500ms'\n{rest}"
    )
}

#[test]
fn generated_programs_compile_and_end_with_the_same_verdicts_at_any_jobs() {
    if !can_run(&[Need::Gleam]) {
        return;
    }
    let workspace = Workspace::new();
    workspace.write("suite.toml", suite(120, "[[fuzzer]]\nkind = 'gleam-smith'"));
    workspace.run("run suite.toml --out one --jobs 1", 0);
    workspace.run("run suite.toml --out three --jobs 3", 0);
    let records = workspace.records_without_timings("one");
    assert_eq!(records, workspace.records_without_timings("three"));
    for record in &records {
        assert!(
            record["outcome"] == "accepted" || record["reportable"] == true,
            "{record}"
        );
    }
    let findings = json_lines(&workspace.run("findings one --json", 0).stdout);
    assert!(
        !findings.is_empty() && findings.iter().all(|finding| finding["reduced"] == true),
        "{findings:?}"
    );
    workspace.run("generate gleam-smith --count 1 --out programs", 0);
    assert_eq!(
        workspace.run("show one gleam-smith 1 0", 0).stdout,
        workspace.read("programs/000000.gleam")
    );
}

#[test]
fn a_batch_gives_each_program_the_verdict_that_it_has_alone() {
    if !can_run(&[Need::Gleam]) {
        return;
    }
    let workspace = Workspace::new();
    let program = |index: usize| match index {
        3 => "pub fn main() { 1 + \"\" }".to_owned(),
        4 => "import program\npub fn main() { program.main() }".to_owned(),
        9 => PANIC.to_owned(),
        11 => "pub fn main() { main() }".to_owned(),
        12 => BAD_JAVASCRIPT.to_owned(),
        20..=24 => OR_IN_A_GUARD.replace("-> 2", &format!("-> {index}")),
        _ => format!("pub fn main() {{ echo {index} }}"),
    };
    for index in 0..40 {
        workspace.write(&format!("programs/{index}.gleam"), program(index));
    }
    workspace.write("programs/other.rs", "fn main() {}");
    workspace.write(
        "suite.toml",
        suite(50, "[[fuzzer]]\nkind = 'folder'\npath = 'programs'"),
    );
    workspace.run("run suite.toml --out results", 0);
    let files = String::from_iter((0..40).map(|index| format!(" programs/{index}.gleam")));
    let alone = json_lines(
        &workspace
            .run(
                &format!("check --json --differential --run-timeout 500ms{files}"),
                0,
            )
            .stdout,
    );
    let verdicts = |all: Vec<serde_json::Value>| {
        Vec::from_iter(
            all.iter()
                .map(|own| json!([own["outcome"], own["signature"], own["codes"]])),
        )
    };
    assert_eq!(verdicts(workspace.records("results")), verdicts(alone));
    let trial = &workspace.trials("results")[0];
    let counts = [
        "accepted",
        "rejected",
        "ice",
        "inconclusive",
        "unloadable",
        "mismatch",
        "new_bugs",
    ]
    .map(|key| &*trial[key]);
    assert_eq!(counts, ["30", "2", "1", "1", "1", "5", "3"]);
    assert_has(
        &workspace.read("results/manifest.json"),
        "\"format_version\": 4",
    );

    // A report's commands show the bug, in a folder that has only its program.
    let findings = json_lines(
        &workspace
            .run("findings results --json --replay gleam", 0)
            .stdout,
    );
    let mismatch = findings
        .iter()
        .find(|finding| finding["outcome"] == "mismatch")
        .unwrap();
    assert!(
        mismatch["programs"] == 5 && mismatch["still_there"] == true,
        "{mismatch}"
    );
    let report = workspace.read(mismatch["report"].as_str().unwrap());
    let block = |language: &str| {
        report
            .split(&format!("```{language}\n"))
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap()
    };
    workspace.write("empty/program.gleam", block("gleam"));
    let output = Command::new("sh")
        .args(["-ec", block("sh")])
        .current_dir(workspace.path("empty"))
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stderr);
    let values = BTreeSet::from_iter(printed.lines().filter(|line| line.parse::<u32>().is_ok()));
    assert!(
        output.status.success() && values.len() == 2,
        "{report}\n{printed}"
    );

    workspace.write("known/a.gleam", OR_IN_A_GUARD);
    for (out, known, new) in [("by-programs", "known", "2"), ("by-run", "results", "0")] {
        workspace.write(
            "suite.toml",
            suite(
                50,
                &format!(
                    "findings.known = '{known}'\n[[fuzzer]]\nkind = 'folder'\npath = 'programs'"
                ),
            ),
        );
        workspace.run(&format!("run suite.toml --out {out}"), 0);
        assert_eq!(workspace.trials(out)[0]["new_bugs"], new);
    }
}

#[test]
fn the_fuzzers_that_use_seeds_use_gleams() {
    if !can_run(&[Need::Gleam]) {
        return;
    }
    let (workspace, reply) = (
        Workspace::new(),
        json!({ "choices": [{ "message": { "content": "7" }, "finish_reason": "stop" }] }),
    );
    let server = Mock::start(move |_, _| (200, String::new(), reply.to_string().into()));
    workspace.script(
        "append",
        "case $1 in *.gleam) cat \"$1\"; echo \"pub const number = $2\"; esac",
    );
    workspace.script("copy", "cp \"$1\"/*.gleam \"$2\"");
    let mut rows = String::from_iter(
        ["seeds", "splice", "tree-splicer", "bytes"]
            .map(|kind| format!("[[fuzzer]]\nkind = '{kind}'\n")),
    );
    rows += &format!(
        "[[fuzzer]]\nkind = 'cloze'\nmodel = 'm'\nendpoint = '{}/v1/chat/completions'\n\
         [[fuzzer]]\nkind = 'command'\nname = 'append'\ncommand = './append {{input}} {{seed}}'\n\
         [[fuzzer]]\nkind = 'command'\nname = 'copy'\nprotocol = 'folder'\ncommand = './copy {{corpus}} {{out}}'\n",
        server.address
    );
    workspace.write("suite.toml", suite(60, &rows));
    workspace.run("run suite.toml --out results", 0);
    let seeds = workspace.trials("results")[0]["programs"].clone();
    assert!(seeds.parse::<usize>().unwrap() >= 40);
    for trial in workspace.trials("results") {
        match &*trial["fuzzer"] {
            "seeds" | "copy" => assert_eq!(trial["accepted"], seeds),
            "append" => assert_eq!(trial["accepted"], "60"),
            _ => assert!(
                trial["programs"] == "60" && trial["rejected"] != "0",
                "{trial:?}"
            ),
        }
    }
    let asked = server.calls().pop().unwrap().body["messages"][0]["content"].to_string();
    assert_has(&asked, "Write new Gleam code");
    workspace.run(
        "generate splice --language gleam --count 1 --out programs",
        0,
    );
    assert_has(&workspace.read("programs/000000.gleam"), "pub fn main(");
}

#[test]
fn what_belongs_to_the_other_language_is_refused() {
    let workspace = Workspace::new();
    let seeds = "[[fuzzer]]\nkind = 'seeds'\n";
    for (text, problem) in [
        (
            "[[fuzzer]]\nkind = 'gleam-smith'".to_owned(),
            "suite.toml:2: `gleam-smith` writes only Gleam",
        ),
        (
            format!("compiler.gleam = 'gleam'\n{seeds}"),
            "suite.toml:1: `gleam` is only for Gleam",
        ),
        (
            suite(1, "[[fuzzer]]\nkind = 'smith'"),
            "suite.toml:6: `smith` writes only Rust",
        ),
        (
            suite(1, &format!("coverage.enabled = true\n{seeds}")),
            "suite.toml:5: `coverage` is only for Rust",
        ),
        (
            suite(1, &format!("differential.levels = ['-O']\n{seeds}")),
            "suite.toml:5: `levels` is only for Rust",
        ),
        (
            suite(1, &format!("[[compiler]]\n[[compiler]]\n{seeds}")),
            "suite.toml:6: a suite of Gleam has one compiler",
        ),
        (
            suite(
                1,
                &format!("{seeds}stop_unparsable = true").replace("seeds", "cloze"),
            ),
            "`stop_unparsable` is only for Rust",
        ),
        (
            format!("language = 'glean'\n{seeds}"),
            "did you mean `gleam`?",
        ),
    ] {
        workspace.write("suite.toml", text);
        assert_has(
            &workspace.run("run suite.toml --dry-run", 2).stderr,
            problem,
        );
    }
    assert_has(
        &workspace
            .run("generate mir --language gleam --out out", 2)
            .stderr,
        "`mir` writes only Rust",
    );
}
