//! The ClozeMaster paper's data augmentation: delete random tokens, or swap two statements.

use std::borrow::Cow;

use rand::Rng as _;
use rand::seq::{IndexedRandom, index};

use crate::language::rust::syntax::{self, TokenKind};
use crate::suite::Augment;
use crate::util::random::Rng;

pub fn augment<'a>(text: &'a str, settings: Augment, rng: &mut Rng) -> Cow<'a, str> {
    if !rng.random_bool(settings.share.into()) {
        return text.into();
    }
    match rng.random() {
        true => delete_tokens(text, settings.delete, rng).into(),
        false => swap_statements(text, rng).map_or(text.into(), Cow::from),
    }
}

fn delete_tokens(text: &str, chance: f32, rng: &mut Rng) -> String {
    let tokens = syntax::tokens(text).into_iter();
    let kept = tokens
        .filter(|token| token.kind == TokenKind::Whitespace || !rng.random_bool(chance.into()));
    kept.map(|token| &text[token.range]).collect()
}

fn swap_statements(text: &str, rng: &mut Rng) -> Option<String> {
    let mut lists = syntax::statement_lists(text);
    lists.retain(|list| list.len() >= 2);
    let list = lists.choose(rng)?;
    let mut pair = index::sample(rng, list.len(), 2).into_vec();
    pair.sort_unstable();
    let (first, second) = (list[pair[0]].clone(), list[pair[1]].clone());
    let pieces = [
        0..first.start,
        second.clone(),
        first.end..second.start,
        first,
        second.end..text.len(),
    ];
    Some(pieces.map(|piece| &text[piece]).concat())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::util::random::Stream;

    #[test]
    fn a_swap_exchanges_two_neighbours_in_the_tree_and_never_a_blocks_value() {
        let text = "struct É;\nfn f() -> u8 { let a = 1; g(a); match a { _ => 2 } }";
        let swapped =
            (0..40).filter_map(|seed| swap_statements(text, &mut Stream::new(seed).rng()));
        let expected = [
            "fn f() -> u8 { let a = 1; g(a); match a { _ => 2 } }\nstruct É;",
            "struct É;\nfn f() -> u8 { g(a); let a = 1; match a { _ => 2 } }",
        ];
        assert_eq!(
            swapped.collect::<BTreeSet<_>>(),
            expected.map(String::from).into()
        );
    }

    #[test]
    fn deletion_takes_its_share_of_whole_tokens() {
        let left = delete_tokens(&"name ".repeat(5000), 0.2, &mut Stream::new(1).rng());
        let names: Vec<&str> = left.split_whitespace().collect();
        assert!(names.iter().all(|name| *name == "name"));
        // Four standard deviations of the binomial.
        assert!(names.len().abs_diff(4000) < 114, "{}", names.len());
    }
}
