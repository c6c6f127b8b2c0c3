//! Edits that remove a part of a program.

use std::ops::Range;

use super::Kind::*;
use super::{Edit, Node, Place, replace};
use crate::language::gleam::scopes::Symbol;
use crate::language::gleam::tree::Role;

fn cut(range: Range<usize>) -> Edit {
    vec![(range, String::new())]
}

/// Cuts one of `members`, with the separator between it and its neighbour.
fn cut_member(members: &[&Node], member: &Node) -> Edit {
    let at = members.partition_point(|other| other.span.start < member.span.start);
    match (at.checked_sub(1), members.get(at + 1)) {
        (_, Some(next)) => cut(member.span.start..next.span.start),
        (Some(previous), None) => cut(members[previous].span.end..member.span.end),
        (None, None) => cut(member.span.clone()),
    }
}

fn cut_nth<'a>(members: impl Iterator<Item = &'a Node<'a>>, place: usize) -> Option<Edit> {
    let members = Vec::from_iter(members);
    Some(cut_member(&members, members.get(place)?))
}

fn is_main(definition: &Node) -> bool {
    definition
        .child(Name)
        .is_some_and(|name| name.text == "main")
}

/// The large cuts: definitions, statements, and every annotation at once.
pub fn of_statements(place: Place) -> Vec<Edit> {
    let (node, parent) = (place.node, place.parent());
    match (parent.kind, node.kind) {
        (_, Module) => vec![unreachable_definitions(place), all_annotations(node)],
        (Module, _) if is_main(node) => Vec::new(),
        (Module, _) => vec![unreachable_definitions(place), cut(node.span.clone())],
        (Body | Block, _) if parent.children.len() > 1 => {
            let earlier = &parent.children[..parent.children.len() - place.later_siblings().len()];
            let half = earlier[earlier.len() / 2].span.start..node.span.end;
            let is_in_main = place.ancestors.len() == 3 && is_main(place.ancestors[1]);
            let half = (is_in_main && earlier.len() > 3).then(|| cut(half));
            half.into_iter().chain([cut(node.span.clone())]).collect()
        }
        _ => Vec::new(),
    }
}

/// Without them, more of the later edits give a program whose types agree.
fn all_annotations(module: &Node) -> Edit {
    let annotations = module.descendants().filter(|node| node.kind == Annotation);
    annotations
        .flat_map(|annotation| cut(annotation.span.clone()))
        .collect()
}

/// Cuts every definition that `main` does not need.
fn unreachable_definitions(place: Place) -> Edit {
    let (mut needed, mut others): (Vec<_>, Vec<_>) =
        place.module.children.iter().partition(|own| is_main(own));
    while let Some(definition) = needed.pop() {
        for symbol in definition
            .descendants()
            .filter(|name| name.kind != Label)
            .filter_map(|name| place.symbols.at(name))
        {
            needed.extend(others.extract_if(.., |other| other.span.contains(&symbol.start())));
        }
    }
    others
        .into_iter()
        .flat_map(|other| cut(other.span.clone()))
        .collect()
}

pub fn of_parts(place: Place) -> Vec<Edit> {
    let (node, parent) = (place.node, place.parent());
    let alike = Vec::from_iter(parent.children_of(node.kind));
    let edit = match (parent.kind, node.kind) {
        (Function, Modifier) if is_main(parent) => None,
        (_, Modifier | Annotation | Guard | Message) => Some(cut(node.span.clone())),
        (_, Clause | Alternative | Variant) if alike.len() > 1 => Some(cut_member(&alike, node)),
        (Segment, SegmentOption) if alike.len() == 1 => {
            Some(cut(parent.children[0].span.end..node.span.end))
        }
        (Segment, SegmentOption) => Some(cut_member(&alike, node)),
        (Parameter, Label) => Some(cut(node.span.start..parent.children[1].span.start)),
        (Function | Variant, Parameter) => parameter(place),
        (Case, _) if node.role == Role::Expression => subject(place),
        (List | BitArray | Tuple, _) => Some(cut_member(&Vec::from_iter(&parent.children), node)),
        // A record update, or a pattern that ends in `..`, can do without an argument.
        (Call, Argument) if alike.iter().any(|own| own.last().kind == Spread) => {
            Some(cut_member(&alike, node))
        }
        _ => None,
    };
    let all = (matches!(node.kind, List | BitArray) && node.children.len() > 1)
        .then(|| replace(node, if node.kind == List { "[]" } else { "<<>>" }));
    let column = (parent.kind == Tuple)
        .then(|| tuple_element(place))
        .flatten();
    [edit, column, all].into_iter().flatten().collect()
}

/// Cuts a subject of a `case`, and its pattern in each clause.
fn subject(place: Place) -> Option<Edit> {
    let case = place.parent();
    let subjects = Vec::from_iter(case.children_as(Role::Expression));
    let column = subjects
        .iter()
        .position(|own| own.span == place.node.span)
        .filter(|_| subjects.len() > 1)?;
    let alternatives = case
        .children
        .iter()
        .flat_map(|clause| clause.children_of(Alternative));
    let patterns = alternatives.map(|alternative| cut_nth(alternative.children.iter(), column));
    let edits = patterns.chain([cut_nth(subjects.into_iter(), column)]);
    Some(edits.collect::<Option<Vec<_>>>()?.concat())
}

/// Cuts the same element from every tuple of that length in the statement or `case` around it.
fn tuple_element(place: Place) -> Option<Edit> {
    let (length, around) = (place.parent().children.len(), place.ancestors.iter().rev());
    let around = around
        .copied()
        .find(|outer| matches!(outer.kind, Case | Let | LetAssert | Binary))?;
    let column = length - 1 - place.later_siblings().len();
    let tuples = around
        .descendants()
        .filter(|part| part.kind == Tuple && part.children.len() == length);
    Some(
        tuples
            .flat_map(|tuple| cut_nth(tuple.children.iter(), column))
            .flatten()
            .collect(),
    )
}

/// Cuts a parameter of a function or a field of a variant, and its argument in each call and pattern.
fn parameter(place: Place) -> Option<Edit> {
    let (owner, label) = (place.parent(), place.node.label());
    let parameters = Vec::from_iter(owner.children_of(Parameter));
    let column = parameters
        .iter()
        .position(|own| own.span == place.node.span)?;
    let symbol: &Symbol = place.symbols.at(owner.child(Name)?)?;
    let is_last_field = owner.kind == Variant && parameters.len() == 1;
    let calls = place.module.descendants().filter(|call| {
        call.kind == Call
            && symbol
                .uses
                .iter()
                .any(|name| name.span == call.children[0].span)
    });
    let mut edit = match is_last_field {
        true => replace(owner, symbol.name),
        false => cut_member(&parameters, place.node),
    };
    for call in calls {
        let arguments = || call.children_of(Argument);
        let by_label =
            arguments().position(|argument| label.is_some() && argument.label() == label);
        let by_place = arguments()
            .nth(column)
            .filter(|own| own.label().is_none() && own.last().kind != Spread);
        edit.extend(match by_label.or(by_place.map(|_| column)) {
            _ if is_last_field => replace(call, symbol.name),
            Some(column) => cut_nth(arguments(), column)?,
            None => Edit::new(),
        });
    }
    Some(edit)
}
