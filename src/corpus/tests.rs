//! Tests of loading seeds from each kind of source, and of reading their directives.

use super::*;
use crate::language::rust::directives::{self, revisions, strip};

fn load(files: &[(&str, &str)], source: &str) -> Corpus {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        text::write_atomically(&folder.path().join(name), text.as_bytes()).unwrap();
    }
    Corpus::load(&[source.to_owned()], folder.path()).unwrap()
}

fn names(corpus: &Corpus) -> Vec<&str> {
    corpus.seeds.iter().map(|seed| &*seed.name).collect()
}

fn skips(corpus: &Corpus) -> Vec<(&str, u64)> {
    corpus
        .skipped
        .iter()
        .map(|(reason, count)| (&**reason, *count))
        .collect()
}

#[test]
fn each_revision_gets_its_own_directives() {
    let text = "//@ revisions: old next-gen\n//@ compile-flags: -C opt-level=2\n\
                //@[next-gen] compile-flags: -Znext-solver --edition 2024\nfn main() {}";
    let [old, next] = &revisions(text, 2015)[..] else {
        panic!("two revisions expected")
    };
    assert_eq!(
        (old.options.edition, old.options.flags.join(" ")),
        (2015, "-Copt-level=2 --cfg=old".into())
    );
    assert_eq!(next.options.edition, 2024);
    assert_eq!(
        next.options.flags,
        ["-Copt-level=2", "-Znext-solver", "--cfg=next_gen"]
    );
}

#[test]
fn only_real_directives_count() {
    let edition = |text| revisions(text, 2021)[0].options.edition;
    assert_eq!(edition("// edition:2018\nfn main() {}"), 2018);
    assert_eq!(edition("//@edition: 2015..2021\nfn main() {}"), 2015);
    assert_eq!(edition("// edition 2018 changed this\nfn main() {}"), 2021);
    assert_eq!(edition("const S: &str = \"\n//@ edition:2018\n\";"), 2021);
}

#[test]
fn an_old_directive_may_have_a_remark_after_its_name() {
    for (comment, reason) in [
        (
            "// ignore-test fails on every builder",
            Some("marked as no test"),
        ),
        ("//ignore-test: slow", Some("marked as no test")),
        ("// only-wasm32 (for its ABI)", Some("for another platform")),
        (
            "// needs-llvm-components: arm",
            Some("needs a special toolchain"),
        ),
        ("// pretty-expanded FIXME", None),
        ("// ignore-emscripten no threads", None),
        ("// build-pass (or check-pass?)", None),
    ] {
        let text = format!("pub fn f() {{}}\n{comment}\nfn main() {{}}");
        let ignored = revisions(&text, 2015).remove(0).ignored;
        assert_eq!(ignored.first().map(|it| it.reason), reason, "{comment}");
        assert_eq!(strip(&text), "pub fn f() {}\nfn main() {}");
    }
    for prose in [
        "// only-child nodes move up\n",
        "// incremental builds broke this\n",
        "// run-passing tests\n",
        "fn main() {}\n// ignore-test below the header\n",
    ] {
        assert_eq!(strip(prose), prose);
    }
    let flags = &revisions("// incremental\n", 2015)[0].options.flags;
    assert_eq!(flags, &["-Cincremental=incremental"]);
}

#[test]
fn flags_that_reach_outside_the_compile_are_refused() {
    for flag in [
        "-o /tmp/x",
        "--out-dir=/tmp",
        "-Clinker=sh",
        "-C link-arg=-x",
        "--codegen linker=sh",
        "-Zcodegen-backend=x.so",
        "-Zllvm-plugins=x.so",
        "-Cllvm-args=-load=x",
        "-Ztreat-err-as-bug",
        "--extern x=y.so",
        "-L .",
        "--sysroot /",
        "--target x.json",
        "--crate-name ../x",
        "-Whelp",
        "-Ctarget-cpu=help",
        "@arguments",
        "other.rs",
    ] {
        let revision = revisions(
            &format!("//@ compile-flags: -O {flag}\nfn main() {{}}"),
            2021,
        )
        .remove(0);
        assert_eq!(
            (revision.options.flags, revision.ignored.len()),
            (vec!["-O".to_owned()], 1),
            "{flag}"
        );
    }
    let revision = revisions(
        "//@ compile-flags: --emit=obj=/tmp/x -Cincremental=/tmp/y",
        2021,
    )
    .remove(0);
    assert_eq!(revision.options.flags, ["-Cincremental=incremental"]);
}

#[test]
fn answers_are_stripped_and_everything_else_stays() {
    let text = "//@ check-pass\n// why\nfn f() { //~ ERROR a\n    //[x]~^ NOTE b\n    \"//~ kept\"; // c //~ d\n}\n";
    assert_eq!(strip(text), "// why\nfn f() {\n    \"//~ kept\"; // c\n}\n");
}

#[test]
fn a_program_file_carries_its_options() {
    for seed in Corpus::load(&["embedded".into()], Path::new("."))
        .unwrap()
        .seeds
    {
        let file = seed.program.to_file();
        assert_eq!(revisions(&file, 2021)[0].options, seed.program.options);
        assert_eq!(strip(&file), seed.program.text);
    }
}

