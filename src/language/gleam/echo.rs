//! Reads what `echo` prints. The two targets spell some values differently, and no spelling is kept.

use std::sync::LazyLock;

use regex::Regex;

use super::lexer::string_length;

/// `echo` prints its place in grey, then its message, and on the next line its value.
const GREY: &str = "\u{1b}[90m";
const END_OF_GREY: &str = "\u{1b}[39m";
const CHARLIST: &str = "charlist.from_string(\"";
/// JavaScript rounds integers from here on.
const INEXACT: f64 = (1_u64 << 53) as f64;

#[derive(PartialEq)]
pub struct Echo<'a> {
    pub message: &'a str,
    pub value: Value,
}

/// A value as a flat list, so that its depth does not matter.
pub struct Value(Vec<Part>);

#[derive(Debug, PartialEq)]
enum Part {
    /// Whether the text was that of a float matters only for writing it again, since JavaScript prints
    /// `1.0` as `1`.
    Number(f64, bool),
    /// A string is its UTF-8, since Erlang prints a bit array that is valid UTF-8 as a string. The last
    /// byte of a bit array may have fewer bits, whose number is then given.
    Bits(Vec<u8>, Option<u8>),
    /// A constructor, a bracket, a comma, or a piece of something that has no syntax, such as a function.
    Word(String),
}

pub fn echoes(printed: &str) -> impl Iterator<Item = Echo<'_>> {
    printed.split(GREY).skip(1).map(|echo| {
        let (_, rest) = echo.split_once(END_OF_GREY).unwrap_or(("", echo));
        let rest = rest.strip_suffix('\n').unwrap_or(rest);
        // A message may have several lines. A value has a line break only as a code point of JavaScript.
        let mut breaks = rest.rmatch_indices('\n').map(|(at, _)| at);
        let start = breaks.find(|&at| !rest[..at].ends_with("//utfcodepoint("));
        let (message, value) = rest.split_at(start.unwrap_or(0));
        Echo {
            message: message.trim_start(),
            value: Value::parse(value),
        }
    })
}

/// The index of the first echo whose message or value differs between two runs, or that only one has.
pub fn first_difference(one: &str, other: &str) -> Option<usize> {
    let [one, other] = [one, other].map(|printed| Vec::from_iter(echoes(printed)));
    (0..one.len().max(other.len())).find(|&index| one.get(index) != other.get(index))
}

/// As [`Value::has_an_unportable_number`], for a literal in decimal.
pub fn is_unportable(literal: &str) -> bool {
    Value::parse(&literal.replace('_', "")).has_an_unportable_number()
}

/// A printed value as the code that [`Value::spellings`] gives first.
pub fn respelled(printed: &str) -> Option<String> {
    Value::parse(printed).spellings().into_iter().next()
}

/// The text without the colours of `echo`.
pub fn without_colours(printed: &str) -> String {
    printed.replace(GREY, "").replace(END_OF_GREY, "")
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        let (own, others) = (
            self.with_tuples_as_records(),
            other.with_tuples_as_records(),
        );
        own.len() == others.len()
            && own.into_iter().zip(others).all(|parts| match parts {
                (Part::Number(one, _), Part::Number(other, _)) => one == other,
                (one, other) => one == other,
            })
    }
}

impl Value {
    /// On Erlang a record is a tuple that begins with its constructor, so `#(A, 1)` is printed as `A(1)`.
    fn with_tuples_as_records(&self) -> Vec<&Part> {
        let (mut parts, mut rest) = (Vec::new(), &self.0[..]);
        loop {
            let (kept, taken) = match rest {
                [
                    Part::Word(hash),
                    open,
                    name @ Part::Word(word),
                    Part::Word(next),
                    ..,
                ] if hash == "#" && word.starts_with(char::is_uppercase) && next != "(" => {
                    (vec![name, open], 3 + usize::from(next == ","))
                }
                [first, ..] => (vec![first], 1),
                [] => return parts,
            };
            parts.extend(kept);
            rest = &rest[taken..];
        }
    }

