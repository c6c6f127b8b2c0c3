//! Suites that measure coverage. The expected figures come from LLVM's own tools.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Stdio;

use crate::llvm::{assert_same_lines, line_counts};
use crate::support::*;
use crate::toy::Lines;

const SEEDS: [&str; 3] = [
    "fn f(a: u8) { g([1], (2)) }",
    "struct S([u8; (0)]);",
    "fn g() { h({ x }) }",
];

fn workspace_with(suite: &str) -> Workspace {
    let workspace = Workspace::with_toy();
    for (index, seed) in SEEDS.iter().enumerate() {
        workspace.write(&format!("seeds/{index}.rs"), seed);
    }
    workspace.write(
        "suite.toml",
        format!("corpus.source = 'seeds'\ncoverage.cargo = 'toy'\n{suite}"),
    );
    workspace
}

#[test]
fn every_figure_of_a_run_is_what_llvm_gives_for_its_programs() {
    if !can_run(&[Need::CargoLlvmCov, Need::LlvmTools]) {
        return;
    }
    let workspace = workspace_with(
        "trials = 2\nbudget.programs = 8\ncoverage.levels = [57, 100]\n[[fuzzer]]\nkind = 'splice'\n\
         [[fuzzer]]\nkind = 'seeds'\n[[fuzzer]]\nname = 'mine'\nkind = 'command'\ncommand = './mine {seed}'\nmax_programs = 5",
    );
    workspace.script("mine", "set -- $1 trait impl async toy_panic toy_abort yield\nn=$1; shift $((1 + n % 6)); echo \"fn f$n() { $1 }\"");
    let printed = workspace.run("run suite.toml --out out", 0);
    assert_has(&printed.stdout, "mine was held to 5 programs a trial");
    assert_has(
        &printed.stdout,
        "differ by 0 lines, and give 0 lines beyond the seeds",
    );
    let (report, seeds) = (
        workspace.report("out"),
        workspace.toy_lines(&SEEDS.map(String::from)),
    );
    let total = workspace.toy_counts(&[SEEDS[0].into()]).len();
    let mut unions = BTreeMap::<String, Lines>::new();
    for row in workspace.trials("out") {
        let (fuzzer, trial) = (&*row["fuzzer"], row["trial"].parse().unwrap());
        let programs = workspace.programs("out", fuzzer, trial);
        let curve = &find(
            &report["coverage"]["growth"],
            &[("fuzzer", fuzzer.into()), ("trial", trial.into())],
        )["points"];
        let mut lines = Lines::new();
        for count in 1..=programs.len() {
            lines = workspace.toy_lines(&programs[..count]);
            let mut points = curve.as_array().unwrap().iter();
            let point = points
                .rfind(|point| point["programs"].as_u64() <= Some(count as u64))
                .unwrap();
            assert_eq!(
                point["lines_covered"],
                lines.len(),
                "{fuzzer} {trial} {count}"
            );
        }
        assert_eq!(
            ["lines_covered", "lines_total", "lines_beyond_seeds"]
                .map(|key| row[key].parse::<usize>().unwrap()),
            [lines.len(), total, lines.difference(&seeds).count()]
        );
        unions.entry(fuzzer.to_owned()).or_default().extend(lines);
    }
    assert_eq!(unions["seeds"], seeds);
    for (name, lines) in &unions {
        let mut unique = lines.clone();
        for (other, lacking) in unions.iter().filter(|(other, _)| *other != name) {
            let pair = find(
                &report["coverage"]["pairwise"],
                &[("fuzzer", (**name).into()), ("other", (**other).into())],
            );
            assert_eq!(pair["lines_only_in_fuzzer"], (lines - lacking).len());
            unique = &unique - lacking;
        }
        let row = find(&report["fuzzers"], &[("fuzzer", (**name).into())]);
        assert_eq!(row["unique_lines"], unique.len());
        assert_eq!(
            row["lines_beyond_seeds_in_any_trial"],
            (lines - &seeds).len()
        );
        let never = find(
            &report["coverage"]["levels"],
            &[("fuzzer", (**name).into()), ("level", 100.0.into())],
        );
        assert!(never["trials_reaching"] == 0 && never["programs"].is_null());
    }
    assert!(!(&unions["mine"] - &seeds).is_empty());
    assert_has(
        &printed.stdout,
        "beyond the seeds to compiles that crashed or hung",
    );
    let in_driver = seeds
        .iter()
        .filter(|(file, _)| file.contains("/driver/"))
        .count();
    let by_crate = find(
        &report["coverage"]["crates"],
        &[("fuzzer", "seeds".into()), ("crate", "toy_driver".into())],
    );
    assert_eq!(by_crate["lines_covered"], in_driver);

    workspace.run(
        "coverage --results out --fuzzer mine --lcov mine.info --html view",
        0,
    );
    let programs = [1, 2]
        .map(|trial| workspace.programs("out", "mine", trial))
        .concat();
    assert_same_lines(
        &line_counts(&workspace.read("mine.info")),
        &workspace.toy_counts(&programs),
    );
    assert_has(&workspace.read("view/index.html"), "driver/src/lib.rs");

    assert_has(
        &workspace
            .run(
                "coverage --results out --fuzzer mine --html out/trials/view",
                2,
            )
            .stderr,
        "belongs to the results",
    );
    let counters = |fuzzer| workspace.path(&format!("out/trials/{fuzzer}/1/counters.json.gz"));
    std::fs::copy(counters("3-mine"), counters("2-seeds")).unwrap();
    assert_has(
        &workspace
            .run("coverage --results out --fuzzer seeds", 2)
            .stderr,
        "is damaged",
    );

    let again = workspace.run("run suite.toml --out again", 0).stderr;
    assert!(printed.stderr.contains("coverage of seeds") && !again.contains("coverage of seeds"));
    assert!(
        !workspace
            .read("out/manifest.json")
            .contains(WORKSPACE_PREFIX)
    );

    workspace.write(
        "toy/src/main.rs",
        format!("\n{}", workspace.read("toy/src/main.rs")),
    );
    assert_has(
        &workspace
            .run("coverage --results out --fuzzer mine", 2)
            .stderr,
        "another build",
    );
    workspace.write("out/trials/1-splice/1/coverage.jsonl", "{\"index\":0}\n");
    assert_has(
        &workspace.run("report out", 2).stderr,
        "1 entries for 8 programs",
    );
}

