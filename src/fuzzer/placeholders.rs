//! Tells a placeholder in a command line, such as `{seed}`, from other text in braces.

use std::sync::LazyLock;

use rand::Rng as _;
use regex::Regex;

use super::resident::Protocol;
use crate::util::choice::Choice;
use crate::util::error::closest;
use crate::util::progress::remark;
use crate::util::random::Stream;

pub const SEED: &str = "{seed}";
pub const INPUT: &str = "{input}";
pub const TRIAL: &str = "{trial}";
pub const CORPUS: &str = "{corpus}";
pub const OUT: &str = "{out}";
/// Each of these is a whole action of awk.
const AWK: [&str; 5] = ["print", "next", "nextfile", "exit", "getline"];

/// A word in braces. After one of these marks it is another language's: `${HOME}`, `\u{e9}`.
static BRACED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"([$#%@^]|\\[A-Za-z]*)?(\{+)([A-Za-z][A-Za-z0-9_-]*)\}")
        .expect("the pattern is a constant")
});

#[derive(Debug, PartialEq, Eq)]
pub struct UnknownPlaceholder {
    pub problem: String,
    pub cure: String,
}

/// What `{seed}` stands for. It has 31 bits, so that it fits a signed 32-bit seed in any language.
pub fn seed_number(stream: Stream) -> u32 {
    stream.rng().random::<u32>() >> 1
}

/// Refuses an unknown word in braces where it can only be meant as a placeholder: in an argument
/// that is a path or a flag. In a script it may be that language's own, so it gets a warning.
pub fn check(command: &[String], protocol: Protocol) -> Result<(), UnknownPlaceholder> {
    for argument in command {
        let Some(unknown) = first_unknown(argument, protocol) else {
            continue;
        };
        if !is_script(argument) {
            return Err(unknown);
        }
        remark(format_args!(
            "warning: {}, so it is passed on as it is",
            unknown.problem
        ));
    }
    Ok(())
}

fn is_script(argument: &str) -> bool {
    argument.contains(|character: char| character.is_whitespace() || "();'\"".contains(character))
}

fn first_unknown(argument: &str, protocol: Protocol) -> Option<UnknownPlaceholder> {
    let has =
        |protocol: Protocol, word: &str| protocol.placeholders().contains(&&*format!("{{{word}}}"));
    let is_known = |word: &str| has(protocol, word) || AWK.contains(&word);
    let parts = BRACED
        .captures_iter(argument)
        .find(|parts| parts.get(1).is_none() && parts[2].len() == 1 && !is_known(&parts[3]))?;
    let (word, known) = (&parts[3], protocol.placeholders());
    let names = Vec::from_iter(known.iter().map(|own| own.trim_matches(['{', '}'])));
    let hand_over = match protocol {
        Protocol::Call => "print the program to stdout",
        Protocol::Stream => "print the programs to stdout",
        Protocol::Folder => "write the programs into `{out}`",
    };
    let other = Protocol::CHOICES.iter().find(|&&other| has(other, word));
    Some(UnknownPlaceholder {
        problem: format!("`{{{word}}}` is not a placeholder"),
        cure: match (other, closest(word, &names)) {
            (Some(other), _) => format!(
                "it is one with `protocol = \"{}\"` in a suite. Otherwise, {hand_over}",
                other.name()
            ),
            (None, Some(known)) => format!("did you mean `{{{known}}}`?"),
            (None, None) => format!(
                "use `{}`, and {hand_over}. If the braces are the command's own, call it from a script",
                known.join("` or `")
            ),
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_braces_of_other_languages_are_no_placeholders() {
        for argument in [
            "--seed={seed} {input}",
            "const N: u32 = {{seed}}; {{x}}",
            "echo ${HOME} ${N:-1} {a,b} {1..3}",
            "awk '{print $1} {print} NR > 1 {exit}'",
            "find . -exec cat {} +",
            "fn main() { x }",
            r"'\u{e9}' \p{Greek} #{ruby} %{http_code} HEAD^{tree}",
            "f'fn f() {{{body}}}'",
        ] {
            assert_eq!(first_unknown(argument, Protocol::Call), None);
        }
    }

    #[test]
    fn an_unknown_placeholder_is_refused_with_its_cure() {
        for (argument, word, advice) in [
            ("{out}", "{out}", "print the program to stdout"),
            ("{out_dir}/{seed}.rs", "{out_dir}", "call it from a script"),
            ("--seed={SEED}", "{SEED}", "did you mean `{seed}`?"),
            ("{imput}", "{imput}", "did you mean `{input}`?"),
        ] {
            let UnknownPlaceholder { problem, cure } =
                check(&[argument.into()], Protocol::Call).unwrap_err();
            assert!(problem.contains(word) && cure.contains(advice), "{cure}");
        }
    }
}
