//! Tests of which variables may replace each use of a variable.

use proptest::prelude::*;

use crate::language::rust::syntax::source::MAX_DEPTH;
use crate::language::rust::syntax::{Variables, token_soup};
use crate::util::testing::seeded_cases;

/// `expected` has a word for each use, in order: the one-letter names that could stand there.
#[track_caller]
fn assert_candidates(text: &str, expected: &str) {
    let variables = Variables::of(text);
    let uses = variables
        .occurrences
        .iter()
        .filter(|it| !it.candidates.is_empty());
    let names = |candidates: &[usize]| -> String {
        candidates
            .iter()
            .map(|&variable| &variables.plain_name(variable)[..1])
            .collect()
    };
    let found: Vec<_> = uses.map(|it| names(&it.candidates)).collect();
    assert_eq!(found.join(" "), expected, "{text}");
}

#[track_caller]
fn assert_in_body(body: &str, expected: &str) {
    assert_candidates(&format!("fn test(a: i32) {{ {body} }}"), expected);
}

#[test]
fn a_variable_is_visible_from_its_declaration_to_the_end_of_its_block() {
    assert_in_body("a; let b = a; { let c = b; c; } b;", "a a ab abc ab");
}

#[test]
fn shadowing_hides_a_variable() {
    assert_in_body(
        "let b = 1; { let a = true; b; a; } b; let b = b; b;",
        "b a ab ab ab",
    );
    assert_in_body("let b = 1; { b; fn a() {} a(); }", "b");
}

#[test]
fn closures_see_locals_and_items_and_constants_do_not() {
    assert_in_body("|b: i32| b; a;", "ab a");
    assert_in_body(
        "fn g(b: i32) { b; a; } const C: i32 = a; const { a }; [a; a];",
        "b a",
    );
}

#[test]
fn patterns_bind_where_rust_says() {
    assert_in_body("if let b = a && let c = b { c } else { a };", "a ab abc a");
    assert_in_body("while let Some(b) = Some(a) { b; } a;", "a ab a");
    assert_in_body("let b @ 1 = a else { a }; b;", "a a ab");
    assert_in_body("let n = 9u8; for b in 0..=n { b; }", "n nb");
    assert_in_body("'l: for b in 0..a { b; } a;", "a ab a");
    assert_in_body(
        "match (a, 1) { (b, 0) | (0, b) if b > 0 => b, (_, c) => c };",
        "a ab ab ac",
    );
}

#[test]
fn constants_in_patterns_are_not_variables() {
    assert_in_body(
        "const k: i32 = 1; match a { k => a, MAX => a, b => k };",
        "a a a",
    );
}

#[test]
fn a_write_needs_a_mutable_variable() {
    assert_in_body(
        "let (mut b, mut c) = (1, 2); b = c; c += a; &mut b; &b;",
        "bc abc bc abc bc abc",
    );
    assert_in_body(
        "let mut b = 1; b.f(b); let ref mut r = b; (b, _) = g(); a.f();",
        "b ab b b ab",
    );
}

#[test]
fn a_variable_declared_without_a_value_stands_in_for_no_other() {
    assert_in_body("let b: i32; a; b = a; b;", "a b a ab");
}

#[test]
fn types_are_inferred_where_they_are_plain() {
    let items = "struct S { x: u8 } struct W(u8); enum E { A, B(u8) } fn g() -> u8 { 0 } \
        impl S { fn new() -> Self { loop {} } fn get(&self) -> u8 { 0 } }";
    for (ty, values) in [
        (
            "u8",
            "1u8; b'x'; 1 as u8; 1 + 2u8; !0u8; g(); S::new().x; W(1).0; S::new().get()",
        ),
        (
            "u8",
            "*&1u8; [1u8][0]; (1u8, 'c').0; { 1u8 }; if true { 1u8 } else { 2 }",
        ),
        ("i32", "1; -1; 0x1f32"),
        ("f64", "1.0; 1f64"),
        ("bool", "true; 1 < 2"),
        ("&'static str", "\"text\""),
        ("String", "String::new(); 1.to_string(); format!(\"\")"),
        (
            "&mut (char, [i32; 2])",
            "&mut ('c', [1, 2]); &mut ('c', [0;2])",
        ),
        ("Option<Box<Vec<u8>>>", "Some(Box::new(vec![1u8]))"),
        ("S", "S { x: 1 }; S::new()"),
        ("E", "E::A; E::B(1)"),
    ] {
        for value in values.split("; ") {
            let text = format!("{items} fn f(a: {ty}, z: u64) {{ let b = {value}; b; }}");
            assert_candidates(&text, "ab");
        }
    }
}

