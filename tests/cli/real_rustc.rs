//! Coverage of the real compiler. docs/coverage.md says how to run this.

use std::path::PathBuf;

use crate::llvm::{Llvm, assert_same_lines, files_in, line_counts};
use crate::support::*;

#[test]
#[ignore = "needs `clozebench setup coverage` and `clozebench setup corpus`"]
fn on_200_of_rustcs_tests_every_line_has_llvm_covs_count() {
    if !can_run(&[Need::LlvmTools]) {
        return;
    }
    let cache = std::env::var_os("CLOZEBENCH_CACHE").map_or_else(
        || dirs::cache_dir().unwrap().join("clozebench"),
        PathBuf::from,
    );
    let release = std::env::var("RELEASE").unwrap_or("1.85.0".into());
    let workspace = Workspace::new();
    let run =
        |line: &str| expect(workspace.command(line).env("CLOZEBENCH_CACHE", &cache), 0).stdout;
    run("generate seeds --from rustc-tests --count 200 --seed 1 --out programs");
    let files: Vec<String> = workspace
        .list("programs")
        .iter()
        .map(|name| format!("programs/{name}"))
        .collect();
    let printed = json_lines(&run(&format!(
        "coverage --instrumented {release} --json --lcov ours --keep-profiles raw {}",
        files.join(" ")
    )));
    let profiles = files_in(&workspace.path("raw"));
    assert_eq!(profiles.len(), 200);
    let llvm = Llvm::merge(
        &profiles,
        &[cache.join("coverage").join(release).join("bin/rustc")],
    );
    let (theirs, total) = (llvm.lines("/compiler/rustc"), &printed[200]);
    assert_same_lines(&line_counts(&workspace.read("ours")), &theirs);
    assert_eq!(total["lines_total"], theirs.len());
    assert_eq!(
        total["lines_covered"],
        theirs.values().filter(|&&count| count > 0).count()
    );
    llvm.assert_regions_and_functions("/compiler/rustc", total);
    println!("{total}");
}
