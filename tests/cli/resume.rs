//! Runs that are killed, damaged or out of disk space, and then resumed. Each must store the same
//! results as an uninterrupted run.

use std::os::unix::process::CommandExt;
use std::time::Duration;

use rand::{Rng, SeedableRng};
use serde_json::Value;

use crate::support::*;

const RESUME: &str = "run suite.toml --out out --resume";
const LOG: &str = "out/trials/1-splice/1/records.jsonl";

fn workspace_with(suite: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write(
        "suite.toml",
        format!("corpus.sample = 6\ncompiler.emit = 'metadata'\nfindings.reduce = false\n{suite}"),
    );
    workspace
}

fn one_trial(programs: u32) -> Workspace {
    workspace_with(&format!(
        "trials = 1\nbudget.programs = {programs}\n[[fuzzer]]\nkind = 'splice'"
    ))
}

/// Starts or resumes the run, and kills it when it has stored this many records.
fn kill_at(workspace: &Workspace, records: usize) {
    let mut run = workspace.start(RESUME);
    wait_until(|| workspace.progress("out") >= records);
    run.kill().unwrap();
    run.wait().unwrap();
}

/// Asserts that `out` holds the same results as an uninterrupted run, apart from timings.
#[track_caller]
fn assert_same_as_uninterrupted(workspace: &Workspace) {
    workspace.run("run suite.toml --out whole", 0);
    assert_eq!(
        workspace.records_without_timings("out"),
        workspace.records_without_timings("whole")
    );
    let stored = |results: &str| {
        let files = walkdir::WalkDir::new(workspace.path(results))
            .sort_by_file_name()
            .into_iter()
            .flatten();
        let names = ["programs.gz", "coverage.jsonl", "crates.json", "program.rs"];
        let files = files.filter(|file| names.iter().any(|name| file.file_name() == *name));
        let mut trials = workspace.trials(results);
        trials
            .iter_mut()
            .for_each(|trial| trial.retain(|column, _| !column.ends_with("seconds")));
        (
            trials,
            Vec::from_iter(files.map(|file| blake3::hash(&std::fs::read(file.path()).unwrap()))),
        )
    };
    assert_eq!(stored("out"), stored("whole"));
}

#[test]
fn fifty_kills_at_random_moments_lose_nothing_and_double_nothing() {
    let model = repository("tests/models/starcoder2");
    let workspace = workspace_with(&format!(
        "trials = 2\nbudget.programs = 24\ncompiler.rustc = './rustc'\nfuzzer = [{{ kind = 'splice' }}, {{ kind = 'spe' }}, \
         {{ kind = 'bytes' }}, {{ kind = 'tree-splicer' }}, {{ kind = 'seeds' }}, {{ kind = 'command', command = './fuzz {{seed}}' }}, \
         {{ kind = 'cloze', model = {model:?}, context = 64, max_new_tokens = 8, keep_unclosed = true }}]"
    ));
    workspace
        .script("fuzz", "n=$(echo $1 | tail -c 3); echo \"fn f$n() {}\"")
        .faulty_rustc(&[("'fn f[0-4][0-9]()'", &panic_with("boom"))]);
    let (mut random, mut most, mut places) = (
        rand_chacha::ChaCha8Rng::seed_from_u64(1),
        0,
        std::collections::BTreeSet::new(),
    );
    for kill in 0..50 {
        let mut run = workspace.start(&format!("{RESUME} --jobs {}", random.random_range(1..=2)));
        // Every fifth kill comes during start-up, and the others are spread over the trials.
        if kill % 5 == 0 {
            std::thread::sleep(Duration::from_millis(random.random_range(0..100)));
        } else {
            let target = (most + random.random_range(1..4)).min(280);
            wait_until(|| workspace.progress("out") >= target || run.try_wait().unwrap().is_some());
            std::thread::sleep(Duration::from_micros(random.random_range(0..15_000)));
        }
        run.kill().unwrap();
        assert_eq!(
            run.wait().unwrap().code(),
            None,
            "kill {kill}: {}",
            workspace.read("stderr")
        );
        assert!(
            workspace.progress("out") >= most,
            "kill {kill} lost records"
        );
        most = workspace.progress("out");
        places.insert(most);
    }
    assert!(places.len() >= 40, "{places:?}");
    workspace.run(RESUME, 0);
    assert_same_as_uninterrupted(&workspace);
    assert_eq!(workspace.list("out/findings").len(), 1);
    wait_until(|| workspace.list("tmp").is_empty());
}

