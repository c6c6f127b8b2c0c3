//! Blanks what a panic message says about the program, and keeps what the compiler's authors wrote.

use std::sync::LazyLock;

use regex::Regex;

use crate::language::rust::syntax;

/// Which signature to make. See `record::SIGNATURE_VERSION`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules<'a> {
    /// Stored runs have these signatures, so what these rules give must never change.
    Version1,
    /// `program` is the text that was compiled.
    Current { program: &'a str },
}

/// Capitalised words that are the compiler's prose, not a name from the program.
const ACRONYMS: [&str; 10] = [
    "ABI", "AST", "DST", "ERROR", "HIR", "LLVM", "MIR", "SSA", "THIR", "ZST",
];
/// Lower-case words that begin a printed type.
const TYPE_WORDS: [&str; 7] = ["bool", "char", "dyn", "isize", "str", "unsafe", "usize"];
const MAX_WORDS: usize = 24;
const BROKEN_MIR: &str = "broken MIR in ";

/// Messages, or starts of messages, that quote the compiler's own source and so are constant.
static CONSTANT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"^(?:assertion failed: .*|called `\w+::\w+\(\)` on an? `\w+` value|Box<dyn Any>)";
    Regex::new(pattern).expect("the pattern is a constant")
});
/// A function such as `coerce_unsized`, or a word or path such as `TyKind::Error`.
static COMPILERS_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"^(?:(?<snake>[a-z]+(?:_[a-z]+)+)|(?<capital>[A-Z][a-z][A-Za-z]*)(?:::[A-Za-z_]+)*)$";
    Regex::new(pattern).expect("the pattern is a constant")
});
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"`[^`]*(?:`|$)|"[^"]*(?:"|$)"#).expect("the pattern is a constant")
});

/// Quoted text and numbers become `_`. The first unquoted name, type or path that may come from the
/// program ends the message, as there is no telling where a printed value stops.
pub fn blank(message: &str, rules: Rules) -> String {
    let Rules::Current { program } = rules else {
        return blank_line(message, true, &|_, _| false);
    };
    let in_program = syntax::words(program);
    let is_compilers = |word: &str, is_first: bool| {
        let name = COMPILERS_NAME.captures(word).and_then(|parts| {
            parts
                .name("snake")
                .or(parts.name("capital").filter(|_| is_first))
        });
        name.is_some_and(|name| !in_program.contains(&name.as_str()))
    };
    match broken_mir_reason(message) {
        Some(reason) => format!(
            "{BROKEN_MIR}_: {}",
            blank_line(reason, false, &is_compilers)
        ),
        None => blank_line(message, true, &is_compilers),
    }
}

/// One line of rustc reports many kinds of broken MIR, and gives the reason only after it has printed
/// the item and the statement. Those end at the first colon outside brackets.
fn broken_mir_reason(message: &str) -> Option<&str> {
    let (rest, mut depth) = (message.strip_prefix(BROKEN_MIR)?, 0_usize);
    let (colon, _) = rest.char_indices().find(|&(at, character)| {
        depth += usize::from("([{".contains(character));
        depth = depth.saturating_sub(usize::from(")]}".contains(character)));
        depth == 0 && character == ':' && rest[at + 1..].starts_with(char::is_whitespace)
    })?;
    Some(rest[colon + 1..].trim_start())
}

/// `is_opening` says that `message` is not the end of a longer one. `is_compilers` says whether a
/// word, which may be the first, is a name in the compiler's own source.
fn blank_line(
    message: &str,
    is_opening: bool,
    is_compilers: &dyn Fn(&str, bool) -> bool,
) -> String {
    let line = message.lines().next().unwrap_or_default().trim();
    if let Some(constant) = CONSTANT.find(line) {
        return constant.as_str().to_owned();
    }
    let line = QUOTED.replace_all(line, "_");
    let words: Vec<&str> = line.split_whitespace().collect();
    let mut kept: Vec<String> = Vec::new();
    for (position, word) in words.iter().enumerate().take(MAX_WORDS) {
        let core = word.trim_end_matches([':', ',', '.', ';', '!', '?']);
        let ending = &word[core.len()..];
        let is_lone_value =
            position > 0 && position + 1 == words.len() && words[position - 1].ends_with(':');
        if core == "_"
            || core
                .trim_start_matches('-')
                .starts_with(|c: char| c.is_ascii_digit())
                && core
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        {
            kept.push(format!("_{ending}"));
        } else if !is_lone_value
            && (is_prose(core, ending, is_opening && position == 0)
                || is_compilers(core, position == 0))
        {
            kept.push((*word).to_owned());
        } else {
            kept.push("_".to_owned());
            break;
        }
    }
    kept.join(" ")
}

fn is_prose(word: &str, ending: &str, is_first: bool) -> bool {
    // A message may start with a capital, or with the name of the function that panicked.
    if is_first
        && ending == ":"
        && word
            .chars()
            .all(|c| c.is_ascii_alphabetic() || "_:".contains(c))
    {
        return true;
    }
    let rest = if is_first {
        word.strip_prefix(|c: char| c.is_ascii_uppercase())
            .unwrap_or(word)
    } else {
        word
    };
    let is_plain = !word.starts_with('\'')
        && rest
            .chars()
            .all(|c| c.is_ascii_lowercase() || "-'".contains(c));
    ACRONYMS.contains(&word) || is_plain && !TYPE_WORDS.contains(&word)
}
