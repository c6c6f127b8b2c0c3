//! Rust programs that try to reach outside the compiler's sandbox. The sandbox's unit tests try
//! files and sockets from a shell.

use crate::support::*;

#[test]
fn a_program_cannot_read_the_users_files_or_environment() {
    let workspace = Workspace::new();
    workspace.write("secret.rs", "pub const KEY: u8 = 1;");
    let secret = workspace.path("secret.rs");
    let outcome = |program: &str, confinement: &str| {
        let mut command = workspace
            .write("spy.rs", program)
            .command(&format!("check spy.rs --json --confinement {confinement}"));
        json_lines(&expect(command.env("MY_TOKEN", "hunter2"), 0).stdout)[0]["outcome"].clone()
    };
    let sandboxes: Vec<&str> = [
        ("landlock", Need::Landlock),
        ("bubblewrap", Need::Bubblewrap),
    ]
    .into_iter()
    .filter(|(name, need)| can_run_part(&format!("the checks under {name}"), &[*need]))
    .map(|(name, _)| name)
    .collect();
    for program in [
        format!("const S: &str = include_str!({secret:?});"),
        format!("#[path = {secret:?}] mod secret;"),
    ] {
        assert_eq!(outcome(&program, "none"), "accepted");
        for sandbox in &sandboxes {
            assert_eq!(
                outcome(&program, sandbox),
                "rejected",
                "{sandbox}: {program}"
            );
        }
    }
    let blind = "const _: () = assert!(option_env!(\"MY_TOKEN\").is_none() && option_env!(\"HOME\").is_none());";
    for confinement in sandboxes.into_iter().chain(["none"]) {
        assert_eq!(outcome(blind, confinement), "accepted", "{confinement}");
    }
}

#[test]
fn a_directive_cannot_make_the_compiler_write_elsewhere() {
    let workspace = Workspace::new();
    let target = tempfile::tempdir().unwrap();
    workspace.write(
        "seed.rs",
        format!(
            "//@ compile-flags: -o {0}/a --emit=asm={0}/b -Cincremental={0}/c\nfn main() {{}}",
            target.path().display()
        ),
    );
    let printed = workspace.run("check seed.rs --confinement none", 0);
    assert_eq!(printed.stdout, "seed.rs: accepted\n");
    assert_has(&printed.stderr, "seed.rs:1: ignored `-o");
    assert_eq!(target.path().read_dir().unwrap().count(), 0);
}

#[test]
fn doctor_and_the_manifest_name_the_same_confinement() {
    let workspace = Workspace::new();
    workspace
        .write(
            "suite.toml",
            "trials = 1\ncorpus.sample = 1\n[[fuzzer]]\nkind = 'seeds'",
        )
        .run("run suite.toml --out out", 0);
    let items = json_lines(&workspace.run("doctor --json", 0).stdout);
    let detail = items
        .iter()
        .find(|item| item["name"] == "confinement")
        .unwrap()["detail"]
        .as_str()
        .unwrap();
    assert_eq!(
        workspace.report("out")["manifest"]["confinement"],
        detail.split(':').next().unwrap()
    );
}
