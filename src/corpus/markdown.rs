//! The code blocks of a post in Markdown, and which of them are Rust.

use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use regex::Regex;

use super::MAX_SEED_BYTES;
use crate::language::rust::syntax::{self, ParsedFile, TokenKind};

/// A `<` after a character that Unicode leaves to a program's own use, so that it begins no HTML.
const ESCAPED_ANGLE: &str = "\u{fdd0}<";

/// How the output of compilers and shells begins. `<code>` is the issue template's placeholder.
const OUTPUT_STARTS: [&str; 9] = [
    "error:",
    "error[",
    "warning:",
    "thread '",
    "stack backtrace:",
    "rustc 1.",
    "Compiling ",
    "$ ",
    "<",
];

/// A line that begins an item: a crate's attribute, or a keyword after any attributes and qualifiers.
static ITEM: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r"^(?:#!\[|(?:#\[.*\]\s*)?(?:pub\s*(?:\([^)]*\))?\s*)?(?:(?:unsafe|auto|default)\s+)*",
        r"(?:async|const|enum|extern|fn|impl|macro|macro_rules|mod|static|struct|trait|type|union|use)",
        r"[\s<!])",
    );
    Regex::new(pattern).expect("the pattern is a constant")
});

#[derive(Default)]
pub struct CodeBlock {
    /// What follows the opening fence, in lower case.
    label: String,
    pub text: String,
}

/// Markdown takes a fence right under a tag such as `<details>` for more HTML, but its author meant
/// code. So only comments are read as HTML.
pub fn code_blocks(markdown: &str) -> Vec<CodeBlock> {
    let markdown = markdown
        .replace('<', ESCAPED_ANGLE)
        .replace(&format!("{ESCAPED_ANGLE}!--"), "<!--");
    let (mut blocks, mut open) = (Vec::new(), None);
    for event in Parser::new(&markdown) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(kind)), _) => {
                let block = open.insert(CodeBlock::default());
                if let CodeBlockKind::Fenced(label) = kind {
                    block.label = label.trim().to_lowercase();
                }
            }
            (Event::Text(text), Some(block)) => block.text += &text.replace(ESCAPED_ANGLE, "<"),
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}

impl CodeBlock {
    fn tags(&self) -> impl Iterator<Item = &str> {
        self.label.split([',', ' ']).map(str::trim)
    }

    pub fn edition(&self) -> Option<&str> {
        self.tags().find_map(|tag| tag.strip_prefix("edition"))
    }

    /// People label logs as Rust for the highlighting, and many programs that crash rustc do not
    /// parse. So neither the label nor the parser can decide alone.
    pub fn is_rust(&self) -> bool {
        let start = self.text.trim_start();
        if !matches!(self.tags().next(), Some("rust" | "rs" | ""))
            || OUTPUT_STARTS.iter().any(|output| start.starts_with(output))
        {
            return false;
        }
        // The corpus skips a block that is too large, and gives that as the reason.
        if self.text.len() > MAX_SEED_BYTES || parses_as_items(&self.text) {
            return true;
        }
        let lines = lines(&self.text);
        let count = |test: fn(&Line) -> bool| lines.iter().filter(|line| test(line)).count();
        let (code, prose) = (count(Line::is_code), count(Line::is_prose));
        if self.label.is_empty() {
            let is_whole = lines
                .last()
                .is_some_and(|last| last.0.ends_with(['}', ';']));
            return code > prose && count(Line::opens_item) > 0 && is_whole;
        }
        code > prose || prose == 0 && count(Line::has_bracket) > 0
    }
}

fn parses_as_items(text: &str) -> bool {
    ParsedFile::new(text).is_ok_and(|file| file.tree.errors == 0 && !file.source.all().is_empty())
}

/// A line without its comments and indentation, and with `0` for each literal.
struct Line(String);

fn lines(text: &str) -> Vec<Line> {
    let pieces = syntax::tokens(text)
        .into_iter()
        .map(|token| match token.kind {
            TokenKind::LineComment | TokenKind::BlockComment => " ",
            TokenKind::Literal => "0",
            _ => &text[token.range],
        });
    let code: String = pieces.collect();
    let filled = code.lines().map(str::trim).filter(|line| !line.is_empty());
    filled.map(|line| Line(line.to_owned())).collect()
}

