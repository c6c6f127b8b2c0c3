//! A program as the tokens of one parse, some of them cut or replaced.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use crate::syntax::Source;

/// Each range of tokens gives way to the text beside it.
pub type Edit = Vec<(Range<usize>, String)>;

/// Deeper brackets are not indented further, or a deep program would grow by the square.
const DEEPEST_INDENT: usize = 12;

#[derive(Clone)]
pub struct Draft<'a> {
    source: &'a Source<'a>,
    /// Empty where a token has been cut.
    words: Vec<&'a str>,
    is_tidy: bool,
    /// How often each name stands in it.
    uses: HashMap<&'a str, usize>,
}

fn is_wordy(character: char) -> bool {
    character.is_alphanumeric() || "_'\"".contains(character)
}

impl<'a> Draft<'a> {
    /// A tidy one drops comments and blank lines, and is indented by its brackets.
    pub fn new(source: &'a Source<'a>, is_tidy: bool) -> Self {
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

    /// Whether anything is left of these tokens that an edit has not put there.
    fn is_there(&self, range: &Range<usize>) -> bool {
        range
            .clone()
            .any(|token| std::ptr::eq(self.words[token], self.source.word(token)))
    }

    /// `None` if the edit would not shrink it. Otherwise all that is likely to decide whether it
    /// holds: what is cut, its neighbours, and whether the names in it are used elsewhere.
    pub fn key(&self, edit: &Edit) -> Option<u64> {
        let (mut hasher, mut gain) = (DefaultHasher::new(), 0_isize);
        let is_left = |word: &&&str| !word.is_empty();
        for (range, text) in edit.iter().filter(|(range, _)| self.is_there(range)) {
            let (before, after) = (&self.words[..range.start], &self.words[range.end..]);
            (
                text,
                before.iter().rfind(is_left),
                after.iter().find(is_left),
            )
                .hash(&mut hasher);
            for word in self.words[range.clone()].iter().filter(is_left) {
                (word, self.uses.get(word).map(|&uses| uses.min(4))).hash(&mut hasher);
                gain += word.len() as isize;
            }
            gain -= text.len() as isize;
        }
        (gain > 0).then(|| hasher.finish())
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
                || !own.is_empty() && !(first.is_empty() && text.ends_with(['(', '[', '<', '&']))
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

    /// What stood before a token.
    fn gap(&self, token: usize) -> &'a str {
        let start = token
            .checked_sub(1)
            .map_or(0, |before| self.source.range(before).end);
        &self.source.text[start..self.source.range(token).start]
    }
}
