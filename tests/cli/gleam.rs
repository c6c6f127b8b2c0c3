//! Gleam's oracle and reducer, on Gleam 1.14.0. The faults here are real ones of that release.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Need, Workspace, assert_has, can_run, can_run_part, expect, json_lines};

pub const OR_IN_A_GUARD: &str = "pub fn main() { echo case 0 { 1 if False || True -> 5 _ -> 2 } }";
pub const BAD_JAVASCRIPT: &str = "pub fn main() { case <<>> { <<\"\">> -> 0 _ -> 1 } }";
pub const PANIC: &str =
    "pub type T { T(a: Int, Int) }\npub fn main() { let t = T(1, 2) T(..t, a: 2) }";
const BAD_ERLANG: &str = "pub fn record_info(a, b) { a + b }\npub fn main() { 0 }";
const TRAP: &str = "pub fn main() { assert 0 <= case 0 { 1 -> 1 _ -> 2 } }";

fn check(workspace: &Workspace, flags: &str, programs: &[&str]) -> Vec<Value> {
    let mut line = format!("check --json {flags}");
    for (index, program) in programs.iter().enumerate() {
        workspace.write(&format!("{index}.gleam"), program);
        line += &format!(" {index}.gleam");
    }
    json_lines(&workspace.run(&line, 0).stdout)
}

fn outcomes(verdicts: &[Value]) -> Vec<&str> {
    verdicts
        .iter()
        .map(|verdict| verdict["outcome"].as_str().unwrap())
        .collect()
}

/// Whether `gleam run` succeeds on Erlang and on JavaScript, with the last line of each one's stderr.
fn gleam_run(workspace: &Workspace, program: &str) -> [(bool, String); 2] {
    workspace
        .write(
            "project/gleam.toml",
            "name = \"program\"\nversion = \"1.0.0\"\n",
        )
        .write("project/src/program.gleam", program);
    ["erlang", "javascript"].map(|target| {
        let mut command = Command::new("gleam");
        let output = command
            .args(["run", "--target", target])
            .current_dir(workspace.path("project"))
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        (
            output.status.success(),
            stderr.lines().last().unwrap_or_default().to_owned(),
        )
    })
}

#[test]
fn a_file_is_accepted_rejected_or_a_fault_without_being_run() {
    if !can_run(&[Need::Gleam]) {
        return;
    }
    let workspace = Workspace::new();
    let programs = [
        "\u{feff}pub fn main() {\r\n  main()\r\n}\r\n",
        "@external(javascript, \"./gone.mjs\", \"f\")\npub fn f() -> Int { 1 }",
        OR_IN_A_GUARD,
        "pub fn main() { 1 + \"Panic: a.rs:1\" }",
        PANIC,
        BAD_JAVASCRIPT,
        BAD_ERLANG,
    ];
    let verdicts = check(&workspace, "", &programs);
    assert_eq!(
        outcomes(&verdicts),
        [
            "accepted",
            "accepted",
            "accepted",
            "rejected",
            "ice",
            "unloadable",
            "unloadable"
        ]
    );
    assert_eq!(verdicts[3]["codes"], json!(["type-mismatch"]));
    assert!(
        verdicts[4]["signature"]
            .as_str()
            .unwrap()
            .starts_with("ice: compiler-core/src/type_/expression.rs:")
    );
    assert_has(
        verdicts[5]["signature"].as_str().unwrap(),
        "SyntaxError with JavaScript",
    );
    assert_has(
        verdicts[6]["signature"].as_str().unwrap(),
        "already defined with Erlang",
    );
    assert_eq!(
        gleam_run(&workspace, BAD_JAVASCRIPT).map(|(succeeds, _)| succeeds),
        [true, false]
    );
    assert_eq!(
        gleam_run(&workspace, BAD_ERLANG).map(|(succeeds, _)| succeeds),
        [false, true]
    );

    workspace
        .write("a.rs", "fn main() {}")
        .write("B.GLEAM", "pub fn main() { Nil }");
    assert_eq!(
        workspace.run("check a.rs B.GLEAM", 0).stdout,
        "a.rs: accepted\nB.GLEAM: accepted\n"
    );
}

