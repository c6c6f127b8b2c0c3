//! The probes that tell whether a model has memorised the seeds.

use crate::support::*;

#[test]
fn the_probes_fire_on_a_model_that_read_the_seen_seeds_and_on_neither_control() {
    let workspace = Workspace::new();
    let schedule =
        "steps = 400\nbatch = 24\nheld_out.share = 0.5\naugment.share = 0\ncheckpoint_every = 1000";
    workspace.write("seen.toml", tiny_training(schedule)).write(
        "other.toml",
        tiny_training(&format!("{schedule}\ncorpus.source = 'tutorial'")),
    );
    let row = |name| {
        format!(
            "[[fuzzer]]\nname = '{name}'\nkind = 'cloze'\nmodel = '{name}.toml'\ncontext = 64\nkeep_unclosed = true\n"
        )
    };
    let probes = "[contamination]\nsplit = 'seen.toml'\nholes_per_seed = 12\nmutate = ['benign-rename-var', 'benign-rename-fn', 'format-expanded']";
    workspace.write(
        "suite.toml",
        format!(
            "trials = 1\nbudget.programs = 1\ncompiler.emit = 'metadata'\n{probes}\n{}{}",
            row("seen"),
            row("other")
        ),
    );
    assert_has(
        &workspace.run("run suite.toml --out out", 0).stdout,
        "The model of seen has memorised the seen seeds.",
    );
    let found = &workspace.report("out")["contamination"];
    let verdicts: Vec<_> = found["verdicts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| ["fuzzer", "variant", "verdict"].map(|key| row[key].as_str().unwrap()))
        .collect();
    let expected = [
        ["seen", "mutant", "contaminated"],
        ["seen", "identity", "no sign"],
        ["other", "mutant", "no sign"],
        ["other", "identity", "no sign"],
    ];
    assert_eq!(verdicts, expected, "{found}");
    let overlap = find(&found["measures"], &[("measure", "overlap".into())]);
    assert!(
        overlap["seen"] == 1.0 && overlap["held_out"].as_f64() < Some(0.1),
        "{overlap}"
    );
    assert_eq!(found["misleading"].as_array().unwrap().len(), 8);
}
