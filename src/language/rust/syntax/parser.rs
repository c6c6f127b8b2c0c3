//! Runs rust-analyzer's parser so that no input can overflow the stack or end the program.

use std::ops::Range;

use ra_ap_parser::{Edition, SyntaxKind, T, TopEntryPoint};

use super::outline::outline;
use super::parser_input::{InputToken, input_tokens, to_input};
use super::source::{MAX_DEPTH, Source, TooDeep};
use super::stack::with_stack;
use super::tree::Tree;

/// The parser consumes a token before it recurses, so the number of tokens bounds its stack. An
/// unoptimised build needs 4 KiB for each `{`.
const STACK_BYTES_PER_TOKEN: usize = 6 << 10;

/// How many tokens `parse` takes in one step, unless the outline before them is longer.
const STRIDE: usize = 8192;
const LONGEST_STRIDE: usize = 65_536;

/// What the body of a macro call may turn out to be.
#[derive(Clone, Copy)]
pub(super) enum Fragment {
    /// `a, b, c` or `a; n`.
    Expressions,
    /// Statements and items.
    Statements,
    Types,
}

pub struct ParsedFile<'a> {
    pub source: Source<'a>,
    pub tree: Tree,
    pub(super) edition: Edition,
}

impl<'a> ParsedFile<'a> {
    /// Parses `text` in the edition that gives the fewest errors.
    pub fn new(text: &'a str) -> Result<Self, TooDeep> {
        let source = Source::new(text);
        source.check_bracket_depth()?;
        let parse_in = |edition| {
            let tokens = input_tokens(&source, source.all(), edition);
            parse(&source, &tokens, &TopEntryPoint::SourceFile, edition)
        };
        let mut edition = Edition::Edition2021;
        let mut tree = parse_in(edition)?;
        for other in [Edition::Edition2015, Edition::Edition2024] {
            if tree.errors > 0
                && let Ok(retry) = parse_in(other)
                && retry.errors < tree.errors
            {
                (tree, edition) = (retry, other);
            }
        }
        Ok(Self {
            source,
            tree,
            edition,
        })
    }

    pub fn parses(text: &str) -> bool {
        ParsedFile::new(text).is_ok_and(|file| file.tree.errors == 0)
    }

    /// Parses a macro's body, or gives `None` on any syntax error. `$name` is read as `name`.
    pub(super) fn parse_body(&self, body: Range<usize>, fragment: Fragment) -> Option<Tree> {
        let (open, close, entry) = match fragment {
            Fragment::Expressions => (T!['['], T![']'], TopEntryPoint::Expr),
            Fragment::Statements => (T!['{'], T!['}'], TopEntryPoint::Expr),
            Fragment::Types => (T!['('], T![')'], TopEntryPoint::Type),
        };
        let is_sigil = |input: &InputToken| {
            input.kind == SyntaxKind::DOLLAR && self.source.is_ident(input.token + 1)
        };
        let mut tokens = vec![InputToken {
            kind: open,
            token: body.start - 1,
        }];
        tokens.extend(input_tokens(&self.source, body.clone(), self.edition));
        tokens.retain(|input| !is_sigil(input));
        tokens.push(InputToken {
            kind: close,
            token: body.end,
        });
        parse(&self.source, &tokens, &entry, self.edition)
            .ok()
            .filter(|tree| tree.errors == 0)
    }
}

/// The nesting depth is known only after parsing, and a worst-case stack for a huge file is too large
/// to allocate. So a long file is first checked a stride at a time: once the tokens so far are within
/// the depth limit, only those of the next stride need worst-case stack.
pub(super) fn parse(
    source: &Source,
    tokens: &[InputToken],
    entry: &TopEntryPoint,
    edition: Edition,
) -> Result<Tree, TooDeep> {
    let parse_with_room = |tokens: &[InputToken], levels: usize| {
        let input = to_input(source, tokens, edition);
        let stack = levels.min(tokens.len()) * STACK_BYTES_PER_TOKEN;
        let output = with_stack(stack, || entry.parse(&input));
        output
            .map(|output| Tree::build(source, tokens, &output))
            .transpose()
    };
    let (mut window, mut unchecked) = (Vec::new(), tokens);
    while tokens.len() > MAX_DEPTH + STRIDE && !unchecked.is_empty() {
        let length = window.len().clamp(STRIDE, LONGEST_STRIDE);
        let (stride, rest) = unchecked.split_at(length.min(unchecked.len()));
        window.extend(stride);
        let Some(tree) = parse_with_room(&window, MAX_DEPTH + stride.len())? else {
            return Ok(Tree::unparsed());
        };
        (window, unchecked) = (outline(&window, &tree), rest);
    }
    Ok(parse_with_room(tokens, MAX_DEPTH + STRIDE)?.unwrap_or_else(Tree::unparsed))
}
