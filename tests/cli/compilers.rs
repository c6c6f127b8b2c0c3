//! Compilers other than rustc, which a descriptor file describes, and suites with several
//! compilers.

use serde_json::json;

use crate::support::*;

/// Writes `./mock`, a compiler that runs the shell code after `// do` in the program.
fn write_scripted_compiler(workspace: &Workspace) {
    workspace.script("mock", "[ $1 = --version ] && echo 'mock 1.2.3'\n[ -f program.rs ] && eval \"$(sed -n 's|^// do ||p' program.rs)\"\nexit 0");
}

#[test]
fn our_descriptors_tell_a_wrong_program_from_a_bug() {
    let workspace = Workspace::new();
    write_scripted_compiler(&workspace);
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
        workspace.write(
            "p.rs",
            format!("fn main() {{}}\n// do echo \"{words}\" >&2; {ending}\n"),
        );
        let printed = workspace.run(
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
    let workspace = Workspace::new();
    write_scripted_compiler(&workspace);
    let descriptor = "name = 'mock'\nexecutables = './mock'\narguments = '{program}'\n[[ending]]\noutcome = 'ICE'\nexit = 9\nstderr = 'at (?<place>\\w+)'\n";
    workspace.write(
        "mock.toml",
        format!("\u{feff}{}", descriptor.replace('\n', "\r\n")),
    );
    workspace.write(
        "seeds/a.rs",
        "fn main() {}\n// do echo at seed >&2; exit 9\n",
    );
    workspace.script(
        "make",
        "printf 'fn main() {}\\n// do echo at child >&2; exit 9\\n'",
    );
    workspace.write(
        "s.toml",
        "trials = 1\nbudget.programs = 1\ncorpus.source = 'seeds'
        fuzzer = [{ kind = 'seeds' }, { kind = 'command', command = './make {input}' }]
        [[compiler]]\n[[compiler]]\nname = 'other'\ndescriptor = 'mock.toml'",
    );
    workspace.run("run s.toml --out out", 0);
    let counts = workspace
        .trials("out")
        .into_iter()
        .map(|trial| ["accepted", "inherited_bugs", "new_bugs"].map(|key| trial[key].clone()));
    assert_eq!(Vec::from_iter(counts), [["1", "1", "0"], ["1", "0", "1"]]);
    let report = workspace.report("out");
    assert_eq!(
        find(
            &report["outcomes"],
            &[("fuzzer", json!("command")), ("compiler", json!("other"))]
        )["ice"],
        1
    );
    let finding = &json_lines(&workspace.run("findings out --json", 0).stdout)[0];
    assert_eq!(
        [&finding["signature"], &finding["compiler"]],
        ["ice: mock: child", "mock 1.2.3"]
    );
    workspace.write("mock.toml", descriptor.replace("\\w+)", "\\w+"));
    assert_has(
        &workspace.run("run s.toml --dry-run", 2).stderr,
        "mock.toml:7: this is no regular expression",
    );
}

#[test]
fn one_programs_fault_counts_once_however_many_compilers_have_it() {
    let workspace = Workspace::new();
    for (name, offset) in [("one", "0x1"), ("two", "0x2")] {
        let frames = format!("/lib/librustc_driver-0.so(+{offset})[0x9]\\n").repeat(3);
        workspace.faulty_rustc(&[(
            "deep",
            &format!("printf '{frames}thread has overflowed its stack\\n' >&2; kill -SEGV $$"),
        )]);
        std::fs::rename(workspace.path("rustc"), workspace.path(name)).unwrap();
    }
    workspace.write("s.toml", "trials = 1\nbudget.programs = 1\nfindings.reduce = false\ncompiler = [{ rustc = './one' }, { rustc = './two' }]\n[[fuzzer]]\nkind = 'command'\ncommand = 'echo fn deep() {}'").run("run s.toml --out out", 0);
    assert_has(
        workspace.records("out")[0]["other_compilers"][0]["signature"]
            .as_str()
            .unwrap(),
        "+0x2",
    );
    assert_eq!(workspace.trials("out")[0]["new_bugs"], "1");
    assert_eq!(
        json_lines(&workspace.run("findings out --json", 0).stdout)[0]["programs"],
        1
    );
}

#[test]
fn a_descriptor_that_cannot_mean_what_it_says_is_refused() {
    let workspace = Workspace::new();
    for (more, complaint) in [
        ("obj = '-o {ouput}'", "did you mean `output`"),
        ("codes = 'E[0-9]+'", "no group"),
        (
            "[[ending]]\noutcome = 'ice'\nstderr = '(?<plce>.+)'",
            "did you mean `place`",
        ),
        (
            "[[ending]]\noutcome = 'ice'\nexit = 1\nsignal = 'SIGABRT'",
            "both",
        ),
        (
            "[[ending]]\noutcome = 'rejected'\n[[ending]]\noutcome = 'ice'\nexit = 4",
            "put that one last",
        ),
    ] {
        workspace.write("p.rs", "").write(
            "d.toml",
            format!("name = 'mock'\narguments = '{{program}}'\n{more}"),
        );
        assert_has(
            &workspace.run("check p.rs --descriptor d.toml", 2).stderr,
            complaint,
        );
    }
}
