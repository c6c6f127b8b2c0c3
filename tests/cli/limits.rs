//! Input that exceeds the documented limits, and input with other encodings and line endings.

use std::collections::BTreeSet;
use std::process::Command;

use crate::support::*;

const SEED: &str = "//@ edition:2018\n// Café.\nfn f(a: u8) -> [u8; 1] {\n    [(a + 1)]\n}\n";

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_seed_past_a_limit_is_refused_alone_and_counted_in_a_corpus() {
    let workspace = Workspace::new();
    for (name, text, limit) in [
        (
            "big",
            format!("fn f() {{}}{}", " ".repeat(8 << 20)),
            "limit of 8 MiB",
        ),
        (
            "deep",
            format!(
                "const A: u8 = {}1{};",
                "(".repeat(20_000),
                ")".repeat(20_000)
            ),
            "limit of 16384 levels",
        ),
        (
            "long",
            format!("const A: u8 = {}1;", "-".repeat(500_000)),
            "limit of 16384 levels",
        ),
        (
            "wide",
            format!("fn f() {{ {} }}", "();".repeat(100_000)),
            "limit of 100,000 holes",
        ),
    ] {
        workspace.write(&format!("seeds/{name}.rs"), text);
        let said = workspace
            .run(
                &format!("generate splice --count 1 --from seeds/{name}.rs --out programs"),
                2,
            )
            .stderr;
        assert_has(&said, &format!("{name}.rs"));
        assert_has(&said, limit);
    }
    workspace
        .write("seeds/fine.rs", SEED)
        .write("seeds/latin.rs", b"// caf\xe9\nfn g() {}");
    workspace
        .write(
            "suite.toml",
            "trials = 1\ncorpus.source = 'seeds'\n[[fuzzer]]\nkind = 'seeds'",
        )
        .run("run suite.toml --out out", 0);
    assert_eq!(
        workspace.report("out")["manifest"]["corpus"]["skipped"],
        serde_json::json!({"nested too deeply": 2, "not UTF-8": 1, "over the limit of 100,000 holes": 1, "over the size limit of 8 MiB": 1})
    );
    let said = workspace
        .write("suite.toml", "#".repeat(1 + (1 << 20)))
        .run("run suite.toml", 2)
        .stderr;
    assert_has(&said, "suite.toml is over the limit of 1.0 MiB");
}

#[test]
fn no_nesting_overflows_the_stack() {
    let workspace = Workspace::new();
    for (open, close) in [
        ("(", ")"),
        ("{", "}"),
        ("m![", "]"),
        ("f::<A<", ">>"),
        ("&", ""),
        ("|a|", ""),
        ("a=", ""),
        ("", ".a()"),
        ("if a {a} else ", ""),
    ] {
        for depth in [4_000, 60_000] {
            workspace.write(
                "a.rs",
                format!(
                    "fn f(a: u8, b: u8) {{ {}a{} }}",
                    open.repeat(depth),
                    close.repeat(depth)
                ),
            );
            for line in [
                "holes a.rs --json",
                "mutate a.rs --with benign-rename-var",
                "generate spe",
                "generate bytes",
                "generate tree-splicer",
            ] {
                let more = if line.starts_with("generate") {
                    " --count 1 --from a.rs --out programs"
                } else {
                    ""
                };
                let ended = workspace
                    .command(&format!("{line}{more}"))
                    .output()
                    .unwrap();
                assert!(
                    matches!(ended.status.code(), Some(0..=2)),
                    "{line} on {depth} of {open}{close}: {}",
                    ended.status
                );
                let _ = std::fs::remove_dir_all(workspace.path("programs"));
            }
        }
    }
}

#[test]
fn suites_and_seeds_as_people_save_them_give_the_same_records() {
    let suite = "# Café.\ntrials = 1\nbudget.programs = 3\ncorpus.source = 'mes séances'\n\n[compiler]\ntimeout = '1h 30m'\nmemory = '4 GiB'\n[[fuzzer]]\nkind = 'splice'\n";
    let records = |save: &dyn Fn(&str) -> Vec<u8>| {
        let workspace = Workspace::new();
        workspace
            .write("à moi/ma suite.toml", save(suite))
            .write("à moi/mes séances/é.rs", save(SEED));
        workspace.run("run 'à moi/ma suite.toml' --out 'mes résultats'", 0);
        workspace.records_without_timings("mes résultats")
    };
    let (clean, windows) = (records(&|text| text.into()), |text: &str| {
        format!("\u{feff}{}", text.replace('\n', "\r\n"))
    });
    assert_eq!(clean.len(), 3);
    assert_eq!(records(&|text| windows(text).into()), clean);
    assert_eq!(records(&|text| utf16(&windows(text))), clean);
    let said = Workspace::new()
        .write("s.toml", b"\n# caf\xe9")
        .run("run s.toml", 2)
        .stderr;
    assert_has(
        &said,
        "s.toml:2: this line is not UTF-8; save the file as UTF-8",
    );
}

