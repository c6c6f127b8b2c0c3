//! Tests of which pairs of brackets count as holes.

use proptest::prelude::*;

use super::*;
use crate::language::rust::syntax::source::MAX_DEPTH;
use crate::language::rust::syntax::token_soup;
use crate::util::testing::seeded_cases;

fn contents(text: &str) -> Vec<&str> {
    holes(text)
        .unwrap()
        .iter()
        .map(|hole| hole.content(text))
        .collect()
}

/// `marked` has `‹` and `›` for the angle brackets that are holes, and `<` and `>` for the rest.
#[track_caller]
fn assert_angles(marked: &str) {
    let text = marked.replace('‹', "<").replace('›', ">");
    let mut found: Vec<String> = text.bytes().map(|byte| char::from(byte).into()).collect();
    for hole in holes(&text)
        .unwrap()
        .iter()
        .filter(|hole| hole.kind == HoleKind::Angle)
    {
        found[hole.start - 1] = "‹".into();
        found[hole.end] = "›".into();
    }
    assert_eq!(found.concat(), marked);
}

#[test]
fn holes_come_depth_first_with_their_kinds() {
    let hole = |kind, start, end| Hole { kind, start, end };
    assert_eq!(
        holes("fn f<T>() { [g(1)] }").unwrap(),
        [
            hole(HoleKind::Angle, 5, 6),
            hole(HoleKind::Paren, 8, 8),
            hole(HoleKind::Brace, 11, 19),
            hole(HoleKind::Bracket, 13, 17),
            hole(HoleKind::Paren, 15, 16),
        ]
    );
}

#[test]
fn text_that_is_not_code_has_no_holes() {
    let text = r###"#!/bin/run (a)
        //! [b]
        /** {c} /* (d) */ */
        const A: X = "(e)\"()" + r#"[f]"()"# + '(' + ')' + b'[' + b']' + c"{}"; // <g>
    "###;
    assert_eq!(contents(text), [""; 0]);
    assert_eq!(contents("#![a]"), ["a"]);
}

#[test]
fn offsets_refer_to_the_text_as_given() {
    assert_eq!(contents("\u{feff}struct É<Ü>(\r\nÜ);\r\n"), ["Ü", "\r\nÜ"]);
    assert_eq!(contents("\u{feff}#!run (x)\r\nfn f(y: u8);"), ["y: u8"]);
}

#[test]
fn operators_are_not_angles() {
    assert_angles("fn f() -> u8 { match a < b { _ => c << 1 > d >> 2, _ => g(a < b, c >= d) } }");
    assert_angles("fn f() { a <<= 1; b >>= 2; x.0.1 < y.0. z && c > d; }");
}

#[test]
fn every_generic_form_is_an_angle() {
    assert_angles("fn f() { let v: Vec‹Vec‹u8››= x.collect::‹Vec‹_››(); g::‹›(); }");
    assert_angles("type A = ‹‹T as A›::B as C‹u8››::D; type B = V‹‹T›::X›;");
    assert_angles("impl‹T: for‹'a› Fn(&'a u8) -> u8› Tr‹{ 1 < 2 }, -1› for S‹T› {}");
    assert_angles("fn f‹'a›() -> impl Tr‹X = u8› + use‹'a› { for‹'b› |x: &'b u8| () }");
    assert_angles("fn f(S::‹u8›(x): S‹u8›) { async { gen { g::‹u8›().await } }; }");
}

#[test]
fn edition_2015_is_understood() {
    assert_angles("fn async‹T›(dyn: V‹T›) { let try: V‹u8› = gen::‹u8›(); try!(await::‹T›()); }");
    assert_angles("trait T { fn f‹A›(&self, M‹A, u8›, &a::V‹u8›, x: V‹A›) -> V‹A›; }");
    assert_angles("trait T { fn f(#[a] V‹fn() -> u8›, ‹A as B›::C) -> B‹dyn T‹u8››; }");
}

