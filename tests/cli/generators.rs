//! The fuzzers that need neither a model nor an install.

use std::process::Command;

use crate::support::*;

#[test]
fn programs_of_smith_and_mir_build_without_flags_and_print_the_same_when_optimised() {
    let workspace = Workspace::new();
    for kind in ["smith", "mir"] {
        workspace.run(
            &format!("generate {kind} --count 6 --seed 7 --out {kind}"),
            0,
        );
        let mut checksums = Vec::new();
        for name in workspace.list(kind) {
            let file = format!("{kind}/{name}");
            assert!(
                (200..2000).contains(&workspace.read(&file).lines().count()),
                "{file}"
            );
            let [plain, optimised] = [&[][..], &["-O", "--edition=2021"]].map(|flags| {
                let mut rustc = Command::new("rustc");
                rustc
                    .env("RUSTC_BOOTSTRAP", "1")
                    .arg(workspace.path(&file))
                    .arg("-o")
                    .arg(workspace.path("binary"));
                expect(rustc.args(flags), 0);
                expect(&mut Command::new(workspace.path("binary")), 0).stdout
            });
            assert_eq!(plain, optimised, "{file}");
            assert!(!checksums.contains(&plain), "{file}");
            checksums.push(plain);
        }
    }
}

#[test]
fn each_follows_its_seed() {
    let workspace = Workspace::new();
    for kind in ["smith", "mir", "tree-splicer", "bytes"] {
        let [first, again, other] = [(1, 1), (1, 3), (2, 1)].map(|(seed, jobs)| {
            let out = format!("{kind}-{seed}-{jobs}");
            workspace.run(
                &format!("generate {kind} --count 150 --seed {seed} --jobs {jobs} --out {out}"),
                0,
            );
            workspace.contents(&out)
        });
        assert_eq!(first.len(), 150);
        assert!(first == again, "{kind}");
        assert!(
            first
                .iter()
                .filter(|program| other.contains(program))
                .count()
                < 10,
            "{kind}"
        );
    }
}

#[test]
fn tree_splicer_mixes_seeds_and_ends_on_a_corpus_with_nothing_to_mix() {
    let workspace = Workspace::new();
    workspace
        .write("two/a.rs", "fn apple() -> u8 { 1 + 2 }\n")
        .write("two/b.rs", "fn berry() -> i64 { 30 * 40 }\n");
    workspace.run("generate tree-splicer --from two --count 40 --out mixed", 0);
    assert!(
        workspace
            .contents("mixed")
            .iter()
            .any(|program| program.contains("apple") && program.contains("i64"))
    );
    workspace.write("one.rs", "struct A;\n");
    assert_has(
        &workspace
            .run("generate tree-splicer --from one.rs --out none", 0)
            .stderr,
        "nothing more to give",
    );
}

#[test]
fn most_programs_of_bytes_do_not_parse() {
    let workspace = Workspace::new();
    workspace.run("generate bytes --count 30 --out out", 0);
    let does_not_parse = |name: &&String| {
        let mut rustc = Command::new("rustc");
        rustc
            .env("RUSTC_BOOTSTRAP", "1")
            .args(["-Zparse-crate-root-only", "--edition=2021"]);
        rustc
            .arg(workspace.path("out").join(name))
            .output()
            .unwrap()
            .status
            .code()
            == Some(1)
    };
    assert!(workspace.list("out").iter().filter(does_not_parse).count() >= 20);
}
