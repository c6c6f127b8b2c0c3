//! Edits that rustc's errors lead to. A compiler leaves out its later work after many errors, so an edit
//! elsewhere in such a program would change nothing.

use std::ops::Range;

use rand::Rng as _;
use rand::seq::IndexedRandom;

use super::editor::{Change, Editor};
use crate::language::rust::diagnostics::CompileError;
use crate::language::rust::editing::{Edit, Site};
use crate::util::random::Rng;

const SHARE_OF_LINES: f64 = 0.4;
/// What is put where a suggestion has a comment for the user to replace, such as `/* value */`.
const STAND_INS: [&str; 4] = ["todo!()", "1", "_", "u8"];

/// One place of one error, or all of its line, since the cause is often beside the place.
#[derive(Clone)]
pub struct Aim<'a> {
    place: Range<usize>,
    is_line: bool,
    quotes: &'a [String],
}

impl<'a> Aim<'a> {
    pub fn at_one_of(errors: &'a [CompileError], text: &str, rng: &mut Rng) -> Option<Self> {
        let error = often_the_first(errors, rng)?;
        let Range { start, end } = *often_the_first(&error.places, rng)?;
        let line_start = text[..start].rfind('\n').map_or(0, |feed| feed + 1);
        let line_end = text[end..].find('\n').map_or(text.len(), |feed| end + feed);
        let is_line = rng.random_bool(SHARE_OF_LINES);
        Some(Self {
            place: if is_line {
                line_start..line_end
            } else {
                start..end
            },
            is_line,
            quotes: &error.quotes,
        })
    }

    /// From 0 for bytes that are apart from the place, to 1 for the place itself or any part of a line.
    pub fn closeness(&self, bytes: &Range<usize>) -> f64 {
        let Range { start, end } = self.place;
        if self.is_line {
            return f64::from(start <= bytes.start && bytes.end <= end);
        }
        let shared = (end.min(bytes.end) + 1).saturating_sub(start.max(bytes.start));
        shared as f64 / (end.max(bytes.end) + 1 - start.min(bytes.start)) as f64
    }
}

fn often_the_first<'a, T>(choices: &'a [T], rng: &mut Rng) -> Option<&'a T> {
    match rng.random_bool(0.4) {
        true => choices.first(),
        false => choices.choose(rng),
    }
}

/// Follows a suggestion for one of the errors, or for each of them.
pub fn follow_suggestions(editor: &mut Editor, errors: &[CompileError]) -> Option<Change> {
    let has_advice =
        |error: &&CompileError| !error.suggestions.is_empty() || !error.gates.is_empty();
    let mut errors = Vec::from_iter(errors.iter().filter(has_advice));
    if editor.rng.random_bool(0.4) {
        errors = vec![editor.pick(&errors)?];
    }
    let (text, mut change) = (editor.file.source.text, Change::default());
    for error in errors {
        let is_usable = |gate: &&String| !editor.unusable_gates.contains(*gate);
        change
            .gates
            .extend(error.gates.iter().filter(is_usable).cloned());
        let Some(suggestion) = often_the_first(&error.suggestions, editor.rng) else {
            continue;
        };
        let filled = (suggestion
            .iter()
            .filter(|edit| !change.edits.contains(edit)))
        .map(|edit| Edit::new(edit.range.clone(), with_stand_ins(&edit.text, editor.rng)));
        let together = [change.edits.clone(), filled.collect()].concat();
        if Edit::apply_all(&together, text).is_some() {
            change.edits = together;
        }
    }
    Some(change)
}

fn with_stand_ins(mut code: &str, rng: &mut Rng) -> String {
    let mut filled = String::new();
    while let Some((before, rest)) = code.split_once("/*")
        && let Some((_, after)) = rest.split_once("*/")
    {
        filled.extend([before, STAND_INS.choose(rng).unwrap_or(&"")]);
        code = after;
    }
    filled + code
}

/// Puts code that the error quotes at its place.
pub fn quote(editor: &mut Editor) -> Option<Change> {
    let quotes = editor.aim.as_ref()?.quotes;
    let (_, slot) = editor.slot(&[Site::Type, Site::Trait, Site::Expression, Site::Lifetime])?;
    Some(slot.fill(quotes.choose(editor.rng)?).into())
}
