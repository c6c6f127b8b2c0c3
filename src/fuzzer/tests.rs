//! Tests of the built-in fuzzers and of the order in which holes are masked.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::masks::Masks;
use super::*;
use crate::corpus::Seed;
use crate::language::rust::syntax;
use crate::process::Slots;
use crate::record::{HoleKind, MaskUnit, Masking, Program};
use crate::suite::{FuzzerRow, SuiteFile};
use crate::util::random::Stream;

fn seeds(texts: &[&str]) -> Vec<Seed> {
    let seed = |text: &&str| Seed {
        name: "seed.rs".into(),
        program: Program::default().with_text(text.to_string()),
        crash_test: false,
        original_holes: None,
        language: Default::default(),
    };
    texts.iter().map(seed).collect()
}

/// The row that these lines of a suite describe.
fn row(keys: &str) -> FuzzerRow {
    SuiteFile::of_text(&format!("[[fuzzer]]\n{keys}"))
        .suite(&registry::schemas())
        .unwrap()
        .fuzzers
        .remove(0)
}

/// Every program that the row generates from these seeds.
fn exhaust(row: FuzzerRow, texts: &[&str]) -> BTreeSet<String> {
    let (seeds, rows) = (seeds(texts), [row]);
    let fuzzer = LoadedFuzzer::all(&rows, Path::new("."), 1)
        .unwrap()
        .remove(0);
    let context = FuzzerContext::new(Default::default(), &seeds, 1, Arc::new(Slots::new(1)));
    let pace = context.pace(false);
    let mut queue = fuzzer.start(&context, 1, &pace).unwrap();
    std::iter::from_fn(|| queue.next(u64::MAX).unwrap())
        .map(|queued| queued.candidate.program.text)
        .collect()
}

#[test]
fn a_stored_row_gives_back_the_settings_that_reports_read() {
    let cloze = row("kind = 'cloze'\ntemperature = 0.7\nkeep_unclosed = true\nholes_per_seed = 3")
        .resolved()
        .unwrap();
    assert_eq!(cloze.sampling().unwrap().temperature, 0.7);
    assert!(cloze.unclosed().unwrap().keep_unclosed);
    assert_eq!(cloze.masking().unwrap().holes_per_seed, 3);
    let splice = row("kind = 'splice'").resolved().unwrap();
    assert!(splice.masking().is_some() && splice.sampling().is_none());
    assert!(row("kind = 'spe'").resolved().unwrap().masking().is_none());
}

#[test]
fn splice_gives_exactly_the_changed_fills_of_the_same_kind() {
    let programs = exhaust(row("kind = 'splice'"), &["f(a)[1]", "g( a )(b)[2]"]);
    let expected = [
        "f(b)[1]",
        "f(a)[2]",
        "g(b)(b)[2]",
        "g( a )(a)[2]",
        "g( a )( a )[2]",
        "g( a )(b)[1]",
    ];
    assert_eq!(programs, expected.map(String::from).into());
}

#[test]
fn a_corpus_without_holes_or_variables_gives_nothing() {
    for kind in ["kind = 'splice'", "kind = 'spe'"] {
        assert!(exhaust(row(kind), &["struct Unit;"]).is_empty());
    }
}

#[test]
fn every_hole_has_its_turn_before_any_comes_again_and_gates_come_several_times() {
    let seeds = seeds(&[
        "#![feature(never_type)]\nfn f(a: Vec<u8>) { g([1], (2)) }",
        "struct S(u8);",
    ]);
    let settings = Masking {
        mask: MaskUnit::Brackets,
        brackets: HoleKind::ALL.to_vec(),
        holes_per_seed: 2,
        feature_fills: 3,
        guided: false,
    };
    let mut masks = Masks::new(&seeds, &settings, Stream::new(1));
    let content = |mask: mask::Mask| {
        (
            mask.hole.content(&seeds[mask.seed].program.text),
            mask.in_feature_gate,
        )
    };
    let mut expected: Vec<(&str, bool)> = vec![("never_type", true); 2];
    for text in seeds.iter().map(|seed| &seed.program.text) {
        expected.extend(
            syntax::holes(text)
                .unwrap()
                .iter()
                .map(|hole| (hole.content(text), hole.content(text) == "never_type")),
        );
    }
    expected.sort();
    for _lap in 0..2 {
        let mut lap: Vec<_> = (0..expected.len())
            .flat_map(|_| masks.of_next_seed(1))
            .map(content)
            .collect();
        lap.sort();
        assert_eq!(lap, expected);
    }
}

#[test]
fn spe_gives_the_published_count_less_the_seed_itself() {
    let four_holes_three_variables = "fn f(a: u8, b: u8, c: u8) -> [u8; 4] { [a, b, c, a] }";
    let programs = exhaust(row("kind = 'spe'"), &[four_holes_three_variables]);
    assert_eq!(programs.len(), 14 - 1);
    assert!(!programs.contains(four_holes_three_variables));
}

#[test]
fn the_permutation_variant_samples_32_only_above_64() {
    let row = row("kind = 'spe'\nvariant = 'permutation'\nkeep_unchanged = true");
    // 6!/(3! 2! 1!) = 60 orders of the names, and 6!/(2! 2! 2!) = 90.
    assert_eq!(
        exhaust(row.clone(), &["fn f(a: u8, b: u8, c: u8) { g(a, a, b) }"]).len(),
        60
    );
    assert_eq!(
        exhaust(row, &["fn f(a: u8, b: u8, c: u8) { g(a, b, c) }"]).len(),
        32
    );
}

#[test]
fn rustlantis_is_refused_a_compiler_that_is_too_old() {
    let baseline = baseline::Baseline::rustlantis();
    assert!(baseline.check_compiler("1.73.0").is_err());
    assert!(
        baseline.check_compiler("1.85.0").is_ok()
            && baseline.check_compiler("1.100.0-nightly").is_ok()
    );
}

#[test]
fn a_change_to_a_descriptor_changes_the_key_of_its_cached_programs() {
    let changes: [fn(&mut baseline::Baseline); 4] = [
        |_| {},
        |tool| tool.edition = 2024,
        |tool| tool.flags.push("-O".into()),
        |tool| drop(tool.files.insert("config.toml".into(), "size = 9".into())),
    ];
    let keys = changes.map(|change| {
        let mut tool = baseline::Baseline::rustlantis();
        change(&mut tool);
        tool.cache_key().to_string()
    });
    assert_eq!(BTreeSet::from_iter(&keys).len(), 4);
    // The key under which version 2 of the cache has always held the known tools' programs.
    assert_eq!(keys[0], "true");
    assert_eq!(baseline::Baseline::rustsmith().cache_key(), true);
}
