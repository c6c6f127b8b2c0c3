//! Applies text edits that may nest or move text, and maps each kept byte to its new offset.

use std::cmp::Reverse;
use std::ops::Range;

use crate::util::random::Rng;

#[derive(Clone)]
pub enum Piece {
    New(String),
    /// A range of the original text. Edits inside the range still apply.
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
    /// The operator found its target construct, whether or not it could change it.
    pub has_construct: bool,
    edits: Vec<(Range<usize>, Vec<Piece>)>,
}

/// The ranges copied from the original, in order, each with its start in the mutant.
#[derive(Clone, Default)]
pub struct SourceMap(Vec<(Range<usize>, usize)>);

impl SourceMap {
    pub fn find(&self, byte: usize) -> Option<usize> {
        let after = self.0.partition_point(|(range, _)| range.start <= byte);
        let (range, start) = &self.0[after.checked_sub(1)?];
        range.contains(&byte).then(|| start + byte - range.start)
    }

    /// For a byte that was not kept, the offset after the last one before it that was.
    pub fn find_nearest(&self, byte: usize) -> usize {
        let before = &self.0[..self.0.partition_point(|(range, _)| range.start <= byte)];
        (before.last()).map_or(0, |(range, start)| {
            start + byte.min(range.end) - range.start
        })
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

    /// Collects `constructs`, and sets `has_construct` if there are any.
    pub fn found<T>(&mut self, constructs: impl IntoIterator<Item = T>) -> Vec<T> {
        let constructs = Vec::from_iter(constructs);
        self.has_construct |= !constructs.is_empty();
        constructs
    }

    /// Two edits must be disjoint or nested. An empty `bytes` is ignored, since an insertion at the
    /// edge of another edit could belong on either side of it.
    pub fn replace(&mut self, bytes: Range<usize>, with: Vec<Piece>) {
        if !bytes.is_empty() {
            self.edits.push((bytes, with));
        }
    }

    pub fn wrap(&mut self, before: &str, bytes: Range<usize>, after: &str) {
        self.replace(bytes.clone(), pieces![before, bytes, after]);
    }

    pub fn render(mut self, original: &str) -> (String, SourceMap) {
        self.edits
            .sort_by_key(|(bytes, _)| (bytes.start, Reverse(bytes.end)));
        let (mut text, mut source_map) = (String::new(), SourceMap::default());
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
                source_map.0.push((untouched.clone(), text.len()));
                text += &original[untouched];
            }
            if let Some((index, (edit, with))) = next {
                pending.push((Piece::Kept(edit.end..bytes.end), owner));
                pending.extend(with.iter().rev().map(|piece| (piece.clone(), Some(index))));
            }
        }
        source_map.0.sort_by_key(|(range, _)| range.start);
        (text, source_map)
    }
}
