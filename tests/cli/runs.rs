//! `run`: repeatability, counting of bugs, interrupts and budgets.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::support::*;

#[test]
fn a_suite_gives_the_same_records_at_any_number_of_jobs() {
    let has_model = can_run_part("the row with the real model", &[Need::RealModel]);
    let cloze = if has_model {
        "[[fuzzer]]\nkind = 'cloze'\nmax_new_tokens = 24\n"
    } else {
        ""
    };
    let workspace = Workspace::new();
    workspace
        .script("fuzz", "echo \"const N: u64 = $1;\"")
        .write(
            "suite.toml",
            format!(
                "trials = 2\nbudget.programs = 6\ncorpus.sample = 8\n\
         {cloze}[[fuzzer]]\nkind = 'splice'\n[[fuzzer]]\nkind = 'spe'\n\
         [[fuzzer]]\nkind = 'seeds'\n[[fuzzer]]\nkind = 'command'\ncommand = './fuzz {{seed}}'"
            ),
        );
    let records = |jobs: u32| {
        let printed = workspace.run(&format!("run suite.toml --jobs {jobs} --out {jobs}"), 0);
        assert_eq!(
            printed
                .stdout
                .matches("SmolLM2-135M on cpu, which sees only the prefix")
                .count(),
            usize::from(has_model)
        );
        workspace.records_without_timings(&jobs.to_string())
    };
    let one = records(1);
    assert_eq!(one.len(), (4 + usize::from(has_model)) * 2 * 6);
    assert_eq!(one, records(3));
    let hashes = |trial: u32| {
        one.iter()
            .filter(|record| record["trial"] == trial)
            .map(|record| &record["hash"])
            .collect::<Vec<_>>()
    };
    assert_ne!(hashes(1), hashes(2));
    assert!(workspace.list("tmp").is_empty());
}

#[test]
fn signatures_are_new_inherited_or_unreportable() {
    let workspace = Workspace::new();
    workspace.faulty_rustc(&[
        ("segv", "kill -SEGV $$"),
        ("old", &panic_with("known")),
        ("fresh", &panic_with("novel")),
        ("inner", &panic_with("inside")),
    ]);
    workspace
        .write("seeds/a.rs", "fn old() {}")
        .write("seeds/b.rs", "fn fine() {}");
    workspace.script("fuzz", "cat \"$1\"; echo \"// $3\"; case $2 in inner) echo '#![feature(rustc_attrs)]';; esac; echo \"fn $2() {}\"");
    let row = |word: &str| {
        format!(
            "[[fuzzer]]\nname = '{word}'\nkind = 'command'\ncommand = './fuzz {{input}} {word} {{seed}}'\n"
        )
    };
    let suite = |keep: bool| {
        let head = format!(
            "trials = 1\nbudget.programs = 4\nfindings.reduce = false\ncompiler.rustc = './rustc'\ncorpus = {{ source = 'seeds', keep_crashing = {keep} }}\n"
        );
        head + &["fresh", "inner", "segv"].map(row).concat()
    };
    let counts = |out: &str| {
        let counts = |trial: &Row| {
            [
                "ice",
                "crash",
                "new_bugs",
                "inherited_bugs",
                "unreportable_bugs",
            ]
            .map(|key| &*trial[key])
            .join(" ")
        };
        workspace.trials(out).iter().map(counts).collect::<Vec<_>>()
    };
    workspace
        .write("suite.toml", suite(true))
        .run("run suite.toml --out kept", 0);
    assert_eq!(counts("kept"), ["4 0 1 1 0", "4 0 0 1 1", "0 4 1 0 0"]);
    assert_eq!(workspace.list("kept/findings").len(), 4);
    for finding in workspace.list("kept/findings") {
        assert_eq!(
            workspace.list(&format!("kept/findings/{finding}")),
            [
                "command.txt",
                "finding.json",
                "parent.rs",
                "program.rs",
                "report.md",
                "stderr.txt",
                "triage.json"
            ]
        );
    }
    workspace
        .write("suite.toml", suite(false))
        .run("run suite.toml --out screened", 0);
    assert_eq!(counts("screened"), ["4 0 1 0 0", "4 0 0 0 1", "0 4 1 0 0"]);
    assert_eq!(
        workspace.report("screened")["manifest"]["corpus"]["set_aside"]["a.rs"],
        "ice: compiler/rustc_mock/src/lib.rs:1: known"
    );
}

