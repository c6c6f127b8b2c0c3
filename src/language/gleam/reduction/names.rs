//! Edits that give things plain names, and names of their own.

use std::collections::{HashMap, HashSet};

use super::{Edit, Kind, Place, replace};
use crate::language::gleam::scopes::{Sort, Symbol, Symbols};

/// Whether a name is one letter, perhaps with a number, or is `main`. No target gives such a name a meaning.
pub fn is_plain(name: &str) -> bool {
    name == "main" || name.bytes().skip(1).all(|byte| byte.is_ascii_digit())
}

fn plain_names(sort: Sort) -> impl Iterator<Item = String> {
    let letters = match sort {
        Sort::Constructor | Sort::Type => 'A'..='Z',
        _ => 'a'..='z',
    };
    let numbers = [String::new()]
        .into_iter()
        .chain((1..).map(|number: u32| number.to_string()));
    numbers.flat_map(move |number| {
        letters
            .clone()
            .map(move |letter| format!("{letter}{number}"))
    })
}

fn rename(symbol: &Symbol, name: &str) -> Edit {
    symbol
        .mentions()
        .flat_map(|mention| replace(mention, name))
        .collect()
}

/// Gives each group of symbols a plain name that nothing has yet.
fn rename_groups<'a>(groups: impl Iterator<Item = Vec<&'a Symbol<'a>>>, symbols: &Symbols) -> Edit {
    let mut taken =
        HashSet::<String>::from_iter(symbols.all.iter().map(|symbol| symbol.name.into()));
    let mut edit = Edit::new();
    for group in groups {
        let name = plain_names(group[0].sort).find(|name| taken.insert(name.clone()));
        edit.extend(
            group
                .iter()
                .flat_map(|symbol| rename(symbol, name.as_deref().unwrap_or_default())),
        );
    }
    edit
}

/// At the module, for all names at once. At a name, for that name.
pub fn renamings(place: Place) -> Vec<Edit> {
    let symbols = place.symbols;
    let is_odd = |symbol: &&Symbol| !is_plain(symbol.name) || symbols.is_namesake(symbol);
    if place.node.kind == Kind::Module {
        return vec![rename_groups(
            symbols.all.iter().filter(is_odd).map(|symbol| vec![symbol]),
            symbols,
        )];
    }
    let is_first = |symbol: &&Symbol| symbol.start() == place.node.span.start;
    let Some(symbol) = symbols.at(place.node).filter(is_first).filter(is_odd) else {
        return Vec::new();
    };
    // The bug may need two things to share a name, and not need that name.
    let namesakes = Vec::from_iter(symbols.all.iter().filter(|other| other.name == symbol.name));
    [vec![symbol], namesakes]
        .map(|group| rename_groups([group].into_iter(), symbols))
        .into()
}

/// Renames the plain names to `a`, `b`, `c` and so on, in the order in which they are first bound.
pub fn in_order(symbols: &Symbols) -> Edit {
    let mut plain = Vec::from_iter(
        symbols
            .all
            .iter()
            .filter(|symbol| is_plain(symbol.name) && symbol.name != "main"),
    );
    plain.sort_by_key(|symbol| symbol.start());
    let (mut lower, mut upper, mut new) = (
        plain_names(Sort::Variable),
        plain_names(Sort::Type),
        HashMap::new(),
    );
    let renamed = plain.into_iter().flat_map(|symbol| {
        let names = if symbol.name.starts_with(char::is_uppercase) {
            &mut upper
        } else {
            &mut lower
        };
        rename(
            symbol,
            new.entry(symbol.name)
                .or_insert_with(|| names.next().unwrap_or_default()),
        )
    });
    renamed.collect()
}
