#![no_main]

use clozebench_fuzz::language::rust::syntax;
use clozebench_fuzz::record::Hole;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut enclosing_ends = Vec::new();
    for hole in syntax::holes(text).unwrap_or_default() {
        let (before, after) = (&text[..hole.start], &text[hole.end..]);
        let pair = (before.chars().next_back(), after.chars().next());
        let mut pairs = "([{<".chars().map(Some).zip(")]}>".chars().map(Some));
        assert!(pairs.any(|brackets| brackets == pair));
        enclosing_ends.retain(|&end| end >= hole.start);
        assert!(enclosing_ends.iter().all(|&end| hole.end < end));
        enclosing_ends.push(hole.end);
    }
    let source = syntax::Source::new(text);
    for hole in Hole::of_lines(text, source.all().map(|token| source.range(token))) {
        assert!(!hole.content(text).is_empty());
    }
    syntax::features(text);
});
