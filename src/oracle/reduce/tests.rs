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