#[test]
fn a_slow_instrumented_compiler_is_no_hang_and_uses_none_of_the_time_budget() {
    if !can_run(&[Need::CargoLlvmCov]) {
        return;
    }
    let workspace = workspace_with(
        "trials = 1\nbudget.time = '4s'\ncompiler.timeout = '1s'\n\
         [[fuzzer]]\nkind = 'splice'\nguided = true\nmax_programs = 40",
    );
    // Measuring the first batch of 32 programs takes longer than the whole budget. The last 8
    // programs are generated only if that time is not counted.
    workspace.write("seeds/0.rs", format!("toy_slow {}", SEEDS.concat()));
    std::fs::remove_file(workspace.path("seeds/1.rs")).unwrap();
    std::fs::remove_file(workspace.path("seeds/2.rs")).unwrap();
    let printed = workspace.run("run suite.toml --out out --jobs 4", 0);
    let trial = &workspace.trials("out")[0];
    assert_eq!(
        [&trial["programs"], &trial["hang"], &trial["coverage_lost"]],
        ["40", "0", "0"]
    );
    assert!(!printed.stdout.contains("another outcome"));
}

#[test]
fn guided_splice_builds_on_what_reached_new_lines_and_is_the_same_at_any_jobs() {
    if !can_run(&[Need::CargoLlvmCov]) {
        return;
    }
    let workspace = workspace_with(
        "trials = 1\nbudget.programs = 400\n[[fuzzer]]\nkind = 'splice'\nname = 'guided'\nguided = true\n[[fuzzer]]\nkind = 'splice'",
    );
    let without_timings = |out: &str, jobs: u32| {
        workspace.run(&format!("run suite.toml --out {out} --jobs {jobs}"), 0);
        let records = workspace.records(out).into_iter();
        records
            .map(|record| ["fuzzer", "hash", "parent_index", "hole"].map(|key| record[key].clone()))
            .collect::<Vec<_>>()
    };
    let records = without_timings("one", 1);
    assert_eq!(records, without_timings("three", 3));
    let programs = workspace.programs("one", "guided", 1);
    let mut parents = BTreeSet::new();
    for (program, [_, _, parent, hole]) in programs.iter().zip(&records) {
        let Some(parent) = parent.as_u64().map(|index| index as usize) else {
            continue;
        };
        let [start, end] = ["start", "end"].map(|key| hole[key].as_u64().unwrap() as usize);
        assert!(
            program.starts_with(&programs[parent][..start])
                && program.ends_with(&programs[parent][end..])
        );
        parents.insert(parent);
    }
    assert!(parents.len() > 1);
    if can_run_part("the comparison with llvm-cov", &[Need::LlvmTools]) {
        let seeds = workspace.toy_lines(&SEEDS.map(String::from));
        for parent in parents {
            assert!(
                !workspace
                    .toy_lines(&programs[parent..=parent])
                    .is_subset(&seeds)
            );
        }
    }
    assert!(
        records[programs.len()..]
            .iter()
            .all(|[_, _, parent, _]| parent.is_null())
    );
    // Some lines of the toy need deeper nesting than one fill of a seed can give, so only the
    // guided row reaches them.
    let beyond = |row: usize| {
        workspace.trials("one")[row]["lines_beyond_seeds"]
            .parse::<u32>()
            .unwrap()
    };
    assert!(beyond(0) > beyond(1));
}

