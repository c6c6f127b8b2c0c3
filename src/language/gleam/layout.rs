//! Lays a program out without changing its tokens.

use super::lexer;

/// Indentation is capped, or the size of a deeply nested program would grow quadratically.
const DEEPEST_INDENT: usize = 16;

/// `text` without comments and blank lines, indented by its braces, and with a blank line before each
/// definition. Lines break where they did.
pub fn tidy(text: &str) -> String {
    let (mut tidy, mut depth, mut end) = (String::new(), 0_usize, 0);
    for span in lexer::tokens(text).map(|token| token.span) {
        let (gap, word) = (&text[end..span.start], &text[span.clone()]);
        depth = depth.saturating_sub((word == "}").into());
        if tidy.is_empty() {
        } else if gap.contains('\n') {
            let begins_definition = depth == 0 && matches!(word, "pub" | "fn" | "type" | "const");
            tidy += if begins_definition { "\n\n" } else { "\n" };
            tidy += &"  ".repeat(depth.min(DEEPEST_INDENT));
        } else if !gap.is_empty() && !tidy.ends_with(['(', '[']) && !matches!(word, ")" | "]" | ",")
        {
            tidy.push(' ');
        }
        tidy += word;
        (depth, end) = (depth + usize::from(word == "{"), span.end);
    }
    tidy + "\n"
}
