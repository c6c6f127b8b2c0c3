//! Tests of the reducer, with predicates on the text in place of a compiler.

use proptest::prelude::*;

use super::*;
use crate::language::rust::syntax::{token_soup, words};
use crate::util::testing::seeded_cases;

fn reduced(text: &str, jobs: usize, holds: impl Fn(&str) -> bool + Sync) -> String {
    let program = Program::default().with_text(text.to_owned());
    smallest(
        &program,
        "",
        &|program| Ok(holds(&program.text)),
        jobs,
        None,
    )
    .unwrap()
    .text
}

#[test]
fn all_goes_that_the_fault_does_not_need() {
    let text = "// A comment.\nuse std::fmt;\nmod outer {\n    pub struct Unused(u8);\n    \
        pub fn function<T: Clone>(first: T, second: u8) -> Option<u8> where T: Copy {\n        \
        let third = 1;\n        if second > third { drop(Some(culprit(second, 2))); }\n        None\n    }\n}\n";
    let result = reduced(text, 1, |text| text.contains("culprit("));
    assert_eq!(
        words(&result).join(" "),
        "fn a ( ) { culprit ( ) ; }".replace(" ;", if result.contains(';') { " ;" } else { "" })
    );
}

#[test]
fn a_comment_stays_if_the_fault_needs_it() {
    let result = reduced("fn gone() {}\n/// é\nfn stays() { 1; }\n", 1, |text| {
        text.contains("/// é\nfn")
    });
    assert_eq!(result.trim(), "/// é\nfn a() {}");
}

/// The reduced text, and how many programs were tried.
fn reduced_with_tries(text: &str, holds: impl Fn(&str) -> bool + Sync) -> (String, usize) {
    let tries = std::sync::atomic::AtomicUsize::new(0);
    let result = reduced(text, 1, |text| {
        tries.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        holds(text)
    });
    (result, tries.into_inner())
}

#[test]
fn a_run_of_repeats_is_cut_to_what_the_fault_needs_even_if_it_is_too_deep_to_parse() {
    for (opening, closing, repeats) in [("!", "", 1600), ("(", ",)", 20_000)] {
        let text = format!(
            "const A: u8 = {}1{};",
            opening.repeat(repeats),
            closing.repeat(repeats)
        );
        let (result, tries) = reduced_with_tries(&text, |text| text.contains(&opening.repeat(300)));
        assert_eq!(result.matches(opening).count(), 300);
        assert!(tries < 100, "{tries} tries");
    }
}

#[test]
fn a_chain_of_unlike_links_is_halved() {
    let calls = String::from_iter((0..500).map(|number| format!(".method{number}()")));
    let holds = |text: &str| text.contains("method123(") && text.contains("method456(");
    let (result, tries) = reduced_with_tries(&format!("fn main() {{ x{calls}; }}"), holds);
    assert_eq!(result.matches("method").count(), 2, "{result}");
    assert!(tries < 100, "{tries} tries");
}

proptest! {
    #![proptest_config(seeded_cases(100))]

    #[test]
    fn the_result_holds_and_does_not_depend_on_the_jobs(text in token_soup(), kept in 0..4_usize) {
        let count = |text: &str| text.matches(['(', '<', 'x']).count();
        let holds = |other: &str| count(other) >= kept.min(count(&text));
        let alone = reduced(&text, 1, holds);
        prop_assert!(holds(&alone));
        prop_assert!(words(alone.trim_end()).concat().len() <= text.len());
        prop_assert_eq!(alone, reduced(&text, 3, holds));
    }
}

#[test]
fn a_hint_removes_all_unrelated_items_in_one_try() {
    let text = "fn first() {}\nstruct Used;\nimpl Used {}\nfn second() { first() }\nfn broken(_: Used) {}\n";
    let tries = std::sync::Mutex::new(Vec::new());
    let holds = |program: &Program| {
        tries.lock().unwrap().push(program.text.clone());
        Ok(program.text.contains("broken"))
    };
    smallest(
        &Program::default().with_text(text.into()),
        "type-checking `broken`",
        &holds,
        1,
        None,
    )
    .unwrap();
    assert_eq!(
        tries.lock().unwrap()[0],
        "struct Used;\nimpl Used {}\nfn broken(_: Used) {}\n"
    );
}
