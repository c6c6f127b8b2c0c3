#![no_main]

use clozebench_fuzz::corpus::directives;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for revision in directives::revisions(text, 2015) {
        let lines = 1 + text.matches('\n').count();
        assert!(revision.unmet.iter().all(|unmet| unmet.line <= lines));
    }
    assert!(directives::strip(text).len() <= text.len());
    // A stored program is read again, to reduce or replay it.
    let program = directives::program(text, 2021);
    assert_eq!(directives::program(&program.to_file(), 2021).options, program.options);
});