#[test]
fn a_guided_run_with_coverage_resumes_as_if_uninterrupted() {
    if !can_run(&[Need::CargoLlvmCov]) {
        return;
    }
    let workspace = Workspace::with_toy();
    workspace
        .write("seeds/a.rs", "fn f(a: u8) { g([1], (2), { trait }) }")
        .write(
            "seeds/b.rs",
            "struct S([u8; (0)], (impl), [async]); fn g() { h({ x }, (yield)) }",
        );
    workspace.write("suite.toml", "trials = 1\nbudget.programs = 90\ncorpus.source = 'seeds'\ncoverage.cargo = 'toy'\ncompiler.emit = 'metadata'\n\
        fuzzer = [{ kind = 'splice', guided = true }, { kind = 'bytes' }]");
    for records in [10, 33, 50, 70, 110] {
        kill_at(&workspace, records);
    }
    workspace.run(RESUME, 0);
    assert_same_as_uninterrupted(&workspace);
    assert!(
        workspace
            .records("out")
            .iter()
            .any(|record| record["parent_index"].is_u64())
    );
}

#[test]
fn a_half_written_record_is_left_out_of_the_report_and_written_again() {
    let workspace = one_trial(12);
    workspace.run(RESUME, 0);
    let whole = workspace.read(LOG);
    let fifth = whole.match_indices('\n').nth(4).unwrap().0;
    for (torn, readable) in [
        (whole[..fifth - 9].to_owned(), 4),
        (whole[..fifth].to_owned(), 5),
        (whole[..=fifth].to_owned() + "\0\0\0", 5),
    ] {
        std::fs::remove_file(workspace.path(LOG).with_file_name("end.json")).unwrap();
        let report = workspace.write(LOG, torn).report("out");
        assert_eq!(
            (&report["finished"], &report["trials"][0]["programs"]),
            (&Value::from(false), &Value::from(readable))
        );
        assert_has(&workspace.run("report out", 0).stdout, "UNFINISHED");
        workspace.run(RESUME, 0);
        assert!(
            workspace
                .read(LOG)
                .lines()
                .take(4)
                .eq(whole.lines().take(4))
        );
    }
    assert_same_as_uninterrupted(&workspace);
}

#[test]
fn a_run_that_cannot_write_stops_and_goes_on_when_there_is_room() {
    let workspace = one_trial(60);
    let mut starved = workspace.command(RESUME);
    // A limit on file size stands in for a full disk. Only the soft limit is lowered, so that
    // clozebench can still give each compiler its own limit.
    // SAFETY: the closure makes only system calls, which are safe between fork and exec.
    unsafe {
        starved.pre_exec(|| {
            use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            Ok(setrlimit(
                Resource::Fsize,
                Rlimit {
                    current: Some(12_000),
                    ..getrlimit(Resource::Fsize)
                },
            )?)
        });
    }
    let said = expect(&mut starved, 1).stderr;
    assert_has(&said, "cannot write");
    assert_has(&said, "--resume");
    assert!((1..60).contains(&workspace.progress("out")));
    workspace.run(RESUME, 0);
    assert_same_as_uninterrupted(&workspace);
}

