//! Edits that make a `case` plainer.

use super::Kind::*;
use super::{Edit, Node, Place, replace};

/// For a pattern within the only structure that a `case` matches, as in `Ok(p)`: matches the part itself.
pub fn unwrapped(place: Place) -> Option<Edit> {
    let [.., case, _, alternative] = place.ancestors else {
        return None;
    };
    let (outer, subject) = (place.node, &case.children[0]);
    if alternative.kind != Alternative
        || alternative.children.len() > 1
        || outer.kind != subject.kind
    {
        return None;
    }
    fn parts<'a>(whole: &'a Node<'a>) -> Vec<&'a Node<'a>> {
        let parts = whole.children.iter().skip((whole.kind == Call).into());
        parts
            .map(|part| {
                if part.kind == Argument {
                    part.last()
                } else {
                    part
                }
            })
            .collect()
    }
    matches!(outer.kind, Tuple | List | Call).then_some(())?;
    let (column, _) = parts(outer)
        .into_iter()
        .enumerate()
        .max_by_key(|(_, part)| part.text.len())?;
    let patterns = case
        .children
        .iter()
        .flat_map(|clause| clause.children_of(Alternative))
        .flat_map(|own| &own.children);
    let mut edit = replace(subject, parts(subject).get(column)?.name());
    for pattern in patterns.filter(|pattern| pattern.kind == outer.kind) {
        edit.extend(replace(
            pattern,
            parts(pattern).get(column).map_or("_", |part| part.name()),
        ));
    }
    Some(edit)
}

/// Makes a `case` say only which clause it took.
pub fn numbered_clauses(case: &Node) -> Option<Edit> {
    let clauses = case.children_of(Clause).zip(0_u32..);
    Some(
        clauses
            .flat_map(|(clause, number)| replace(clause.last(), number.to_string()))
            .collect(),
    )
}

/// The same `case` on a number, with each clause in turn as the one that is taken.
pub fn plain_cases(case: &Node) -> Vec<Option<Edit>> {
    let clauses = Vec::from_iter(case.children_of(Clause));
    let taking = |(taken, keeps_guards): (usize, bool)| {
        let lines = clauses.iter().enumerate().map(|(place, clause)| {
            let pattern = if place + 1 == clauses.len() {
                "_"
            } else if place == taken {
                "0"
            } else {
                "1"
            };
            let guard = clause.child(Guard).filter(|_| keeps_guards);
            format!(
                "{pattern} {} -> {}\n",
                guard.map_or("", |guard| guard.text),
                clause.last().text
            )
        });
        Some(replace(
            case,
            format!("case 0 {{\n{}}}", String::from_iter(lines)),
        ))
    };
    (0..clauses.len())
        .filter(|_| clauses.len() <= 2)
        .flat_map(|taken| [(taken, false), (taken, true)])
        .map(taking)
        .collect()
}

pub fn clause_for_each_alternative(clause: &Node) -> Option<Edit> {
    let rest = &clause.text[clause.children_of(Alternative).last()?.span.end - clause.span.start..];
    let clauses = clause
        .children_of(Alternative)
        .map(|alternative| format!("{}{rest}\n", alternative.text));
    Some(replace(clause, String::from_iter(clauses)))
}

/// Evaluates the condition of a guard in the clause's value instead.
pub fn guard_as_statement(clause: &Node) -> Option<Edit> {
    let (guard, value) = (clause.child(Guard)?, clause.last());
    Some(
        [
            replace(guard, ""),
            replace(
                value,
                format!("{{\n{}\n{}\n}}", guard.last().text, value.text),
            ),
        ]
        .concat(),
    )
}
