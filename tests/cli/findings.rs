//! `reduce` and `findings`.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_real_ice_is_reduced_to_what_it_needs() {
    let desk = Desk::new();
    let padding = std::fs::read_to_string(repository("benchmarks/tutorial/traits.rs")).unwrap();
    let program = format!(
        "\u{feff}{padding}\nfn odd(depth: u8) -> u8 {{\n    if depth > 1 {{ break rust; }}\n    depth\n}}\n"
    );
    desk.write("big.rs", program.replace('\n', "\r\n"));
    let small = desk.run("reduce big.rs --jobs 1", 0).stdout;
    assert_eq!(small, desk.run("reduce big.rs --jobs 3", 0).stdout);
    assert!(small.len() < 40, "{small}");
    let verdicts = json_lines(
        &desk
            .write("small.rs", &small)
            .run("check big.rs small.rs --json", 0)
            .stdout,
    );
    assert_eq!(
        (&verdicts[1]["outcome"], &verdicts[1]["signature"]),
        (&json!("ice"), &verdicts[0]["signature"])
    );
    assert_has(
        &desk
            .write("fine.rs", "fn main() {}")
            .run("reduce fine.rs", 1)
            .stderr,
        "no signature",
    );
}

#[test]
fn reduction_does_not_slip_to_another_signature() {
    let desk = Desk::new();
    desk.faulty_rustc(&[
        ("first", &panic_with("the one")),
        ("fn", &panic_with("any function")),
    ]);
    desk.write(
        "p.rs",
        "//@ compile-flags: -O\nfn other() {}\nfn main() { let x = first(1, 2); }\n",
    );
    assert_eq!(
        desk.run("reduce p.rs --rustc ./rustc", 0)
            .stdout
            .replace([' ', '\n'], ""),
        "fnmain(){first;}"
    );
}

