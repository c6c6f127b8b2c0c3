//! Shortens the start of a file to the tokens that keep the parser as deep as it is at their end.
//!
//! The parser cannot be paused. So to learn how deep the next tokens take it, they are parsed after
//! an outline of those before, and not after all of them, which would take quadratic time.

use std::ops::Range;

use ra_ap_parser::T;

use super::parser_input::InputToken;
use super::tree::{Node, Tree};

/// More tokens than the parser looks ahead. Tokens that come later can change how these are read.
const UNSETTLED: usize = 16;

/// A node with more children than this got them from a loop of the parser.
const LONG_LIST: usize = 32;

/// `tokens`, whose tree is `tree`, without the content of closed brackets and the middle of lists.
pub(super) fn outline(tokens: &[InputToken], tree: &Tree) -> Vec<InputToken> {
    let settled = tokens[tokens.len().saturating_sub(UNSETTLED)].token;
    let mut cuts: Vec<Range<usize>> = Vec::new();
    for node in tree.nodes().filter(|node| !node.is_token()) {
        let is_settled = |child: &Node| child.tokens().end <= settled;
        let children: Vec<Node> = node.children().take_while(is_settled).collect();
        cuts.extend(between_brackets(&children).or_else(|| middle_of_list(&children)));
    }
    cuts.sort_unstable_by_key(|cut| cut.start);
    let (mut cuts, mut cut_until) = (cuts.into_iter().peekable(), 0);
    let is_kept = |input: &InputToken| {
        while let Some(cut) = cuts.next_if(|cut| cut.start <= input.token) {
            cut_until = cut_until.max(cut.end);
        }
        input.token >= cut_until
    };
    tokens.iter().copied().filter(is_kept).collect()
}

/// The content of a node's brackets, if it is long enough to be worth cutting.
fn between_brackets(children: &[Node]) -> Option<Range<usize>> {
    let (open, close) = (children.first()?, children.last()?);
    let is_pair = matches!(
        (open.kind(), close.kind()),
        (T!['('], T![')']) | (T!['['], T![']']) | (T!['{'], T!['}']) | (T![<], T![>])
    );
    let content = open.tokens().end..close.first_token();
    (is_pair && content.len() > LONG_LIST).then_some(content)
}

/// The rounds of a loop between two children that end alike. The parser is in one state after both.
fn middle_of_list(children: &[Node]) -> Option<Range<usize>> {
    let ending = |child: &Node| {
        let last_token = child.descendants().rfind(|node| node.is_token());
        (child.kind(), last_token.map(Node::kind))
    };
    let (last, earlier) = children.get(LONG_LIST..)?.split_last()?;
    let first = earlier.iter().find(|child| ending(child) == ending(last))?;
    Some(first.tokens().end..last.tokens().end)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use ra_ap_parser::{Edition, SyntaxKind, TopEntryPoint};

    use super::super::parser_input::{input_tokens, to_input};
    use super::super::stack::with_stack;
    use super::super::{Source, token_soup};
    use super::*;
    use crate::util::testing::seeded_cases;

    fn tree_of(source: &Source, tokens: &[InputToken]) -> Tree {
        let input = to_input(source, tokens, Edition::Edition2021);
        let output = with_stack(64 << 20, || TopEntryPoint::SourceFile.parse(&input));
        output.map_or_else(Tree::unparsed, |output| {
            Tree::build(source, tokens, &output).unwrap()
        })
    }

    /// The kinds of the nodes around the last token.
    fn open_nodes(tree: &Tree) -> Vec<SyntaxKind> {
        let last = tree.nodes().filter(|node| node.is_token()).last();
        let around = last.into_iter().flat_map(Node::ancestors);
        around.map(Node::kind).collect()
    }

    /// The length of the outline of `start`, and the open nodes after `start` and `rest`: first with
    /// all of `start`, then with its outline.
    fn compare(start: &str, rest: &str) -> (usize, [Vec<SyntaxKind>; 2]) {
        let text = format!("{start} {rest}");
        let source = Source::new(&text);
        let tokens = input_tokens(&source, source.all(), Edition::Edition2021);
        let (before, after) = tokens
            .split_at(tokens.partition_point(|input| source.range(input.token).end <= start.len()));
        let short = outline(before, &tree_of(&source, before));
        let both = [&tokens[..], &[&short[..], after].concat()];
        let open = both.map(|tokens| open_nodes(&tree_of(&source, tokens)));
        (short.len(), open)
    }

    #[test]
    fn every_kind_of_list_shrinks_and_leaves_the_parser_where_it_was() {
        for (opening, element) in [
            ("", "fn f<T>(a: T) { g(a); }"),
            ("mod m { impl S {", "const A: u8 = 1; fn f() {}"),
            ("fn f() {", "let a = 1; if a { b } else { c }"),
            ("fn f() { match a {", "1 => 2, 3 => {}"),
            ("const A: T = &[[", "1, -2,"),
            ("const A: T = f(S {", "a: 1,"),
            ("enum E {", "A, B(u8),"),
            ("type T = V<", "A, B<C>,"),
            ("type T = dyn", "A +"),
            ("fn f() { let", "1 |"),
            ("#[a(", "b = 1,"),
            ("", "#[a]"),
            ("", "? 1"),
        ] {
            let start = format!("{opening} {}", format!("{element} ").repeat(1000));
            let (length, [whole, outlined]) = compare(&start, "((--x");
            assert!(length < 1000, "{element}: {length} tokens");
            assert_eq!(whole, outlined, "{element}");
        }
    }

    proptest! {
        #![proptest_config(seeded_cases(300))]

        #[test]
        fn broken_text_is_hardly_deeper_than_its_outline(
            opening in token_soup(), repeated in token_soup(), rest in token_soup()
        ) {
            let start = format!("fn f() {{ {opening}\n{}", format!("{repeated}\n").repeat(60));
            let (_, [whole, outlined]) = compare(&start, &rest);
            prop_assert!(whole.len().abs_diff(outlined.len()) < LONG_LIST);
        }
    }
}
