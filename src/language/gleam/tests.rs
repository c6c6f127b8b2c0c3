use proptest::prelude::*;

use super::reduction::{Draft, Grain, Values};
use super::scopes::Symbols;
use super::*;
use crate::corpus::Corpus;
use crate::language::rust::syntax::fill_end;
use crate::record::{HoleKind, LanguageId};

fn seeds() -> Vec<String> {
    let corpus = Corpus::load_in(LanguageId::Gleam, &["embedded".into()], ".".as_ref()).unwrap();
    assert!(corpus.seeds.len() >= 40 && corpus.skipped.is_empty());
    corpus
        .seeds
        .into_iter()
        .map(|seed| seed.program.text)
        .collect()
}

#[test]
fn holes_lie_between_brackets_outside_strings_and_comments() {
    let text = "\u{feff}f(<<a, \"(\\\">>\":utf8>>, // [\r\n [x < y]) }";
    let holes = Gleam.holes(text).unwrap();
    let found = Vec::from_iter(
        holes
            .iter()
            .skip(1)
            .map(|hole| (hole.kind, hole.content(text))),
    );
    assert_eq!(
        found,
        [
            (HoleKind::Angle, "a, \"(\\\">>\":utf8"),
            (HoleKind::Bracket, "x < y")
        ]
    );
    assert_eq!(
        (holes[0].kind, &text[holes[0].end..]),
        (HoleKind::Paren, ") }")
    );
}

/// A model's fill is cut by Rust's lexer, in which Gleam's strings, comments and brackets read the same.
#[test]
fn a_fill_ends_where_its_hole_does() {
    for seed in seeds() {
        for hole in Gleam.holes(&seed).unwrap() {
            assert_eq!(
                fill_end(hole.kind, &seed[hole.start..]),
                Some(hole.end - hole.start),
                "{seed}"
            );
        }
    }
}

#[test]
fn every_seed_parses_and_its_names_resolve() {
    for seed in seeds() {
        let module = parser::parse(&seed).unwrap_or_else(|| panic!("{seed}"));
        assert!(
            Symbols::of(&module).unbound == 0 || seed.starts_with("import"),
            "{seed}"
        );
        assert_eq!(Gleam.words(&tidy(&seed)), Gleam.words(&seed));
    }
}

#[test]
fn a_name_stands_for_its_innermost_binding() {
    let text = "fn f(x) { let x = x case x { [x] | [_, x] if x -> x _ -> x } }";
    let module = parser::parse(text).unwrap();
    let symbols = Symbols::of(&module);
    let xs = symbols.all.iter().filter(|symbol| symbol.name == "x");
    assert_eq!(
        Vec::from_iter(xs.map(|x| (x.bindings.len(), x.uses.len()))),
        [(1, 1), (1, 2), (2, 2)]
    );
}

#[test]
fn deep_nesting_is_left_unparsed() {
    let chains = format!(
        "{}1{}",
        "{".repeat(100),
        format!("{} }}", " + 1".repeat(200)).repeat(100)
    );
    for body in [
        "[".repeat(100_000),
        "!".repeat(100_000),
        "1 + ".repeat(100_000) + "1",
        chains,
    ] {
        assert!(parser::parse(&format!("fn f() {{ {body} }}")).is_none());
    }
}

/// Each pair is what Gleam 1.14.0 prints on Erlang, and on JavaScript.
#[test]
fn only_values_can_differ() {
    let are_the_same = |erlang, javascript| {
        let [one, other] = [erlang, javascript]
            .map(|value: &str| format!("\u{1b}[90msrc/a.gleam:1\u{1b}[39m\n{value}\n"));
        echo::first_difference(&one, &other).is_none()
    };
    for (erlang, javascript) in [
        (
            "#(1.0, 1.0e5, 1.0e300, -0.0, 1.0e-7)",
            "#(1, 100000, 1e+300, 0, 1.0e-7)",
        ),
        (
            r#"["hi", "", "\n\u{0001}\"\\é"]"#,
            "[<<104, 105>>, <<>>, <<10, 1, 34, 92, 195, 169>>]",
        ),
        (r#"R(1, "a: b")"#, r#"R(a: 1, constructor$: "a: b")"#),
        ("[32.0, 34.0]", r#"charlist.from_string(" "")"#),
        ("#(97, 10)", "#(//utfcodepoint(a), //utfcodepoint(\n))"),
        ("[A(), B(1)]", "[#(A), #(B, 1)]"),
    ] {
        assert!(
            are_the_same(erlang, javascript),
            "{erlang} and {javascript}"
        );
    }
    for (erlang, javascript) in [
        ("1.0", "1.5"),
        ("\"a\"", "<<0, 97>>"),
        ("<<1:size(7)>>", "<<1>>"),
        ("R(1, 2)", "R(b: 2, a: 1)"),
        ("\"1.0\"", "\"1\""),
        ("[[1], [2]]", "[[1, 2]]"),
        ("A", "#(A)"),
        ("//fn() { ... }", "Nil"),
    ] {
        assert!(
            !are_the_same(erlang, javascript),
            "{erlang} and {javascript}"
        );
    }
}

#[test]
fn only_the_most_telling_constructs_are_named() {
    for (body, expected) in [
        ("echo #(1, [2])", ""),
        ("assert <<>> == <<>>", "assert"),
        (
            "case <<>> { <<\"\">> -> 0 }",
            "bit array pattern, string segment",
        ),
        ("case 0 { _ if 0_1.5 >. 0.0 -> 0 }", "spelling of a number"),
        ("let a = 0 case \"\" { \"\" <> a -> a }", "reused name"),
        ("{ echo 1 } / 0", "division"),
    ] {
        let found = constructs::of(&format!("pub fn main() {{ {body} }}"));
        assert_eq!(Vec::from_iter(found).join(", "), expected, "{body}");
    }
}

proptest! {
    #![proptest_config(crate::util::testing::seeded_cases(60))]

    #[test]
    fn any_damaged_seed_can_be_edited_everywhere(seed in prop::sample::select(seeds()), cut: prop::sample::Index, word in "[-_.,:é\"(){}<>|]{0,2}") {
        let (tokens, mut text) = (Gleam.tokens(&seed), seed);
        text.replace_range(cut.get(&tokens).clone(), &word);
        let draft = Draft::new(&text);
        let edits = (0..).map_while(|place| draft.edits(place, Grain::Fine, &Values::default()));
        let mut improved = 0;
        for edit in edits.flatten() {
            improved += usize::from(Draft::new(&draft.with(&edit)).measure().improves_on(draft.measure()));
        }
        prop_assert!(improved > 0);
    }
}
