//! Shell completions, the library's example, and what `cargo install` needs.

use std::process::Command;

use crate::support::*;

#[test]
fn bash_completes_commands_and_flags() {
    if !can_run(&[Need::Bash]) {
        return;
    }
    let workspace = Workspace::new();
    workspace.write("completions", workspace.run("completions bash", 0).stdout);
    let complete = |words: &str, last: &str, before: &str| {
        let script = format!(
            "source completions; COMP_WORDS=({words} {last}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _clozebench clozebench {last} {before}; echo ${{COMPREPLY[@]}}"
        );
        expect(
            Command::new("bash")
                .args(["-c", &script])
                .current_dir(workspace.path("")),
            0,
        )
        .stdout
    };
    assert_eq!(complete("clozebench", "doc", "clozebench"), "doctor\n");
    assert_eq!(complete("clozebench run", "--res", "run"), "--resume\n");
}

#[test]
fn cargo_finds_one_package_in_the_repository() {
    let is_searched = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && name != "target"
    };
    let files = walkdir::WalkDir::new(repository(""))
        .into_iter()
        .filter_entry(is_searched)
        .flatten();
    assert_eq!(
        files
            .filter(|file| file.file_name() == "Cargo.toml")
            .count(),
        1
    );
}
