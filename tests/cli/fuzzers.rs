//! `generate`, the adapters for outside fuzzers, and fuzzers that are a user's command.

use std::collections::BTreeSet;

use crate::support::*;

const SEED: &str = "fn add(a: u32, b: u32) -> u32 {\n    a + b\n}\n\nfn main() {\n    let sum = add(1, 2);\n    let twice = add(sum, sum);\n}\n";

#[test]
fn the_real_model_refills_one_hole_of_the_seed_and_works_offline() {
    if !can_run(&[Need::RealModel]) {
        return;
    }
    let workspace = Workspace::new();
    let holes = json_lines(
        &workspace
            .write("seed.rs", SEED)
            .run("holes seed.rs --json", 0)
            .stdout,
    );
    let generate =
        "generate cloze --from seed.rs --count 4 --seed 3 --model HuggingFaceTB/SmolLM2-135M";
    workspace.run(&format!("{generate} --jobs 2 --out first"), 0);
    let programs = workspace.contents("first");
    assert_eq!(programs.iter().collect::<BTreeSet<_>>().len(), 4);
    for program in &programs {
        let around = |hole: &serde_json::Value| {
            let (start, end) = (
                hole["start"].as_u64().unwrap() as usize,
                hole["end"].as_u64().unwrap() as usize,
            );
            program.starts_with(&SEED[..start]) && program.ends_with(&SEED[end..])
        };
        assert!(program != SEED && holes.iter().any(around), "{program}");
    }
    // The model is now cached, so a second run must not connect to this stand-in for the hub.
    let hub = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    hub.set_nonblocking(true).unwrap();
    let mut again = workspace.command(&format!("{generate} --jobs 1 --out second"));
    expect(
        again.env(
            "HF_ENDPOINT",
            format!("http://{}", hub.local_addr().unwrap()),
        ),
        0,
    );
    assert!(hub.accept().is_err());
    assert_eq!(workspace.contents("second"), programs);
}