#[test]
fn only_the_time_that_ran_counts() {
    let workspace = workspace_with("trials = 1\nbudget.time = '4s'\n[[fuzzer]]\nkind = 'splice'");
    kill_at(&workspace, 3);
    let before = workspace.progress("out");
    std::thread::sleep(Duration::from_secs(5));
    assert_has(
        &workspace.run(&format!("{RESUME} --jobs 77"), 2).stderr,
        "number of jobs",
    );
    workspace.run(RESUME, 0);
    let times = Vec::from_iter(
        workspace
            .records("out")
            .iter()
            .map(|record| record["elapsed_seconds"].as_f64().unwrap()),
    );
    assert!(
        times.len() > before && times[before..].iter().all(|time| *time > times[0]),
        "{times:?}"
    );
    assert!(times[before] - times[before - 1] < 5.0, "{times:?}");
    assert_eq!(workspace.trials("out")[0]["status"], "complete");
}

#[test]
fn resume_names_a_changed_setting_and_ignores_a_new_comment() {
    let workspace = Workspace::new();
    let suite = "trials = 1\nbudget.programs = 2\ncorpus.source = 'seeds'\n[[fuzzer]]\nkind = 'splice'\nholes_per_seed = 3\n";
    workspace
        .write("seeds/a.rs", "fn f(a: u8) { g((1), (2), (3)) }")
        .write("suite.toml", suite)
        .run(RESUME, 0);
    let log = workspace.read(LOG);
    for (old, new, complaint) in [
        (
            "programs = 2",
            "programs = 3",
            "`budget.programs` was 2 and is 3",
        ),
        ("seed = 3", "seed = 4", "holes_per_seed` was 3 and is 4"),
        ("'splice'", "'splice'\nname = 'other'", "other"),
    ] {
        assert_has(
            &workspace
                .write("suite.toml", suite.replace(old, new))
                .run(RESUME, 2)
                .stderr,
            complaint,
        );
    }
    workspace
        .write("suite.toml", format!("\u{feff}# Mine.\r\n{suite}"))
        .run(RESUME, 0);
    assert_has(
        &workspace
            .write("seeds/b.rs", "fn g() {}")
            .run(RESUME, 2)
            .stderr,
        "the corpus seeds has changed",
    );
    assert_eq!(workspace.read(LOG), log);
}

#[test]
fn a_results_folder_is_locked_and_a_killed_run_leaves_no_children() {
    let workspace = workspace_with(
        "compiler.rustc = './rustc'\ncompiler.confinement = 'none'\n[[fuzzer]]\nkind = 'command'\ncommand = 'echo fn stall{seed}() {}'",
    );
    workspace.faulty_rustc(&[(
        "stall",
        &format!(
            "sleep 600 & echo $! >> '{}'; wait",
            workspace.path("pids").display()
        ),
    )]);
    let mut run = workspace.start(&format!("{RESUME} --jobs 2"));
    wait_until(|| {
        std::fs::read_to_string(workspace.path("pids")).is_ok_and(|pids| pids.lines().count() == 2)
    });
    assert_has(&workspace.run(RESUME, 2).stderr, "another run is using out");
    assert_eq!(workspace.report("out")["finished"], false);
    assert!(workspace.read("pids").lines().all(is_running));
    run.kill().unwrap();
    run.wait().unwrap();
    wait_until(|| {
        !workspace.read("pids").lines().any(is_running) && workspace.list("tmp").is_empty()
    });
}

#[test]
fn a_fuzzer_that_dies_fails_alone_has_no_score_and_is_tried_again() {
    let workspace = workspace_with(
        "trials = 2\nbudget.programs = 3\nfuzzer = [{ name = 'frail', kind = 'command', command = './fuzz {seed}' }, { kind = 'splice' }]",
    );
    workspace
        .script("fuzz", "[ -e broken ] && kill -9 $$; echo \"fn f$1() {}\"")
        .write("broken", "");
    assert_has(
        &workspace.run(RESUME, 1).stdout,
        "frail failed 2 trials, not scored",
    );
    assert_eq!(
        Vec::from_iter(
            workspace
                .trials("out")
                .iter()
                .map(|trial| &*trial["status"])
        ),
        ["failed", "failed", "complete", "complete"]
    );
    assert_eq!(
        workspace.report("out")["fuzzers"][0]["programs"],
        Value::Null
    );
    assert_eq!(workspace.trials("out")[0]["new_bugs"], "");
    std::fs::remove_file(workspace.path("broken")).unwrap();
    workspace.run(RESUME, 0);
    assert_same_as_uninterrupted(&workspace);
}

