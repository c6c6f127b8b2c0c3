//! Edits that may nest and may move text, applied so that every byte that is kept can be followed.

use std::cmp::Reverse;
use std::ops::Range;

use crate::util::random::Rng;

#[derive(Clone)]
pub enum Piece {
    New(String),
    /// Of the original, with the edits inside it.
    Kept(Range<usize>),
}

impl From<&str> for Piece {
    fn from(text: &str) -> Self {
        Self::New(text.to_owned())
    }
}

impl From<String> for Piece {
    fn from(text: String) -> Self {
        Self::New(text)
    }
}

impl From<Range<usize>> for Piece {
    fn from(bytes: Range<usize>) -> Self {
        Self::Kept(bytes)
    }
}

/// A list of [`Piece`]s, from texts and ranges of bytes.
macro_rules! pieces {
    ($($piece:expr),* $(,)?) => {
        vec![$($crate::language::rust::mutants::rewrite::Piece::from($piece)),*]
    };
}
pub(super) use pieces;

pub struct Rewrite {
    pub rng: Rng,
    /// The operator met what it works on, whether or not it could change it.
    pub has_construct: bool,
    edits: Vec<(Range<usize>, Vec<Piece>)>,
}

/// Ranges of the original in its order, each with its start in the mutant.
#[derive(Clone, Default)]
pub struct Copies(Vec<(Range<usize>, usize)>);

impl Copies {
    pub fn find(&self, byte: usize) -> Option<usize> {
        let after = self.0.partition_point(|(range, _)| range.start <= byte);
        let (range, start) = &self.0[after.checked_sub(1)?];
        range.contains(&byte).then(|| start + byte - range.start)
    }
}

impl Rewrite {
    pub fn new(rng: Rng) -> Self {
        Self {
            rng,
            has_construct: false,
            edits: Vec::new(),
        }
    }

    /// Passes on the operator's constructs, and notes whether there is one.
    pub fn found<T>(&mut self, constructs: impl IntoIterator<Item = T>) -> Vec<T> {
        let constructs = Vec::from_iter(constructs);
        self.has_construct |= !constructs.is_empty();
        constructs
    }

    /// Two edits must be apart, or one inside the other. `bytes` is never empty, or an insertion
    /// at the edge of another edit could belong on either side of it.
    pub fn replace(&mut self, bytes: Range<usize>, with: Vec<Piece>) {
        if !bytes.is_empty() {
            self.edits.push((bytes, with));
        }
    }

    pub fn wrap(&mut self, before: &str, bytes: Range<usize>, after: &str) {
        self.replace(bytes.clone(), pieces![before, bytes, after]);
    }

    pub fn render(mut self, original: &str) -> (String, Copies) {
        self.edits
            .sort_by_key(|(bytes, _)| (bytes.start, Reverse(bytes.end)));
        let (mut text, mut copies) = (String::new(), Copies::default());
        let whole = Piece::Kept(0..original.len());
        // Each piece comes with the edit that it belongs to, which must not be applied to it again.
        let mut pending = vec![(whole, None)];
        while let Some((piece, owner)) = pending.pop() {
            let bytes = match piece {
                Piece::Kept(bytes) => bytes,
                Piece::New(new) => {
                    text += &new;
                    continue;
                }
            };
            let first = self
                .edits
                .partition_point(|(edit, _)| edit.start < bytes.start);
            let starting_within = self
                .edits
                .iter()
                .enumerate()
                .skip(first)
                .take_while(|(_, (edit, _))| edit.start < bytes.end);
            let next = { starting_within }.find(|&(index, (edit, _))| {
                edit.end <= bytes.end
                    && owner
                        .is_none_or(|owner: usize| index > owner || self.edits[owner].0 != *edit)
            });
            let untouched = bytes.start..next.map_or(bytes.end, |(_, (edit, _))| edit.start);
            if !untouched.is_empty() {
                copies.0.push((untouched.clone(), text.len()));
                text += &original[untouched];
            }
            if let Some((index, (edit, with))) = next {
                pending.push((Piece::Kept(edit.end..bytes.end), owner));
                pending.extend(with.iter().rev().map(|piece| (piece.clone(), Some(index))));
            }
        }
        copies.0.sort_by_key(|(range, _)| range.start);
        (text, copies)
    }
}
