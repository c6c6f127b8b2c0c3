//! Rows that benchmark the checkpoints of a training run, and the cache of their trials.

use serde_json::Value;

use crate::support::*;

fn suite(checkpoints: &str) -> String {
    format!(
        "trials = 2\nbudget.programs = 4\ncorpus.sample = 6\ncompiler.rustc = './rustc'\n[[fuzzer]]\nname = 'm'\nkind = 'cloze'\nkeep_unclosed = true\nmax_new_tokens = 4\ntemperature = 1\ncheckpoints = {checkpoints}"
    )
}

fn programs(workspace: &Workspace, results: &str, fuzzer: &str) -> Vec<Value> {
    workspace
        .records(results)
        .iter()
        .filter(|record| record["fuzzer"] == fuzzer)
        .map(|record| record["hash"].clone())
        .collect()
}

#[test]
fn checkpoints_are_identified_by_their_content_and_measured_once() {
    let workspace = Workspace::new();
    workspace
        .faulty_rustc(&[])
        .write(
            "tune.toml",
            tiny_training("steps = 20\ncheckpoint_every = 10\nheld_out.compile = false"),
        )
        .run("train tune.toml", 0);
    let first = workspace
        .write("suite.toml", suite("'checkpoints/tune/step-*'"))
        .run("run suite.toml --out first", 0);
    assert!(!first.stderr.contains("measured before"));
    let history = &workspace.report("first")["checkpoints"];
    assert!(
        history[0]["step"] == 10
            && history[1]["fuzzer"] == "m@20"
            && history[0]["hash"] != history[1]["hash"],
        "{history}"
    );
    assert!(
        workspace
            .list("first/plots")
            .contains(&"checkpoints-share-accepted.svg".into())
    );

    // Give step 20 the weights of step 10, so that the cached trials of step 10 apply to it.
    std::fs::copy(
        workspace.path("checkpoints/tune/step-000010/model.safetensors"),
        workspace.path("checkpoints/tune/step-000020/model.safetensors"),
    )
    .unwrap();
    let second = workspace
        .write("suite.toml", suite("['checkpoints/tune']"))
        .run("run suite.toml --out second", 0);
    assert_eq!(second.stderr.matches("measured before").count(), 4);
    assert_eq!(
        programs(&workspace, "second", "m@20"),
        programs(&workspace, "first", "m@10")
    );
    assert_eq!(
        workspace.report("second")["checkpoints"][1]["verdict"],
        "equivalent"
    );
    workspace.run("show second m@20 2 3", 0);

    // Without the cache, equal weights still give equal programs.
    std::fs::remove_dir_all(workspace.path("cache/trials")).unwrap();
    workspace
        .write("suite.toml", suite("'checkpoints/tune/step-000020'"))
        .run("run suite.toml --out third", 0);
    assert_eq!(
        programs(&workspace, "third", "m@20"),
        programs(&workspace, "first", "m@10")
    );
    let reseeded = workspace
        .write(
            "suite.toml",
            format!("seed = 2\n{}", suite("'checkpoints/tune/step-000020'")),
        )
        .run("run suite.toml --out fourth", 0);
    assert!(!reseeded.stderr.contains("measured before"));
    assert_has(
        &workspace
            .write("suite.toml", suite("'nowhere/step-*'"))
            .run("run suite.toml", 2)
            .stderr,
        "no folder matches",
    );
}

#[test]
fn a_training_configuration_is_trained_once_and_again_when_it_changes() {
    let workspace = Workspace::new();
    workspace
        .faulty_rustc(&[])
        .write("suite.toml", suite("'tune.toml'"));
    let trains = |steps: u32, out: &str| {
        workspace.write(
            "tune.toml",
            tiny_training(&format!("steps = {steps}\ncheckpoint_every = 2")),
        );
        workspace
            .run(&format!("run suite.toml --out {out}"), 0)
            .stderr
            .matches("into the cache")
            .count()
    };
    assert_eq!([trains(3, "a"), trains(3, "b"), trains(4, "c")], [1, 0, 1]);
    let last = &workspace.report("a")["manifest"]["fuzzers"][1];
    assert!(
        last["name"] == "m@3" && last["model"]["name"] == "tune.toml@step-000003",
        "{last}"
    );
}
