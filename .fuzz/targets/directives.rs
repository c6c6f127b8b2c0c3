#![no_main]

use clozebench_fuzz::language::rust::directives;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for revision in directives::revisions(text, 2015) {
        let lines = 1 + text.matches('\n').count();
        assert!(revision.ignored.iter().all(|ignored| ignored.line <= lines));
    }
    assert!(directives::strip(text).len() <= text.len());
    // A stored program is read again, to reduce or replay it.
    let program = directives::program(text, 2021);
    // Frontmatter that is never closed can hide one that looks like ours. It compiles under none.
    if program.text.trim_start().starts_with("---") && program.text.contains("//@") {
        return;
    }
    assert_eq!(
        directives::stored(&program.to_file()).options,
        program.options
    );
});
