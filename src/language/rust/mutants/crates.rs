//! Renames functions in all the files of a crate at once, since one file calls those of another.

use std::collections::BTreeMap;

use super::rewrite::{Rewrite, pieces};
use super::{Mutant, Operator};
use crate::language::rust::syntax::{ParsedFile, Source};
use crate::util::random::Stream;

/// Each function's new name, by its old one.
pub type Renames = BTreeMap<String, String>;

/// What `operator`, which renames functions, would rename if `files` were the modules of one file.
pub fn renames<'a>(
    files: impl Iterator<Item = &'a str>,
    operator: Operator,
    stream: Stream,
) -> Renames {
    let modules = files.filter(|text| ParsedFile::parses(text));
    // A program that reads its own line numbers is declined, but renaming moves no line.
    let joined = (modules.map(|text| format!("mod file {{\n{text}\n}}\n")))
        .collect::<String>()
        .replace("line!", "file!");
    let Ok(mutant) = Mutant::identity(&joined).then(operator, stream) else {
        return Renames::new();
    };
    let (old, new) = (Source::new(&joined), Source::new(&mutant.text));
    let changed = old
        .all()
        .filter(|&token| old.word(token) != new.word(token));
    changed
        .map(|token| (old.name(token).to_owned(), new.word(token).to_owned()))
        .collect()
}

impl Mutant {
    /// `None` if the text has none of the old names.
    pub fn renamed(&self, operator: Operator, renames: &Renames) -> Option<Self> {
        let (source, mut rewrite) = (Source::new(&self.text), Rewrite::new(Stream::new(0).rng()));
        for token in source.all().filter(|&token| source.is_ident(token)) {
            if let Some(new) = renames.get(source.name(token)) {
                rewrite.replace(source.range(token), pieces![&**new]);
            }
        }
        let (text, source_map) = rewrite.render(&self.text);
        (text != self.text).then(|| self.followed_by(operator, text, source_map))
    }
}
