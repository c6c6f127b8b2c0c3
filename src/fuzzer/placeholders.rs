//! Tells a placeholder in a command line, such as `{seed}`, from other text in braces.

use std::sync::LazyLock;

use regex::Regex;

use crate::util::error::closest;

pub const SEED: &str = "{seed}";
pub const INPUT: &str = "{input}";
/// Each of these is a whole action of awk.
const AWK: [&str; 5] = ["print", "next", "nextfile", "exit", "getline"];

/// A word in braces. After one of these marks it is another language's: `${HOME}`, `\u{e9}`.
static BRACED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"([$#%@^]|\\[A-Za-z]*)?(\{+)([A-Za-z][A-Za-z0-9_-]*)(\}+)")
        .expect("the pattern is a constant")
});

#[derive(Debug, PartialEq, Eq)]
pub struct UnknownPlaceholder {
    pub problem: String,
    pub cure: String,
}

/// The command line with each `{{word}}` turned into the text `{word}`. The known placeholders stay
/// for each call to fill in.
pub fn read(command: &[String]) -> Result<Vec<String>, UnknownPlaceholder> {
    command.iter().map(|word| read_argument(word)).collect()
}

fn read_argument(argument: &str) -> Result<String, UnknownPlaceholder> {
    let (mut text, mut position) = (String::new(), 0);
    for parts in BRACED.captures_iter(argument) {
        let (whole, word, braced) = (parts.get_match(), &parts[3], format!("{{{}}}", &parts[3]));
        if parts.get(1).is_some() || [SEED, INPUT].contains(&&*braced) {
            continue;
        }
        match (parts[2].len(), parts[4].len()) {
            (1, _) if !AWK.contains(&word) => return Err(unknown(word)),
            (2, 2..) => {
                text += &argument[position..whole.start()];
                text += &whole.as_str()[1..whole.len() - 1];
                position = whole.end();
            }
            _ => {}
        }
    }
    Ok(text + &argument[position..])
}

fn unknown(word: &str) -> UnknownPlaceholder {
    let advice = match closest(word, &["seed", "input"]) {
        Some(known) => format!("did you mean `{{{known}}}`?"),
        None => format!("use `{SEED}` or `{INPUT}`, and print the program to stdout."),
    };
    UnknownPlaceholder {
        problem: format!("`{{{word}}}` is not a placeholder"),
        cure: format!("{advice} To pass `{{{word}}}` as it is, write `{{{{{word}}}}}`"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_braces_of_other_languages_stay_as_they_are() {
        for argument in [
            "--seed={seed} {input}",
            "const N: u32 = {{seed}};",
            "echo ${HOME} ${N:-1} {a,b} {1..3}",
            "awk '{print $1} {print} NR > 1 {exit}'",
            "find . -exec cat {} +",
            "fn main() { x }",
            r"'\u{e9}' \p{Greek} #{ruby} %{http_code} HEAD^{tree}",
            "f'fn f() {{{body}}}'",
        ] {
            assert_eq!(read_argument(argument).as_deref(), Ok(argument));
        }
    }

    #[test]
    fn doubled_braces_give_single_ones() {
        assert_eq!(
            read_argument("é{{out}} {seed} {{{{a}}}} {b; {{c}}}").as_deref(),
            Ok("é{out} {seed} {{{{a}}}} {b; {c}}")
        );
    }

    #[test]
    fn an_unknown_placeholder_is_refused_with_its_cure() {
        for (argument, word, advice) in [
            ("{out}", "{out}", "print the program to stdout"),
            (
                "./gen {seed} > {out_dir}/a.rs",
                "{out_dir}",
                "`{{out_dir}}`",
            ),
            ("--seed={SEED}", "{SEED}", "did you mean `{seed}`?"),
            ("{imput}", "{imput}", "did you mean `{input}`?"),
        ] {
            let UnknownPlaceholder { problem, cure } = read_argument(argument).unwrap_err();
            assert!(problem.contains(word) && cure.contains(advice), "{cure}");
        }
    }
}
