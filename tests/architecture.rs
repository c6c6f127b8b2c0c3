//! Holds the source to the rules of docs/architecture.md.

use std::path::Path;

use regex::Regex;

/// The path from `src/` and the text of each source file, without its comments and its tests.
fn sources() -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let not_code = Regex::new(r"(?m)^\s*//.*|^mod tests \{(?s:.*)").unwrap();
    let mut sources = Vec::new();
    for file in walkdir::WalkDir::new(&root) {
        let file = file.unwrap().into_path();
        let name = file.strip_prefix(&root).unwrap().display().to_string();
        if name.ends_with(".rs") && !name.contains("tests") {
            let text = std::fs::read_to_string(&file).unwrap();
            sources.push((name, not_code.replace_all(&text, "").into_owned()));
        }
    }
    assert!(sources.len() > 100);
    sources
}

/// The files below `within` that match `pattern`.
fn matching(within: &str, pattern: &str) -> Vec<String> {
    let pattern = Regex::new(pattern).unwrap();
    let files = sources().into_iter();
    files
        .filter(|(name, text)| name.starts_with(within) && pattern.is_match(text))
        .map(|(name, _)| name)
        .collect()
}

#[track_caller]
fn assert_never_uses(module: &str, others: &[&str]) {
    let pattern = format!(r"crate::(\{{[^}}]*)?\b({})\b", others.join("|"));
    let files = matching(&format!("{module}/"), &pattern);
    assert!(files.is_empty(), "{files:?} use one of {others:?}");
}

#[track_caller]
fn assert_only_in(place: &str, pattern: &str) {
    let files = matching("", pattern);
    assert!(
        !files.is_empty() && files.iter().all(|name| name.starts_with(place)),
        "only {place} may have `{pattern}`, and it is in {files:?}"
    );
}

#[test]
fn a_module_uses_only_those_above_it_in_lib_rs() {
    let lines = include_str!("../src/lib.rs").lines();
    let modules: Vec<&str> = lines
        .filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';'))
        .collect();
    assert_eq!((modules[0], modules[modules.len() - 1]), ("util", "cli"));
    for below in 1..modules.len() {
        assert_never_uses(modules[below - 1], &modules[below..]);
    }
}

#[test]
fn reports_need_only_the_stored_records() {
    let machinery = [
        "process", "model", "fuzzer", "oracle", "detector", "coverage", "runner", "study",
    ];
    for module in ["store", "analysis", "report"] {
        assert_never_uses(module, &machinery);
    }
}

#[test]
fn only_the_command_line_knows_clap() {
    assert_only_in("cli/", r"\bclap\b");
}

#[test]
fn only_process_starts_a_child() {
    assert_only_in("process/", r"\bCommand::new\b");
}

#[test]
fn the_library_changes_neither_the_environment_nor_libc() {
    assert_only_in("main.rs", r"\b(set_var|remove_var)\(");
    // The stand-ins for CUDA's driver are no part of libc.
    assert_only_in("model/cuda_driver.rs", r"unsafe\(no_mangle\)");
}
