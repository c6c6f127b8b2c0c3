use std::collections::BTreeSet;
use std::path::Path;

use proptest::prelude::*;

use super::library::GRAMMAR;
use super::*;
use crate::corpus::{Corpus, Seed};
use crate::language::rust::editing::Site;
use crate::record::{Outcome, Verdict};

fn seed(text: &str) -> Seed {
    Seed {
        name: "seed.rs".into(),
        program: Program::default().with_text(text.into()),
        crash_test: false,
        original_holes: None,
        language: Default::default(),
    }
}

/// What `change` makes of `text` with each of `tries` random streams.
fn mutants(
    text: &str,
    (donors, unusable_gates): (&[Seed], &[&str]),
    tries: u64,
    change: impl Fn(&mut Editor) -> Option<Change>,
) -> Vec<String> {
    let file = ParsedFile::new(text).unwrap();
    let unusable_gates = BTreeSet::from_iter(unusable_gates.iter().map(|&gate| gate.to_owned()));
    let mutant = |index| {
        let mut editor = Editor {
            file: &file,
            donors,
            unusable_gates: &unusable_gates,
            aim: None,
            mentions: Default::default(),
            rng: &mut Stream::new(index).named(text).rng(),
        };
        change(&mut editor)?.apply(text)
    };
    (0..tries).filter_map(mutant).collect()
}

fn apply(mutator: &library::Mutator, editor: &mut Editor) -> Option<Change> {
    match &mutator.method {
        Method::Write(templates) => editor.write(templates),
        Method::Code(change) => change(editor),
        Method::Model => None,
    }
}

const RICH: &str = "
    use std::fmt::Debug;
    trait Shape<T> { type Out; const SIDES: usize; fn area(&self) -> u8; }
    struct Point { x: u8 }
    const LIMIT: usize = 1;
    fn free<'a, T: Shape<u8>, const N: usize>(local: &'a [T; N]) -> u8 { LIMIT }
    impl<'a, T: Copy, const N: usize> Shape<T> for [&'a T; N] { fn area(&self) -> u8 { 0 } }";

#[test]
fn every_rule_and_template_can_be_expanded() {
    let of_mutators = MUTATORS.iter().flat_map(|mutator| match &mutator.method {
        Method::Write(written) => &written.templates[..],
        _ => &[],
    });
    for template in GRAMMAR.values().flatten().chain(of_mutators) {
        let expand = |editor: &mut Editor| {
            let slot = Site::Expression.slots(editor.file).pop()?;
            Some(editor.expand(template, &slot)?.1)
        };
        assert!(
            !mutants(RICH, (&[], &[]), 60, expand).is_empty(),
            "{template}"
        );
    }
}

#[test]
fn every_mutator_makes_programs_that_parse() {
    let seeds = Corpus::load(&["embedded".into()], Path::new("."))
        .unwrap()
        .seeds;
    for mutator in MUTATORS
        .iter()
        .filter(|mutator| !["model", "quote"].contains(&&*mutator.name))
    {
        let of_seed = |seed: &Seed| {
            mutants(&seed.program.text, (&seeds, &[]), 3, |editor| {
                apply(mutator, editor)
            })
        };
        let all = Vec::from_iter(seeds.iter().flat_map(of_seed));
        let parsing = all
            .iter()
            .filter(|text| ParsedFile::new(text).unwrap().tree.errors == 0)
            .count();
        assert!(
            parsing > 0 && 2 * parsing >= all.len(),
            "{}: {parsing} of {}",
            mutator.name,
            all.len()
        );
    }
}

#[test]
fn a_template_names_only_what_is_visible() {
    let text = "fn f<T>(t: T) {} fn g<U>() -> u8 {}";
    let written = mutants(text, (&[], &[]), 200, |editor| {
        let slot = Site::Type.slots(editor.file).pop()?;
        Some(slot.fill(&editor.expand("$near_type", &slot)?.0).into())
    });
    let expected = ["U", "u8"].map(|name| text.replace("u8", name));
    assert_eq!(BTreeSet::from_iter(written), BTreeSet::from(expected));
}

#[test]
fn a_gate_is_turned_on_once_and_only_if_the_compiler_has_it() {
    let never = |text, unusable| {
        mutants(text, (&[], unusable), 1, |editor| {
            let slot = Site::Type.slots(editor.file).pop()?;
            let (code, mut change) = editor.expand("$gate(never_type)!", &slot)?;
            change.edits.push(slot.fill(&code));
            Some(change)
        })
    };
    let gated = "#![feature(never_type)]\ntype A = !;";
    assert_eq!(never("type A = u8;", &[]), [gated]);
    assert_eq!(never("#![feature(never_type)]\ntype A = u8;", &[]), [gated]);
    assert!(never("type A = u8;", &["never_type"]).is_empty());
}

