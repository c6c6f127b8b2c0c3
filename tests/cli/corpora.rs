//! A run reads, screens, records and reports the corpora that it uses, and no other.

use serde_json::{Value, json};

use crate::support::*;

const GENERATOR: &str = "[[fuzzer]]\nname = 'gen'\nkind = 'command'\ncommand = './gen {seed}'\n";

/// The folder `own` has two seeds that crash `./rustc`, and `other` has one.
fn workspace() -> Workspace {
    let workspace = Workspace::new();
    workspace
        .faulty_rustc(&[("boom", &panic_with("boom"))])
        .script("gen", "echo \"fn f$1() {}\"");
    for seed in [
        "own/a",
        "own/boom1",
        "own/boom2",
        "other/b",
        "other/c",
        "other/boom3",
    ] {
        let (_, name) = seed.split_once('/').unwrap();
        workspace.write(&format!("{seed}.rs"), format!("fn {name}() {{}}"));
    }
    workspace
}

fn write_suite<'a>(workspace: &'a Workspace, rest: &str) -> &'a Workspace {
    let top =
        "trials = 1\nbudget.programs = 2\ncompiler.rustc = './rustc'\ncompiler.emit = 'metadata'";
    workspace.write("suite.toml", format!("{top}\n{rest}"))
}

fn corpus_lines(text: &str) -> Vec<&str> {
    let lines = text.lines();
    lines
        .filter(|line| line.starts_with("corpus:") || line.starts_with("left out"))
        .collect()
}

#[test]
fn each_corpus_in_use_is_reported_with_what_screening_left_out() {
    let workspace = workspace();
    let own = "[[fuzzer]]\nname = 'mine'\nkind = 'seeds'\ncorpus = 'own'\n";
    let plan = write_suite(&workspace, own).run("run suite.toml --dry-run", 0);
    assert_eq!(
        corpus_lines(&plan.stdout),
        ["corpus: 3 seeds from own, before screening"]
    );
    let printed = workspace.run("run suite.toml --out alone", 0);
    assert_eq!(printed.stderr.matches("screening").count(), 1);
    assert_eq!(
        corpus_lines(&printed.stdout),
        [
            "corpus: 1 seed from own",
            "left out: 2 already breaks the compiler"
        ]
    );
    for format in ["md", "html", "latex"] {
        let text = workspace
            .run(&format!("report alone --format {format}"), 0)
            .stdout;
        assert!(
            text.contains("2 already breaks the compiler") && !text.contains("embedded"),
            "{text}"
        );
    }
    let manifest = &workspace.report("alone")["manifest"];
    assert_eq!(
        json!([manifest["corpus"]["sources"], manifest["corpus"]["seeds"]]),
        json!([[], 0])
    );
    assert_eq!(
        manifest["fuzzers"][0]["corpus"]["set_aside"]
            .as_object()
            .unwrap()
            .len(),
        2
    );

    let both = format!("corpus.source = 'other'\n{own}{GENERATOR}[[fuzzer]]\nkind = 'seeds'");
    let printed = write_suite(&workspace, &both).run("run suite.toml --out both", 0);
    assert_eq!(
        corpus_lines(&printed.stdout),
        [
            "corpus: 2 seeds from other, for seeds",
            "left out of other: 1 already breaks the compiler",
            "corpus: 1 seed from own, for mine",
            "left out of own: 2 already breaks the compiler",
        ]
    );
    let resumed = "run suite.toml --out both --resume --dry-run";
    workspace.run(resumed, 0);
    let edited = workspace
        .write("own/a.rs", "fn edited() {}")
        .run(resumed, 2);
    assert_has(&edited.stderr, "the corpus own has changed");
}

