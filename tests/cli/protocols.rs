//! Commands that are started once for a trial, and programs that were made beforehand.

use serde_json::{Value, json};

use crate::support::*;

/// `./rustc` panics on the word `boom`, and `./gen` is the script `body`.
fn workspace(top: &str, keys: &str, body: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.faulty_rustc(&[("boom", &panic_with("it went boom"))]);
    workspace.script("gen", body).write(
        "s.toml",
        format!("{top}\ncompiler.rustc = './rustc'\nfindings.reduce = false\n[[fuzzer]]\nname = 'own'\n{keys}\n"),
    );
    workspace
}

fn command(protocol: &str, arguments: &str) -> String {
    format!("kind = 'command'\nprotocol = '{protocol}'\ncommand = './gen {arguments}'")
}

fn program(workspace: &Workspace, trial: u32, index: usize) -> String {
    let shown = workspace.run(&format!("show out own {trial} {index}"), 0);
    shown.stdout.trim().to_owned()
}

fn column(workspace: &Workspace, name: &str) -> Vec<String> {
    Vec::from_iter(
        workspace
            .trials("out")
            .iter()
            .map(|trial| trial[name].clone()),
    )
}

#[test]
fn a_stream_starts_once_a_trial_with_its_number_and_seeds_and_is_ended() {
    let workspace = workspace(
        "trials = 2\nbudget.programs = 5\ncorpus.source = 'seeds'",
        &command("stream", "{trial} {corpus}"),
        "echo $$ >> started; cat \"$2\"/* > seeds-seen; sleep 1
         n=0; while :; do n=$((n + 1)); printf 'fn f%s_%s() {}\\r\\n\\0' $1 $n; done",
    );
    workspace.write("seeds/a.rs", "fn a() {}\n");
    workspace.write("seeds/b.rs", "fn boom() {}\n");
    workspace.run("run s.toml --out out", 0);
    assert_eq!(column(&workspace, "programs"), ["5", "5"]);
    assert_eq!(program(&workspace, 2, 4), "fn f2_5() {}");
    assert_eq!(workspace.read("seeds-seen"), "fn a() {}\n");
    let started = workspace.read("started");
    assert_eq!(started.lines().count(), 2);
    assert!(!started.lines().any(is_running));
    for seconds in column(&workspace, "startup_seconds") {
        assert!(seconds.parse::<f64>().unwrap() >= 1.0);
    }
    for heading in ["generating", "compiling", "starting up"] {
        assert_has(&workspace.all_tables("out"), heading);
    }
}

#[test]
fn a_fuzzer_that_waits_for_its_verdicts_gets_one_for_each_program_even_a_discarded_one() {
    for batch in [1, 3, 40] {
        let workspace = workspace(
            "trials = 1\nbudget.programs = 100",
            &format!("{}\nverdicts = true\nverdict_batch = {batch}", command("stream", "")),
            &format!(
                "n=0; while [ $n -lt 120 ]; do
                   case $((n % 40)) in 1) echo 'fn f() -> u8 {{}}';; 2) echo 'fn boom() {{}}';; 0) echo 'fn f() {{}}';; *) echo;; esac
                   printf '\\0'; n=$((n + 1))
                   [ $((n % {batch})) = 0 ] && for _ in $(seq {batch}); do read -r line; printf '%s\\n' \"$line\" >> lines; done
                 done; exit 0"
            ),
        );
        workspace.run("run s.toml --out out --jobs 2", 0);
        let lines = json_lines(&workspace.read("lines"));
        let outcomes = ["accepted", "rejected", "ice"]
            .into_iter()
            .chain(["discarded"; 117]);
        assert_eq!(
            Vec::from_iter(
                lines
                    .iter()
                    .map(|line| json!([line["number"], line["outcome"]]))
            ),
            Vec::from_iter(outcomes.enumerate().map(|line| json!(line)))
        );
        assert_eq!(lines[1]["codes"], json!(["E0308"]));
        assert_eq!(
            lines[2]["signature"],
            workspace.records("out")[2]["signature"]
        );
        assert_eq!(column(&workspace, "duplicates"), ["6"]);
    }
}

#[test]
fn a_file_is_taken_only_when_it_is_complete_and_the_rest_at_the_end() {
    let workspace = workspace(
        "trials = 1",
        &command("folder", "{out}"),
        "cd \"$1\"; echo chatter; echo notes > log.txt
         { printf 'fn slow'; sleep 0.3; echo '() {}'; } > b.rs
         echo 'fn moved() {}' > a.tmp; mv a.tmp a.RS; sleep 0.3
         mkdir deeper; echo 'fn deep() {}' > deeper/c.rs",
    );
    workspace.run("run s.toml --out out", 0);
    assert_eq!(column(&workspace, "status"), ["exhausted"]);
    assert_eq!(column(&workspace, "programs"), ["3"]);
    assert_eq!(
        [0, 1, 2].map(|index| program(&workspace, 1, index)),
        ["fn slow() {}", "fn moved() {}", "fn deep() {}"]
    );
}

