//! Tests of the mutation operators, and of following holes through their edits.

use Operator::*;
use proptest::prelude::*;

use super::*;
use crate::corpus::Corpus;
use crate::util::choice::Choice;

fn mutate(text: &str, operator: Operator) -> Result<String, NotApplicable> {
    Mutant::identity(text)
        .then(operator, Stream::new(1))
        .map(|mutant| mutant.text)
}

#[test]
fn operators_without_a_draw_write_what_the_manual_shows() {
    for (operator, before, after) in [
        (
            RemoveComments,
            "//@ edition:2018\n// one\nfn f(/*a*/) {} // two\n",
            "//@ edition:2018\nfn f( ) {}\n",
        ),
        (
            FormatCompact,
            "fn f(\n    a: u8,\n) {\n    g();\n}\n\n\nstruct S;",
            "fn f(a: u8,) { g(); }\nstruct S;",
        ),
        (
            FormatExpanded,
            "fn f(a: u8) { g(); h() }",
            "fn f(\n    a: u8\n)\n{\n    g();\n\n    h()\n}",
        ),
        (
            WhileToLoop,
            "fn f() { 'a: while let Some(x) = g() { h(x) } }",
            "fn f() { 'a: loop { if let Some(x) = g() { h(x) } else { break; } } }",
        ),
        (
            IfElseReorder,
            "fn f() { if a < b { 1 } else if c { 2 } else { 3 }; }",
            "fn f() { if !(a < b) { if !c { 3 } else { 2 } } else { 1 }; }",
        ),
        (
            DeriveReorder,
            "#[derive(Clone, a::B)] struct S;",
            "#[derive(a::B, Clone)] struct S;",
        ),
        (
            TraitBoundReorder,
            "fn f<T: A<dyn B + C> + 'static>() {}",
            "fn f<T: 'static + A<dyn C + B>>() {}",
        ),
        (
            UseReorder,
            "use a::{b, c}; struct S; use d;",
            "use d; struct S; use a::{c, b};",
        ),
        (
            ExplicitWhere,
            "struct S<'a: 'b, T: A = u8>(T);",
            "struct S<'a, T = u8>(T) where 'a: 'b, T: A;",
        ),
        (
            ExplicitWhereToTypeParams,
            "fn f<T: A>() where T: B, Vec<T>: C {}",
            "fn f<T: A + B>() where Vec<T>: C {}",
        ),
        (
            ImplTraitToGeneric,
            "fn f<'a>(x: &'a impl A<B = impl C>) {}",
            "fn f<'a, Param1: A<B = Param2>, Param2: C>(x: &'a Param1) {}",
        ),
        (
            OptionWrap,
            "fn f() { let a: u8 = 1; let b = &g(); }",
            "fn f() { let a: u8 = Some::<u8>(1).unwrap(); let b = &g(); }",
        ),
        (
            RepeatedShadowing,
            "fn f() { let mut a = 1; }",
            "fn f() { let a = 1; let a = a; let mut a = a; }",
        ),
        (
            ExplicitReturn,
            "fn f() -> u8 { g(); 1 }",
            "fn f() -> u8 { g(); return 1; }",
        ),
    ] {
        assert_eq!(mutate(before, operator).as_deref(), Ok(after), "{operator}");
    }
}

#[test]
fn a_statement_after_wide_characters_keeps_its_line() {
    let mutant = mutate(
        "fn f() {\n    g(\"日本\"); let t = 1;\n}",
        RepeatedShadowing,
    );
    assert!(
        mutant
            .unwrap()
            .contains("let t = 1; let t = t; let t = t;\n")
    );
}

#[test]
fn an_operator_says_why_it_does_not_apply() {
    assert_eq!(
        mutate("fn main() {}", ForToWhile),
        Err(NotApplicable::NoConstruct)
    );
    assert_eq!(
        mutate("fn main() { let x = 1; m!(x); }", BenignRenameVar),
        Err(NotApplicable::Declined)
    );
    assert_eq!(
        mutate("// a\nconst L: u32 = line!();", RemoveComments),
        Err(NotApplicable::Declined)
    );
}

#[test]
fn a_hole_follows_its_brackets_through_moves_and_several_operators() {
    let text = "fn f<T: A<u8>>(c: bool) { if c { one(é) } else { two([2]) } }";
    let operators = [
        IfElseReorder,
        ExplicitWhere,
        FormatExpanded,
        UnreachablePanic,
    ];
    let mutant = operators
        .iter()
        .fold(Mutant::identity(text), |mutant, &operator| {
            mutant.then(operator, Stream::new(1)).unwrap()
        });
    let holes = syntax::holes(text).unwrap();
    let contents: Vec<String> = mutant
        .map_holes(&holes)
        .into_iter()
        .map(|hole| syntax::words(hole.unwrap().content(&mutant.text)).concat())
        .collect();
    assert_eq!(
        contents,
        [
            "T",
            "u8",
            "c:bool",
            "if!c{two([2])}else{one(é)}",
            "one(é)",
            "é",
            "two([2])",
            "[2]",
            "2"
        ]
    );
}

#[test]
fn mutants_of_the_embedded_seeds_repeat_and_still_parse() {
    for seed in Corpus::load(&["embedded".into()], ".".as_ref())
        .unwrap()
        .seeds
    {
        let parses = |text: &str| ParsedProgram::new(text).unwrap().parses();
        for &operator in Operator::CHOICES {
            let mutant = mutate(&seed.program.text, operator);
            assert_eq!(mutant, mutate(&seed.program.text, operator));
            assert!(
                mutant.is_err() || parses(&mutant.unwrap()) || !parses(&seed.program.text),
                "{operator} on {}",
                seed.name
            );
        }
    }
}

proptest! {
    #![proptest_config(crate::util::testing::seeded_cases(300))]

    #[test]
    fn any_text_gives_a_changed_mutant_or_none_and_holes_keep_their_brackets(text in syntax::token_soup()) {
        let holes = syntax::holes(&text).unwrap();
        for &operator in Operator::CHOICES {
            let Ok(mutant) = Mutant::identity(&text).then(operator, Stream::new(1)) else { continue };
            prop_assert_ne!(&mutant.text, &text);
            for (old, new) in holes.iter().zip(mutant.map_holes(&holes)) {
                prop_assert!(new.is_none_or(|new| mutant.text.as_bytes()[new.end] == text.as_bytes()[old.end]));
            }
        }
    }
}
