//! Tests of reading a suite, and of the errors that a bad one gives.

use std::path::Path;

use super::*;
use crate::fuzzer::registry::schemas;
use crate::util::error::BadInput;

fn parse(text: &str) -> Result<Suite> {
    parse::suite(Path::new("my.toml"), text, &schemas())
}

#[test]
fn a_fuzzer_is_all_that_is_required() {
    let suite = parse("[[fuzzer]]\nkind = 'spe'\n").unwrap();
    assert_eq!((&*suite.name, &*suite.reference), ("my", "spe"));
    assert_eq!(suite.compiler.timeout, Duration::from_secs(180));
}

#[test]
fn the_ready_suites_are_valid() {
    for file in READY_SUITES.files() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("suites")
            .join(file.path());
        let suite = SuiteFile::read(&path, None, None).unwrap();
        let name = match suite.detection_suite().unwrap() {
            Some(suite) => {
                let kinds = Vec::from_iter(suite.detectors.iter().map(|row| row.kind));
                assert!(kinds.contains(&"always") && kinds.contains(&"unsafe-lines"));
                suite.name
            }
            None => suite.suite(&schemas()).unwrap().name,
        };
        assert_eq!(Some(name.as_ref()), file.path().file_stem());
    }
}

#[test]
fn letter_case_and_spelled_out_units_are_understood() {
    let suite = parse("[Budget]\nTime = '1H 30m'\n[compiler]\nmemory = '2 GB'\n[[Fuzzer]]\nKind = 'Splice'\nholes-per-seed = 3").unwrap();
    assert_eq!(suite.budget, Budget::Time(Duration::from_secs(5400)));
    assert_eq!(suite.compiler.memory, 2_000_000_000);
    let masking = suite.fuzzers[0].resolved().unwrap().masking().unwrap();
    assert_eq!(masking.holes_per_seed, 3);
}

#[test]
fn mistakes_name_their_line_and_a_cure() {
    let row = "[[fuzzer]]\nkind = 'spe'\n";
    for (text, line, cure) in [
        (format!("\ntrails = 3\n{row}"), 2, "did you mean `trials`?"),
        (format!("trials = 0\n{row}"), 1, "from 1 to 10000"),
        (format!("trials = '3'\n{row}"), 1, "without quotes"),
        (
            format!("programs = 3\n{row}"),
            1,
            "belongs under `[budget]`",
        ),
        (format!("{row}trials = 3"), 3, "belongs at the top"),
        (format!("{row}model = 'x'"), 3, "a setting of kind `cloze`"),
        (format!("{row}{row}"), 3, "a `name` of its own"),
        (
            format!("reference = 'spa'\n{row}"),
            1,
            "did you mean `spe`?",
        ),
        (
            format!("[budget]\nprograms = 1\ntime = '1s'\n{row}"),
            3,
            "keep one",
        ),
        (
            format!("[compiler]\ntimeout = 10\n{row}"),
            2,
            "with its unit",
        ),
        (
            format!("[compiler]\ntimeout = 'soon'\n{row}"),
            2,
            "such as \"10s\"",
        ),
        (
            format!("[compiler]\nmemory = '4'\n{row}"),
            2,
            "such as \"4GiB\"",
        ),
        (format!("name = quick\n{row}"), 1, "double quotes"),
        (
            "[[fuzzer]]\nkind = 'close'".into(),
            2,
            "did you mean `cloze`?",
        ),
        (
            "[[fuzzer]]\nknid = 'cloze'".into(),
            2,
            "did you mean `kind`?",
        ),
        (
            "[[fuzzer]]\nkind = 'cloze'\ntop_p = nan".into(),
            3,
            "from 0 to 1",
        ),
        ("[[fuzzer]]\nkind = 'command'".into(), 1, "./my-fuzzer"),
        (
            format!("{row}[[fuzzer]]\nbase = 'spa'"),
            4,
            "did you mean `spe`?",
        ),
        (
            format!("{row}sweep.varient = ['skeletal']"),
            3,
            "did you mean `variant`?",
        ),
        (
            "[[fuzzer]]\nkind = 'splice'\nmask = 'lines'\nsweep.brackets = ['paren']".into(),
            4,
            "has no effect",
        ),
        (
            format!("{row}mutate = 'option-warp'"),
            3,
            "did you mean `option-wrap`?",
        ),
        (
            format!("[contamination]\nsplit = 'x'\n{row}"),
            1,
            "no model to probe",
        ),
        (String::new(), 1, "add a `[[fuzzer]]`"),
        (
            "[[fuzzer]]\nkind = 'splice'\nguided = true".into(),
            3,
            "under `[coverage]`",
        ),
        (
            format!("[coverage]\nrustc = 'a'\ncargo = 'b'\n{row}"),
            3,
            "keep one",
        ),
        (format!("[coverage]\nbin = 'a'\n{row}"), 2, "as `cargo`"),
        (
            format!("[coverage]\nlevels = [40, 140]\n{row}"),
            2,
            "from 0 to 100",
        ),
    ] {
        let error = parse(&text).err().unwrap();
        let message = error.to_string();
        assert!(error.is::<BadInput>());
        assert!(
            message.starts_with(&format!("my.toml:{line}: ")) && message.contains(cure),
            "{message}"
        );
    }
}
