//! Runs rust-analyzer's parser so that no input can overflow the stack or end the program.

use std::ops::Range;

use ra_ap_parser::{Edition, SyntaxKind, T, TopEntryPoint};

use super::parser_input::{InputToken, input_tokens, to_input};
use super::source::{MAX_DEPTH, Source, TooDeep};
use super::stack::with_stack;
use super::tree::Tree;

/// The parser consumes a token before it recurses, so the number of tokens bounds its stack. An
/// unoptimised build needs 4 KiB for each `{`.
const STACK_BYTES_PER_TOKEN: usize = 6 << 10;

/// The least and the most tokens by which `parse` extends its prefix in one step.
const STRIDES: Range<usize> = 8192..65_536;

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
    edition: Edition,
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

/// The nesting depth is known only after parsing, and a worst-case stack for a huge file may be too
/// large to allocate. So this parses ever longer prefixes: once a prefix is within the depth limit,
/// only the tokens after it need worst-case stack.
fn parse(
    source: &Source,
    tokens: &[InputToken],
    entry: &TopEntryPoint,
    edition: Edition,
) -> Result<Tree, TooDeep> {
    let mut checked = 0;
    loop {
        let end = tokens
            .len()
            .min(checked + checked.clamp(STRIDES.start, STRIDES.end));
        let prefix = &tokens[..end];
        let input = to_input(source, prefix, edition);
        let stack = (checked.min(MAX_DEPTH) + end - checked) * STACK_BYTES_PER_TOKEN;
        let Some(output) = with_stack(stack, || entry.parse(&input)) else {
            return Ok(Tree::unparsed());
        };
        let tree = Tree::build(source, prefix, &output)?;
        if end == tokens.len() {
            return Ok(tree);
        }
        checked = end;
    }
}
