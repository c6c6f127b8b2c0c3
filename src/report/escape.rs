//! Escapes names, signatures and messages for each output format.

/// Replaces control characters, which could steer a terminal or end a row.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub fn markdown(text: &str) -> String {
    let characters: Vec<char> = printable(text).chars().collect();
    let mut escaped = String::new();
    for (index, &character) in characters.iter().enumerate() {
        let is_word = |at: Option<usize>| {
            at.and_then(|at| characters.get(at))
                .is_some_and(|c| c.is_alphanumeric())
        };
        match character {
            // As entities, since not every renderer honours a backslash before HTML.
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if is_word(index.checked_sub(1)) && is_word(Some(index + 1)) => escaped.push('_'),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => {
                escaped.extend(['\\', character])
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Escapes for pdfLaTeX, which fails on most characters beyond Latin-1. Those become code points.
pub fn latex(text: &str) -> String {
    let escape = |character: char| match character {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{character}"),
        '\\' | '^' | '~' | '"' | '|' => format!("\\symbol{{{}}}", u32::from(character)),
        '`' => "\\textasciigrave{}".to_owned(),
        '\'' => "\\textquotesingle{}".to_owned(),
        // Braces keep these from forming a ligature, or an argument of a preceding `\\`.
        '-' | '<' | '>' | ',' | '[' | ']' | '*' => format!("{{{character}}}"),
        '–' => "\\textendash{}".to_owned(),
        ' '..='~' | 'À'..='ÿ' => character.to_string(),
        _ => format!("{{[}}U+{:04X}{{]}}", u32::from(character)),
    };
    printable(text)
        .chars()
        .map(escape)
        .collect::<String>()
        .replace("{,} ", ", ")
}

/// A spreadsheet would run a cell that starts like a formula.
pub fn spreadsheet(text: &str) -> String {
    let guard = if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
        "'"
    } else {
        ""
    };
    format!("{guard}{text}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use pulldown_cmark::{Event, Options, Parser};

    proptest! {
        #![proptest_config(crate::util::testing::seeded_cases(300))]
        #[test]
        fn a_markdown_parser_reads_back_the_text(text in "x[-a1 _*`<>&;|#~$!()\\[\\]\\\\é]{0,24}x") {
            let table = format!("| h |\n| --- |\n| {} |\n", super::markdown(&text));
            let mut read = String::new();
            for event in Parser::new_ext(&table, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH) {
                if let Event::Text(piece) = event {
                    read.push_str(&piece);
                }
            }
            prop_assert_eq!(read, format!("h{text}"));
        }
    }
}
