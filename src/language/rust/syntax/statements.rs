//! Where a program's statements and items stand.

use std::ops::Range;

use ra_ap_parser::SyntaxKind::{ASSOC_ITEM_LIST, ITEM_LIST, SOURCE_FILE, STMT_LIST};
use ra_ap_parser::T;

use super::parser::ParsedFile;
use super::tree::Node;

/// For each block, the bytes of its statements; for each file, module or `impl`, of its items.
/// A block's value is left out.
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
