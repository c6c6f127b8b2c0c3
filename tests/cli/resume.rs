//! Runs that are killed, damaged or starved, and then go on. An unbroken run is the reference.

use std::os::unix::process::CommandExt;
use std::time::Duration;

use rand::{Rng, SeedableRng};
use serde_json::Value;

use crate::support::*;

const RESUME: &str = "run suite.toml --out out --resume";
const LOG: &str = "out/trials/1-splice/1/records.jsonl";

fn desk_with(suite: &str) -> Desk {
    let desk = Desk::new();
    desk.write(
        "suite.toml",
        format!("corpus.sample = 6\ncompiler.emit = 'metadata'\nfindings.reduce = false\n{suite}"),
    );
    desk
}

fn one_trial(programs: u32) -> Desk {
    desk_with(&format!(
        "trials = 1\nbudget.programs = {programs}\n[[fuzzer]]\nkind = 'splice'"
    ))
}

fn kill_at(desk: &Desk, records: usize) {
    let mut run = desk.start(RESUME);
    wait_until(|| desk.progress("out") >= records);
    run.kill().unwrap();
    run.wait().unwrap();
}

/// All that is stored of `out` is what an unbroken run stores, timings aside.
#[track_caller]
fn assert_unbroken(desk: &Desk) {
    desk.run("run suite.toml --out whole", 0);
    assert_eq!(desk.timeless_records("out"), desk.timeless_records("whole"));
    let stored = |results: &str| {
        let files = walkdir::WalkDir::new(desk.path(results))
            .sort_by_file_name()
            .into_iter()
            .flatten();
        let names = ["programs.gz", "coverage.jsonl", "crates.json", "program.rs"];
        let files = files.filter(|file| names.iter().any(|name| file.file_name() == *name));
        let mut trials = desk.trials(results);
        trials
            .iter_mut()
            .for_each(|trial| drop(trial.remove("seconds")));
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
    let desk = desk_with(&format!(
        "trials = 2\nbudget.programs = 24\ncompiler.rustc = './rustc'\nfuzzer = [{{ kind = 'splice' }}, {{ kind = 'spe' }}, \
         {{ kind = 'bytes' }}, {{ kind = 'tree-splicer' }}, {{ kind = 'seeds' }}, {{ kind = 'command', command = './fuzz {{seed}}' }}, \
         {{ kind = 'cloze', model = {model:?}, context = 64, max_new_tokens = 8, keep_unclosed = true }}]"
    ));
    desk.script("fuzz", "n=$(echo $1 | tail -c 3); echo \"fn f$n() {}\"")
        .faulty_rustc(&[("'fn f[0-4][0-9]()'", &panic_with("boom"))]);
    let (mut random, mut most, mut places) = (
        rand_chacha::ChaCha8Rng::seed_from_u64(1),
        0,
        std::collections::BTreeSet::new(),
    );
    for kill in 0..50 {
        let mut run = desk.start(&format!("{RESUME} --jobs {}", random.random_range(1..=2)));
        // Some land in the start-up, and the others are spread over the trials.
        if kill % 5 == 0 {
            std::thread::sleep(Duration::from_millis(random.random_range(0..100)));
        } else {
            let target = (most + random.random_range(1..4)).min(280);
            wait_until(|| desk.progress("out") >= target || run.try_wait().unwrap().is_some());
            std::thread::sleep(Duration::from_micros(random.random_range(0..15_000)));
        }
        run.kill().unwrap();
        assert_eq!(
            run.wait().unwrap().code(),
            None,
            "kill {kill}: {}",
            desk.read("stderr")
        );
        assert!(desk.progress("out") >= most, "kill {kill} lost records");
        most = desk.progress("out");
        places.insert(most);
    }
    assert!(places.len() >= 40, "{places:?}");
    desk.run(RESUME, 0);
    assert_unbroken(&desk);
    assert_eq!(desk.list("out/findings").len(), 1);
    wait_until(|| desk.list("tmp").is_empty());
}

#[test]
fn a_guided_run_with_coverage_goes_on_as_if_unbroken() {
    let desk = Desk::with_toy();
    desk.write("seeds/a.rs", "fn f(a: u8) { g([1], (2), { trait }) }")
        .write(
            "seeds/b.rs",
            "struct S([u8; (0)], (impl), [async]); fn g() { h({ x }, (yield)) }",
        );
    desk.write("suite.toml", "trials = 1\nbudget.programs = 90\ncorpus.source = 'seeds'\ncoverage.cargo = 'toy'\ncompiler.emit = 'metadata'\n\
        fuzzer = [{ kind = 'splice', guided = true }, { kind = 'bytes' }]");
    for records in [10, 33, 50, 70, 110] {
        kill_at(&desk, records);
    }
    desk.run(RESUME, 0);
    assert_unbroken(&desk);
    assert!(
        desk.records("out")
            .iter()
            .any(|record| record["parent_index"].is_u64())
    );
}

#[test]
fn a_torn_record_is_reported_around_and_then_written_again() {
    let desk = one_trial(12);
    desk.run(RESUME, 0);
    let whole = desk.read(LOG);
    let fifth = whole.match_indices('\n').nth(4).unwrap().0;
    for (torn, readable) in [
        (whole[..fifth - 9].to_owned(), 4),
        (whole[..fifth].to_owned(), 5),
        (whole[..=fifth].to_owned() + "\0\0\0", 5),
    ] {
        std::fs::remove_file(desk.path(LOG).with_file_name("end.json")).unwrap();
        let report = desk.write(LOG, torn).report("out");
        assert_eq!(
            (&report["finished"], &report["trials"][0]["programs"]),
            (&Value::from(false), &Value::from(readable))
        );
        assert_has(&desk.run("report out", 0).stdout, "UNFINISHED");
        desk.run(RESUME, 0);
        assert!(desk.read(LOG).lines().take(4).eq(whole.lines().take(4)));
    }
    assert_unbroken(&desk);
}

#[test]
fn a_run_that_cannot_write_stops_and_goes_on_when_there_is_room() {
    let desk = one_trial(60);
    let mut starved = desk.command(RESUME);
    // SAFETY: both are plain system calls. Only the soft limit falls, and each child sets its own.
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
    assert!((1..60).contains(&desk.progress("out")));
    desk.run(RESUME, 0);
    assert_unbroken(&desk);
}

#[test]
fn only_the_time_that_ran_counts() {
    let desk = desk_with("trials = 1\nbudget.time = '4s'\n[[fuzzer]]\nkind = 'splice'");
    kill_at(&desk, 3);
    let before = desk.progress("out");
    std::thread::sleep(Duration::from_secs(5));
    assert_has(
        &desk.run(&format!("{RESUME} --jobs 77"), 2).stderr,
        "number of jobs",
    );
    desk.run(RESUME, 0);
    let times = Vec::from_iter(
        desk.records("out")
            .iter()
            .map(|record| record["elapsed_seconds"].as_f64().unwrap()),
    );
    assert!(
        times.len() > before && times[before..].iter().all(|time| *time > times[0]),
        "{times:?}"
    );
    assert!(times[before] - times[before - 1] < 5.0, "{times:?}");
    assert_eq!(desk.trials("out")[0]["status"], "complete");
}

#[test]
fn a_change_is_refused_by_name_and_a_comment_is_none() {
    let desk = Desk::new();
    let suite = "trials = 1\nbudget.programs = 2\ncorpus.source = 'seeds'\n[[fuzzer]]\nkind = 'splice'\nholes_per_seed = 3\n";
    desk.write("seeds/a.rs", "fn f(a: u8) { g((1), (2), (3)) }")
        .write("suite.toml", suite)
        .run(RESUME, 0);
    let log = desk.read(LOG);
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
            &desk
                .write("suite.toml", suite.replace(old, new))
                .run(RESUME, 2)
                .stderr,
            complaint,
        );
    }
    desk.write("suite.toml", format!("\u{feff}# Mine.\r\n{suite}"))
        .run(RESUME, 0);
    assert_has(
        &desk.write("seeds/b.rs", "fn g() {}").run(RESUME, 2).stderr,
        "the corpus seeds has changed",
    );
    assert_eq!(desk.read(LOG), log);
}

