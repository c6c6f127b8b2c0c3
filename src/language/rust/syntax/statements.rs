//! Finds the byte ranges of a program's statements and items.

use std::ops::Range;

use ra_ap_parser::SyntaxKind::{ASSOC_ITEM_LIST, ITEM_LIST, SOURCE_FILE, STMT_LIST};
use ra_ap_parser::T;

use super::parser::ParsedFile;
use super::tree::Node;

/// The byte ranges of each block's statements, and of the items of each file, module or `impl`. A
/// block's tail expression is left out.
pub fn statement_lists(text: &str) -> Vec<Vec<Range<usize>>> {
    let Ok(file) = ParsedFile::new(text) else {
        return Vec::new();
    };
    let bytes = |node: Node| {
        let last = node
            .descendants()
            .rfind(|node| node.is_token())?
            .first_token();
        let is_whole = matches!(file.source.word(last), ";" | "}");
        is_whole.then(|| file.source.range(node.first_token()).start..file.source.range(last).end)
    };
    let statements = |list: Node| {
        let mut parts: Vec<Node> = list.parts().collect();
        parts.pop_if(|last| list.kind() == STMT_LIST && !last.has(T![;]));
        parts.into_iter().filter_map(bytes).collect()
    };
    let lists = file.tree.nodes().filter(|node| {
        matches!(
            node.kind(),
            STMT_LIST | SOURCE_FILE | ITEM_LIST | ASSOC_ITEM_LIST
        )
    });
    lists.map(statements).collect()
}
