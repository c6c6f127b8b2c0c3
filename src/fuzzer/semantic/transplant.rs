//! The mutators that put a piece of one program at a place in the same or another. The piece's
//! generics and variables become those of the place, and it brings the items that it needs.

use std::collections::{BTreeMap, BTreeSet};

use ra_ap_parser::SyntaxKind::*;
use rand::Rng as _;
use rand::seq::IndexedRandom;

use super::editor::{Change, Editor};
use crate::language::rust::editing::{Edit, Generic, Scope, Site, Slot};
use crate::language::rust::syntax::{self, Node, ParsedFile};

const MOST_DONOR_BYTES: usize = 8 << 10;
const MOST_PIECE_TOKENS: usize = 120;
const MOST_ITEMS: usize = 8;

/// Where a piece goes, and where it comes from.
const PIECES: [(Site, Site); 13] = [
    (Site::Type, Site::Type),
    (Site::Trait, Site::Trait),
    (Site::NewBound, Site::Bound),
    (Site::GenericArgument, Site::GenericArgument),
    (Site::NewGenericParameter, Site::GenericParameter),
    (Site::Constant, Site::Constant),
    (Site::Expression, Site::Expression),
    (Site::Pattern, Site::Pattern),
    (Site::NewStatement, Site::Statement),
    (Site::Body, Site::Body),
    (Site::Member, Site::Member),
    (Site::NewImplMember, Site::Member),
    (Site::NewTraitMember, Site::Member),
];

/// New names for the donor's.
type Renames<'d> = BTreeMap<&'d str, String>;

pub fn copy(editor: &mut Editor) -> Option<Change> {
    let (file, (slot, from)) = (editor.file, destination(editor)?);
    let piece = piece_of(editor, file, from)?;
    let renames = rebind(editor, &slot, piece, file)?;
    Some(slot.fill(&renamed(piece, file, &renames)?).into())
}

pub fn piece(editor: &mut Editor) -> Option<Change> {
    let (slot, from) = destination(editor)?;
    graft(editor, &slot, from)
}

pub fn item(editor: &mut Editor) -> Option<Change> {
    let (_, slot) = editor.slot(&[Site::NewItem])?;
    graft(editor, &slot, Site::Item)
}

fn destination<'a>(editor: &mut Editor<'a>) -> Option<(Slot<'a>, Site)> {
    let (site, slot) = editor.slot(&PIECES.map(|(to, _)| to))?;
    Some((slot, PIECES.iter().find(|(to, _)| *to == site)?.1))
}

fn piece_of<'d>(editor: &mut Editor, donor: &'d ParsedFile, site: Site) -> Option<Node<'d>> {
    let fits = |node: &Node| site.holds(*node) && node.tokens().len() <= MOST_PIECE_TOKENS;
    editor.pick(&Vec::from_iter(donor.tree.nodes().filter(fits)))
}

fn graft<'a>(editor: &mut Editor<'a>, slot: &Slot<'a>, from: Site) -> Option<Change> {
    let text = &editor.donors.choose(editor.rng)?.program.text;
    let donor = (text.len() <= MOST_DONOR_BYTES).then(|| ParsedFile::new(text).ok())??;
    let piece = piece_of(editor, &donor, from)?;
    let mut renames = rebind(editor, slot, piece, &donor)?;
    let items = needed_items(editor, slot, piece, &donor, &mut renames)?;
    let items: Option<Vec<String>> = items
        .iter()
        .map(|&item| renamed(item, &donor, &renames))
        .collect();
    let mut gates = syntax::features(text);
    gates.retain(|gate| !editor.unusable_gates.contains(gate));
    let edits = editor.add_items(slot.node, &items?.join("\n")).into_iter();
    let edits = edits
        .chain([slot.fill(&renamed(piece, &donor, &renames)?)])
        .collect();
    Some(Change { edits, gates })
}

