//! A program as the tokens of one parse, some of them cut or replaced.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use ra_ap_parser::SyntaxKind;

use crate::language::rust::syntax::{ParsedFile, Source};

/// Ranges of tokens, each with the text that replaces it.
pub type Edit = Vec<(Range<usize>, String)>;

/// Indentation is capped, or the size of a deeply nested program would grow quadratically.
const DEEPEST_INDENT: usize = 12;

#[derive(Clone)]
pub struct Draft<'a> {
    source: &'a Source<'a>,
    /// Empty where a token has been cut.
    words: Vec<&'a str>,
    is_tidy: bool,
    /// How often each identifier occurs in the draft.
    uses: HashMap<&'a str, usize>,
    /// The tokens that define a name.
    definitions: Rc<HashSet<usize>>,
}

fn is_wordy(character: char) -> bool {
    character.is_alphanumeric() || "_'\"".contains(character)
}

impl<'a> Draft<'a> {
    /// A tidy draft drops comments and blank lines, and is indented by bracket depth.
    pub fn new(file: &'a ParsedFile<'a>, is_tidy: bool) -> Self {
        let source = &file.source;
        let names = file
            .tree
            .nodes()
            .filter(|node| node.kind() == SyntaxKind::NAME);
        let words: Vec<&str> = source.all().map(|token| source.word(token)).collect();
        let mut uses = HashMap::new();
        for token in source.all().filter(|&token| source.is_ident(token)) {
            *uses.entry(words[token]).or_default() += 1;
        }
        Self {
            source,
            words,
            is_tidy,
            uses,
            definitions: Rc::new(names.map(|name| name.tokens().start).collect()),
        }
    }

    pub fn with(&self, edit: &'a Edit) -> Self {
        let mut draft = self.clone();
        for (range, text) in edit.iter().filter(|(range, _)| self.is_there(range)) {
            for word in &mut draft.words[range.clone()] {
                draft
                    .uses
                    .entry(std::mem::take(word))
                    .and_modify(|uses| *uses = uses.saturating_sub(1));
            }
            draft.words[range.start] = text;
        }
        draft
    }

    /// Whether any token in `range` is still the original, neither cut nor replaced.
    fn is_there(&self, range: &Range<usize>) -> bool {
        range
            .clone()
            .any(|token| std::ptr::eq(self.words[token], self.source.word(token)))
    }

    /// The tokens in `range` that have not been cut.
    pub fn left_in(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        range.filter(|&token| !self.words[token].is_empty())
    }

    /// For each token of the original parse, how many tokens the draft has in its place.
    pub fn token_counts(&self) -> impl Iterator<Item = usize> {
        self.source
            .all()
            .map(|token| match self.is_there(&(token..token + 1)) {
                true => 1,
                false => Source::new(self.words[token]).all().len(),
            })
    }

    /// The bytes that an edit saves.
    pub fn gain(&self, edit: &Edit) -> isize {
        let parts = edit.iter().filter(|(range, _)| self.is_there(range));
        parts
            .map(|(range, text)| {
                self.words[range.clone()]
                    .iter()
                    .map(|word| word.len())
                    .sum::<usize>() as isize
                    - text.len() as isize
            })
            .sum()
    }

    /// The names that an edit would leave in use without a definition.
    pub fn orphans(&self, edit: &Edit) -> Vec<&'a str> {
        let cut = || {
            edit.iter()
                .flat_map(|(range, _)| self.left_in(range.clone()))
        };
        let mut inside = HashMap::<&str, usize>::new();
        cut().for_each(|token| *inside.entry(self.words[token]).or_default() += 1);
        let defined = cut()
            .filter(|token| self.definitions.contains(token))
            .map(|token| self.words[token]);
        defined
            .filter(|name| self.uses.get(name) > inside.get(name))
            .collect()
    }

    pub fn text(&self) -> String {
        let (mut text, mut depth, mut last) = (String::new(), 0_usize, None);
        for (token, word) in self
            .words
            .iter()
            .enumerate()
            .filter(|(_, word)| !word.is_empty())
        {
            let closes = matches!(*word, ")" | "]" | "}");
            depth = depth.saturating_sub(closes.into());
            let (own, first) = (self.gap(token), self.gap(last.map_or(0, |last| last + 1)));
            let opened = text.ends_with(['(', '[', '{']);
            if !self.is_tidy && !own.trim().is_empty() {
                text += own;
            } else if last.is_none() || opened && closes {
            } else if own.contains('\n') || first.contains('\n') && !closes {
                text += "\n";
                text += &"    ".repeat(depth.min(DEEPEST_INDENT));
            } else if text.ends_with(is_wordy)
                && word.starts_with(is_wordy)
                && last != token.checked_sub(1)
                || !(own.is_empty() || first.is_empty() && text.ends_with(['(', '[', '<', '&']))
                || !first.is_empty() && word.starts_with(is_wordy)
            {
                text += " ";
            }
            text += word;
            depth += usize::from(matches!(*word, "(" | "[" | "{"));
            last = Some(token);
        }
        match self.is_tidy {
            true => text + "\n",
            false => text + self.gap(self.words.len()),
        }
    }

    /// The whitespace and comments before a token in the original.
    fn gap(&self, token: usize) -> &'a str {
        let start = token
            .checked_sub(1)
            .map_or(0, |before| self.source.range(before).end);
        &self.source.text[start..self.source.range(token).start]
    }
}