#[test]
fn patterns_take_types_apart() {
    let text = "struct S { x: u8, y: i8 } fn f(a: u8, r: &u8, s: S, t: &(u8, u8)) \
        { let S { x, y: _ } = s; x; let (p, ..) = t; p; let &(_, q) = t; q; }";
    assert_candidates(text, "s ax t rp t axq");
}

#[test]
fn unknown_types_match_only_what_is_plainly_the_same() {
    assert_in_body("let b = g(); let c = g(); let d = b; c; d;", "b c bd");
    assert_in_body("let b: Vec<_> = g(); let c: Vec<_> = g(); b;", "b");
    assert_candidates(
        "fn f<T>(a: impl Tr, b: impl Tr, c: T, d: T) { a; c; }",
        "a cd",
    );
    assert_candidates(
        "struct G<T>(T); fn f() { let a = G(1); let b = G(true); a; }",
        "a",
    );
}

#[test]
fn self_is_a_parameter() {
    assert_candidates(
        "impl S { fn f(&self, a: &Self, b: &S, c: S) { self.x; self::g(); } }",
        "sab",
    );
}

#[test]
fn standard_macros_hold_uses_and_others_do_not() {
    assert_in_body(
        "let b = 1; assert_eq!(a, vec![b; a][0], \"{}\", b); m!(a);",
        "ab ab ab ab",
    );
    assert_in_body(
        r#"let b = 1; println!("{a} {b:?} {{a}} \u{a}"); assert!(g("{a}"));"#,
        "ab ab",
    );
    assert_in_body(
        "let b = 1; println!(\"{a}\", a = b); matches!(b, a if true);",
        "ab ab",
    );
    assert_in_body("macro_rules! vec { (a) => {} } vec!(a);", "");
}

#[test]
fn shorthands_are_spelled_out_when_the_name_changes() {
    let variables = Variables::of(r#"fn f(r#if: u8, S { ref x }: S) { S { x }; print!("{x}"); }"#);
    assert_eq!(
        variables.render(&[0; 4]),
        r#"fn f(r#if: u8, S { x: ref r#if }: S) { S { x: r#if }; print!("{if}"); }"#
    );
}

#[test]
fn deep_text_is_walked_or_left_alone() {
    let levels = MAX_DEPTH / 4;
    for (before, after) in [
        ("{", "}"),
        ("||", ""),
        ("(", ",)"),
        ("a.f(", ")"),
        ("if a {} else {", "}"),
    ] {
        let text = format!(
            "fn f(a: u8) {{ {}a{} }}",
            before.repeat(levels),
            after.repeat(levels)
        );
        assert_eq!(
            Variables::of(&text).occurrences.len(),
            text.matches('a').count()
        );
    }
    let text = format!("fn f(a: {}u8) {{ a }}", "&".repeat(MAX_DEPTH - 10));
    assert_eq!(Variables::of(&text).occurrences.len(), 2);
    let text = format!(
        "fn f(a: u8) {{ {}a{} }}",
        "vec![".repeat(levels),
        "]".repeat(levels)
    );
    assert_eq!(Variables::of(&text).occurrences.len(), 1);
    let text = format!("fn f(a: u8) {{ {}a }}", "!".repeat(MAX_DEPTH));
    assert_eq!(Variables::of(&text).occurrences.len(), 0);
}

proptest! {
    #![proptest_config(seeded_cases(1000))]

    #[test]
    fn broken_text_is_walked_and_can_be_rewritten(soup in token_soup()) {
        let text = format!("fn f(x: T, y: T) {{ {soup} }}");
        let variables = Variables::of(&text);
        prop_assert!(variables.declared.len() >= 2);
        prop_assert_eq!(&variables.render(&variables.original_filling()), &text);
        prop_assert_ne!(variables.render(&vec![1; variables.occurrences.len()]), text);
    }
}