#[test]
fn a_rustc_checkout_is_read_by_its_conventions() {
    let corpus = load(
        &[
            ("rust/compiler/lib.rs", "fn not_a_test() {}"),
            ("rust/tests/ui/a.rs", "fn main() { a }"),
            (
                "rust/tests/ui/a2.rs",
                "\u{feff}// again\r\nfn main() {\r\n    a\r\n}",
            ),
            ("rust/tests/ui/auxiliary/helper.rs", "pub fn help() {}"),
            (
                "rust/tests/ui/b.rs",
                "//@ aux-build:helper.rs\nfn main() { b }",
            ),
            (
                "rust/tests/ui/c.rs",
                "//@ revisions: x y\n//@[y] only-windows\nfn main() { c }",
            ),
            ("rust/tests/ui/d.rs", "mod elsewhere;"),
            (
                "rust/tests/ui/e.rs",
                "//@ ignore-windows\n//@ needs-unwind\nfn main() { e }",
            ),
        ],
        "rust",
    );
    assert_eq!(names(&corpus), ["a.rs", "c.rs#x", "e.rs"]);
    assert!(
        corpus
            .seeds
            .iter()
            .all(|seed| seed.program.options.edition == 2015)
    );
    let reasons = [
        "duplicate",
        "for another platform",
        "helper crate of a test",
        "needs another crate",
        "needs another file",
        "outside tests/ui",
    ];
    assert_eq!(skips(&corpus), reasons.map(|reason| (reason, 1)));
}

#[test]
fn an_old_checkout_has_its_tests_under_src() {
    let files = [
        ("rust/Cargo.toml", "[workspace]"),
        ("rust/compiler/lib.rs", "fn not_a_test() {}"),
        ("rust/src/test/ui/a.rs", "fn main() {}"),
    ];
    for source in ["rust", "rust/src/test/ui"] {
        let corpus = load(&files, source);
        assert_eq!(names(&corpus), ["a.rs"]);
        assert_eq!(corpus.seeds[0].program.options.edition, 2015);
    }
}

#[test]
fn a_project_is_not_taken_for_a_checkout_by_the_names_of_its_folders() {
    let files = |manifest| {
        [
            ("mine/Cargo.toml", manifest),
            ("mine/compiler/a.rs", "fn a() {}"),
            ("mine/fixed/b.rs", "fn b() {}"),
            ("mine/ices/c.rs", "fn c() {}"),
            ("mine/tests/ui/d.rs", "fn d() {}"),
        ]
    };
    let own = load(&files("[package]\nname = 'mine'"), "mine");
    assert_eq!((own.seeds.len(), skips(&own)), (4, vec![]));
    let glacier = load(&files("\u{feff}[package]\r\nname = 'glacier'"), "mine");
    assert_eq!(names(&glacier), ["fixed/b.rs", "ices/c.rs"]);
}

#[test]
fn glacier_scripts_give_up_their_programs() {
    let corpus = load(
        &[
            ("glacier/src/main.rs", "fn tooling() {}"),
            ("glacier/fixed/1.rs", "fn main() { one }"),
            (
                "glacier/ices/2.sh",
                "#!/bin/sh\nrustc -Z mir-opt-level=3 \\\n --edition 2018 -o out - << EOF\nmacro m(\\$x:tt) {}\nEOF\n",
            ),
            ("glacier/ices/3.sh", "#!/bin/sh\ncargo doc\n"),
        ],
        "glacier",
    );
    assert_eq!(names(&corpus), ["fixed/1.rs", "ices/2.sh"]);
    assert_eq!(
        corpus.seeds[1].program.to_file(),
        "//@ edition:2018\n//@ compile-flags: -Zmir-opt-level=3\nmacro m($x:tt) {}\n"
    );
    assert_eq!(
        skips(&corpus),
        [
            ("outside fixed and ices", 1),
            ("script without exactly one program for rustc", 1)
        ]
    );
}

#[test]
fn issues_give_their_rust_blocks() {
    let export = serde_json::json!([
        {"number": 7, "body": "```Rust\r\nfn a() {}\r\n```\r\n```\r\nerror: oh\r\n```\r\n```toml\r\n[x]\r\n```",
         "comments": [{"body": "> ```rs,edition2018\n> fn b() {}\n> ```"}]},
        {"number": 8, "body": null},
        {"number": 9, "body": "```\nstruct C;\n```\n```Rust\n<code>\n```"},
    ]);
    let corpus = load(&[("issues.json", &export.to_string())], "issues.json");
    let files: Vec<String> = corpus
        .seeds
        .iter()
        .map(|seed| seed.program.to_file())
        .collect();
    assert_eq!(
        files,
        [
            "fn a() {}\n",
            "//@ edition:2018\nfn b() {}\n",
            "struct C;\n"
        ]
    );
    assert_eq!(
        skips(&corpus),
        [
            ("code block that is not Rust", 3),
            ("issue without a code block", 1)
        ]
    );
}

#[test]
fn options_survive_frontmatter_that_is_never_closed() {
    let program = directives::program("//@ edition:2015\n---a\nfn f() {}\n", 2021);
    assert_eq!(
        directives::program(&program.to_file(), 2021)
            .options
            .edition,
        2015
    );
}

#[test]
fn a_comment_does_not_become_a_directive_by_being_stored() {
    let program = directives::program("//@ check-pass\n// edition:2015\nfn f() {}\n", 2021);
    assert_eq!(directives::stored(&program.to_file()), program);
}

#[test]
fn the_embedded_bugs_are_the_near_misses_of_the_programs_beside_them() {
    let load = |source: &str| {
        Corpus::load(&[source.into()], Path::new(env!("CARGO_MANIFEST_DIR"))).unwrap()
    };
    let (embedded, programs) = (load("embedded-bugs"), load("benchmarks/known-bugs").seeds);
    let originals = embedded
        .near_misses
        .iter()
        .map(|own| (&own.origin, &own.original));
    let programs = programs.iter().map(|seed| (&seed.name, &seed.program));
    assert_eq!(
        std::collections::BTreeMap::from_iter(originals),
        programs.collect()
    );
    let signatures = HashSet::<_>::from_iter(embedded.near_misses.iter().map(|own| &own.signature));
    assert!(signatures.len() >= 20 && signatures.len() == embedded.seeds.len());
}