/// A run in which a command finds two signatures.
fn found(desk: &Desk, out: &str) {
    desk.faulty_rustc(&[
        ("alpha", &panic_with("an old fault")),
        ("omega", &panic_with("a fresh fault")),
    ]);
    desk.script("make", "[ $(($1 % 2)) = 0 ] && word=alpha || word=omega
        printf '#![feature(never_type)]\\nfn padding() {}\\nfn main() { %s(\"```\", %s); }\\n' $word $1");
    desk.write("s.toml", "trials = 1\nbudget.programs = 8\ncompiler.rustc = './rustc'\n[[fuzzer]]\nkind = 'command'\ncommand = './make {seed}'");
    desk.run(&format!("run s.toml --out {out}"), 0);
}

/// The old fault, then the fresh one.
fn listed(desk: &Desk, flags: &str) -> [Value; 2] {
    let mut findings = json_lines(&desk.run(&format!("findings out --json {flags}"), 0).stdout);
    findings.sort_by_key(|finding| finding["signature"].as_str().unwrap().contains("fresh"));
    findings.try_into().unwrap()
}

#[test]
fn each_finding_has_a_report_whose_code_shows_it() {
    let desk = Desk::new();
    found(&desk, "out");
    let version = expect(std::process::Command::new("rustc").arg("-vV"), 0).stdout;
    for finding in listed(&desk, "") {
        let report = desk.read(finding["report"].as_str().unwrap());
        for part in [
            "### Code",
            "### Meta",
            "### Error output",
            "rustc program.rs",
            "panicked at",
            version.trim(),
        ] {
            assert_has(&report, part);
        }
        let code = report
            .split("```rust\n")
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap();
        assert!(!code.contains("padding"), "{code}");
        let again = desk
            .write("again.rs", code)
            .run("check again.rs --rustc ./rustc --json", 0);
        assert_eq!(
            json_lines(&again.stdout)[0]["signature"],
            finding["signature"]
        );
    }
    assert_has(
        &desk.run("findings out", 0).stdout,
        "Signatures by feature gate",
    );
    assert_eq!(
        desk.run(
            &format!("findings {:?} --json", repository("results/reference")),
            0
        )
        .stdout,
        ""
    );
}

#[test]
fn replays_tell_where_a_fault_begins_and_whether_it_has_ended() {
    let desk = Desk::new();
    found(&desk, "out");
    for (release, word, message) in [
        ("1.9.0", "nothing", ""),
        ("1.60.0", "alpha", "worded otherwise"),
        ("1.200.0", "omega", "a fresh fault"),
    ] {
        let body = format!(
            "[ $1 = -vV ] && echo 'rustc {release} (0 2020-01-01)'\nif grep -qs {word} program.rs; then {}; fi",
            panic_with(message)
        );
        desk.script(&format!("old/{release}"), &body);
    }
    let [old, fresh] = listed(&desk, "--replay old/1.200.0,old/1.9.0 --replay old/1.60.0");
    assert_eq!(
        [&old["first_affected"], &old["fixed_in"]],
        ["1.60.0", "1.200.0"]
    );
    assert_eq!(
        (&fresh["first_affected"], &fresh["still_there"]),
        (
            &json!(fresh["compiler"].as_str().unwrap().split(' ').nth(1)),
            &json!(true)
        )
    );
    let tables = desk.run("findings out", 0).stdout;
    assert_has(&tables, "fixed in 1.200.0");
    assert_has(&tables, "another ice");
    assert_has(&desk.run("findings out --replay 0.0.1", 2).stderr, "0.0.1");
}

#[test]
fn known_crashes_and_earlier_runs_tell_what_is_really_new() {
    let desk = Desk::new();
    found(&desk, "out");
    desk.write(
        "tests/crashes/123.rs",
        "//@ known-bug: #123\nfn alpha() {}\n",
    );
    let [old, fresh] = listed(&desk, "--known tests/crashes --rustc ./rustc");
    assert_eq!(
        [&old["status"], &old["known_as"][0], &fresh["status"]],
        ["known", "crashes/123.rs", "new"]
    );
    found(&desk, "earlier");
    assert_eq!(listed(&desk, "--known earlier")[1]["status"], "known");
    assert_has(
        &desk.run("findings out --known tmp", 2).stderr,
        "holds no program",
    );
}

#[test]
fn a_compiler_that_cannot_try_the_program_has_fixed_nothing() {
    let desk = Desk::new();
    desk.faulty_rustc(&[("alpha", &panic_with("boom"))])
        .write("p.rs", "//@ compile-flags: -Zpolonius\nfn alpha() {}");
    desk.write("s.toml", "trials = 1\nbudget.programs = 1\ncompiler.rustc = './rustc'\n[[fuzzer]]\nkind = 'command'\ncommand = 'cat p.rs'").run("run s.toml --out out", 0);
    desk.script("fussy", "[ $1 = -vV ] && echo 'rustc 1.200.0'\ncase \"$*\" in *polonius*) echo 'error: unknown option' >&2; exit 1; esac");
    let now = |toolchains: &str| {
        let finding = json_lines(
            &desk
                .run(&format!("findings out --json --replay {toolchains}"), 0)
                .stdout,
        )
        .remove(0);
        (
            finding["still_there"].as_bool(),
            finding["fixed_in"].is_string(),
        )
    };
    assert_eq!(now("./rustc,"), (Some(true), false));
    assert_eq!(now("./fussy"), (None, false));
    // Another build, with the same version as the run's.
    assert_eq!(now("rustc"), (Some(false), true));
}

#[test]
fn a_fault_in_valid_code_can_be_kept_so() {
    let desk = Desk::new();
    desk.faulty_rustc(&[(
        "': culprit'",
        &format!("rustc \"$@\"; {}", panic_with("boom")),
    )]);
    for (flag, outcome) in [("--keep-valid", "accepted"), ("", "rejected")] {
        desk.write("p.rs", "struct Gone;\ntype Needed = u8;\nfn other(_: Needed) { let _: culprit; }\nstruct culprit;");
        let small = desk
            .run(&format!("reduce p.rs --rustc ./rustc {flag}"), 0)
            .stdout;
        assert!(!small.contains("Gone"), "{small}");
        assert_has(
            &desk
                .write("small.rs", small)
                .run("check small.rs", 0)
                .stdout,
            outcome,
        );
    }
}
