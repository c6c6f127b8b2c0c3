//! `check`: the outcome, error codes and signature that a program gets on the real rustc.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::llvm::files_in;
use crate::support::*;

fn check(workspace: &Workspace, program: &str, flags: &str) -> Value {
    workspace.write("a program.rs", program);
    json_lines(
        &workspace
            .run(&format!("check 'a program.rs' --json {flags}"), 0)
            .stdout,
    )
    .remove(0)
}

#[test]
fn outcomes_and_codes_are_rustcs() {
    let workspace = Workspace::new();
    for (program, outcome, codes) in [
        ("fn main() {}", "accepted", json!([])),
        ("pub async fn library() {}", "accepted", json!([])),
        ("#[cfg(any())] fn main() {}", "accepted", json!([])),
        (
            "fn f<T>() { const { panic!() } }\nmacro_rules! m { () => { fn main() { f::<u8>() } } }\nm!();",
            "rejected",
            json!(["E0080"]),
        ),
        (
            "\u{feff}//@ edition:2015\r\nfn main() { let async = 1; }\r\n",
            "accepted",
            json!([]),
        ),
        (
            "#![feature(never_type)]\nfn main() { let _: Option<!> = None; }",
            "accepted",
            json!([]),
        ),
        (
            "#![crate_type = \"proc-macro\"] extern crate proc_macro; use proc_macro::*;\n#[proc_macro] pub fn m(t: TokenStream) -> TokenStream { t }",
            "accepted",
            json!([]),
        ),
        (
            "fn main() { let _: u8 = \"\"; missing(); also(); }",
            "rejected",
            json!(["E0308", "E0425"]),
        ),
        (
            "#![deny(unused)] fn main() { let x = 1; }",
            "rejected",
            json!([]),
        ),
        (
            "compile_error!(\"\\nerror[E0001]: x\\nerror: internal compiler error: y\");",
            "rejected",
            json!([]),
        ),
        (
            "//@ revisions: good bad\n#[cfg(bad)] const X: u8 = ();",
            "rejected",
            json!(["E0308"]),
        ),
    ] {
        let verdict = check(&workspace, program, "");
        assert_eq!(
            (&verdict["outcome"], &verdict["codes"]),
            (&json!(outcome), &codes),
            "{program}"
        );
        assert_eq!(
            (&verdict["signature"], &verdict["reportable"]),
            (&Value::Null, &json!(false))
        );
    }
    assert!(workspace.list("tmp").is_empty());
}

#[test]
fn code_is_generated_by_default() {
    let (workspace, program) = (
        Workspace::new(),
        "fn f<T>() { const { assert!(size_of::<T>() == 0) } }\nfn main() { f::<u8>() }",
    );
    assert_eq!(check(&workspace, program, "")["outcome"], "rejected");
    assert_eq!(
        check(&workspace, program, "--emit metadata")["outcome"],
        "accepted"
    );
    let unlinkable = "extern \"C\" { fn nowhere(); }\nfn main() { unsafe { nowhere() } }";
    assert_eq!(check(&workspace, unlinkable, "")["outcome"], "accepted");
    assert_eq!(
        check(&workspace, unlinkable, "--emit link")["outcome"],
        "rejected"
    );
    assert_eq!(
        check(&workspace, "fn main() {}", "--emit link")["outcome"],
        "accepted"
    );
}

#[test]
fn a_real_ice_keeps_its_signature_under_other_names() {
    let workspace = Workspace::new();
    let first = check(&workspace, "fn main() { break rust; }", "");
    let second = check(&workspace, "\n\nfn elsewhere(n: u8) { break rust; }", "");
    assert_eq!(
        (&first["outcome"], &first["reportable"]),
        (&json!("ice"), &json!(false))
    );
    assert_has(
        first["signature"].as_str().unwrap(),
        "compiler/rustc_hir_typeck/",
    );
    assert_eq!(first["signature"], second["signature"]);
    assert_eq!(workspace.list(""), ["a program.rs", "tmp"]);
}

#[test]
fn a_real_stack_overflow_is_a_crash() {
    let program = format!(
        "type Deep = {}u8{};",
        "(".repeat(100_000),
        ",)".repeat(100_000)
    );
    let verdict = check(&Workspace::new(), &program, "");
    assert_eq!(verdict["outcome"], "crash");
    assert_has(verdict["signature"].as_str().unwrap(), "stack overflow");
}

fn fault_case(name: &str) -> String {
    std::fs::read_to_string(repository("tests/fault-cases").join(name)).unwrap()
}

#[test]
fn two_bugs_with_one_message_have_two_signatures() {
    let workspace = Workspace::new();
    let [a, b] =
        ["broken-mir-a.rs", "broken-mir-b.rs"].map(|name| check(&workspace, &fault_case(name), ""));
    assert_ne!(a["signature"], b["signature"]);
    assert_has(b["signature"].as_str().unwrap(), "call dest mismatch");
    // Stored runs have this signature for both.
    let old = "ice: compiler/rustc_borrowck/src/type_check/mod.rs: broken MIR in _";
    assert_eq!([&a["signature_v1"], &b["signature_v1"]], [old, old]);
}

