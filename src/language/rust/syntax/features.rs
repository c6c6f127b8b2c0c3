//! The `feature(...)` lists of a file's attributes.

use std::collections::HashSet;
use std::ops::Range;

use ra_ap_rustc_lexer::TokenKind as Raw;

use super::source::Source;

/// The content of each `feature(...)` list in an attribute, also under `cfg_attr`, in order.
pub fn feature_spans(text: &str) -> Vec<Range<usize>> {
    let source = Source::new(text);
    let span = |list: Range<usize>| source.range(list.start - 1).end..source.range(list.end).start;
    feature_lists(&source).into_iter().map(span).collect()
}

/// The features that `text` enables, in order and without repeats. No `cfg_attr` condition is
/// evaluated.
pub fn features(text: &str) -> Vec<String> {
    let source = Source::new(text);
    let mut seen = HashSet::new();
    feature_lists(&source)
        .into_iter()
        .flat_map(|list| source.outermost(list))
        .filter(|&token| {
            source.is_ident(token)
                && matches!(source.kind(token - 1), Raw::OpenParen | Raw::Comma)
                && matches!(source.kind(token + 1), Raw::CloseParen | Raw::Comma)
        })
        .map(|token| source.name(token))
        .filter(|&name| seen.insert(name))
        .map(String::from)
        .collect()
}

fn feature_lists(source: &Source) -> Vec<Range<usize>> {
    let mut attribute_names: Vec<usize> = source
        .all()
        .filter(|&token| source.kind(token) == Raw::Pound)
        .map(|pound| pound + 1 + usize::from(source.kind(pound + 1) == Raw::Bang))
        .filter(|&open| source.kind(open) == Raw::OpenBracket)
        .map(|open| open + 1)
        .collect();
    let mut lists = Vec::new();
    while let Some(name) = attribute_names.pop() {
        let is_call = source.kind(name + 1) == Raw::OpenParen;
        match (
            source.name(name),
            source.inside(name + 1).filter(|_| is_call),
        ) {
            ("feature", Some(list)) => lists.push(list),
            // The first argument is the condition, and an attribute follows each comma.
            ("cfg_attr", Some(arguments)) => attribute_names.extend(
                source
                    .outermost(arguments)
                    .filter(|&token| source.kind(token) == Raw::Comma)
                    .map(|comma| comma + 1),
            ),
            _ => {}
        }
    }
    lists.sort_by_key(|list| list.start);
    lists
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_found_directly_and_under_cfg_attr() {
        let text = "#![feature(a, /* x */ b,)]\n# ! [ feature ( ) ]\n\
            #![cfg_attr(all(p, q), allow(r), feature(c), cfg_attr(s, feature(a, d = \"e\")))]";
        let lists: Vec<_> = feature_spans(text)
            .into_iter()
            .map(|span| &text[span])
            .collect();
        assert_eq!(lists, ["a, /* x */ b,", " ", "c", "a, d = \"e\""]);
        assert_eq!(features(text), ["a", "b", "c"]);
    }

    #[test]
    fn other_uses_of_the_word_are_passed_over() {
        for text in [
            "#[cfg(feature = \"x\")] fn f() { feature(x); [feature(y)]; }",
            "#![cfg_attr(feature(x), allow(feature(y)))]",
            "#[target_feature(enable = \"sse\")] #[tool::feature(x)]",
            "// #![feature(x)]\nconst S: &str = \"#![feature(y)]\";",
            "#![feature(x",
        ] {
            assert!(feature_spans(text).is_empty(), "{text}");
        }
    }
}
