//! Which regions decide whether a line is covered. As in llvm-cov, a line counts if the region in
//! force where it begins has run, or one that starts on it.

use std::cmp::Reverse;

/// A line and a column, both from 1.
type Place = (u32, u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: Place,
    pub end: Place,
}

impl Span {
    /// An enclosing span comes before those inside it.
    pub fn order(&self) -> impl Ord + use<> {
        (self.start, Reverse(self.end))
    }
}

/// Pairs of a line and the index of a span that decides it, by line. `spans` are those of one
/// file, distinct and in [`Span::order`].
pub fn deciders(spans: &[Span]) -> Vec<(u32, usize)> {
    let (mut pairs, mut open) = (Vec::new(), Vec::<usize>::new());
    for (index, span) in spans.iter().enumerate() {
        let next_start = spans.get(index + 1).map(|next| next.start);
        open.retain(|&earlier| spans[earlier].end > span.start);
        if span.start == span.end {
            // An empty span holds no code, so its line takes the count of the enclosing span.
            let stand_in = open.last().copied().unwrap_or(index);
            pairs.extend(next_start.map(|_| (span.start.0, stand_in)));
        } else {
            open.push(index);
            if next_start != Some(span.start) {
                pairs.push((span.start.0, index));
            }
        }
        let last_line = next_start.map_or(u32::MAX, |(line, _)| line);
        pairs.extend(
            (span.start.0..last_line)
                .map(|line| line + 1)
                .map_while(|line| Some((line, in_force(spans, &open, line, next_start)?))),
        );
    }
    pairs
}

/// The span in force at the start of `line`, chosen from the `open` spans.
fn in_force(spans: &[Span], open: &[usize], line: u32, next_start: Option<Place>) -> Option<usize> {
    let reaching = || {
        let newest_first = open.iter().rev().copied();
        newest_first.filter(|&index| spans[index].end.0 >= line)
    };
    let newest = reaching().next();
    if reaching().count() == open.len() {
        return newest;
    }
    // Spans from macros can overlap without nesting. Once one has ended, llvm-cov uses the span
    // that ends next, unless another span starts first.
    let ending = reaching().filter(|&index| next_start.is_none_or(|next| spans[index].end <= next));
    ending.min_by_key(|&index| spans[index].end).or(newest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(spans: &[(Place, Place)]) -> Vec<(u32, usize)> {
        let spans: Vec<Span> = spans
            .iter()
            .map(|&(start, end)| Span { start, end })
            .collect();
        deciders(&spans)
    }

    #[test]
    fn an_inner_span_takes_its_lines_from_the_outer_one() {
        assert_eq!(
            of(&[((1, 1), (5, 2)), ((2, 9), (3, 6))]),
            [(1, 0), (2, 0), (2, 1), (3, 1), (4, 0), (5, 0)]
        );
    }

    #[test]
    fn lines_between_spans_are_not_code() {
        assert_eq!(
            of(&[((1, 1), (1, 9)), ((4, 1), (5, 2))]),
            [(1, 0), (4, 1), (5, 1)]
        );
    }

    #[test]
    fn of_spans_that_start_together_the_innermost_counts() {
        assert_eq!(of(&[((1, 1), (2, 2)), ((1, 1), (1, 5))]), [(1, 1), (2, 0)]);
    }
}
