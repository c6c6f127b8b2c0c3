//! What a run takes over from earlier ones or from a command, and what it must not take in silence.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

const RESUME: &str = "run suite.toml --out out --resume";

fn suite(row: &str) -> String {
    format!(
        "trials = 1\nbudget.programs = 2\ncorpus.sample = 1\n[[fuzzer]]\nkind = 'command'\n{row}"
    )
}

#[test]
fn resume_refuses_a_change_to_any_file_that_the_command_names() {
    for (command, file) in [
        ("'sh gen {seed}'", "gen"),
        ("['sh', '-c', 'sh ./gen {seed}']", "gen"),
        ("'sh gen {seed} --words=list.txt'", "list.txt"),
    ] {
        let workspace = Workspace::new();
        workspace
            .write("gen", "echo \"fn f$1() {}\"\n")
            .write("list.txt", "a")
            .write("suite.toml", suite(&format!("command = {command}")))
            .run(RESUME, 0);
        let before = workspace.read(file);
        let refused = workspace.write(file, format!("{before}#")).run(RESUME, 2);
        assert_has(
            &refused.stderr,
            &format!("{file}, which the fuzzer `command` is given, has changed"),
        );
        workspace.write(file, before).run(RESUME, 0);
    }
}

#[test]
fn resume_allows_a_change_to_a_file_that_the_fuzzer_writes() {
    let workspace = Workspace::new();
    let row = "command = './fuzz {seed} old.log new.log rare.log'";
    workspace
        .script("fuzz", "echo call | tee -a $2 >> $3; echo \"fn f$1() {}\"")
        .write("old.log", "")
        .write("rare.log", "")
        .write("suite.toml", suite(row))
        .run(RESUME, 0);
    workspace.run(RESUME, 0);
    assert_has(
        &workspace.write("rare.log", "once").run(RESUME, 2).stderr,
        "add `writes = [\"rare.log\"]`",
    );
    workspace
        .write(
            "suite.toml",
            suite(&format!("{row}\nwrites = ['./rare.log']")),
        )
        .run(RESUME, 0);
}

#[test]
fn resume_removes_the_temporary_files_of_a_killed_run() {
    let workspace = Workspace::new();
    workspace
        .write("suite.toml", suite("command = 'echo fn f{seed}() {}'"))
        .run(RESUME, 0);
    let leftovers = [
        "out/.tmpAb12Cd",
        "out/trials/1-command/1/.tmpXy34Zw",
        "out/plots/.tmp000000",
    ];
    for name in leftovers.iter().chain(&["out/.tmp-notes"]) {
        workspace.write(name, "half");
    }
    workspace.run(RESUME, 0);
    assert!(leftovers.iter().all(|name| !workspace.path(name).exists()));
    assert!(workspace.path("out/.tmp-notes").exists());
}

#[test]
fn another_build_reuses_no_cached_trial() {
    let (workspace, model) = (Workspace::new(), repository("tests/models/starcoder2"));
    workspace.write(
        "suite.toml",
        format!(
            "trials = 1\nbudget.programs = 1\ncorpus.sample = 1\n[[fuzzer]]\nkind = 'cloze'\n\
             keep_unclosed = true\nmax_new_tokens = 2\ncheckpoints = [{model:?}]"
        ),
    );
    workspace.write("cache/trials/.tmpAb12Cd/findings/left", "by a killed run");
    workspace.run("run suite.toml --out first", 0);
    assert_eq!(workspace.list("cache/trials").len(), 1);
    assert_has(
        &workspace.run("run suite.toml --out same", 0).stderr,
        "measured before",
    );

    // A byte after its end changes the executable's hash, as any change to the code would.
    let other_build = |line: &str| {
        let script = format!("cp \"$0\" other && echo >> other && exec ./other {line}");
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &script, env!("CARGO_BIN_EXE_clozebench")])
            .current_dir(workspace.path(""))
            .env("CLOZEBENCH_CACHE", workspace.path("cache"));
        expect(&mut shell, 0).stderr
    };
    assert!(!other_build("run suite.toml --out second").contains("measured before"));
    let resume = "run suite.toml --out first --resume";
    assert!(!workspace.run(resume, 0).stderr.contains("another build"));
    assert_has(&other_build(resume), "another build of clozebench");
}

#[test]
fn ignored_directives_are_counted_even_from_the_cache() {
    let workspace = Workspace::new();
    let directives = "//@ compile-flags: -O -Zno-such-flag -L /usr\\n//@ aux-build: other.rs";
    workspace
        .script("fuzz", &format!("printf '{directives}\\nfn f%s() {{}}' $1"))
        .write(
            "suite.toml",
            suite("command = './fuzz {seed}'\ncache = true"),
        );
    for (out, cached) in [("first", Value::Null), ("second", json!(true))] {
        let printed = workspace.run(&format!("run suite.toml --out {out}"), 0);
        assert_has(&printed.stdout, "without 6 directives");
        assert_eq!(workspace.trials(out)[0]["ignored_directives"], "6.0");
        let record = &workspace.records(out)[0];
        assert_eq!(record["cached"], cached);
        assert_eq!(
            record["ignored_directives"],
            json!(["-Zno-such-flag", "-L/usr", "aux-build other.rs"])
        );
    }
    assert_has(
        &workspace
            .run(
                "generate command --count 3 --out programs -- ./fuzz {seed}",
                0,
            )
            .stderr,
        "ignored directives: 9, such as `-Zno-such-flag`",
    );
}

#[test]
fn programs_that_were_cached_in_their_parsed_form_are_still_used() {
    let workspace = Workspace::new();
    workspace
        .write(
            "suite.toml",
            suite("command = 'echo fn f{seed}() {}'\ncache = true"),
        )
        .run("run suite.toml --out first", 0);
    for (number, name) in workspace.list("cache/generated").iter().enumerate() {
        let program = json!({ "text": format!("fn old{number}() {{}}"), "edition": 2021 });
        let entry = json!({ "program": { "Ok": program }, "time": { "secs": 1, "nanos": 0 } });
        workspace.write(&format!("cache/generated/{name}"), entry.to_string());
    }
    workspace.run("run suite.toml --out second", 0);
    assert_has(
        &workspace.run("show second command 1 0", 0).stdout,
        "fn old",
    );
}

#[test]
fn an_unknown_placeholder_is_refused_and_braces_in_a_script_are_passed_on() {
    let workspace = Workspace::new();
    let refused = workspace
        .write("suite.toml", suite("command = 'echo {seed} {out}'"))
        .run(RESUME, 2);
    for part in ["suite.toml:6", "`{out}` is not a placeholder", "stdout"] {
        assert_has(&refused.stderr, part);
    }
    let generate = "generate command --count 1 --out programs -- echo";
    assert_has(
        &workspace.run(&format!("{generate} {{out}}"), 2).stderr,
        "`{out}` is not a placeholder",
    );
    let printed = workspace.run(
        &[generate, "'f({n})' {{out}} ${HOME} {} '{print $1}'"].join(" "),
        0,
    );
    assert_has(&printed.stderr, "warning: `{n}` is not a placeholder");
    assert_eq!(
        workspace.contents("programs"),
        ["f({n}) {{out}} ${HOME} {} {print $1}\n"]
    );
}
