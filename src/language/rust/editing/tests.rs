use proptest::prelude::*;
use strum::VariantArray;

use super::*;
use crate::language::rust::syntax::{token_soup, without_comments, words};
use crate::record::EditFamily;

const PROGRAM: &str = "
    trait Shape<'s, T> { type Out: Copy; const SIDES: u8; fn area(&self, scale: T) -> u8; }
    struct Point<const N: usize> { x: [u8; N] }
    enum Turn { Left, By(u8, u8) }
    mod hidden { struct Private; pub struct Public; fn inner() { in_module; } }
    impl<'a, T: Copy, const N: usize> Shape<'a, T> for Point<N> where T: Send {
        fn area<U>(&self, scale: T) -> u8 {
            let (early, None) = (1, 2);
            fn nested() { in_nested; }
            let same = match early { Some(arm) => in_arm, other => 0 };
            let late: Vec<&'a u8> = area::<3>(same);
        }
    }";

fn scope_at(word: &str) -> Scope {
    let file = ParsedFile::new(PROGRAM).unwrap();
    let place = file.tree.nodes().find(|&node| file.text_of(node) == word);
    Scope::at(place.unwrap(), &file)
}

fn paths(declarations: &[Declaration]) -> Vec<&str> {
    declarations.iter().map(|own| &*own.path).collect()
}

#[test]
fn a_place_sees_what_encloses_and_precedes_it() {
    let scope = scope_at("in_arm");
    assert_eq!(scope.locals, ["self", "scale", "early", "arm"]);
    let generics = Vec::from_iter(scope.generics.iter().map(|(name, _)| name));
    assert_eq!(generics, ["'a", "T", "N", "U"]);
    assert_eq!(paths(&scope.types), ["Point", "Turn", "hidden::Public"]);
    assert_eq!(paths(&scope.functions), ["nested"]);
    assert_eq!(scope.traits[0].generics, [Generic::Lifetime, Generic::Type]);
    let heads = Vec::from_iter(scope.members.iter().map(|member| &member.head));
    assert_eq!(
        heads,
        [
            "type Out",
            "const SIDES: u8",
            "fn area(&self, scale: T) -> u8"
        ]
    );
    assert!(scope.has_self_type);
}

#[test]
fn a_nested_item_or_a_module_hides_what_is_around_it() {
    let nested = scope_at("in_nested");
    assert!(nested.locals.is_empty() && nested.generics.is_empty() && !nested.has_self_type);
    let in_module = scope_at("in_module");
    assert_eq!(
        paths(&in_module.types),
        ["Private", "Public", "super::Point", "super::Turn"]
    );
}

#[test]
fn code_of_the_right_kind_parses_in_every_slot_of_every_site() {
    let file = ParsedFile::new(PROGRAM).unwrap();
    assert_eq!(file.tree.errors, 0);
    for &site in Site::VARIANTS {
        let code = match site {
            Site::Lifetime | Site::NewLifetimeParameter => "'z",
            Site::Receiver => "self",
            Site::Body => "{}",
            Site::Statement | Site::NewStatement => "z;",
            Site::Item | Site::Member | Site::NewItem => "fn z() {}",
            Site::NewTraitMember | Site::NewImplMember => "fn z() {}",
            Site::NewPredicate | Site::NewParameter => "z: Z",
            Site::NewArm => "z => z",
            Site::NewFunctionQualifier | Site::NewTraitQualifier => "unsafe",
            Site::NewFunctionAttribute | Site::NewTypeAttribute | Site::NewAttribute => "#[z]",
            _ => "Z",
        };
        let slots = site.slots(&file);
        assert!(!slots.is_empty(), "{site:?}");
        for slot in slots {
            let text = Edit::apply_all(&[slot.fill(code)], PROGRAM).unwrap();
            assert_eq!(
                ParsedFile::new(&text).unwrap().tree.errors,
                0,
                "{site:?}: {text}"
            );
        }
    }
}

#[test]
fn a_deletion_takes_its_separator_along() {
    let text = "fn f<T: A + B>(a: T, b: T) {}";
    let deletions = ParsedFile::new(text).unwrap().deletions();
    let results = Vec::from_iter(
        deletions
            .into_iter()
            .map(|edit| Edit::apply_all(&[edit], text).unwrap()),
    );
    let expected = [
        "",
        "fn f<>(a: T, b: T) {}",
        "fn f<T:  B>(a: T, b: T) {}",
        "fn f<T: A >(a: T, b: T) {}",
        "fn f<T: A + B>( b: T) {}",
        "fn f<T: A + B>(a: T) {}",
        "fn f(a: T, b: T) {}",
    ];
    assert_eq!(results, expected);
}

#[test]
fn overlapping_edits_are_refused() {
    let edits = [Edit::new(2..4, "x"), Edit::new(0..3, "y")];
    assert_eq!(Edit::apply_all(&edits, "abcde"), None);
    assert_eq!(Edit::apply_all(&edits[..1], "abcde").unwrap(), "abxe");
}

proptest! {
    #![proptest_config(crate::util::testing::seeded_cases(300))]

    #[test]
    fn every_edit_of_any_text_applies(text in token_soup()) {
        let file = ParsedFile::new(&text).unwrap();
        for &family in EditFamily::VARIANTS {
            for edit in near_misses::edits(family, &file) {
                prop_assert!(Edit::apply_all(&[edit], &text).is_some());
            }
        }
    }

    #[test]
    fn a_program_keeps_its_code_without_its_comments(
        pieces in prop::collection::vec(prop::sample::select(vec!["a", " ", "\n", "// c\n", "/* c */", "/// d\n", "\"//\"", ";"]), 0..20),
    ) {
        let text = pieces.concat();
        let stripped = without_comments(&text);
        prop_assert_eq!(words(&stripped), words(&text));
        prop_assert!(!stripped.contains('c'));
    }
}
