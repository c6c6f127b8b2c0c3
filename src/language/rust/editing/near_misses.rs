//! The small edits that may take the crash out of a program. Each family is most easily undone by
//! another kind of fuzzer, so that a benchmark made with all of them favours none.

use ra_ap_parser::SyntaxKind::*;

use super::{Edit, Site};
use crate::language::rust::syntax::{Node, ParsedFile, is_keyword, words};
use crate::record::EditFamily;

/// The most tokens that one edit removes.
const MOST_TOKENS: usize = 12;

const TYPES: &[&str] = &["()", "u8", "bool", "String"];
const EXPRESSIONS: &[&str] = &["0", "()", "true", "todo!()"];
const ADDITIONS: [(Site, &[&str]); 8] = [
    (Site::NewBound, &["Copy", "'static"]),
    (Site::NewGenericParameter, &["Extra"]),
    (Site::NewLifetimeParameter, &["'extra"]),
    (Site::NewGenericArgument, &["u8"]),
    (Site::NewParameter, &["_: u8"]),
    (Site::NewArgument, &["0"]),
    (Site::NewField, &["u8"]),
    (Site::NewStatement, &["return;", "loop {}"]),
];
const QUALIFIERS: [(Site, &[&str]); 2] = [
    (Site::NewFunctionQualifier, &["const", "async", "unsafe"]),
    (Site::NewTraitQualifier, &["unsafe"]),
];

/// Every edit of `family` that changes the program. Not all of them leave it parsable.
pub fn edits(family: EditFamily, file: &ParsedFile) -> Vec<Edit> {
    let filled = |sites: &[(Site, &[&str])]| {
        let mut edits = Vec::new();
        for (site, codes) in sites {
            for slot in site.slots(file) {
                edits.extend(codes.iter().map(|code| slot.fill(code)));
            }
        }
        edits
    };
    let mut edits = match family {
        EditFamily::Type => filled(&[(Site::Type, TYPES)]),
        EditFamily::Expression => filled(&[
            (Site::Expression, EXPRESSIONS),
            (Site::Constant, EXPRESSIONS),
        ]),
        EditFamily::Deletion => file.deletions(),
        EditFamily::Insertion => filled(&ADDITIONS),
        EditFamily::Name => renamings(file),
        EditFamily::Qualifier => {
            let removals = file.qualifiers().into_iter();
            let removals = removals.map(|word| Edit::new(file.span(word), ""));
            removals.chain(filled(&QUALIFIERS)).collect()
        }
    };
    edits.retain(|edit| {
        let removed = words(&file.source.text[edit.range.clone()]);
        removed.len() <= MOST_TOKENS && removed != words(&edit.text)
    });
    edits.sort_by(|a, b| {
        (a.range.start, a.range.end, &a.text).cmp(&(b.range.start, b.range.end, &b.text))
    });
    edits.dedup();
    edits
}

/// Each use of a name, replaced by another of the program's names that looks like it.
fn renamings(file: &ParsedFile) -> Vec<Edit> {
    let is_in_attribute = |node: &Node| node.ancestors().any(|above| above.kind() == ATTR);
    let mut nodes = file.nodes_of(&[NAME, NAME_REF, LIFETIME]);
    nodes.retain(|node| !is_in_attribute(node) && !is_keyword(file.text_of(*node)));
    let mut names = Vec::from_iter(nodes.iter().map(|&node| file.text_of(node)));
    names.push("'static");
    names.sort_unstable();
    names.dedup();
    let look = |name: &str| (name.starts_with('\''), name.starts_with(char::is_uppercase));
    let uses = nodes
        .iter()
        .filter(|node| node.kind() == NAME_REF || Site::Lifetime.holds(**node));
    uses.flat_map(|&node| {
        let alike = names
            .iter()
            .filter(move |name| look(name) == look(file.text_of(node)));
        alike.map(move |&name| Edit::new(file.span(node), name))
    })
    .collect()
}
