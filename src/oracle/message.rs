//! Blanks what a panic message says about the program, and keeps what the compiler's authors wrote.

use std::sync::LazyLock;

use regex::Regex;

/// Capitalised words that are the compiler's prose, not a name from the program.
const ACRONYMS: [&str; 10] = [
    "ABI", "AST", "DST", "ERROR", "HIR", "LLVM", "MIR", "SSA", "THIR", "ZST",
];
/// Lower-case words that begin a printed type.
const TYPE_WORDS: [&str; 7] = ["bool", "char", "dyn", "isize", "str", "unsafe", "usize"];
const MAX_WORDS: usize = 24;

/// Messages, or starts of messages, that quote the compiler's own source and so are constant.
static CONSTANT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"^(?:assertion failed: .*|called `\w+::\w+\(\)` on an? `\w+` value|Box<dyn Any>)";
    Regex::new(pattern).expect("the pattern is a constant")
});
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"`[^`]*(?:`|$)|"[^"]*(?:"|$)"#).expect("the pattern is a constant")
});

/// Quoted text and numbers become `_`. The first unquoted name, type or path ends the message,
/// as there is no telling where a printed value stops.
pub fn blank(message: &str) -> String {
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
        } else if !is_lone_value && is_prose(core, ending, position == 0) {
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
