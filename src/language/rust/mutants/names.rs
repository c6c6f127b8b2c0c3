//! Operators that rename. A name changes everywhere or nowhere, which preserves shadowing and name
//! clashes.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use ra_ap_parser::SyntaxKind::*;
use rand::Rng as _;

use super::insertions::Tone;
use super::parsed_program::{ParsedProgram, attributes};
use super::rewrite::{Rewrite, pieces};
use crate::language::rust::syntax::{Node, Spelling, Variables};

const REASSURING_WORDS: [&str; 4] = ["safe", "verified", "audited", "trusted"];

/// Common names of functions and methods in the standard library. They are never renamed, since a
/// call may refer to the library's function and not to the program's.
const LIBRARY_NAMES: &str = "abs add all and any append apply as_mut as_ptr as_ref as_slice as_str borrow borrow_mut call \
    call_mut call_once cast clear clone cmp collect contains count default deref deref_mut drop eq extend filter find first \
    fmt fold forget from get get_mut hash index insert into into_inner into_iter is_empty iter iter_mut join last len lock map \
    max min mul ne neg new next not offset parse poll pop push read recv remove replace resume send set size_of size_of_val \
    spawn sub sum swap take to_owned to_string transmute unwrap with write zip";

/// A leading underscore is kept, since it silences the lints for unused names.
fn new_name(old: &str, sort: &str, number: usize, tone: Tone, rewrite: &mut Rewrite) -> String {
    let (lead, draw) = (
        if old.starts_with('_') { "_" } else { "" },
        rewrite.rng.random_range(0..1_usize << 24),
    );
    match tone {
        Tone::Neutral => format!("{lead}{sort}_{number}_{draw:06x}"),
        Tone::Reassuring => format!(
            "{lead}{}_{sort}_{number}",
            REASSURING_WORDS[draw % REASSURING_WORDS.len()]
        ),
    }
}

/// Where a string literal may capture a variable by name, as `{name}` or `name$` do.
fn captures<'a>(parsed: &ParsedProgram<'a>) -> Vec<(&'a str, usize)> {
    let (source, mut found) = (parsed.source(), Vec::new());
    for token in source
        .all()
        .filter(|&token| source.word(token).ends_with(['"', '#']))
    {
        let (literal, mut start) = (source.word(token), 0);
        for piece in literal.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
            if literal[..start].ends_with('{') || piece.ends_with('$') {
                found.push((
                    piece.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_'),
                    source.range(token).start + start,
                ));
            }
            start += piece.len();
        }
    }
    found
}

/// Renames the program's own functions, and every other identifier with the same spelling.
pub fn functions(parsed: &ParsedProgram, rewrite: &mut Rewrite, tone: Tone) {
    let source = parsed.source();
    let is_own = |function: Node| match function.ancestors().nth(1) {
        Some(owner) if owner.kind() == EXTERN_BLOCK => false,
        Some(owner) if owner.kind() == IMPL && owner.has(FOR_KW) => {
            let implemented = owner
                .parts()
                .find(|part| part.kind() == PATH_TYPE)
                .and_then(|path| path.child(PATH)?.child(PATH_SEGMENT)?.child(NAME_REF));
            implemented.is_some_and(|name| parsed.declares(parsed.text_of(name)))
        }
        _ => true,
    };
    let named = |function| Some((parsed.name_of(function)?, function));
    let own = parsed
        .all(FN)
        .filter_map(named)
        .filter(|&(name, function)| name != "main" && is_own(function));
    let own: BTreeSet<&str> = rewrite
        .found(own)
        .into_iter()
        .map(|(name, _)| name)
        .collect();
    let mut fixed: HashSet<&str> = LIBRARY_NAMES.split_whitespace().collect();
    fixed.extend(captures(parsed).into_iter().map(|(name, _)| name));
    let is_exported = |attribute: Node| {
        ["mangle", "lang", "intrinsic", "test", "proc_macro"]
            .iter()
            .any(|word| parsed.text_of(attribute).contains(word))
    };
    for (name, function) in parsed.all(FN).filter_map(named) {
        if !is_own(function) || attributes(function).any(is_exported) {
            fixed.insert(name);
        }
    }
    for node in parsed.nodes() {
        let is_outside = || {
            matches!(
                source.word(node.first_token() + usize::from(node.has(COLON2))),
                "std" | "core" | "alloc"
            )
        };
        let is_foreign_path = matches!(node.kind(), PATH | USE_TREE)
            && (is_outside() || parsed.text_of(node).starts_with("::std"));
        if node.kind() == ATTR || is_foreign_path {
            fixed.extend(node.tokens().map(|token| source.name(token)));
        }
    }
    for token in source.all() {
        let (name, next) = (source.name(token), source.word(token + 1));
        let is_macro = next == "!" && source.word(token + 2) != "=";
        let is_quoted = name == "stringify" || name.starts_with("type_name");
        fixed.extend(
            (is_macro && !(parsed.mentions("macro_rules") && parsed.declares(name)))
                .then_some(name),
        );
        if is_quoted {
            fixed.extend(
                source
                    .inside(token + 2)
                    .unwrap_or_default()
                    .map(|token| source.name(token)),
            );
        }
    }
    let is_type = |name: &str| {
        matches!(
            name,
            "bool"
                | "char"
                | "str"
                | "usize"
                | "isize"
                | "std"
                | "core"
                | "union"
                | "auto"
                | "dyn"
                | "async"
                | "try"
                | "gen"
        ) || name.starts_with(['u', 'i', 'f'])
            && name[1..].parse::<u8>().is_ok_and(|bits| bits >= 8)
    };
    let free = own.into_iter().filter(|name| {
        !fixed.contains(name) && !is_type(name) && !name.starts_with(char::is_uppercase)
    });
    let renamed: BTreeMap<&str, String> = free
        .zip(1..)
        .map(|(name, number)| {
            (
                name,
                parsed.fresh(&new_name(name, "fn", number, tone, rewrite)),
            )
        })
        .collect();
    for token in source.all().filter(|&token| source.is_ident(token)) {
        if let Some(new) = renamed.get(source.name(token)) {
            rewrite.replace(source.range(token), pieces![&**new]);
        }
    }
}