#[test]
fn a_folder_has_one_run_and_a_killed_run_has_no_children() {
    let desk = desk_with(
        "compiler.rustc = './rustc'\ncompiler.confinement = 'none'\n[[fuzzer]]\nkind = 'command'\ncommand = 'echo fn stall{seed}() {}'",
    );
    desk.faulty_rustc(&[(
        "stall",
        &format!(
            "sleep 600 & echo $! >> '{}'; wait",
            desk.path("pids").display()
        ),
    )]);
    let mut run = desk.start(&format!("{RESUME} --jobs 2"));
    wait_until(|| {
        std::fs::read_to_string(desk.path("pids")).is_ok_and(|pids| pids.lines().count() == 2)
    });
    assert_has(&desk.run(RESUME, 2).stderr, "another run is using out");
    assert_eq!(desk.report("out")["finished"], false);
    assert!(desk.read("pids").lines().all(is_running));
    run.kill().unwrap();
    run.wait().unwrap();
    wait_until(|| !desk.read("pids").lines().any(is_running) && desk.list("tmp").is_empty());
}

#[test]
fn a_fuzzer_that_dies_fails_alone_has_no_score_and_is_tried_again() {
    let desk = desk_with(
        "trials = 2\nbudget.programs = 3\nfuzzer = [{ name = 'frail', kind = 'command', command = './fuzz {seed}' }, { kind = 'splice' }]",
    );
    desk.script("fuzz", "[ -e broken ] && kill -9 $$; echo \"fn f$1() {}\"")
        .write("broken", "");
    assert_has(
        &desk.run(RESUME, 1).stdout,
        "frail failed 2 trials, not scored",
    );
    assert_eq!(
        Vec::from_iter(desk.trials("out").iter().map(|trial| &*trial["status"])),
        ["failed", "failed", "complete", "complete"]
    );
    assert_eq!(desk.report("out")["fuzzers"][0]["programs"], Value::Null);
    assert_eq!(desk.trials("out")[0]["new_bugs"], "");
    std::fs::remove_file(desk.path("broken")).unwrap();
    desk.run(RESUME, 0);
    assert_unbroken(&desk);
}

