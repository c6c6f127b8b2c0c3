//! `setup corpus` and `holes`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use serde_json::json;

use crate::support::*;

/// Packs a small tree, laid out as rustc's source is, into `src.tar.xz`. Returns its checksum.
fn pack(workspace: &Workspace) -> String {
    workspace
        .write(
            "rustc-src/tests/ui/a.rs",
            "fn main() { let dyn = 1; } //~ WARN",
        )
        .write(
            "rustc-src/tests/ui/b.rs",
            "//@ aux-build:x.rs\nfn main() {}",
        )
        .write("rustc-src/tests/ui/c.rs", "fn main() { break rust; }")
        .write("rustc-src/src/tools/clippy/tests/ui/d.rs", "fn clippy() {}");
    let script = "tar cJf src.tar.xz rustc-src && sha256sum src.tar.xz";
    expect(
        Command::new("sh")
            .args(["-c", script])
            .current_dir(workspace.path("")),
        0,
    )
    .stdout[..64]
        .to_owned()
}

#[test]
fn an_archive_becomes_a_corpus_that_suites_can_name() {
    if !can_run(&[Need::TarWithXz]) {
        return;
    }
    let workspace = Workspace::new();
    let checksum = pack(&workspace);
    workspace.write(
        "suite.toml",
        "trials = 1\ncorpus.source = 'rustc-tests'\n[[fuzzer]]\nkind = 'seeds'",
    );
    assert_has(
        &workspace
            .run(
                &format!("setup corpus --from src.tar.xz --sha256 {}", "0".repeat(64)),
                2,
            )
            .stderr,
        &checksum,
    );
    assert_has(
        &workspace.run("run suite.toml --out out", 2).stderr,
        "clozebench setup corpus",
    );

    let printed = workspace.run(
        &format!(
            "setup corpus --from src.tar.xz --sha256 {}",
            checksum.to_uppercase()
        ),
        0,
    );
    assert_has(&printed.stdout, "needs another crate");
    assert_has(&printed.stdout, "c.rs: ice:");
    workspace.run("run suite.toml --out out", 0);
    let corpus = &workspace.report("out")["manifest"]["corpus"];
    assert_eq!(
        corpus["skipped"],
        json!({"already breaks the compiler": 1, "needs another crate": 1})
    );
    assert_eq!(
        workspace.run("show out seeds 1 0", 0).stdout,
        "//@ edition:2015\nfn main() { let dyn = 1; }"
    );
    assert_eq!(workspace.trials("out")[0]["accepted"], "1");
    assert_has(
        &workspace.run("setup corpus --from rustc-src", 2).stderr,
        "--replace",
    );
}

#[test]
fn a_download_must_match_its_published_checksum() {
    if !can_run(&[Need::TarWithXz]) {
        return;
    }
    let workspace = Workspace::new();
    let checksum = pack(&workspace);
    workspace.write("src.tar.xz.sha256", format!("{checksum}  src.tar.xz\n"));
    let (listener, root) = (
        TcpListener::bind("127.0.0.1:0").unwrap(),
        workspace.path(""),
    );
    let setup = format!(
        "setup corpus --no-screen --from http://{}/src.tar.xz",
        listener.local_addr().unwrap()
    );
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let request: Vec<String> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let file = std::fs::read(root.join(&request[0].split(' ').nth(1).unwrap()[1..]));
            let (status, body) =
                file.map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
            let head = format!(
                "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            stream
                .write_all(&[head.as_bytes(), &body].concat())
                .unwrap();
        }
    });
    assert_has(&workspace.run(&setup, 0).stderr, "saved 2 seeds");
    workspace.write("src.tar.xz", "tampered");
    assert_has(&workspace.run(&setup, 2).stderr, "does not match");
    std::fs::remove_file(workspace.path("src.tar.xz.sha256")).unwrap();
    assert_has(&workspace.run(&setup, 2).stderr, "--sha256");
    // The failed downloads did not harm the corpus that the first one saved.
    assert_has(
        &workspace
            .run("generate seeds --from rustc-tests --out programs", 0)
            .stderr,
        "wrote 2 programs",
    );
}

#[test]
fn holes_are_offsets_into_the_file_as_saved() {
    let workspace = Workspace::new();
    let text =
        "\u{feff}// (é)\r\nfn f(a: Vec<Vec<u8>>) -> bool { a.len() < 2 && \"[\" > \"\" }\r\n";
    let holes = json_lines(
        &workspace
            .write("seed.rs", text)
            .run("holes seed.rs --json", 0)
            .stdout,
    );
    let offset = |value: &serde_json::Value| value.as_u64().unwrap() as usize;
    let found: Vec<_> = holes
        .iter()
        .map(|hole| {
            (
                hole["kind"].as_str().unwrap(),
                &text[offset(&hole["start"])..offset(&hole["end"])],
            )
        })
        .collect();
    let body = " a.len() < 2 && \"[\" > \"\" ";
    assert_eq!(
        found,
        [
            ("paren", "a: Vec<Vec<u8>>"),
            ("angle", "Vec<u8>"),
            ("angle", "u8"),
            ("brace", body),
            ("paren", "")
        ]
    );
}

#[test]
fn an_archive_of_an_old_release_gives_its_tests() {
    if !can_run(&[Need::TarWithXz]) {
        return;
    }
    let workspace = Workspace::new();
    let test = "// revisions: FULL\n// check-pass (for now)\nfn main() {}\n";
    workspace
        .write("rustc-src/src/test/ui/a.rs", test)
        .write(
            "rustc-src/src/test/ui/b.rs",
            "// ignore-test too slow\nfn b() {}",
        )
        .write("rustc-src/src/test/ui-fulldeps/c.rs", "fn c() {}")
        .write("rustc-src/src/tools/clippy/tests/ui/d.rs", "fn d() {}");
    let mut tar = Command::new("tar");
    tar.args(["cJf", "old.tar.xz", "rustc-src"]);
    expect(tar.current_dir(workspace.path("")), 0);
    let printed = workspace.run("setup corpus --from old.tar.xz --no-screen", 0);
    assert_has(&printed.stdout, "marked as no test");
    workspace.run("generate seeds --from rustc-tests --out programs", 0);
    assert_eq!(
        workspace.contents("programs"),
        ["//@ edition:2015\n//@ compile-flags: --cfg=full\nfn main() {}\n"]
    );
}

#[test]
fn a_revision_in_capitals_turns_on_its_lower_case_cfg() {
    let workspace = Workspace::new();
    let test = "//@ revisions: Next-Gen\n#[cfg(not(next_gen))]\ncompile_error!(\"off\");\n";
    let printed = workspace.write("a.rs", test).run("check a.rs --json", 0);
    assert_eq!(json_lines(&printed.stdout)[0]["outcome"], "accepted");
}

#[test]
fn an_export_of_issues_gives_code_and_no_logs_and_warns_of_the_default_page() {
    let workspace = Workspace::new();
    let export = |count: usize| {
        let body = "```rs\n  a::b\n    2ms DEBUG a::b visiting item, depth=40\n```\n\
                    <details>\n```\npub(crate) fn f() {} // here\n```\n</details>";
        let issues = (0..count).map(|number| json!({"number": number, "body": body}));
        workspace.write("issues.json", json!(Vec::from_iter(issues)).to_string());
        workspace.run(
            &format!("generate seeds --from issues.json --out {count}"),
            0,
        )
    };
    assert!(!export(31).stderr.contains("warning"));
    assert_eq!(workspace.contents("31"), ["pub(crate) fn f() {} // here\n"]);
    assert_has(&export(30).stderr, "--state all --limit");
}
