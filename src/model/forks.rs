//! Remembers the tokens that a fill could have taken, so that a refused fill can be drawn again without
//! reading its prompt again. This is sampling without replacement: no sequence is drawn twice.

use rand::Rng as _;

use crate::util::random::Rng;

/// Greedy decoding gives every other token no chance, so it is treated as nearly greedy.
const LEAST_TEMPERATURE: f64 = 0.05;

/// A place where the model chose a token.
struct Fork {
    /// The fork before this one, and the token that was taken there.
    reached_by: Option<(usize, u32)>,
    /// Each with the logarithm of the chance that a fill leads here and then takes it.
    untaken: Vec<(u32, f64)>,
}

#[derive(Default)]
pub struct Forks {
    all: Vec<Fork>,
    /// The fork and the token of each step of the present fill.
    path: Vec<(usize, u32)>,
    log_chance_of_path: f64,
}

impl Forks {
    /// Notes that `token` was drawn from `candidates`, which are tokens and their logits, highest first.
    /// Top-p is not applied to them, since it often leaves no second choice.
    pub fn note(&mut self, token: u32, candidates: &[(u32, f32)], temperature: f32) {
        let scaled = |logit: f32| {
            f64::from(logit - candidates[0].1) / f64::from(temperature).max(LEAST_TEMPERATURE)
        };
        let total: f64 = candidates
            .iter()
            .map(|&(_, logit)| scaled(logit).exp())
            .sum();
        let base = self.log_chance_of_path - total.ln();
        let chances = candidates
            .iter()
            .map(|&(token, logit)| (token, base + scaled(logit)));
        self.all.push(Fork {
            reached_by: self.path.last().copied(),
            untaken: chances.collect(),
        });
        self.take(self.all.len() - 1, token);
    }

    /// Draws one of the tokens that were never taken, and returns the fill up to and including it. With
    /// `at`, only that step of the present fill is drawn again.
    pub fn draw_again(&mut self, at: Option<usize>, rng: &mut Rng) -> Option<Vec<u32>> {
        let forks = match at {
            Some(step) => self.path[step].0..self.path[step].0 + 1,
            None => 0..self.all.len(),
        };
        let choices = forks.flat_map(|fork| {
            self.all[fork]
                .untaken
                .iter()
                .map(move |&(token, chance)| (fork, token, chance))
        });
        let highest = choices.clone().map(|choice| choice.2).reduce(f64::max)?;
        let running = choices.scan(0.0, |sum, (fork, token, chance)| {
            *sum += (chance - highest).exp();
            Some((fork, token, *sum))
        });
        let draw = rng.random::<f64>() * running.clone().last()?.2;
        let (fork, token, _) = running.clone().find(|choice| choice.2 > draw)?;
        let before = std::iter::successors(self.all[fork].reached_by, |&(fork, _)| {
            self.all[fork].reached_by
        });
        self.path = before.collect();
        self.path.reverse();
        self.take(fork, token);
        Some(self.path.iter().map(|&(_, token)| token).collect())
    }

    /// Gives up the forks after this step of the present fill.
    pub fn abandon_after(&mut self, step: usize) {
        for &(fork, _) in &self.path[step + 1..] {
            self.all[fork].untaken.clear();
        }
    }

    fn take(&mut self, fork: usize, token: u32) {
        let taken = self.all[fork]
            .untaken
            .extract_if(.., |choice| choice.0 == token)
            .next();
        self.log_chance_of_path = taken.map_or(self.log_chance_of_path, |(_, chance)| chance);
        self.path.push((fork, token));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::util::random::Stream;

    /// The fill 0, 0 was drawn, with the chances 0.8 and then 0.5.
    fn after_one_fill() -> Forks {
        let mut forks = Forks::default();
        for chances in [[0.8, 0.15, 0.05], [0.5, 0.3, 0.2]] {
            forks.note(0, &Vec::from_iter((0..).zip(chances.map(f32::ln))), 1.0);
        }
        forks
    }

    #[test]
    fn a_second_draw_follows_the_model_given_that_the_first_is_left_out() {
        let (mut rng, mut shares) = (Stream::new(1).rng(), BTreeMap::new());
        for _ in 0..20_000 {
            let fill = after_one_fill().draw_again(None, &mut rng).unwrap();
            *shares.entry(fill).or_insert(0.0) += 1.0 / 20_000.0;
        }
        let expected = [
            (vec![0, 1], 0.8 * 0.3),
            (vec![0, 2], 0.8 * 0.2),
            (vec![1], 0.15),
            (vec![2], 0.05_f64),
        ];
        assert_eq!(shares.len(), expected.len());
        for (fill, chance) in expected {
            assert!((shares[&fill] - chance / 0.6).abs() < 0.015, "{shares:?}");
        }
    }

    #[test]
    fn each_other_fill_is_drawn_once() {
        let (mut forks, mut rng) = (after_one_fill(), Stream::new(1).rng());
        let mut fills = Vec::from_iter(std::iter::from_fn(|| forks.draw_again(None, &mut rng)));
        fills.sort();
        assert_eq!(fills, [vec![0, 1], vec![0, 2], vec![1], vec![2]]);
    }
}