#[test]
fn a_failure_keeps_the_whole_programs_and_a_resume_goes_on_from_them() {
    let workspace = workspace(
        "trials = 1\nbudget.programs = 4",
        &command("stream", "{seed}"),
        "echo $1 >> numbers; printf 'fn a() {}\\0fn b() {}\\0'
         [ -e mended ] || { printf 'fn half('; echo out of ideas >&2; exit 3; }
         printf 'fn c() {}\\0fn d() {}'",
    );
    let printed = workspace.run("run s.toml --out out", 1);
    assert_has(&printed.stderr, "it ended with exit code 3: out of ideas");
    workspace
        .write("mended", "")
        .run("run s.toml --out out --resume", 0);
    assert_eq!(
        [0, 1, 2, 3].map(|index| program(&workspace, 1, index)),
        ["a", "b", "c", "d"].map(|name| format!("fn {name}() {{}}"))
    );
    let numbers = workspace.read("numbers");
    assert_ne!(numbers.lines().next(), numbers.lines().last());
}

#[test]
fn a_silent_fuzzer_is_told_the_protocol() {
    for (protocol, arguments, body, advice) in [
        (
            "stream",
            "",
            "echo 'fn f() {}'; sleep 60",
            "end each program with a NUL byte",
        ),
        (
            "folder",
            "{out}",
            "echo 'fn f() {}' > \"$1/f.txt\"",
            "a new `.rs` file",
        ),
    ] {
        let keys = command(protocol, arguments) + "\nstart_timeout = '2s'";
        let workspace = workspace("trials = 1", &keys, body);
        assert_has(&workspace.run("run s.toml --out out", 1).stderr, advice);
    }
}

#[test]
fn keys_that_do_not_fit_the_protocol_are_refused() {
    for (keys, advice) in [
        (command("call", "{out}"), "protocol = \"folder\""),
        (
            command("stream", "{input}"),
            "`{input}` is not a placeholder",
        ),
        (command("folder", ""), "put `{out}` in its `command`"),
        (command("call", "") + "\nverdicts = true", "has no effect"),
        (command("stream", "") + "\ncache = true", "has no effect"),
        (
            "kind = 'folder'\npath = 'nowhere'".into(),
            "there is no folder",
        ),
        ("kind = 'folder'\npath = '.'".into(), "holds no program"),
    ] {
        let stderr = workspace("", &keys, "").run("run s.toml", 2).stderr;
        assert_has(&stderr, "s.toml:");
        assert_has(&stderr, advice);
    }
}

#[test]
fn the_example_in_python_learns_from_its_verdicts_and_repeats_at_any_jobs() {
    let workspace = Workspace::new();
    let example = json!(repository("examples/stream_fuzzer.py"));
    workspace.write(
        "s.toml",
        format!(
            "trials = 1\nbudget.programs = 30\ncorpus.source = 'tutorial'\n[[fuzzer]]\nkind = 'command'\nprotocol = 'stream'
             verdicts = true\ncommand = ['python3', {example}, '{{seed}}', '{{corpus}}']"
        ),
    );
    let [one, two] = [1, 2].map(|jobs| {
        workspace.run(&format!("run s.toml --out out{jobs} --jobs {jobs}"), 0);
        workspace.records_without_timings(&format!("out{jobs}"))
    });
    assert_eq!((one.len(), &one), (30, &two));
}

#[test]
fn a_folder_is_one_trial_or_one_for_each_subfolder_and_every_crash_counts() {
    let keys = "kind = 'folder'\npath = 'made'";
    let workspace = workspace("trials = 5", keys, "");
    for (file, text) in [
        ("run-10/1.rs", "fn last() {}"),
        ("run-9/10.rs", "fn boom() {}"),
        ("run-9/9.RS", "\u{feff}fn first() {}\r\n"),
        ("run-9/notes.txt", "no program"),
        ("run-9/._9.rs", "an archiver's"),
        ("run-9/blank.rs", ""),
    ] {
        workspace.write(&format!("made/{file}"), text);
    }
    workspace.run("run s.toml --out whole", 0);
    let whole = workspace.trials("whole");
    assert_eq!((whole.len(), &*whole[0]["programs"]), (1, "3"));

    workspace.write(
        "s.toml",
        workspace.read("s.toml") + "subfolders_are_trials = true",
    );
    workspace.run("run s.toml --out out", 0);
    assert_eq!(column(&workspace, "programs"), ["2", "1"]);
    assert_eq!(column(&workspace, "new_bugs"), ["1", "0"]);
    assert_eq!(column(&workspace, "generate_seconds"), ["", ""]);
    assert_eq!(program(&workspace, 1, 0), "fn first() {}");
    assert!(
        workspace
            .records("out")
            .iter()
            .all(|record| record["parent"] == Value::Null)
    );

    workspace.write("made/run-10/1.rs", "fn changed() {}");
    assert_has(
        &workspace.run("run s.toml --out out --resume", 2).stderr,
        "has changed",
    );
    workspace.write("made/loose.rs", "fn loose() {}");
    assert_has(
        &workspace.run("run s.toml", 2).stderr,
        "loose.rs is in no subfolder",
    );
}

#[test]
fn work_that_is_all_done_at_start_up_is_refused_under_a_budget_of_time() {
    let workspace = workspace(
        "trials = 1\nbudget.time = '5s'",
        &command("folder", "{out}"),
        "cd \"$1\"; mkdir d; for n in a b; do echo \"fn $n() {}\" > d/$n.rs; done; sleep 1.5",
    );
    assert_has(
        &workspace.run("run s.toml --out out", 1).stderr,
        "cannot count its work",
    );
}