#[test]
fn a_signal_that_reaches_the_compiler_first_is_no_crash() {
    let workspace = workspace_with(
        "trials = 1\nbudget.programs = 1\ncompiler.rustc = './rustc'\ncompiler.confinement = 'none'\n[[fuzzer]]\nkind = 'command'\ncommand = 'echo fn hit() {}'",
    );
    workspace
        .faulty_rustc(&[(
            "hit",
            &format!(
                "mkdir '{}' && kill -TERM $$",
                workspace.path("once").display()
            ),
        )])
        .run(RESUME, 0);
    assert!(workspace.path("once").exists());
    assert_eq!(workspace.records("out")[0]["outcome"], "accepted");
}

#[test]
fn a_suspended_run_loses_no_time() {
    use rustix::process::{Pid, Signal, kill_process};
    let workspace = workspace_with("trials = 1\nbudget.time = '3s'\n[[fuzzer]]\nkind = 'splice'");
    let mut run = workspace.start(RESUME);
    wait_until(|| workspace.progress("out") > 0);
    kill_process(Pid::from_child(&run), Signal::STOP).unwrap();
    std::thread::sleep(Duration::from_secs(10));
    kill_process(Pid::from_child(&run), Signal::CONT).unwrap();
    assert!(run.wait().unwrap().success());
    assert!(
        workspace.trials("out")[0]["seconds"]
            .parse::<f64>()
            .unwrap()
            < 10.0
    );
}

#[test]
fn blocks_that_a_power_cut_left_empty_are_written_again() {
    let workspace = one_trial(12);
    workspace.run(RESUME, 0);
    let beside = |name| workspace.path(LOG).with_file_name(name);
    for file in ["programs.gz", "records.jsonl"].map(beside) {
        let mut bytes = std::fs::read(&file).unwrap();
        bytes[900..1400].fill(0);
        std::fs::write(file, bytes).unwrap();
        std::fs::remove_file(beside("end.json")).unwrap();
        workspace.run(RESUME, 0);
    }
    assert_same_as_uninterrupted(&workspace);
    let log = workspace.read(LOG);
    let programs = std::fs::read(beside("programs.gz")).unwrap();
    let mut zeroed = programs.clone();
    zeroed[900..1400].fill(0);
    for damaged in [&zeroed, &programs[..programs.len() - 1]] {
        std::fs::write(beside("programs.gz"), damaged).unwrap();
        assert_has(&workspace.run(RESUME, 2).stderr, "programs.gz is damaged");
    }
    for file in ["programs.gz", "end.json"] {
        std::fs::remove_file(beside(file)).unwrap();
        assert_has(&workspace.run(RESUME, 2).stderr, "programs.gz is missing");
        assert_eq!(workspace.read(LOG), log);
    }
}

#[test]
fn resume_refuses_a_changed_script_but_accepts_a_manifest_without_a_newer_key() {
    let workspace = workspace_with(
        "trials = 1\nbudget.programs = 1\nfuzzer = [{ kind = 'command', command = 'sh gen.sh {seed}' }, { kind = 'splice' }]",
    );
    workspace.write("gen.sh", "echo 'fn f() {}'").run(RESUME, 0);
    let mut manifest: Value = serde_json::from_str(&workspace.read("out/manifest.json")).unwrap();
    manifest["suite"]["fuzzer"][1]
        .as_object_mut()
        .unwrap()
        .remove("mask")
        .unwrap();
    workspace
        .write("out/manifest.json", manifest.to_string())
        .run(RESUME, 0);
    assert_has(
        &workspace
            .write("gen.sh", "echo 'fn g() {}'")
            .run(RESUME, 2)
            .stderr,
        "gen.sh",
    );
}