#[test]
fn spelling_and_differences_by_design_are_no_mismatch() {
    if !can_run(&[Need::Gleam]) {
        return;
    }
    let workspace = Workspace::new();
    let spelled_differently = "pub type R { R(a: Int, b: String) Empty }
        pub fn main() { echo #(1.0, 1.0e300, <<104, 105>>, <<>>, R(1, \"x\\n\"), #(Empty, 1), [32.0], R) as \"two\\nlines\" }";
    let [(_, erlang), (_, javascript)] = gleam_run(&workspace, spelled_differently);
    assert_ne!(erlang, javascript);
    let programs = [
        spelled_differently,
        "pub fn not_main() { 1 }",
        "fn f(n) { case n { 0 -> 1 _ -> n * f(n - 1) } }\npub fn main() { echo f(30) % 1009 }",
        "pub fn main() { let zero = 0.0 echo zero == zero *. -1.0 }",
        "pub fn main() { echo 1.0e308 *. 10.0 }",
        "fn f(n) { case n { 0 -> fn() { n } _ -> f(n - 1) } }\npub fn main() { echo f(1) == f(2) }",
        "pub fn main() { case 0 { _ if 0.0 *. -1.0 == 0.0 -> echo 1 _ -> echo 2 } }",
        "pub fn main() { let x = 1.0e308 echo case 0 { _ if x *. 10.0 >. 1.0 -> 1 _ -> 2 } }",
        "pub fn main() { let x = 94906267 echo case 0 { _ if x * x % 2 == 0 -> 1 _ -> 2 } }",
        "fn fib(n, a, b) { case n { 0 -> a _ -> fib(n - 1, b, a + b) } }\npub fn main() { echo fib(100, 0, 1) }",
        "// a\r@external(erlang, \"erlang\", \"halt\")\nfn f() -> Int { 1 }\npub fn main() { echo f() }",
        "pub fn main() { panic }",
        "pub fn main() { main() }",
        "pub fn main() { echo 1 }",
    ];
    let verdicts = check(
        &workspace,
        "--differential --run-timeout 300ms --jobs 1",
        &programs,
    );
    assert_eq!(
        outcomes(&verdicts),
        [&["accepted"; 2][..], &["inconclusive"; 11], &["accepted"]].concat()
    );
}

#[test]
fn targets_that_disagree_are_a_mismatch_or_one_sided() {
    if !can_run(&[Need::Gleam]) {
        return;
    }
    let workspace = Workspace::new();
    let deep = "fn depth(n) { case n { 0 -> 0 _ -> 1 + depth(n - 1) } }\npub fn main() { echo depth(200_000) }";
    let verdicts = check(&workspace, "--differential", &[OR_IN_A_GUARD, TRAP, deep]);
    let found = Vec::from_iter(verdicts.iter().map(|own| {
        (
            own["signature"].as_str().unwrap(),
            own["reportable"] == true,
        )
    }));
    assert_eq!(
        found,
        [
            ("mismatch: `||` in a guard", true),
            ("one-sided: ReferenceError with JavaScript: assert", true),
            ("one-sided: out of stack with JavaScript", false)
        ]
    );
    assert_eq!(
        gleam_run(&workspace, OR_IN_A_GUARD),
        [(true, "2".into()), (true, "5".into())]
    );
    assert_eq!(
        gleam_run(&workspace, TRAP).map(|(succeeds, _)| succeeds),
        [true, false]
    );
    if can_run_part("bubblewrap", &[Need::Bubblewrap]) {
        assert_eq!(
            outcomes(&check(
                &workspace,
                "--differential --confinement bubblewrap",
                &[OR_IN_A_GUARD]
            )),
            ["mismatch"]
        );
    }
}

#[test]
fn programs_with_one_bug_reduce_to_one_signature() {
    if !can_run(&[Need::Gleam]) {
        return;
    }
    let workspace = Workspace::new();
    let dressed_up = r#"
        pub type Account { Account(owner: String, balance: Int) }
        const limit = 10
        fn with(value: a, then next: fn(a) -> b) -> b { next(value) }
        fn rate(of account: Account, when flags: #(Bool, Bool)) -> Result(String, List(Int)) {
          case account, <<account.balance:16>> {
            Account(owner: "bank" <> _, ..), <<_, _>> if flags.0 || limit > 3 -> Ok("special")
            Account(balance:, ..), _ -> Error([balance, ..[limit]])
          }
        }
        pub fn main() {
          echo "before"
          use account <- with(Account("ann", 2 * 21))
          let account = Account(..account, balance: account.balance + 1)
          echo #(False, True) |> rate(account, _)
        }"#;
    let leak = "pub fn main() { let a = 1 case 2 { a -> 0 } echo a }";
    let leak_that_traps = "fn f() { 0 }\npub fn main() { case 1 { f -> 0 } f() }";
    let verdicts = check(
        &workspace,
        "--differential",
        &[dressed_up, OR_IN_A_GUARD, leak, leak_that_traps],
    );
    assert_eq!(
        outcomes(&verdicts),
        ["mismatch", "mismatch", "mismatch", "one-sided"]
    );
    let signatures = Vec::from_iter(verdicts.iter().map(|verdict| &verdict["signature"]));
    assert!(
        signatures[0] == signatures[1]
            && signatures[1] != signatures[2]
            && signatures[2] == signatures[3],
        "{signatures:?}"
    );

    let reduced = workspace.run("reduce --differential 0.gleam", 0).stdout;
    assert!(reduced.lines().count() <= 7, "{reduced}");
    assert_eq!(
        workspace
            .run("reduce --differential --mode fresh 0.gleam", 0)
            .stdout,
        reduced
    );
    let [erlang, javascript] = gleam_run(&workspace, &reduced);
    assert!(
        erlang.0 && javascript.0 && erlang.1 != javascript.1,
        "{reduced}"
    );
    assert_has(
        &workspace.run("reduce 0.gleam", 1).stderr,
        "give --differential",
    );

    workspace.write(
        "panic.gleam",
        format!("fn unrelated() {{ [1, 2] }}\n{PANIC}"),
    );
    let reduced = workspace.run("reduce panic.gleam", 0).stdout;
    assert!(
        !reduced.contains("[1, 2]") && reduced.contains(".."),
        "{reduced}"
    );
}

#[test]
fn a_compiler_that_hangs_or_crashes_is_a_finding() {
    if !can_run(&[Need::Gleam]) {
        return;
    }
    let (workspace, real) = (Workspace::new(), which::which("gleam").unwrap());
    let faults = "grep -qs hangs src/*.gleam && exec sleep 100\ngrep -qs crashes src/*.gleam && kill -SEGV $$";
    workspace.script("gleam", &format!("{faults}\nexec {real:?} \"$@\""));
    let flags = format!("--gleam ./gleam --readable {real:?} --timeout 500ms");
    let verdicts = check(
        &workspace,
        &flags,
        &[
            "pub fn hangs() { 1 }",
            "pub fn crashes() { 1 }",
            "pub fn f() { 1 }",
        ],
    );
    assert_eq!(outcomes(&verdicts), ["hang", "crash", "accepted"]);
    assert_eq!(verdicts[0]["signature"], "hang: gleam");
}

#[test]
fn only_gleam_programs_need_its_tools() {
    let workspace = Workspace::new();
    workspace
        .write("a.rs", "fn main() {}")
        .write("a.gleam", "pub fn main() { <<1>> }");
    let cure = "conda-forge gleam=1.14.0 erlang nodejs";
    assert_has(
        &workspace.run("check a.gleam --gleam ./none", 2).stderr,
        cure,
    );
    assert_eq!(
        workspace.run("check a.rs --gleam ./none", 0).stdout,
        "a.rs: accepted\n"
    );
    let items = json_lines(&workspace.run("doctor --json --gleam ./none", 0).stdout);
    let gleam = items.iter().find(|item| item["name"] == "gleam").unwrap();
    assert!(gleam["ok"] == false && gleam["detail"].as_str().unwrap().contains(cure));
    let holes = expect(workspace.command("holes a.gleam --json").env("PATH", ""), 0);
    assert_eq!(
        json_lines(&holes.stdout)[2],
        json!({ "kind": "angle", "start": 18, "end": 19 })
    );
}
