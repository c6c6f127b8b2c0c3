//! The fuzzers that need neither a model nor an install.

use std::process::Command;

use crate::support::*;

#[test]
fn programs_of_smith_and_mir_build_without_flags_and_print_the_same_when_optimised() {
    let desk = Desk::new();
    for kind in ["smith", "mir"] {
        desk.run(
            &format!("generate {kind} --count 6 --seed 7 --out {kind}"),
            0,
        );
        let mut checksums = Vec::new();
        for name in desk.list(kind) {
            let file = format!("{kind}/{name}");
            assert!(
                (200..2000).contains(&desk.read(&file).lines().count()),
                "{file}"
            );
            let [plain, optimised] = [&[][..], &["-O", "--edition=2021"]].map(|flags| {
                let mut rustc = Command::new("rustc");
                rustc
                    .env("RUSTC_BOOTSTRAP", "1")
                    .arg(desk.path(&file))
                    .arg("-o")
                    .arg(desk.path("binary"));
                expect(rustc.args(flags), 0);
                expect(&mut Command::new(desk.path("binary")), 0).stdout
            });
            assert_eq!(plain, optimised, "{file}");
            assert!(!checksums.contains(&plain), "{file}");
            checksums.push(plain);
        }
    }
}

#[test]
fn each_follows_its_seed() {
    let desk = Desk::new();
    for kind in ["smith", "mir", "tree-splicer", "bytes"] {
        let [first, again, other] = [(1, 1), (1, 3), (2, 1)].map(|(seed, jobs)| {
            let out = format!("{kind}-{seed}-{jobs}");
            desk.run(
                &format!("generate {kind} --count 150 --seed {seed} --jobs {jobs} --out {out}"),
                0,
            );
            desk.contents(&out)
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
    let desk = Desk::new();
    desk.write("two/a.rs", "fn apple() -> u8 { 1 + 2 }\n")
        .write("two/b.rs", "fn berry() -> i64 { 30 * 40 }\n");
    desk.run("generate tree-splicer --from two --count 40 --out mixed", 0);
    assert!(
        desk.contents("mixed")
            .iter()
            .any(|program| program.contains("apple") && program.contains("i64"))
    );
    desk.write("one.rs", "struct A;\n");
    assert_has(
        &desk
            .run("generate tree-splicer --from one.rs --out none", 0)
            .stderr,
        "nothing more to give",
    );
}

#[test]
fn most_of_what_bytes_gives_is_for_the_parser() {
    let desk = Desk::new();
    desk.run("generate bytes --count 30 --out out", 0);
    let does_not_parse = |name: &&String| {
        let mut rustc = Command::new("rustc");
        rustc
            .env("RUSTC_BOOTSTRAP", "1")
            .args(["-Zparse-crate-root-only", "--edition=2021"]);
        rustc
            .arg(desk.path("out").join(name))
            .output()
            .unwrap()
            .status
            .code()
            == Some(1)
    };
    assert!(desk.list("out").iter().filter(does_not_parse).count() >= 20);
}
