//! The differential oracle, on the real rustc and on wrappers that miscompile on purpose.

use serde_json::{Value, json};

use crate::support::*;

const TWO_LEVELS: &str = "[differential]\nlevels = ['-Copt-level=0', '-Copt-level=1']\n";

/// Writes `./rustc`, which at `-Copt-level=1` applies the sed script `change` to the program.
fn miscompiling(workspace: &Workspace, change: &str) {
    let body = format!(
        "case \"$*\" in *opt-level=1*) sed -i '{change}' program.rs;; esac\nexec rustc \"$@\""
    );
    workspace.script("rustc", &body);
}

fn checked(workspace: &Workspace, program: &str) -> Value {
    workspace.write("p.rs", program);
    let line = "check p.rs --json --rustc ./rustc --differential --level -Copt-level=0 --level -Copt-level=1 --run-timeout 300ms";
    json_lines(&workspace.run(line, 0).stdout).remove(0)
}

#[test]
fn a_miscompilation_is_found_and_the_real_compiler_has_none() {
    let workspace = Workspace::new();
    miscompiling(&workspace, "s/wrapping_mul/wrapping_add/");
    let rows = "trials = 1\nbudget.programs = 3\nfindings.reduce = false\nfuzzer = [{ kind = 'smith' }, { kind = 'mir' }]\n";
    workspace.write(
        "bad.toml",
        format!("{rows}compiler.rustc = './rustc'\n{TWO_LEVELS}"),
    );
    workspace.write("good.toml", format!("{rows}[differential]\n"));
    workspace.run("run bad.toml --out bad", 0);
    workspace.run("run good.toml --out good", 0);
    for (results, outcome, bugs) in [("bad", "mismatch", "1"), ("good", "accepted", "0")] {
        for trial in workspace.trials(results) {
            assert_eq!(
                (&*trial[outcome], &*trial["new_bugs"]),
                ("3", bugs),
                "{trial:?}"
            );
        }
        assert_eq!(
            workspace.report(results)["fuzzers"][0]["share_accepted"],
            1.0
        );
    }
    let [finding] = &workspace.list("bad/findings")[..] else {
        panic!()
    };
    let said = workspace.read(&format!("bad/findings/{finding}/stderr.txt"));
    assert_has(&said, "== -Copt-level=1: exit code 0");
    assert_has(&workspace.run("compare good bad", 4).stdout, "differential");
}

#[test]
fn only_a_repeatable_difference_between_finished_builds_is_a_mismatch() {
    let workspace = Workspace::new();
    miscompiling(&workspace, "s/false/true/");
    let program = |body: &str| format!("fn main() {{ let optimised = false; {body} }}");
    for (body, outcome, reportable) in [
        ("println!(\"{optimised}\")", "mismatch", true),
        ("std::process::exit(optimised as i32)", "mismatch", true),
        (
            "println!(\"{:?} {optimised:.0}\", std::env::current_exe())",
            "accepted",
            false,
        ),
        (
            "println!(\"{}\", std::hint::black_box(255_u8) + 1)",
            "accepted",
            false,
        ),
        (
            "println!(\"{:?}\", std::time::SystemTime::now())",
            "inconclusive",
            false,
        ),
        ("loop { print!(\"{optimised:.0}\") }", "inconclusive", false),
        (
            "println!(\"{optimised}\"); std::process::exit(124)",
            "inconclusive",
            false,
        ),
        ("while optimised {}", "one-sided", false),
        ("if optimised { std::process::abort() }", "one-sided", true),
    ] {
        let verdict = checked(&workspace, &program(body));
        assert_eq!(
            (&verdict["outcome"], &verdict["reportable"]),
            (&json!(outcome), &json!(reportable)),
            "{body}"
        );
    }
}

#[test]
fn a_program_is_run_confined_and_with_its_arguments() {
    if !can_run(&[Need::Sandbox]) {
        return;
    }
    let workspace = Workspace::new();
    miscompiling(&workspace, "");
    let (secret, planted) = (
        workspace.write("secret", "x").path("secret"),
        workspace.path("planted"),
    );
    let program = format!(
        "//@ run-with: 4 five\nfn main() {{
            assert!(std::fs::read({secret:?}).is_err());
            let _ = std::fs::write({planted:?}, \"x\");
            assert_eq!(std::env::args().nth(2).unwrap(), \"five\");
        }}"
    );
    assert_eq!(checked(&workspace, &program)["outcome"], "accepted");
    assert!(!planted.exists());
}

