//! Splits any text into Gleam's tokens.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// Begins with a lower-case letter, and is no keyword.
    Name,
    Keyword,
    UpName,
    Discard,
    Number,
    String,
    /// Punctuation, or a character that Gleam has no use for.
    Mark,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Range<usize>,
}

const KEYWORDS: [&str; 15] = [
    "as", "assert", "case", "const", "echo", "fn", "if", "import", "let", "opaque", "panic", "pub",
    "todo", "type", "use",
];

/// A mark comes before those that it begins with.
const LONG_MARKS: [&str; 21] = [
    "<=.", ">=.", "<.", ">.", "<=", ">=", "==", "!=", "<>", "|>", "||", "&&", "->", "<-", "..",
    "<<", ">>", "+.", "-.", "*.", "/.",
];

/// The tokens of code, without white space and comments.
pub fn tokens(text: &str) -> impl Iterator<Item = Token> {
    let mut end = text.len() - text.trim_start_matches('\u{feff}').len();
    std::iter::from_fn(move || {
        let mut rest = text[end..].trim_ascii_start();
        while rest.starts_with("//") {
            rest = rest
                .trim_start_matches(|c| c != '\n' && c != '\r')
                .trim_ascii_start();
        }
        let start = text.len() - rest.len();
        let (kind, length) = first_token(rest, &text[..start])?;
        end = start + length;
        Some(Token {
            kind,
            span: start..end,
        })
    })
}

fn is_wordy(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn word_length(text: &str) -> usize {
    text.find(|c| !is_wordy(c)).unwrap_or(text.len())
}

fn first_token(text: &str, before: &str) -> Option<(TokenKind, usize)> {
    let (first, word) = (text.chars().next()?, &text[..word_length(text)]);
    Some(match first {
        'a'..='z' if KEYWORDS.contains(&word) => (TokenKind::Keyword, word.len()),
        'a'..='z' => (TokenKind::Name, word.len()),
        'A'..='Z' => (TokenKind::UpName, word.len()),
        '_' => (TokenKind::Discard, word.len()),
        // In `pair.0.1`, the `0.1` is no float.
        '0'..='9'
            if before.ends_with('.') && before[..before.len() - 1].ends_with(ends_a_value) =>
        {
            (TokenKind::Number, word.len())
        }
        '0'..='9' => (TokenKind::Number, number_length(text)),
        '-' if text[1..].starts_with(|c: char| c.is_ascii_digit())
            && !before.ends_with(is_wordy) =>
        {
            (TokenKind::Number, 1 + number_length(&text[1..]))
        }
        '"' => (TokenKind::String, string_length(text)),
        _ => {
            let mark = LONG_MARKS.iter().find(|mark| text.starts_with(**mark));
            (
                TokenKind::Mark,
                mark.map_or(first.len_utf8(), |mark| mark.len()),
            )
        }
    })
}

fn ends_a_value(character: char) -> bool {
    is_wordy(character) || ")}".contains(character)
}

fn number_length(text: &str) -> usize {
    let mut length = word_length(text);
    if text[length..].starts_with('.') && !text[length..].starts_with("..") {
        length += 1 + word_length(&text[length + 1..]);
        if text[..length].ends_with('e') && text[length..].starts_with('-') {
            length += 1 + word_length(&text[length + 1..]);
        }
    }
    length
}

/// Up to and with the closing quote, or all of `text` if there is none.
pub fn string_length(text: &str) -> usize {
    let mut is_escaped = true;
    let closing = text.bytes().position(|byte| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    });
    closing.map_or(text.len(), |quote| quote + 1)
}