    fn parse(mut text: &str) -> Self {
        static PIECE: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"(?xs)^(?:
                (?<skipped>\s+ | [a-z][a-z0-9_$]*:\x20)
                | (?<number>-?[0-9]+(?<float>(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?))
                | <<(?<bytes>[0-9,\x20]*)(?::size\((?<size>[1-7])\))?>>
                | //utfcodepoint\((?<codepoint>.)\)
                | [A-Za-z0-9_]+ | .)";
            Regex::new(pattern).expect("the pattern is a constant")
        });
        let mut parts = Vec::new();
        while let Some(piece) = PIECE.captures(text) {
            let mut length = piece[0].len();
            if let Some(characters) = text.strip_prefix(CHARLIST).and_then(charlist) {
                let numbers = characters
                    .bytes()
                    .map(|byte| Part::Number(byte.into(), false));
                let marks = ["["].into_iter().chain(std::iter::repeat(","));
                parts.extend(
                    marks
                        .zip(numbers)
                        .flat_map(|(mark, number)| [Part::Word(mark.into()), number]),
                );
                parts.push(Part::Word("]".into()));
                length = CHARLIST.len() + characters.len() + 2;
            } else if text.starts_with('"') {
                length = string_length(text);
                let inside = &text[1..length];
                parts.push(Part::Bits(
                    unescaped(inside.strip_suffix('"').unwrap_or(inside)).into(),
                    None,
                ));
            } else if let Some(Ok(number)) =
                piece.name("number").map(|number| number.as_str().parse())
            {
                parts.push(Part::Number(number, !piece["float"].is_empty()));
            } else if let Some(bytes) = piece.name("bytes") {
                let bytes = bytes.as_str().split(", ").flat_map(str::parse::<u8>);
                let size = piece
                    .name("size")
                    .and_then(|size| size.as_str().parse().ok());
                parts.push(Part::Bits(bytes.collect(), size));
            } else if let Some(codepoint) = piece.name("codepoint") {
                parts.extend(
                    codepoint
                        .as_str()
                        .chars()
                        .map(|c| Part::Number(u32::from(c).into(), false)),
                );
            } else if piece.name("skipped").is_none() {
                parts.push(Part::Word(piece[0].to_owned()));
            }
            text = &text[length..];
        }
        Self(parts)
    }

    /// Whether it holds an integer that JavaScript cannot represent, or a negative zero.
    pub fn has_an_unportable_number(&self) -> bool {
        self.0.iter().any(|part| match *part {
            Part::Number(number, true) => number == 0.0 && number.is_sign_negative(),
            Part::Number(number, false) => number.abs() >= INEXACT,
            _ => false,
        })
    }

    pub fn has_a_function(&self) -> bool {
        self.0.contains(&Part::Word("fn".into()))
    }

    /// The value as code: with strings wherever they could be meant, and then with bit arrays there.
    pub fn spellings(&self) -> Vec<String> {
        let spell = |as_strings: bool| {
            let parts = self.0.iter().map(|part| match part {
                Part::Number(number, true) => {
                    let text = format!("{number:?}");
                    if text.contains('.') {
                        text
                    } else {
                        text.replace('e', ".0e")
                    }
                }
                Part::Number(number, false) => number.to_string(),
                Part::Bits(bytes, None) if as_strings && let Ok(text) = str::from_utf8(bytes) => {
                    quoted(text)
                }
                Part::Bits(bytes, size) => {
                    let bytes = Vec::from_iter(bytes.iter().map(u8::to_string)).join(", ");
                    format!(
                        "<<{bytes}{}>>",
                        size.map_or(String::new(), |size| format!(":{size}"))
                    )
                }
                Part::Word(word) if word == "," => ", ".into(),
                Part::Word(word) => word.clone(),
            });
            String::from_iter(parts)
        };
        let mut spellings = vec![spell(true), spell(false)];
        spellings.dedup();
        spellings
    }
}

/// The characters of a list of printable numbers. Nothing in it is escaped, so it is taken to end at the
/// first place where a value could.
fn charlist(text: &str) -> Option<&str> {
    let mut ends = text.match_indices("\")").map(|(at, _)| at);
    let ends_a_value = |rest: &str| rest.is_empty() || rest.starts_with([',', ')', ']']);
    Some(&text[..ends.find(|&at| at > 0 && ends_a_value(&text[at + 2..]))?])
}

fn unescaped(text: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\\(?:u\{([0-9A-Fa-f]+)\}|.)").expect("the pattern is a constant")
    });
    let character = |escape: &regex::Captures| match (escape.get(1), &escape[0][1..]) {
        (Some(digits), _) => String::from_iter(
            u32::from_str_radix(digits.as_str(), 16)
                .ok()
                .and_then(char::from_u32),
        ),
        (None, "n") => "\n".into(),
        (None, "r") => "\r".into(),
        (None, "t") => "\t".into(),
        (None, "f") => "\u{c}".into(),
        (None, other) => other.into(),
    };
    ESCAPE.replace_all(text, character).into_owned()
}

fn quoted(text: &str) -> String {
    let characters = text.chars().map(|character| match character {
        '"' | '\\' => format!("\\{character}"),
        _ if character.is_control() => character.escape_unicode().to_string(),
        _ => character.to_string(),
    });
    format!("\"{}\"", String::from_iter(characters))
}
