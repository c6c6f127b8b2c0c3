//! Tokens that repeat many times in a row. Finding them needs no syntax tree, so they can be thinned
//! out of a program that nests too deeply to parse.

use std::ops::Range;

use crate::language::rust::syntax::Source;

/// The most tokens in the part that repeats.
const LONGEST_PERIOD: usize = 12;
const LEAST_REPEATS: usize = 64;

pub struct Repeats<'a> {
    source: Source<'a>,
    /// The tokens of each run, and how many of them make one repeat.
    runs: Vec<(Range<usize>, usize)>,
}

impl<'a> Repeats<'a> {
    pub fn of(text: &'a str) -> Self {
        let (source, mut runs, mut start) = (Source::new(text), Vec::new(), 0);
        let tokens = source.all().end;
        while start < tokens {
            let run = (1..=LONGEST_PERIOD).find_map(|period| {
                let end = (start + period..tokens)
                    .find(|&token| source.word(token) != source.word(token - period))
                    .unwrap_or(tokens);
                (end - start >= LEAST_REPEATS * period).then_some((start..end, period))
            });
            start = run.as_ref().map_or(start + 1, |(run, _)| run.end);
            runs.extend(run);
        }
        Self { source, runs }
    }

    /// The number of repeats in the longest run.
    pub fn most(&self) -> usize {
        let counts = self.runs.iter().map(|(run, period)| run.len() / period);
        counts.max().unwrap_or(0)
    }

    /// The text with `count` repeats fewer in each run that has more. Cutting all runs alike keeps
    /// opening and closing brackets in balance.
    pub fn without(&self, count: usize) -> String {
        let (mut text, mut copied) = (String::new(), 0);
        let long_enough = self
            .runs
            .iter()
            .filter(|(run, period)| run.len() / period > count);
        for (run, period) in long_enough {
            text += &self.source.text[copied..self.source.range(run.start).start];
            copied = self.source.range(run.start + count * period).start;
        }
        text + &self.source.text[copied..]
    }
}