#[test]
fn a_model_that_cannot_be_used_is_refused_with_the_reason() {
    let workspace = Workspace::new();
    let refusal = |flags: &str| {
        workspace
            .run(&format!("generate cloze --out programs {flags}"), 2)
            .stderr
    };
    assert_has(&refusal("--model ./absent"), "is not a folder");
    workspace.write("other/config.json", r#"{"model_type": "mamba"}"#);
    assert_has(&refusal("--model other"), "\"mamba\" is not supported");
    if !cfg!(feature = "cuda") {
        assert_has(&refusal("--device cuda"), "--features cuda");
    }
    assert!(!workspace.path("programs").exists());
}

#[test]
fn generate_follows_its_seed_and_ends_early_without_failing() {
    let workspace = Workspace::new();
    for (seed, out) in [(1, "a"), (1, "b"), (2, "c")] {
        workspace.run(
            &format!("generate splice --count 20 --seed {seed} --out {out}"),
            0,
        );
    }
    assert_eq!(workspace.contents("a"), workspace.contents("b"));
    assert_ne!(workspace.contents("a"), workspace.contents("c"));
    assert_has(
        &workspace.run("generate splice --out a", 2).stderr,
        "already exists",
    );

    // Three holes over two variables: four programs in the SPE paper's table.
    workspace.write("seed.rs", "fn f(a: u8, b: u8) -> [u8; 3] { [a, b, a] }");
    assert_has(
        &workspace
            .run("generate spe --from seed.rs --count 99 --out spe", 0)
            .stderr,
        "nothing more to give",
    );
    assert_eq!(workspace.list("spe").len(), 4);
}

#[test]
fn the_adapters_keep_to_each_tools_conventions() {
    let workspace = Workspace::new();
    workspace.script("bin/smith", "[ \"$1 $2 $3 $4\" = '-n 1 -p -s' ] && printf 'fn main() {\\nlet _ = %s;\\n}\\n\\n12 true x' $5");
    workspace.script(
        "bin/mir",
        "grep -q backends config.toml && echo \"#![feature(custom_mir)] fn boom$1() {}\"",
    );
    workspace.faulty_rustc(&[("boom", &panic_with("boom"))]).write(
        "suite.toml",
        "trials = 1\nbudget.programs = 3\ncompiler.rustc = './rustc'\ncorpus.sample = 1\n\
         [[fuzzer]]\nkind = 'rustsmith'\npath = 'bin/smith'\n[[fuzzer]]\nkind = 'rustlantis'\npath = 'bin/mir'",
    );
    workspace.run("run suite.toml --out out", 0);
    let trials = workspace.trials("out");
    assert_eq!(trials[0]["accepted"], "3");
    // An internal feature usually makes a finding unreportable. Rustlantis cannot work without
    // `custom_mir`, so its finding counts.
    assert_eq!((&*trials[1]["ice"], &*trials[1]["new_bugs"]), ("3", "1"));
}

#[test]
fn a_missing_tool_stops_the_run_unless_it_is_optional() {
    let workspace = Workspace::new();
    let suite = "trials = 1\ncorpus.sample = 1\n[[fuzzer]]\nkind = 'seeds'\n[[fuzzer]]\nkind = 'rustlantis'\npath = 'absent'";
    assert_has(
        &workspace
            .write("suite.toml", suite)
            .run("run suite.toml --out out", 2)
            .stderr,
        "https://github.com/cbeuw/rustlantis",
    );
    assert!(!workspace.path("out").exists());
    let printed = workspace
        .write("suite.toml", format!("{suite}\noptional = true"))
        .run("run suite.toml --out out", 0);
    assert!(
        printed
            .stdout
            .lines()
            .any(|line| line.contains("rustlantis") && line.contains("not installed"))
    );
    assert_eq!(
        workspace.report("out")["fuzzers"][1]["programs"],
        serde_json::Value::Null
    );
}

#[test]
fn a_commands_failures_and_repeats_are_counted_apart_from_the_budget() {
    let workspace = Workspace::new();
    // Successive calls give a program, the same again, a failure, a stall, nothing, and a second program.
    workspace.script(
        "fuzz",
        "echo >> calls\ncase $(wc -l < calls) in 1|2) echo 'fn a() {}';; 3) exit 1;; 4) sleep 600;; 5) ;; *) cat \"$1\";; esac",
    );
    workspace.write("seeds/one.rs", "fn seed() {}").write(
        "suite.toml",
        "trials = 1\nbudget.programs = 2\ncorpus.source = 'seeds'\n[[fuzzer]]\nkind = 'command'\ncommand = ['./fuzz', '{input}']\ntimeout = '2s'",
    );
    workspace.run("run suite.toml --out out --jobs 1", 0);
    let trial = &workspace.trials("out")[0];
    assert_eq!(
        [
            &trial["programs"],
            &trial["duplicates"],
            &trial["no_output"]
        ],
        ["2", "1", "3"]
    );
    assert_eq!(
        workspace.run("show out command 1 1", 0).stdout,
        "fn seed() {}"
    );
}

#[test]
fn a_fuzzer_that_never_works_fails_its_trials_and_is_not_scored() {
    let workspace = Workspace::new();
    workspace.script("fuzz", "echo 'no licence' >&2; exit 3");
    workspace.write("suite.toml", "trials = 2\ncorpus.sample = 2\n[[fuzzer]]\nkind = 'command'\ncommand = './fuzz'\n[[fuzzer]]\nkind = 'seeds'");
    assert_has(
        &workspace.run("run suite.toml --out out", 1).stdout,
        "exit code 3: no licence",
    );
    let fuzzers = &workspace.report("out")["fuzzers"];
    assert_eq!(
        (
            fuzzers[0]["status"].as_str(),
            fuzzers[0]["programs"].as_u64()
        ),
        (Some("failed"), None)
    );
    assert_eq!(
        (
            fuzzers[1]["trials"].as_u64(),
            fuzzers[1]["programs"].as_u64()
        ),
        (Some(2), Some(2))
    );
}

#[test]
fn a_command_that_runs_out_ends_early_and_is_scored() {
    let workspace = Workspace::new();
    workspace.script("fuzz", "if mkdir once; then echo 'fn only() {}'; fi");
    workspace.write(
        "suite.toml",
        "trials = 1\ncorpus.sample = 1\n[[fuzzer]]\nkind = 'command'\ncommand = './fuzz'",
    );
    workspace.run("run suite.toml --out out --jobs 1", 0);
    let trial = &workspace.trials("out")[0];
    assert_eq!(
        [&trial["programs"], &trial["no_output"], &trial["status"]],
        ["1", "50", "exhausted"]
    );
    assert_has(
        &workspace
            .write("fuzz", "#!/bin/sh\r\n")
            .run("run suite.toml", 2)
            .stderr,
        "CRLF",
    );
}

#[test]
fn tree_splicer_says_when_it_takes_subtrees_from_a_sample_and_repeats_it() {
    let workspace = Workspace::new();
    for index in 0..20 {
        let padding = "x".repeat(900_000);
        let seed = format!("fn f{index}() {{ {index} }} /* {padding} */");
        workspace.write(&format!("seeds/{index}.rs"), seed);
    }
    let generate = |more: &str| {
        let line = format!("generate tree-splicer --from seeds --count 1 {more}");
        workspace.run(&line, 0).stderr
    };
    // 16 MiB has room for 18 of them.
    assert_has(&generate("--out a"), "from 18 of the 20 seeds");
    generate("--out b");
    assert!(workspace.contents("a") == workspace.contents("b"));
    let suite = "trials = 1\nbudget.programs = 1\ncorpus.source = 'seeds'\n\
                 [[fuzzer]]\nkind = 'tree-splicer'\nsample_donors = false";
    let printed = workspace
        .write("suite.toml", suite)
        .run("run suite.toml --out out", 0);
    assert!(!printed.stderr.contains("to save memory"));
}