#[test]
fn a_piece_brings_its_items_and_gates_and_takes_the_generics_of_its_place() {
    let donor = [seed(
        "#![feature(wanted, removed)] use std::rc::Rc; struct Unused; struct Inner; struct Outer<D>(Inner, D);
         impl Drop for Inner { fn drop(&mut self) {} } fn f<D>(_: Rc<Outer<D>>) {}",
    )];
    let grafts = mutants(
        "fn Inner<H>(_: H) {}",
        (&donor, &["removed"]),
        400,
        transplant::piece,
    );
    let graft = grafts
        .iter()
        .find(|text| text.contains("_: Rc<Outer<H>>"))
        .unwrap();
    for needed in [
        "#![feature(wanted)]",
        "use std::rc::Rc;",
        "(InnerZ1, H);",
        "struct InnerZ1;",
        "impl Drop for InnerZ1",
    ] {
        assert!(graft.contains(needed), "no {needed} in {graft}");
    }
    assert!(!graft.contains("Unused"), "{graft}");
}

/// What the real compiler has against `text`.
fn errors_of(text: &str) -> Vec<CompileError> {
    let slots = std::sync::Arc::new(crate::process::Slots::new(1));
    let oracle = crate::oracle::Oracle::new(&Default::default(), Path::new("."), slots).unwrap();
    let mut program = seed(text).program;
    // The file then begins with a directive, which the places must leave out.
    program.options.edition = 2018;
    oracle.errors(&program).unwrap().0
}

#[test]
fn rustcs_suggestions_are_followed_one_at_a_time_and_together() {
    let text = "/* é */ fn f(length: u8, _: Rc<u8>) { g(lenght) }\nfn g(_: u8) {}";
    let errors = errors_of(text);
    let followed = mutants(text, (&[], &[]), 60, |editor| {
        diagnosed::follow_suggestions(editor, &errors)
    });
    let repairs = |text: &String| (text.contains("use std::rc::Rc;"), !text.contains("lenght"));
    assert_eq!(
        BTreeSet::from_iter(followed.iter().map(repairs)),
        BTreeSet::from([(false, true), (true, false), (true, true)])
    );
    let whole = followed.iter().find(|text| repairs(text) == (true, true));
    assert_eq!(errors_of(whole.unwrap()), []);
}

#[test]
fn an_aimed_edit_is_at_a_place_of_the_error_and_can_use_what_it_quotes() {
    let text = "fn a(_: u8) -> u8 { 1 }\nfn b(x: i16) -> bool { x }\nfn c(_: u8) {}";
    let errors = errors_of(text);
    let file = ParsedFile::new(text).unwrap();
    let mut quoted = BTreeSet::new();
    for index in 0..200 {
        let rng = &mut Stream::new(index).rng();
        let mut editor = Editor {
            file: &file,
            donors: &[],
            unusable_gates: &BTreeSet::new(),
            aim: Aim::at_one_of(&errors, text, rng),
            mentions: Default::default(),
            rng,
        };
        quoted.extend(diagnosed::quote(&mut editor).and_then(|change| change.apply(text)));
    }
    assert!(quoted.contains(&text.replace("bool", "i16")), "{quoted:?}");
    for mutant in quoted {
        assert!(
            mutant.starts_with("fn a(_: u8) -> u8 { 1 }\nfn b(x: "),
            "{mutant}"
        );
        assert!(mutant.ends_with("\nfn c(_: u8) {}"), "{mutant}");
    }
}

#[test]
fn the_schedule_turns_to_the_seed_and_the_mutator_that_pay() {
    let seeds = [seed("fn a() {}"), seed("fn b() {}")];
    let priors = SeedPriors::of(&seeds, &BTreeSet::new());
    let mut schedule = Schedule::new(&seeds, &priors, false);
    let paying = MUTATORS
        .iter()
        .position(|mutator| mutator.name == "swap")
        .unwrap();
    let shares = |schedule: &mut Schedule| {
        let mut rng = Stream::new(1).rng();
        let draws = Vec::from_iter(
            (0..5000).map(|_| (schedule.parent(&mut rng).0, schedule.mutator(&mut rng))),
        );
        assert!(
            draws
                .iter()
                .all(|&(_, mutator)| MUTATORS[mutator].name != "model")
        );
        [
            draws.iter().filter(|draw| draw.0 == 1).count(),
            draws.iter().filter(|draw| draw.1 == paying).count(),
        ]
    };
    let before = shares(&mut schedule);
    for index in 0..400 {
        let (parent, mutator, code) = match index % 2 {
            0 => (0, "delete", "E0425".to_owned()),
            _ => (1, "swap", format!("E1{index:03}")),
        };
        schedule.learn(&JudgedProgram {
            index,
            candidate: Candidate {
                parent: Some(parent),
                mutators: vec![mutator.into()],
                ..Candidate::default()
            },
            verdict: Verdict {
                codes: vec![code],
                ..Verdict::new(Outcome::Rejected, None)
            },
            reached_new_lines: false,
        });
    }
    let after = shares(&mut schedule);
    assert!(
        (2300..2700).contains(&before[0]) && after[0] > 4500,
        "{before:?} {after:?}"
    );
    assert!(after[1] > 2 * before[1], "{before:?} {after:?}");
}

proptest! {
    #![proptest_config(crate::util::testing::seeded_cases(100))]

    #[test]
    fn no_text_makes_a_mutator_panic_or_run_away(text in syntax::token_soup()) {
        let donors = [seed(&text), seed(RICH)];
        for mutator in MUTATORS.iter() {
            for mutant in mutants(&text, (&donors, &[]), 2, |editor| apply(mutator, editor)) {
                prop_assert!(mutant.len() < 20_000);
            }
        }
    }
}
