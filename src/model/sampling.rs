//! Picks the next token as transformers does: temperature, then top-k, then top-p.

use rand::Rng as _;

use crate::record::Sampling;
use crate::util::random::Rng;

/// `None` if no candidate has a finite logit, which only damaged weights bring about.
pub fn sample(
    candidates: impl Iterator<Item = (u32, f32)>,
    settings: &Sampling,
    rng: &mut Rng,
) -> Option<u32> {
    let is_greedy = settings.temperature == 0.0;
    let best = top(candidates, if is_greedy { 1 } else { settings.top_k });
    let &(likeliest, highest) = best.first()?;
    if is_greedy {
        return Some(likeliest);
    }
    let weight = |logit: f32| (f64::from(logit - highest) / f64::from(settings.temperature)).exp();
    let running = best.iter().scan(0.0, |sum, &(_, logit)| {
        *sum += weight(logit);
        Some(*sum)
    });
    let running: Vec<f64> = running.collect();
    let wanted = running.last()? * f64::from(settings.top_p);
    let last_kept = running
        .partition_point(|&sum| sum < wanted)
        .min(best.len() - 1);
    let draw = rng.random::<f64>() * running[last_kept];
    Some(best[running.partition_point(|&sum| sum <= draw).min(last_kept)].0)
}

/// The `count` highest logits, highest first, with ties going to the lower token.
pub fn top(candidates: impl Iterator<Item = (u32, f32)>, count: usize) -> Vec<(u32, f32)> {
    let trim = |best: &mut Vec<(u32, f32)>| {
        best.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        best.truncate(count);
    };
    let (mut best, mut floor) = (Vec::new(), f32::MIN);
    for candidate in candidates {
        if candidate.1 >= floor && candidate.1.is_finite() {
            best.push(candidate);
            if best.len() >= 2 * count + 16 {
                trim(&mut best);
                floor = best[count - 1].1;
            }
        }
    }
    trim(&mut best);
    best
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::random::Stream;

    fn frequencies(
        probabilities: [f32; 4],
        temperature: f32,
        top_k: usize,
        top_p: f32,
    ) -> [f32; 4] {
        let settings = Sampling {
            temperature,
            top_k,
            top_p,
            ..Sampling::default()
        };
        let (mut rng, mut shares) = (Stream::new(1).rng(), [0.0; 4]);
        for _ in 0..20_000 {
            let token = sample((0..).zip(probabilities.map(f32::ln)), &settings, &mut rng).unwrap();
            shares[token as usize] += 1.0 / 20_000.0;
        }
        shares
    }

    #[test]
    fn draws_follow_the_distribution_that_the_settings_define() {
        let probabilities = [0.1, 0.4, 0.2, 0.3];
        for (temperature, top_k, top_p, weights) in [
            (1.0, 4, 1.0, [1.0, 4.0, 2.0, 3.0]),
            (0.5, 4, 1.0, [1.0, 16.0, 4.0, 9.0]),
            (1.0, 3, 1.0, [0.0, 4.0, 2.0, 3.0]),
            (1.0, 4, 0.75, [0.0, 4.0, 2.0, 3.0]),
            // Top-p sees what top-k left: 7/9 is already past 0.75.
            (1.0, 3, 0.75, [0.0, 4.0, 0.0, 3.0]),
            (0.0, 4, 1.0, [0.0, 1.0, 0.0, 0.0]),
        ] {
            let total: f32 = weights.iter().sum();
            for (share, weight) in frequencies(probabilities, temperature, top_k, top_p)
                .into_iter()
                .zip(weights)
            {
                assert!(
                    (share - weight / total).abs() < 0.015,
                    "{share} for {weights:?}"
                );
                assert_eq!(share == 0.0, weight == 0.0);
            }
        }
    }
}
