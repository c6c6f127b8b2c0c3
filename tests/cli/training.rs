//! `train`, on the small random models in tests/models.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::*;

fn config(model: &str, more: &str) -> String {
    let model = repository("tests/models").join(model);
    format!(
        "model = {model:?}\nbatch = 8\ncontext = 64\nlearning_rate = 0.01\nheld_out.holes = 24\nheld_out.share = 0.2\nholes_per_seed = 2\n{more}"
    )
}

fn json(workspace: &Workspace, name: &str) -> Value {
    serde_json::from_str(&workspace.read(name)).unwrap()
}

#[test]
fn training_lowers_the_held_out_loss_and_its_checkpoint_runs() {
    let workspace = Workspace::new();
    let settings = config(
        "starcoder2",
        "method = 'last-layers'\nlayers = 2\nsteps = 40\ncheckpoint_every = 25",
    );
    let printed = workspace
        .write("tune.toml", settings)
        .run("train tune.toml", 0);
    assert_has(&printed.stdout, "fills that compile, %");
    assert_has(&printed.stderr, "held-out loss after 25 steps");
    let loss = &json(&workspace, "checkpoints/tune/evaluation.json")["figures"][0];
    assert!(
        loss["figure"] == "loss" && loss["change"]["interval"][1].as_f64().unwrap() < 0.0,
        "{loss}"
    );

    let split = json(&workspace, "checkpoints/tune/step-000025/split.json");
    let [training, held_out] = ["training", "held_out"].map(|side| {
        let members = split[side]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|family| family.as_array().unwrap());
        members
            .map(|member| member["seed"].to_string())
            .collect::<BTreeSet<_>>()
    });
    assert!(
        training.is_disjoint(&held_out) && held_out.len() == (training.len() + held_out.len()) / 5
    );

    let suite = "trials = 1\nbudget.programs = 3\n[[fuzzer]]\nkind = 'cloze'\nmodel = 'checkpoints/tune/step-000040'\nkeep_unclosed = true";
    workspace
        .write("suite.toml", suite)
        .run("run suite.toml --out out", 0);
    assert_eq!(workspace.records("out").len(), 3);
    assert_has(&workspace.run("train tune.toml", 2).stderr, "add --resume");
    workspace.write(
        "tune.toml",
        workspace
            .read("tune.toml")
            .replace("batch = 8", "batch = 9"),
    );
    assert_has(
        &workspace.run("train tune.toml --resume", 2).stderr,
        "`batch` was 8 and is 9",
    );
}

#[test]
fn a_killed_run_resumes_to_the_same_weights_at_any_number_of_jobs() {
    let workspace = Workspace::new();
    workspace.write(
        "tune.toml",
        config(
            "llama",
            "steps = 40\ncheckpoint_every = 4\ncontext_weight = 0.5\nheld_out.compile = false",
        ),
    );
    workspace.run("train tune.toml --out whole --jobs 2", 0);
    let mut killed = workspace
        .command("train tune.toml --out broken")
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| workspace.path("broken/step-000008").exists());
    killed.kill().and_then(|()| killed.wait()).unwrap();
    assert_has(
        &workspace
            .run("train tune.toml --out broken --resume --jobs 1", 0)
            .stderr,
        "going on from step",
    );
    let weights = |out: &str| {
        std::fs::read(workspace.path(&format!("{out}/step-000040/model.safetensors"))).unwrap()
    };
    assert!(weights("whole") == weights("broken"));
    assert_eq!(workspace.list("whole"), workspace.list("broken"));
}

#[test]
fn a_bad_configuration_is_refused_before_anything_is_written() {
    let workspace = Workspace::new();
    workspace.write("one.rs", "fn main() {}");
    for (more, reason) in [
        ("step = 3", "did you mean `steps`?"),
        ("layers = 3", "has only 2 layers"),
        ("method = 'last-layers'\nrank = 2", "`rank` is a setting of"),
        ("corpus.source = 'one.rs'", "none of it can be held out"),
    ] {
        assert_has(
            &workspace
                .write("tune.toml", config("qwen2", more))
                .run("train tune.toml", 2)
                .stderr,
            reason,
        );
    }
    assert!(!workspace.path("checkpoints").exists());
}

#[test]
fn transformers_loads_a_checkpoint_and_writes_the_same_fill() {
    if !can_run(&[Need::PythonPackages]) {
        return;
    }
    let workspace = Workspace::new();
    workspace.write("seed.rs", "fn main() {\n    let sum = add(1, 2);\n}\n");
    let mut python = Command::new("python3");
    python.arg(repository("tests/models/continue.py"));
    let mut fills = Vec::new();
    for (model, method) in [
        ("llama", "lora"),
        ("qwen2", "last-layers"),
        ("starcoder2", "lora"),
        ("xglm", "last-layers"),
    ] {
        workspace.write(
            "tune.toml",
            config(
                model,
                &format!("method = '{method}'\nlayers = 1\nsteps = 5\nheld_out.compile = false"),
            ),
        );
        workspace.run(&format!("train tune.toml --out {model}"), 0);
        let checkpoint = format!("{model}/step-000005");
        let printed = workspace.run(
            &format!("fill seed.rs --json --temperature 0 --max-new-tokens 8 --model {checkpoint}"),
            0,
        );
        fills.push(json_lines(&printed.stdout).swap_remove(2));
        python
            .arg(workspace.path(&checkpoint))
            .arg(repository("tests/models").join(model).join("expected.json"));
    }
    let theirs = json_lines(&expect(&mut python, 0).stdout);
    for (ours, theirs) in fills.iter().zip(&theirs) {
        let written = theirs[ours["tokens"].as_u64().unwrap() as usize - 1]
            .as_str()
            .unwrap();
        // transformers does not stop at the end of the hole, so its text may include the closing
        // bracket.
        let rest = written.strip_prefix(ours["fill"].as_str().unwrap());
        assert!(
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with([')', ']', '}'])),
            "{ours} and {theirs}"
        );
    }
    assert_eq!(theirs.len(), 4);
}

#[test]
fn a_resumed_training_keeps_the_split_that_it_began_with() {
    let workspace = Workspace::new();
    let settings = tiny_training("steps = 1\nbatch = 1\nheld_out.compile = false\nout = 'out'");
    workspace
        .write("tune.toml", settings)
        .run("train tune.toml", 0);
    let split = || json(&workspace, "out/split.json");
    let mut other = split();
    other["training"].as_array_mut().unwrap().reverse();
    workspace.write("out/split.json", other.to_string());
    workspace.run("train tune.toml --resume", 0);
    assert_eq!(split(), other);
}
