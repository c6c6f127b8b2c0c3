//! Guesses how a fill goes on, from text that the seed already has. The model checks several guessed
//! tokens in one step. It still draws every token itself, so a guess never changes a fill.

/// After a shorter match, most guesses are wrong.
const SHORTEST_MATCH: usize = 3;
const LONGEST_MATCH: usize = 8;

/// Up to `most` tokens that may follow `written`. `original` is what the hole held.
pub fn guess<'a>(
    written: &'a [u32],
    original: &'a [u32],
    prompt: &'a [u32],
    most: usize,
) -> &'a [u32] {
    let after_longest_match = || {
        let matches = [original, written, prompt].into_iter().flat_map(|text| {
            (1..text.len()).map(move |end| {
                let pairs = text[..end].iter().rev().zip(written.iter().rev());
                let length = pairs
                    .take(LONGEST_MATCH)
                    .take_while(|(a, b)| a == b)
                    .count();
                (length, &text[end..])
            })
        });
        let long_enough = matches.filter(|(length, _)| *length >= SHORTEST_MATCH);
        long_enough
            .min_by_key(|(length, _)| std::cmp::Reverse(*length))
            .map(|(_, rest)| rest)
    };
    let is_retracing = written.len() >= SHORTEST_MATCH;
    let rest = original
        .strip_prefix(written)
        .filter(|_| is_retracing)
        .or_else(after_longest_match)
        .unwrap_or_default();
    &rest[..most.min(rest.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guess_continues_the_longest_match() {
        let (original, prompt) = ([1, 2, 3, 4, 5], [9, 7, 2, 3, 4, 8, 6]);
        assert_eq!(guess(&[1, 2, 3], &original, &prompt, 9), [4, 5]);
        assert_eq!(guess(&[7, 2, 3, 4], &original, &prompt, 1), [8]);
        assert_eq!(guess(&[6, 6, 0, 6, 6, 0], &original, &prompt, 2), [6, 6]);
        assert_eq!(guess(&[0, 3, 4], &original, &prompt, 2), [0; 0]);
    }
}
