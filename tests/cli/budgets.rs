//! Budgets of time and of processor time: what each row gets, and how a deadline stops a fuzzer.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::http::{Mock, Reply};
use crate::support::*;

/// Shell code that uses one second of processor time in a child, whatever the load.
const BURN_A_SECOND: &str = "(while read -r stat </proc/self/stat; set -- $stat; [ $((${14} + ${15})) -lt 100 ]; do :; done)";
const RUN: &str = "run suite.toml --out out --resume";

/// A suite of one trial of one row, with one seed.
fn workspace_with(top: &str, row: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("seed.rs", "fn f(a: u8) {}\n").write(
        "suite.toml",
        format!("trials = 1\ncorpus.source = 'seed.rs'\n{top}\n[[fuzzer]]\n{row}"),
    );
    workspace
}

fn with_script(top: &str, script: &str) -> Workspace {
    let row = "kind = 'command'\ncommand = './fuzz {seed}'\ntimeout = '10m'";
    let workspace = workspace_with(top, row);
    workspace.script("fuzz", script);
    workspace
}

fn served(address: &str, more: &str) -> String {
    format!("kind = 'cloze'\nmodel = 'm'\nendpoint = '{address}/infill'\nretries = 0\n{more}")
}

fn fill(number: usize) -> Reply {
    let body = json!({ "content": format!("a{number}"), "stop_type": "eos" });
    (200, String::new(), body.to_string().into())
}

/// The `end.json` of the run's one trial, which must have spent its budget.
#[track_caller]
fn ending(workspace: &Workspace) -> Value {
    let row = &workspace.list("out/trials")[0];
    let end: Value =
        serde_json::from_str(&workspace.read(&format!("out/trials/{row}/1/end.json"))).unwrap();
    assert_eq!(end["status"], "complete", "{end}");
    end
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn the_deadline_kills_a_command_that_is_still_running() {
    let workspace = with_script("budget.time = '2s'", "sleep 600 & echo $! >> pids; wait");
    workspace.run(RUN, 0);
    let end = ending(&workspace);
    assert!((2.0..60.0).contains(&number(&end["seconds"])), "{end}");
    assert_eq!(
        (&end["programs"], &end["discards"]),
        (&json!(0), &Value::Null)
    );
    assert!(!workspace.read("pids").lines().any(is_running));
}

#[test]
fn a_server_that_stalls_past_the_deadline_does_not_fail_the_trial() {
    let mock = Mock::start(|_, earlier| {
        if earlier > 2 {
            std::thread::sleep(Duration::from_secs(600));
        }
        fill(earlier)
    });
    let row = served(&mock.address, "batch = 1\ntimeout = '60s'");
    let workspace = workspace_with("budget.time = '3s'", &row);
    workspace.run(RUN, 0);
    let end = ending(&workspace);
    assert!(
        end["programs"] == 2 && number(&end["seconds"]) < 60.0,
        "{end}"
    );
}

#[test]
fn the_timeout_ends_a_reply_that_drips() {
    for start in [
        "HTTP/1.1 200 OK\r\nx-header: ",
        "HTTP/1.1 200 OK\r\ncontent-length: 9000\r\n\r\n",
        "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n9000\r\n",
    ] {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let server = std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
            stream.write_all(start.as_bytes()).unwrap();
            let drip = |_: &u32| {
                std::thread::sleep(Duration::from_millis(500));
                stream.write_all(b"a").is_ok()
            };
            (0..120).take_while(drip).count()
        });
        let workspace = workspace_with("", &served(&address, "timeout = '1s'"));
        assert_has(&workspace.run(RUN, 2).stderr, "raise `timeout`");
        assert!(server.join().unwrap() < 120, "{start}");
    }
}