/// A stand-in at `slot` for each generic parameter and variable that `piece` takes from around it.
fn rebind<'a, 'd>(
    editor: &mut Editor<'a>,
    slot: &Slot<'a>,
    piece: Node,
    donor: &ParsedFile<'d>,
) -> Option<Renames<'d>> {
    let (there, here) = (
        Scope::at(piece.parent()?, donor),
        Scope::at(slot.node, editor.file),
    );
    let at_piece = Scope::at(piece, donor);
    let mut renames = Renames::new();
    for name in ParsedFile::uses_in(piece).map(|name| donor.text_of(name)) {
        let template = match there.generics.iter().find(|(own, _)| own == name) {
            _ if here.binds(name) || renames.contains_key(name) => continue,
            Some((_, Generic::Lifetime)) => "$lifetime",
            Some((_, Generic::Type)) => "$type_leaf",
            Some((_, Generic::Const(_))) => "$constant_leaf",
            None if name == "Self" && there.has_self_type => "$type_leaf",
            None if at_piece.locals.iter().any(|own| own == name) => "$expression_leaf",
            None => continue,
        };
        renames.insert(name, editor.expand(template, slot)?.0);
    }
    Some(renames)
}

/// The donor's items that `piece` needs, directly or through another. Some are not brought, but
/// renamed to an item of the program, so that the two programs meet.
fn needed_items<'d>(
    editor: &mut Editor,
    slot: &Slot,
    piece: Node<'d>,
    donor: &'d ParsedFile,
    renames: &mut Renames<'d>,
) -> Option<Vec<Node<'d>>> {
    let here = Scope::at(slot.node, editor.file);
    let taken = BTreeSet::from_iter(syntax::words(editor.file.source.text));
    let words =
        |node: Node| BTreeSet::from_iter(node.tokens().map(|token| donor.source.word(token)));
    let mut rest = Vec::from_iter(donor.tree.nodes().next()?.parts());
    let own_name = rest
        .iter()
        .find(|item| item.tokens() == piece.tokens())
        .and_then(|&item| donor.name_of(item));
    if let Some(name) = own_name.filter(|name| taken.contains(name)) {
        renames.insert(name, format!("{name}{}", editor.fresh_name()));
    }
    rest.retain(|item| item.tokens() != piece.tokens());
    let (mut wanted, mut brought_names, mut items) = (words(piece), BTreeSet::new(), Vec::new());
    loop {
        let is_needed = |&item: &Node| match (item.kind(), donor.name_of(item)) {
            (IMPL, _) => {
                let header = item.parts().filter(|part| part.kind() != ASSOC_ITEM_LIST);
                header
                    .flat_map(words)
                    .any(|word| brought_names.contains(word))
            }
            (USE, _) => donor
                .imported(item)
                .any(|name| wanted.contains(name) && !taken.contains(name)),
            (_, name) => {
                name.is_some_and(|name| wanted.contains(name) && !renames.contains_key(name))
            }
        };
        let Some(index) = rest.iter().position(is_needed) else {
            return Some(items);
        };
        let item = rest.remove(index);
        if let Some(name) = donor.name_of(item) {
            let alike = match item.kind() {
                STRUCT | ENUM | UNION | TYPE_ALIAS => &here.types[..],
                TRAIT => &here.traits,
                FN => &here.functions,
                _ => &[],
            };
            if let Some(own) = editor.pick(alike).filter(|_| editor.rng.random_bool(0.4)) {
                renames.insert(name, own.path);
                continue;
            }
            if taken.contains(name) {
                renames.insert(name, format!("{name}{}", editor.fresh_name()));
            }
            brought_names.insert(name);
        }
        wanted.extend(words(item));
        items.push(item);
        if items.len() > MOST_ITEMS {
            return None;
        }
    }
}

fn renamed(node: Node, donor: &ParsedFile, renames: &Renames) -> Option<String> {
    let start = donor.span(node).start;
    let edits = node.tokens().filter_map(|token| {
        let (name, range) = (
            renames.get(donor.source.word(token))?,
            donor.source.range(token),
        );
        Some(Edit::new(range.start - start..range.end - start, &**name))
    });
    Edit::apply_all(&Vec::from_iter(edits), donor.text_of(node))
}