#[test]
fn an_interrupt_keeps_what_is_done_and_leaves_nothing_running() {
    let workspace = Workspace::new();
    workspace.script("fuzz", "echo >> calls; n=$(wc -l < calls); [ $n = 4 ] && echo 'fn stall() {}' || echo \"fn f$n() {}\"");
    workspace.faulty_rustc(&[("stall", &format!("sleep 600 & echo $! > '{}'; wait", workspace.path("pid").display()))]).write(
        "suite.toml",
        "corpus.sample = 1\ncompiler = { rustc = './rustc', confinement = 'none' }\n[[fuzzer]]\nkind = 'command'\ncommand = './fuzz'",
    );
    let run = workspace
        .command("run suite.toml --out out --jobs 1")
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| {
        std::fs::read_to_string(workspace.path("pid")).is_ok_and(|pid| pid.ends_with('\n'))
    });
    kill_process(Pid::from_child(&run), Signal::INT).unwrap();
    let output = run.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(130));
    assert_has(&String::from_utf8_lossy(&output.stdout), "UNFINISHED");
    let trials = workspace.trials("out");
    assert_eq!(
        (trials.len(), &*trials[0]["programs"], &*trials[0]["status"]),
        (1, "3", "interrupted")
    );
    assert_eq!(workspace.report("out")["finished"], false);
    wait_until(|| !is_running(&workspace.read("pid")));
    assert!(workspace.list("tmp").is_empty());
}

#[test]
fn a_time_budget_ends_the_trial() {
    let workspace = Workspace::new();
    workspace
        .write(
            "suite.toml",
            "trials = 1\nbudget.time = '2s'\ncorpus.sample = 20\n[[fuzzer]]\nkind = 'splice'",
        )
        .run("run suite.toml --out out", 0);
    let (trial, records) = (&workspace.trials("out")[0], workspace.records("out"));
    assert_eq!(
        (&*trial["status"], trial["programs"].parse().unwrap()),
        ("complete", records.len())
    );
    assert!(!records.is_empty() && trial["seconds"].parse::<f64>().unwrap() >= 2.0);
    assert!(
        records
            .iter()
            .map(|record| &record["index"])
            .eq(&(0..records.len()).map(Value::from).collect::<Vec<_>>())
    );
}

#[test]
fn nothing_is_overwritten_and_a_dry_run_writes_nothing() {
    let workspace = Workspace::new();
    workspace.run("init", 0);
    assert_eq!(
        workspace.read("suite.toml"),
        std::fs::read_to_string(repository("suites/quick.toml")).unwrap()
    );
    // A dry run downloads nothing, so it can describe the model only if that is in the cache.
    let has_model = can_run_part("the description of the model", &[Need::RealModel]);
    let plan = workspace.run("run suite.toml --dry-run", 0).stdout;
    assert_has(
        &plan,
        if has_model {
            "sees only the prefix"
        } else {
            "to be downloaded"
        },
    );
    assert_eq!(workspace.list(""), ["suite.toml", "tmp"]);

    assert_has(
        &workspace
            .write("old/notes.txt", "mine")
            .run("run suite.toml --out old", 2)
            .stderr,
        "never overwritten",
    );
    assert_eq!(workspace.contents("old"), ["mine"]);
    workspace
        .write(
            "suite.toml",
            "\u{feff}\r\n[[fuzzer]]\r\nkind = 'splice'\r\n\r\n[budget]\r\nprogrms = 3\r\n",
        )
        .run("init", 2);
    let refusal = workspace.run("run suite.toml", 2).stderr;
    assert_has(&refusal, "suite.toml:6: unknown key `progrms`");
    assert_has(&refusal, "did you mean `programs`?");
    assert!(!workspace.path("results").exists());
}
