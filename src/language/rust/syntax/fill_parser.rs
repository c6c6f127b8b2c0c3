//! Finds a syntax error in a fill while the model is still writing it.

use ra_ap_parser::{Edition, TopEntryPoint};

use super::parser::{ParsedFile, parse};
use super::parser_input::input_tokens;
use super::source::Source;
use crate::record::Hole;

/// The parser looks a few tokens ahead, and the last token may be half written. So an error this near
/// the end of an unfinished fill may yet go away.
const UNSETTLED_TOKENS: usize = 5;

/// Parses the fills of one hole. It sees only the top-level items around the hole.
pub struct FillParser {
    before: String,
    after: String,
    edition: Edition,
}

impl FillParser {
    /// `None` if the seed has a syntax error itself. That may be its point, or be syntax that only rustc
    /// knows.
    pub fn new(seed: &ParsedFile, hole: Hole) -> Option<Self> {
        let (source, root) = (&seed.source, seed.tree.nodes().next()?);
        let (mut start, mut end) = (hole.start, hole.end);
        for item in root.children().map(|item| item.tokens()) {
            let (first, last) = (
                source.range(item.start),
                source.range(item.end.saturating_sub(1)),
            );
            if first.start <= hole.end && hole.start <= last.end {
                (start, end) = (start.min(first.start), end.max(last.end));
            }
        }
        let parser = Self {
            before: source.text[start..hole.start].to_owned(),
            after: source.text[hole.end..end].to_owned(),
            edition: seed.edition,
        };
        (seed.tree.errors == 0
            && parser
                .first_error(hole.content(source.text), true)
                .is_none())
        .then_some(parser)
    }

    /// Where in `fill` the first token starts that cannot parse, whatever follows. An error after a
    /// closed fill is put at its end.
    pub fn first_error(&self, fill: &str, is_closed: bool) -> Option<usize> {
        let text = [
            &*self.before,
            fill,
            if is_closed { &self.after } else { "" },
        ]
        .concat();
        let source = Source::new(&text);
        let tokens = input_tokens(&source, source.all(), self.edition);
        let tree = parse(&source, &tokens, &TopEntryPoint::SourceFile, self.edition).ok()?;
        let position = tree
            .first_error
            .filter(|position| is_closed || position + UNSETTLED_TOKENS < tokens.len())?;
        let offset = tokens
            .get(position)
            .map_or(text.len(), |input| source.range(input.token).start);
        Some(offset.saturating_sub(self.before.len()).min(fill.len()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::language::rust::syntax::holes;

    /// `§` stands before the error, if there is one.
    #[track_caller]
    fn assert_error(marked: &str, is_closed: bool) {
        let seed = "struct S;\nfn f() { g(1); }\nfn g(_: u8) {}";
        let hole = holes(seed)
            .unwrap()
            .into_iter()
            .find(|hole| hole.content(seed) == " g(1); ");
        let parser = FillParser::new(&ParsedFile::new(seed).unwrap(), hole.unwrap()).unwrap();
        let found = parser.first_error(&marked.replace('§', ""), is_closed);
        assert_eq!(found, marked.find('§'), "{marked}");
    }

    #[test]
    fn an_error_counts_once_nothing_that_follows_can_mend_it() {
        assert_error("let x = 1 + ", false);
        assert_error("let x = 1 + §", true);
        assert_error("let x = 1 + ; g", false);
        assert_error("let x = 1 + §; g(x); g", false);
        assert_error("let x = 1; g(x); g(x)", true);
    }

    #[test]
    fn no_beginning_of_a_real_fill_is_refused() {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("benchmarks/corpus");
        let mut checked = 0;
        for file in folder.read_dir().unwrap() {
            let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
            let seed = ParsedFile::new(&text).unwrap();
            for hole in holes(&text).unwrap() {
                let Some(parser) = FillParser::new(&seed, hole) else {
                    assert_ne!(seed.tree.errors, 0, "{text}");
                    continue;
                };
                let fill = hole.content(&text);
                for (length, _) in fill.char_indices().step_by(3) {
                    assert_eq!(
                        parser.first_error(&fill[..length], false),
                        None,
                        "{length} of {fill}"
                    );
                    checked += 1;
                }
            }
        }
        assert!(checked > 10_000, "{checked}");
    }
}