#[test]
fn macro_bodies_give_the_angles_that_parse() {
    assert_angles("fn f() { vec![Vec::‹u8›::new(); 2]; assert_eq!(size_of::‹T›(), a < b); }");
    assert_angles("m! { struct S‹T›(V‹T›); impl‹T› S‹T› {} } m!(V‹u8›, W‹u8›);");
    assert_angles("m!(not rust => n!(g::‹u8›()));");
    assert_angles("macro_rules! m { (<$t:ty>) => { impl Tr‹$t› for $crate::S {} }; }");
}

#[test]
fn macro_bodies_are_not_guessed_at() {
    assert_angles("m!(a < b, c > d); m!(a < b, c > (d)); html!(<p>text</p>); m!(@ a<b> @);");
}

#[test]
fn broken_text_keeps_the_pairs_that_match() {
    assert_eq!(contents("fn f() { g(1; }"), ["", " g(1; "]);
    assert_eq!(contents("fn f(a]) } [b]"), ["a]", "b"]);
    assert_eq!(contents("fn f<T>(x: V<T) { \"(open)"), ["T", "x: V<T"]);
    assert_angles("fn f( { let = ; } struct S‹T›(V‹T›);");
}

/// Programs that nest `levels` deep, each in another way. The nesting is on line 2.
fn chains(levels: usize) -> Vec<String> {
    [
        ("const X: T =", "(", "x", ")"),
        ("const X: T =", "{", "x", ""),
        ("const X: T =", "!", "x", ""),
        ("const X: T =", "1+", "1", ""),
        ("const X: T =", "|a, b|", "x", ""),
        ("const X: T =", "if a {} else ", "{}", ""),
        ("const X: T =", "m!(", "x", ")"),
        ("const X: T =", "", "x", ".f()"),
        ("type X =", "&", "T", ""),
        ("type X =", "<", "T", ""),
        ("type X =", "Vec<", "T", ">"),
    ]
    .map(|(item, before, core, after)| {
        format!(
            "{item}\n{}{core}{};",
            before.repeat(levels),
            after.repeat(levels)
        )
    })
    .into()
}

#[test]
fn deep_nesting_within_the_limit_is_followed() {
    for text in [200, 3000].into_iter().flat_map(chains) {
        let pairs = text.matches([')', '}', '>']).count();
        assert_eq!(holes(&text).unwrap().len(), pairs, "{}", &text[..30]);
    }
}

#[test]
fn nesting_past_the_limit_is_refused() {
    for text in chains(MAX_DEPTH * 4) {
        let error = holes(&text).expect_err(&text[..30]);
        assert_eq!(
            error.to_string(),
            "line 2 nests deeper than the limit of 16384 levels"
        );
    }
}

#[test]
fn length_alone_is_no_limit() {
    assert_eq!(
        holes(&"fn f<T>() {}\n".repeat(MAX_DEPTH * 2))
            .unwrap()
            .len(),
        MAX_DEPTH * 6
    );
}

#[test]
fn nesting_is_measured_across_the_long_lists_between_its_levels() {
    let list = "0, ".repeat(MAX_DEPTH / 2);
    let nested = |levels: usize| {
        let level = format!("{}[{list}", "-".repeat(MAX_DEPTH / 5));
        format!(
            "const X: T = {}x{};",
            level.repeat(levels),
            "]".repeat(levels)
        )
    };
    assert_eq!(holes(&nested(4)).unwrap().len(), 4);
    assert!(holes(&nested(6)).is_err());
}

proptest! {
    #![proptest_config(seeded_cases(2000))]

    #[test]
    fn holes_sit_between_their_brackets_and_nest(text in token_soup()) {
        let holes = holes(&text).unwrap();
        for (index, hole) in holes.iter().enumerate() {
            let brackets = [&text[hole.start - 1..hole.start], &text[hole.end..=hole.end]].concat();
            prop_assert_eq!(brackets, ["()", "[]", "{}", "<>"][hole.kind as usize]);
            for later in &holes[index + 1..] {
                prop_assert!(hole.start < later.start);
                prop_assert!(later.end < hole.end || hole.end + 1 < later.start);
            }
        }
    }
}