#[test]
fn a_model_gets_no_work_done_while_a_hang_is_confirmed() {
    let workspace = Workspace::new();
    let (marker, calls) = (workspace.path("confirming"), Arc::new(AtomicUsize::new(0)));
    let (seen, counted) = (marker.clone(), Arc::clone(&calls));
    let mock = Mock::start(move |_, earlier| {
        counted.fetch_add(usize::from(seen.exists()), Ordering::Relaxed);
        std::thread::sleep(Duration::from_millis(100));
        fill(earlier)
    });
    // The first fill times out once, and then takes a second over its confirmation.
    let slow = format!(
        "mkdir '{0}.first' && sleep 600; mkdir '{0}'; sleep 1; mv '{0}' '{0}.done'",
        marker.display()
    );
    workspace
        .faulty_rustc(&[("-w a1", &slow)])
        .write("seed.rs", "fn f(a: u8) {}\n")
        .write(
            "suite.toml",
            format!(
                "trials = 1\nbudget.time = '5s'\ncorpus.source = 'seed.rs'\n\
                 compiler = {{ rustc = './rustc', timeout = '2s', confinement = 'none' }}\n[[fuzzer]]\n{}",
                served(&mock.address, "batch = 1")
            ),
        )
        .run(&format!("{RUN} --jobs 1"), 0);
    assert!(workspace.path("confirming.done").exists());
    // One request may have been on its way already.
    assert!(calls.load(Ordering::Relaxed) <= 1, "{calls:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_fuzzer_with_threads_of_its_own_gets_no_more_cores_than_the_jobs() {
    let spin = "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done";
    let command = with_script(
        "budget.time = '3s'",
        &format!("({spin}) & ({spin}); wait; echo \"fn f$1() {{}}\""),
    );
    let model = repository("tests/models/starcoder2");
    let row = format!(
        "kind = 'cloze'\nmodel = {model:?}\nkeep_unclosed = true\nmax_new_tokens = 4\ntemperature = 1\nbatch = 2"
    );
    for workspace in [command, workspace_with("budget.time = '3s'", &row)] {
        workspace.run(&format!("{RUN} --jobs 1"), 0);
        let end = ending(&workspace);
        let (cpu, seconds) = (number(&end["cpu_seconds"]), number(&end["seconds"]));
        assert!(cpu > 0.0 && cpu < seconds + 0.5, "{end}");
    }
}

#[test]
fn a_budget_of_processor_time_counts_a_fuzzers_children_and_not_its_waiting() {
    let script = format!("sleep 1; {BURN_A_SECOND}; echo \"fn f$1() {{}}\"");
    let workspace = with_script("budget.cpu = '2900ms'", &script);
    assert_has(
        &workspace.run(&format!("{RUN} --dry-run"), 0).stdout,
        "1 trial of 2s 900ms of processor time each",
    );
    workspace.run(&format!("{RUN} --jobs 1"), 0);
    let end = ending(&workspace);
    assert!(
        end["programs"] == 2 && number(&end["seconds"]) > 4.0,
        "{end}"
    );
    assert!((2.9..4.0).contains(&number(&end["cpu_seconds"])), "{end}");
    assert_eq!(
        workspace.report("out")["survival"][0]["unit"],
        "processor seconds"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn processor_time_counts_while_a_child_runs_and_after_it_is_killed() {
    let spinner = "(while :; do :; done) & wait";
    for timeout in ["10m", "700ms"] {
        let row =
            format!("kind = 'command'\ncommand = ['sh', '-c', '{spinner}']\ntimeout = '{timeout}'");
        let workspace = workspace_with("budget.cpu = '800ms'", &row);
        workspace.run(&format!("{RUN} --jobs 1"), 0);
        let end = ending(&workspace);
        assert!((0.8..2.0).contains(&number(&end["cpu_seconds"])), "{end}");
    }
}

#[test]
fn a_compiler_under_bubblewrap_counts_too() {
    if !can_run(&[Need::Bubblewrap]) {
        return;
    }
    let top = "budget.cpu = '1900ms'\ncompiler = { rustc = './rustc', confinement = 'bubblewrap' }";
    let workspace = with_script(top, "echo \"fn burn$1() {}\"");
    workspace
        .faulty_rustc(&[("burn", &format!("{BURN_A_SECOND}; exit 0"))])
        .run(&format!("{RUN} --jobs 1"), 0);
    let end = ending(&workspace);
    assert!(
        end["programs"] == 2 && number(&end["cpu_seconds"]) > 1.9,
        "{end}"
    );
}

#[test]
fn a_resumed_trial_goes_on_from_the_processor_time_of_its_last_program() {
    let script = format!("{BURN_A_SECOND}; echo \"fn f$1() {{}}\"");
    let workspace = with_script("budget.cpu = '3900ms'", &script);
    let mut run = workspace.start(&format!("{RUN} --jobs 1"));
    wait_until(|| workspace.progress("out") >= 2);
    run.kill().unwrap();
    run.wait().unwrap();
    workspace.run(&format!("{RUN} --jobs 1"), 0);
    let records = workspace.records("out");
    assert!(records.len() <= 3 && number(&ending(&workspace)["cpu_seconds"]) >= 3.9);
    for (record, seconds) in records.iter().zip(1..) {
        assert!(
            number(&record["cpu_seconds"]) > f64::from(seconds) - 0.1,
            "{record}"
        );
    }
    // Unlike a budget of time, this one buys the same at any number of jobs.
    workspace.run(&format!("{RUN} --jobs 3"), 0);
}

#[test]
fn a_budget_has_one_kind_and_a_timed_one_refuses_cached_programs() {
    for (top, more, complaint) in [
        (
            "budget = { time = '1s', cpu = '1s' }",
            "",
            "both `time` and `cpu`",
        ),
        ("budget.cpu = 'ten'", "", "is not a duration"),
        ("budget.cpu = '1s'", "cache = true", "caches its programs"),
    ] {
        let workspace = workspace_with(top, &format!("kind = 'command'\ncommand = 'true'\n{more}"));
        assert_has(&workspace.run(RUN, 2).stderr, complaint);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_starved_run_says_so_wherever_it_is_reported() {
    use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};

    let idle = with_script("budget.time = '3s'", "sleep 600");
    let printed = idle.run(&format!("{RUN} --jobs 4"), 0);
    assert!(
        !(printed.stdout + &printed.stderr)
            .to_lowercase()
            .contains("starved")
    );

    // Four busy jobs on one core, which children inherit from this thread, get a quarter at most.
    let mut one_core = CpuSet::new();
    one_core.set(sched_getcpu());
    sched_setaffinity(None, &one_core).unwrap();
    let busy = with_script("budget.time = '3s'", "while :; do :; done");
    let printed = busy.run(&format!("{RUN} --jobs 4"), 0);
    let share: f64 = busy.trials("out")[0]["cpu_share"].parse().unwrap();
    assert!(share > 0.0 && share < 0.3, "{share}");
    assert_has(&printed.stderr, "warning: that trial was starved");
    let warning = format!("1 trial of command ({:.0}%)", 100.0 * share);
    assert_has(&printed.stdout, &warning);
    for format in ["md", "html", "latex", "json"] {
        assert_has(
            &busy.run(&format!("report out --format {format}"), 0).stdout,
            "STARVED",
        );
    }
    let compared = idle
        .command("compare out")
        .arg(busy.path("out"))
        .output()
        .unwrap();
    let compared = String::from_utf8(compared.stdout).unwrap();
    assert_has(&compared, &format!("STARVED in the new run: {warning}"));
    assert!(!compared.contains("STARVED in the old run"));
}