#[test]
fn guided_cloze_refills_programs_that_reached_new_lines_at_any_jobs_and_after_a_resume() {
    if !can_run(&[Need::CargoLlvmCov]) {
        return;
    }
    // The model's weights are random. These seeds have no number, and the toy has a line for
    // numbers at each depth of nesting, so even random fills often reach new lines.
    let seeds = [
        "fn f() { g([a]) }",
        "fn f() { g([(a, [b])]) }",
        "fn f() { g([(a, [(b, [c])])]) }",
    ]
    .map(String::from);
    let model = repository("tests/models/starcoder2");
    let workspace = workspace_with(&format!(
        "trials = 1\nbudget.programs = 160\n[[fuzzer]]\nkind = 'cloze'\nguided = true\nmodel = {model:?}\n\
         context = 64\nmax_new_tokens = 12\ntemperature = 2\ntop_k = 300\nkeep_unclosed = true"
    ));
    for (index, seed) in seeds.iter().enumerate() {
        workspace.write(&format!("seeds/{index}.rs"), seed);
    }
    workspace.run("run suite.toml --out one --jobs 1", 0);
    workspace.run("run suite.toml --out two --jobs 2", 0);
    let records = workspace.records_without_timings("one");
    assert_eq!(records.len(), 160);
    assert_eq!(workspace.records_without_timings("two"), records);

    let shorter = workspace
        .read("suite.toml")
        .replace("programs = 160", "programs = 50");
    workspace
        .write("shorter.toml", shorter)
        .run("run shorter.toml --out grown", 0);
    workspace.run("run suite.toml --out grown --extend", 0);
    assert_eq!(workspace.records_without_timings("grown"), records);
    for file in ["coverage.jsonl", "crates.json", "rewarded.json"] {
        let read = |run| workspace.read(&format!("{run}/trials/1-cloze/1/{file}"));
        assert_eq!(read("grown"), read("one"), "{file}");
    }

    let programs = workspace.programs("one", "cloze", 1);
    let mut parents = BTreeSet::new();
    for (index, (program, record)) in programs.iter().zip(&records).enumerate() {
        let Some(parent_index) = record["parent_index"].as_u64().map(|index| index as usize) else {
            continue;
        };
        // Coverage is fed back after each batch of 32 programs.
        assert!(parent_index / 32 < index / 32, "{record}");
        let parent = &programs[parent_index];
        let [start, end] =
            ["start", "end"].map(|key| record["hole"][key].as_u64().unwrap() as usize);
        let (before, after) = (&parent[..start], &parent[end..]);
        let brackets = format!("{}{}", &parent[start - 1..start], &after[..1]);
        assert!(
            ["()", "[]", "{}", "<>"].contains(&&*brackets),
            "{record} is no hole of {parent:?}"
        );
        let fill = program
            .strip_prefix(before)
            .and_then(|rest| rest.strip_suffix(after));
        assert!(
            fill.is_some_and(|fill| fill != &parent[start..end]),
            "{program:?} is no refill of {parent:?} at {start}..{end}"
        );
        parents.insert(parent_index);
    }
    assert!(parents.len() > 2, "{parents:?}");
    assert!(
        parents
            .iter()
            .any(|&parent| records[parent]["parent_index"].is_u64()),
        "none of {parents:?} descends from an earlier program itself"
    );
    if can_run_part("the comparison with llvm-cov", &[Need::LlvmTools]) {
        for parent in parents {
            let earlier = [&seeds[..], &programs[..parent]].concat();
            let reached = workspace.toy_lines(&programs[parent..=parent]);
            assert!(
                !reached.is_subset(&workspace.toy_lines(&earlier)),
                "program {parent} reached no new line"
            );
        }
    }

    let resume = "run suite.toml --out resumed --resume";
    for stored in [20, 40, 70, 100] {
        let mut run = workspace.start(resume);
        wait_until(|| workspace.progress("resumed") >= stored);
        run.kill().and_then(|()| run.wait()).unwrap();
    }
    workspace.run(resume, 0);
    assert_eq!(workspace.records_without_timings("resumed"), records);
}

