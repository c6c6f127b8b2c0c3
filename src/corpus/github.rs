//! Seeds from the code blocks in a JSON export of GitHub issues.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::markdown::{CodeBlock, code_blocks};
use super::{Corpus, Dialect};
use crate::util::error::bad_input;
use crate::util::text;

const MAX_EXPORT_BYTES: u64 = 2 << 30;
const HOW_TO_EXPORT: &str =
    "export issues with `gh issue list --state all --limit 1000 --json number,body,comments`";
/// How many issues `gh issue list` and GitHub's API give unless they are asked for more.
const DEFAULT_PAGE: u64 = 30;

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
    if issues == DEFAULT_PAGE {
        eprintln!(
            "warning: {} has exactly {issues} issues, where GitHub stops by default; {HOW_TO_EXPORT}",
            path.display()
        );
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
    let blocks: Vec<CodeBlock> = posts
        .flat_map(|post| code_blocks(&post.replace("\r\n", "\n")))
        .collect();
    if blocks.is_empty() {
        corpus.skip("issue without a code block");
    }
    for (position, block) in blocks.iter().enumerate() {
        if !block.is_rust() {
            corpus.skip("code block that is not Rust");
            continue;
        }
        let header = block
            .edition()
            .map(|year| format!("//@ edition:{year}\n"))
            .unwrap_or_default();
        corpus.add_file(
            &format!("issue-{number}-{}.rs", position + 1),
            (header + &block.text).as_bytes(),
            Dialect::Plain,
        );
    }
}