#[test]
fn the_papers_compiler_has_a_signature_for_each_delayed_bug_and_one_for_an_overflow() {
    if !can_run(&[Need::PaperRustc]) {
        return;
    }
    let (workspace, rustc) = (Workspace::new(), std::env::var("RUSTC_1_73").unwrap());
    let signature = |program: &str| {
        check(&workspace, program, &format!("--rustc '{rustc}'"))["signature"].to_string()
    };
    // The places are those that rustc prints after "delayed at".
    assert_has(
        &signature(&fault_case("delayed-a.rs")),
        "region_infer/opaque_types.rs:95: opaque type",
    );
    assert_has(
        &signature(&fault_case("delayed-b.rs")),
        "ty/opaque_types.rs:187: TyKind::Error",
    );
    let deep = format!("{}u8{}", "Vec<".repeat(6000), ">".repeat(6000));
    let places = [
        "type A = @;",
        "fn f(_: @) {}",
        "struct S { a: @ }",
        "fn f() { let _: @; }",
        "impl T for @ {}",
        "mod m { trait T { fn f() -> @; } }",
    ];
    let signatures = places.map(|place| signature(&place.replace('@', &deep)));
    assert_has(&signatures[0], "crash: stack overflow in ");
    assert_eq!(signatures, [&*signatures[0]; 6]);
}

#[test]
fn hangs_in_one_pass_are_told_apart_by_their_stacks() {
    let workspace = Workspace::new();
    let spin = "#![allow(long_running_const_eval)]\nconst SPIN: () = loop {};";
    // Each level of nesting doubles the trait solver's work.
    let doubling = format!(
        "struct Z; struct S<T>(T); trait B<P> {{}} impl<P> B<P> for Z {{}}
        impl<T: B<Option<P>> + B<Box<P>>, P> B<P> for S<T> {{}}
        fn need<T: B<u8>>() {{}} fn main() {{ need::<{}Z{}>() }}",
        "S<".repeat(40),
        ">".repeat(40)
    );
    let [spin, doubling] =
        [spin, &doubling].map(|program| check(&workspace, program, "--timeout 1s"));
    for verdict in [&spin, &doubling] {
        assert_has(
            verdict["signature"].as_str().unwrap(),
            "hang: type_check_crate",
        );
    }
    assert_eq!(
        [&spin["reportable"], &doubling["reportable"]],
        [false, true]
    );
    if cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        assert_has(
            spin["signature"].as_str().unwrap(),
            "in rustc_const_eval [eval_to_allocation_raw]",
        );
        assert_has(
            doubling["signature"].as_str().unwrap(),
            "[evaluate_obligation]",
        );
    }
}

#[test]
fn a_hang_that_allocates_has_one_signature_whichever_limit_ends_it() {
    let (workspace, program) = (Workspace::new(), fault_case("growing-macro.rs"));
    let [timed, capped] = [
        "--timeout 1s --memory 16GiB",
        "--timeout 120s --memory 1GiB",
    ]
    .map(|limits| check(&workspace, &program, limits));
    assert_eq!(
        [&timed["outcome"], &capped["outcome"]],
        ["hang", "out-of-memory"]
    );
    assert_eq!([&timed["reportable"], &capped["reportable"]], [true, true]);
    assert_eq!(timed["signature"], capped["signature"]);
    assert_has(capped["signature"].as_str().unwrap(), "hang: expand_crate");
}

#[test]
fn the_stacks_of_many_threads_are_no_huge_array() {
    let workspace = Workspace::new();
    workspace.write("p.rs", fault_case("growing-macro.rs"));
    let suite = "trials = 1\nbudget.programs = 1\nfindings.reduce = false\n\
        compiler = { flags = ['-Zthreads=16'], timeout = '500ms' }\n\
        [[fuzzer]]\nkind = 'command'\ncommand = 'cat p.rs'";
    workspace
        .write("s.toml", suite)
        .run("run s.toml --out out", 0);
    let record = &workspace.records("out")[0];
    assert_eq!(
        (&record["outcome"], &record["reportable"]),
        (&json!("hang"), &json!(true))
    );
}

#[test]
fn a_huge_array_is_no_bug() {
    let workspace = Workspace::new();
    let program = "fn main() { std::hint::black_box::<&'static [u32]>(&[5; 200_000_000]); }";
    let capped = check(&workspace, program, "--memory 2GiB --timeout 120s");
    assert_eq!(
        (&capped["outcome"], &capped["signature"]),
        (&json!("out-of-memory"), &Value::Null)
    );
    let timed = check(&workspace, program, "--timeout 200ms");
    assert_eq!(
        (&timed["outcome"], &timed["reportable"]),
        (&json!("hang"), &json!(false))
    );
}