/// Runs clozebench from a shell that has run `ulimit` with `limit`.
fn under_ulimit(workspace: &Workspace, limit: &str, line: &str) -> Command {
    let mut shell = Command::new("sh");
    let script = format!("ulimit {limit} && exec \"$0\" {line}");
    let plain = workspace.command("");
    shell.args(["-c", &script]).arg(plain.get_program());
    shell.envs(
        plain
            .get_envs()
            .filter_map(|(key, value)| Some((key, value?))),
    );
    shell.current_dir(workspace.path(""));
    shell
}

#[test]
fn holes_gives_every_hole_or_fails_however_little_memory_there_is() {
    let workspace = Workspace::new();
    workspace.write("a.rs", "fn f<T>() {}\n".repeat(5_000));
    let mut endings = BTreeSet::new();
    for mebibytes in (100..=500).step_by(50) {
        let limit = format!("-v {}", mebibytes << 10);
        let ended = under_ulimit(&workspace, &limit, "holes a.rs")
            .output()
            .unwrap();
        if ended.status.success() {
            assert_eq!(
                String::from_utf8_lossy(&ended.stdout).lines().count(),
                15_000
            );
            endings.insert("all holes");
        } else if String::from_utf8_lossy(&ended.stderr).contains("raise `ulimit -v`") {
            endings.insert("advice");
        }
    }
    assert_eq!(Vec::from_iter(endings), ["advice", "all holes"]);
}

/// A compiler that runs out of memory on a program with the word `hungry`, if it has under 4 GiB.
const HUNGRY: (&str, &str) = (
    "hungry",
    "[ $(ulimit -v) -ge 4194304 ] || { echo 'memory allocation of 8 bytes failed' >&2; exit 134; }",
);

#[test]
fn verdicts_under_a_lowered_limit_are_announced_recorded_and_not_reused() {
    let workspace = Workspace::new();
    let suite = "trials = 1\ncorpus.source = 'seeds'\ncompiler.rustc = './rustc'\n\
                 compiler.confinement = 'none'\n[[fuzzer]]\nkind = 'seeds'";
    workspace
        .faulty_rustc(&[HUNGRY])
        .write("seeds/a.rs", "fn hungry() {}")
        .write("seeds/b.rs", "fn modest() {}")
        .write("suite.toml", suite);
    let limited = |line, code| expect(&mut under_ulimit(&workspace, "-v 3145728", line), code);
    let printed = limited("run suite.toml --out low", 0);
    assert_eq!(
        printed
            .stderr
            .matches("lowers a compile's memory to 3145728 KiB")
            .count(),
        1
    );
    assert_has(&printed.stdout, "ulimit -v 3145728 KiB");
    assert!(
        !workspace
            .run("run suite.toml --out full", 0)
            .stderr
            .contains("ulimit")
    );
    let seeds = |out| workspace.report(out)["manifest"]["corpus"]["seeds"].clone();
    assert_eq!(["low", "full"].map(seeds), [1, 2]);
    assert_has(
        &workspace.run("compare low full --json", 4).stdout,
        "ulimit -v 3145728 KiB in the old run",
    );
    std::fs::remove_file(workspace.path("full/trials/1-seeds/1/end.json")).unwrap();
    assert_has(
        &limited("run suite.toml --out full --resume", 2).stderr,
        "were none and are ulimit -v",
    );
}

#[test]
fn a_soft_limit_does_not_reach_the_compiler_and_a_hard_one_is_announced() {
    let workspace = Workspace::new();
    let seen = workspace.path("seen").display().to_string();
    let report = format!("for flag in t d f s v; do ulimit -$flag; done > '{seen}'");
    workspace
        .faulty_rustc(&[("probe", &report)])
        .write("a.rs", "fn probe() {}");
    let line = "check a.rs --rustc ./rustc --confinement none";
    workspace.run(line, 0);
    let usual = workspace.read("seen");
    for limit in ["-t 20", "-d 3000000", "-f 1000000", "-s 4096", "-v 3000000"] {
        let check = |limit: &str| expect(&mut under_ulimit(&workspace, limit, line), 0).stderr;
        assert!(!check(&format!("-S {limit}")).contains("ulimit"), "{limit}");
        assert_eq!(workspace.read("seen"), usual, "{limit}");
        assert_has(&check(limit), &format!("`ulimit {}` lowers", &limit[..2]));
    }
}