impl Line {
    fn opens_item(&self) -> bool {
        ITEM.is_match(&self.0)
    }

    fn has_bracket(&self) -> bool {
        self.0.contains(['(', '[', '{', '<', ')', ']', '}'])
    }

    fn is_code(&self) -> bool {
        !self.is_prose() && (self.opens_item() || self.0.ends_with(['{', '}', ';']))
    }

    /// Rust seldom has two names in a row. Backtraces and diagnostics number their lines.
    fn is_prose(&self) -> bool {
        let is_name = |word: &str| {
            word.starts_with(|c: char| c.is_alphanumeric() || c == '_') && !syntax::is_keyword(word)
        };
        let words = syntax::words(&self.0);
        let has_names_in_a_row = words
            .windows(2)
            .any(|pair| pair.iter().copied().all(is_name));
        matches!(words[..], ["0", ":", ..] | ["-", "->", ..] | ["|", "^", ..])
            || matches!(words[..], ["0", "|", ..]) && !words.contains(&"=>")
            || has_names_in_a_row && !(self.opens_item() && self.has_bracket())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rust_in(markdown: &str) -> Vec<String> {
        let blocks = code_blocks(markdown).into_iter().filter(CodeBlock::is_rust);
        blocks.map(|block| block.text).collect()
    }

    #[track_caller]
    fn assert_taken(label: &str, text: &str, expected: bool) {
        let found = rust_in(&format!("```{label}\n{text}\n```"));
        let expected = Vec::from_iter(expected.then(|| format!("{text}\n")));
        assert_eq!(found, expected, "labelled `{label}`");
    }

    #[test]
    fn items_are_rust_with_or_without_a_label_even_if_they_do_not_parse() {
        for text in [
            "pub(crate) fn f() {}",
            "unsafe fn f() {}",
            "union U { a: u8 }",
            "#[repr(C)] struct S;",
            "fn main() {}\n// It crashes in the last line",
            "  pub(in a) unsafe fn f( { let = ; } /* and here */",
            "unsafe impl A B for C {}",
            "fn f() {\n    let s = \"two words\nin a string\"\n    g(;\n} // boom",
            "m! {\n    any words at all\n    in a row\n    are fine\n}",
        ] {
            assert_taken("", text, true);
            assert_taken("rust", text, true);
        }
    }

    #[test]
    fn a_fragment_needs_its_label() {
        for text in ["let a: u8 = 1;", "f(1)", "fn main( {", "{(]}"] {
            assert_taken("", text, false);
            assert_taken("rs", text, true);
        }
    }

    #[test]
    fn output_is_not_rust_whatever_its_label() {
        for text in [
            "  rustc_middle::ty::walk::step\n    2ms DEBUG rustc_middle::ty visiting item, depth=40",
            "   0: rust_begin_unwind\n   1: core::panicking::panic_fmt::{{closure}}",
            " --> a.rs:1:1\n  |\n1 | fn main() { f(); }\n  | ^^^",
            "query stack during panic:\n#0 [typeck] type-checking `main`\nend of query stack",
            "type mismatch in the second argument;",
            "DEBUG visiting item Item { id: 1 }\nDEBUG leaving item Item { id: 1 }",
            "rustc_middle::ty::walk::step",
        ] {
            assert_taken("", text, false);
            assert_taken("rs", text, false);
        }
    }

    #[test]
    fn a_fence_right_under_a_tag_is_found_and_one_in_a_comment_is_not() {
        let code = "fn f<T>() -> &'static str { \"<details><!--\" }\n";
        for tags in [
            "<details>",
            "<DETAILS open><summary>Code</summary>\n<p>",
            "<details>\n<summary>Code</summary>\nIt is this:",
        ] {
            let post = format!("{tags}\n```rust\n{code}\n{code}```\n</details>\n\n```\n{code}```");
            assert_eq!(rust_in(&post), [format!("{code}\n{code}"), code.into()]);
        }
        assert_eq!(rust_in("<!--\n```rust\nfn f() {}\n```\n-->"), [""; 0]);
    }
}
