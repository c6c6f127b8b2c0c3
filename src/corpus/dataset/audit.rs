//! Holds a data set's labels against its code.

use std::collections::BTreeMap;

use super::Variant;
use crate::language::rust::signatures::{Signature, normal_form, signatures};
use crate::record::detection::Protocol;
use crate::util::text::line_of;

/// The item that `label` means, among the `items` of `text`. If several fit, it is one that has a
/// labelled line.
pub fn labelled_item<'a>(
    label: &str,
    items: &'a [Signature],
    text: &str,
    lines: &[i64],
) -> Option<&'a Signature> {
    let has_a_line = |item: &&Signature| {
        let span = line_of(text, item.item.start) as i64..=line_of(text, item.item.end) as i64;
        lines.iter().any(|line| span.contains(line))
    };
    let form = normal_form(label);
    let same = Vec::from_iter(items.iter().filter(|item| normal_form(&item.text) == form));
    let name = signatures(&format!("{label};"))
        .pop()
        .and_then(|own| own.function_name);
    let namesakes = Vec::from_iter(
        items
            .iter()
            .filter(|item| name.is_some() && item.function_name == name),
    );
    let only_namesake = namesakes.first().filter(|_| namesakes.len() == 1);
    (same.iter().copied().find(has_a_line))
        .or(same.first().copied())
        .or(namesakes.iter().copied().find(has_a_line))
        .or(only_namesake.copied())
}

/// Says which labels do not fit the code. Unless the protocol is the published one, each labelled
/// signature is then spelled as the code has it.
pub fn fit_labels(variant: &mut Variant, protocol: Protocol) -> Vec<String> {
    let (id, labels, mut problems) = (&variant.id, &mut variant.labels, Vec::new());
    let has_places = labels
        .vulnerable_lines
        .values()
        .any(|lines| !lines.is_empty())
        || labels
            .vulnerable_functions
            .values()
            .any(|functions| !functions.is_empty());
    if !labels.is_vulnerable && (has_places || !labels.cwe_type.is_empty()) {
        problems.push(format!("{id} is patched, yet has labels"));
    }
    for (path, functions) in &mut labels.vulnerable_functions {
        let Some(text) = variant.package.files.get(path) else {
            continue;
        };
        let (items, lines) = (
            signatures(text),
            labels
                .vulnerable_lines
                .get(path)
                .cloned()
                .unwrap_or_default(),
        );
        for (label, number) in functions.iter_mut().zip(1..) {
            let place = format!("signature {number} of {path} in {id}");
            let Some(item) = labelled_item(label, &items, text, &lines) else {
                problems.push(format!("{place} is not in the code"));
                continue;
            };
            if normal_form(&item.text) != normal_form(label) {
                problems.push(format!("{place} has only its name in common with the code"));
            }
            if protocol == Protocol::LeakFree {
                label.clone_from(&item.text);
            }
        }
    }
    problems
}

/// The ids of each group of variants that have the same Rust files.
pub fn duplicates(variants: &[Variant]) -> Vec<Vec<String>> {
    let mut groups = BTreeMap::<_, Vec<String>>::new();
    for variant in variants {
        let code = variant
            .package
            .files
            .iter()
            .filter(|(path, _)| path.ends_with(".rs"));
        groups
            .entry(Vec::from_iter(code))
            .or_default()
            .push(variant.id.clone());
    }
    let mut groups = Vec::from_iter(groups.into_values().filter(|ids| ids.len() > 1));
    groups.sort();
    groups
}
