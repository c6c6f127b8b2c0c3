//! Seeds from the code blocks in a JSON export of GitHub issues.

use std::path::Path;

use anyhow::Result;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use serde_json::Value;

use super::{Corpus, Dialect};
use crate::util::error::bad_input;
use crate::util::text;

const MAX_EXPORT_BYTES: u64 = 2 << 30;
const HOW_TO_EXPORT: &str = "export issues with `gh issue list --json number,body`";

/// Takes an array of issues, pages of such arrays one after another, an issue a line, or a reply
/// of the search API.
pub fn read(path: &Path) -> Result<Corpus> {
    let json = text::read(path, MAX_EXPORT_BYTES)?;
    let (mut corpus, mut issues) = (Corpus::default(), 0);
    for value in serde_json::Deserializer::from_str(&json).into_iter::<Value>() {
        let value = value.map_err(|error| {
            bad_input!(
                "{}:{}: not JSON ({error}); {HOW_TO_EXPORT}",
                path.display(),
                error.line()
            )
        })?;
        add_issues(&mut corpus, &value, &mut issues);
    }
    if issues == 0 {
        return Err(bad_input!(
            "{} has no issue with a `body`; {HOW_TO_EXPORT}",
            path.display()
        ));
    }
    Ok(corpus)
}

fn add_issues(corpus: &mut Corpus, value: &Value, issues: &mut u64) {
    if let Some(list) = value.as_array().or_else(|| value["items"].as_array()) {
        return list
            .iter()
            .for_each(|item| add_issues(corpus, item, issues));
    }
    let Some(body) = value.get("body") else {
        return;
    };
    *issues += 1;
    let number = value["number"].as_u64().unwrap_or(*issues);
    let comments = value["comments"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|comment| &comment["body"]);
    let posts = [body].into_iter().chain(comments).filter_map(Value::as_str);
    let blocks: Vec<_> = posts
        .flat_map(|post| code_blocks(&post.replace("\r\n", "\n")))
        .collect();
    if blocks.is_empty() {
        corpus.skip("issue without a code block");
    }
    for (position, (label, code)) in blocks.iter().enumerate() {
        let mut tags = label.split([',', ' ']).map(str::trim);
        if !matches!(tags.next(), Some("rust" | "rs" | ""))
            || is_output(code)
            || label.is_empty() && !has_an_item(code)
        {
            corpus.skip("code block that is not Rust");
            continue;
        }
        let edition = tags.find_map(|tag| tag.strip_prefix("edition"));
        let header = edition
            .map(|year| format!("//@ edition:{year}\n"))
            .unwrap_or_default();
        corpus.add_file(
            &format!("issue-{number}-{}.rs", position + 1),
            (header + code).as_bytes(),
            Dialect::Plain,
        );
    }
}

/// Each block's label, in lower case, and its text.
fn code_blocks(markdown: &str) -> Vec<(String, String)> {
    let (mut blocks, mut open) = (Vec::new(), None);
    for event in Parser::new(markdown) {
        match (event, &mut open) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(label))), _) => {
                open = Some((label.trim().to_lowercase(), String::new()));
            }
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)), _) => {
                open = Some(Default::default())
            }
            (Event::Text(text), Some((_, code))) => code.push_str(&text),
            (Event::End(TagEnd::CodeBlock), _) => blocks.extend(open.take()),
            _ => {}
        }
    }
    blocks
}

/// Whether a block is compiler output, which people label as Rust for the highlighting, or the
/// issue template's `<code>` placeholder.
fn is_output(code: &str) -> bool {
    let starts = [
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
    starts
        .iter()
        .any(|start| code.trim_start().starts_with(start))
}

fn has_an_item(code: &str) -> bool {
    let keywords = [
        "async",
        "const",
        "enum",
        "extern",
        "fn",
        "impl",
        "macro_rules",
        "mod",
        "pub",
        "static",
        "struct",
        "trait",
        "type",
        "use",
    ];
    let opens_item = |line: &str| {
        line.starts_with("#![")
            || line
                .split([' ', '<', '!'])
                .next()
                .is_some_and(|word| keywords.contains(&word))
    };
    code.lines().any(opens_item) && code.trim_end().ends_with(['}', ';'])
}