#[test]
fn cached_programs_are_not_generated_again_and_give_no_speed() {
    let workspace = Workspace::new();
    workspace
        .script("slow", "echo >> calls; echo \"fn f$1() {}\"")
        .write("seed.rs", "fn f() {}");
    let fuzzer = "trials = 1\ncorpus.source = 'seed.rs'\n[[fuzzer]]\nkind = 'command'\ncommand = './slow {seed}'\ncache = true";
    workspace.write("suite.toml", format!("budget.programs = 3\n{fuzzer}"));
    workspace.run("run suite.toml --out first", 0);
    assert_has(
        &workspace.run("run suite.toml --out second", 0).stdout,
        "from the cache",
    );
    assert_eq!(workspace.read("calls").len(), 3);
    assert_eq!(
        workspace.programs("first", "command", 1),
        workspace.programs("second", "command", 1)
    );
    let speed = |out| workspace.report(out)["fuzzers"][0]["programs_per_second"].is_null();
    assert_eq!([speed("first"), speed("second")], [false, true]);
    workspace.script("slow", "echo >> calls; echo \"fn g$1() {}\"");
    workspace.run("run suite.toml --out third", 0);
    assert_eq!(workspace.read("calls").len(), 6);
    workspace.write("suite.toml", format!("budget.time = '1s'\n{fuzzer}"));
    assert_has(
        &workspace.run("run suite.toml", 2).stderr,
        "remove its `cache`",
    );
}

#[test]
fn coverage_that_varies_between_passes_over_the_seeds_is_reported() {
    if !can_run(&[Need::CargoLlvmCov]) {
        return;
    }
    let workspace =
        workspace_with("trials = 1\ncompiler.confinement = 'none'\n[[fuzzer]]\nkind = 'seeds'");
    workspace.write("seeds/noisy.rs", "toy_noise");
    // `toy_noise` reaches another line each time it is compiled: when the corpus is measured, in
    // the two passes that measure it again, and in the trial.
    assert_has(
        &workspace.run("run suite.toml --out out", 0).stdout,
        "over 4 seeds differ by 2 lines, and give 2 lines beyond the seeds",
    );
    assert_eq!(workspace.trials("out")[0]["lines_beyond_seeds"], "1");
}

#[test]
fn an_interrupted_trial_reports_its_coverage_as_partial() {
    if !can_run(&[Need::CargoLlvmCov]) {
        return;
    }
    let workspace = workspace_with(
        "trials = 1\nbudget.programs = 200\n[[fuzzer]]\nkind = 'command'\ncommand = 'echo toy_slow {seed}'",
    );
    let mut run = workspace.command("run suite.toml --out out --jobs 1");
    let run = run
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let log = workspace.path("out/trials/1-command/1/coverage.jsonl");
    wait_until(|| log.metadata().is_ok_and(|log| log.len() > 0));
    rustix::process::kill_process(
        rustix::process::Pid::from_child(&run),
        rustix::process::Signal::INT,
    )
    .unwrap();
    assert_eq!(run.wait_with_output().unwrap().status.code(), Some(130));
    assert_eq!(workspace.trials("out")[0]["lines_covered"], "");
    let row = &workspace.report("out")["fuzzers"][0];
    assert_eq!(row["status"], "partial");
    if can_run_part("the comparison with llvm-cov", &[Need::LlvmTools]) {
        assert_eq!(
            row["lines_covered"],
            workspace.toy_lines(&["toy_slow 7".into()]).len()
        );
    }
    assert_has(
        &workspace
            .run("coverage --results out --fuzzer command --trial 1", 2)
            .stderr,
        "has finished no trial 1",
    );
}

#[test]
fn a_row_gets_no_credit_for_what_its_own_seeds_cover() {
    if !can_run(&[Need::CargoLlvmCov]) {
        return;
    }
    let workspace = workspace_with(
        "trials = 1\n[[fuzzer]]\nkind = 'seeds'\n[[fuzzer]]\nname = 'other'\nkind = 'seeds'\ncorpus = 'other'",
    );
    workspace
        .write("other/a.rs", "fn f() { yield }")
        .run("run suite.toml --out out", 0);
    let other = &workspace.report("out")["fuzzers"][1];
    assert!(
        other["unique_lines"].as_u64() > Some(0) && other["lines_beyond_seeds"] == 0,
        "{other}"
    );
}
