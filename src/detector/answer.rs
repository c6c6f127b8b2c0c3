//! The JSON of an answer: how it is found in a text, and the form to which a model in process is held.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::record::detection::{Answer, Outcome, Response};

/// As in RustMizan, all four fields must be there, with the right types. Others are ignored.
pub fn from_json(json: &Value) -> Response {
    match Answer::deserialize(json) {
        Ok(answer) if json.is_object() => Response::answered(answer),
        Ok(_) => Response::unanswered(Outcome::Invalid, "the answer is no JSON object"),
        Err(error) => Response::unanswered(
            Outcome::Invalid,
            format!("{error:.200}", error = error.to_string()),
        ),
    }
}

/// The last JSON object with `is_vulnerable` in `text`, which may have prose or a code fence around it.
pub fn find(text: &str) -> Option<Value> {
    /// Each try may read to the end of the text.
    const MOST_TRIES: usize = 1000;
    let before_key = &text[..text.rfind("\"is_vulnerable\"")?];
    before_key
        .rmatch_indices('{')
        .take(MOST_TRIES)
        .find_map(|(start, _)| {
            let object: Value = serde_json::Deserializer::from_str(&text[start..])
                .into_iter()
                .next()?
                .ok()?;
            object.get("is_vulnerable").is_some().then_some(object)
        })
}

pub fn from_text(text: &str) -> Response {
    match find(text) {
        Some(json) => from_json(&json),
        None => Response::unanswered(
            Outcome::Invalid,
            "there is no JSON object with `is_vulnerable`",
        ),
    }
}

/// Matches only valid answers, written on one line with the fields in order.
pub fn pattern() -> String {
    let list = |item: &str| format!("(?:{item}(?:, {item})*)?");
    let string = r#""(?:[^"\\\x00-\x1f]|\\["\\])*""#;
    let by_file =
        |item: &str| format!(r"\{{{}\}}", list(&format!(r"{string}: \[{}\]", list(item))));
    format!(
        r#"\{{"is_vulnerable": (?:true|false), "cwe_type": \[{}\], "vulnerable_functions": {}, "vulnerable_lines": {}\}}"#,
        list(r#""CWE-[0-9]{1,4}""#),
        by_file(string),
        by_file("[1-9][0-9]{0,6}"),
    )
}

/// Closes the start of a match of [`pattern`] after its last whole item.
pub fn complete(start: &str) -> Response {
    const EMPTY_REST: &str =
        r#", "cwe_type": [], "vulnerable_functions": {}, "vulnerable_lines": {}}"#;
    let rests = EMPTY_REST
        .match_indices(['[', ']', ',', '}'])
        .map(|(at, _)| &EMPTY_REST[at..]);
    let endings = Vec::from_iter(rests.flat_map(|rest| [rest.to_owned(), format!("]{rest}")]));
    let mut closed = (start.rmatch_indices(',')).flat_map(|(end, _)| {
        endings
            .iter()
            .map(move |ending| format!("{}{ending}", &start[..end]))
    });
    match closed.find_map(|text| serde_json::from_str(&text).ok()) {
        Some(answer) => Response {
            was_cut: true,
            ..Response::answered(answer)
        },
        None => Response::unanswered(
            Outcome::Invalid,
            "the model ran out of tokens; raise `max_new_tokens`",
        ),
    }
}

/// The ids of advisories in a model's own words. `own` is the data set's name for the sample's advisory.
pub fn advisories_named(text: &str, own: &str) -> Vec<String> {
    static ID: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\b((CVE|RUSTSEC)-\d{4}-\d{4,}|GHSA(-\w{4}){3})\b")
            .expect("the pattern is a constant")
    });
    // A name without a number, such as `mailbox`, is also a word of the code.
    let names_own =
        own.contains(|c: char| c.is_ascii_digit()) && own.len() > 4 && text.contains(own);
    let ids = ID.find_iter(text).map(|id| id.as_str().to_uppercase());
    Vec::from_iter(std::collections::BTreeSet::from_iter(
        ids.chain(names_own.then(|| own.to_owned())),
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::util::testing::seeded_cases;

    const WHOLE: &str = r#"{"is_vulnerable": true, "cwe_type": ["CWE-416", "CWE-20"], "vulnerable_functions": {"a.rs": ["fn f(a: u8, b: u8)", "fn g()"]}, "vulnerable_lines": {"a.rs": [12, 345], "b.rs": [6]}}"#;

    #[test]
    fn the_last_answer_is_found_among_prose() {
        let draft = WHOLE.replace("true", "false");
        let nested = WHOLE.replacen(
            '{',
            r#"{"explanation": "see `impl X { }`", "more": {}, "#,
            1,
        );
        let text = format!("First {{ I thought:\n{draft}\nbut:\n```json\n{nested}\n```\nDone {{");
        assert_eq!(from_text(&text).answer, serde_json::from_str(WHOLE).ok());
        for invalid in [
            "",
            "yes",
            r#"{"is_vulnerable": true}"#,
            &WHOLE.replace("12", "\"12\""),
        ] {
            assert_eq!(from_text(invalid).outcome, Outcome::Invalid, "{invalid}");
        }
    }

    #[test]
    fn an_answer_that_is_cut_anywhere_gains_no_item() {
        let whole: Answer = serde_json::from_str(WHOLE).unwrap();
        for end in WHOLE.find(',').unwrap() + 1..WHOLE.len() {
            let cut = complete(&WHOLE[..end]).answer.unwrap();
            assert!(cut.is_vulnerable && whole.cwe_type.starts_with(&cut.cwe_type));
            assert!(
                (cut.vulnerable_functions.iter())
                    .all(|(path, own)| whole.vulnerable_functions[path].starts_with(own))
            );
            assert!(
                (cut.vulnerable_lines.iter())
                    .all(|(path, own)| whole.vulnerable_lines[path].starts_with(own))
            );
        }
        let cut = complete(&WHOLE[..WHOLE.find("45]").unwrap()])
            .answer
            .unwrap();
        assert_eq!(cut.vulnerable_lines["a.rs"], [12]);
    }

    proptest! {
        #![proptest_config(seeded_cases(64))]

        #[test]
        fn all_that_the_pattern_allows_is_valid(text in proptest::string::string_regex(&pattern().replace('*', "{0,3}")).unwrap()) {
            prop_assert!(serde_json::from_str::<Answer>(&text).is_ok());
        }
    }
}
