//! Descriptors, and suites with several compilers.

use serde_json::json;

use crate::support::*;

/// `./mock`, which runs the shell code in the comment that ends a program.
fn obedient(desk: &Desk) {
    desk.script("mock", "[ $1 = --version ] && echo 'mock 1.2.3'\n[ -f program.rs ] && eval \"$(sed -n 's|^// do ||p' program.rs)\"\nexit 0");
}

#[test]
fn our_descriptors_tell_a_wrong_program_from_a_bug() {
    let desk = Desk::new();
    obedient(&desk);
    let abort = "kill -ABRT $$";
    for (descriptor, words, ending, outcome, signature) in [
        (
            "mrustc",
            "program.rs:1:4 error:0: Unexpected token BUG: x:1:",
            abort,
            "rejected",
            "",
        ),
        (
            "mrustc",
            "program.rs:2:1 BUG: src/mir/check.cpp:71: Type Foo",
            abort,
            "ice",
            "src/mir/check.cpp:71",
        ),
        (
            "mrustc",
            "program.rs:2:1 BUG: ASSERT FAIL: src/a.cpp:9:x > 1: no",
            abort,
            "ice",
            "src/a.cpp:9",
        ),
        (
            "mrustc",
            "terminate called after throwing an instance of 'CompileError::Generic'",
            abort,
            "rejected",
            "",
        ),
        ("mrustc", "", "kill -SEGV $$", "crash", "SIGSEGV"),
        (
            "gccrs",
            "program.rs:1:1: error: internal compiler error: quoted",
            "exit 1",
            "rejected",
            "",
        ),
        (
            "gccrs",
            "crab1: internal compiler error: in visit, at rust/a.cc:12",
            "exit 4",
            "ice",
            "visit, at rust/a.cc",
        ),
        (
            "gccrs",
            "crab1: internal compiler error: Segmentation fault",
            "exit 4",
            "ice",
            "Segmentation fault",
        ),
        (
            "gccrs",
            "program.rs:1:1: warning: unused",
            "exit 0",
            "accepted",
            "",
        ),
    ] {
        desk.write(
            "p.rs",
            format!("fn main() {{}}\n// do echo \"{words}\" >&2; {ending}\n"),
        );
        let printed = desk.run(
            &format!("check p.rs --json --rustc ./mock --descriptor {descriptor}"),
            0,
        );
        let verdict = &json_lines(&printed.stdout)[0];
        let signature =
            (!signature.is_empty()).then(|| format!("{outcome}: {descriptor}: {signature}"));
        assert_eq!(
            (&verdict["outcome"], &verdict["signature"]),
            (&json!(outcome), &json!(signature)),
            "{words}"
        );
    }
}

#[test]
fn each_compiler_of_a_suite_judges_each_program() {
    let desk = Desk::new();
    obedient(&desk);
    let descriptor = "name = 'mock'\nexecutables = './mock'\narguments = '{program}'\n[[ending]]\noutcome = 'ICE'\nexit = 9\nstderr = 'at (?<place>\\w+)'\n";
    desk.write(
        "mock.toml",
        format!("\u{feff}{}", descriptor.replace('\n', "\r\n")),
    );
    desk.write(
        "seeds/a.rs",
        "fn main() {}\n// do echo at seed >&2; exit 9\n",
    );
    desk.script(
        "make",
        "printf 'fn main() {}\\n// do echo at child >&2; exit 9\\n'",
    );
    desk.write(
        "s.toml",
        "trials = 1\nbudget.programs = 1\ncorpus.source = 'seeds'
        fuzzer = [{ kind = 'seeds' }, { kind = 'command', command = './make {input}' }]
        [[compiler]]\n[[compiler]]\nname = 'other'\ndescriptor = 'mock.toml'",
    );
    desk.run("run s.toml --out out", 0);
    let counts = desk
        .trials("out")
        .into_iter()
        .map(|trial| ["accepted", "inherited_bugs", "new_bugs"].map(|key| trial[key].clone()));
    assert_eq!(Vec::from_iter(counts), [["1", "1", "0"], ["1", "0", "1"]]);
    let report = desk.report("out");
    assert_eq!(
        find(
            &report["outcomes"],
            &[("fuzzer", json!("command")), ("compiler", json!("other"))]
        )["ice"],
        1
    );
    let finding = &json_lines(&desk.run("findings out --json", 0).stdout)[0];
    assert_eq!(
        [&finding["signature"], &finding["compiler"]],
        ["ice: mock: child", "mock 1.2.3"]
    );
    desk.write("mock.toml", descriptor.replace("\\w+)", "\\w+"));
    assert_has(
        &desk.run("run s.toml --dry-run", 2).stderr,
        "mock.toml:7: this is no regular expression",
    );
}
