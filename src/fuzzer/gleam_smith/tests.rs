use regex::Regex;

use crate::language::gleam::constructs;
use crate::util::random::Stream;

/// Whether they compile and end is tested on the real compiler, in `tests/cli/gleam.rs`.
#[test]
fn programs_use_the_whole_language() {
    let programs =
        Vec::from_iter((0..400).map(|index| super::program(&mut Stream::new(1).at(index).rng())));
    for program in &programs {
        // Reduction can name constructs only in what it can parse.
        assert!(
            !constructs::of(&format!("{program}fn odd_name() {{ 0 }}")).is_empty(),
            "{program}"
        );
    }
    for (construct, pattern) in [
        ("a generic type", r"type T\d\(a\)"),
        ("a generic function", r"fn \w+\(.*: a[,)]"),
        ("a record update", r"[A-Z]\w*\(\.\.\w+, \w+:"),
        ("a tuple access", r"[a-z]\w*\.\d"),
        ("a capture", r"\bf\d+\(.*\b_[,)]"),
        ("a pipe", r"\|>"),
        ("use", r"use .*<- "),
        ("a constant", r"const "),
        ("a labelled argument", r"f\d+\([xyz]: "),
        ("a label that is also a variable", r"[xyz]:[,)]"),
        ("alternatives with a guard", r" \| .* if .* ->"),
        ("a string prefix with a name", r#"" as \w+ <> \w+"#),
        ("a segment with a variable size", r"-size\([a-z]"),
        ("a list's tail", r", \.\.\w*\] ->"),
        ("let assert", r"let assert "),
        ("shadowing", r"(?s)let x = .*let x = "),
    ] {
        let pattern = Regex::new(pattern).unwrap();
        assert!(
            programs.iter().any(|program| pattern.is_match(program)),
            "no program has {construct}"
        );
    }
}