#[test]
fn fuzzers_that_read_no_seeds_need_no_corpus() {
    let workspace = workspace();
    let rows =
        format!("{GENERATOR}corpus = 'nowhere'\n[[fuzzer]]\nkind = 'smith'\nmax_programs = 1");
    write_suite(&workspace, &format!("corpus.source = 'missing'\n{rows}"));
    for flags in [
        "--dry-run",
        "--out a",
        "--out a --resume",
        "--out a --resume --dry-run",
    ] {
        let printed = workspace.run(&format!("run suite.toml {flags}"), 0);
        assert!(!printed.stderr.contains("screening"), "{}", printed.stderr);
        assert_eq!(corpus_lines(&printed.stdout), [""; 0]);
    }
    assert!(!workspace.path("cache/screening").exists());
    assert_eq!(workspace.records("a").len(), 3);
    write_suite(&workspace, &format!("corpus.source = 'own'\n{rows}"))
        .run("run suite.toml --out b", 0);
    assert_has(&workspace.run("compare a b", 0).stdout, "equivalent");

    let mutator = GENERATOR.replace("{seed}", "{seed} {input}");
    write_suite(&workspace, &format!("corpus.source = 'missing'\n{mutator}"));
    assert_has(
        &workspace.run("run suite.toml --out c", 2).stderr,
        "missing",
    );
}

#[test]
fn a_run_that_recorded_an_unused_corpus_is_resumed_and_reported_without_it() {
    let workspace = workspace();
    write_suite(&workspace, &format!("{GENERATOR}corpus = 'own'"))
        .run("run suite.toml --out out", 0);
    let mut manifest: Value = serde_json::from_str(&workspace.read("out/manifest.json")).unwrap();
    let recorded = |source| json!({"sources": [source], "seeds": 9, "hash": source, "skipped": {}, "set_aside": {}});
    manifest["corpus"] = recorded("embedded");
    manifest["fuzzers"][0]["corpus"] = recorded("own");
    workspace.write("out/manifest.json", manifest.to_string());
    std::fs::remove_dir_all(workspace.path("out/trials")).unwrap();
    workspace.run("run suite.toml --out out --resume --dry-run", 0);
    let printed = workspace.run("run suite.toml --out out --resume", 0);
    assert!(!printed.stdout.contains("9 seeds"), "{}", printed.stdout);
    assert_eq!(workspace.records("out").len(), 2);
}

#[test]
fn coverage_is_set_against_the_suites_corpus_only_if_no_row_has_another() {
    if !can_run(&[Need::CargoLlvmCov, Need::LlvmTools]) {
        return;
    }
    let workspace = Workspace::with_toy();
    let seeds = [("suites", "fn f() { yield }"), ("own", "struct S;")];
    for (folder, text) in seeds {
        workspace.write(&format!("{folder}/a.rs"), text);
    }
    workspace.script("gen", "echo \"fn f$1() {}\"");
    let own = "[[fuzzer]]\nkind = 'seeds'\ncorpus = 'own'";
    let purposes = [", as the baseline of coverage", ""];
    for (((folder, text), more), purpose) in seeds.into_iter().zip(["", own]).zip(purposes) {
        let top =
            "trials = 1\nbudget.programs = 1\ncorpus.source = 'suites'\ncoverage.cargo = 'toy'";
        let printed = workspace
            .write("suite.toml", format!("{top}\n{GENERATOR}{more}"))
            .run(&format!("run suite.toml --out out-{folder}"), 0);
        assert_eq!(
            corpus_lines(&printed.stdout),
            [format!("corpus: 1 seed from {folder}{purpose}")]
        );
        assert_eq!(
            workspace.report(&format!("out-{folder}"))["manifest"]["coverage"]["seeds"]["lines"],
            workspace.toy_lines(&[text.into()]).len()
        );
    }
}

#[test]
fn runs_are_comparable_if_the_seeds_that_their_rows_read_are_the_same() {
    let workspace = workspace();
    for (out, suites, own) in [
        ("a", "own", ""),
        ("b", "other", ""),
        ("c", "other", "corpus = 'own'"),
    ] {
        let suite = format!("corpus.source = '{suites}'\n[[fuzzer]]\nkind = 'seeds'\n{own}");
        write_suite(&workspace, &suite).run(&format!("run suite.toml --out {out}"), 0);
    }
    assert_has(&workspace.run("compare a b", 4).stdout, "\ncorpus: 1 seed");
    assert_has(
        &workspace.run("compare b c", 4).stdout,
        "corpus of seeds: 2 seeds",
    );
    assert_has(&workspace.run("compare a c", 0).stdout, "equivalent");
}