#[test]
fn a_timeout_that_does_not_recur_is_no_hang() {
    let workspace = Workspace::new();
    let once = workspace.path("once");
    workspace.faulty_rustc(&[("slow", &format!("mkdir '{}' && sleep 600", once.display()))]);
    assert_eq!(
        check(
            &workspace,
            "fn slow() {}",
            "--rustc ./rustc --timeout 2s --confinement none"
        )["outcome"],
        "accepted"
    );
    assert!(once.exists());
}

#[test]
fn the_compilers_own_lint_says_which_features_are_internal() {
    let workspace = Workspace::new();
    workspace.faulty_rustc(&[("boom", &panic_with("boom"))]);
    let reportable = |feature: &str| {
        let program =
            format!("#![allow(internal_features)]\n#![feature({feature})]\nfn boom() {{}}");
        check(&workspace, &program, "--rustc ./rustc")["reportable"].clone()
    };
    assert_eq!(reportable("never_type"), true);
    assert_eq!(reportable("fmt_internals"), false);
    assert_eq!(reportable("allow_internal_unstable"), false);
}

#[test]
fn what_cannot_be_judged_is_bad_input_and_never_a_verdict() {
    let workspace = Workspace::new();
    workspace
        .write("good.rs", "fn main() {}")
        .write("latin1.rs", b"\n// caf\xe9");
    let printed = workspace.run("check absent.rs latin1.rs good.rs", 2);
    assert_eq!(printed.stdout, "good.rs: accepted\n");
    assert_has(&printed.stderr, "absent.rs");
    assert_has(&printed.stderr, "latin1.rs:2");
    assert_has(
        &workspace.run("check good.rs --rustc ./nothing", 2).stderr,
        "cannot find the compiler",
    );
    assert_has(
        &workspace.run("check good.rs --memory 20MiB", 2).stderr,
        "Raise `memory`",
    );
}

/// tests/oracle-cases/expected.tsv gives the answer for each program, and the reason for it.
#[test]
fn the_oracle_cases_get_their_expected_answers() {
    let cases = repository("tests/oracle-cases");
    let table = std::fs::read_to_string(cases.join("expected.tsv")).unwrap();
    let rows = table.lines().skip(1);
    let rows = Vec::from_iter(rows.map(|line| Vec::from_iter(line.split('\t'))));
    let mut listed = Vec::from_iter(rows.iter().map(|row| cases.join(row[0])));
    listed.push(cases.join("expected.tsv"));
    listed.sort();
    assert_eq!(listed, files_in(&cases), "each program must have one row");
    assert!(!rows.is_empty());
    let workspace = Workspace::new();
    for row in rows {
        let timeout = if row[1] == "hang" { "2s" } else { "120s" };
        let printed = expect(
            workspace
                .command(&format!("check --json --timeout {timeout}"))
                .arg(cases.join(row[0])),
            0,
        );
        let verdict = json_lines(&printed.stdout).remove(0);
        assert_eq!(
            (
                verdict["outcome"].as_str().unwrap(),
                &*verdict["reportable"].to_string()
            ),
            (row[1], row[2]),
            "{}",
            row[0]
        );
    }
}

#[test]
fn the_embedded_seeds_compile_unless_they_are_named_as_failing() {
    let (workspace, corpus) = (Workspace::new(), repository("benchmarks/corpus"));
    let files: Vec<_> = corpus
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    let verdicts = json_lines(&expect(workspace.command("check --json").args(&files), 0).stdout);
    assert!(verdicts.len() >= 80);
    for verdict in verdicts {
        let file = verdict["file"].as_str().unwrap();
        assert_eq!(
            verdict["outcome"],
            if file.ends_with("-fail.rs") {
                "rejected"
            } else {
                "accepted"
            },
            "{file}"
        );
    }
}

#[test]
fn a_findings_command_line_shows_the_fault_again() {
    let workspace = Workspace::new();
    workspace.script(
        "fuzz",
        "printf '//@ edition:2018\\nfn f%s() { break rust; }' $1",
    );
    workspace.write("suite.toml", "trials = 1\nbudget.programs = 2\ncorpus.sample = 1\n[[fuzzer]]\nkind = 'command'\ncommand = './fuzz {seed}'");
    workspace.run("run suite.toml --out out", 0);
    let [finding] = &workspace.list("out/findings")[..] else {
        panic!("one signature expected")
    };
    let folder = Path::new("out/findings").join(finding);
    let again = expect(
        Command::new("sh")
            .arg("command.txt")
            .current_dir(workspace.path("").join(&folder)),
        101,
    );
    for stderr in [
        again.stderr,
        workspace.read(folder.join("stderr.txt").to_str().unwrap()),
    ] {
        assert_has(
            &stderr,
            "error: internal compiler error: It looks like you're trying to break rust",
        );
        assert_has(&stderr, "program.rs:2:");
    }
}
