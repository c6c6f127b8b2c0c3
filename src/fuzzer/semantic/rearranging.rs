//! The mutators that work with what a program already has.

use ra_ap_parser::SyntaxKind::*;
use rand::Rng as _;

use super::editor::{Change, Editor};
use crate::language::rust::editing::{Edit, Generic, Scope, Site};
use crate::language::rust::gates;
use crate::language::rust::syntax::{Node, is_keyword};

pub fn delete(editor: &mut Editor) -> Option<Change> {
    let deletions = editor.file.deletions();
    editor
        .place(&deletions, |edit| edit.range.clone())
        .map(Change::from)
}

pub fn double(editor: &mut Editor) -> Option<Change> {
    let file = editor.file;
    let (member, separator) = editor.place(&file.list_members(), |own| file.span(own.0))?;
    let copy = [file.text_of(member), separator].concat();
    Some(Edit::insert(file.span(member).start, copy).into())
}

/// Two members of one list change places.
pub fn swap(editor: &mut Editor) -> Option<Change> {
    let file = editor.file;
    let (one, _) = editor.place(&file.list_members(), |own| file.span(own.0))?;
    // The order of items means nothing.
    let list = one
        .parent()
        .filter(|_| !Site::Item.holds(one) && !Site::Member.holds(one))?;
    let other = editor.pick(&Vec::from_iter(list.parts()))?;
    let put = |from, to| Edit::new(file.span(to), file.text_of(from));
    Some(Change {
        edits: vec![put(one, other), put(other, one)],
        ..Change::default()
    })
}

/// A type, an expression or a pattern gives way to one of its own parts.
pub fn unwrap(editor: &mut Editor) -> Option<Change> {
    let (site, inner) = editor.slot(&[Site::Type, Site::Expression, Site::Pattern])?;
    let outer = inner.node.ancestors().find(|&above| site.holds(above))?;
    let file = editor.file;
    Some(Edit::new(file.span(outer), file.text_of(inner.node)).into())
}

/// A name gives way to another that is visible there, as a rule one of the same kind.
pub fn rename(editor: &mut Editor) -> Option<Change> {
    let file = editor.file;
    let mut places = file.nodes_of(&[NAME, NAME_REF]);
    places.retain(|place| place.ancestors().all(|above| above.kind() != ATTR));
    let place = editor.place(&places, |&own| file.span(own))?;
    if place.kind() == NAME && editor.rng.random_bool(0.7) {
        return None;
    }
    let (name, scope) = (file.text_of(place), Scope::at(place, file));
    let generics = scope
        .generics
        .iter()
        .filter(|(_, kind)| *kind != Generic::Lifetime);
    let generics = generics.map(|(name, _)| name.as_str());
    let types = scope
        .types
        .iter()
        .map(|own| own.path.as_str())
        .chain(generics.clone());
    let values = (scope.functions.iter().map(|own| &own.path))
        .chain(&scope.constants)
        .chain(&scope.locals);
    let kinds: [Vec<&str>; 4] = [
        types.chain(scope.has_self_type.then_some("Self")).collect(),
        scope.traits.iter().map(|own| own.path.as_str()).collect(),
        values.map(String::as_str).chain(generics).collect(),
        scope
            .members
            .iter()
            .map(|own| own.declaration.path.as_str())
            .collect(),
    ];
    let mut choices = match kinds
        .into_iter()
        .find(|names| names.contains(&name) && names.len() > 1)
    {
        Some(alike) if editor.rng.random_bool(0.6) => alike,
        // Imported names, fields and variants are known only by how they look.
        _ => {
            let is_capital = |name: &str| name.starts_with(char::is_uppercase);
            let names = places.iter().map(|&place| file.text_of(place));
            Vec::from_iter(
                names.filter(|own| is_capital(own) == is_capital(name) && !is_keyword(own)),
            )
        }
    };
    choices.sort_unstable();
    choices.dedup();
    choices.retain(|own| *own != name);
    Some(Edit::new(file.span(place), editor.declared(&choices, |own| own)?).into())
}

pub fn unqualify(editor: &mut Editor) -> Option<Change> {
    let file = editor.file;
    let qualifier = editor.place(&file.qualifiers(), |&own| file.span(own))?;
    Some(Edit::new(file.span(qualifier), "").into())
}

/// The types below `within` that are written like `model`.
fn occurrences<'t>(editor: &Editor, model: Node, within: Node<'t>) -> Vec<Node<'t>> {
    let text = |node: Node| editor.file.text_of(node);
    let is_alike = |node: &Node| text(*node) == text(model) && Site::Type.holds(*node);
    within.descendants().filter(is_alike).collect()
}

/// Every occurrence of a type changes alike, so that the program is more likely to check.
pub fn retype_everywhere(editor: &mut Editor) -> Option<Change> {
    let (_, slot) = editor.slot(&[Site::Type])?;
    let template = editor.pick(&["$type", "$odd_type", "&'static $this", "[$this; $constant]"])?;
    let (code, mut change) = editor.expand(template, &slot)?;
    let places = occurrences(editor, slot.node, slot.node.ancestors().last()?);
    let edits = places
        .iter()
        .map(|&place| Edit::new(editor.file.span(place), &*code));
    change.edits.extend(edits);
    (places.len() > 1).then_some(change)
}

/// A type or a constant becomes a generic parameter of an item around it.
pub fn generalise(editor: &mut Editor) -> Option<Change> {
    let (file, name) = (editor.file, editor.fresh_name());
    let (site, slot) = editor.slot(&[Site::Type, Site::Constant])?;
    let mut owners = Site::NewGenericParameter.slots(file);
    owners.retain(|owner| file.span(owner.node).contains(&slot.range.start));
    let owner = editor.pick(&owners)?;
    let (places, parameter) = match site {
        Site::Type => {
            let bound = editor.pick(&["", "", ": ?Sized", ": Copy"])?;
            (
                occurrences(editor, slot.node, owner.node),
                format!("{name}{bound}"),
            )
        }
        _ => (vec![slot.node], format!("const {name}: usize")),
    };
    let uses = places
        .into_iter()
        .map(|place| Edit::new(file.span(place), &*name));
    Some(Change {
        edits: uses.chain([owner.fill(&parameter)]).collect(),
        ..Change::default()
    })
}

/// An item or a member moves into a body, a trait, an `impl` or the top level.
pub fn move_item(editor: &mut Editor) -> Option<Change> {
    let (_, from) = editor.slot(&[Site::Item, Site::Member])?;
    let homes = [
        Site::NewStatement,
        Site::NewTraitMember,
        Site::NewImplMember,
        Site::NewItem,
    ];
    let (_, to) = editor.slot(&homes)?;
    Some(Change {
        edits: vec![from.fill(""), to.fill(editor.file.text_of(from.node))],
        ..Change::default()
    })
}

pub fn add_gate(editor: &mut Editor) -> Option<Change> {
    let gate = editor
        .pick(gates::FAR_REACHING)
        .filter(|_| editor.aim.is_none())?;
    (!editor.unusable_gates.contains(gate)).then(|| Change {
        gates: vec![gate.to_owned()],
        ..Change::default()
    })
}