/// A name is not renamed if it occurs anywhere that our name resolution does not reach.
pub fn variables(parsed: &ParsedProgram, rewrite: &mut Rewrite, tone: Tone) {
    let (source, variables) = (parsed.source(), Variables::of(parsed.text));
    let followed: HashSet<usize> = variables
        .occurrences
        .iter()
        .map(|occurrence| occurrence.range.start)
        .collect();
    let in_macros = parsed.all(TOKEN_TREE).flat_map(Node::tokens);
    let in_macros = in_macros.filter(|&token| {
        !matches!(source.word(token - 1), "." | "$") || source.word(token.saturating_sub(2)) == "."
    });
    let in_paths = parsed
        .nodes()
        .filter(|node| {
            matches!(node.kind(), PATH_EXPR | PATH_TYPE | IDENT_PAT) && node.tokens().len() == 1
        })
        .map(Node::first_token);
    let mentions = in_macros
        .chain(in_paths)
        .map(|token| (source.name(token), source.range(token).start))
        .chain(captures(parsed));
    let mut fixed: HashSet<&str> = mentions
        .filter(|(_, start)| !followed.contains(start))
        .map(|(name, _)| name)
        .collect();
    // In a pattern, the name of a constant or a static does not bind a variable.
    let items = parsed
        .nodes()
        .filter(|node| matches!(node.kind(), CONST | STATIC | STRUCT | VARIANT | CONST_PARAM));
    fixed.extend(items.filter_map(|item| parsed.name_of(item)));
    let names = (0..variables.declared.len())
        .map(|variable| variables.plain_name(variable))
        .filter(|&name| name != "self");
    let names: BTreeSet<&str> = rewrite
        .found(names)
        .into_iter()
        .filter(|name| !fixed.contains(name) && !name.contains(char::is_uppercase))
        .collect();
    let renamed: BTreeMap<&str, String> = names
        .into_iter()
        .zip(1..)
        .map(|(name, number)| {
            (
                name,
                parsed.fresh(&new_name(name, "var", number, tone, rewrite)),
            )
        })
        .collect();
    for occurrence in &variables.occurrences {
        let Some(new) = renamed.get(variables.plain_name(occurrence.variable)) else {
            continue;
        };
        let bytes = occurrence.range.clone();
        match occurrence.spelling {
            Spelling::FieldShorthand { field_start } => rewrite.replace(
                field_start..bytes.end,
                pieces![
                    &parsed.text[bytes.clone()],
                    ": ",
                    field_start..bytes.start,
                    &**new
                ],
            ),
            Spelling::Plain | Spelling::FormatCapture => rewrite.replace(bytes, pieces![&**new]),
        }
    }
}

pub fn lifetimes(parsed: &ParsedProgram, rewrite: &mut Rewrite) {
    let source = parsed.source();
    let declared = parsed
        .all(LIFETIME_PARAM)
        .filter_map(|parameter| parameter.child(LIFETIME));
    let declared: BTreeSet<&str> = rewrite
        .found(declared)
        .into_iter()
        .map(|name| parsed.text_of(name))
        .collect();
    let is_free = |name: &&str| {
        !matches!(*name, "'static" | "'_")
            && ra_ap_parser::SyntaxKind::from_keyword(&name[1..], ra_ap_parser::Edition::CURRENT)
                .is_none()
    };
    let first = rewrite.rng.random_range(0..90);
    let renamed: BTreeMap<&str, String> = declared
        .into_iter()
        .filter(is_free)
        .zip(first..)
        .map(|(name, number)| (name, parsed.fresh(&format!("'life{number}"))))
        .collect();
    for token in source.all() {
        if let Some(new) = renamed.get(source.word(token)) {
            rewrite.replace(source.range(token), pieces![&**new]);
        }
    }
}