#[test]
fn a_signal_that_reaches_the_compiler_first_is_no_crash() {
    let desk = desk_with(
        "trials = 1\nbudget.programs = 1\ncompiler.rustc = './rustc'\ncompiler.confinement = 'none'\n[[fuzzer]]\nkind = 'command'\ncommand = 'echo fn hit() {}'",
    );
    desk.faulty_rustc(&[(
        "hit",
        &format!("mkdir '{}' && kill -TERM $$", desk.path("once").display()),
    )])
    .run(RESUME, 0);
    assert!(desk.path("once").exists());
    assert_eq!(desk.records("out")[0]["outcome"], "accepted");
}

#[test]
fn a_suspended_run_loses_no_time() {
    use rustix::process::{Pid, Signal, kill_process};
    let desk = desk_with("trials = 1\nbudget.time = '3s'\n[[fuzzer]]\nkind = 'splice'");
    let mut run = desk.start(RESUME);
    wait_until(|| desk.progress("out") > 0);
    kill_process(Pid::from_child(&run), Signal::STOP).unwrap();
    std::thread::sleep(Duration::from_secs(10));
    kill_process(Pid::from_child(&run), Signal::CONT).unwrap();
    assert!(run.wait().unwrap().success());
    assert!(desk.trials("out")[0]["seconds"].parse::<f64>().unwrap() < 10.0);
}

#[test]
fn blocks_that_a_power_cut_left_empty_are_written_again() {
    let desk = one_trial(12);
    desk.run(RESUME, 0);
    let beside = |name| desk.path(LOG).with_file_name(name);
    for file in ["programs.gz", "records.jsonl"].map(beside) {
        let mut bytes = std::fs::read(&file).unwrap();
        bytes[900..1400].fill(0);
        std::fs::write(file, bytes).unwrap();
        std::fs::remove_file(beside("end.json")).unwrap();
        desk.run(RESUME, 0);
    }
    assert_unbroken(&desk);
    let log = desk.read(LOG);
    for (file, code) in [("programs.gz", 0), ("end.json", 2)] {
        std::fs::remove_file(beside(file)).unwrap();
        desk.run(RESUME, code);
        assert_eq!(desk.read(LOG), log);
    }
}

#[test]
fn a_changed_script_is_refused_and_a_later_releases_key_is_not() {
    let desk = desk_with(
        "trials = 1\nbudget.programs = 1\nfuzzer = [{ kind = 'command', command = 'sh gen.sh {seed}' }, { kind = 'splice' }]",
    );
    desk.write("gen.sh", "echo 'fn f() {}'").run(RESUME, 0);
    let mut manifest: Value = serde_json::from_str(&desk.read("out/manifest.json")).unwrap();
    manifest["suite"]["fuzzer"][1]
        .as_object_mut()
        .unwrap()
        .remove("mask")
        .unwrap();
    desk.write("out/manifest.json", manifest.to_string())
        .run(RESUME, 0);
    assert_has(
        &desk
            .write("gen.sh", "echo 'fn g() {}'")
            .run(RESUME, 2)
            .stderr,
        "gen.sh",
    );
}