#[test]
fn programs_not_declared_deterministic_are_compiled_at_each_level_but_not_run() {
    let workspace = Workspace::new();
    let wrapper = format!(
        "case \"$*\" in *opt-level=1*) sed -i s/false/true/ program.rs; if grep -q fragile program.rs; then {}; fi;; esac\nexec rustc \"$@\"",
        panic_with("too clever")
    );
    workspace.script("rustc", &wrapper).script(
        "make",
        "echo \"fn main() { let gone = $1_u64; println!(\\\"{}\\\", false); }\"",
    );
    workspace.write("seeds/a.rs", "fn main() { let fragile = 1; }");
    let rows = "fuzzer = [
        { name = 'unknown', kind = 'command', command = './make {seed}' },
        { name = 'vouched', kind = 'command', command = './make {seed}', deterministic = true },
        { kind = 'seeds' },
    ]";
    workspace.write("s.toml", format!("trials = 1\nbudget.programs = 1\ncorpus.source = 'seeds'\ncompiler.rustc = './rustc'\n{rows}\n{TWO_LEVELS}"));
    workspace.run("run s.toml --out out", 0);
    let records = workspace.records("out");
    assert_eq!(
        Vec::from_iter(records.iter().map(|record| &record["outcome"])),
        ["accepted", "mismatch", "ice"]
    );
    assert_eq!(
        (&records[2]["level"], &records[2]["inherited"]),
        (&json!("-Copt-level=1"), &json!(true))
    );
    let mismatch = workspace
        .list("out/findings")
        .into_iter()
        .find(|name| name.starts_with("mismatch"))
        .unwrap();
    let reduced = workspace.read(&format!("out/findings/{mismatch}/reduced.rs"));
    assert!(
        reduced.contains("false") && !reduced.contains("let"),
        "{reduced}"
    );
}

#[test]
fn levels_that_cannot_be_compared_are_refused() {
    let workspace = Workspace::new();
    for (levels, complaint) in [
        ("['-O']", "no two builds"),
        ("['0', '3']", "no flag of rustc's"),
        (
            "['-O', '-Copt-level=9']",
            "cannot build an empty program at the level `-Copt-level=9`",
        ),
    ] {
        workspace.write(
            "s.toml",
            format!("differential.levels = {levels}\n[[fuzzer]]\nkind = 'smith'"),
        );
        assert_has(&workspace.run("run s.toml --out out", 2).stderr, complaint);
        assert!(!workspace.path("out").exists());
    }
}

#[test]
fn a_failed_build_and_a_fault_at_every_level_do_not_count_as_agreement() {
    let workspace = Workspace::new();
    workspace.script("rustc", "case \"$*\" in *opt-level=2*) grep -q unlinkable program.rs && exit 1;; esac\n[ -f program.rs ] && sed -i s/wrapping_mul/wrapping_add/ program.rs\nexec rustc \"$@\"");
    workspace
        .write("p.rs", "fn main() { let unlinkable = 1; }")
        .run("generate mir --count 1 --out mir", 0);
    let said = workspace.run("check p.rs mir/000000.rs --rustc ./rustc --differential --level -Copt-level=0 --level -Copt-level=1 --level -Copt-level=2", 0).stdout;
    assert_has(&said, "p.rs: inconclusive");
    assert_has(&said, "every build against the expected checksum");
}

#[test]
fn a_mismatch_among_compilers_blames_none_of_them_and_is_identified_by_its_program() {
    let workspace = Workspace::new();
    miscompiling(&workspace, "s/false/true/");
    workspace
        .script(
            "strict",
            "grep -qs false program.rs && exit 1\nexec rustc \"$@\"",
        )
        .script(
            "make",
            "echo \"fn main() { println!(\\\"$1 {}\\\", false); }\"",
        );
    for seed in [1, 2] {
        workspace.write("s.toml", format!("seed = {seed}\ntrials = 1\nbudget.programs = 1\nfindings.reduce = false\ncompiler = [{{ rustc = './strict' }}, {{ rustc = './rustc' }}]\n\
            fuzzer = [{{ kind = 'command', command = './make {{seed}}', deterministic = true }}]\n{TWO_LEVELS}"));
        workspace.run(&format!("run s.toml --out {seed}"), 0);
    }
    let rows = &workspace.report("1")["outcomes"];
    assert_eq!(
        [
            &rows[0]["rejected"],
            &rows[1]["accepted"],
            &rows[2]["mismatch"]
        ],
        [1, 1, 1]
    );
    assert_has(
        &workspace.run("report 1 --format latex", 0).stdout,
        "inconclusive",
    );
    let finding = &json_lines(&workspace.run("findings 2 --known 1 --json", 0).stdout)[0];
    assert_eq!(finding["status"], "new");
    assert_has(
        &workspace.read(finding["report"].as_str().unwrap()),
        "./strict: rustc",
    );
}
